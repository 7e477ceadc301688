"""Errors and scores on arrays. An error is predicted minus true RUL, so a positive one is late."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rulfront.errors import InputError

CAP = 125.0
EARLY = 13.0
LATE = 10.0
DEGRADING = 80.0
CRITICAL = 30.0
HEALTH_CLASSES = ("normal", "degrading", "critical")
# The hybrid cost clamps errors here in its NASA term.
CLAMP = 50.0
# MSE is much the larger term of the hybrid cost, so the trade-off happens near 1.
NASA_WEIGHTS = (0.0, 0.5, 0.8, 0.9, 0.97, 0.99, 1.0)


@dataclass(frozen=True)
class Scale:
    """The constants that follow from a cap, in the fleet's time unit. A cap of 125 gives the C-MAPSS values."""

    cap: float = CAP

    @property
    def cycle(self) -> float:
        """The time that plays the part of one C-MAPSS cycle. Models train in this unit."""
        return self.cap / CAP

    @property
    def early(self) -> float:
        return EARLY * self.cycle

    @property
    def late(self) -> float:
        return LATE * self.cycle

    @property
    def degrading(self) -> float:
        return DEGRADING * self.cycle

    @property
    def critical(self) -> float:
        return CRITICAL * self.cycle

    def health(self, rul: np.ndarray) -> np.ndarray:
        """Index into HEALTH_CLASSES for each RUL."""
        return (rul <= self.degrading).astype(np.int64) + (rul <= self.critical)


def nasa_cost(error: np.ndarray, early: float = EARLY, late: float = LATE) -> np.ndarray:
    """The NASA cost of each error; infinite where the exponential overflows."""
    if not (0 < early < np.inf and 0 < late < np.inf):
        raise InputError(f"The NASA constants must be positive numbers, not {early:g} (early) and {late:g} (late).")
    with np.errstate(over="ignore"):
        return np.expm1(np.where(error >= 0, error / late, -error / early))


def phm_2012_score(true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Each forecast's score in the IEEE PHM 2012 challenge (Nectoux et al. 2012), from 0 to 1; higher is better.

    It halves for each 5% of the true RUL that a forecast is late, and each 20% that it is early. At a RUL of 0, only
    a forecast of 0 scores.
    """
    error = predicted - true
    with np.errstate(divide="ignore", invalid="ignore"):
        share = np.where(error == 0, 0, np.abs(error / true))
    return 0.5 ** (share / np.where(error > 0, 0.05, 0.2))


def typed_cap(given: float | str) -> float:
    """A number, or infinity for "none"."""
    try:
        return np.inf if str(given).strip().lower() == "none" else float(given)
    except (TypeError, ValueError):
        raise InputError(f"--cap must be a positive number, or none; not '{given}'.") from None


def nasa_constants(given: Sequence[str]) -> tuple[float, float]:
    try:
        early, late = map(float, given)
    except ValueError:
        raise InputError(f"--nasa takes two numbers, EARLY,LATE, as 13,10; not '{','.join(given)}'.") from None
    nasa_cost(np.zeros(1), early, late)  # Refuses constants that are not positive.
    return early, late


def rmse(true: ArrayLike, predicted: ArrayLike) -> float:
    """Root mean squared error, in the unit of the RUL."""
    return float(np.sqrt(np.mean(_errors(true, predicted) ** 2)))


def nasa_score(true: ArrayLike, predicted: ArrayLike, *, early: float = EARLY, late: float = LATE) -> float:
    """The sum of exp(d / late) - 1 over late errors d and exp(-d / early) - 1 over early ones."""
    errors = _errors(true, predicted)
    score = float(nasa_cost(errors, early, late).sum())
    if not np.isfinite(score):
        worst = int(np.abs(errors).argmax())
        raise InputError(
            f"The NASA score overflows: item {worst} is off by {errors[worst]:g}. Scale `early` and `late` to your "
            "time unit."
        )
    return score


def _errors(true: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    labels, values = (np.atleast_1d(np.asarray(x, dtype=float).squeeze()) for x in (true, predicted))
    if labels.shape != values.shape or labels.size == 0:
        raise InputError(f"Give one prediction for each label; the shapes are {values.shape} and {labels.shape}.")
    errors = (values - labels).ravel()
    if not np.isfinite(errors).all():
        raise InputError(f"Item {int(np.isfinite(errors).argmin())} is NaN or infinite. Scores need finite values.")
    return errors
