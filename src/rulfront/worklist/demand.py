"""A work list's units over the whole reach of the forecasts: each one's chance by date, and by period."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulfront.ingest.layout import PER_DAY
from rulfront.worklist.assessment import Assessment
from rulfront.worklist.model.file import Card, LoadedModel
from rulfront.worklist.spares import chance_of_spare, life_given_up

# Curves are read up to this share of the cap, at points that lie closer together at first, where they matter most.
_REACH, _POINTS = 0.95, 24
_MOST_PERIODS, _PERIODS_OF_A_COUNT = 12, 4
# With a reach of fewer days than these, periods are weeks; and with fewer than the second, quarters of the reach.
_DAYS_FOR_MONTHS, _DAYS_FOR_WEEKS = 45, 10


def horizons_of(cap: float) -> np.ndarray:
    return _REACH * cap * np.linspace(0, 1, _POINTS + 1)[1:] ** 2


@dataclass(frozen=True)
class DemandForecast:
    """For a list that was made at each unit's last step, with the given `horizon`."""

    model: LoadedModel
    assessment: Assessment
    horizon: float

    def chance(self, horizon: float) -> np.ndarray:
        """[units]: of failing within the horizon. As in the list, a unit that is not read is no safer than usual."""
        forecasts = self.assessment.forecasts
        own = 1 - forecasts.curves.survival(horizon)
        raised = forecasts.chance > 1 - forecasts.curves.survival(self.horizon)
        return np.where(raised, np.maximum(own, self.model.calibration.usual_chance(horizon)), own)

    def curves(self) -> np.ndarray:
        """[units, horizons]: the chance at each of `horizons_of` the cap."""
        chances = np.column_stack([self.chance(horizon) for horizon in horizons_of(self.model.card.cap)])
        return np.maximum.accumulate(chances, axis=1).astype(np.float32)

    def edges(self, as_of: float | None) -> tuple[list[float], str]:
        """The times after the date at which periods begin and end, and what kind of period they are."""
        card = self.model.card
        # A spare is used some time before the failure that it prevents, and that failure too must be within reach.
        return _edges(card, max(_REACH * card.cap - life_given_up(self.model), self.horizon), as_of)

    def spare(self, horizon: float) -> np.ndarray:
        """[units]: the chance of using a spare within the horizon, if the lists are followed."""
        forecasts, action = self.assessment.forecasts, self.assessment.action
        return chance_of_spare(self.model, forecasts.curves, self.chance(horizon), action, forecasts.age, horizon)

    def by_edges(self, edges: list[float]) -> tuple[np.ndarray, np.ndarray]:
        """[units, edges] each: the chances of failing, and of using a spare, by each edge. The first edge is 0."""
        none = np.zeros(len(self.assessment.fleet))
        failing = np.column_stack([none, *map(self.chance, edges[1:])])
        spare = np.column_stack([none, *map(self.spare, edges[1:])])
        return np.maximum.accumulate(failing, axis=1), np.maximum.accumulate(spare, axis=1)


def _edges(card: Card, reach: float, as_of: float | None) -> tuple[list[float], str]:
    per_day = PER_DAY[card.layout.date_unit or "days"]
    if card.layout.date_unit is None or as_of is None or reach / per_day < _DAYS_FOR_WEEKS:
        return np.linspace(0, reach, _PERIODS_OF_A_COUNT + 1).tolist(), "span"
    step, frequency = ("month", "MS") if reach / per_day >= _DAYS_FOR_MONTHS else ("week", "W-MON")
    today = pd.Timestamp(round(as_of / per_day * 86_400), unit="s")
    starts = pd.date_range(today.normalize(), periods=_MOST_PERIODS + 1, freq=frequency)
    offsets = (starts - today) / pd.Timedelta(days=1) * per_day
    # A period of less than a day is joined to its neighbour.
    inner = [float(offset) for offset in offsets if per_day <= offset <= reach - per_day]
    return [0.0, *inner, reach][: _MOST_PERIODS + 1], step
