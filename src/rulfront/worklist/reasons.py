"""Why a unit's forecast is short: the columns that, had they been as usual, would lengthen it most.

This asks the model only for forecasts, so it serves every predictor. It says what the model goes by, and not what is
broken.
"""

import numpy as np

from rulfront.features.scan import Scan
from rulfront.features.usual import Usual
from rulfront.fleet.fleet import Fleet, life_groups
from rulfront.ingest.layout import Layout
from rulfront.phrases import rough, singular
from rulfront.predictors.blend import columns_read
from rulfront.predictors.contract import Forecaster

_MOST_TRIED, _MOST_GIVEN = 8, 3
# A reason must lengthen the forecast by these shares of the cap, of its shortfall from the cap, and of the best's gain.
_OF_CAP, _OF_SHORTFALL, _OF_BEST = 0.005, 0.05, 0.25
# A present value is the mean over this share of the cap, and a present spread over this many rows.
_PRESENT, _SPREAD_ROWS = 0.04, 20
# A reading this share of the cap ago is no present value.
_STALE = 0.25
# A value is unusual beyond this many of its standard errors, and a spread at this many times the usual.
_BEYOND_NOISE, _ERRATIC = 2.5, 2.0


def reasons(forecaster: Forecaster, usual: Usual, fleet: Fleet, cap: float, layout: Layout) -> list[str]:
    """One text for each unit, at its last step."""
    columns, texts = np.array(columns_read(forecaster, usual.columns(fleet), len(fleet.settings)), int), []
    for units in map(fleet.take, life_groups(fleet)):
        present = _Present(usual, units, cap)
        sizes = present.sizes()[:, columns]
        tried = np.argsort(-sizes, axis=1, kind="stable")[:, :_MOST_TRIED]
        owner, place = np.nonzero(np.take_along_axis(sizes, tried, axis=1) > 0)
        rul, gains = forecaster.predict(units, units.lasts).rul, np.zeros(tried.shape)
        if len(owner):
            changed = usual.with_usual(units.take(owner), columns[tried[owner, place]])
            gains[owner, place] = forecaster.predict(changed, changed.lasts).rul - rul[owner]
        for unit, own in enumerate(gains):
            least = max(_OF_CAP * cap, _OF_SHORTFALL * (cap - rul[unit]), _OF_BEST * own.max(initial=0))
            strongest = [place for place in np.argsort(-own, kind="stable")[:_MOST_GIVEN] if own[place] >= least]
            texts.append("; ".join(present.text(unit, column, layout) for column in columns[tried[unit, strongest]]))
    return texts


class _Present:
    """How some units read now and when first seen, as z [units, sensors], and their mean loads [units, settings]."""

    def __init__(self, usual: Usual, fleet: Fleet, cap: float) -> None:
        self.usual, self.fleet = usual, fleet
        scan, owner, age = Scan(fleet), fleet.owner, fleet.age[:, None] / cap
        self.settings, z, self.condition = usual.normaliser.unclipped(scan)
        read = np.isfinite(z)
        self.last_read = np.maximum.reduceat(np.where(read, np.arange(len(z))[:, None], 0), fleet.firsts)
        latest = np.maximum.reduceat(np.where(read, age, -np.inf), fleet.firsts)
        earliest = np.minimum.reduceat(np.where(read, age, np.inf), fleet.firsts)
        self.is_fresh = age[fleet.lasts] - latest <= _STALE
        self.now, count = self._mean(z, read & (age >= latest[owner] - _PRESENT))
        self.is_mean, self.window = count > 1, _PRESENT * cap
        self.first, first_count = self._mean(z, read & (age <= earliest[owner] + _PRESENT))
        self.load, _ = self._mean(fleet.setting_values.astype(float), np.isfinite(fleet.setting_values))

        steps = np.abs(z - scan.previous("z", scan.filled("read", z)))
        steps[fleet.firsts] = np.nan
        so_far = read.cumsum(axis=0)
        self.jitter, taken = self._mean(
            steps, np.isfinite(steps) & (so_far[fleet.lasts][owner] - so_far < _SPREAD_ROWS - 1)
        )

        # A smooth signal's steps are drift and no noise, so the threshold stops at a fair share of the fleet's range.
        noises = _BEYOND_NOISE * usual.jitter / np.sqrt(np.maximum([count, first_count], 1))
        noise, first_noise = np.minimum(noises, np.where(usual.jitter < 0.5, 1.0, np.inf))
        self.off_level = np.abs(self.now - usual.level) > np.maximum(noise, 0.1)
        self.changed = np.abs(self.now - self.first) > np.maximum(np.hypot(noise, first_noise), 0.1)
        self.erratic = (usual.jitter > 0) & (taken >= _SPREAD_ROWS // 2) & (self.jitter > _ERRATIC * usual.jitter)

    def _mean(self, values: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's mean of the values that are `counted`, NaN where none is, and their number."""
        count = np.add.reduceat(counted.astype(int), self.fleet.firsts)
        total = np.add.reduceat(np.where(counted, values, 0), self.fleet.firsts)
        return total / np.where(count > 0, count, np.nan), count

    def sizes(self) -> np.ndarray:
        """[units, settings + sensors]: by how many of the fleet's standard deviations each is unusual, or 0."""
        usual = self.usual
        of_loads = np.abs(self.load - usual.load) * usual.normaliser.factor[: len(usual.load)]
        of_sensors = np.select(
            [~self.is_fresh, self.off_level, self.changed, self.erratic],
            [0, np.abs(self.now - usual.level), np.abs(self.now - self.first), self.jitter - usual.jitter],
        )
        return np.column_stack([np.where(of_loads > 0.1, of_loads, 0), of_sensors])

    def text(self, unit: int, column: int, layout: Layout) -> str:
        """Values are given for the operating condition of the sensor's last reading."""
        usual, name = self.usual, (*self.fleet.settings, *self.fleet.sensors)[column]
        offset, sensor = layout.offsets.get(name, 0.0), column - len(self.fleet.settings)
        if sensor < 0:
            load, typical = float(self.load[unit, column]), float(usual.load[column])
            return f"{name} {_against('high' if load > typical else 'low', 'mean', load + offset, typical + offset)}"
        last = self.last_read[unit, [sensor]]

        def reading(z: float) -> float:
            readings = usual.normaliser.readings_at(self.settings[last], self.condition[last], np.array(z, float))
            return offset + float(readings[0, sensor])

        now, first, level = map(reading, (self.now[unit, sensor], self.first[unit, sensor], usual.level[sensor]))
        what = _mean_over(self.window, layout.time_unit) if self.is_mean[unit, sensor] else "now"
        if self.off_level[unit, sensor]:
            return f"{name} {_against('high' if now > level else 'low', what, now, level)}"
        if self.changed[unit, sensor]:
            direction = f"{'up' if now > first else 'down'} from {_told_apart(first, now)[0]}"
            return f"{name} {_against(direction, what, now, level, abs(now - first))}"
        steps = (reading(jitter) - reading(0) for jitter in (self.jitter[unit, sensor], usual.jitter[sensor]))
        return "{} erratic (steps of {}, usually {})".format(name, *_told_apart(*steps))


def _mean_over(window: float, time_unit: str) -> str:
    return (
        "recent mean"
        if " " in time_unit
        else f"{rough(round(window) if window >= 2 else window)}-{singular(time_unit)} mean"
    )


def _against(direction: str, what: str, value: float, typical: float, least_gap: float = 0.0) -> str:
    shown, typical_shown = _told_apart(value, typical, least_gap)
    return f"{direction} ({what} {shown}, usually {typical_shown})"


def _told_apart(first: float, second: float, least_gap: float = 0.0) -> tuple[str, str]:
    """With the decimals that show two digits of their difference."""
    gap = max(abs(first - second), least_gap, 1e-10 * abs(first), 1e-12)
    decimals = max(1 - int(np.floor(np.log10(gap))), 0)
    return f"{first:z.{decimals}f}", f"{second:z.{decimals}f}"
