"""Take in a table, whole or not at all, as an immutable batch."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from django.db import transaction

from rulfront.errors import InputError
from rulfront.ingest.batches import Spelling, is_corrected
from rulfront.ingest.names import TIMES, UNITS
from rulfront.ingest.renaming import with_renamed_columns
from rulfront.ingest.units import with_usual_names
from rulfront.phrases import listing, printable
from rulfront.server.conflicts import Conflict, by_whom
from rulfront.server.data import batch_files
from rulfront.server.data.batch_files import stored
from rulfront.server.data.description import columns_with, holds_life_tables, options_of, spelling_of
from rulfront.server.data.judging import judged
from rulfront.server.folder import current
from rulfront.server.models import Batch, Fleet, Holds
from rulfront.server.runtime import disk, integrity, work
from rulfront.tables.limits import MAX_WHOLE_BYTES
from rulfront.tables.read import TABLE_SUFFIXES, TableLike, digest, read_table
from rulfront.tables.table import Table


def take_file(fleet: Fleet, holds: str, name: str, content: BinaryIO, who: str, ids: str = "") -> tuple[Batch, bool]:
    """The batch, and whether it is new. `ids` is its column of ids, where that is not named as in the readings."""
    table = uploaded(fleet, holds, name, content)
    if ids:
        unit = columns_with(["unit"], fleet, options_of(fleet)) or ["unit"]
        table = with_renamed_columns(table, {table.require(ids): unit[0]})
    taken = take(fleet, holds, table, who)
    # Arrow would keep all that the largest upload needed, for as long as the server runs.
    pa.default_memory_pool().release_unused()
    return taken


def uploaded(fleet: Fleet, holds: str, name: str, content: BinaryIO) -> Table:
    """Of its `name`, only a known ending reaches the file system."""
    name = printable(name)[-200:]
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


def take(fleet: Fleet, holds: str, table: Table, who: str, replaces: Sequence[Batch] = ()) -> tuple[Batch, bool]:
    """The file is on disk before the database names it, so a kill in between loses nothing that was acknowledged.

    A table that `replaces` batches has only rows of theirs, and they are withdrawn as it is stored.
    """
    disk.require_room()
    same = fleet.batch_set.filter(holds=holds, digest=(hashed := digest(table)), withdrawn_at=None)
    earlier = same.first()
    if earlier and not batch_files.is_whole(earlier.file):
        _mend(earlier, table)
    if earlier and not replaces and not _was_overruled(earlier):
        return earlier, False
    proved = Spelling.proved_by(table)
    judgement = judged(fleet, holds, table)
    file = batch_files.save(judgement.table)
    with transaction.atomic():
        fleet = fleet.locked()
        if earlier:
            # Only the copy that counts is known by its digest.
            same.filter(pk=earlier.pk).update(digest=f"repeated {earlier.pk}")
        for batch in replaces:
            withdraw(batch, who)
        if sent_before := same.first():
            return sent_before, False
        batch = fleet.batch_set.create(
            holds=holds,
            name=table.source,
            digest=hashed,
            file=file,
            rows=len(table),
            first=judgement.first,
            day_first=proved.day_first,
            decimal=proved.decimal or "",
            notices=list(dict.fromkeys(map(str, judgement.table.notices))),
            held="" if replaces else judgement.impact,
            made_by=who,
        )
        if not batch.held:
            work.ask_after_change(fleet)
    return batch, True


@transaction.atomic
def accept(batch: Batch) -> bool:
    """Let a batch count that was held back. Says whether it still was."""
    fleet = batch.fleet.locked()
    batch.refresh_from_db()
    if batch.withdrawn_at:
        raise Conflict(f"{batch.name} was withdrawn {by_whom(batch.withdrawn_by, batch.withdrawn_at)}. Send it again.")
    was_held, batch.held = bool(batch.held), ""
    if was_held:
        batch.save()
        work.ask_after_change(fleet)
    return was_held


@transaction.atomic
def withdraw(batch: Batch, who: str) -> bool:
    """Whether it was still in force."""
    fleet = batch.fleet.locked()
    batch.refresh_from_db()
    if batch.withdrawn_at:
        return False
    batch.withdraw(who)
    integrity.forget_damage(batch)
    if not batch.held:
        work.ask_after_change(fleet)
    return True


def _mend(batch: Batch, table: Table) -> None:
    batch.file = batch_files.save(judged(batch.fleet, batch.holds, replace(table, notices=[])).table)
    with transaction.atomic():
        batch.save(update_fields=["file"])
        integrity.forget_damage(batch)
        work.ask_after_change(batch.fleet.locked())


def _was_overruled(batch: Batch) -> bool:
    """By a later batch. To send its rows again then corrects them back."""
    fleet = batch.fleet
    later = list(fleet.counted_batches().filter(holds=batch.holds, pk__gt=batch.pk))
    if batch.held or not later or batch.holds != Holds.READINGS:
        return bool(later) and batch.holds == Holds.ASSETS and not batch.held
    if holds_life_tables(fleet, [batch]):
        return True
    options = options_of(fleet)
    keys = columns_with(["unit", "time", "tag"], fleet, options)
    whole = [stored(one) for one in later if batch_files.is_whole(one.file)]
    return bool(whole) and is_corrected(stored(batch), whole, keys, options, spelling_of(fleet, options))
