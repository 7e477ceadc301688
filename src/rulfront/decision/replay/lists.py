"""One date's work list, with what scoring needs beside it."""

import numpy as np
import pandas as pd

from rulfront.decision.actions import is_of_age
from rulfront.decision.forecasting import Earlier
from rulfront.decision.judging import Asked, judge
from rulfront.decision.model_file import Served
from rulfront.decision.work_list import work_list
from rulfront.readers.from_table import Current

# The date and the last reading on the table's clock, the chance of failing before the next list, and whether the unit
# is at the best fixed age.
FOR_SCORING = ["date", "read_at", "p_until_next", "of_age"]


def dated_list(model: Served, current: Current, horizon: float, every: float, earlier: Earlier) -> pd.DataFrame:
    """`as_of`, the columns of `predict` for each unit in service, and those FOR_SCORING."""
    asked = Asked(horizon=horizon)
    judged = judge(model, current, asked, earlier)
    frame, units = work_list(model, current, asked, judged), judged.fleet.units
    beside = {
        "unit": [unit.asset if unit.component else unit.id for unit in units],
        "component": [unit.component or "" for unit in units],
        "date": np.full(len(units), current.as_of),
        "read_at": [unit.origin + unit.age[-1] for unit in units],
        "p_until_next": judged.outlook.chance(every),
        "of_age": is_of_age(model.card, judged.forecasts.age),
    }
    frame.insert(0, "as_of", frame.attrs["summary"]["as_of"])
    return frame[frame["action"] != "failed"].merge(pd.DataFrame(beside), how="left", on=["unit", "component"])
