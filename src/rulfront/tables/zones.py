"""Wall-clock times in a named zone, as UTC."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.tables.dates import MICROSECONDS_A_DAY


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name.strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(
            f"--timezone '{name}' is not known. Write it as Europe/Berlin, America/Chicago or UTC."
        ) from None


def as_utc(days: np.ndarray, zone: str, series: np.ndarray | None = None) -> np.ndarray:
    """Days since 1970. When the clocks go back, each `series` passes an hour twice, in the order of its rows."""
    wall = pd.DatetimeIndex(np.rint(days * MICROSECONDS_A_DAY).astype(np.int64).view("datetime64[us]"))

    def utc(*, summer: bool) -> np.ndarray:
        stamps = wall.tz_localize(zone_named(zone), np.full(len(wall), summer), nonexistent=pd.Timedelta(hours=1))
        return np.asarray(stamps.as_unit("us").astype(np.int64) / MICROSECONDS_A_DAY)

    first_pass, second_pass = utc(summer=True), utc(summer=False)
    twice = np.flatnonzero(first_pass != second_pass)
    if series is not None and len(twice):
        night = [series[twice], np.floor(days[twice])]
        went_back = pd.Series(days[twice]).groupby(night).diff() <= 0
        later = twice[went_back.groupby(night).cummax().to_numpy()]
        first_pass[later] = second_pass[later]
    return first_pass


def look_like_a_repeated_hour(days: np.ndarray) -> bool:
    """Whether these times all lie in one hour of a Sunday's small hours, in a month in which some clocks go back."""
    stamps = pd.to_datetime(np.rint(days * 86_400), unit="s")
    at_night = (stamps.dayofweek == 6) & (stamps.hour < 4) & stamps.month.isin([3, 4, 10, 11])
    has_time_of_day = (stamps != stamps.normalize()).any()
    return bool(at_night.all() and has_time_of_day and stamps.hour.nunique() == 1)
