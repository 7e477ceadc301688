"""The rows from which a description is inferred: the whole table, or of a large one each unit's ends and oddities."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rulfront.errors import InputError
from rulfront.ingest.as_of import Moment, NothingYet, not_after, on_clock
from rulfront.ingest.inference.columns import time_column
from rulfront.ingest.inference.open_columns import ask_for_columns
from rulfront.ingest.layout import Layout
from rulfront.ingest.life_tables.columns import is_life_table
from rulfront.ingest.names import EVENTS, TAGS
from rulfront.ingest.options import Options
from rulfront.ingest.units import infer_unit, opened_blocks, with_unit_column
from rulfront.tables.limits import MAX_COLUMNS
from rulfront.tables.read import TableLike, gathered, joined, source_name
from rulfront.tables.table import Table
from rulfront.tables.time_of_day import with_times_of_day

WHOLE_BYTES = 128 * 2**20
_DECIMALS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Excerpt:
    """`whole` is the table itself where it is small, so that it need not be read again."""

    table: Table
    unit: str
    whole: Table | None


class IsLifeTable(InputError):
    """It has no readings to take an excerpt of."""

    def __init__(self, table: Table) -> None:
        super().__init__(f"{table.source}: this is a life table, with no readings. Give it to `rulfront life`.")
        self.table = table


def described_blocks(source: TableLike, options: Options) -> Iterator[Table]:
    expected = options.unit, options.time, options.event, options.rul, options.age, options.tag, options.value
    return opened_blocks(source, expected, as_given(options))


def as_given(options: Options) -> Layout:
    """What the options say of how cells and ids are written, before anything is inferred."""
    return Layout(
        unit_pattern=options.unit_pattern,
        rename=dict(options.rename or {}),
        time=options.time or "",
        tag=options.tag,
        day_first=options.day_first,
        missing=tuple(options.missing),
        decimal=_DECIMALS.get(options.decimal or ""),
    )


def excerpt_of(source: TableLike, options: Options, as_of: Moment | None) -> Excerpt:
    """With a date, it is cut first, so that nothing is inferred from later rows."""
    name, blocks = source_name(source), described_blocks(source, options)
    head = next(gathered(name, blocks, WHOLE_BYTES))
    following = next(blocks, None)
    whole = head.slice(0, len(head)) if following is None else None
    if whole is not None and is_life_table(whole, options):
        raise IsLifeTable(whole)
    head = with_times_of_day(head)
    ask_for_columns(head, options)
    unit = options.unit or infer_unit(head, options)
    later = map(with_times_of_day, chain(iter([] if following is None else [following]), blocks))
    # An iterator lets go of its list once it is used up.
    tables = with_unit_column(chain(iter([head]), later), as_given(options).but(unit=unit))
    del head, following

    kept: list[Table] = []
    for table in tables:
        if len(table := _known_by(table, options, as_of)):
            kept.append(table)
        if whole is None and sum(part.nbytes for part in kept) >= WHOLE_BYTES:
            kept = [_thinned(joined(name, kept), unit, options)]
    if not kept:
        raise NothingYet(f"{name}: its first reading comes after {as_of}. Give a later date.")
    table = joined(name, kept)
    return Excerpt(table, table.require(unit), whole)


def _known_by(table: Table, options: Options, as_of: Moment | None) -> Table:
    if as_of is None:
        return table
    time, dated = time_column(table, options, [])
    times = table.days(time, options.day_first) if dated else table.numbers(time, required=True)
    zone = (options.timezone or "UTC") if dated and table.has_zone(time) else None
    return table.keep(not_after(times, on_clock(as_of, dated=dated, day_first=options.day_first, zone=zone)))


def _thinned(table: Table, unit: str, options: Options) -> Table:
    """About an eighth of it: each unit's first and last rows, and the first with each word, day or kind of cell."""
    units, ids = table.codes(table.require(unit))
    by_unit = pd.Series(units).groupby(units, sort=False)
    ends = max(len(table) // 16 // len(ids), 2)
    kept = ((by_unit.cumcount() < ends) | (by_unit.cumcount(ascending=False) < ends)).to_numpy(copy=True)
    named = {table.find(name) for name in filter(None, [options.tag, options.event, options.status, *TAGS, *EVENTS])}
    for column, cells in table.cells.items():
        kind = table.kind(column)
        kept[max(pc.index(cells.is_valid(), True).as_py(), 0)] = True
        if kind == "text" or column in named:
            codes, words = table.codes(column)
            # Of a column with too many words to be read, enough to show that.
            pairs = units * np.int64(len(words)) + codes if len(words) <= MAX_COLUMNS else codes.clip(max=MAX_COLUMNS)
            kept |= ~pd.Series(pairs).duplicated().to_numpy()
        elif kind == "date" and table.date_orders(column):
            codes, dates = table.codes(column)
            kept |= ~pd.Series(dates.str.slice(0, 5).factorize()[0][codes]).duplicated().to_numpy()
    return table.keep(kept)
