"""A fleet's typed readings and its lives' states, kept from one list to the next. All of it can be made again."""

import hashlib
import json
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pyarrow as pa

from rulfront.array_files import Damaged, read_arrays, write_arrays
from rulfront.executors import THREADS
from rulfront.files import are_intact, digest_of
from rulfront.ingest.as_of import LEAST_PAUSE, on_layouts_clock
from rulfront.ingest.batches import correcting
from rulfront.ingest.config import chosen_options
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.current import Current, with_newer_options
from rulfront.ingest.layout import Layout
from rulfront.ingest.logs.events import without_remembered_logs
from rulfront.ingest.options import Options
from rulfront.ingest.parsing import Parsing, parse
from rulfront.ingest.readings import Readings
from rulfront.ingest.store import Segment, Store
from rulfront.notices import Notice, summed
from rulfront.replay.observed import ObservedLives
from rulfront.server.clock import Clock
from rulfront.server.data.batch_files import DamagedBatch, stored
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.folder import current as current_folder
from rulfront.server.models import Batch, Fleet, Holds
from rulfront.worklist.feed import stopping_pause, with_stopped_feed
from rulfront.worklist.model.file import Card, LoadedModel
from rulfront.worklist.states import Detail, LifeStates
from rulfront.worklist.tracking import Tracker

# Raise it when the store or a state changes its meaning.
_FORMAT = 5
_STATES = "states"
# The batches that this process has checked against their hashes, by their place and number.
PARSED: dict[tuple[Path, int], "_Parsed"] = {}


@dataclass(frozen=True)
class Present:
    """The units as of today or of the last reading, and every life up to then.

    With no newer reading, its feed counts as stopped from the moment `stops_at`. Old records have none.
    """

    current: Current
    states: LifeStates
    observed: ObservedLives
    stops_at: float | None


@dataclass(frozen=True)
class _Parsed:
    segments: list[Segment]
    notices: list[Notice]
    digests: dict[Path, str]


def check_again(fleet: Fleet) -> None:
    """A batch whose typed copy has changed is forgotten, so that the next list finds the damage and mends it."""
    for (place, number), parsed in list(PARSED.items()):
        if place.parent == current_folder().derived(fleet.id) and not are_intact(parsed.digests):
            del PARSED[place, number]


@contextmanager
def present(fleet: Fleet, snapshot: Snapshot, model: LoadedModel, number: int, folder: Path) -> Iterator[Present]:
    """By the model of this `number`. The `folder` keeps what the next list can go on from, and nothing older.

    The states are written there while the caller makes its list.
    """
    source, keywords = snapshot.tables(fleet, for_a_list=True)
    options = chosen_options(source, keywords)[1]
    made_with = [_FORMAT, version("rulfront"), number, snapshot.options, options.day_first, options.alarms is None]
    place = folder / hashlib.sha256(json.dumps(made_with, sort_keys=True).encode()).hexdigest()[:16]
    for other in set(folder.glob("*")) - {place}:
        shutil.rmtree(other)
        PARSED.clear()
    try:
        now, save_states = _advanced(fleet, snapshot, model, options, place)
    except DamagedBatch:
        raise
    except (Damaged, OSError, pa.ArrowException, json.JSONDecodeError):
        shutil.rmtree(place, ignore_errors=True)
        PARSED.clear()
        now, save_states = _advanced(fleet, snapshot, model, options, place)
    with ThreadPoolExecutor(1) as writer:
        saving = writer.submit(save_states)
        yield now
        saving.result()


def _advanced(
    fleet: Fleet, snapshot: Snapshot, model: LoadedModel, options: Options, place: Path
) -> tuple[Present, Callable[[], None]]:
    layout = without_remembered_logs(with_newer_options(model.card.layout, options), options)
    parsed = {batch.id: _parsed(batch, layout, place) for batch in snapshot.batches_of(fleet, Holds.READINGS)}
    tracker, read = Tracker(model, layout, Detail.LOOKING_BACK), []
    if (place / _STATES).exists():
        arrays, about = read_arrays(place / _STATES)
        # After a withdrawal, no state holds.
        if about["batches"] == list(parsed)[: len(about["batches"])]:
            tracker.restore(arrays, about)
            read = about["batches"]
        del arrays

    store = Store([segment for one in parsed.values() for segment in one.segments])
    arrived = Store([segment for one in list(parsed.values())[len(read) :] for segment in one.segments])
    coverage = tracker.coverage(store, arrived)
    notices = [*summed(one.notices for one in parsed.values()), *coverage.notices]
    stops_at = _stops_at(fleet, coverage, model.card)
    coverage = replace(coverage, as_of=_date(fleet, coverage, layout, stops_at), notices=notices)
    lives, states = tracker.advance(Readings(store, coverage, THREADS), arrived, options)
    arrays, about = tracker.to_file()
    current = lives.current
    if stops_at is not None and Clock.of(layout).now() > stops_at:
        current = with_stopped_feed(current, coverage.last, layout)
    known_until = max([coverage.now, *(Clock.of(layout).pace * event.time for event in options.recorded)])
    now = Present(current, states, ObservedLives.of(lives.ended, known_until, layout), stops_at)
    return now, partial(write_arrays, place / _STATES, arrays, about | {"batches": list(parsed)})


def _parsed(batch: Batch, layout: Layout, place: Path) -> _Parsed:
    """The list of its segments is written last, so a batch is parsed whole or again."""
    if (place, batch.id) in PARSED:
        return PARSED[place, batch.id]
    listed = place / str(batch.id)
    if not listed.exists():
        found = parse(correcting(stored(batch)), Parsing(layout, for_lists=True), place, THREADS, held_bytes=0)
        digests = {segment.rows.name: digest_of(place / segment.rows.name) for segment in found.segments}
        write_arrays(listed, {}, {"segments": digests, "notices": list(map(asdict, found.notices))})
    _, about = read_arrays(listed)
    files = {place / name: digest for name, digest in about["segments"].items()}
    if not are_intact(files):
        raise Damaged(f"{place}: a file is not what was written.")
    PARSED[place, batch.id] = _Parsed(
        list(map(Segment.open, files)), [Notice(**found) for found in about["notices"]], files
    )
    return PARSED[place, batch.id]


def _stops_at(fleet: Fleet, coverage: Coverage, card: Card) -> float | None:
    """Readings are a feed, and no old record, if any batch of them came before the newest had grown old."""
    clock = Clock.of(card.layout)
    if not clock.dated:
        return None
    # Readings that are sent once a period are that old, and a little more, before the next come.
    stops_at = (coverage.last + max(stopping_pause(card), card.every + LEAST_PAUSE * clock.pace)) / clock.pace
    first_came = fleet.counted_batches().filter(holds=Holds.READINGS).values_list("made_at", flat=True).first()
    return stops_at if fleet.live or (first_came and clock.moment_of(first_came) <= stops_at) else None


def _date(fleet: Fleet, coverage: Coverage, layout: Layout, stops_at: float | None) -> float | None:
    clock = Clock.of(layout)
    if not clock.shared:
        return None
    last = coverage.last / clock.pace
    # Dates are given to the second, and must not fall short of the last reading.
    last = np.ceil(last * 86_400 - 1e-4) / 86_400 if clock.dated else last
    is_for_today = stops_at is not None and (fleet.live or clock.now() > stops_at)
    moment = max(last, clock.now()) if is_for_today else last
    return on_layouts_clock(clock.exact(moment) or moment, layout, fleet.name)
