"""Every column of a fleet on one scale, and the health indices mixed from them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rulfront.features.health_index import fit_indices, project
from rulfront.features.loads import switching
from rulfront.features.normaliser import Normalised, Normaliser
from rulfront.features.scan import Scan, jumps
from rulfront.fleet.conditions import spaced
from rulfront.fleet.fleet import Fleet

# A signal is compressed from about this many spreads from its middle.
KNEE = 3.0
_MOST_INDICES = 4
# Indices are kept if the best is this many times less noisy than any one sensor, as on C-MAPSS.
_INDEX_GAIN = 2.0
_SAVED_AS = ("switches", "middle", "spread", "projections")


@dataclass(frozen=True)
class Signals:
    """k settings, s sensors and p health indices, in that order.

    Only the settings at `switches` are removed from the sensors. A setting that is fixed for a unit's life is not:
    under a heavy load a sensor may read worse because the unit is.
    """

    normaliser: Normaliser
    switches: np.ndarray
    middle: np.ndarray  # [k + s]
    spread: np.ndarray  # [k + s]
    projections: np.ndarray  # [conditions, s, p]

    @staticmethod
    def fit(fleet: Fleet) -> "Signals":
        switches = np.flatnonzero(switching(fleet))
        normaliser = Normaliser.fit(_with_settings(fleet, switches))
        _, z, condition = normaliser.unclipped(Scan(_with_settings(fleet, switches)))
        values = np.column_stack([fleet.setting_values, z])
        middle, spread = middle_and_spread(values)
        sensors = ((values - middle) / spread)[:, len(fleet.settings) :]
        steps = _steps(sensors, condition, Scan(fleet))
        projections = fit_indices(steps, fleet.lengths, len(normaliser.places))[:, :, :_MOST_INDICES]
        if _noise(steps.z, fleet.lengths) <= _INDEX_GAIN * _noise(project(steps, projections), fleet.lengths):
            projections = projections[:, :, :0]
        return Signals(normaliser, switches, middle, spread, projections.astype(float))

    @staticmethod
    def from_arrays(arrays: Mapping[str, np.ndarray]) -> "Signals":
        return Signals(Normaliser.from_arrays(arrays, "normaliser."), *(arrays[f"signals.{n}"] for n in _SAVED_AS))

    def to_arrays(self) -> dict[str, np.ndarray]:
        parts = self.switches, self.middle, self.spread, self.projections
        own = {f"signals.{name}": values for name, values in zip(_SAVED_AS, parts, strict=True)}
        return self.normaliser.to_arrays("normaliser.") | own

    @property
    def settings(self) -> int:
        return len(self.middle) - self.projections.shape[1]

    def names(self, fleet: Fleet) -> list[str]:
        indices = (f"health index {number + 1}" for number in range(self.projections.shape[2]))
        return [*fleet.settings, *fleet.sensors, *indices]

    def of(self, scan: Scan) -> np.ndarray:
        """[n, k + s + p], compressed. A missing value is the one before it, or the fleet's middle."""
        fleet = scan.fleet
        _, z, condition = self.normaliser.unclipped(scan.over(_with_settings(fleet, self.switches)))
        distances = (np.column_stack([fleet.setting_values, z]) - self.middle) / self.spread
        values = scan.zero_filled("signals", compressed(distances, KNEE))
        indices = np.empty((len(values), self.projections.shape[2]))
        for label, projection in enumerate(self.projections):
            indices[condition == label] = values[condition == label, self.settings :] @ projection
        return np.column_stack([values, indices])


def compressed(values: np.ndarray, knee: float) -> np.ndarray:
    """Nearly unchanged up to the knee, and growing as a logarithm beyond."""
    return knee * np.arcsinh(values / knee)


def middle_and_spread(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and its sd as the bulk shows it. A column that is mostly one value gets its plain sd."""
    sample = spaced(values, 20_000)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        low, middle, high = np.nanquantile(sample, [0.1, 0.5, 0.9], axis=0)
        spread = np.where(high - low > 1e-6 * np.nanstd(sample, axis=0), (high - low) / 2.5, np.nanstd(values, axis=0))
    return np.nan_to_num(middle), np.where(spread > 0, spread, 1)


def _steps(sensors: np.ndarray, condition: np.ndarray, scan: Scan) -> Normalised:
    values = scan.zero_filled("signals", compressed(sensors, KNEE))
    return Normalised(values - values.mean(axis=0), sensors[:, :0], condition, sensors)


def _noise(values: np.ndarray, lengths: np.ndarray) -> float:
    """The share of the smoothest column's variance that is step-to-step noise. Less than 1% counts as 1%."""
    changes, variance = jumps(values, lengths), values.var(axis=0)
    shares = np.square(changes).sum(axis=0)[variance > 0] / max(2 * len(changes), 1) / variance[variance > 0]
    return max(float(shares.min(initial=1)), 0.01)


def _with_settings(fleet: Fleet, positions: np.ndarray) -> Fleet:
    if len(positions) == len(fleet.settings):
        return fleet
    return fleet.but(
        setting_values=fleet.setting_values[:, positions], settings=tuple(fleet.settings[i] for i in positions)
    )
