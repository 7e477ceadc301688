"""Cut each asset's rows into lives and find which of them ended in failure."""

import operator
import re
from dataclasses import replace

import numpy as np

from rulfront.errors import InputError
from rulfront.notices import Notice, notice
from rulfront.readers.columns import TIMES, UNITS
from rulfront.readers.layout import PER_DAY, Layout
from rulfront.readers.records import LifeRows, Records, times
from rulfront.tables import numbers
from rulfront.tables.read import TableLike, read_table

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_KINDS = ("event", "type", "event type", "kind", "reason", "action", "failed", "failure")
_FAILURE = r"fail(ed|ure)?|breakdown|broken|corrective|unplanned|fault|true|yes|1(\.0)?"
_PLANNED = r"replace(d|ment)?|(planned|preventive|preventative|scheduled).*|overhaul|suspension|false|no|0(\.0)?"


def whole_lives(records: Records, layout: Layout) -> list[LifeRows]:
    """One life an asset, or one between each two entries of the log. Only the log marks failures here."""
    lives = []
    for asset, rows in records.spans():
        time = records.time[rows]
        origin, start, number = float(time[0]) if layout.clock else 0.0, rows.start, 1
        logged = False
        for when, failed in [*(layout.log or {}).get(asset, []), (np.inf, False)]:
            stop = rows.start + int(np.searchsorted(time, when + 1e-13 * abs(when), side="right"))
            if stop > start:
                name = asset if layout.log is None else f"{asset}#{number}"
                failure = when if failed else None
                lives.append(LifeRows(name, asset, slice(start, stop), origin, failure, logged=logged))
                number += 1
            origin, start, logged = when, stop, True
    return lives


def read_log(source: TableLike, records: Records, layout: Layout) -> dict[str, list[tuple[float, bool]]]:
    """Each asset's failures and replacements, in order of time."""
    table = read_table(source, [layout.unit, layout.time, *UNITS, *TIMES])
    assets = table.text(table.require(layout.unit, *UNITS), required=True)
    when = times(table, table.require(layout.time, *TIMES), layout)
    day = PER_DAY[layout.date_unit] if layout.date_unit else None
    if day and _whole(when / day) and not _whole(records.time / day):
        when = when + day * (1 - 1 / 86400)
        table.notices.append(notice("log-without-times", table.source))
    if kind := table.find(*_KINDS):
        cells = numbers.tidy(table.text(kind))
        failed = cells.str.fullmatch(_FAILURE).to_numpy()
        unknown = ~failed & ~cells.str.fullmatch(_PLANNED).to_numpy()
        table.refuse(unknown, kind, "is not a known kind of event. Write 'failure' or 'replacement'")
    elif len(table.columns) > 2:
        raise InputError(f"{table.source}: name the column that says 'failure' or 'replacement' as 'event'.")
    else:
        failed = np.ones(len(table), bool)
        table.notices.append(notice("log-of-failures", table.source))
    if strangers := sorted(set(assets) - set(records.assets)):
        table.notices.append(notice("log-strangers", table.source, assets=strangers))
    records.table.notices.extend(table.notices)
    log: dict[str, list[tuple[float, bool]]] = {}
    # A failure and its replacement often share a time: the failure comes first, and ends the life.
    for row in np.lexsort((~failed, when)):
        log.setdefault(assets[row], []).append((float(when[row]), bool(failed[row])))
    return log


def _whole(days: np.ndarray) -> bool:
    return bool(np.abs(days - np.rint(days)).max() < 1e-6)


def log_warnings(records: Records, lives: list[LifeRows], layout: Layout) -> list[Notice]:
    """Failures that the readings do not lead up to: a sign of wrong dates, or of another clock."""
    logged = sum(failed for asset in records.assets for _, failed in (layout.log or {}).get(asset, []))
    failures = [(life, life.failure) for life in lives if life.failure is not None]
    late = [v.id for v, end in failures if end - records.time[v.rows][-1] > 0.25 * (end - v.origin)]
    found = []
    if logged > len(failures):
        found.append(notice("failures-before-readings", failures=logged - len(failures)))
    if late:
        found.append(notice("failure-long-after-readings", units=late))
    return found


def replaced_since(records: Records, layout: Layout) -> list[str]:
    """The assets whose present life has no readings yet."""
    entries = ((asset, records.time[rows][-1], (layout.log or {}).get(asset, [])) for asset, rows in records.spans())
    return [asset for asset, last, log in entries if log and log[-1][0] >= last and not log[-1][1]]


def flag_warnings(lives: list[LifeRows], flags: np.ndarray) -> list[Notice]:
    """A flag on a unit's first row describes the unit, but one in mid-record looks like a repair."""
    ran_on = [life.id for life in lives if flags[life.rows][1:].any() and not flags[life.rows][-1]]
    return [notice("flag-in-mid-record", units=ran_on)] if ran_on else []


def by_flags(records: Records, lives: list[LifeRows], flags: np.ndarray) -> list[LifeRows]:
    """A unit with a true flag on any sorted row failed at its last row."""
    return [replace(v, failure=float(records.time[v.rows][-1])) if flags[v.rows].any() else v for v in lives]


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
    records.table.refuse((rul < 0)[np.argsort(records.order)], column, "is negative. Remove the rows after a failure")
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


def parse_threshold(rule: str) -> tuple[str, str, float]:
    match = re.fullmatch(r"\s*(.+?)\s*(<=|>=|<|>)\s*([-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?)\s*", rule)
    if match is None:
        raise InputError(f"--fails-when '{rule}' is not understood. Write it as 'capacity<1.4' or 'vibration>=7'.")
    return match[1], match[2], float(match[3].replace(",", "."))


def past_threshold(records: Records, rule: str) -> np.ndarray:
    column, comparison, limit = parse_threshold(rule)
    return np.asarray(_COMPARISONS[comparison](records.numbers(column), limit))


def by_threshold(records: Records, lives: list[LifeRows], rule: str) -> list[LifeRows]:
    """A life ends at its first row past the threshold; later rows are dropped."""
    past = past_threshold(records, rule)
    result, stillborn, recovered = [], [], []
    for life in lives:
        crossed = past[life.rows]
        first = int(crossed.argmax())
        if crossed[0]:
            stillborn.append(life.id)
        elif crossed.any():
            stop = life.rows.start + first + 1
            result.append(replace(life, rows=slice(life.rows.start, stop), failure=float(records.time[stop - 1])))
            if len(crossed) > first + 3 and not crossed[first + 1 : first + 4].any():
                recovered.append(life.id)
        else:
            result.append(life)
    if not result:
        raise InputError(f"{records.table.source}: every unit starts with {rule}. Check --fails-when.")
    if stillborn:
        records.table.notices.append(notice("failed-from-start", count=len(stillborn), units=stillborn, rule=rule))
    if recovered:
        records.table.notices.append(notice("recovered", units=recovered, rule=rule))
    return result
