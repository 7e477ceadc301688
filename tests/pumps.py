"""Thirty simulated pumps in calendar time, each replaced when it fails."""

import pandas as pd

from rulfront.datasets.calendar import DAY_ZERO, dated_table, in_service
from rulfront.datasets.simulators import flat_then_fast

DAY = pd.Timedelta(days=1)
START = DAY_ZERO + 365 * DAY
TABLE = dated_table(in_service(flat_then_fast(300, 7).fleet, 30, 590, 7))
TRAINING = {"age": "age", "methods": ["trees"], "workers": 0, "quiet": True}
REPLAY = {"start": START, "every": 14, "failure_cost": 10, "replacement_cost": 1, "lead_time": 3, **TRAINING}


def until(date, table=TABLE):
    """The rows of the pumps that were in service on the date."""
    known = table[table["date"] <= date]
    return known[known.groupby("unit")["failed"].transform("max") == 0]
