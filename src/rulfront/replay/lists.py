"""Each date's work list, with what scoring needs beside it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulfront.ingest.as_of import not_after
from rulfront.ingest.options import Options
from rulfront.ingest.parsing import stored_time
from rulfront.ingest.readings import Readings
from rulfront.worklist.actions import is_of_age
from rulfront.worklist.assessment import PredictOptions, assess
from rulfront.worklist.table import work_list
from rulfront.worklist.tracking import Tracker

# The date and the last reading on the table's clock, the chance of failing before the next list, and whether the unit
# is at the best fixed age.
FOR_SCORING = ["date", "read_at", "p_until_next", "of_age"]


@dataclass
class DatedLists:
    """One model's lists, in order of date. `readings` has every row, and each list is shown those up to its date."""

    tracker: Tracker
    readings: Readings
    options: Options
    _read_until: float = -np.inf

    def on(self, date: float, horizon: float, every: float) -> pd.DataFrame:
        """`as_of`, the columns of `predict` for each unit in service, and those FOR_SCORING."""
        model, until = self.tracker.model, stored_time(date, self.tracker.layout)
        known, arrived = (self.readings.store.between(after, until) for after in (-np.inf, self._read_until))
        spans = self.readings.coverage.spans
        running_on = frozenset(spans["key"][~not_after(spans["last"], date)].tolist())
        coverage = replace(self.tracker.coverage(known, arrived), as_of=date, running_on=running_on)
        lives, states = self.tracker.advance(
            replace(self.readings, store=known, coverage=coverage), arrived, self.options
        )
        self._read_until = until

        asked, fleet = PredictOptions(horizon=horizon), states.fleet
        assessment = assess(model, states, lives.current, asked)
        frame = work_list(model, assessment, lives.current, asked)
        beside = fleet.list_names | {
            "date": np.full(len(fleet), date),
            "read_at": fleet.times(fleet.lasts),
            "p_until_next": 1 - assessment.forecasts.curves.survival(every),
            "of_age": is_of_age(model.card, assessment.forecasts.age),
        }
        frame.insert(0, "as_of", frame.attrs["summary"]["as_of"])
        return frame[frame["action"] != "failed"].merge(pd.DataFrame(beside), how="left", on=["unit", "component"])
