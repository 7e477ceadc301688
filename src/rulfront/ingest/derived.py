"""Sensors that no table has: extremes of averaged rows, the nearest of several limits, and the plant's alarm rule."""

import numpy as np
import pandas as pd

from rulfront.fleet.fleet import Fleet
from rulfront.ingest.layout import LIMIT_SIGNAL, RULE_SIGNAL, Layout
from rulfront.ingest.rules import LatestValues, parse_limit, parse_rule, share_of_way, signals_in, thresholds_in
from rulfront.notices import Notice, notice
from rulfront.tables.header import key

# An extreme is kept if in some steps it is this many times its median. That of plain noise stays well under it.
_BURST = 3.0
# "Some" is this many, which one glitch cannot supply.
_FEWEST_BURSTS = 3
# The steps of noise that pass for bursts all the same are at most this share.
_BY_CHANCE = 1e-4
_FEWEST_ROWS = 6


def with_all_extremes(layout: Layout, rows_a_step: float) -> Layout:
    """Where steps average so many rows that a burst would be lost in the mean."""
    if not layout.step or rows_a_step < _FEWEST_ROWS:
        return layout
    names = {*layout.sensors, *layout.settings}
    sensors = tuple(name for name in layout.sensors if not {f"{name} peak", f"{name} dip"} & names)
    tried = layout.but(peaks=sensors, dips=sensors)
    return tried.but(sensors=(*layout.sensors, *tried.extremes))


def with_telling_extremes(fleet: Fleet, layout: Layout) -> tuple[Fleet, Layout]:
    """Without the extremes that hold no more than noise, which would only slow and blur the models."""
    if not layout.extremes:
        return fleet, layout

    def has_bursts(name: str) -> bool:
        sizes = fleet.readings[:, fleet.sensors.index(name)]
        sizes = sizes[np.isfinite(sizes)]
        return len(sizes) > 0 and (sizes > _BURST * np.median(sizes)).sum() >= _FEWEST_BURSTS + _BY_CHANCE * len(sizes)

    peaks = tuple(name for name in layout.peaks if has_bursts(f"{name} peak"))
    dips = tuple(name for name in layout.dips if has_bursts(f"{name} dip"))
    kept = layout.but(peaks=peaks, dips=dips)
    kept = kept.but(sensors=(*layout.table_sensors, *kept.extremes))
    return fleet.with_channels(kept.sensors, fleet.settings), kept


def infer_rule_signal(rule: str | None, layout: Layout, notices: list[Notice]) -> Layout:
    if rule is None:
        return layout
    channels = set(map(key, (*layout.setting_names, *layout.sensors)))
    if others := [name for name in signals_in(parse_rule(rule)) if key(name) not in channels]:
        notices.append(notice("rule-no-input", columns=others))
        return layout
    return layout if key(RULE_SIGNAL) in channels else layout.but(rule=rule, sensors=(*layout.sensors, RULE_SIGNAL))


def infer_limit_signal(layout: Layout) -> Layout:
    """Where --fails-when has several comparisons, all of which read sensors or settings."""
    channels = set(map(key, (*layout.settings, *layout.sensors)))
    if not layout.when_new or not channels.issuperset(map(key, layout.limit_signals)):
        return layout
    return layout.but(has_limit_signal=True, sensors=(*layout.sensors, LIMIT_SIGNAL))


def with_limit_signal(fleet: Fleet, layout: Layout) -> Fleet:
    if not (layout.has_limit_signal and layout.fails_when):
        return fleet
    readings = _readings_of(fleet, layout)

    def latest(signal: str) -> np.ndarray:
        return pd.Series(readings(signal)).groupby(fleet.owner).ffill().to_numpy()

    is_read = np.any([np.isfinite(readings(signal)) for signal in layout.limit_signals], axis=0)
    share = share_of_way(parse_limit(layout.fails_when), latest, layout.when_new)
    return _with_sensor(fleet, LIMIT_SIGNAL, np.where(is_read, share, np.nan))


def nearest_limits(fleet: Fleet, layout: Layout) -> list[str]:
    """[lives]: the signal that is furthest on the way to its limit, at the last step."""
    thresholds, readings = (
        thresholds_in(parse_limit(layout.fails_when or "")),
        _readings_of(fleet.keep(fleet.lasts), layout),
    )
    shares = np.nan_to_num([share_of_way(one, readings, layout.when_new) for one in thresholds], nan=-np.inf)
    return [thresholds[position].signal for position in shares.argmax(axis=0)]


def with_rule(fleet: Fleet, layout: Layout) -> Fleet:
    """With 1 at each step where the rule holds, 0 where it does not, and NaN where its readings are missing."""
    if layout.rule is None:
        return fleet
    truth = parse_rule(layout.rule).truth(_readings_of(fleet, layout))
    return _with_sensor(fleet, RULE_SIGNAL, np.where(truth == 0.5, np.nan, truth))


def _readings_of(fleet: Fleet, layout: Layout) -> LatestValues:
    columns = zip((*fleet.settings, *fleet.sensors), (*fleet.setting_values.T, *fleet.readings.T), strict=True)
    by_key = {key(name): (name, values) for name, values in columns}

    def readings(signal: str) -> np.ndarray:
        name, values = by_key[key(signal)]
        return values + np.float64(layout.offsets[name]) if name in layout.offsets else values

    return readings


def _with_sensor(fleet: Fleet, name: str, values: np.ndarray) -> Fleet:
    return fleet.but(
        sensors=(*fleet.sensors, name), readings=np.column_stack([fleet.readings, values.astype(np.float32)])
    )
