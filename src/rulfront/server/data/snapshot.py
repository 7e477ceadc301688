"""A fleet's batches and events at one time, as the tables and options that the library takes."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from rulfront.errors import InputError
from rulfront.ingest.batches import as_one
from rulfront.ingest.config import chosen_options
from rulfront.ingest.options import Recorded
from rulfront.server.data.batches import spelling_of, stored
from rulfront.server.models import Fleet, Holds, Kind
from rulfront.tables.table import Table


@dataclass(frozen=True)
class Snapshot:
    """By number. Neither a batch nor an event ever changes, so the same holdings always give the same tables."""

    batches: list[int]
    events: list[int]
    options: dict[str, Any]

    @staticmethod
    def of(fleet: Fleet) -> "Snapshot":
        batches = fleet.batch_set.filter(withdrawn_at=None)
        events = fleet.event_set.filter(withdrawn_at=None).exclude(kind=Kind.NOTE)
        numbers = (list(entries.values_list("id", flat=True)) for entries in (batches, events))
        return Snapshot(next(numbers), next(numbers), fleet.options)

    @property
    def stamp(self) -> str:
        return hashlib.sha256(json.dumps(vars(self), sort_keys=True).encode()).hexdigest()

    def tables(self, fleet: Fleet) -> tuple[Table, dict[str, Any]]:
        """The readings, and the keywords of `load`. A newer table of assets takes the place of the older."""
        options, numbers, tables = chosen_options("", self.options)[1], set(self.batches), {}
        spelling, batches = spelling_of(fleet, options), [one for one in fleet.batch_set.all() if one.id in numbers]
        for holds in Holds.values:
            own = [batch for batch in batches if batch.holds == holds]
            if own := own[-1:] if holds == Holds.ASSETS else own:
                tables[holds] = as_one(f"The {Holds(holds).label.lower()}", list(map(stored, own)), options, spelling)
        if Holds.READINGS not in tables:
            raise InputError("There are no readings. Upload them under Set-up.")
        numbers = set(self.events)
        recorded = [
            Recorded(event.unit, event.component, event.time, event.kind == Kind.FAILURE)
            for event in fleet.event_set.all()
            if event.id in numbers
        ]
        # One file's dates may prove the order of another's.
        settled = {"day_first": spelling.day_first, "recorded": recorded}
        return tables.pop(Holds.READINGS), self.options | tables | settled
