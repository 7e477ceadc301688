"""The lists that a new one is set against: the last time's, and those that the track record scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from rulfront.replay.observed import ObservedLives
from rulfront.replay.track_record import StoredList, track_record
from rulfront.server.clock import Clock
from rulfront.server.lists import list_files
from rulfront.server.models import Fleet, Forecast, Holds
from rulfront.worklist.model.file import Card

_MOST_SCORED = 53
# A weekly list that is made a little early is still that week's.
_NEARLY = 0.9
_COLUMNS = ["unit", "component", "action", "read_at", "date", "rul", "rul_low", "rul_high"]


@dataclass(frozen=True)
class ListHistory:
    """Lists go on record `spacing` apart, in moments; or with no shared clock, once for each batch of readings."""

    fleet: Fleet
    card: Card
    progress: float
    spacing: float
    on_record: list[Forecast]

    @staticmethod
    def before(fleet: Fleet, card: Card, as_of: float | None) -> "ListHistory":
        clock = Clock.of(card.layout)
        if as_of is None:
            progress, spacing = fleet.batch_set.filter(holds=Holds.READINGS, withdrawn_at=None).last().id, 1.0
        else:
            progress, spacing = as_of, max(card.every, card.usual_step) / clock.pace
        earlier = fleet.forecast_set.filter(on_record=True, progress__lte=progress).order_by("-progress", "-id")
        return ListHistory(fleet, card, progress, _NEARLY * spacing, list(earlier[:_MOST_SCORED])[::-1])

    @property
    def takes_another(self) -> bool:
        return not self.on_record or self.progress - self.on_record[-1].progress >= self.spacing

    @property
    def last_time(self) -> Forecast | None:
        """The latest that is a whole period old, or else the first."""
        older = [one for one in self.on_record if one.progress < self.progress]
        a_period_old = [one for one in older if self.progress - one.progress >= self.spacing]
        return a_period_old[-1] if a_period_old else next(iter(older), None)

    @cached_property
    def lists(self) -> list[StoredList]:
        """In the time unit of the model now in use."""
        pace, found = Clock.of(self.card.layout).pace, []
        for forecast in self.on_record:
            rows, said = list_files.rows_of(forecast, _COLUMNS), list_files.about(forecast)
            in_service, scale = (rows["action"] != "failed").to_numpy(), pace / Clock(**said["clock"]).pace
            rows[["read_at", "date"]] *= pace
            rows[["rul", "rul_low", "rul_high"]] *= scale
            curves = list_files.part_of(forecast, list_files.CURVES)[0]["curves"][in_service]
            label = said["as_of"] if said["as_of"] is not None else forecast.made_at.isoformat()
            spans = scale * said["summary"]["cap"], scale * said["usual_step"]
            found.append(StoredList(label, rows[in_service], curves, *spans))
        return found

    def scored(self, record: ObservedLives, horizon: float) -> dict[str, Any]:
        """Jobs say when each unit was first marked, so a list that is not on record counts there too."""
        marks = self.fleet.job_set.exclude(marked=None).values_list("unit", "component", "read_at", "marked")
        frame = pd.DataFrame(list(marks), columns=["unit", "component", "read_at", "date"])
        frame[["read_at", "date"]] *= Clock.of(self.card.layout).pace
        return track_record(self.lists, frame, record, self.card.lead_time, self.card.notice_needed + horizon)
