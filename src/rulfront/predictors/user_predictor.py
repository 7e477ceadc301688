"""A user's own `Predictor`, held to the contract: it is shown no held-out label, and must not look ahead."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rulfront.errors import Diverged
from rulfront.fleet.fleet import Fleet
from rulfront.predictors.contract import CODE, Predictor, Saved, State, given_again
from rulfront.predictors.fingerprint import fingerprint, made_with
from rulfront.predictors.forecast import Point
from rulfront.survival.curves import Curve

_UNITS_TRIED = 8
# In shares of the cap: where a forecast's own curve is read.
_HORIZONS = np.linspace(0, 1, 33) ** 2
# As a share of the cap.
_ROUNDING = 1e-3


@dataclass(frozen=True)
class UserPredictor:
    predictor: Predictor

    @property
    def name(self) -> str:
        return self.predictor.name

    def settings(self) -> dict[str, Any]:
        return {
            **self.predictor.settings(),
            f"{CODE} {self.name}": fingerprint(type(self.predictor), made_with(self.predictor)),
        }

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> "UserForecaster":
        fitted = self.predictor.fit(train, cap, rng)
        can_be_saved = hasattr(self.predictor, "restore") and hasattr(fitted, "state")
        forecaster = (FittedUserPredictor if can_be_saved else UserForecaster)(self.name, fitted, cap)
        _refuse_looking_ahead(forecaster, train.take(np.argsort(-train.lengths, kind="stable")[:_UNITS_TRIED]))
        return forecaster


@dataclass(frozen=True)
class UserForecaster:
    name: str
    fitted: Any
    cap: float

    @property
    def parameters(self) -> int | None:
        count = getattr(self.fitted, "parameters", None)
        return int(count) if isinstance(count, int | np.integer) else None

    def predict(self, fleet: Fleet, steps: np.ndarray | None = None) -> Point | Curve:
        """The user's forecast may be a bare array of RULs. If it has `survival(horizon)`, its curve is kept."""
        steps = np.arange(len(fleet.age)) if steps is None else steps
        answer = self.fitted.predict(fleet.unlabelled(), steps)
        rul = np.ravel(getattr(answer, "rul", answer)).astype(float)
        if len(rul) != len(steps):
            raise ValueError(f"predict gave {len(rul):,} RULs for {len(steps):,} steps; give one for each of `steps`")
        if not np.isfinite(rul).all():
            raise Diverged("some predictions are not finite")
        if isinstance(answer, Point) or not callable(getattr(answer, "survival", None)):
            return Point(rul.clip(0, self.cap))
        horizons = self.cap * _HORIZONS
        surviving = np.column_stack([np.ones(len(rul)), *(np.ravel(answer.survival(time)) for time in horizons[1:])])
        if not np.isfinite(surviving).all():
            raise Diverged("some chances of surviving are not finite")
        return Curve(horizons, np.minimum.accumulate(surviving.clip(0, 1), axis=1), rul.clip(0, self.cap))


@dataclass(frozen=True)
class FittedUserPredictor(UserForecaster):
    kind: ClassVar[str] = "guest/1"

    def state(self) -> State:
        about, arrays = self.fitted.state()
        return {"name": self.name, "cap": self.cap, "own": about}, arrays

    @staticmethod
    def rebuild(saved: Saved, own: Sequence[Any]) -> "FittedUserPredictor":
        name = saved.about["name"]
        fitted = given_again(name, own, Predictor).restore(saved.about["own"], saved.arrays)
        return FittedUserPredictor(name, fitted, saved.about["cap"])


def _refuse_looking_ahead(forecaster: UserForecaster, fleet: Fleet) -> None:
    """A held-out life ends at its failure, so a forecast that reads later rows would score far too well."""
    cuts = np.linspace(0.55, 0.9, len(fleet)) * (fleet.lengths - 1)
    cut = fleet.with_units([unit.until(unit.age[int(row)]) for unit, row in zip(fleet.units, cuts, strict=True)])
    same_steps = fleet.lasts - fleet.lengths + cut.lengths
    whole, again = (forecaster.predict(fleet, same_steps).rul for _ in range(2))
    change = np.abs(forecaster.predict(cut, cut.lasts).rul - whole).mean()
    if change > _ROUNDING * forecaster.cap + 4 * np.abs(again - whole).mean():
        raise ValueError(
            f"it looks ahead: its forecasts moved by {change:.3g} when the units' later rows were removed. A forecast "
            "may use only the rows up to its own step"
        )
