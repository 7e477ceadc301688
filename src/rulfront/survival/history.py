"""The strata in which forecasts are calibrated."""

from enum import IntEnum


class History(IntEnum):
    """What a forecast had to go on. Each is calibrated apart, as less history means larger errors."""

    FROM_NEW = 0
    LATE_GLIMPSE, LATE_BRIEF, LATE_LONG = 1, 2, 3
    AGELESS_GLIMPSE, AGELESS_BRIEF, AGELESS_LONG = 4, 5, 6
