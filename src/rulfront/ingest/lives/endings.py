"""Cut each asset's rows into lives, and find which of them ended in failure."""

from dataclasses import replace

import numpy as np

from rulfront.errors import InputError
from rulfront.ingest import words
from rulfront.ingest.as_of import not_after
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.layout import Layout
from rulfront.ingest.lives.timeline import FAILURES, OUT_OF_SERVICE, SHOWN_BY_THEIR_ROW, Timeline, flag_cells, timelines
from rulfront.ingest.logs.events import logs_by_component
from rulfront.ingest.names import EVENTS
from rulfront.ingest.records import LifeRows, Records
from rulfront.notices import Notice, notice


def whole_lives(records: Records, layout: Layout) -> list[LifeRows]:
    """One life for each stretch of a timeline in which the unit was in service. Only that marks failures here."""
    return [life for timeline in timelines(records, layout) for life in lives_of(timeline, records, layout)]


def lives_of(timeline: Timeline, records: Records, layout: Layout) -> list[LifeRows]:
    asset, component, rows = timeline.asset, timeline.component, timeline.rows
    time, lives = records.time[rows], list[LifeRows]()
    origin, start, logged, in_service = float(time[0]) if layout.clock else 0.0, rows.start, False, True
    for when, kind in [*timeline.entries, (np.inf, "retired")]:
        # The margin keeps a row that lies on the entry from changing sides with rounding.
        margin = 1e-13 * abs(when) if np.isfinite(when) else 0
        edge = (
            time.searchsorted(when - margin)
            if kind in SHOWN_BY_THEIR_ROW
            else time.searchsorted(when + margin, "right")
        )
        stop = max(rows.start + int(edge), start)
        if in_service and stop > start:
            name = asset if layout.log is None and not lives else f"{part_name(asset, component)}#{len(lives) + 1}"
            first, last = float(records.time[start]), float(records.time[stop - 1])
            failure = float(when) if kind in FAILURES else None
            lives.append(
                LifeRows(name, asset, slice(start, stop), first, last, origin, failure, True, logged, component)
            )
        origin, start, logged, in_service = float(when), stop, True, kind not in OUT_OF_SERVICE
    return lives


def part_name(asset: str, component: str | None) -> str:
    return asset if component is None else f"{asset}/{component}"


def log_warnings(coverage: Coverage, lives: list[LifeRows], layout: Layout) -> list[Notice]:
    """Failures that the readings do not lead up to: a sign of wrong dates, or of another clock."""
    logs, found = logs_by_component(layout, coverage.assets).values(), []
    failures = [(life, life.failure) for life in lives if life.failure is not None]
    earlier = later = 0
    for asset, first in coverage.by_asset["first"].items():
        entries = [(when, kind) for log in logs for when, kind in log.get(asset, []) if kind in FAILURES]
        earlier += sum(when < first for when, _ in entries)
        later += sum(when > first or (when == first and kind == "failure") for when, kind in entries)
    # Logs usually reach further back than readings.
    if earlier and failures:
        found.append(notice("log-reaches-back", failures=earlier))
    if (unused := later - len(failures) + (0 if failures else earlier)) > 0:
        found.append(notice("failures-before-readings", failures=unused))
    if late := [v.id for v, end in failures if end - v.last > 0.25 * (end - v.origin)]:
        found.append(notice("failure-long-after-readings", units=late))
    return found


def replaced_since(coverage: Coverage, layout: Layout) -> list[str]:
    """The assets or components whose present life has no readings yet."""
    replaced = []
    for component, log in logs_by_component(layout, coverage.assets).items():
        for asset, last in coverage.by_asset["last"].items():
            when, kind = (log.get(asset) or [(-np.inf, "replacement")])[-1]
            if (kind == "replacement" and when >= last) or (kind == "restored" and not not_after(when, last)):
                replaced.append(part_name(asset, component))
    return replaced


def failure_flags(records: Records, lives: list[LifeRows], layout: Layout) -> np.ndarray:
    """For the sorted rows: whether the event column says that the unit failed."""
    filled, kinds = flag_cells(records, layout)
    true = kinds == "failure"
    if layout.event_means == "failed":
        return true
    # Such a column may be true until the failure, or only on a survivor's last row. Its last word counts.
    flags = np.zeros(len(true), bool)
    for life in lives:
        flags[life.rows.stop - 1] = not true[life.rows][filled[life.rows]][-1:].any()
    return flags


def other_failures(records: Records, lives: list[LifeRows], rule: str) -> list[Notice]:
    """A flag that the table has besides may mark units that failed without meeting the limit."""
    table = records.table
    column = table.find(*EVENTS)
    if column is None or not words.is_flag(table, column):
        return []
    codes, cells = words.column_words(table, column)
    flags = np.array([words.kind_of_order(cell) == "failure" for cell in cells])[codes[records.order]]
    units = [life.id for life in lives if life.failure is None and flags[life.rows].any()]
    return [notice("failed-otherwise", column, units=units, rule=rule)] if units else []


def by_flags(records: Records, lives: list[LifeRows], flags: np.ndarray) -> list[LifeRows]:
    """A unit with a true flag on any sorted row failed at its last row."""
    so_far = np.append(0, np.cumsum(flags))
    return [replace(v, failure=v.last) if so_far[v.rows.stop] > so_far[v.rows.start] else v for v in lives]


def rul_pace(records: Records, rul: np.ndarray) -> float:
    """How much the RUL column falls in one unit of time, where it falls at all."""
    fall, elapsed = -np.diff(rul), np.diff(records.time)
    elapsed[records.bounds[1:-1] - 1] = 0
    falling = (fall > 0) & (elapsed > 0)
    if not falling.any():
        return 1.0
    # Whole-number RUL on a dense log falls in jumps, so rows below the cap count even where it stands still.
    counts = (elapsed > 0) & (fall >= 0) & (rul[:-1] < np.nanmax(rul))
    counts = counts if (counts & falling).any() else falling
    return float(fall[counts].sum() / elapsed[counts].sum())


def by_rul(records: Records, lives: list[LifeRows], rul: np.ndarray, column: str) -> list[LifeRows]:
    """A unit fails when its last RUL runs out. One with no RUL, or still at a capped column's top, is running."""
    records.refuse(rul < 0, column, "is negative. Remove the rows after a failure")
    top = np.nanmax(rul, initial=0)
    result = []
    for life in lives:
        known = np.isfinite(rul[life.rows])
        left, time = rul[life.rows][known], records.time[life.rows][known]
        if (rises := np.diff(left) > 0.2 * top).any():
            row = records.order[life.rows][known][rises.argmax() + 1]
            raise InputError(
                f"{records.table.where(row, column)}: the RUL of unit {life.id} rises here, as if a new life began. "
                "Give each life its own id, or list the failures in --events."
            )
        running = not len(left) or (len(left) > 1 and left[-1] == top)
        result.append(life if running else replace(life, failure=float(time[-1] + left[-1])))
    return result


def by_rul_and_flags(records: Records, lives: list[LifeRows], flags: np.ndarray, layout: Layout) -> list[LifeRows]:
    """A RUL of 0 on a row that is not flagged only counted down to the end of the record. The flag decides."""
    assert layout.rul is not None
    result, disputed = [], []
    for life in by_rul(records, lives, records.numbers(layout.rul), layout.rul):
        last, flagged = life.last, bool(flags[life.rows].any())
        if flagged and life.failure is None:
            disputed.append(life.id)
            life = replace(life, failure=last)
        elif not flagged and life.failure is not None and life.failure <= last + _last_gap(records, life):
            disputed.append(life.id)
            life = replace(life, failure=None)
        result.append(life)
    if disputed:
        found = {"event": layout.event, "count": len(disputed), "units": disputed}
        records.table.tell(notice("rul-and-flag-disagree", layout.rul, **found))
    return result


def _last_gap(records: Records, life: LifeRows) -> float:
    """Some count the last row as 1, and not as 0."""
    return float(np.ptp(records.time[life.rows][-2:]))
