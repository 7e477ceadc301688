"""Readings that are no measure of wear: an error code, another unit of measure, or a machine that stands still."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from rulfront.fleet.conditions import spaced, standardise
from rulfront.fleet.fleet import Fleet
from rulfront.ingest.layout import Layout
from rulfront.notices import Notice, notice

_SAMPLE = 200_000
# A sensor has shifted if it jumps by this many of its usual changes, in this share of the units that were being read.
_JUMP, _TOGETHER, _FEWEST = 10, 0.7, 3
# Another unit of measure changes a level by more than this share of it.
_RESCALED = 0.3
# A level that is this many times its spread has dropped to nothing at this share of it.
_STEADY, _NOTHING = 4, 0.1
# A machine stands still where this share of such levels do.
_MOST = 0.6
_RARE = 0.01


def error_codes(columns: Iterable[tuple[str, np.ndarray]], trusted: Collection[str]) -> list[Notice]:
    found = []
    for name, values in columns:
        values = spaced(values, _SAMPLE)
        if name not in trusted and (code := _error_code(values)) is not None:
            share, answers = float(np.mean(values == code)), {"missing": [f"{code:g}"]}
            found.append(notice("error-code", name, value=code, share=share, answers=answers))
    return found


def _error_code(column: np.ndarray) -> float | None:
    """A value such as -9999 that recurs, far from all the rest. However common it is, it is no reading."""
    column = column[np.isfinite(column)]
    for value in (column.min(), column.max()) if len(column) else ():
        if re.fullmatch(r"-1|-?(99+(\.9+)?|888+|3276[78]|255|65535|1e\+\d+)", f"{value:g}"):
            rest = np.unique(column[column != value])
            if len(rest) >= 9 and (column == value).sum() > 2 and np.abs(rest - value).min() > 2 * np.ptp(rest):
                return float(f"{value:g}")
    return None


def level_shifts(fleet: Fleet, layout: Layout, trusted: Collection[str]) -> list[Notice]:
    """A sensor that jumps in the whole fleet at one time, and never again reads as it did."""
    if not layout.clock:
        return []
    fleet = fleet.take(spaced(np.arange(len(fleet)), max(50, int(_SAMPLE / fleet.lengths.mean()))))
    times, within, found = fleet.times(), np.diff(fleet.owner) == 0, []
    for name, values in zip(layout.table_sensors, fleet.readings.T, strict=False):
        changes = np.where(within, np.abs(np.diff(values)), np.nan)
        moved = changes[changes > 0]
        if name in trusted or not len(moved):
            continue
        if len(jumps := np.flatnonzero(changes > _JUMP * np.median(moved))) < _FEWEST:
            continue
        # The time that the most jumps span.
        begins, ends = np.sort(times[jumps]), np.sort(times[jumps + 1])
        spanning = np.searchsorted(begins, ends) - np.searchsorted(ends, ends)
        time, count = ends[spanning.argmax()], int(spanning.max())
        being_read = np.count_nonzero(np.isfinite(changes) & (times[:-1] < time) & (times[1:] >= time))
        if count < max(_FEWEST, _TOGETHER * being_read) or len(set(fleet.assets)) < _FEWEST:
            continue
        before, after = (np.nanquantile(values[side], [0.05, 0.5, 0.95]) for side in (times < time, times >= time))
        levels = {"before": float(before[1]), "after": float(after[1])}
        is_apart = max(after[0] - before[2], before[0] - after[2]) > _JUMP / 2 * np.median(moved)
        is_rescaled = abs(after[1] - before[1]) > _RESCALED * min(map(abs, levels.values()))
        if is_apart and is_rescaled and name not in layout.offsets and len(np.unique(times[times >= time])) > 1:
            shown = layout.shown_time(np.array([time])).tolist()[0]
            found.append(notice("level-shift", name, count=count, time=shown, answers={"ignore": [name]}, **levels))
    return found


@dataclass(frozen=True)
class Stillness:
    """The `steps` in which these `sensors` drop to nothing together. The `rule` holds in the others."""

    sensors: list[str]
    steps: np.ndarray
    rule: str

    @staticmethod
    def of(fleet: Fleet, layout: Layout) -> "Stillness | None":
        readings = fleet.readings[:, : len(layout.table_sensors)]
        if layout.running_when or layout.read_when or readings.shape[1] < 2:
            return None
        sample = np.ma.masked_invalid(spaced(readings, 5000))
        level = np.ma.median(sample, axis=0).filled(0)
        spread = np.ma.median(np.abs(sample - level), axis=0).filled(0)
        steady = np.flatnonzero((level > _STEADY * spread) & (spread > 0))
        dropped = np.column_stack(
            [np.zeros(len(readings), bool), *(np.abs(readings[:, i]) < _NOTHING * level[i] for i in steady)]
        )
        steps = np.flatnonzero(dropped.sum(axis=1) >= max(2, _MOST * len(steady)))
        # A rare dropout does no more harm than any wild reading.
        stand_alone = np.isin(steps + 1, steps).sum() <= len(steps) / 4 and not np.isin(steps, fleet.lasts).all()
        if not len(steps) or (stand_alone and len(steps) < _RARE * len(readings)):
            return None
        dropped = dropped[:, 1:]
        telling = steady[(2 * dropped[steps].sum(axis=0) - dropped.sum(axis=0)).argmax()]
        names = [fleet.sensors[i] for i in steady[dropped[steps].mean(axis=0) > 0.5]]
        name = fleet.sensors[telling] if fleet.sensors[telling].isidentifier() else f'"{fleet.sensors[telling]}"'
        return Stillness(names, steps, f"{name}>{float(f'{_NOTHING * level[telling]:.2g}'):g}")

    def settled(self, fleet: Fleet, layout: Layout) -> Layout | None:
        """With the rule, where it matters little whether these steps added wear: they end records, or stand alone."""
        goes_on = np.isin(self.steps + 1, self.steps)
        if (np.isin(self.steps, fleet.lasts) | goes_on).all():
            return layout.but(running_when=self.rule)
        return (
            layout.but(read_when=self.rule)
            if goes_on.mean() < 0.25 and len(self.steps) < 0.15 * len(fleet.age)
            else None
        )

    def question(self) -> Notice:
        evidence = {"sensors": self.sensors, "rows": len(self.steps), "rule": self.rule}
        return notice("looks-idle", answers={"running_when": self.rule}, **evidence)


def failed_look_more_worn(fleet: Fleet) -> bool:
    """Whether most of the lives that failed moved further from their beginnings than most of the others."""
    if fleet.failed.all() or not fleet.failed.any():
        return False
    change = np.nan_to_num(
        (fleet.readings[fleet.lasts] - fleet.readings[fleet.firsts]) * standardise(spaced(fleet.readings))[1]
    )
    distance = np.abs(change).sum(axis=1)
    others = np.sort(distance[~fleet.failed])
    return bool(np.searchsorted(others, distance[fleet.failed]).mean() > 0.8 * len(others))
