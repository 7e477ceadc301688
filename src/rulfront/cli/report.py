from pathlib import Path
from typing import Annotated, Any

from typer import Option

from rulfront.cli.options import SourceArgument, analysis_options, with_options
from rulfront.cli.output import notice, warn
from rulfront.files import refuse_overwrite


@with_options(analysis_options)
def report(
    *,
    source: SourceArgument,
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The page to write.")] = Path("report.html"),
    figures: Annotated[Path | None, Option(metavar="DIR", help="Also write charts and tables for a paper.")] = None,
    columns: Annotated[int, Option(metavar="1|2", help="The figures' width: 3.5 inches a column.")] = 1,
    options: dict[str, Any],
) -> None:
    """Write one self-contained HTML page about a study or a table."""
    from rulfront.analysis.analyse import analyse
    from rulfront.report.figures import write_figures
    from rulfront.report.page import write_report

    refuse_overwrite(output, source)
    analysis = analyse(source, **options)
    warn(analysis.warnings)
    write_report(analysis, output)
    notice(f"Wrote {output}.")
    if figures:
        notice(f"Wrote {len(write_figures(analysis, figures, columns=columns))} files in {figures}.")
