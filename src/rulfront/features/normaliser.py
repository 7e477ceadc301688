"""Remove the operating conditions from the readings. Fitted on a run's own training units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from rulfront.features.scan import Scan
from rulfront.fleet.conditions import cluster, spaced, standardise
from rulfront.fleet.fleet import Fleet

# A condition seen on fewer rows borrows the spread of the others.
_FEWEST_ROWS = 30
# A missing reading becomes the mean of this many before it. Repeating the last one would count its noise twice.
FILL_SPAN = 16
# The names of a Normaliser's arrays in saved files, in the order of its fields.
_SAVED_AS = ("centre", "factor", "held", "places", "reach", "trend", "mean", "scale", "bounds", "steady")


@dataclass(frozen=True)
class Normalised:
    """Stacked steps: `z` [n, sensors], standardised `settings`, and each step's `condition`. `raw` is z before
    clipping and filling."""

    z: np.ndarray
    settings: np.ndarray
    condition: np.ndarray
    raw: np.ndarray


@dataclass(frozen=True)
class Normaliser:
    """Arrays for k settings, s sensors and c conditions. A factor of 0 switches a constant channel off."""

    centre: np.ndarray  # [k + s] and
    factor: np.ndarray  # [k + s] standardise the settings and sensors over all conditions.
    held: np.ndarray  # [k] settings that change slowly, so that a missing one can be carried forward.
    places: np.ndarray  # [c, k + s] each condition's standardised mean.
    reach: np.ndarray  # [k] how far training settings lay from their condition's mean.
    trend: np.ndarray  # [terms, s] the effect of continuous settings; no rows where there is none.
    mean: np.ndarray  # [c, s] and
    scale: np.ndarray  # [c, s] give z within a condition.
    bounds: np.ndarray  # [2, s] the z beyond which a reading is wild.
    steady: np.ndarray  # [s] the most steps in a row that a sensor repeated one value.

    @staticmethod
    def fit(fleet: Fleet) -> "Normaliser":
        settings, readings, k = fleet.setting_values, fleet.readings, len(fleet.settings)
        centre, factor = standardise(np.c_[settings, readings])
        scaled = (np.c_[settings, readings] - centre) * factor
        held = standardise(np.diff(scaled[:, :k], axis=0) ** 2)[0] < 0.2
        scan = Scan(fleet)
        scaled[:, :k] = np.where(held, scan.filled("held settings", scaled[:, :k]), scaled[:, :k])
        labels = cluster(scaled[:, :k], readings)
        groups = [labels == label for label in range(labels.max() + 1)]
        places = np.array([standardise(scaled[rows])[0] for rows in groups])
        reach = np.nanmax(np.abs(scaled[labels >= 0, :k] - places[labels[labels >= 0], :k]), axis=0, initial=0)
        scaled = scaled[:, :k].copy()
        trend = _fit_trend(scaled, readings) if len(groups) == 1 else np.empty((0, readings.shape[1]))
        residuals = readings - quadratic_terms(scaled) @ trend if len(trend) else readings
        limits = [_limits(residuals[rows]) for rows in groups]
        moments = [standardise(np.clip(residuals[rows], *limit)) for rows, limit in zip(groups, limits, strict=True)]
        mean, scale = map(np.array, zip(*moments, strict=True))
        counts = np.array([rows.sum() for rows in groups])
        scale[counts < _FEWEST_ROWS] = scale[counts.argmax()]
        z = residuals[labels >= 0] - mean[labels[labels >= 0]]
        z *= scale[labels[labels >= 0]]
        fitted = Normaliser(
            centre, factor, held, places, reach, trend, mean, scale, _limits(z), repeats(scan).max(axis=0)
        )
        return replace(fitted, **{name: value.astype(np.float32) for name, value in vars(fitted).items()})

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], prefix: str) -> "Normaliser":
        return Normaliser(*(arrays[prefix + name] for name in _SAVED_AS))

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        return {prefix + name: values for name, values in zip(_SAVED_AS, vars(self).values(), strict=True)}

    @property
    def pull(self) -> np.ndarray:
        """[k + s] weights in the distance to a condition. Sensors only settle what missing settings leave open."""
        return np.r_[np.ones(len(self.held)), np.full(self.mean.shape[1], 0.01)].astype(np.float32)

    def locate(self, scan: Scan) -> tuple[np.ndarray, np.ndarray]:
        """Each stacked step's standardised settings [n, k], NaN where missing, and its operating condition [n]."""
        fleet, k = scan.fleet, len(self.held)
        settings = (fleet.setting_values - self.centre[:k]) * self.factor[:k]
        settings = np.where(self.held > 0, scan.filled("held settings", settings), settings)
        if len(self.places) == 1:
            return settings, np.zeros(len(settings), int)
        sensors = fleet.readings - self.centre[k:]
        sensors *= self.factor[k:]
        # Sensors are bounded so that a wild one cannot outvote the settings.
        sensors.clip(-3, 3, out=sensors)
        distance = _distances(settings, self.places[:, :k], self.pull[:k])
        distance += _distances(sensors, self.places[:, k:], self.pull[k:])
        return settings, distance.argmin(axis=0)

    def strange(self, settings: np.ndarray, condition: np.ndarray) -> np.ndarray:
        """[n]: which located steps have settings unlike any in training."""
        return (np.abs(settings - self.places[condition, : len(self.held)]) > 1.5 * self.reach + 0.1).any(axis=1)

    def readings_at(
        self, settings: np.ndarray, condition: np.ndarray, z: np.ndarray, sensors: list[int] | slice = slice(None)
    ) -> np.ndarray:
        """[n, sensors]: the readings that would give `z` at these standardised settings, in these conditions."""
        scale = np.where(self.scale > 0, self.scale, np.inf)
        readings = self.mean[:, sensors][condition] + z / scale[:, sensors][condition]
        return readings + quadratic_terms(settings) @ self.trend[:, sensors] if len(self.trend) else readings

    def unclipped(self, scan: Scan) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In double precision, the standardised settings and each sensor's z, NaN where missing; and the conditions."""
        settings, condition = self.locate(scan)
        settings = settings.astype(float)
        return settings, self._z(scan.fleet.readings.astype(float), settings, condition), condition

    def apply(self, scan: Scan, *, compress: bool = False) -> Normalised:
        """A z beyond the bounds is clipped, or with `compress` grows on as the log of its excess."""
        settings, condition = self.locate(scan)
        raw = self._z(scan.fleet.readings, settings, condition)
        z = np.maximum(raw, self.bounds[0])
        np.minimum(z, self.bounds[1], out=z)
        if compress:
            # Few are, and a missing one stays so.
            wild = np.flatnonzero(z != raw)
            excess = raw.flat[wild] - z.flat[wild]
            z.flat[wild] += np.sign(excess) * np.log1p(np.abs(excess))
        z = scan.zero_filled("z", z, FILL_SPAN)
        settings = scan.zero_filled("settings", settings).clip(-10, 10)
        return Normalised(z, settings, condition, raw)

    def _z(self, readings: np.ndarray, settings: np.ndarray, condition: np.ndarray) -> np.ndarray:
        if len(self.trend):
            readings = readings - quadratic_terms(settings) @ self.trend
        rows = condition if len(self.mean) > 1 else 0
        z = readings - self.mean.take(rows, axis=0)
        z *= self.scale.take(rows, axis=0)
        return z


def _distances(points: np.ndarray, places: np.ndarray, pull: np.ndarray) -> np.ndarray:
    """[places, points]: weighted squared distances over the values present, less a term that all the places share."""
    weighted, missing = places * pull, np.isnan(points)
    if not missing.any():
        return (weighted * places).sum(axis=1, keepdims=True) - 2 * (points @ weighted.T).T
    return (weighted * places) @ (~missing).T.astype(np.float32) - 2 * weighted @ np.where(missing, 0, points).T


def repeats(scan: Scan) -> np.ndarray:
    """[n, s]: for how many steps each sensor has shown its present value."""
    readings = scan.fleet.readings
    changed = (readings != scan.previous("readings", readings)) | (scan.elapsed == 0)[:, None]
    number = scan.numbers[:, None].astype(np.float32)
    return number + 1 - scan.filled("last change", np.where(changed, number, np.float32(np.nan)))


def term_pairs(settings: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns of [1, settings] whose products make a full quadratic; linear only past 12 settings."""
    first, second = np.triu_indices(settings + 1)
    return (first, second) if settings <= 12 else (first[: settings + 1], second[: settings + 1])


def quadratic_terms(settings: np.ndarray) -> np.ndarray:
    columns = np.c_[np.ones(len(settings), settings.dtype), settings]
    first, second = term_pairs(settings.shape[1])
    return columns[:, first] * columns[:, second]


def _fit_trend(settings: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """A ridge regression of the readings on the settings, kept if it explains a fair part of some sensor."""
    complete = spaced(np.flatnonzero(np.isfinite(settings).all(axis=1)), 50_000)
    terms, none = quadratic_terms(settings[complete]), np.empty((0, readings.shape[1]))
    if not settings.shape[1] or len(terms) < 5 * terms.shape[1]:
        return none
    values = np.clip(readings[complete], *_limits(readings[complete]))
    mean, factor = standardise(values)
    trend, best = np.zeros((terms.shape[1], len(mean))), 0.0
    for sensor in np.flatnonzero(factor):
        present = np.isfinite(values[:, sensor])
        x, y = terms[present], values[present, sensor] - mean[sensor]
        trend[:, sensor] = np.linalg.solve(x.T @ x + 1e-6 * len(x) * np.eye(x.shape[1]), x.T @ y)
        best = max(best, float(1 - np.var(y - x @ trend[:, sensor]) / np.var(y)))
    return trend if best > 0.05 else none


def _limits(values: np.ndarray) -> np.ndarray:
    """[2, s] bounds well outside the bulk of each column, to keep faulty readings from setting the scale."""
    limits = np.zeros((2, values.shape[1]))
    for position, column in enumerate(spaced(values, 20_000).T):
        if len(present := column[np.isfinite(column)]):
            low, high = np.quantile(present, [0.02, 0.98])
            low, high = (low, high) if high > low else (present.min(), present.max())
            limits[:, position] = low - 1.5 * (high - low), high + 1.5 * (high - low)
    return limits
