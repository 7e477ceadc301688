"""The time that adds no wear: while a unit stands idle, or its own meter runs slower than the fleet's."""

from dataclasses import dataclass

import numpy as np

from rulfront.ingest import meters
from rulfront.ingest.layout import Layout
from rulfront.ingest.lives.timeline import rows_where, running_rows
from rulfront.ingest.records import LifeRows, Records


@dataclass(frozen=True)
class Wear:
    """By sorted row: whether it is a reading of a `running` unit, and the time `paused` so far, counted from anywhere.

    A unit stays `idle` from one row to the next.
    """

    running: np.ndarray
    idle: np.ndarray
    paused: np.ndarray

    @staticmethod
    def of(records: Records, layout: Layout) -> "Wear | None":
        running = running_rows(records, layout)
        if running is None and not layout.own_meter:
            return None
        running = np.ones(len(records.time), bool) if running is None else running
        is_read = running & rows_where(layout.read_when, records) if layout.read_when else running
        passed = np.diff(records.time, prepend=0) * (np.diff(records.owner, prepend=-1) == 0)
        if not (layout.fastest_pace and layout.age):
            return Wear(is_read, ~running, np.cumsum(passed * ~np.roll(running, 1)))
        worn = _by_meter(records, layout.age, layout.age_pace, layout.fastest_pace)
        # In a long table, a moment has several rows, and the first bears its wear.
        moment = np.cumsum((passed > 0) | (np.diff(records.owner, prepend=-1) != 0)) - 1
        stands_still = np.bincount(moment, (passed > 0) & (worn <= 0) & np.roll(is_read, 1)) > 0
        return Wear(is_read & ~stands_still[moment], ~running, np.cumsum(passed - worn))

    def at_failure(self, life: LifeRows) -> float:
        """The time paused between the life's first row and its failure."""
        last = life.rows.stop - 1
        return float(
            self.paused[last] - self.paused[life.rows.start] + self.idle[last] * ((life.failure or 0) - life.last)
        )


def _by_meter(records: Records, column: str, pace: float, fastest: float) -> np.ndarray:
    """[sorted rows]: the wear since the row before, as time at the fleet's `pace`.

    Between two readings of a meter it runs evenly, and beyond them at the unit's mean pace.
    """
    meter, worn = records.numbers(column), np.zeros(len(records.time))
    for _, rows in records.spans():
        time, is_read = records.time[rows], np.isfinite(meter[rows])
        when, first = np.unique(time[is_read], return_index=True)
        if len(when) < 2:
            worn[rows] = np.diff(time, prepend=time[0])
            continue
        counts = meter[rows][is_read][first]
        rises = np.diff(counts, prepend=counts[0])
        is_break = (rises < 0) | (rises > fastest * np.diff(when, prepend=when[0]))
        # The rise that undoes a single low reading is none either.
        is_break[2:] |= (rises[1:-1] < 0) & (counts[2:] >= counts[:-2])
        total = np.cumsum(meters.growth(counts, when, np.zeros(len(when), int), is_break)) / pace
        beyond = (time - time.clip(when[0], when[-1])) * total[-1] / (when[-1] - when[0])
        so_far = np.interp(time, when, total) + beyond
        worn[rows] = np.diff(so_far, prepend=so_far[0])
    return worn


def that_ran(records: Records, lives: list[LifeRows], layout: Layout) -> list[LifeRows]:
    """Less the lives that stood idle on every row."""
    wear = Wear.of(records, layout)
    if wear is None:
        return lives
    return [life for life in lives if not wear.idle[life.rows].all()]
