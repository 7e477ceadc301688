"""Cut each asset's rows into lives, and find which of them ended in failure."""

from dataclasses import replace

import numpy as np

from rulfront.errors import InputError
from rulfront.ingest import words
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.layout import Layout
from rulfront.ingest.logs.events import logs_by_component
from rulfront.ingest.names import EVENTS
from rulfront.ingest.records import LifeRows, Records
from rulfront.notices import Notice, notice


def whole_lives(records: Records, layout: Layout) -> list[LifeRows]:
    """One life an asset or a component, or one between each two entries of its log. Only that marks failures here."""
    lives, logs = [], logs_by_component(layout, records.assets)
    for asset, rows in records.spans():
        time = records.time[rows]
        for component, log in logs.items():
            origin, start, number, logged = float(time[0]) if layout.clock else 0.0, rows.start, 1, False
            for when, failed in [*log.get(asset, []), (np.inf, False)]:
                stop = (
                    rows.stop
                    if when == np.inf
                    else rows.start + int(time.searchsorted(when + 1e-13 * abs(when), "right"))
                )
                if stop > start:
                    name = asset if layout.log is None else f"{part_name(asset, component)}#{number}"
                    failure = when if failed else None
                    first, last = float(records.time[start]), float(records.time[stop - 1])
                    lives.append(
                        LifeRows(name, asset, slice(start, stop), first, last, origin, failure, True, logged, component)
                    )
                    number += 1
                origin, start, logged = when, stop, True
    return lives


def part_name(asset: str, component: str | None) -> str:
    return asset if component is None else f"{asset}/{component}"


def log_warnings(coverage: Coverage, lives: list[LifeRows], layout: Layout) -> list[Notice]:
    """Failures that the readings do not lead up to: a sign of wrong dates, or of another clock."""
    logs, found = logs_by_component(layout, coverage.assets).values(), []
    failures = [(life, life.failure) for life in lives if life.failure is not None]
    earlier = later = 0
    for asset, first in coverage.by_asset["first"].items():
        times = [when for log in logs for when, failed in log.get(asset, []) if failed]
        earlier += sum(when < first for when in times)
        later += sum(when >= first for when in times)
    # Logs usually reach further back than readings.
    if earlier and failures:
        found.append(notice("log-reaches-back", failures=earlier))
    if unused := later - len(failures) + (0 if failures else earlier):
        found.append(notice("failures-before-readings", failures=unused))
    if late := [v.id for v, end in failures if end - v.last > 0.25 * (end - v.origin)]:
        found.append(notice("failure-long-after-readings", units=late))
    return found


def replaced_since(coverage: Coverage, layout: Layout) -> list[str]:
    """The assets or components whose present life has no readings yet."""
    replaced = []
    for component, log in logs_by_component(layout, coverage.assets).items():
        for asset, last in coverage.by_asset["last"].items():
            when, failed = log.get(asset, [(-np.inf, False)])[-1]
            if when >= last and not failed:
                replaced.append(part_name(asset, component))
    return replaced


def failure_flags(records: Records, lives: list[LifeRows], layout: Layout) -> np.ndarray:
    """For the sorted rows: whether the event column says that the unit failed."""
    assert layout.event is not None
    if records.tag(layout.event) is not None:
        values = records.numbers(layout.event)
        filled, true = np.isfinite(values), values == 1
        records.refuse(filled & ~true & (values != 0), layout.event, "is neither 0 nor 1")
    else:
        column = records.table.require(layout.event)
        kinds = words.flag_words(records.table, column, layout.event_words)
        codes, cells = words.column_words(records.table, column)
        filled, true = np.array([[cell != "", kinds[cell] == "failure"] for cell in cells])[codes[records.order]].T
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


def flag_warnings(records: Records, lives: list[LifeRows], flags: np.ndarray) -> list[Notice]:
    """A flag on a unit's first row describes the unit, but one in mid-record looks like a repair."""
    ran_on = []
    for life in lives:
        own = flags[life.rows]
        # In a long table, a step has a row for each tag.
        step = len(records.tags.names) if records.tags else 1
        if own[step:].any() and not own[-step:].any():
            ran_on.append(life.id)
    return [notice("flag-in-mid-record", units=ran_on)] if ran_on else []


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
