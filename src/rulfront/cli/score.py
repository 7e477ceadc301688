from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rulfront.cli.options import DATA_HELP, Json, names, table_options, with_options
from rulfront.cli.output import notice, say_analysis, say_json, warn
from rulfront.files import FileKind, refuse_overwrite

_SCORED = FileKind("a table that `score` wrote", rb"\Adataset,method,seed,split,unit,time,rul_true,weight,rul_pred,")


@with_options(table_options)
def score(
    *,
    source: Annotated[Path, Argument(help="A study, or a model file.")],
    data: Annotated[str | None, Argument(help=DATA_HELP)] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Write the predictions as CSV.")
    ] = None,
    dataset: Annotated[str | None, Option(help="The data set trained on, where the study has several.")] = None,
    methods: Annotated[str | None, Option(metavar="A,B", help="Default: all of the study's.")] = None,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """Score a study's runs, or a model, on another data set."""
    from rulfront.analysis import transfer
    from rulfront.analysis.analyse import analyse
    from rulfront.tables.write import write_csv

    if output:
        refuse_overwrite(output, source, data)
        _SCORED.guard(output)
    predictions = transfer.score(source, data, dataset=dataset, methods=names(methods), **options)
    if output:
        write_csv(predictions, output)
        notice(f"Wrote {output}.")
    analysis = analyse(predictions)
    if as_json:
        say_json(analysis.to_dict())
    else:
        say_analysis(analysis, full=False)
    warn(analysis.warnings)
