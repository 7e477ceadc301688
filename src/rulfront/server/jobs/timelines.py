"""The ends of lives that people and programs have recorded, by unit and component."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import TypeAlias

from rulfront.ingest.as_of import not_after
from rulfront.server.models import Event, Job, Kind

# A unit and its component, which is empty where lives are those of whole machines.
Name: TypeAlias = tuple[str, str]


class Timelines:
    """`known` is always the numbers of the events that a list was made with."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.by_unit = defaultdict[str, list[Event]](list)
        for event in sorted(events, key=lambda event: (event.time, event.id)):
            if event.kind != Kind.NOTE:
                self.by_unit[event.unit].append(event)

    def endings(self, name: Name, known: Collection[int] | None = None) -> list[Event]:
        """In order of time: those in force, or those that a list knew."""
        unit, component = name
        own = (event for event in self.by_unit.get(unit, ()) if event.component in (component, ""))
        return [event for event in own if (event.withdrawn_at is None if known is None else event.id in known)]

    def closing(self, job: Job, known: Collection[int] | None = None) -> Event | None:
        """The first that ends the job's life. One that is older than the job ends it only if recorded for it."""
        # If the tables end its life, what comes later is another life's.
        until = math.inf if not job.tables_say else -math.inf if job.tables_end is None else job.tables_end
        for event in self.endings((job.unit, job.component), known):
            since = job.began if event.kind == Kind.RETIREMENT else job.read_at
            if event.job_id == job.id or (not_after(since, event.time) and event.time <= until):
                return event
        return None

    def overtaking(self, name: Name, began: float, read_at: float, known: Collection[int]) -> Event | None:
        """The last that ends the life which a list saw from `began` to `read_at`, or a later life."""
        later = (e for e in reversed(self.endings(name)) if not_after(read_at if e.id in known else began, e.time))
        return next(later, None)

    def taken_back(self, name: Name, known: Collection[int]) -> list[Event]:
        """Those that the list counted, and that have been withdrawn since."""
        return [event for event in self.endings(name, known) if event.withdrawn_at]
