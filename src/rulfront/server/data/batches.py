"""Take in a table, whole or not at all, as an immutable Parquet file."""

import hashlib
import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from django.db import transaction

from rulfront.errors import InputError
from rulfront.files import write_atomic
from rulfront.ingest.batches import Spelling, check_side_table, checked_readings, is_corrected, typed
from rulfront.ingest.config import chosen_options
from rulfront.ingest.layout import Layout
from rulfront.ingest.life_tables.columns import is_life_table
from rulfront.ingest.life_tables.lives import read_lives
from rulfront.ingest.names import TIMES, UNITS
from rulfront.ingest.options import Options
from rulfront.ingest.units import MAX_UNITS, with_usual_names
from rulfront.notices import ask
from rulfront.phrases import listing, printable
from rulfront.server.clock import Clock
from rulfront.server.folder import current
from rulfront.server.models import Batch, Fleet, Holds
from rulfront.server.runtime import work
from rulfront.server.training import model_files
from rulfront.tables.header import key
from rulfront.tables.limits import MAX_WHOLE_BYTES
from rulfront.tables.read import TABLE_SUFFIXES, TableLike, digest, joined, read_table
from rulfront.tables.table import Table

_ROW = "(row in the file)"
# A reading may lie this many days ahead, as clocks and zones differ.
_AHEAD = 2


def take_file(fleet: Fleet, holds: str, name: str, content: BinaryIO, who: str) -> tuple[Batch, bool]:
    """The batch, and whether it is new."""
    taken = take(fleet, holds, _uploaded(fleet, holds, printable(name)[-200:], content), who)
    # Arrow would keep all that the largest upload needed, for as long as the server runs.
    pa.default_memory_pool().release_unused()
    return taken


def _uploaded(fleet: Fleet, holds: str, name: str, content: BinaryIO) -> Table:
    """Of its `name`, only a known ending reaches the file system."""
    suffix = next((known for known in TABLE_SUFFIXES if name.lower().endswith(known)), None)
    if suffix is None:
        raise InputError(f"{name}: this is no table. Its name should end in one of {listing(TABLE_SUFFIXES, 20)}.")
    with tempfile.TemporaryDirectory() as place:
        path = Path(place, f"upload{suffix}")
        with path.open("wb") as file:
            shutil.copyfileobj(content, file)
        if path.stat().st_size > (limit := current().config.upload_limit_mb) * 2**20:
            raise InputError(f"{name}: it is over the limit of {limit:,} MB. Compress it, or split it.")
        try:
            table = opened(fleet, holds, path)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None
    notices = [replace(found, subject=found.subject.replace(str(path), name)) for found in table.notices]
    return replace(table, source=name, notices=notices)


def opened(fleet: Fleet, holds: str, source: TableLike) -> Table:
    options = options_of(fleet)
    expected = [name for name in (options.unit, options.time) if name]
    # A batch is held whole, and its cells take more memory than their text.
    table = read_table(
        source, [*expected, *UNITS, *TIMES], max(MAX_WHOLE_BYTES, current().config.upload_limit_mb * 2**21)
    )
    return with_usual_names(table) if holds == Holds.READINGS else table


def take(fleet: Fleet, holds: str, table: Table, who: str) -> tuple[Batch, bool]:
    """The file is on disk before the database names it, so a kill in between loses nothing that was acknowledged."""
    same = fleet.batch_set.filter(holds=holds, digest=(hashed := digest(table)), withdrawn_at=None)
    earlier = same.first()
    if earlier and not _was_overruled(earlier):
        return earlier, False
    _refuse_null_characters(table)
    proved, (table, first) = Spelling.proved_by(table), _checked(fleet, holds, table)
    content = _as_parquet(table)
    write_atomic(current().batch(file := hashlib.sha256(content).hexdigest()), content)
    with transaction.atomic():
        fleet = fleet.locked()
        if earlier:
            # Only the copy that counts is known by its digest.
            same.filter(pk=earlier.pk).update(digest=f"repeated {earlier.pk}")
        if sent_before := same.first():
            return sent_before, False
        batch = fleet.batch_set.create(
            holds=holds,
            name=table.source,
            digest=hashed,
            file=file,
            rows=len(table),
            first=first,
            day_first=proved.day_first,
            decimal=proved.decimal or "",
            notices=list(map(str, table.notices)),
            made_by=who,
        )
        work.ask_after_change(fleet)
    return batch, True


def _was_overruled(batch: Batch) -> bool:
    """By a later batch. To send its rows again then corrects them back."""
    fleet = batch.fleet
    later = list(fleet.batch_set.filter(holds=batch.holds, withdrawn_at=None, pk__gt=batch.pk))
    if not later or batch.holds != Holds.READINGS:
        return bool(later) and batch.holds == Holds.ASSETS
    if holds_life_tables(fleet, [batch]):
        return True
    options = options_of(fleet)
    keys = _columns_of(["unit", "time", "tag"], fleet, options)
    return is_corrected(stored(batch), list(map(stored, later)), keys, options, spelling_of(fleet, options))


@transaction.atomic
def withdraw(batch: Batch, who: str) -> None:
    fleet = batch.fleet.locked()
    batch.refresh_from_db()
    if batch.withdrawn_at is None:
        batch.withdraw(who)
        work.ask_after_change(fleet)


def stored(batch: Batch) -> Table:
    data = pq.read_table(current().batch(batch.file))
    about = json.loads(data.schema.metadata[b"rulfront"])
    cells = {name: data[name] for name in data.column_names if name != _ROW}
    proved = {"semicolons": about["semicolons"], "proven": frozenset(about["proven"])}
    return Table(batch.name, cells, np.array(data[_ROW]), about["row_word"], **proved)


def holds_life_tables(fleet: Fleet, readings: list[Batch]) -> bool:
    """Then each of these batches has the whole fleet, and takes the place of the one before."""
    if not readings or readings[0].rows > MAX_UNITS:
        return False
    return is_life_table(stored(readings[0]), options_of(fleet))


def options_of(fleet: Fleet) -> Options:
    return chosen_options("", fleet.options)[1]


def spelling_of(fleet: Fleet, options: Options) -> Spelling:
    """As the set-up says, or else as the earlier batches agree."""
    proofs = set(fleet.batch_set.filter(withdrawn_at=None).order_by().values_list("day_first", "decimal").distinct())
    orders, marks = ({proof[i] for proof in proofs} - {None, ""} for i in (0, 1))
    day_first = orders.pop() if len(orders) == 1 and options.day_first is None else options.day_first
    decimal = {"point": ".", "comma": ","}.get(options.decimal or "")
    return Spelling(day_first, marks.pop() if len(marks) == 1 and decimal is None else decimal)


def _checked(fleet: Fleet, holds: str, table: Table) -> tuple[Table, float | None]:
    """The table to store, and its first moment if that is known."""
    options, first = options_of(fleet), None
    spelling = spelling_of(fleet, options)
    if fleet.in_use_id is None:
        # The set-up can still settle what is ambiguous, so only a cell that no reading of it allows is refused.
        typed(replace(table, notices=[]), options, Spelling(spelling.day_first is not False, spelling.decimal or "."))
        if holds == Holds.READINGS:
            for column in filter(None, map(table.find, _columns_of(["unit", "time"], fleet, options))):
                table.text(column, required=True)
    elif holds == Holds.READINGS and (columns := model_files.layout_of(fleet.in_use_id).life_table):
        ask(read_lives(replace(table, notices=[], decimal=spelling.decimal), columns).table.notices)
    elif holds == Holds.READINGS:
        table, first = _checked_readings(table, model_files.layout_of(fleet.in_use_id), options, spelling)
    else:
        layout = model_files.layout_of(fleet.in_use_id).but(day_first=spelling.day_first)
        span = (Clock.of(layout).now() + _AHEAD,) * 2 if layout.date_unit else (0, np.inf)
        check_side_table(replace(table, notices=[]), holds, layout, options, span)
        if holds != Holds.ASSETS:
            table = typed(table, options, spelling)
    if holds != Holds.ASSETS and (earlier := fleet.batch_set.filter(holds=holds, withdrawn_at=None).last()):
        _refuse_other_columns(table, earlier)
    return table, first


def _columns_of(roles: list[str], fleet: Fleet, options: Options) -> list[str]:
    """Their columns, once the set-up has named them or an audit has found them."""
    taken = {role["role"]: role["column"] for role in fleet.audited().get("roles", [])}
    return list(filter(None, (getattr(options, role) or taken.get(role) for role in roles)))


def _checked_readings(table: Table, layout: Layout, options: Options, spelling: Spelling) -> tuple[Table, float]:
    read, times = checked_readings(table, layout, options, spelling)
    if layout.date_unit:
        # One mistyped year would move the list's date, and leave every other unit looking silent.
        table.refuse(
            times > Clock.of(layout).now() + _AHEAD, table.require(layout.time), "is in the future. Correct it"
        )
    return read, float(times.min())


def _refuse_other_columns(table: Table, earlier: Batch) -> None:
    names = [name for name in pq.read_schema(current().batch(earlier.file)).names if name != _ROW]
    heads = [
        Table(source, {name: pa.chunked_array([], pa.string()) for name in columns}, np.empty(0, int))
        for source, columns in ((earlier.name, names), (table.source, table.columns))
    ]
    refusal = InputError(
        f"{table.source}: its columns are not those of {earlier.name}, which has {listing(names, 12)}. Check what "
        "kind of table it is, or withdraw the earlier one."
    )
    before, now = set(map(key, names)), set(map(key, table.columns))
    # A column may come or go, but both at once is a new name, which would leave two half-empty columns.
    if before - now and now - before:
        raise refusal
    try:
        joined(table.source, heads)
    except InputError:
        raise refusal from None


def _refuse_null_characters(table: Table) -> None:
    """PostgreSQL cannot store one."""
    if any("\0" in name for name in table.columns):
        raise InputError(f"{table.source}: its header holds a null character. Export it again.")
    for name, values in table.cells.items():
        if pa.types.is_string(values.type):
            bad = np.array(pc.fill_null(pc.match_substring(values, "\0"), False))
            if bad.any():
                raise InputError(f"{table.where(int(bad.argmax()), name)}: it holds a null character. Remove that.")


def _as_parquet(table: Table) -> bytes:
    about = {"row_word": table.row_word, "semicolons": table.semicolons, "proven": sorted(table.proven)}
    data, sink = pa.table(table.cells | {_ROW: table.rows}), pa.BufferOutputStream()
    pq.write_table(data.replace_schema_metadata({"rulfront": json.dumps(about)}), sink, compression="zstd")
    return bytes(sink.getvalue())
