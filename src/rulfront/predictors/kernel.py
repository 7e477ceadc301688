"""`kernel`: kernel ridge regression on the named features. Unlike trees, it draws a smooth course between few lives."""

from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from rulfront.features.named import Features
from rulfront.predictors.built_in import FeatureModel, FoldPredictor, TrainingFold
from rulfront.predictors.contract import Saved, State
from rulfront.predictors.forecast import Point, in_batches
from rulfront.predictors.forest import importance
from rulfront.predictors.training_set import Space, TrainingSet, squared_distances, training_set

PENALTIES = (0.001, 0.01, 0.1, 1.0, 10.0)


@dataclass(frozen=True)
class KernelRidge(FoldPredictor["FittedKernel"]):
    """The settings were tuned on inner validation folds of six measured fleets."""

    name: ClassVar[str] = "kernel"

    examples: int = 1500
    # The distance over which the Matérn kernel falls.
    reach: float = 2.0
    # Labels are capped this many times later than forecasts are, so that the fit need not bend at the cap.
    headroom: float = 1.25

    def settings(self) -> dict[str, Any]:
        return asdict(self)

    def fit_fold(self, fold: TrainingFold) -> "FittedKernel":
        examples = training_set(fold)
        share = importance(fold)
        examples = examples.take(np.sort(fold.rng().permutation(len(examples.rul))[: self.examples]))
        first = self._solved(examples, share)
        # A forest spreads importance over features that only look alike. The first fit's own slopes sharpen it, as in
        # recursive feature machines (Radhakrishnan and others, 2024).
        return self._solved(examples, np.sqrt(share * _leaned_on(first, examples)))

    def _solved(self, examples: TrainingSet, share: np.ndarray) -> "FittedKernel":
        space = Space.fit(examples, share)
        space = Space(space.middle, space.spread, space.scale / self.reach)
        centres = space.place(examples.values).astype(np.float32).astype(float, order="C")
        labels = np.minimum(examples.rul, self.headroom)
        base = float(np.average(labels, weights=examples.weight))
        fits = ridge_fits(matern(squared_distances(centres, centres)), labels - base, examples.weight, examples.asset)
        capped = np.minimum(labels, 1)
        errors = [np.square(np.clip(base + left_out, 0, 1) - capped) @ examples.weight for _, left_out in fits]
        coefficients = np.mean([fits[best][0] for best in np.argsort(errors)[:2]], axis=0)
        return FittedKernel(examples.features, space, centres, coefficients, base)


def matern(squared_distance: np.ndarray) -> np.ndarray:
    distance = np.sqrt(squared_distance)
    return (1 + distance) * np.exp(-distance)


def ridge_fits(
    kernel: np.ndarray, labels: np.ndarray, weight: np.ndarray, group: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each penalty, the coefficients, and each example's prediction by the fit that leaves out its whole group.

    With A the inverse of K + penalty / weight, the coefficients are c = A y, and a group g's residuals when it is left
    out are A[g, g]^-1 c[g].
    """
    groups, fits = [np.flatnonzero(group == label) for label in np.unique(group)], []
    for penalty in PENALTIES:
        penalised = kernel.copy()
        np.fill_diagonal(penalised, kernel.diagonal() + penalty / weight)
        upper = scipy.linalg.cholesky(penalised.T, overwrite_a=True, check_finite=False)
        # A = root root'
        root = scipy.linalg.lapack.dtrtri(upper, overwrite_c=True)[0]
        coefficients, left_out = root @ (labels @ root), labels.copy()
        for rows in groups:
            own = root[rows]
            left_out[rows] -= np.linalg.solve(own @ own.T, coefficients[rows])
        fits.append((coefficients, left_out))
    return fits


def _leaned_on(fitted: "FittedKernel", examples: TrainingSet) -> np.ndarray:
    """[features]: the mean squared change in the forecast for one sd of each."""
    centres = fitted.centres
    pulls = np.exp(-np.sqrt(squared_distances(centres, centres))) * fitted.coefficients
    slopes = pulls @ centres - pulls.sum(axis=1, keepdims=True) * centres
    return np.average(np.square(slopes * centres.std(axis=0)), axis=0, weights=examples.weight)


@dataclass(frozen=True)
class FittedKernel(FeatureModel[Point]):
    kind: ClassVar[str] = "kernel/1"

    bank: Features
    space: Space
    centres: np.ndarray
    coefficients: np.ndarray
    base: float

    def forecast(self, features: np.ndarray) -> Point:
        shares = in_batches(self._regress, features)
        return Point(shares.clip(0, 1) * self.bank.cap)

    def _regress(self, values: np.ndarray) -> np.ndarray:
        return self.base + matern(squared_distances(self.space.place(values), self.centres)) @ self.coefficients

    def state(self) -> State:
        own = {"centres": self.centres.astype(np.float32), "coefficients": self.coefficients}
        return {"cap": self.bank.cap, "base": self.base}, self.bank.to_arrays() | self.space.to_arrays() | own

    @staticmethod
    def restore(saved: Saved) -> "FittedKernel":
        arrays, about = saved.arrays, saved.about
        features, centres = Features.from_arrays(arrays, about["cap"]), arrays["centres"].astype(float)
        return FittedKernel(features, Space.from_arrays(arrays), centres, arrays["coefficients"], about["base"])
