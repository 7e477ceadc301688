"""One date's work list, with what scoring needs beside it."""

import numpy as np
import pandas as pd

from rulfront.ingest.from_table import Current
from rulfront.worklist.actions import is_of_age
from rulfront.worklist.assessment import PredictOptions, assess
from rulfront.worklist.forecasting import Earlier
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.table import work_list

# The date and the last reading on the table's clock, the chance of failing before the next list, and whether the unit
# is at the best fixed age.
FOR_SCORING = ["date", "read_at", "p_until_next", "of_age"]


def dated_list(model: LoadedModel, current: Current, horizon: float, every: float, earlier: Earlier) -> pd.DataFrame:
    """`as_of`, the columns of `predict` for each unit in service, and those FOR_SCORING."""
    asked = PredictOptions(horizon=horizon)
    assessment = assess(model, current, asked, earlier)
    frame, units = work_list(model, current, asked, assessment), assessment.fleet.units
    beside = {
        "unit": [unit.asset if unit.component else unit.id for unit in units],
        "component": [unit.component or "" for unit in units],
        "date": np.full(len(units), current.as_of),
        "read_at": [unit.origin + unit.age[-1] for unit in units],
        "p_until_next": assessment.outlook.chance(every),
        "of_age": is_of_age(model.card, assessment.forecasts.age),
    }
    frame.insert(0, "as_of", frame.attrs["summary"]["as_of"])
    return frame[frame["action"] != "failed"].merge(pd.DataFrame(beside), how="left", on=["unit", "component"])
