import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from rulfront.cli.options import DATA_HELP, Level, newer_files, with_options
from rulfront.cli.output import notice, say_grid
from rulfront.files import refuse_overwrite
from rulfront.phrases import number

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 20


@with_options(newer_files)
def predict(
    *,
    model: Annotated[Path, Argument(help="A model from `rulfront select`.")],
    data: Annotated[str | None, Argument(help=DATA_HELP)] = None,
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="The list, as CSV or JSON.")] = None,
    history: Annotated[bool, Option("--history", help="Write every step, not just each unit's latest.")] = False,
    horizon: Annotated[float | None, Option(help="The horizon of p_fail. Default: the critical RUL.")] = None,
    level: Level = 0.9,
    options: dict[str, Any],
) -> None:
    """Write the work list: each unit's RUL, interval, risk and action, most urgent first."""
    from rulfront.decision.model import load_model
    from rulfront.decision.work_file import check_destination, write_work_list

    if output:
        refuse_overwrite(output, model, data)
        check_destination(output)
    frame = load_model(model).predict(data, history=history, horizon=horizon, level=level, **options)
    notice(*frame.attrs["notices"])
    if output:
        write_work_list(frame, output)
    _say_list(frame, _SHOWN if output else len(frame))
    if output:
        notice(f"Wrote {output}.")


def _say_list(frame: "pd.DataFrame", most: int) -> None:
    from rulfront.analysis.grids import Grid
    from rulfront.tables.write import whole_time

    names = ["unit", "component"] if "component" in frame else ["unit"]
    latest = frame.drop_duplicates(names, keep="last")
    shown = latest.head(most)
    rows = [
        [
            *(getattr(row, name) for name in names),
            row.time if isinstance(row.time, str) else whole_time(row.time),
            "at least " * row.at_least + number(row.rul),
            f"{number(row.rul_low) if row.rul_low else 0} to {number(row.rul_high)}",
            "<1%" if row.p_fail < 0.01 else ">99%" if row.p_fail > 0.99 else f"{row.p_fail:.0%}",
            row.health,
            row.action,
            row.warnings,
            re.sub(r"(?<=\)); .*", "", row.reasons),
        ]
        for row in shown.itertuples()
    ]
    counts = ", ".join(f"{count:,} {action}" for action, count in latest["action"].value_counts(sort=False).items())
    warned = (latest["warnings"] != "").sum()
    note = f"{len(shown):,} of {len(latest):,} {names[-1]}s shown: {counts}; {warned:,} with warnings."
    words = ["Health", "Action", "Warnings", "Main reason"]
    header = [*map(str.title, names), "Time", "RUL", "Interval", "p_fail", *words]
    say_grid(Grid(header, rows, list(shown["action"] == "replace"), note).trimmed(), ["Component", *words])
