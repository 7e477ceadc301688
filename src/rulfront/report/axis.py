"""An axis that fits its points, and the choice of which methods a chart shows at first."""

from dataclasses import dataclass

import numpy as np

# A method is far behind if its gap to the best is over this many times the usual one.
_FAR = 4.0
# Positive values that span more than this factor get a logarithmic axis.
_WIDE = 6.0


@dataclass(frozen=True)
class Axis:
    """It maps the values from `low` to `high` onto the pixels from `start` to `end`."""

    low: float
    high: float
    start: float
    end: float
    log: bool

    @staticmethod
    def fit(points: np.ndarray, errors: np.ndarray, start: float, end: float) -> "Axis":
        """It spans at least the usual error, so that a trifle is not blown up into a gap."""
        low, high = float(points.min()), float(points.max())
        if low > 0 and high > _WIDE * low:
            margin = (high / low) ** 0.09
            return Axis(low / margin, high * margin, start, end, log=True)
        span = max(high - low, float(np.median(np.nan_to_num(errors))))
        span = max(span, 1e-9 * abs(high)) if span else 0.2 * abs(high) or 1.0
        middle = (low + high) / 2
        return Axis(middle - 0.62 * span, middle + 0.62 * span, start, end, log=False)

    def pixel(self, value: np.ndarray) -> np.ndarray:
        if self.log:
            share = np.log(np.maximum(value, 1e-300) / self.low) / np.log(self.high / self.low)
        else:
            share = (value - self.low) / (self.high - self.low)
        return np.asarray(self.start + share * (self.end - self.start))

    def value(self, pixel: float) -> float:
        share = (pixel - self.start) / (self.end - self.start)
        return float(
            self.low * (self.high / self.low) ** share if self.log else self.low + share * (self.high - self.low)
        )

    @property
    def ticks(self) -> list[float]:
        count = max(abs(self.end - self.start) / 70, 2)
        if self.log:
            decades = range(int(np.floor(np.log10(self.low))), int(np.log10(self.high)) + 1)
            factors = (1, 2, 5) if 2 * np.log10(self.high / self.low) < count else (1,)
            ticks = [float(f"{factor}e{decade}") for decade in decades for factor in factors]
            return [tick for tick in ticks if self.low <= tick <= self.high]
        rough = (self.high - self.low) / count
        decade = 10 ** np.floor(np.log10(rough))
        step = decade * min((1, 2, 5, 10), key=lambda factor: abs(np.log(factor * decade / rough)))
        return [
            float(f"{i * step:.12g}") for i in range(int(np.ceil(self.low / step)), int(np.floor(self.high / step)) + 1)
        ]


def leaders(costs: np.ndarray, needed: np.ndarray) -> np.ndarray:
    """[methods]: the `needed`, and all that are not so far behind on a column of `costs` as to squeeze the rest."""
    gaps = costs - costs.min(axis=0)
    usual = np.median(gaps, axis=0)
    room = np.maximum(_FAR * usual, 1.5 * gaps[needed].max(axis=0))
    return needed | (gaps <= np.where(room > 0, room, np.inf)).all(axis=1)
