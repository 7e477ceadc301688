"""How much of its past a unit shows, and the short recent records that a user may give in place of whole ones."""

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.survival.history import History

# In shares of the cap: a record that starts at a greater age starts late. It is then a glimpse, brief or long.
LATE_START = 0.24
LENGTHS = (0.1, 0.3)
# The shortest and longest piece that records are cut into, in shares of the cap.
_PIECES = (0.15, 2.0)


def histories(age: np.ndarray, lengths: np.ndarray, age_known: np.ndarray, cap: float) -> np.ndarray:
    """The History of each stacked step, for units of these `lengths`."""
    entry = np.repeat(age[np.cumsum(lengths) - lengths], lengths)
    return history_at(age, age - entry, np.repeat(age_known, lengths), cap)


def history_at(age: np.ndarray, on_record: np.ndarray, age_known: np.ndarray, cap: float) -> np.ndarray:
    """The History of steps that have been `on_record` for so long."""
    length = np.searchsorted(cap * np.array(LENGTHS), on_record)
    with_age = np.where(age - on_record <= LATE_START * cap, History.FROM_NEW, History.LATE_GLIMPSE + length)
    return np.where(age_known, with_age, History.AGELESS_GLIMPSE + length).astype(np.int8)


def fleet_histories(fleet: Fleet, cap: float) -> np.ndarray:
    return histories(fleet.age, fleet.lengths, fleet.age_known, cap)


def cut_up(fleet: Fleet, cap: float, rng: np.random.Generator, *, hide_age: float) -> Fleet:
    """Each record cut into consecutive pieces of random length, each a unit of its own with no ending.

    The stacked steps are those of `fleet`, in the same order, and keep their labels there. A piece loses its age with
    the chance `hide_age`.
    """
    shortest, longest = np.log(_PIECES)
    firsts, age_known = [], []
    for start, stop, known in zip(fleet.firsts.tolist(), fleet.offsets[1:].tolist(), fleet.age_known, strict=True):
        age = fleet.age[start:stop]
        count = int((age[-1] - age[0]) / (_PIECES[0] * cap)) + 2
        spans = cap * np.exp(rng.uniform(shortest, longest, min(count, 2 * len(age))))
        # The first cut falls anywhere in a piece, so that young units are cut like the others.
        cuts = age[0] + np.cumsum(spans) - rng.uniform() * spans[0]
        own = np.unique([0, *np.searchsorted(age, cuts[cuts <= age[-1]])])
        firsts.append(start + own)
        age_known.append(rng.uniform(size=len(own)) >= hide_age if known else np.zeros(len(own), bool))
    owner = np.repeat(np.arange(len(fleet)), list(map(len, firsts)))
    pieces = fleet.but(
        offsets=np.append(np.concatenate(firsts), len(fleet.age)),
        ids=np.arange(len(owner)).astype(str).astype(object),
        assets=fleet.assets[owner],
        components=fleet.components[owner],
        origins=fleet.origins[owner],
        age_known=np.concatenate(age_known),
    )
    return pieces.unlabelled()
