"""Lives that end when a signal crosses a limit, and the faulty readings that only seem to cross it."""

import operator
import re
from dataclasses import dataclass, replace

import numpy as np

from rulfront.errors import InputError
from rulfront.notices import notice
from rulfront.readers.records import LifeRows, Records

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
# A dip has at most this many rows, and lies this many of the signal's usual steps from the readings on both sides.
_LONGEST_DIP, _JUMP = 5, 10
# A unit has recovered after this many good rows: more where it was past the limit for more than one.
_RECOVERED, _RECOVERED_LATER = 3, 6
# A record stops at the limit if it ends within these shares of the limit's value, and of the way there.
_NEAR, _NEAR_OF_WAY = 0.01, 0.1


def parse_threshold(rule: str) -> tuple[str, str, float]:
    match = re.fullmatch(r"\s*(.+?)\s*(<=|>=|<|>)\s*([-+]?\d*[.,]?\d+(?:[eE][-+]?\d+)?)\s*", rule)
    if match is None:
        raise InputError(f"--fails-when '{rule}' is not understood. Write it as 'capacity<1.4' or 'vibration>=7'.")
    return match[1], match[2], float(match[3].replace(",", "."))


def past_threshold(records: Records, rule: str) -> np.ndarray:
    column, comparison, limit = parse_threshold(rule)
    return np.asarray(_COMPARISONS[comparison](records.numbers(column, readings=True), limit))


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

    def crossings(self) -> list[tuple[int, int]]:
        """The start and stop of each run of readings past the limit."""
        edges = np.flatnonzero(np.diff(self.past, prepend=False, append=False)).tolist()
        return list(zip(edges[::2], edges[1::2], strict=True))

    def starts_again(self) -> bool:
        """Whether, short of the limit, it jumps back by a third of the way there and stays back."""
        good = self.beyond[: self.past.argmax()] if self.past.any() else self.beyond
        if len(good) < 8:
            return False
        threes = np.lib.stride_tricks.sliding_window_view(good, 3)
        fall = threes[:-3].min(axis=1) - threes[3:].max(axis=1)
        return bool(self.usual_step and fall.max() > max(_JUMP * self.usual_step, -good.min() / 3))

    def stays_good(self, start: int, count: int) -> bool:
        return start + count <= len(self.past) and not self.past[start : start + count].any()


def _paths(records: Records, lives: list[LifeRows], rule: str) -> list[_Path]:
    column, comparison, limit = parse_threshold(rule)
    values = records.numbers(column, readings=True)
    beyond, past = (values - limit) * (1 if ">" in comparison else -1), _COMPARISONS[comparison](values, limit)
    present = (life.rows.start + np.flatnonzero(~np.isnan(values[life.rows])) for life in lives)
    return [_Path(rows, beyond[rows], past[rows]) for rows in present]


def without_dips(records: Records, lives: list[LifeRows], rule: str) -> Records:
    """Less the rows on which a signal jumps past its limit and straight back, as no wear does."""
    kept, dipped = np.ones(len(records.time), bool), []
    for life, path in zip(lives, _paths(records, lives, rule), strict=True):
        jump = _JUMP * path.usual_step
        for start, stop in path.crossings():
            if not (jump and stop - start <= _LONGEST_DIP and path.stays_good(stop, 2)):
                break
            if path.beyond[start:stop].min() - path.beyond[[start - 1 if start else stop, stop]].max() <= jump:
                break
            kept[path.rows[start:stop]] = False
            dipped.append(life.id)
    if dipped:
        place = records.table.where(records.order[kept.argmin()])
        records.table.tell(notice("dips-left-out", place, units=list(dict.fromkeys(dipped)), rule=rule))
    return records.keep(kept)


def by_threshold(records: Records, lives: list[LifeRows], rule: str) -> list[LifeRows]:
    """A life ends at its first row past the threshold; later rows are dropped."""
    result, stillborn, recovered, jumped, stopped, renewed = [], [], [], [], [], []
    for life, path in zip(lives, _paths(records, lives, rule), strict=True):
        if path.starts_again():
            renewed.append(life.id)
        if not path.past.any():
            result.append(life)
            nearness = min(_NEAR * abs(parse_threshold(rule)[2]), -_NEAR_OF_WAY * path.beyond[:1].sum())
            if len(path.rows) and -path.beyond[-1] < nearness:
                stopped.append(life.id)
            continue
        first, stop = path.crossings()[0]
        if first == 0:
            stillborn.append(life.id)
            continue
        last = int(path.rows[first])
        result.append(replace(life, rows=slice(life.rows.start, last + 1), failure=float(records.time[last])))
        if path.stays_good(stop, _RECOVERED if stop == first + 1 else _RECOVERED_LATER):
            recovered.append(life.id)
        elif path.beyond[first] > max(_JUMP * path.usual_step, -path.beyond[0]) and path.usual_step:
            jumped.append(life.id)
    if not result:
        raise InputError(f"{records.table.source}: every unit starts with {rule}. Check --fails-when.")
    # In any fleet a running unit or two is near its limit.
    if len(stopped) < max(3, sum(life.failure is None for life in result) / 2):
        stopped = []
    doubts = {
        "failed-from-start": stillborn,
        "starts-again": renewed,
        "came-back": recovered,
        "jumped": jumped,
        "stopped-at-limit": stopped,
    }
    for code, units in doubts.items():
        if units:
            records.table.tell(notice(code, count=len(units), units=units, rule=rule))
    return result
