"""A table's rows in order of unit and time, and the fleet made from them."""

from dataclasses import dataclass

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet, Unit
from rulfront.notices import notice
from rulfront.readers.columns import level_codes, natural
from rulfront.readers.layout import PER_DAY, Layout
from rulfront.tables.table import Table

MAX_UNITS = 100_000
MAX_STEPS = 100_000


@dataclass(frozen=True)
class Records:
    """`order` sorts the table's rows; asset i owns the sorted rows from `bounds[i]` to `bounds[i + 1]`."""

    table: Table
    order: np.ndarray
    time: np.ndarray
    assets: list[str]
    bounds: np.ndarray

    def spans(self) -> list[tuple[str, slice]]:
        return [(asset, slice(a, b)) for asset, a, b in zip(self.assets, self.bounds, self.bounds[1:], strict=False)]

    def numbers(self, column: str) -> np.ndarray:
        return self.table.numbers(self.table.require(column))[self.order]


@dataclass(frozen=True)
class LifeRows:
    """Sorted rows that make one unit. `origin` and `failure` are times on the table's clock."""

    id: str
    asset: str
    rows: slice
    origin: float
    failure: float | None = None
    age_known: bool = True
    # Whether an entry of the log began it.
    logged: bool = False


def times(table: Table, column: str, layout: Layout) -> np.ndarray:
    if layout.date_unit is None:
        return table.numbers(column, required=True)
    return table.days(column, layout.day_first) * PER_DAY[layout.date_unit]


def sort_records(table: Table, layout: Layout) -> Records:
    codes, names = table.text(table.require(layout.unit), required=True).factorize()
    if len(names) > MAX_UNITS:
        raise InputError(
            f"{table.source}: column '{layout.unit}' has {len(names):,} ids, over the limit of {MAX_UNITS:,} units. "
            "Check --unit, or split the table."
        )
    assets = sorted(names, key=natural)
    position = {asset: i for i, asset in enumerate(assets)}
    codes = np.array([position[name] for name in names])[codes]
    time = times(table, table.require(layout.time), layout)
    order = np.lexsort((time, codes))
    return Records(table, order, time[order], assets, np.r_[0, np.cumsum(np.bincount(codes))])


def build_fleet(records: Records, lives: list[LifeRows], layout: Layout) -> Fleet:
    """Gather each life's rows, averaging those that share a time or, with `layout.step`, a step."""
    rows = np.concatenate([np.arange(life.rows.start, life.rows.stop) for life in lives])
    lengths = [life.rows.stop - life.rows.start for life in lives]
    owner, starts = np.repeat(np.arange(len(lives)), lengths), np.cumsum([0, *lengths[:-1]])
    age = np.maximum(records.time[rows] - np.array([life.origin for life in lives])[owner], 0)
    repeated = np.r_[False, (np.diff(age) == 0) & (np.diff(owner) == 0)]
    step = step_numbers(age - age[starts][owner], layout.step) if layout.step else age
    firsts = np.flatnonzero(np.r_[True, (np.diff(step) != 0) | (np.diff(owner) != 0)])
    bounds = np.searchsorted(owner[firsts], np.arange(len(lives) + 1))
    if np.diff(bounds).max() > MAX_STEPS:
        raise InputError(
            f"{records.table.source}: unit {lives[np.diff(bounds).argmax()].id} has more than the limit of "
            f"{MAX_STEPS:,} steps. Check --unit, or summarise its rows."
        )

    names = [*layout.setting_names, *layout.sensors]
    values, clashes = np.empty((len(firsts), len(names)), np.float32), np.zeros(repeated.sum(), bool)
    for position, name in enumerate(names):
        column = _channel(records, layout, name)[rows]
        clashes |= np.abs(column[repeated] - column[np.roll(repeated, -1)]) > 0
        values[:, position] = _means(column, firsts)
    _report_repeats(records, rows[repeated], clashes)

    age, split = age[np.r_[firsts[1:], len(age)] - 1], len(layout.setting_names)
    units = []
    for life, a, b in zip(lives, bounds, bounds[1:], strict=False):
        end = None if life.failure is None else max(life.failure - life.origin, age[b - 1])
        readings, settings = values[a:b, split:], values[a:b, :split]
        units.append(
            Unit(life.id, age[a:b], readings, settings, end, life.asset, life.origin, age_known=life.age_known)
        )
    return Fleet(units, layout.sensors, layout.setting_names)


def step_numbers(elapsed: np.ndarray, step: float) -> np.ndarray:
    # The nudge keeps a row that lies on a boundary from changing steps with rounding.
    return np.floor(elapsed / step + 1e-6)


def _channel(records: Records, layout: Layout, name: str) -> np.ndarray:
    if name not in (*layout.sensors, *layout.settings):
        column, level = next((c, v) for c, values in layout.categories.items() for v in values if f"{c}={v}" == name)
        codes, levels = level_codes(records.table, records.table.require(column))
        return np.where(codes < 0, np.nan, codes == (levels.index(level) if level in levels else -2))[records.order]
    values = records.numbers(name)
    if (wild := np.abs(values) > 1e18).any():
        place = records.table.where(records.order[wild.argmax()], name)
        records.table.notices.append(notice("infinite-readings", place, readings=int(wild.sum())))
        values[wild] = np.nan
    return values


def _means(column: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    if len(firsts) == len(column):
        return column
    present = ~np.isnan(column)
    counts = np.add.reduceat(present.astype(int), firsts)
    return np.where(counts > 0, np.add.reduceat(np.where(present, column, 0), firsts) / np.maximum(counts, 1), np.nan)


def _report_repeats(records: Records, rows: np.ndarray, clashes: np.ndarray) -> None:
    if clashes.sum() > max(0.05 * len(records.order), 3):
        raise InputError(
            f"{records.table.where(records.order[rows[clashes.argmax()]])}: this row and {clashes.sum() - 1:,} more "
            "repeat a unit and time with other readings. Check --unit and --time; if the counter restarts after a "
            "repair, give each life its own id."
        )
    if len(rows):
        place = records.table.where(records.order[rows[0]])
        records.table.notices.append(notice("duplicate-rows", place, rows=len(rows), clashes=int(clashes.sum())))
