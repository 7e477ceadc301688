"""Follow a file or a query that gives its old rows again each time. What counts is its present state."""

import threading
from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.ingest.batches import as_one, row_hashes
from rulfront.ingest.names import TIMES, UNITS
from rulfront.ingest.options import Options
from rulfront.phrases import counted
from rulfront.server.data import batch_files, batches
from rulfront.server.data.description import columns_with, holds_life_tables, options_of, spelling_of
from rulfront.server.folder import current
from rulfront.server.models import Batch, Fleet, Holds
from rulfront.tables.query import Query
from rulfront.tables.read import TableLike, digest
from rulfront.tables.table import Table

BY_THE_SCHEDULE = "the schedule"
# The readings that have not ended, by fleet and kind. Most drivers cannot be interrupted.
_READING: dict[tuple[int, str], Future[Table]] = {}


def source_file(fleet: Fleet) -> str | None:
    sources = current().config.sources
    return sources.get(fleet.name) or sources.get(fleet.source_name)


def follow(fleet: Fleet, holds: str, source: TableLike) -> None:
    """No row is stored twice, nor brought back once a person has withdrawn it."""
    table = _read_in_time(fleet, holds, source)
    first = list(fleet.counted_batches().filter(holds=holds)[:1])
    if holds == Holds.ASSETS or (holds == Holds.READINGS and holds_life_tables(fleet, first)):
        _follow_whole_table(fleet, holds, table)
    else:
        _follow_rows(fleet, holds, table)


def _read_in_time(fleet: Fleet, holds: str, source: TableLike) -> Table:
    seconds = current().config.source_timeout_s
    timed = replace(source, seconds=seconds) if isinstance(source, Query) else source
    reading = _READING.get((fleet.id, holds))
    if reading is None or reading.done():
        reading = _READING[fleet.id, holds] = Future()
        threading.Thread(target=_read, args=[reading, fleet, holds, timed], daemon=True).start()
    try:
        return reading.result(seconds)
    except TimeoutError:
        raise InputError(f"{source} gave no answer in {counted(seconds, 'second')}. Is its table locked?") from None
    finally:
        if reading.done():
            del _READING[fleet.id, holds]


def _read(reading: Future[Table], fleet: Fleet, holds: str, source: TableLike) -> None:
    try:
        reading.set_result(batches.opened(fleet, holds, source))
    except BaseException as error:
        reading.set_exception(error)


def _follow_whole_table(fleet: Fleet, holds: str, table: Table) -> None:
    if same := fleet.batch_set.filter(holds=holds, digest=digest(table)).last():
        has_changed_since = fleet.batch_set.filter(holds=holds, made_by=BY_THE_SCHEDULE, pk__gt=same.pk).exists()
        if same.withdrawn_at or (not has_changed_since and batch_files.is_whole(same.file)):
            return
    batches.take(fleet, holds, table, BY_THE_SCHEDULE)


def _follow_rows(fleet: Fleet, holds: str, table: Table) -> None:
    options = options_of(fleet)
    earlier = [
        batch
        for batch in fleet.batch_set.filter(holds=holds).exclude(withdrawn_by=BY_THE_SCHEDULE)
        if not batch.withdrawn_at or batch_files.is_whole(batch.file)
    ]
    tables = [*map(batch_files.stored, earlier), table]
    every_row = as_one(table.source, tables, options, spelling_of(fleet, options))
    hashes = row_hashes(every_row, every_row.columns)
    batch_of = np.repeat(np.arange(len(tables)), list(map(len, tables)))

    def rows_of(chosen: list[Batch]) -> np.ndarray:
        return np.array([*(batch in chosen for batch in earlier), False])[batch_of]

    own = [batch for batch in earlier if _came_from(batch, table) and not batch.withdrawn_at]
    is_given = batch_of == len(earlier)
    is_gone = rows_of(own) & ~np.isin(hashes, hashes[is_given])
    # A batch that is still held back has no say, so once its rows have changed it is judged anew.
    outdated = [earlier[number] for number in np.unique(batch_of[is_gone]) if earlier[number].held]
    is_gone &= ~rows_of(outdated)
    is_new = is_given & ~np.isin(hashes, hashes[~is_given & ~rows_of(outdated)])
    if holds == Holds.READINGS:
        keys = list(filter(None, map(every_row.find, columns_with(["unit", "time", "tag"], fleet, options))))
        places, is_own = row_hashes(every_row, keys or every_row.columns), rows_of(own)
        # A reading that was changed and changed back is stored already, but the change is the last word on it.
        overruled = pd.Series(is_gone[is_own]).groupby(places[is_own]).last()
        was_withdrawn = np.isin(hashes, hashes[rows_of([batch for batch in earlier if batch.withdrawn_at])])
        is_new |= is_given & np.isin(places, overruled.index[overruled]) & ~was_withdrawn
    for batch in outdated:
        batches.withdraw(batch, BY_THE_SCHEDULE)
    if is_new.any():
        batches.take(fleet, holds, table.keep(is_new[is_given]), BY_THE_SCHEDULE)
    # What new rows correct stays until they count: not if they were refused, and not while they are held back.
    if holds == Holds.READINGS or fleet.batch_set.filter(holds=holds, withdrawn_at=None).exclude(held="").exists():
        return
    times = _times(every_row, options)
    is_deleted = is_gone & ~_has_aged_out(every_row, times, is_given, is_new, fleet.source_starts.get(holds), options)
    if changed := np.unique(batch_of[is_deleted]).tolist():
        rest = replace(every_row.keep(np.isin(batch_of, changed) & ~is_deleted), notices=[])
        _replace([earlier[number] for number in changed], rest)
    if np.isfinite(start := np.nanmin(times[is_given], initial=np.inf)):
        fleet.source_starts[holds] = float(start)
        fleet.save(update_fields=["source_starts"])


def _came_from(batch: Batch, table: Table) -> bool:
    return bool(batch.made_by == BY_THE_SCHEDULE and batch.name == table.source)


def _times(rows: Table, options: Options) -> np.ndarray:
    dated = [name for name in rows.columns if rows.kind(name) == "date"]
    column = rows.find(*options.log_time, *filter(None, [options.time]), *dated, *TIMES)
    if column is None:
        return np.full(len(rows), np.nan)
    rows = replace(rows, notices=[])
    return rows.days(column, bool(options.day_first), required=False) if column in dated else rows.readings(column)


def _has_aged_out(
    rows: Table, times: np.ndarray, is_given: np.ndarray, is_new: np.ndarray, last_start: float | None, options: Options
) -> np.ndarray:
    """A source may give only its last months, so an entry that is older than all of those stays.

    But one that it still gave last time, and whose unit now has a new one, was corrected.
    """
    is_older = times < np.nanmin(times[is_given], initial=np.inf)
    if last_start is not None and (unit := rows.find(*filter(None, [options.unit]), *UNITS)):
        units = rows.codes(unit)[0]
        is_older &= ~((times >= last_start) & np.isin(units, units[is_new]))
    return np.asarray(is_older)


def _replace(changed: list[Batch], rest: Table) -> None:
    if len(rest):
        batches.take(changed[0].fleet, changed[0].holds, rest, BY_THE_SCHEDULE, replaces=changed)
        return
    for batch in changed:
        batches.withdraw(batch, BY_THE_SCHEDULE)
