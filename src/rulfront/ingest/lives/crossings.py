"""Lives that end when a signal crosses a limit, and the faulty readings that only seem to cross it."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulfront.ingest.layout import Layout
from rulfront.ingest.records import LifeRows, Records
from rulfront.ingest.rules import Threshold, parse_limit, share_of_way
from rulfront.notices import Notice, notice

# A dip has at most this many rows, and lies this many of the signal's usual steps from the readings on both sides.
_LONGEST_DIP, _JUMP = 5, 10
# A unit has recovered after this many good rows: more where it was past the limit for more than one.
_RECOVERED, _RECOVERED_LATER = 3, 6
# A record stops at the limit if it ends within these shares of the limit's value, and of the way there.
_NEAR, _NEAR_OF_WAY = 0.01, 0.1


@dataclass(frozen=True)
class _Path:
    """One life's readings: their sorted `rows`, how far each is `beyond` the limit, and whether it is `past` it."""

    rows: np.ndarray
    beyond: np.ndarray
    past: np.ndarray

    @property
    def usual_step(self) -> float:
        """0 for a flag or a count, whose every change is a jump."""
        steps = np.abs(np.diff(self.beyond[~self.past]))
        return float(np.quantile(steps, 0.75)) if len(steps) > 2 else 0.0

    @property
    def long_way_back(self) -> float:
        """A third of the way to the limit, and many usual steps; 0 where those cannot be told."""
        return float(self.usual_step and max(_JUMP * self.usual_step, -self.beyond.min() / 3))

    def crossings(self) -> list[tuple[int, int]]:
        """The start and stop of each run of readings past the limit."""
        edges = np.flatnonzero(np.diff(self.past, prepend=False, append=False)).tolist()
        return list(zip(edges[::2], edges[1::2], strict=True))

    def starts_again(self) -> bool:
        """Whether, short of the limit, it jumps a long way back and stays back."""
        good = self.beyond[: self.past.argmax()] if self.past.any() else self.beyond
        if len(good) < 8:
            return False
        threes = np.lib.stride_tricks.sliding_window_view(good, 3)
        fall = threes[:-3].min(axis=1) - threes[3:].max(axis=1)
        return bool(fall.max() > self.long_way_back > 0)

    def is_dip(self, start: int, stop: int) -> bool:
        """Whether this crossing is brief, and far from the readings on both sides of it."""
        jump = _JUMP * self.usual_step
        if not (jump and stop - start <= _LONGEST_DIP and stop < len(self.past)):
            return False
        return bool(self.beyond[start:stop].min() - self.beyond[[start - 1 if start else stop, stop]].max() > jump)

    def leaps_at(self, row: int) -> bool:
        """Whether it lands far past the limit there: by the whole way to it, or out of a calm stretch."""
        calm = np.abs(np.diff(self.beyond[max(row - 6, 0) : row])).max(initial=self.usual_step)
        far = min(max(_JUMP * self.usual_step, -self.beyond[0]), _JUMP * calm)
        return bool(self.usual_step and self.beyond[row] > far)

    def stays_good(self, start: int, count: int) -> bool:
        return start + count <= len(self.past) and not self.past[start : start + count].any()


def has_limit(records: Records, layout: Layout) -> bool:
    return bool(layout.fails_when) and all(map(records.has, layout.limit_signals))


def against_limit(records: Records, lives: list[LifeRows], layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """For the sorted rows: how far each is beyond the limit, NaN with no reading; and whether it is past it."""
    rule = parse_limit(layout.fails_when or "")
    signals = pd.DataFrame({name: records.numbers(name, readings=True) for name in layout.limit_signals})
    if isinstance(rule, Threshold):
        values = signals[rule.signal].to_numpy()
        return (values - rule.limit) * (1 if rule.rising else -1), rule.holds(values)
    starts = np.union1d(records.bounds, [life.rows.start for life in lives])
    latest = signals.groupby(np.searchsorted(starts, np.arange(len(signals)), "right")).ffill()

    def readings(name: str) -> np.ndarray:
        return np.where(signals.notna().any(axis=1), latest[name], np.nan)

    return share_of_way(rule, readings, layout.when_new) - 1, rule.truth(readings) == 1


def _paths(records: Records, lives: list[LifeRows], layout: Layout) -> list[_Path]:
    beyond, past = against_limit(records, lives, layout)
    present = (life.rows.start + np.flatnonzero(~np.isnan(beyond[life.rows])) for life in lives)
    return [_Path(rows, beyond[rows], past[rows]) for rows in present]


def without_dips(records: Records, lives: list[LifeRows], layout: Layout) -> Records:
    """Less the rows on which a signal jumps past its limit and straight back, as no wear does."""
    kept, dipped = np.ones(len(records.time), bool), []
    for life, path in zip(lives, _paths(records, lives, layout), strict=True):
        for start, stop in path.crossings():
            if not path.is_dip(start, stop):
                break
            kept[path.rows[start:stop]] = False
            dipped.append(life.id)
    if dipped:
        place = records.table.where(records.order[kept.argmin()])
        records.table.tell(notice("dips-left-out", place, units=list(dict.fromkeys(dipped)), rule=layout.fails_when))
    return records.keep(kept)


def doubts_about(records: Records, lives: list[LifeRows], layout: Layout) -> dict[str, str]:
    """By id, why a life that is short of the limit now may not be as well as it reads."""
    doubts = {}
    for life, path in zip(lives, _paths(records, lives, layout), strict=True):
        if life.failure is not None:
            continue
        latest_fall = -np.diff(path.beyond[-4:]).min(initial=0)
        if not all(path.is_dip(start, stop) for start, stop in path.crossings()):
            doubts[life.id] = f"met {layout.fails_when} earlier"
        elif path.starts_again() or (not path.past.any() and latest_fall > path.long_way_back > 0):
            doubts[life.id] = (
                f"{' or '.join(layout.limit_signals)} jumped back toward new (a faulty sensor, or a new part?)"
            )
    return doubts


def by_threshold(records: Records, lives: list[LifeRows], layout: Layout) -> list[LifeRows]:
    """A life ends at its first row past the threshold; later rows are dropped."""
    rule = layout.fails_when or ""
    limit = parsed.limit if isinstance(parsed := parse_limit(rule), Threshold) else 1.0
    if re.search(r"[<>=]\s*[-+]?[1-9]\d{0,2},\d{3}\s*$", rule):
        records.table.tell(notice("limit-with-comma", rule=rule, limit=limit))
    result = []
    # The ids of the lives whose endings are in doubt, by the code of the notice.
    doubts = defaultdict[str, list[str]](list)
    for life, path in zip(lives, _paths(records, lives, layout), strict=True):
        if path.starts_again():
            doubts["starts-again"].append(life.id)
        if not path.past.any():
            result.append(life)
            nearness = min(_NEAR * abs(limit), -_NEAR_OF_WAY * path.beyond[:1].sum())
            if len(path.rows) and -path.beyond[-1] < nearness:
                doubts["stopped-at-limit"].append(life.id)
            continue
        first, stop = path.crossings()[0]
        if first == 0:
            doubts["failed-from-start"].append(life.id)
            continue
        last = int(path.rows[first])
        time = float(records.time[last])
        result.append(replace(life, rows=slice(life.rows.start, last + 1), last=time, failure=time))
        if path.stays_good(stop, _RECOVERED if stop == first + 1 else _RECOVERED_LATER):
            doubts["came-back"].append(life.id)
        elif path.leaps_at(first):
            doubts["jumped"].append(life.id)
    for code, units in doubts.items():
        records.table.tell(notice(code, count=len(units), units=units, rule=rule))
    return result


def worth_telling(notices: list[Notice], lives: list[LifeRows]) -> list[Notice]:
    """Of the whole fleet's. In any fleet a running unit or two is near its limit."""
    many = max(3, sum(life.failure is None for life in lives) / 2)
    return [found for found in notices if found.code != "stopped-at-limit" or found.values["count"] >= many]
