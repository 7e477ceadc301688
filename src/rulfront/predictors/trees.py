"""`trees`: a boosted hazard model.

The cap is cut into equal intervals. From each step, a unit either fails in an interval, outlasts it, or is last seen in
it, so units still running teach the model as much as their records can. The trees give the log-odds of failing in an
interval, given the step's features and that the unit reached the interval.
"""

from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any, ClassVar

import numpy as np
import scipy

from rulfront.errors import InputError
from rulfront.features.scan import features_of
from rulfront.features.summary import Summariser
from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.fleet.histories import cut_up
from rulfront.fleet.sampling import drawn
from rulfront.fleet.weights import is_field_data, time_in_service
from rulfront.metrics import Scale
from rulfront.predictors.boosting import Booster
from rulfront.predictors.built_in import FeatureModel, FoldPredictor, TrainingFold
from rulfront.predictors.contract import Saved, State
from rulfront.predictors.tree_tables import Trees
from rulfront.survival.curves import Curve

_FAILURE_DRAWS, _SURVIVAL_DRAWS, _DRAWS_A_STEP = 12_000, 48_000, 3
_CUTS = 32


@dataclass(frozen=True)
class HazardTrees(FoldPredictor["FittedTrees"]):
    """The settings were tuned on validation folds of FD001, the simulators, and the drives before June 2018."""

    name: ClassVar[str] = "trees"

    intervals: int = 12
    rounds: int = 150
    rate: float = 0.08
    # The penalty on a leaf's value, in failures, where they are rare.
    penalty: float = 3.0
    # Where failures are rare, warnings are short: an interval at the cap then weighs exp(-this) of the first.
    nearness: float = 3.0
    # The share of examples that see only a recent part of their unit's record.
    recent: float = 0.2

    def settings(self) -> dict[str, Any]:
        return asdict(self)

    def fit_fold(self, fold: TrainingFold) -> "FittedTrees":
        # The other predictors of a fold ask for the same trees, to complete their labels.
        return fold.shared(self, lambda: self._fit(fold))

    def _fit(self, fold: TrainingFold) -> "FittedTrees":
        train, cap = fold.fleet, fold.cap
        # The rough trees of `expected_labels` learn from the same sample.
        binned = fold.shared(("hazard sample", self.intervals, self.recent), lambda: _Binned.draw(fold, self))
        sample = binned.sample
        rarity = 1 - train.failed.mean()
        weight = sample.weight * np.exp(-self.nearness * rarity * sample.interval / self.intervals)
        one_failure = weight[sample.fails].sum() / train.failed.sum()
        booster = Booster(self.rounds, self.rate, self.penalty * max(rarity, 0.1) * one_failure, columns=0.3)
        trees, base = booster.fit(binned.bins, binned.cuts, self.intervals, sample.fails, weight, binned.booster_seed)
        return FittedTrees(binned.summariser, trees, base, cap)


@dataclass(frozen=True)
class FittedTrees(FeatureModel[Curve]):
    kind: ClassVar[str] = "trees/1"

    bank: Summariser
    trees: Trees
    base: float
    cap: float

    @property
    def horizons(self) -> np.ndarray:
        return np.linspace(0, self.cap, self.trees.intervals + 1)

    def forecast(self, features: np.ndarray) -> Curve:
        log_odds = self.base + self.trees.total(features)
        surviving = np.ones((len(log_odds), len(self.horizons)))
        np.cumprod(scipy.special.expit(-log_odds.astype(float)), axis=1, out=surviving[:, 1:])
        return Curve.with_mean(self.horizons, surviving)

    def state(self) -> State:
        about = {"base": self.base, "cap": self.cap, "intervals": self.trees.intervals}
        return about, self.bank.to_arrays() | self.trees.to_arrays()

    @staticmethod
    def restore(saved: Saved) -> "FittedTrees":
        cap = saved.about["cap"]
        summariser = Summariser.from_arrays(saved.arrays, Scale(cap).cycle)
        return FittedTrees(
            summariser, Trees.from_arrays(saved.arrays, saved.about["intervals"]), saved.about["base"], cap
        )


def expected_labels(fold: TrainingFold, sample: Fleet) -> np.ndarray:
    """The capped RUL that trees fitted to the fold expect of each step of `sample`, given how long it lasted.

    Near the date when the records stop, the only labels known are those of failures. From those alone, a regression
    would learn to tell that date by the length of a record, and expect every unit to fail by it.
    """
    # Where records show whole lives, few labels are missing, and a rough model serves.
    model = HazardTrees() if is_field_data(fold.fleet) else HazardTrees(rounds=40, rate=0.25)
    trees = model.fit_fold(fold)
    pieces = [trees.predict(units).mean_beyond(units.remaining) for units, _ in in_pieces(sample, None)]
    return np.concatenate(pieces)


def _cuts(column: np.ndarray) -> np.ndarray:
    """Where a feature may be split. Quantiles of its distinct values give a counter that is mostly 0 its share."""
    levels = np.linspace(0, 1, _CUTS // 2 + 2)[1:-1]
    ordered = np.sort(column)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    return np.unique([values[(levels * (len(values) - 1)).astype(int)] for values in (ordered, distinct)])


@dataclass(frozen=True)
class _Sample:
    """Pairs of a step and an interval that it reached, in order of step. `weight` undoes the favour to failures."""

    steps: np.ndarray
    interval: np.ndarray
    fails: np.ndarray
    weight: np.ndarray

    @staticmethod
    def draw(fleet: Fleet, cap: float, intervals: int, rng: np.random.Generator) -> "_Sample":
        reached = fleet.remaining * (intervals / cap)
        failing = np.repeat(fleet.failed, fleet.lengths) & (reached < intervals)
        # A record that stops within an interval has outlasted that share of it.
        outlasted = np.where(failing, np.floor(reached), np.minimum(reached, intervals))
        in_service = time_in_service(fleet.age, fleet.lengths)
        failures, failure_weight = _drawn(in_service * failing, _FAILURE_DRAWS, rng)
        survivals, survival_weight = _drawn(in_service * outlasted, _SURVIVAL_DRAWS, rng)

        steps = np.concatenate([failures, survivals])
        interval = np.floor(np.concatenate([reached[failures], rng.uniform(0, outlasted[survivals])]))
        fails = np.arange(len(steps)) < len(failures)
        weight = np.where(fails, 1, survival_weight / failure_weight)
        order = np.argsort(steps, kind="stable")
        return _Sample(steps[order], interval[order].astype(int), fails[order], weight[order])


@dataclass(frozen=True)
class _Binned:
    """A sample's features as positions among their `cuts`, and last its interval."""

    summariser: Summariser
    sample: _Sample
    cuts: list[np.ndarray]
    bins: np.ndarray
    booster_seed: int

    @staticmethod
    def draw(fold: TrainingFold, model: HazardTrees) -> "_Binned":
        train, cap, rng = fold.fleet, fold.cap, fold.rng()
        summariser = Summariser.fit(train, Scale(cap).cycle, fold.sensors)
        sample = _Sample.draw(train, cap, model.intervals, rng)
        recent = rng.uniform(size=len(sample.steps)) < model.recent
        from_whole = features_of(summariser, train, sample.steps[~recent])
        features = np.empty((len(recent), from_whole.shape[1]), np.float32)
        features[~recent] = from_whole
        if recent.any():
            features[recent] = features_of(summariser, cut_up(train, cap, rng, hide_age=0.5), sample.steps[recent])
        columns = features.T.copy()
        cuts = list(map(_cuts, columns))
        bins = np.empty((len(recent), len(cuts) + 1), np.min_scalar_type(max(_CUTS, model.intervals)))
        for position, column in enumerate(chain(map(np.searchsorted, cuts, columns), [sample.interval])):
            bins[:, position] = column
        return _Binned(summariser, sample, cuts, bins, int(rng.integers(2**31)))


def _drawn(mass: np.ndarray, most: int, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """An even sample of positions in proportion to `mass`, and the mass that each draw stands for."""
    if not mass.any():
        raise InputError("`trees` needs failures, and steps well before them. Lower --cap.")
    count = min(most, _DRAWS_A_STEP * int(np.count_nonzero(mass)))
    return drawn(mass, count, rng), np.cumsum(mass)[-1] / count
