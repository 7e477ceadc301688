"""The lists that a new one is set against: the last time's, and those that the track record scores."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rulfront.array_files import Damaged
from rulfront.replay.observed import ObservedLives
from rulfront.replay.track_record import StoredList, track_record
from rulfront.server.clock import Clock
from rulfront.server.lists import list_files
from rulfront.server.models import ClosedBy, Fleet, Forecast, Holds
from rulfront.worklist.model.file import Card

MOST_SCORED = 53
# A weekly list that is made a little early is still that week's.
_NEARLY = 0.9
_COLUMNS = ["unit", "component", "action", "p_fail", "read_at", "date", "rul", "rul_low", "rul_high"]


@dataclass(frozen=True)
class RecordedList:
    """`scored` is in the time unit of the model now in use."""

    progress: float
    as_of: float | None
    scored: StoredList


# For each fleet, the lists that its last one was set against, by their names and the pace that they were read at.
HELD: dict[int, dict[tuple[str, float], RecordedList]] = {}


@dataclass(frozen=True)
class ListHistory:
    """Lists go on record `spacing` apart, in moments; or with no shared clock, once for each batch of readings."""

    fleet: Fleet
    card: Card
    progress: float
    spacing: float
    on_record: list[RecordedList]

    @staticmethod
    def before(fleet: Fleet, card: Card, as_of: float | None) -> "ListHistory":
        """A list whose files are lost is left out."""
        pace = Clock.of(card.layout).pace
        if as_of is None:
            progress, spacing = fleet.counted_batches().filter(holds=Holds.READINGS).last().id, 1.0
        else:
            progress, spacing = as_of, max(card.every, card.usual_step) / pace
        earlier = fleet.forecast_set.filter(on_record=True, progress__lte=progress).order_by("-progress", "-id")
        held, read = HELD.get(fleet.id, {}), {}
        for forecast in reversed(earlier[:MOST_SCORED]):
            key = forecast.name, pace
            if found := held.get(key) or _read(forecast, pace):
                read[key] = found
        HELD[fleet.id] = read
        return ListHistory(fleet, card, progress, _NEARLY * spacing, list(read.values()))

    @property
    def takes_another(self) -> bool:
        return not self.on_record or self.progress - self.on_record[-1].progress >= self.spacing

    @property
    def last_time(self) -> RecordedList | None:
        """The latest that is a whole period old, or else the first."""
        older = [one for one in self.on_record if one.progress < self.progress]
        a_period_old = [one for one in older if self.progress - one.progress >= self.spacing]
        return a_period_old[-1] if a_period_old else next(iter(older), None)

    @property
    def lists(self) -> list[StoredList]:
        return [one.scored for one in self.on_record]

    def scored(self, record: ObservedLives, window: float) -> dict[str, Any]:
        """Jobs say when each unit was first marked, so a list that is not on record counts there too."""
        jobs = self.fleet.job_set.exclude(marked=None).exclude(closed_by=ClosedBy.LIST)
        marks = list(jobs.values_list("unit", "component", "read_at", "marked"))
        frame = pd.DataFrame(marks, columns=["unit", "component", "read_at", "date"])
        frame[["read_at", "date"]] *= Clock.of(self.card.layout).pace
        return track_record(self.lists, frame, record, self.card.lead_time, window)


def _read(forecast: Forecast, pace: float) -> RecordedList | None:
    try:
        rows, said = list_files.rows_of(forecast, _COLUMNS), list_files.about(forecast)
        curves = list_files.part_of(forecast, list_files.CURVES)[0]["curves"]
    except Damaged:
        return None
    in_service, scale = (rows["action"] != "failed").to_numpy(), pace / Clock(**said["clock"]).pace
    rows[["read_at", "date"]] *= pace
    rows[["rul", "rul_low", "rul_high"]] *= scale
    label = said["as_of"] if said["as_of"] is not None else forecast.made_at.isoformat()
    spans = scale * said["summary"]["cap"], scale * said["usual_step"]
    return RecordedList(
        forecast.progress, said["as_of"], StoredList(label, rows[in_service], curves[in_service], *spans)
    )
