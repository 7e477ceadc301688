"""`trees`: a boosted hazard model.

The cap is cut into intervals that double from one reading on. From each step, a unit either fails in an interval,
outlasts it, or is last seen in it, so units still running teach the model as much as their records can. The trees give
the log-odds of failing in an interval, given the step's features and that the unit reached the interval.
"""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np
import scipy

from rulfront.features.summary import Summariser
from rulfront.fleet.conditions import spaced
from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.fleet.weights import is_field_data, time_in_service, usual_step
from rulfront.metrics import Scale
from rulfront.predictors.boosting import Booster
from rulfront.predictors.built_in import FeatureModel, FoldPredictor, TrainingFold
from rulfront.predictors.contract import Saved, State
from rulfront.predictors.hazard_sample import Endings, HazardSample
from rulfront.predictors.tree_tables import Trees
from rulfront.survival.completion import is_removed, nearness_score, time_to_averted_failure
from rulfront.survival.curves import Curve
from rulfront.survival.horizons import horizons_for
from rulfront.survival.outcomes import Outcomes

_STEPS_FOR_COMPLETION = 50_000


@dataclass(frozen=True)
class HazardTrees(FoldPredictor["FittedTrees"]):
    """The settings were tuned on validation folds of FD001, the simulators, and the drives before June 2018."""

    name: ClassVar[str] = "trees"
    rounds: int = 150
    rate: float = 0.08
    # The penalty on a leaf's value, in failures.
    penalty: float = 3.0
    # The share of examples that see only a recent part of their unit's record.
    recent: float = 0.2

    def settings(self) -> dict[str, Any]:
        return asdict(self)

    def fit_fold(self, fold: TrainingFold) -> "FittedTrees":
        # The other predictors of a fold ask for the same trees, to complete their labels.
        return fold.shared(self, lambda: self._fit(fold))

    def _fit(self, fold: TrainingFold) -> "FittedTrees":
        train = fold.fleet
        endings = Endings(train.remaining, np.repeat(train.failed, train.lengths))
        fitted = self._boosted(fold, endings, "as seen")
        completed = _with_averted_failures(fitted, train, endings)
        return fitted if completed is None else self._boosted(fold, completed, self)

    def _boosted(self, fold: TrainingFold, endings: Endings, sample_name: object) -> "FittedTrees":
        train, rng = fold.fleet, fold.rng()
        horizons = horizons_for(usual_step(train.age, train.lengths), fold.cap)
        bank = fold.shared("summariser", lambda: _summariser(fold))
        sample = fold.shared(
            (sample_name, self.recent), lambda: HazardSample.draw(train, endings, bank, horizons, self.recent, rng)
        )
        failures = endings.failed[train.lasts].sum()
        booster = Booster(self.rounds, self.rate, self.penalty / failures, columns=0.3)
        trees, base = booster.fit(sample, len(horizons) - 1, fold.seed)
        return FittedTrees(bank, trees, base, horizons)


@dataclass(frozen=True)
class FittedTrees(FeatureModel[Curve]):
    """The trees add to the log-odds `base` [intervals]."""

    kind: ClassVar[str] = "trees/2"
    bank: Summariser
    trees: Trees
    base: np.ndarray
    horizons: np.ndarray

    def forecast(self, features: np.ndarray) -> Curve:
        log_odds = self.base + self.trees.total(features)
        surviving = np.ones((len(log_odds), len(self.horizons)))
        np.cumprod(scipy.special.expit(-log_odds), axis=1, out=surviving[:, 1:])
        return Curve.with_mean(self.horizons, surviving)

    def state(self) -> State:
        return {}, self.bank.to_arrays() | self.trees.to_arrays() | {"base": self.base, "horizons": self.horizons}

    @staticmethod
    def restore(saved: Saved) -> "FittedTrees":
        base, horizons = saved.arrays["base"], saved.arrays["horizons"]
        bank = Summariser.from_arrays(saved.arrays, Scale(float(horizons[-1])).cycle)
        return FittedTrees(bank, Trees.from_arrays(saved.arrays, len(base)), base, horizons)

    @staticmethod
    def restore_version_1(saved: Saved) -> "FittedTrees":
        """Its intervals were equal, and its time scales fixed shares of the cap."""
        intervals = saved.about["intervals"]
        log_decay = [np.log1p(-2 / (span + 1)) for span in (2, 10, 30, 90)]
        latest, short, medium, long, first, _ = np.eye(6)
        implied = {
            "base": np.full(intervals, saved.about["base"]),
            "horizons": np.linspace(0, saved.about["cap"], intervals + 1),
            "residuals": np.empty((0, 0)),
            "averages": np.array([[*log_decay, 0], [*[np.inf] * 4, 15 - 1e-3]]),
            "contrasts": np.array([latest, medium, latest - short, short - medium, medium - long, short - first]),
        }
        return FittedTrees.restore(replace(saved, arrays=saved.arrays | implied))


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


def _summariser(fold: TrainingFold) -> Summariser:
    return Summariser.fit(fold.fleet, Scale(fold.cap).cycle, fold.sensors).with_residuals(fold.fleet, fold.rng())


def _with_averted_failures(fitted: FittedTrees, train: Fleet, endings: Endings) -> Endings | None:
    """None unless units were pulled for wear."""
    cap = fitted.horizons[-1]
    removed = np.flatnonzero(is_removed(train.last_origins + train.ends, train.failed, fitted.horizons[1]))
    if not len(removed):
        return None
    steps = spaced(np.arange(len(train.age)), _STEPS_FOR_COMPLETION)
    wanted = np.union1d(steps, train.lasts[removed])
    rul = np.zeros(len(train.age))
    rul[wanted] = nearness_score(fitted.predict(train, wanted))
    weight = time_in_service(train.age, train.lengths)
    columns = rul, endings.remaining, endings.failed, weight, train.owner, np.zeros(len(rul))

    further = np.full(len(train), np.nan)
    further[removed] = time_to_averted_failure(
        Outcomes(*columns).take(steps), rul[train.lasts[removed]], fitted.horizons
    )
    if np.isnan(further).all():
        return None
    further = np.repeat(further, train.lengths)
    return Endings(endings.remaining + np.nan_to_num(further, posinf=cap), endings.failed | np.isfinite(further))
