"""A fleet's batches and events at one time, as the tables and options that the library takes."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from rulfront.errors import InputError
from rulfront.ingest.batches import Spelling, as_part
from rulfront.ingest.config import chosen_options
from rulfront.ingest.options import Options, Recorded
from rulfront.server.data.batch_files import stored
from rulfront.server.data.description import holds_life_tables, spelling_of
from rulfront.server.models import Batch, Fleet, Holds, Kind
from rulfront.tables.read import Parts, joined
from rulfront.tables.table import Table

_KINDS: dict[str, Any] = {Kind.FAILURE: "failure", Kind.REPLACEMENT: "replacement", Kind.RETIREMENT: "retired"}

# For each fleet and kind of log, its batches as they were last read, by their files, names and options.
HELD: dict[tuple[int, str], dict[tuple[str, str, str], Table]] = {}


@dataclass(frozen=True)
class Snapshot:
    """By number. Neither a batch nor an event ever changes, so the same snapshot always give the same tables."""

    batches: list[int]
    events: list[int]
    options: dict[str, Any]

    @staticmethod
    def of(fleet: Fleet) -> "Snapshot":
        batches = fleet.counted_batches()
        events = fleet.event_set.filter(withdrawn_at=None).exclude(kind=Kind.NOTE)
        numbers = (list(entries.values_list("id", flat=True)) for entries in (batches, events))
        return Snapshot(next(numbers), next(numbers), fleet.options)

    @property
    def stamp(self) -> str:
        return hashlib.sha256(json.dumps(vars(self), sort_keys=True).encode()).hexdigest()

    def batches_of(self, fleet: Fleet, holds: str) -> list[Batch]:
        """One that repeats an earlier one's name is told apart by its number."""
        numbers, names, found = set(self.batches), set[str](), []
        for batch in fleet.batch_set.filter(holds=holds):
            batch.name += f" (upload {batch.id})" * (batch.name in names)
            names.add(batch.name)
            found += [batch] * (batch.id in numbers)
        if holds == Holds.READINGS and not found:
            raise InputError("There are no readings. Upload them under Set-up.")
        return found[-1:] if holds == Holds.READINGS and len(found) > 1 and holds_life_tables(fleet, found) else found

    def tables(self, fleet: Fleet, *, for_a_list: bool = False) -> tuple[Parts, dict[str, Any]]:
        """The readings, and the keywords of `load`. A newer table of assets takes the place of the older."""
        options = chosen_options("", self.options)[1]
        spelling, readings, tables = spelling_of(fleet, options), self.batches_of(fleet, Holds.READINGS), {}
        for holds in (holds for holds in Holds.values if holds != Holds.READINGS):
            own = self.batches_of(fleet, holds)
            if own := own[-1:] if holds == Holds.ASSETS else own:
                tables[holds] = _as_one(fleet, holds, own, options, spelling)

        def parts() -> Iterator[Table]:
            for table in map(stored, readings):
                # A single one is left as it is, as the command would read its file.
                yield table if len(readings) == 1 else as_part(table, options, spelling)

        numbers = set(self.events)
        recorded = [
            Recorded(event.unit, event.component, event.time, _KINDS[event.kind], for_a_list)
            for event in fleet.event_set.all()
            if event.id in numbers
        ]
        # One file's dates may prove the order of another's.
        settled = {"day_first": spelling.day_first, "recorded": recorded}
        return Parts(readings[0].name if len(readings) == 1 else "The readings", parts), self.options | tables | settled


def _as_one(fleet: Fleet, holds: str, batches: list[Batch], options: Options, spelling: Spelling) -> Table:
    """A log grows by a batch at a time, so each is read once. A single one is left as the command reads it."""
    if len(batches) == 1:
        return stored(batches[0])
    held, read_as = HELD.get((fleet.id, holds), {}), repr((options, spelling))
    keys = [(batch.file, batch.name, read_as) for batch in batches]
    parts = HELD[fleet.id, holds] = {
        key: held[key] if key in held else as_part(stored(batch), options, spelling)
        for key, batch in zip(keys, batches, strict=True)
    }
    return joined(
        f"The {Holds(holds).label.lower()}", [replace(part, notices=list(part.notices)) for part in parts.values()]
    )
