"""One number for how worn a unit is, and one for how hard it is used. Each is a mix of a fleet's signals.

Use moves all the sensors together from step to step, and wear moves them slowly in another direction. So some mix of
them cancels the use, even where that is many times the wear, and whether or not its columns are named as settings.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import scipy

from rulfront.features.loads import loads
from rulfront.features.scan import Averages, Scan, jumps, key_of
from rulfront.features.signals import KNEE, Signals
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import LATE_START

# In typical lives: an average of the latest steps, and the plain means of the record and of its start. The margin keeps
# a row that lies on the edge from changing sides with the rounding of its time unit.
_START = 0.1 - 1e-6
AVERAGES = Averages.of([-1 / 0.04], [np.inf, _START])
_LATEST, _WHOLE, _FIRST = range(3)
# Each fault mode takes one of the slowest mixes.
_MODES = 3
# The noise that any mix is taken to have, as a share of a signal's variance.
_LEAST_NOISE = 1e-5
# The pull toward few fault modes, as a share of the mean square change over a life.
_MODE_RIDGE = 0.01
# The wear of one step is held to this range, so that a wild reading counts for little.
WEAR_RANGE = (-0.5, 2.0)
# A load has one value a unit, and so few to learn from. Scaled down, its term meets more of the ridge.
_LOAD_SCALE = 0.2
_SAVED_AS = ("mixes", "origin", "load_range", "spans")


@dataclass(frozen=True)
class WearIndex:
    """`mixes` [signals, 2] less `origin` [2] give the wear, 0 when new and 1 at failure, and the load.

    A unit's mean load is held to the `load_range` [2] of the training units, as nothing is known beyond it. `spans` [3]
    are a typical life, the cap, and the least wear that can be told from noise.
    """

    signals: Signals
    mixes: np.ndarray
    origin: np.ndarray
    load_range: np.ndarray
    spans: np.ndarray

    @staticmethod
    def fit(fleet: Fleet, cap: float) -> "WearIndex":
        signals, life = Signals.fit(fleet), max(float(np.median(fleet.ends[fleet.failed])), cap / 100)
        scan = Scan(fleet)
        values = linear(signals.of(scan)[:, : len(signals.middle)], np)
        means = scan.means("fit", values, AVERAGES, life, fleet.lasts)
        wear = _wear_mix(values, means[:, _LATEST] - means[:, _FIRST], fleet)
        load = _load_mix(means[:, _WHOLE], fleet)
        unit_loads = means[:, _WHOLE] @ load
        origin = np.array([np.median(means[:, _FIRST] @ wear), unit_loads.mean()])
        noise = np.sqrt(np.square(_roughness(values @ wear, fleet)).mean())
        load_range = np.array([unit_loads.min(), unit_loads.max()]) - origin[1]
        spans = np.array([life, cap, np.clip(2 * noise, 0.01, 0.3)])
        return WearIndex(signals, np.column_stack([wear, load]), origin, load_range, spans)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "WearIndex":
        return WearIndex(Signals.from_arrays(arrays), *(arrays[f"index.{name}"] for name in _SAVED_AS))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.signals.to_arrays() | {f"index.{name}": getattr(self, name) for name in _SAVED_AS}

    @property
    def key(self) -> bytes:
        return key_of(self.to_arrays())

    @property
    def life(self) -> float:
        return float(self.spans[0])

    @property
    def cap(self) -> float:
        return float(self.spans[1])

    def features(self, scan: Scan, steps: np.ndarray) -> np.ndarray:
        means = scan.means("wear and load", self.mixed(self.signals.of(scan), np), AVERAGES, self.life, steps)
        age, on_record = scan.fleet.age[steps] / self.life, scan.elapsed[steps] / self.life
        return self.terms(means, age, on_record, scan.age_known(steps).astype(float), np)

    def mixed(self, signals: Any, library: ModuleType) -> Any:
        """[steps, 2], for arrays or tensors: each step's wear and load."""
        mixed = linear(signals[:, : len(self.mixes)], library) @ library.asarray(self.mixes)
        mixed = mixed - library.asarray(self.origin)
        return library.stack([mixed[:, 0].clip(*WEAR_RANGE), mixed[:, 1]], axis=1)

    def terms(self, means: Any, age: Any, on_record: Any, known: Any, library: ModuleType) -> Any:
        """[steps, terms], from the `means` [steps, averages, 2]. Times are in typical lives, and `known` is 1 or 0.

        Wear that speeds up is near to exponential, so the time to failure is near to linear in its log. A unit's own
        start is its zero if the record shows it. The other units have terms of their own, from the fleet's zero.
        """
        missed = (2 * (age - on_record) * self.life / (LATE_START * self.cap) - 1).clip(min=0, max=1)
        from_new, least = known * (1 - missed), float(self.spans[2])
        wear = (means[:, _LATEST, 0] - from_new * means[:, _FIRST, 0]).clip(min=-least / 2, max=1.2)
        to_go = library.log((1 + least) / (wear + least)) / 3
        load = means[:, _WHOLE, 1].clip(*self.load_range.tolist())
        by_wear = [1 + 0 * wear, wear, to_go, to_go * to_go]
        by_age = [age, age * to_go]
        by_load = _LOAD_SCALE * load * to_go * to_go
        terms = [
            *(from_new * term for term in (*by_wear, *by_age, by_load)),
            *((1 - from_new) * term for term in (*by_wear, by_load)),
            *(known * missed * term for term in (*by_age, to_go)),
        ]
        return library.stack(terms, axis=1)


def linear(signals: Any, library: ModuleType) -> Any:
    """Without their compression, which would keep them from cancelling."""
    return KNEE * (library.exp(signals / KNEE) - library.exp(-signals / KNEE)) / 2


def _wear_mix(values: np.ndarray, changes: np.ndarray, fleet: Fleet) -> np.ndarray:
    """[signals]: of the slow mixes, the one whose `changes` [units, signals] over each failed life are nearest to 1.

    The slow ones are those of slow feature analysis (Wiskott and Sejnowski 2002), on the variance within lives.
    """
    unit_means = np.add.reduceat(values, fleet.firsts) / fleet.lengths[:, None]
    within, rough = values - unit_means[fleet.owner], _roughness(values, fleet)
    noise = rough.T @ rough / len(rough) + _LEAST_NOISE * np.eye(values.shape[1])
    _, mixes = scipy.linalg.eigh(within.T @ within / len(within), noise)
    modes = mixes[:, -_MODES:]
    at_failure = changes[fleet.failed] @ modes
    squares = at_failure.T @ at_failure / len(at_failure)
    ridge = (_MODE_RIDGE * np.trace(squares) + 1e-9) * np.eye(len(squares))
    return modes @ np.linalg.solve(squares + ridge, at_failure.mean(axis=0))


def _roughness(values: np.ndarray, fleet: Fleet) -> np.ndarray:
    """Second differences within lives, scaled so that their variance is the noise's. A steady trend adds nothing."""
    first = jumps(values, fleet.lengths)
    lengths = fleet.lengths[fleet.lengths > 1] - 1
    return jumps(first, lengths) / np.sqrt(6) if (lengths > 1).any() else np.zeros_like(values[:1])


def _load_mix(unit_means: np.ndarray, fleet: Fleet) -> np.ndarray:
    """[signals]: each load by its covariance with the lives, as in partial least squares, for an sd of 1 over units.

    Where no setting is named, any signal by which units differ for long may be a load.
    """
    candidates = fleet if fleet.settings else fleet.but(setting_values=fleet.readings)
    mix, positions = np.zeros(unit_means.shape[1]), np.flatnonzero(loads(candidates))
    failed, lives = unit_means[fleet.failed], fleet.ends[fleet.failed]
    mix[positions] = (lives - lives.mean()) @ failed[:, positions]
    spread = (unit_means @ mix).std()
    return mix / spread if spread > 1e-9 else 0 * mix
