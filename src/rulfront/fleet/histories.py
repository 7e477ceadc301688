"""How much of its past a unit shows, and the short recent records that a user may give in place of whole ones."""

from dataclasses import replace
from enum import IntEnum

import numpy as np

from rulfront.fleet.fleet import Fleet, Unit

# In shares of the cap: a record that starts at a greater age starts late. It is then a glimpse, brief or long.
LATE_START = 0.24
LENGTHS = (0.1, 0.3)
# The shortest and longest piece that records are cut into, in shares of the cap.
_PIECES = (0.15, 2.0)


class History(IntEnum):
    """What a forecast had to go on. Each is calibrated apart, as less history means larger errors."""

    FROM_NEW = 0
    LATE_GLIMPSE, LATE_BRIEF, LATE_LONG = 1, 2, 3
    AGELESS_GLIMPSE, AGELESS_BRIEF, AGELESS_LONG = 4, 5, 6


def histories(age: np.ndarray, lengths: np.ndarray, age_known: np.ndarray, cap: float) -> np.ndarray:
    """The History of each stacked step, for units of these `lengths`."""
    entry = np.repeat(age[np.cumsum(lengths) - lengths], lengths)
    length = np.searchsorted(cap * np.array(LENGTHS), age - entry)
    with_age = np.where(entry <= LATE_START * cap, History.FROM_NEW, History.LATE_GLIMPSE + length)
    return np.where(np.repeat(age_known, lengths), with_age, History.AGELESS_GLIMPSE + length).astype(np.int8)


def fleet_histories(fleet: Fleet, cap: float) -> np.ndarray:
    return histories(fleet.stacked("age"), fleet.lengths, fleet.age_known, cap)


def cut_up(fleet: Fleet, cap: float, rng: np.random.Generator, *, hide_age: float) -> Fleet:
    """Each record cut into consecutive pieces of random length, each a unit of its own with no ending.

    The stacked steps are those of `fleet`, in the same order, and keep their labels there. A piece loses its age with
    the chance `hide_age`.
    """
    pieces: list[Unit] = []
    shortest, longest = np.log(_PIECES)
    for unit in fleet.units:
        count = int((unit.age[-1] - unit.age[0]) / (_PIECES[0] * cap)) + 2
        spans = cap * np.exp(rng.uniform(shortest, longest, min(count, 2 * len(unit))))
        # The first cut falls anywhere in a piece, so that young units are cut like the others.
        cuts = unit.age[0] + np.cumsum(spans) - rng.uniform() * spans[0]
        bounds = np.unique([0, *np.searchsorted(unit.age, cuts), len(unit)])
        for rows in map(slice, bounds[:-1], bounds[1:]):
            piece = replace(
                unit,
                id=str(len(pieces)),
                age=unit.age[rows],
                readings=unit.readings[rows],
                settings=unit.settings[rows],
                life=None,
                age_known=unit.age_known and rng.uniform() >= hide_age,
            )
            pieces.append(piece)
    return replace(fleet, units=pieces)
