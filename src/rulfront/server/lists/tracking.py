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
from rulfront.files import write_atomic
from rulfront.ingest.as_of import on_layouts_clock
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
from rulfront.server.data.batches import stored
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.models import Batch, Fleet, Holds
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.states import Detail, LifeStates
from rulfront.worklist.tracking import Tracker

# Raise it when the store or a state changes its meaning.
_FORMAT = 4
_STATES = "states"


@dataclass(frozen=True)
class Present:
    """The units as of today or of the last reading, and every life up to then."""

    current: Current
    states: LifeStates
    observed: ObservedLives


@contextmanager
def present(fleet: Fleet, snapshot: Snapshot, model: LoadedModel, number: int, folder: Path) -> Iterator[Present]:
    """By the model of this `number`. The `folder` keeps what the next list can go on from, and nothing older.

    The states are written there while the caller makes its list.
    """
    source, keywords = snapshot.tables(fleet)
    options = chosen_options(source, keywords)[1]
    made_with = [_FORMAT, version("rulfront"), number, snapshot.options, options.day_first, options.alarms is None]
    place = folder / hashlib.sha256(json.dumps(made_with, sort_keys=True).encode()).hexdigest()[:16]
    for other in set(folder.glob("*")) - {place}:
        shutil.rmtree(other)
    try:
        now, save_states = _advanced(fleet, snapshot, model, options, place)
    except (Damaged, OSError, pa.ArrowException, json.JSONDecodeError):
        shutil.rmtree(place, ignore_errors=True)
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

    store = Store([segment for segments, _ in parsed.values() for segment in segments])
    arrived = Store([segment for segments, _ in list(parsed.values())[len(read) :] for segment in segments])
    coverage = tracker.coverage(store, arrived)
    notices = [*summed(noticed for _, noticed in parsed.values()), *coverage.notices]
    coverage = replace(coverage, as_of=_date(fleet, coverage, layout), notices=notices)
    lives, states = tracker.advance(Readings(store, coverage, THREADS), arrived, options)
    arrays, about = tracker.to_file()
    now = Present(lives.current, states, ObservedLives.of(lives.ended, coverage.now, layout))
    return now, partial(write_arrays, place / _STATES, arrays, about | {"batches": list(parsed)})


def _parsed(batch: Batch, layout: Layout, place: Path) -> tuple[list[Segment], list[Notice]]:
    """The list of its segments is written last, so a batch is parsed whole or again."""
    listed = place / f"{batch.id}.json"
    if not listed.exists():
        found = parse(correcting(stored(batch)), Parsing(layout, for_lists=True), place, THREADS, held_bytes=0)
        names = [segment.rows.name for segment in found.segments]
        write_atomic(listed, json.dumps({"segments": names, "notices": list(map(asdict, found.notices))}))
    about = json.loads(listed.read_text())
    return [Segment.open(place / name) for name in about["segments"]], [Notice(**found) for found in about["notices"]]


def _date(fleet: Fleet, coverage: Coverage, layout: Layout) -> float | None:
    clock = Clock.of(layout)
    if not clock.shared:
        return None
    last = coverage.last / clock.pace
    # Dates are given to the second, and must not fall short of the last reading.
    last = np.ceil(last * 86_400 - 1e-4) / 86_400 if clock.dated else last
    moment = max(last, clock.now()) if fleet.live and clock.dated else last
    return on_layouts_clock(clock.exact(moment) or moment, layout, fleet.name)
