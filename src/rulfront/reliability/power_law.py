"""The power-law process (Crow, 1974): by the age t, a machine is expected to have had (t / scale)^shape repairs."""

from dataclasses import dataclass

import numpy as np

from rulfront.reliability.laws import Parametric, evenly_drawn
from rulfront.reliability.ranges import DRAWS
from rulfront.survival.parametric import Weibull
from rulfront.survival.recurrences import Recurrences

_SHAPES = np.geomspace(0.1, 10, 2001)


@dataclass(frozen=True)
class PowerLaw:
    """`first_failure` is the Weibull with that cumulative hazard. Counts vary `dispersion` times as Poisson ones."""

    first_failure: Parametric
    dispersion: float

    @staticmethod
    def fit(history: Recurrences, rng: np.random.Generator, shape: float | None = None) -> "PowerLaw":
        """The profile likelihood of the shape b is prod(b age^b) / sum(end^b - entry^b)^repairs."""
        history = history.without_closing_repairs()
        oldest, repairs = history.end.max(), len(history.age)
        entry, end = history.entry / oldest, history.end / oldest
        ages = np.concatenate([end, entry])
        distinct, position = np.unique(ages, return_inverse=True)
        signs = np.bincount(position, np.repeat([1.0, -1.0], len(end)))
        shapes = _SHAPES if shape is None else np.array([shape])
        exposure = np.array([distinct**b @ signs for b in shapes])
        # A repair on the first day has no age on a scale of logs.
        log_ages = np.log(np.maximum(history.age / oldest, 1e-3)).sum()
        profile = repairs * np.log(shapes / exposure) + shapes * log_ages

        best = int(profile.argmax())
        expected = max(repairs, 0.5) * (end ** shapes[best] - entry ** shapes[best]) / exposure[best]
        observed = np.bincount(history.machine, minlength=len(end))
        dispersion = max(float(np.square(observed - expected).sum() / expected.sum()), 1.0)
        drawn = np.append(best, evenly_drawn(profile / dispersion, rng))
        counts = np.append(repairs or 0.5, rng.gamma(repairs / dispersion + 0.5, dispersion, DRAWS))
        centre = np.log(oldest) + np.log(exposure[drawn] / counts) / shapes[drawn]
        return PowerLaw(Parametric(Weibull, centre, 1 / shapes[drawn]), dispersion)

    def repairs(self, ages: np.ndarray, period: float, periods: int) -> np.ndarray:
        """[1 + draws, periods]: the mean for machines of these `ages`, all together."""
        ages = np.quantile(ages, (np.arange(200) + 0.5) / 200) if (machines := len(ages)) > 200 else ages
        later = ages[:, None] + period * np.arange(periods + 1)
        return np.diff(self.first_failure.cumulative_hazard(later).sum(axis=1)) * machines / max(len(ages), 1)

    def best_age(self, repair_cost: float, replacement_cost: float) -> float:
        """Under minimal repair: scale (c_p / (c_f (shape - 1)))^(1 / shape), for a shape over 1."""
        law = self.first_failure
        share = replacement_cost / (repair_cost * (1 / law.spread[0] - 1))
        return float(np.exp(law.centre[0]) * share ** law.spread[0])
