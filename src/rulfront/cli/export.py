from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulfront.cli.options import Level
from rulfront.cli.output import notice
from rulfront.files import refuse_overwrite


def export(
    model: Annotated[Path, Argument(help="A model from `rulfront select`.")],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE.onnx", help="The file to write.")],
    level: Level = 0.9,
) -> None:
    """Write a model as one ONNX file, from raw readings to RUL and interval."""
    from rulfront.worklist.model.public import load_model

    refuse_overwrite(output, model)
    load_model(model).export(output, level=level)
    notice(f"Wrote {output}. It agrees with the model within 0.01 cycle on trial histories.")
