import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from rulfront.cli.options import DATA_HELP, Horizon, Json, Level, Scheduler, newer_files, with_options
from rulfront.cli.output import FEED_STOPPED, notice, say, say_grid, say_json
from rulfront.files import refuse_overwrite

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 20


@with_options(newer_files)
def predict(
    *,
    model: Annotated[Path, Argument(help="A model from `rulfront select`.")],
    data: Annotated[str | None, Argument(help=DATA_HELP)] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="The list: .xlsx, .html, .json, or else CSV.")
    ] = None,
    as_of: Annotated[
        str | None, Option(metavar="DATE", help="Forecast from this date, or 'now', and ignore later rows.")
    ] = None,
    jobs: Annotated[int | None, Option(metavar="N", help="List only the N jobs that save most.")] = None,
    history: Annotated[bool, Option("--history", help="Write every step, not just each unit's latest.")] = False,
    horizon: Horizon = None,
    level: Level = 0.9,
    scheduler: Scheduler = None,
    as_json: Json = False,
    options: dict[str, Any],
) -> None:
    """Write the work list: what to replace, by when and why, most urgent first."""
    from rulfront.report import work_file
    from rulfront.worklist.model.public import load_model

    if output:
        refuse_overwrite(output, model, data)
        work_file.check_destination(output)
    asked: dict[str, Any] = {"history": history, "horizon": horizon, "level": level, "as_of": as_of, "jobs": jobs}
    frame = load_model(model).predict(data, scheduler=scheduler, **asked, **options)
    notice(*frame.attrs["notices"])
    if output:
        notice(*work_file.write_work_list(frame, output))
    if as_json:
        say_json(work_file.as_json(frame))
    else:
        _say_list(frame, _SHOWN if output else None)
    if output:
        notice(f"Wrote {output}.")
    if frame.attrs["summary"]["feed_stopped"]:
        raise Exit(FEED_STOPPED)


def _say_list(frame: "pd.DataFrame", most: int | None) -> None:
    from rulfront.analysis.grid import Grid
    from rulfront.report.work_view import WorkView

    view = WorkView.of(frame)
    columns = view.cells(most)
    if "Why" in columns:
        columns["Why"] = [re.sub(r"(?<=\)); .*", "", reasons) for reasons in columns["Why"]]
    rows = [list(cells) for cells in zip(*columns.values(), strict=True)]
    note = f"{len(rows):,} of {len(view.rows):,} rows shown; {(view.rows['warnings'] != '').sum():,} have warnings."
    if "Expected saving" in columns:
        note += " Savings are in the currency of your costs."
    say(view.headline, "")
    marked = [action == "replace" for action in columns.get("Action", [])]
    say_grid(Grid(list(columns), rows, marked, note), ["Component", "Action", "Why", "Warnings"])
    say_grid(Grid(view.outlook_header, view.outlook, [False] * len(view.outlook), view.outlook_note))
