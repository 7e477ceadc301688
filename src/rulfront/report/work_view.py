"""A work list in a planner's words: rounded, and with units. The screen, the page and the workbook all show this."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rulfront.phrases import counted, listing, percent, rough, span

_ADVICE = {
    "replace": "to replace",
    "plan": "to plan for",
    "inspect": "to inspect",
    "monitor": "to watch",
    "failed": "already failed",
}


@dataclass(frozen=True)
class WorkView:
    """`rows` has each unit's latest row of the work list, and `summary` and `notices` come from its `attrs`."""

    rows: pd.DataFrame
    summary: Mapping[str, Any]
    notices: list[str]

    @staticmethod
    def of(frame: pd.DataFrame) -> "WorkView":
        rows = frame.drop_duplicates(["unit", "component"], keep="last")
        rows.attrs = {}
        return WorkView(rows, frame.attrs["summary"], frame.attrs["notices"])

    @property
    def time_unit(self) -> str:
        return str(self.summary["time_unit"])

    @property
    def horizon(self) -> str:
        return span(self.summary["horizon"], self.time_unit)

    @property
    def is_dated(self) -> bool:
        return not pd.api.types.is_numeric_dtype(self.rows["time"])

    @property
    def headline(self) -> str:
        counts = {action: count for action, count in self.summary["actions"].items() if count}
        work = listing(f"{counts[action]:,} {advice}" for action, advice in _ADVICE.items() if action in counts)
        fleet = counted(sum(counts.values()), "component" if self.summary["components"] else "unit")
        when = (
            "As of each unit's last reading"
            if self.summary["as_of"] is None
            else f"As of {self.moment(self.summary['as_of'])}"
        )
        quiet = f" Readings have stopped for {self.summary['quiet']:,} of them." if self.summary["quiet"] else ""
        if self.summary.get("feed_stopped"):
            return f"The feed has stopped: no unit has a recent reading, so do not rely on this list. {when}: {fleet}."
        return f"{when}, of {fleet}: {work or 'none to replace'}.{quiet}"

    @property
    def outlook(self) -> list[list[str]]:
        """Expected failures and spares: a row for each component, and one for all."""
        groups = {**self.summary["components"], "All": self.summary}
        return [[name, ranged_count(own["failures"]), ranged_count(own["spares"])] for name, own in groups.items()]

    @property
    def outlook_header(self) -> list[str]:
        return [f"Next {self.horizon}", "Failures if nothing is done", "Spares if this list is followed"]

    @property
    def outlook_note(self) -> str:
        return f"In brackets is the range of {self.summary['level']:.0%} of such periods. Each unit counts once."

    def cells(self, most: int | None = None) -> dict[str, list[str]]:
        """The columns that say anything, by heading."""
        rows = self.rows.head(most or len(self.rows))
        ranges = zip(rows["rul_low"], rows["rul_high"], strict=True)
        # A healthy unit whose range has no end has no date worth writing down.
        dated = (rows["action"] != "keep running") | (rows["rul_high"] < 0.999 * self.summary["cap"])
        columns = {
            "Unit": rows["unit"],
            "Component": rows["component"],
            "Action": rows["action"],
            "Order by": map(self.moment, rows["order_by"].where(dated)),
            "Due": map(self.moment, rows["due"].where(dated)),
            f"Chance of failing in {self.horizon}": map(percent, rows["p_fail"]),
            "Life left": (
                span(rul, self.time_unit) + " or more" * more for rul, more in rows[["rul", "at_least"]].values
            ),
            f"{self.summary['level']:.0%} range": (self._interval(low, high) for low, high in ranges),
            "Expected saving": ("" if pd.isna(saving) else rough(saving) for saving in rows.get("saving", [])),
            "Last reading": map(self.moment, rows["time"]),
            "Why": rows["reasons"].where((rows["action"] != "keep running") | ("saving" in rows), ""),
            "Warnings": rows["warnings"],
        }
        texts = {heading: list(cells) for heading, cells in columns.items()}
        if self.summary["lead_time"] == 0:
            del texts["Order by"]
        return {heading: cells for heading, cells in texts.items() if any(cells)}

    def moment(self, time: str | float | None) -> str:
        return shown_moment(time, self.time_unit)

    def _interval(self, low: float, high: float) -> str:
        if high < 0.999 * self.summary["cap"]:
            return f"{rough(low)} to {span(high, self.time_unit)}"
        return f"{span(low, self.time_unit)} or more" if low else "unknown"


def shown_moment(time: str | float | None, time_unit: str) -> str:
    """A date, with its time of day only where the fleet is counted in hours or less; or a count, with its name."""
    if isinstance(time, str):
        return time[:10] if time_unit in ("days", "weeks") else time[:16] + " UTC" * time.endswith("+00:00")
    if time is None or pd.isna(time):
        return ""
    counter = re.sub(r"^units of '(.*)'$|s$", r"\1", time_unit)
    return f"{counter} {rough(time)}"


def ranged_count(count: list[float]) -> str:
    expected, low, high = count
    return f"{rough(expected)} ({low:,} to {high:,})"
