"""A work list's units over the whole reach of the forecasts: each one's chance by date, and counts by period."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulfront.executors import THREADS
from rulfront.ingest.layout import PER_DAY
from rulfront.worklist.assessment import Assessment
from rulfront.worklist.model.file import Card, LoadedModel
from rulfront.worklist.spares import chance_of_spare, counts, life_given_up

# Curves are read up to this share of the cap, at points that lie closer together at first, where they matter most.
_REACH, _POINTS = 0.95, 24
_MOST_PERIODS, _PERIODS_OF_A_COUNT = 12, 4
# With a reach of fewer days than these, periods are weeks; and with fewer than the second, quarters of the reach.
_DAYS_FOR_MONTHS, _DAYS_FOR_WEEKS = 45, 10


def horizons_of(cap: float) -> np.ndarray:
    return _REACH * cap * np.linspace(0, 1, _POINTS + 1)[1:] ** 2


@dataclass(frozen=True)
class DemandForecast:
    """For a list that was `judged` at each unit's last step, with the given `horizon` and `level`."""

    model: LoadedModel
    assessment: Assessment
    horizon: float
    level: float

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

    def periods(self, as_of: float | None) -> list[dict[str, Any]]:
        """Failures and spares in each period, and `so_far` from the date to its end. Each unit counts once."""
        assessment, card = self.assessment, self.model.card
        # A spare is used some time before the failure that it prevents, and that failure too must be within reach.
        edges, step = _edges(card, max(_REACH * card.cap - life_given_up(self.model), self.horizon), as_of)
        failing = [np.zeros(len(assessment.fleet)), *map(self.chance, edges[1:])]
        spare = [
            chance_of_spare(
                self.model, assessment.forecasts.curves, chance, assessment.action, assessment.forecasts.age, edge
            )
            for chance, edge in zip(failing[1:], edges[1:], strict=True)
        ]
        failing_by, spare_by = np.maximum.accumulate(failing), np.maximum.accumulate([failing[0], *spare])
        parts = assessment.fleet.list_names["component"]

        def counted(start: int, end: int, which: np.ndarray | bool = True) -> dict[str, Any]:
            units = assessment.counted & which
            chances = (failing_by[end] - failing_by[start])[units], (spare_by[end] - spare_by[start])[units]
            return counts(*chances, assessment.quiet[units], self.model.calibration.failures, self.level)

        def period(number: int) -> dict[str, Any]:
            return {
                "step": step,
                "from": edges[number],
                "to": edges[number + 1],
                **counted(number, number + 1),
                "so_far": counted(0, number + 1),
                "components": {part: counted(number, number + 1, parts == part) for part in card.layout.component_logs},
            }

        return list(THREADS.map(period, range(len(edges) - 1)))


def _edges(card: Card, reach: float, as_of: float | None) -> tuple[list[float], str]:
    """The times after the date at which periods begin and end, and what kind of period they are."""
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
