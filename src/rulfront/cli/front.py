from typing import Any

from rulfront.cli.options import Json, SourceArgument, analysis_options, with_options
from rulfront.cli.output import say_analysis, say_json, warn


@with_options(analysis_options)
def front(*, source: SourceArgument, as_json: Json = False, options: dict[str, Any]) -> None:
    """Show the Pareto front of a study or a table, and which differences are real."""
    from rulfront.analysis.analyse import analyse

    analysis = analyse(source, **options)
    if as_json:
        say_json(analysis.to_dict())
    else:
        say_analysis(analysis, full=True)
    warn(analysis.warnings)
