"""`weibull`: a Weibull regression on a unit's settings and conditions. It is for life tables, and reads no sensor."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import scipy

from rulfront.features.scan import Scan
from rulfront.fleet.conditions import standardise
from rulfront.fleet.fleet import Fleet
from rulfront.predictors.built_in import FeatureModel
from rulfront.predictors.contract import Saved, State
from rulfront.survival.curves import Curve

_HORIZONS = 51
# The prior sd of a setting's effect on the log hazard, for one sd of the setting.
_EFFECT = 0.7


class WeibullRegression:
    name: ClassVar[str] = "weibull"

    def settings(self) -> dict[str, Any]:
        return {}

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> "FittedWeibull":
        """H(t) = (t / cap)^shape exp(level + effects . x), by the likelihood under censoring and late entry."""
        middle, factor = standardise(train.setting_values[train.lasts])
        inputs = np.nan_to_num((train.setting_values[train.lasts] - middle) * factor)
        inputs = np.column_stack([np.ones(len(train)), inputs])
        log_entry, log_end = (np.log(np.maximum(age / cap, 1e-9)) for age in (train.entries, train.ends))
        failed, precision = train.failed, np.append(0, np.full(len(middle), _EFFECT**-2))

        def cost(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            shape, effects = np.exp(parameters[0]), parameters[1:]
            at_entry, at_end = (np.exp((shape * logs + inputs @ effects).clip(max=50)) for logs in (log_entry, log_end))
            at_entry = at_entry * (train.entries > 0)
            value = (at_end - at_entry).sum() - failed @ (parameters[0] + shape * log_end + inputs @ effects)
            by_shape = shape * ((at_end - failed) @ log_end - at_entry @ log_entry) - failed.sum()
            by_effects = (at_end - at_entry - failed) @ inputs + precision * effects
            return value + precision @ effects**2 / 2, np.append(by_shape, by_effects)

        bounds = [(np.log(0.1), np.log(100.0)), *[(None, None)] * inputs.shape[1]]
        found = scipy.optimize.minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds).x
        return FittedWeibull(float(np.exp(found[0])), float(found[1]), middle.astype(float), found[2:] * factor, cap)


class SettingsBank:
    key = "settings"
    sensors = np.empty(0, int)

    def features(self, scan: Scan, steps: np.ndarray) -> np.ndarray:
        """[steps, 1 + settings]: the age first."""
        return np.column_stack([scan.fleet.age[steps], scan.fleet.setting_values[steps]])


@dataclass(frozen=True)
class FittedWeibull(FeatureModel[Curve]):
    kind: ClassVar[str] = "weibull/1"
    bank = SettingsBank()

    shape: float
    level: float
    middle: np.ndarray
    effects: np.ndarray
    cap: float

    def forecast(self, features: np.ndarray) -> Curve:
        horizons = np.linspace(0, self.cap, _HORIZONS)
        log_rate = self.level + np.nan_to_num(features[:, 1:] - self.middle) @ self.effects
        log_age = np.log(np.maximum((features[:, :1] + horizons) / self.cap, 1e-300))
        hazard = np.exp((self.shape * log_age + log_rate[:, None]).clip(max=30))
        # Far past any life, the hazard still has to grow.
        return Curve.with_mean(horizons, np.exp(hazard[:, :1] - hazard * (1 + 1e-12 * np.arange(_HORIZONS))))

    def state(self) -> State:
        about = {"shape": self.shape, "level": self.level, "cap": self.cap}
        return about, {"middle": self.middle, "effects": self.effects}

    @staticmethod
    def restore(saved: Saved) -> "FittedWeibull":
        return FittedWeibull(middle=saved.arrays["middle"], effects=saved.arrays["effects"], **saved.about)
