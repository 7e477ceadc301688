"""Tables that arrive in batches. Each may spell its numbers and dates its own way, so each is read before they join."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from rulfront.errors import InputError
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.logs.alarms import read_alarms
from rulfront.ingest.logs.assets import read_assets
from rulfront.ingest.logs.orders import as_orders, read_orders
from rulfront.ingest.names import CODES, COMPONENTS, TAGS, UNITS
from rulfront.ingest.options import Options
from rulfront.ingest.renaming import with_renamed_columns
from rulfront.ingest.units import MADE_IDS, with_unit_column
from rulfront.notices import ask
from rulfront.notices.questions import CONFIRMABLE
from rulfront.phrases import listing
from rulfront.tables.read import joined
from rulfront.tables.table import Table
from rulfront.tables.time_of_day import with_times_of_day


@dataclass(frozen=True)
class Spelling:
    """How to read the cells of a batch that does not itself prove its order of dates or its decimal mark."""

    day_first: bool | None = None
    decimal: str | None = None

    @staticmethod
    def proved_by(table: Table) -> "Spelling":
        orders = [table.date_orders(name) for name in _text_columns(table)]
        day_first = next((allowed[0] for allowed in orders if len(allowed) == 1), None)
        return Spelling(day_first, next(iter(table.decimals)) if len(table.decimals) == 1 else None)


def typed(table: Table, options: Options, spelling: Spelling, numbers: Collection[str] = ()) -> Table:
    """With its columns of dates and numbers read, or an error for the first bad cell. Ids and codes stay text.

    The columns named in `numbers` must hold them, where any other is judged by most of its cells.
    """
    table = with_times_of_day(replace(table, decimal=spelling.decimal, missing=options.missing))
    ids = [options.unit, options.tag, options.component, *options.ignore, *UNITS, *TAGS, *COMPONENTS, *CODES]
    kept, wanted, read = set(map(table.find, filter(None, ids))), set(map(table.find, numbers)), {}
    for name in _text_columns(table):
        kind = "number" if name in wanted else "text" if name in kept else table.kind(name)
        if kind == "number":
            read[name] = pa.array(table.readings(name), from_pandas=True)
        elif kind == "date":
            read[name] = _stamps(table, name, spelling)
    return replace(table, cells=table.cells | {name: pa.chunked_array([values]) for name, values in read.items()})


def as_one(name: str, batches: Sequence[Table], options: Options, spelling: Spelling) -> Table:
    """The batches, one below another. A single one is left as it is, as the command would read its file."""
    return batches[0] if len(batches) == 1 else joined(name, [as_part(batch, options, spelling) for batch in batches])


def as_part(batch: Table, options: Options, spelling: Spelling) -> Table:
    """Ready to join other batches. Otherwise whole numbers beside decimals, or days beside moments, would be text."""
    return correcting(_widened(typed(batch, options, spelling), options))


def correcting(batch: Table) -> Table:
    """Its rows take the place of earlier batches' for the same unit and time."""
    return replace(batch, files=[batch.source], file_of=np.zeros(len(batch), np.int32), later_files_correct=True)


def is_corrected(batch: Table, later: Sequence[Table], keys: list[str], options: Options, spelling: Spelling) -> bool:
    """Whether a `later` batch has another row for the same `keys`. While those are not known, it may have."""
    both, own = as_one(batch.source, [batch, *later], options, spelling), len(batch)
    if not (keys := list(filter(None, map(both.find, keys)))):
        return True
    rows, places = row_hashes(both, both.columns), row_hashes(both, keys)
    return bool((np.isin(places[own:], places[:own]) & ~np.isin(rows[own:], rows[:own])).any())


def row_hashes(table: Table, columns: Sequence[str]) -> np.ndarray:
    frame = pa.table({name: table.cells[name] for name in columns}).to_pandas()
    return np.asarray(pd.util.hash_pandas_object(frame, index=False))


def checked_readings(table: Table, layout: Layout, options: Options, spelling: Spelling) -> tuple[Table, np.ndarray]:
    """A batch that a model can read, typed, and its times in days since 1970 or on its own count."""
    if layout.rename or layout.unit_pattern:
        # It is stored as it came, and named anew whenever it is read.
        named = next(with_unit_column([with_renamed_columns(table, layout.rename)], layout))
        times = checked_readings(named, layout.but(rename={}, unit_pattern=None), options, spelling)[1]
        return table, times[: len(table)]
    table = replace(table, measures=layout.measures)
    signals = [layout.value] if layout.value else [*layout.table_sensors, *layout.settings]
    signals = [name for name in signals if name not in layout.assets]
    others = [
        layout.unit,
        layout.time,
        layout.tag,
        layout.event,
        layout.status,
        layout.age,
        layout.installed,
        *layout.categories,
    ]
    made_up = {*MADE_IDS, *layout.assets, *(["component"] if layout.component_logs else [])}
    # In a long table, those may be tags.
    needed = [name for name in [*signals, *(others[:3] if layout.tag else others)] if name and name not in made_up]
    if missing := [f"'{name}'" for name in needed if not table.find(name)]:
        raise InputError(f"{table.source}: the model also needs {listing(missing, 30)}, which the table lacks.")
    if unit := table.find(layout.unit):
        table.text(unit, required=True)
    table = typed(table, replace(options, unit=layout.unit, tag=layout.tag), spelling, signals)
    time = table.require(layout.time)
    if layout.date_unit is None:
        return table, table.numbers(time, required=True)
    days = table.days(time, spelling.day_first)
    if table.has_zone(time) != layout.zoned and not layout.timezone:
        problem = "names no time zone, and the earlier readings do" if layout.zoned else "names a time zone"
        advice = "Add it, as +01:00" if layout.zoned else "The earlier readings are in local time: write it so too"
        table.refuse(np.ones(len(table), bool), time, f"{problem}. {advice}")
    return replace(table, cells=table.cells | {time: pa.chunked_array([_stamps(table, time, spelling)])}), days


def check_side_table(
    table: Table, role: str, layout: Layout, options: Options, span: Sequence[float], assets: Sequence[str]
) -> pd.DataFrame:
    """Refuse a log or a table of assets that could not be read beside readings of these `assets` over this `span`.

    Gives its work orders.
    """
    first, last = np.array(span) * PER_DAY[layout.date_unit or "days"]
    spans = pd.DataFrame({"first": first, "last": last, "key": "", "rows": 2}, assets or [""])
    coverage, orders = Coverage(spans, [], [], False, dict(zip(assets, assets, strict=True))), as_orders([])
    if role == "assets":
        read_assets(table, layout, [])
    elif role == "alarms":
        read_alarms(table, coverage, layout)
    else:
        alone = replace(Options(event_words=options.event_words), **{role: table})  # type: ignore[arg-type]
        orders, _ = read_orders(coverage, layout, alone, by_component=bool(layout.component_logs))
    # No unit's readings are at hand, so only what the table itself leaves open counts.
    ask(coverage.notices, CONFIRMABLE)
    return orders


def _text_columns(table: Table) -> list[str]:
    return [name for name, values in table.cells.items() if pa.types.is_string(values.type)]


def _stamps(table: Table, column: str, spelling: Spelling) -> pa.Array:
    days = table.days(column, spelling.day_first, required=False)
    milliseconds = pa.array(np.rint(days * 86_400_000), from_pandas=True).cast(pa.int64())
    return milliseconds.cast(pa.timestamp("ms", "UTC" if table.has_zone(column) else None))


def _widened(table: Table, options: Options) -> Table:
    ids, cells = {table.find(*filter(None, [options.unit]), *UNITS)}, dict(table.cells)
    for name, values in table.cells.items():
        if name in ids:
            continue
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            cells[name] = values.cast(pa.float64(), safe=False)
        elif pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
            zone = "UTC" if getattr(values.type, "tz", None) else None
            cells[name] = values.cast(pa.timestamp("ms", zone), safe=False)
    return replace(table, cells=cells)
