from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from rulfront.cli.options import Horizon, Json, Scheduler, Seeds, Workers, names, table_options, with_options
from rulfront.cli.output import notice, say, say_grid, say_json, warn


@with_options(table_options)
def backtest(
    *,
    data: Annotated[str | None, Argument(help="A table with dates, or a folder or quoted pattern of them.")] = None,
    output: Annotated[Path, Option("-o", "--output", metavar="FOLDER", help="Where the report and the lists go.")],
    start: Annotated[str, Option("--from", metavar="DATE", help="The date of the first list.")],
    failure_cost: Annotated[float, Option(help="The whole cost of a failure.")],
    replacement_cost: Annotated[float, Option(help="The cost of a planned replacement.")],
    lead_time: Annotated[float, Option(help="The time from ordering a replacement to making it.")] = 0.0,
    every: Annotated[float | None, Option(metavar="N", help="The time between lists. Default: a week.")] = None,
    horizon: Horizon = None,
    retrain: Annotated[
        float | None, Option(metavar="N", help="The time between trainings. Default: only once.")
    ] = None,
    window: Annotated[
        float | None,
        Option(metavar="N", help="A longer warning is a false pull. Default: lead time + every + horizon."),
    ] = None,
    currency: Annotated[str | None, Option(metavar="NAME", help="The currency of the costs, for the report.")] = None,
    methods: Annotated[str | None, Option(metavar="A,B", help="Default: those that need no network.")] = None,
    seeds: Seeds = 5,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """Replay the past: had you followed the work list since a date, what would have happened?"""
    from rulfront.report import replay_words
    from rulfront.workflows import backtest

    try:
        replay = backtest.backtest(
            data,
            output,
            start=start,
            failure_cost=failure_cost,
            replacement_cost=replacement_cost,
            lead_time=lead_time,
            every=every,
            horizon=horizon,
            retrain=retrain,
            window=window,
            currency=currency,
            methods=names(methods),
            seeds=seeds,
            workers=workers,
            scheduler=scheduler,
            **options,
        )
    except KeyboardInterrupt:
        notice("Stopped. Finished models and lists are kept: repeat the command to resume.")
        raise typer.Exit(130) from None
    found = replay.to_dict()
    if as_json:
        say_json(found)
    else:
        say("", *repr(replay).splitlines(), "")
        say_grid(replay_words.outcomes_grid(found))
        say_grid(replay_words.money_grid(found))
        say(replay_words.calibration_line(found))
    warn(found["warnings"])
    notice(f"Wrote report.html and lists.csv in {output}.")
