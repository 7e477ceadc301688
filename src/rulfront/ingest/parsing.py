"""The one way in: from a table's blocks, by a layout, to segments of the store."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rulfront.errors import InputError
from rulfront.executors import Executor
from rulfront.ingest.as_of import NothingYet, not_after
from rulfront.ingest.counters import ROWS, ordering_days
from rulfront.ingest.ids import loose_id
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.life_tables.as_readings import for_a_list
from rulfront.ingest.names import EVENTS, MEASURES, QUALITIES
from rulfront.ingest.records import times
from rulfront.ingest.store import KEY, TIME, Segment
from rulfront.ingest.tags import tag_columns, tag_values
from rulfront.ingest.units import opened_blocks, with_unit_column
from rulfront.notices import Notice, summed
from rulfront.tables.dates import MICROSECONDS_A_DAY
from rulfront.tables.header import key
from rulfront.tables.read import TableLike, read_table, source_name
from rulfront.tables.table import Table
from rulfront.tables.time_of_day import with_times_of_day


@dataclass(frozen=True)
class Parsing:
    """How to parse: by the `layout`, and only the rows up to `as_of` on its clock.

    `also` are further columns to keep. `for_lists` holds plain readings in single precision, as a model reads them.
    """

    layout: Layout
    as_of: float | None = None
    also: Sequence[str] = ()
    for_lists: bool = False


@dataclass(frozen=True)
class Parsed:
    """`running_on` are the keys that have rows after the date, and `orders` the proved values of `day_first`."""

    segments: list[Segment]
    notices: list[Notice]
    running_on: frozenset[str] = frozenset()
    orders: frozenset[bool] = frozenset()
    first_time: float = np.inf


def parse(source: TableLike, parsing: Parsing, folder: Path, executor: Executor, held_bytes: int) -> Parsed:
    """Segments go to the `folder` once they take `held_bytes` of memory."""
    layout, parts, held = parsing.layout, list[Parsed](), 0
    if layout.life_table:
        source = for_a_list(
            replace(read_table(source, [layout.life_table.age]), decimal=layout.decimal), layout.life_table
        )
    expected = layout.unit, layout.time, layout.tag, layout.value, *layout.sensors, *parsing.also
    tables = with_unit_column(opened_blocks(source, expected, layout), layout)
    for part in executor.map(partial(_parse_block, parsing), _with_first_proof(tables)):
        held += sum(segment.read().nbytes for segment in part.segments)
        if held > held_bytes:
            part = replace(part, segments=[one.saved(folder / f"{uuid.uuid4().hex}.parquet") for one in part.segments])
        parts.append(part)

    orders = frozenset(order for part in parts for order in part.orders)
    notices = summed(part.notices for part in parts)
    name = source_name(source)
    if len(orders) > 1:
        raise InputError(f"{name}: some dates in '{layout.time}' are day/month, and some month/day. Write them alike.")
    if orders and any(found.code == "date-order-assumed" for found in notices):
        if orders != {layout.day_first}:
            return parse(
                source, replace(parsing, layout=layout.but(day_first=min(orders))), folder, executor, held_bytes
            )
        notices = [found for found in notices if found.code != "date-order-assumed"]
    segments = [segment for part in parts for segment in part.segments]
    if not segments:
        first, date = layout.shown_time(np.array([min(part.first_time for part in parts), parsing.as_of]))
        raise NothingYet(f"{name}: its first reading, at {first}, comes after {date}. Give a later date.")
    return Parsed(segments, notices, frozenset(key for part in parts for key in part.running_on))


def stored_time(time: float, layout: Layout) -> float:
    """A time on the layout's clock as the store has it. The margin keeps a row that lies on it from being lost."""
    time += 1e-13 * abs(time)
    return time / PER_DAY[layout.date_unit] * MICROSECONDS_A_DAY if layout.date_unit else time


def clock_times(stored: pa.ChunkedArray, layout: Layout) -> np.ndarray:
    times = stored.to_numpy()
    return times / MICROSECONDS_A_DAY * PER_DAY[layout.date_unit] if layout.date_unit else times


def _with_first_proof(tables: Iterable[Table]) -> Iterator[Table]:
    """A decimal mark that one block has proved holds for the rest of its file."""
    proofs: dict[str, frozenset[str]] = {}
    for table in tables:
        if not table.files:
            proofs[table.source] = proofs.get(table.source) or frozenset(table.decimals)
            table = replace(table, proven=proofs[table.source])
        yield table


def _parse_block(parsing: Parsing, table: Table) -> Parsed:
    layout = parsing.layout
    table = with_times_of_day(table) if layout.joins_times_of_day else table
    if missing := [f"'{name}'" for name in (layout.unit, layout.time) if not table.find(name)]:
        raise InputError(f"{table.source}: the model needs the column {' and '.join(missing)}. Add it to the table.")
    unit, time_column = table.require(layout.unit), table.require(layout.time)
    time = times(
        table, time_column, layout.but(date_unit=layout.date_unit and "days"), [unit, tag_columns(table, layout)[0]]
    )
    orders = table.date_orders(time_column) if layout.date_unit else []
    codes, ids = table.codes(unit)
    keys = np.array(list(map(loose_id, ids)), object)

    on_clock = time * PER_DAY[layout.date_unit or "days"]
    known = not_after(on_clock, np.inf if parsing.as_of is None else parsing.as_of)
    found = Parsed(
        [], table.notices, frozenset(keys[np.unique(codes[~known])]), frozenset(orders if len(orders) == 1 else ())
    )
    if not known.any():
        return replace(found, first_time=float(on_clock.min()))
    table, time, codes = table.keep(known), time[known], codes[known]
    table.refuse((ids == "").to_numpy()[codes], unit, "is empty. Fill it in or remove the row")

    cells = _typed_columns(table, parsing)
    cells[TIME] = np.rint(time * MICROSECONDS_A_DAY).astype(np.int64) if layout.date_unit else time
    cells[layout.unit] = pa.DictionaryArray.from_arrays(codes, pa.array(ids, pa.string()))
    cells[KEY] = pa.DictionaryArray.from_arrays(codes, pa.array(keys, pa.string()))
    typed = replace(table, cells={name: pa.chunked_array([values]) for name, values in cells.items()})
    return replace(found, segments=[Segment.of(typed)])


def _typed_columns(table: Table, parsing: Parsing) -> dict[str, Any]:
    """Those that the layout reads, by the names that it has for them."""
    layout, cells = parsing.layout, dict[str, Any]()
    tag, value = tag_columns(table, layout)
    limited = layout.limit_signals
    running = layout.running_signals
    words = [name.rpartition("=")[0] for name in running] + [layout.status]
    words += [layout.event, layout.installed, *layout.categories, table.find(*EVENTS) if limited else None]
    words += [tag, table.find(*QUALITIES), table.find(*MEASURES)] if tag else []
    for name in filter(None, [*words, *parsing.also]):
        if column := table.find(name):
            is_number = name in parsing.also and table.kind(column) == "number"
            cells[name] = (
                table.readings(column) if is_number else table.cells[column].cast(pa.string()).combine_chunks()
            )
    for name in filter(None, [*layout.settings, *layout.table_sensors, *limited, *running]):
        if column := table.find(name):
            # One with an offset, or to be compared with a number, needs all its digits.
            is_exact = not parsing.for_lists or name in (*layout.offsets, *limited, *running, *parsing.also)
            with np.errstate(over="ignore"):
                cells[name] = table.readings(column).astype(float if is_exact else np.float32, copy=False)
    if layout.age and (column := table.find(layout.age)):
        cells[layout.age] = table.numbers(column)
    if layout.order_by not in (None, ROWS) and (column := table.find(layout.order_by or "")):
        cells[layout.order_by or ""] = ordering_days(table, column, layout)
    if layout.rul and (column := table.find(layout.rul)):
        cells[layout.rul] = table.readings(column) if parsing.for_lists else table.numbers(column)
    if tag and value:
        cells[value] = tag_values(table, value)
    # Two names may mean one column.
    return dict({key(name) or name: (name, values) for name, values in cells.items()}.values())
