"""An axis that gives most of its length to the bulk of the points, and compresses what lies far off."""

from dataclasses import dataclass

import numpy as np

_COMPRESSED = 0.17


@dataclass(frozen=True)
class Axis:
    """A piecewise-linear map from `values` to `pixels`. It is linear, and has its regular ticks, within `core`."""

    values: np.ndarray
    pixels: np.ndarray
    core: tuple[float, float]
    ticks: list[float]

    @staticmethod
    def fit(points: np.ndarray, errors: np.ndarray, extras: np.ndarray, start: float, end: float) -> "Axis":
        """Show the points with their error bars, and the extras too, between two pixel positions."""
        bulk, errors = _bulk(points), np.nan_to_num(errors)
        low, high = (points - errors)[bulk].min(), (points + errors)[bulk].max()
        everything = np.r_[points - errors, points + errors, extras]
        span = max(high - low, 1e-9 * abs(high)) if high > low else 0.2 * abs(high) or 1.0
        near = everything[(everything > low - 0.6 * span) & (everything < high + 0.6 * span)]
        span = max(span, np.ptp(near))
        low, high = near.min() - 0.08 * span, near.max() + 0.08 * span
        below, above = everything.min() < low, everything.max() > high
        outer = low - 1.15 * (low - everything.min()), high + 1.15 * (everything.max() - high)
        values = [*[outer[0]] * int(below), low, high, *[outer[1]] * int(above)]
        shares = [*[0.0] * int(below), _COMPRESSED * below, 1 - _COMPRESSED * above, *[1.0] * int(above)]
        pixels = start + (end - start) * np.array(shares)
        ticks = _round_ticks(low, high, abs(end - start) * (1 - _COMPRESSED * (int(below) + int(above))) / 70)
        for edge, far, shown in ((low, everything.min(), below), (high, everything.max(), above)):
            if shown:
                inner = edge + 0.6 * (far - edge)
                ticks += sorted(_round_ticks(min(inner, far), max(inner, far), 1.5), key=lambda t: -abs(t - edge))[:1]
        return Axis(np.array(values), pixels, (low, high), sorted(ticks))

    def pixel(self, value: np.ndarray) -> np.ndarray:
        return np.asarray(np.interp(value, self.values, self.pixels))

    def value(self, pixel: float) -> float:
        order = np.argsort(self.pixels)
        return float(np.interp(pixel, self.pixels[order], self.values[order]))

    @property
    def compressed(self) -> list[tuple[float, float]]:
        ends = (self.values[0], self.core[0]), (self.core[1], self.values[-1])
        return [(float(start), float(end)) for start, end in ends if start < end]


def _bulk(points: np.ndarray) -> np.ndarray:
    """All but the few points at either end that lie more than twice the rest's range away from it."""
    ordered, most = np.sort(points), max(len(points) // 4, int(len(points) > 2))
    for count in range(most, 0, -1):
        for low in range(count + 1):
            rest = ordered[low : len(points) - (count - low)]
            far = np.setdiff1d(ordered, rest)
            if np.ptp(rest) > 0 and len(far) and np.maximum(rest[0] - far, far - rest[-1]).min() > 2 * np.ptp(rest):
                return (points >= rest[0]) & (points <= rest[-1])
    return np.ones(len(points), bool)


def _round_ticks(low: float, high: float, count: float) -> list[float]:
    rough = (high - low) / max(count, 1)
    decade = 10 ** np.floor(np.log10(rough))
    step = decade * min((1, 2, 5, 10), key=lambda factor: abs(np.log(factor * decade / rough)))
    return [float(f"{i * step:.12g}") for i in range(int(np.ceil(low / step)), int(np.floor(high / step)) + 1)]
