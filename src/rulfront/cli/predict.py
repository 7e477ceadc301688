import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulfront.cli.options import DATA_HELP, Level
from rulfront.cli.output import notice, say_grid
from rulfront.errors import InputError
from rulfront.files import refuse_overwrite

_SHOWN = 20


def predict(
    model: Annotated[Path, Argument(help="A model from `rulfront select`.")],
    data: Annotated[str, Argument(help=DATA_HELP)],
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE.csv", help="The work list to write.")] = None,
    history: Annotated[bool, Option("--history", help="Write every step, not just each unit's latest.")] = False,
    horizon: Annotated[float | None, Option(help="The horizon of p_fail. Default: the critical RUL.")] = None,
    level: Level = 0.9,
    events: Annotated[str | None, Option(metavar="FILE", help="A newer log of failures and replacements.")] = None,
) -> None:
    """Write the work list: each unit's RUL, interval, risk and action, most urgent first."""
    from rulfront.analysis.grids import Grid
    from rulfront.decision.model import load_model
    from rulfront.phrases import number
    from rulfront.tables.write import write_csv

    if output and output.suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
        raise InputError(f"{output}: the work list is written as CSV. Choose a name ending in .csv.")
    if output:
        refuse_overwrite(output, model, data, data.removeprefix("ncmapss:"), events)
    frame = load_model(model).predict(data, history=history, horizon=horizon, level=level, events=events)
    notice(*frame.attrs["notices"])
    if output:
        write_csv(frame, output)
    latest = frame.drop_duplicates("unit", keep="last")
    shown = latest.head(_SHOWN) if output else latest
    rows = [
        [
            row.unit,
            row.time if isinstance(row.time, str) else f"{row.time:.10g}",
            "at least " * row.at_least + number(row.rul),
            f"{number(row.rul_low)} to {number(row.rul_high)}",
            "<1%" if row.p_fail < 0.01 else ">99%" if row.p_fail > 0.99 else f"{row.p_fail:.0%}",
            row.health,
            row.action,
            row.warnings,
            re.sub(r"(?<=\)); .*", "", row.reasons),
        ]
        for row in shown.itertuples()
    ]
    counts = ", ".join(f"{count:,} {action}" for action, count in latest["action"].value_counts(sort=False).items())
    note = (
        f"{len(shown):,} of {len(latest):,} units shown: {counts}; {(latest['warnings'] != '').sum():,} with warnings."
    )
    header = ["Unit", "Time", "RUL", "Interval", "p_fail", "Health", "Action", "Warnings", "Main reason"]
    say_grid(Grid(header, rows, list(shown["action"] == "replace"), note).trimmed(), header[-4:])
    if output:
        notice(f"Wrote {output}.")
