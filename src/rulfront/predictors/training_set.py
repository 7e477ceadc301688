"""The examples that `forest`, `kernel` and `similarity` learn from, and how alike two steps are."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rulfront.features.named import HISTORY_FEATURES, Features
from rulfront.features.scan import features_of
from rulfront.features.signals import compressed, middle_and_spread
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import cut_up
from rulfront.fleet.sampling import drawn, sample_of_units
from rulfront.fleet.splitters import asset_numbers
from rulfront.fleet.weights import training_weights
from rulfront.predictors.built_in import TrainingFold
from rulfront.predictors.trees import expected_labels

# These were tuned on inner validation folds of six measured fleets; see benchmarks/measured.py.
_EXAMPLES, _MOST_ROWS = 3000, 200_000
# Each life is also seen this many times with its time stretched, by a factor whose log has this sd.
_VARIANTS, _STRETCH = 6, 0.1
# And this many times cut into short pieces, half of them with no age.
_RECENT_VARIANTS = 2
KNEE = 2.0
# Steps with different kinds of history lie this far apart, where two steps at random lie about 1.4 apart.
_APART = 1.5


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Examples: their features `values`, their uncapped `rul` in shares of the cap, and whose they are."""

    features: Features
    values: np.ndarray
    rul: np.ndarray
    weight: np.ndarray
    unit: np.ndarray
    asset: np.ndarray

    def take(self, which: np.ndarray) -> "TrainingSet":
        parts = self.values, self.rul, self.weight, self.unit, self.asset
        return TrainingSet(self.features, *(part[which] for part in parts))


def training_set(fold: TrainingFold) -> TrainingSet:
    return fold.shared("training set", lambda: _prepare(fold))


def _prepare(fold: TrainingFold) -> TrainingSet:
    train, cap, rng = fold.fleet, fold.cap, fold.rng()
    stands_for = sample_of_units(train, _MOST_ROWS, rng)
    units, by_step = np.flatnonzero(stands_for), np.repeat(stands_for, train.lengths)
    sample, weight = train.take(units), (by_step * training_weights(train))[by_step > 0]
    features = Features.fit(sample, cap, fold.sensors)
    rul = _labels(fold, sample)
    # Where failures are rare, the steps that lead to one still get a third of the draws.
    failing = np.repeat(sample.failed, sample.lengths) & (rul < 1)
    favour = np.where(failing, max(weight[~failing].sum() / (2 * weight[failing].sum()), 1), 1)

    owner, variants, parts = sample.owner, 1 + _VARIANTS + _RECENT_VARIANTS, []
    for variant in range(variants):
        stretch = rng.lognormal(0, _STRETCH if variant else 0, len(sample))
        seen = _stretched(sample, stretch)
        if variant > _VARIANTS:
            seen = cut_up(seen, cap, rng, hide_age=0.5)
        steps, repeats = np.unique(drawn(weight * favour, _EXAMPLES // variants, rng), return_counts=True)
        labels = rul[steps] * stretch[owner[steps]]
        parts.append((features_of(features, seen, steps), labels, repeats / favour[steps], units[owner[steps]]))
    values, labels, weights, unit = map(np.concatenate, zip(*parts, strict=True))
    return TrainingSet(features, values, labels, weights / weights.mean(), unit, asset_numbers(train)[unit])


def _labels(fold: TrainingFold, sample: Fleet) -> np.ndarray:
    """The RUL of each step of `sample`, in shares of the cap. A running unit's is what a hazard model expects."""
    remaining, failed = sample.remaining / fold.cap, np.repeat(sample.failed, sample.lengths)
    if failed.all():
        return remaining
    expected = expected_labels(fold, sample) / fold.cap
    # A label at the cap stays there, however its life is stretched.
    return np.where(failed, remaining, np.where(expected > 0.98, np.maximum(remaining, 2), expected))


def _stretched(fleet: Fleet, factors: np.ndarray) -> Fleet:
    return fleet.but(age=fleet.age * factors[fleet.owner]).unlabelled()


@dataclass(frozen=True)
class Space:
    """Places each step so that those with like futures lie close: a feature's `scale` grows with its importance."""

    middle: np.ndarray
    spread: np.ndarray
    scale: np.ndarray

    @staticmethod
    def fit(examples: TrainingSet, importance: np.ndarray) -> "Space":
        middle, spread = middle_and_spread(examples.values)
        # Trends that rounding alone makes differ from 0 are no trends.
        spread = np.maximum(spread, 1e-4)
        middle[-HISTORY_FEATURES:], spread[-HISTORY_FEATURES:] = 0, 1
        plain = Space(middle, spread, np.ones(len(middle)))
        scale = np.sqrt(importance / max(importance.sum(), 1e-300)) / (plain.place(examples.values).std(axis=0) + 1e-3)
        scale[-HISTORY_FEATURES:] = _APART
        return Space(middle, spread, scale)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "Space":
        return Space(*arrays["space"])

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"space": np.array([self.middle, self.spread, self.scale])}

    def place(self, values: np.ndarray) -> np.ndarray:
        return compressed((values - self.middle) / self.spread, KNEE) * self.scale


def squared_distances(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[points, others]"""
    squares = (-2 * points) @ others.T
    squares += np.square(points).sum(axis=1)[:, None]
    squares += np.square(others).sum(axis=1)
    return np.maximum(squares, 0, out=squares)
