"""A table's rows, in order of unit and time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.ingest.counters import ask_about_restarts, counted_on
from rulfront.ingest.ids import merged_ids, natural
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.tags import Tags, read_tags, tag_columns
from rulfront.ingest.words import column_words, plain
from rulfront.notices import notice
from rulfront.tables.table import Table
from rulfront.tables.zones import as_utc


@dataclass(frozen=True)
class Records:
    """`order` sorts the table's rows; asset i owns the sorted rows from `bounds[i]` to `bounds[i + 1]`.

    A table that was cut has the time `as_of` which it was, and the assets that are `running_on` past that. Where a
    counter was counted on past a restart, `as_written` has its own values.
    """

    table: Table
    order: np.ndarray
    time: np.ndarray
    assets: list[str]
    bounds: np.ndarray
    tags: Tags | None = None
    as_of: float | None = None
    running_on: frozenset[str] = frozenset()
    as_written: np.ndarray | None = None

    def spans(self) -> list[tuple[str, slice]]:
        return [(asset, slice(a, b)) for asset, a, b in zip(self.assets, self.bounds, self.bounds[1:], strict=False)]

    @property
    def owner(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.assets)), np.diff(self.bounds))

    def keep(self, mask: np.ndarray) -> "Records":
        if mask.all():
            return self
        counts = np.bincount(self.owner[mask], minlength=len(self.assets))
        assets = [asset for asset, count in zip(self.assets, counts, strict=True) if count]
        bounds, tags = np.append(0, np.cumsum(counts[counts > 0])), self.tags and self.tags.take(mask)
        kept = replace(self, order=self.order[mask], time=self.time[mask], assets=assets, bounds=bounds, tags=tags)
        return kept if self.as_written is None else replace(kept, as_written=self.as_written[mask])

    def tag(self, name: str) -> int | None:
        return None if self.tags is None else self.tags.position(name)

    def has(self, name: str) -> bool:
        return self.tag(name) is not None or self.table.find(name) is not None

    def numbers(self, name: str, *, readings: bool = False) -> np.ndarray:
        """A column's values or a tag's, NaN where a row has none. Among `readings`, states and codes are missing."""
        if self.tags and (position := self.tag(name)) is not None:
            return np.where(self.tags.code == position, self.tags.value, np.nan)
        column = self.table.require(name)
        return (self.table.readings if readings else self.table.numbers)(column)[self.order]

    def words(self, name: str) -> tuple[np.ndarray, list[str]]:
        """Each sorted row's position among a column's words, or a tag's values; and those."""
        if self.tag(name) is not None:
            codes, values = pd.factorize(self.numbers(name), use_na_sentinel=False)
            return codes, [plain(f"{value:g}") for value in values]
        codes, cells = column_words(self.table, self.table.require(name))
        return codes[self.order], cells

    def refuse(self, bad: np.ndarray, name: str, problem: str) -> None:
        """As `Table.refuse`, for the sorted rows."""
        if bad.any() and self.tag(name) is not None:
            raise InputError(f"{self.table.where(self.order[bad.argmax()])}: this value of '{name}' {problem}.")
        if bad.any():
            self.table.refuse(np.isin(np.arange(len(self.table)), self.order[bad]), self.table.require(name), problem)


@dataclass(frozen=True)
class LifeRows:
    """Sorted rows that make one unit. `first`, `last`, `origin` and `failure` are times on the table's clock."""

    id: str
    asset: str
    rows: slice
    first: float
    last: float
    origin: float
    failure: float | None = None
    age_known: bool = True
    # Whether an entry of the log began it.
    logged: bool = False
    component: str | None = None


def times(table: Table, column: str, layout: Layout, series: Sequence[str | None] = ()) -> np.ndarray:
    """The rows that share their cells in the columns `series` follow each other in time."""
    if layout.date_unit is None:
        return table.numbers(column, required=True)
    if layout.day_first is not None and len(table.date_orders(column)) > 1:
        order = "day/month" if layout.day_first else "month/day"
        table.tell(notice("date-order-assumed", f"{table.source}, column '{column}'", order=order))
    days = table.days(column, layout.day_first)
    if layout.timezone and not table.has_zone(column):
        keys = [table.codes(name)[0] for name in series if name]
        days = as_utc(
            days, layout.timezone, np.ravel_multi_index(keys, [key.max() + 1 for key in keys]) if keys else None
        )
    return days * PER_DAY[layout.date_unit]


def level_codes(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's index into the column's distinct values, ignoring letter case; -1 where empty."""
    codes, cells = table.codes(column)
    cells = cells.str.lower().str.rstrip(".")
    positions, levels = cells.mask(cells == "").factorize(sort=True)
    return positions[codes], list(levels)


def sort_records(
    table: Table,
    time: np.ndarray,
    layout: Layout,
    asset_of: Mapping[str, str] | None = None,
    other_tags: Sequence[str] = (),
) -> Records:
    """A partition is told the asset that each id stands for, and the whole table's tags."""
    unit = table.require(layout.unit)
    codes, cells = table.codes(unit)
    table.refuse((cells == "").to_numpy()[codes], unit, "is empty. Fill it in or remove the row")
    names = merged_ids(table, codes, list(cells), time) if asset_of is None else [asset_of[name] for name in cells]
    assets = sorted(set(names), key=natural)
    position = {asset: i for i, asset in enumerate(assets)}
    codes = np.array([position[name] for name in names], np.min_scalar_type(len(assets)))[codes]
    bounds = np.append(0, np.cumsum(np.bincount(codes)))
    order = np.argsort(codes, kind="stable")
    as_written = time
    if layout.order_by:
        time = counted_on(table, time, codes, layout)
    if not np.isin(np.flatnonzero(np.diff(time[order]) < 0) + 1, bounds).all():
        if not (layout.date_unit or layout.order_by or tag_columns(table, layout)[0] or table.later_files_correct):
            ask_about_restarts(table, time, order, codes, assets, layout)
        order = np.lexsort((time, codes))
    tag, value = tag_columns(table, layout)
    tags = read_tags(table, tag, value, layout, other_tags).take(order) if tag and value else None
    records = Records(table, order, time[order], assets, bounds, tags)
    if time is not as_written:
        records = replace(records, as_written=as_written[order])
    return records.keep(~_corrected(records)) if table.later_files_correct else records


def _corrected(records: Records) -> np.ndarray:
    """The sorted rows for which a later file has the same unit, time and tag, and every cell that they have."""
    table, owner, corrected = records.table, records.owner, np.zeros(len(records.order), bool)
    repeats = (np.diff(records.time) == 0) & (np.diff(owner) == 0)
    shared = np.flatnonzero(np.append(repeats, False) | np.append(False, repeats))
    keys = [owner[shared], records.time[shared], *([records.tags.code[shared]] if records.tags else [])]
    rows = records.order[shared]
    newest = pd.Series(rows).groupby(keys).transform("max").to_numpy(int)
    gives_way = table.file_of[rows] != table.file_of[newest]
    for values in table.cells.values():
        filled = ~np.array(values.is_null(nan_is_null=True))
        gives_way &= filled[newest] | ~filled[rows]
    corrected[shared] = gives_way
    return corrected
