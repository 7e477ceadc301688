from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rulfront.cli.options import Json, Level, table_options, with_options
from rulfront.cli.output import notice, say, say_grid, say_json, warn


@with_options(table_options)
def life(
    *,
    data: Annotated[str | None, Argument(help="A life table, a log of repairs, or readings with their logs.")] = None,
    output: Annotated[Path | None, Option("-o", "--output", metavar="PAGE", help="The page to write.")] = None,
    by: Annotated[str | None, Option(metavar="A,B", help="The columns that make groups.")] = None,
    horizon: Annotated[
        float | None, Option(metavar="N", help="The length of a period, such as a year's miles. Default: a year.")
    ] = None,
    failure_cost: Annotated[float | None, Option(help="The whole cost of a failure.")] = None,
    replacement_cost: Annotated[float | None, Option(help="The cost of a planned replacement.")] = None,
    budget: Annotated[float | None, Option(help="What planned replacements may cost in each period.")] = None,
    lead_time: Annotated[float | None, Option(help="How long spares take to come. Default: a period.")] = None,
    service_level: Annotated[float, Option(help="The chance that the spares last.")] = 0.95,
    level: Level = 0.9,
    shape: Annotated[float | None, Option(help="A Weibull shape that you know from elsewhere.")] = None,
    renewed: Annotated[bool, Option("--renewed", help="In a log, each repair leaves the machine as new.")] = False,
    as_of: Annotated[str | None, Option(metavar="DATE", help="The date until which the records run.")] = None,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """From ages and outcomes alone: how long units last, when to replace them, and the failures to expect."""
    from rulfront.report import life_words as words
    from rulfront.workflows import life

    report = life.life(
        data,
        output,
        by=by,
        horizon=horizon,
        failure_cost=failure_cost,
        replacement_cost=replacement_cost,
        budget=budget,
        lead_time=lead_time,
        service_level=service_level,
        level=level,
        shape=shape,
        renewed=renewed,
        as_of=as_of,
        **options,
    )
    found = report.to_dict()
    notice(*found["notices"])
    if as_json:
        say_json(found)
    else:
        say(*repr(report).splitlines(), *(words.law_lines(found) if found["repairs_renew"] else []), "")
        say_grid(words.lives_grid(found) if found["repairs_renew"] else words.repairs_grid(found))
        if found["failure_cost"]:
            say_grid(words.replacement_grid(found))
        if words.total(found, "in_service"):
            say_grid(words.outlook_grid(found))
        if found["order"] and found["failure_cost"]:
            say_grid(words.order_grid(found), ["Group", "When"])
    warn(words.cautions(found))
    if output:
        notice(f"Wrote {output}.")
