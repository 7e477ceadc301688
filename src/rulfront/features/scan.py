"""The feature engine: one pass over some lives' steps, from the state that their earlier steps left.

Training scans whole lives from no state. A work list scans only the new steps, and gets the same numbers.
"""

import copy
import hashlib
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from rulfront.features.recurrences import fill_gaps, weighted_means
from rulfront.fleet.fleet import Fleet, in_pieces, offsets_of

# Each array has a row for each life, which is all NaN for a life that has had no step.
LifeState: TypeAlias = dict[str, np.ndarray]


@dataclass(frozen=True)
class Averages:
    """Exponential averages, then plain means. For each, a step's weight falls by `log_decay` in a unit of time, and
    is 0 from `reach` after the life's first step."""

    log_decay: np.ndarray
    reach: np.ndarray

    @staticmethod
    def of(log_decay: list[float], reach: list[float]) -> "Averages":
        """The exponential averages with these decays, and the plain means with these reaches."""
        return Averages(np.array(log_decay + [0.0] * len(reach)), np.array([np.inf] * len(log_decay) + reach))


class Scan:
    """Each recurrence has a name, under which it finds its state in `before` and leaves it in `after`.

    A life that goes on from a state begins with the last step of the pass that left it.
    """

    def __init__(self, fleet: Fleet, before: Mapping[str, np.ndarray] | None = None) -> None:
        self.fleet, self.before = fleet, before or {}
        self.after: LifeState = {}
        entries = self._state("entry", ())
        entries = np.where(np.isnan(entries), fleet.entries, entries)
        earlier = np.nan_to_num(self._state("steps", ())).astype(int)
        self.after["steps"] = earlier + fleet.lengths - 1.0
        self.after["entry"] = np.where(self.after["steps"] > 0, entries, np.nan)
        # [steps]: each one's number in its life, the time since the life's first, and since the step before.
        self.numbers = np.arange(len(fleet.age)) + np.repeat(earlier - fleet.firsts, fleet.lengths)
        self.elapsed = fleet.age - np.repeat(entries, fleet.lengths)
        self.gaps = fleet.age - self.previous("age", fleet.age[:, None])[:, 0]

    def over(self, fleet: Fleet) -> "Scan":
        """The same pass, with other columns for the same steps."""
        scan = copy.copy(self)
        scan.fleet = fleet
        return scan

    def age_known(self, steps: np.ndarray) -> np.ndarray:
        return np.repeat(self.fleet.age_known, self.fleet.lengths)[steps]

    def filled(self, name: str, values: np.ndarray, span: int = 1) -> np.ndarray:
        """[steps, columns]: each NaN becomes the mean of the life's latest `span` values before it, if it has any."""
        self.after[name] = self._state(name, (values.shape[1], span))
        if span > 1 or np.isnan(values).any():
            return fill_gaps(np.ascontiguousarray(values), self.fleet.offsets, self.after[name])
        goes_on = self.fleet.lengths > 1
        self.after[name][goes_on, :, 0] = values[self.fleet.lasts[goes_on] - 1]
        return values.copy()

    def zero_filled(self, name: str, values: np.ndarray, span: int = 1) -> np.ndarray:
        """The same, with 0 where the life has had no value yet."""
        filled = self.filled(name, values, span)
        filled[np.isnan(filled)] = 0
        return filled

    def means(self, name: str, values: np.ndarray, averages: Averages, unit: float, steps: np.ndarray) -> np.ndarray:
        """[steps, averages, columns]: each life's averages so far, with time counted in this `unit`."""
        self.after[name] = np.nan_to_num(self._state(name, (len(averages.reach), values.shape[1] + 1)))
        times = self.gaps / unit, self.elapsed / unit
        values, steps = np.ascontiguousarray(values), np.ascontiguousarray(steps, np.int64)
        return weighted_means(
            values, self.fleet.offsets, *times, averages.log_decay, averages.reach, steps, self.after[name]
        )

    def previous(self, name: str, values: np.ndarray) -> np.ndarray:
        """[steps, columns]: the values at the step before. A life's first step has its own."""
        firsts, is_new = self.fleet.firsts, np.isnan(self._state("entry", ()))
        shifted = np.roll(values, 1, axis=0)
        shifted[firsts] = np.where(is_new[:, None], values[firsts], self._state(name, (1, values.shape[1]))[:, 0])
        self.after[name] = shifted[self.fleet.lasts, None]
        return shifted

    def windows(self, name: str, values: np.ndarray, length: int, steps: np.ndarray) -> np.ndarray:
        """[steps, length, columns]: the latest values. A shorter history repeats its first step."""
        padded, positions = self._with_past(name, values, length - 1)
        return padded.take(positions[steps, None] + np.arange(1 - length, 1), axis=0)

    def state(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        """[lives, *shape]: for a recurrence of the caller's own, which leaves the next state in this array."""
        self.after[name] = np.ascontiguousarray(self._state(name, shape))
        return self.after[name]

    def _with_past(self, name: str, values: np.ndarray, depth: int) -> tuple[np.ndarray, np.ndarray]:
        """`values` with `depth` earlier steps before each life's, and each step's position among those."""
        fleet, back = self.fleet, np.arange(-depth, 0)
        past = self._state(name, (depth, values.shape[1]))
        is_new = np.isnan(self._state("entry", ()))
        past[is_new] = values[fleet.firsts[is_new], None]
        positions = np.arange(len(values)) + np.repeat(depth * np.arange(1, len(fleet) + 1), fleet.lengths)
        padded = np.empty((offsets_of(fleet.lengths + depth)[-1], values.shape[1]), values.dtype)
        padded[positions] = values
        padded[positions[fleet.firsts, None] + back] = past
        self.after[name] = padded[positions[fleet.lasts, None] + back]
        return padded, positions

    def _state(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        """A copy, which the recurrence may overwrite."""
        return self.before[name].astype(float) if name in self.before else np.full((len(self.fleet), *shape), np.nan)


class Bank(Protocol):
    """A setting of the engine: the features that some predictors read."""

    @property
    def key(self) -> Hashable:
        """Banks with equal keys give equal features, so one pass serves them all."""

    def features(self, scan: Scan, steps: np.ndarray) -> np.ndarray:
        """A row for each of the sorted `steps`. It takes the scan through every step, wanted or not."""


def features_of(bank: Bank, fleet: Fleet, steps: np.ndarray | None = None) -> np.ndarray:
    """At the sorted `steps` of whole lives, or at all."""
    return np.concatenate([bank.features(Scan(lives), wanted) for lives, wanted in in_pieces(fleet, steps)])


def key_of(arrays: Mapping[str, np.ndarray]) -> bytes:
    return hashlib.sha256(b"".join(name.encode() + values.tobytes() for name, values in arrays.items())).digest()


def jumps(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The change from each step to the next of the same life, for fitting."""
    return np.delete(np.diff(values, axis=0), np.cumsum(lengths)[:-1] - 1, axis=0)
