"""What a fleet's readings are usually like, and a unit's record as it would be with one column as usual."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rulfront.features.glitches import jump_limits
from rulfront.features.loads import loads
from rulfront.features.normal import Normal
from rulfront.features.normal_fit import Watching, fit_normal
from rulfront.features.normaliser import Normaliser
from rulfront.features.scan import Scan, jumps
from rulfront.fleet.conditions import spaced
from rulfront.fleet.fleet import Fleet
from rulfront.metrics import Scale

_MOST_ROWS, _MOST_WATCHED = 200_000, 500_000


@dataclass(frozen=True)
class Usual:
    """Of units in good health: each sensor's median z, the `level`, and its mean change from step to step.

    `load` is the median of each setting that is a load, and NaN for the others. `seen` [2, sensors] bounds the z of
    nearly all the training readings, of any health. A reading that jumps past its `jump_limits` [sensors] is in doubt.
    `normal` raises the alerts. A fleet with no sensors has none, nor has a study from before there were alerts.
    """

    normaliser: Normaliser
    level: np.ndarray
    jitter: np.ndarray
    load: np.ndarray
    seen: np.ndarray
    jump_limits: np.ndarray
    normal: Normal | None

    @staticmethod
    def fit(fleet: Fleet, cap: float, watching: Watching) -> "Usual":
        """The wear that every life shows sets the limits of what is normal, and so raises no alert."""
        normaliser = Normaliser.fit(fleet)
        sample = fleet.take(spaced(np.arange(len(fleet)), max(20, int(_MOST_ROWS / fleet.lengths.mean()))))
        _, z, _ = normaliser.unclipped(Scan(sample))
        remaining = sample.remaining
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            seen = np.nan_to_num(np.nanquantile(z, [0.0005, 0.9995], axis=0))
            z[remaining < min(cap, np.quantile(remaining, 0.75))] = np.nan
            level, jitter = np.nanmedian(z, axis=0), np.nanmean(np.abs(jumps(z, sample.lengths)), axis=0)
            medians = [np.nanquantile(column, 0.5, method="lower") for column in sample.setting_values.T]
        load = np.where(loads(sample), medians, np.nan)
        few = sample.take(
            spaced(np.arange(len(sample)), max(20, int(_MOST_WATCHED / sample.readings.size * len(sample))))
        )
        healthy = ~few.failed[few.owner] | (few.remaining > Scale(cap).critical)
        normal = fit_normal(few, healthy, watching, screened=bool(fleet.failed.any()))
        return Usual(normaliser, np.nan_to_num(level), np.nan_to_num(jitter), load, seen, jump_limits(fleet), normal)

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray], prefix: str) -> "Usual":
        """Where a file has only the normaliser, the mean over all steps stands in for good health."""
        normaliser = Normaliser.from_arrays(arrays, prefix)
        level, jitter = arrays.get(f"{prefix}healthy", np.zeros((2, len(normaliser.steady))))
        load = arrays.get(f"{prefix}load", np.full(len(normaliser.held), np.nan))
        seen = arrays.get(f"{prefix}seen", 0 * normaliser.bounds)
        limits = arrays.get(f"{prefix}jumps", np.full(len(level), np.inf))
        normal = Normal.from_arrays(arrays, f"{prefix}normal.") if f"{prefix}normal.limits" in arrays else None
        return Usual(normaliser, level, jitter, load, seen, limits, normal)

    def to_arrays(self, prefix: str) -> dict[str, np.ndarray]:
        own = {
            f"{prefix}healthy": np.array([self.level, self.jitter]),
            f"{prefix}load": self.load,
            f"{prefix}seen": self.seen,
            f"{prefix}jumps": self.jump_limits,
        }
        return (
            self.normaliser.to_arrays(prefix) | own | (self.normal.to_arrays(f"{prefix}normal.") if self.normal else {})
        )

    def columns(self, fleet: Fleet) -> list[int]:
        """The positions, among the settings and then the sensors, of those that can be made usual."""
        # The 0/1 columns of a text condition have no value that is usual by itself.
        numeric = np.array(["=" not in name for name in fleet.settings], bool)
        return np.flatnonzero(np.append(np.isfinite(self.load) & numeric, self.normaliser.scale.any(axis=0))).tolist()

    def with_usual(self, fleet: Fleet, columns: np.ndarray) -> Fleet:
        """Each life with its one of `columns` [lives] as usual throughout its record."""
        normaliser, count, scan = self.normaliser, len(fleet.settings), Scan(fleet)
        settings, condition = normaliser.locate(scan)
        column, readings, setting_values = columns[fleet.owner], fleet.readings.copy(), fleet.setting_values.copy()
        for sensor in np.unique(columns[columns >= count]) - count:
            steps = np.flatnonzero(column == count + sensor)
            # A reading that never moved would be as unusual as any.
            z = self.level[sensor] + self.jitter[sensor] * np.where(scan.numbers[steps, None] % 2, 0.5, -0.5)
            readings[steps, sensor] = normaliser.readings_at(settings[steps], condition[steps], z, [sensor])[:, 0]
        if len(steps := np.flatnonzero(column < count)):
            # The sensors move with the load, and keep their own z.
            _, z, _ = normaliser.unclipped(Scan(fleet.keep(steps)))
            setting_values[steps, column[steps]] = self.load[column[steps]]
            located = normaliser.locate(Scan(fleet.but(setting_values=setting_values).keep(steps)))
            readings[steps] = normaliser.readings_at(*located, z)
        names = np.array([f"{one} {name}" for one, name in zip(columns.tolist(), fleet.ids, strict=True)], object)
        return fleet.but(ids=names, setting_values=setting_values, readings=readings)
