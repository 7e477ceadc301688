"""`age`: a Weibull lifetime curve. It reads no sensor, and is what every other model has to improve on."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from rulfront.features.scan import Scan
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.weights import fleet_lifetimes, shows_whole_lives
from rulfront.predictors.built_in import FeatureModel
from rulfront.predictors.contract import Saved, State
from rulfront.survival.curves import Curve
from rulfront.survival.lifetimes import ages_mostly_known
from rulfront.survival.parametric import Weibull

_HORIZONS = 51


class AgeCurve:
    name: ClassVar[str] = "age"

    def settings(self) -> dict[str, Any]:
        return {}

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> "FittedAge":
        lives = train.lives
        exposure = max((lives.end - lives.entry).sum(), cap)
        ageless = Weibull(float(np.log(exposure / lives.failed.sum())), 1.0)
        if not ages_mostly_known(train.age_known, train.failed):
            return FittedAge(ageless, ageless, cap)
        law = Weibull.fit(lives.take(train.age_known))
        if train.failed.all() and shows_whole_lives(train):
            # One long life drags a Weibull far off. Where every life is seen whole, their own mean sets its scale.
            law = Weibull(
                float(np.log(fleet_lifetimes(train).mean) - scipy.special.gammaln(1 + law.spread)), law.spread
            )
        return FittedAge(law, ageless, cap)


class AgeBank:
    key = "age"
    sensors = np.empty(0, int)

    def features(self, scan: Scan, steps: np.ndarray) -> np.ndarray:
        """[steps]: the age, or NaN where that is unknown."""
        return np.where(scan.age_known(steps), scan.fleet.age[steps], np.nan)


# The yardstick that reads no sensor either.
AGE_ALONE = "age alone"


@dataclass(frozen=True)
class FittedAge(FeatureModel[Curve]):
    """A unit of unknown age follows `ageless`, whose hazard is the fleet's failures over its time in service."""

    kind: ClassVar[str] = "age/1"
    bank = AgeBank()

    law: Weibull
    ageless: Weibull
    cap: float

    @property
    def horizons(self) -> np.ndarray:
        return np.linspace(0, self.cap, _HORIZONS)

    def forecast(self, features: np.ndarray) -> Curve:
        ages, position = np.unique(np.nan_to_num(features), return_inverse=True)
        log_survival = self.law.log_survival(ages[:, None] + self.horizons)
        by_age = np.exp(log_survival - log_survival[:, :1])
        curves = Curve.with_mean(self.horizons, np.vstack([by_age, np.exp(self.ageless.log_survival(self.horizons))]))
        rows = np.where(np.isnan(features), -1, position)
        return Curve(self.horizons, curves.surviving.astype(np.float32)[rows], curves.rul[rows])

    def state(self) -> State:
        laws: dict[str, Any] = {
            "law": [self.law.centre, self.law.spread],
            "ageless": [self.ageless.centre, self.ageless.spread],
        }
        return laws | {"cap": self.cap}, {}

    @staticmethod
    def restore(saved: Saved) -> "FittedAge":
        return FittedAge(Weibull(*saved.about["law"]), Weibull(*saved.about["ageless"]), saved.about["cap"])
