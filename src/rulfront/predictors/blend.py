"""`blend`: a weighted mean of other predictors, with weights from units that those did not train on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.splitters import FEWEST_FAILURES, AssetFold, failing_assets, fold_count
from rulfront.fleet.weights import validation_weights
from rulfront.predictors.built_in import FoldPredictor, TrainingFold, fit_on
from rulfront.predictors.contract import Fitted, Predictor, Saved, State, prefixed, under
from rulfront.predictors.forecast import Point

# The pull toward even weights, in failures' worth of the best member's squared error. Tuned on inner validation folds.
_EVENNESS = 4.0
_LEAST_WEIGHT = 0.04
# Networks err so much alike that more add little, and would outvote the other kinds.
_MOST_ALIKE = 3


def blend_weights(errors: np.ndarray, weight: np.ndarray, failures: int, alike: np.ndarray) -> np.ndarray:
    """[members], summing to 1: those that minimise the weighted squares of `errors` [members, steps].

    The fewer the `failures`, the more evenly the members that come near the best share. Of those that are `alike`, only
    a few get any weight.
    """
    products = (errors * weight) @ errors.T / max(weight.sum(), 1e-300)
    products /= max(products.diagonal().min(), 1e-12 * products.max(), 1e-300)
    products += np.eye(len(errors)) * _EVENNESS / max(failures, 1)
    weights = _on_simplex(products, np.ones(len(errors), bool))
    spare = np.flatnonzero(alike)[np.argsort(-weights[alike], kind="stable")[_MOST_ALIKE:]]
    weights = _on_simplex(products, ~np.isin(np.arange(len(errors)), spare))
    return _on_simplex(products, weights >= min(_LEAST_WEIGHT, weights.max()))


def _on_simplex(products: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The w of least w'Pw that sums to 1, is 0 or more, and is 0 unless `allowed`. It is a scaled least squares."""
    lower = np.linalg.cholesky(products[np.ix_(allowed, allowed)])
    weights = np.zeros(len(products))
    weights[allowed] = scipy.optimize.nnls(lower.T, np.linalg.solve(lower, np.ones(len(lower))))[0]
    return weights / weights.sum()


@dataclass(frozen=True)
class Blend(FoldPredictor["FittedBlend"]):
    """By itself it trains its `members`, and weighs them on inner folds.

    Beside other methods in a study, it is made from their runs instead: see study/blending.py.
    """

    name: ClassVar[str] = "blend"

    members: Sequence[Predictor]

    def settings(self) -> dict[str, Any]:
        return {}

    def fit_fold(self, fold: TrainingFold) -> "FittedBlend":
        train, cap = fold.fleet, fold.cap
        errors = np.zeros((len(self.members), len(train.age)))

        def fitted_on(units: TrainingFold) -> list[Any]:
            return [fit_on(units, member) for member in self.members]

        for inner in range(fold_count(train) if failing_assets(train) >= FEWEST_FAILURES else 0):
            split = AssetFold(inner + 1).split(train)
            rows = np.repeat(np.isin(np.arange(len(train)), split.units), train.lengths)
            labels = np.minimum(split.held_out.remaining, cap)
            members = fitted_on(TrainingFold(split.train, cap, fold.seed))
            errors[:, rows] = [member.predict(split.held_out).rul - labels for member in members]
        alike = np.zeros(len(errors), bool)
        weights = blend_weights(errors, validation_weights(train, cap), failing_assets(train), alike)
        parts = zip(self.members, weights.tolist(), fitted_on(fold), strict=True)
        return FittedBlend([Part(member.name, weight, fitted) for member, weight, fitted in parts if weight])


@dataclass(frozen=True)
class Part:
    name: str
    weight: float
    fitted: Fitted


@dataclass(frozen=True)
class FittedBlend:
    kind: ClassVar[str] = "blend/1"

    parts: list[Part]

    def predict(self, fleet: Fleet, steps: np.ndarray | None = None) -> Point:
        return Point(np.sum([part.weight * part.fitted.predict(fleet, steps).rul for part in self.parts], axis=0))

    def state(self) -> State:
        saved = saved_blend([(part.name, part.weight, Saved.of(part.fitted)) for part in self.parts])
        return saved.about, saved.arrays

    @staticmethod
    def restore(saved: Saved, restore_part: Callable[[Saved], Fitted]) -> "FittedBlend":
        parts = []
        for position, part in enumerate(saved.about["parts"]):
            arrays = under(f"{position}.", saved.arrays)
            parts.append(Part(part["name"], part["weight"], restore_part(Saved(part["kind"], part["about"], arrays))))
        return FittedBlend(parts)


def saved_blend(parts: Sequence[tuple[str, float, Saved]]) -> Saved:
    """From each part's name, weight and saved predictor."""
    about, arrays = [], dict[str, np.ndarray]()
    for position, (name, weight, saved) in enumerate(parts):
        about.append({"name": name, "weight": weight, "kind": saved.kind, "about": saved.about})
        arrays |= prefixed(f"{position}.", saved.arrays)
    return Saved(FittedBlend.kind, {"parts": about}, arrays)


def leaves(fitted: Any, weight: float = 1.0) -> list[tuple[float, Any]]:
    """The predictors of which this one is a weighted sum, each with its weight. Any but a blend is just itself."""
    if isinstance(fitted, FittedBlend):
        return [leaf for part in fitted.parts for leaf in leaves(part.fitted, weight * part.weight)]
    return [(weight, fitted)]


def columns_read(fitted: Any, columns: list[int], settings: int) -> list[int]:
    """Of these positions among the settings and then the sensors, those that can change its forecasts."""
    screened: list[Any] = [getattr(getattr(leaf, "bank", None), "sensors", None) for _, leaf in leaves(fitted)]
    if any(sensors is None for sensors in screened):
        return columns
    return np.intersect1d(np.array(columns, int), [*range(settings), *(settings + np.hstack(screened))]).tolist()
