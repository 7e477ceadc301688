"""The list of `watch` in a planner's words. The screen, the page and the web application all show these."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from rulfront.analysis.grid import Grid
from rulfront.phrases import counted, rough, span
from rulfront.report.work_view import shown_moment

Summary = Mapping[str, Any]


def title(summary: Summary) -> str:
    count = summary["actions"]["inspect"]
    return f"{counted(count, 'unit') if count else 'No unit'} to inspect"


def headline(summary: Summary) -> str:
    actions, unit = summary["actions"], summary["time_unit"]
    when = "each unit's last reading" if summary["as_of"] is None else shown_moment(summary["as_of"], unit)
    if summary["feed_stopped"]:
        return f"The feed has stopped: as of {when}, no unit has a recent reading, so do not rely on this list."
    others = f" {actions['monitor']:,} could not be judged in full." if actions["monitor"] else ""
    away = f"{actions['inspect']:,} {'is' if actions['inspect'] == 1 else 'are'}" if actions["inspect"] else "none is"
    return f"As of {when}, of {counted(sum(actions.values()), 'unit')}, {away} away from normal.{others}"


def rate_line(summary: Summary) -> str:
    rate, period = summary["false_alerts"], "a year" if summary["rate_is_by_year"] else "in 365 readings"
    often = (
        f"one false alert {period} for each {rough(1 / rate)} units"
        if rate < 1
        else f"{rate:g} false alerts {period} for each unit"
    )
    return f"The limits are set for no more than about {often}. A deviation of 1 is at the limit."


def record_lines(summary: Summary) -> list[str]:
    lines = []
    if summary["failures"]:
        lines.append(
            f"It would have warned of {summary['warned']:,} of the {counted(summary['failures'], 'failure')} on record."
        )
    if summary["warning_time"]:
        usual, least, most = summary["warning_time"]
        lines.append(f"The usual warning was {span(usual, summary['time_unit'])} ({rough(least)} to {rough(most)}).")
    if summary["alerts"]:
        lines.append(f"The record has {counted(summary['alerts'], 'alert')}: {summary['passed']:,} cleared again.")
    return lines


def latest(frame: pd.DataFrame) -> pd.DataFrame:
    rows = frame.drop_duplicates("unit", keep="last")
    rows.attrs = {}
    return rows


def alerts_grid(rows: pd.DataFrame, summary: Summary) -> Grid:
    unit = summary["time_unit"]
    cells = [
        [
            row.unit,
            row.action,
            "" if pd.isna(row.deviation) else f"{row.deviation:,.1f}",
            shown_moment(row.since, unit),
            shown_moment(row.time, unit),
            row.reasons,
        ]
        for row in rows.itertuples()
    ]
    header = ["Unit", "Action", "Deviation", "Since", "Last reading", "Why"]
    return Grid(header, cells, [row[1] == "inspect" for row in cells], rate_line(summary))
