"""A model's RUL at a fleet's steps, and the lowest that it has been."""

from typing import NamedTuple, TypeAlias

import numpy as np

from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.threads import in_threads
from rulfront.worklist.actions import remembers_crossings
from rulfront.worklist.model.file import LoadedModel

# Larger pieces need working arrays that the allocator fetches afresh from the system each time.
_ROWS_AT_ONCE = 10_000


class Settled(NamedTuple):
    """A life's first `rows`, the last of them at `age`, and the `lowest` RUL that was predicted on them."""

    rows: int
    age: float
    lowest: float


# For one model, by life. Later rows change no earlier forecast, so a replay need not make those again.
Earlier: TypeAlias = dict[tuple[str, float, float, bool], Settled]


def predicted_rul(model: LoadedModel, fleet: Fleet, steps: np.ndarray | None) -> np.ndarray:
    """The mean over the model's members."""

    def mean(piece: tuple[Fleet, np.ndarray]) -> np.ndarray:
        units = piece[0]
        return np.mean([member.predict(units, piece[1]).rul for member in model.members], axis=0, dtype=float)

    pieces = list(in_pieces(fleet, steps))
    # A user's own model may not bear being called from several threads, and torch has threads of its own.
    parts = in_threads(mean, pieces) if model.is_plain and len(pieces) > 1 else list(map(mean, pieces))
    return np.concatenate(parts)


def ruls_and_lowest(
    model: LoadedModel, fleet: Fleet, steps: np.ndarray, earlier: Earlier
) -> tuple[np.ndarray, np.ndarray]:
    """The RUL at the steps, and the value that the policy's threshold is compared with there. It adds to `earlier`."""
    if not remembers_crossings(model):
        rul = predicted_rul(model, fleet, steps)
        return rul, rul
    keys = [(unit.id, unit.origin, float(unit.age[0]), unit.age_known) for unit in fleet.units]
    starts, wanted = fleet.firsts, np.ones(len(fleet.age), bool)
    everywhere = np.empty(len(wanted))
    for key, unit, start in zip(keys, fleet.units, starts.tolist(), strict=True):
        if (known := earlier.get(key)) and known.rows < len(unit) and unit.age[known.rows - 1] == known.age:
            wanted[start : start + known.rows], everywhere[start : start + known.rows] = False, known.lowest
    everywhere[wanted] = predicted_rul(model, fleet, np.flatnonzero(wanted))
    lowest = [np.minimum.accumulate(own) for own in np.split(everywhere, starts[1:])]
    # The last step may average rows that are still to come.
    for key, unit, own in zip(keys, fleet.units, lowest, strict=True):
        if len(unit) > 1:
            earlier[key] = Settled(len(unit) - 1, float(unit.age[-2]), float(own[-2]))
    return everywhere[steps], np.concatenate(lowest)[steps]
