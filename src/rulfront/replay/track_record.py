"""Forecasts as they were stored, against what followed.

People act on a live list, so its riskiest units are taken out before they can fail. Each forecast therefore answers
only for the time that its unit really ran on, and expects its cumulative hazard over that time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rulfront.replay.findings import by_chance
from rulfront.replay.ledger import Ledger, Outcome, Period
from rulfront.replay.observed import ObservedLives
from rulfront.worklist.demand import horizons_of

_MOST_PERIODS, _MOST_LISTED = 12, 200
_LEAST_SURVIVAL = 1e-6
# A forecast answers for its unit until the cumulative hazard is this: by then, 95% would have failed.
_MOST_OF_ONE = 3


@dataclass(frozen=True)
class StoredList:
    """A past list's units in service. Times are on the record's clock.

    `rows` has unit, component, read_at, date, rul_low and rul_high, and `curves` the chances at `horizons_of` the cap.
    """

    label: Any
    rows: pd.DataFrame
    curves: np.ndarray
    cap: float
    usual_step: float

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        return {name: self.rows[name].to_numpy() for name in self.rows}


def track_record(
    lists: Sequence[StoredList], marks: pd.DataFrame, record: ObservedLives, lead_time: float, window: float
) -> dict[str, Any]:
    """`lists` are in order of time. `marks` has unit, component, read_at and the date of each advice to replace."""
    life_end, life_failed = record.lives["end"].to_numpy(), record.lives["failed"].to_numpy()
    next_date, periods, ranges = np.full(len(life_end), np.inf), list[dict[str, Any]](), np.zeros(4, int)
    for stored, life in reversed(list(zip(lists, _lives_on(lists, record), strict=True))):
        date = stored.columns["date"]
        known = (life >= 0) & (life_end[life] >= date)
        life, date = life[known], date[known]
        ran = np.minimum(next_date[life], life_end[life]) - date
        rates, edges = (
            _rates(stored.curves[known], stored.cap, stored.usual_step),
            np.append(0, horizons_of(stored.cap)),
        )
        followed = _followed_for(rates, edges, stored.usual_step)
        failed = life_failed[life] & (life_end[life] <= next_date[life]) & (ran > 0) & (ran <= followed * (1 + 1e-9))
        expected = float((rates * np.clip(np.minimum(ran, followed)[:, None] - edges[:-1], 0, np.diff(edges))).sum())
        periods.insert(0, {"from": stored.label, "expected": expected, "observed": int(failed.sum())})
        ranges += _ranges(
            {name: cells[known] for name, cells in stored.columns.items()},
            life_end[life] - date,
            life_failed[life],
            stored.cap,
        )
        next_date[life] = date
    expected = sum(period["expected"] for period in periods)
    return {
        "lists": len(lists),
        "expected_failures": expected,
        "observed_failures": sum(period["observed"] for period in periods),
        "periods": _grouped(periods),
        "ranges": dict(zip(("held", "failed_sooner", "lasted_longer", "taken_out"), ranges.tolist(), strict=True)),
        **_warnings(marks, record, np.isfinite(next_date), lead_time, window),
    }


def _lives_on(lists: Sequence[StoredList], record: ObservedLives) -> list[np.ndarray]:
    """For each list, its rows' lives."""
    if not lists:
        return []
    rows = {name: np.concatenate([one.columns[name] for one in lists]) for name in ("unit", "component", "read_at")}
    return np.split(record.life_of(pd.DataFrame(rows)), np.cumsum([len(one.rows) for one in lists])[:-1])


def _followed_for(rates: np.ndarray, edges: np.ndarray, step: float) -> np.ndarray:
    """[rows]: to the curve's reach, or to the end of the step in which a unit has added the most that one may.

    That time is known when the list is made, so to stop there biases nothing, and no one unit decides the verdict.
    """
    before = np.cumsum(rates * np.diff(edges), axis=1) - rates * np.diff(edges)
    time = np.clip((_MOST_OF_ONE - before) / np.maximum(rates, 1e-300), 0, np.diff(edges)).sum(axis=1)
    return np.minimum(np.ceil(time / step - 1e-9) * step, edges[-1])


def _rates(curves: np.ndarray, cap: float, step: float) -> np.ndarray:
    """[rows, intervals]: the failures to expect of each unit in a unit of time, while it runs."""
    edges = np.append(0, horizons_of(cap))
    cumulative = -np.log(np.maximum(1 - curves.astype(float), _LEAST_SURVIVAL))
    rate = np.diff(cumulative, prepend=0) / np.diff(edges)
    # A unit that has outlived its whole curve was certain to fail, and stays so.
    rate[:, 1:][cumulative[:, :-1] >= -np.log(_LEAST_SURVIVAL) - 1] = np.inf
    # Failures are seen a step at a time, and a unit can fail only once in each.
    return np.asarray(-np.expm1(-rate * step) / step)


def _ranges(rows: dict[str, np.ndarray], left: np.ndarray, failed: np.ndarray, cap: float) -> np.ndarray:
    """How many ranges held, began too late, ended too soon, or lost their units to a replacement.

    A range is judged only once its far end has passed. Otherwise the early failures would be all that is known.
    """
    if not len(left):
        return np.zeros(4, int)
    low, high, passed = rows["rul_low"], rows["rul_high"], _time_passed(rows["date"], left, failed)
    due = (high <= passed) & ((low > 0) | (high < 0.999 * cap))
    sooner, longer = failed & (left < low), (left > high) & (high < 0.999 * cap)
    taken_out = ~failed & ~longer & (left < high)
    held = ~(sooner | longer | taken_out)
    return np.array([(due & outcome).sum() for outcome in (held, sooner, longer, taken_out)])


def _time_passed(dates: np.ndarray, left: np.ndarray, failed: np.ndarray) -> float:
    """Since the list. Units that count their own ages share no date, so it is how far the usual one has got."""
    share_a_date = np.ptp(dates) == 0
    return float(left.max() if share_a_date or failed.all() else np.median(left[~failed]))


def _warnings(
    marks: pd.DataFrame, record: ObservedLives, listed: np.ndarray, lead: float, window: float
) -> dict[str, Any]:
    """What became of the lives that were `listed`, in the words of a replay."""
    firsts = marks["date"].groupby(record.life_of(marks)).min() if len(marks) else pd.Series(dtype=float)
    marked = firsts.reindex(range(len(record.lives)), fill_value=np.inf).to_numpy(float)
    ledger = Ledger(
        record.lives[listed], marked[listed], Period(np.array([record.end - window]), record.end, lead, window)
    )
    lives = ledger.lives.assign(warning=ledger.warning, outcome=ledger.outcome)
    names = {Outcome.CAUGHT: "caught", Outcome.MISSED: "missed", Outcome.FALSE_PULL: "marked too early"}
    failures = lives[lives["failed"]].sort_values("end", ascending=False)
    return {
        "caught": ledger.count(Outcome.CAUGHT),
        "missed": ledger.count(Outcome.MISSED),
        "too_early": ledger.count(Outcome.FALSE_PULL),
        "unresolved": ledger.count(Outcome.UNRESOLVED),
        "failed": len(failures),
        "lead_time": lead,
        "window": window,
        "failures": [
            {
                "unit": life.unit,
                "component": life.component,
                "failed": life.end,
                "warning_time": None if np.isnan(life.warning) else life.warning,
                "outcome": names[life.outcome],
            }
            for life in failures.head(_MOST_LISTED).itertuples()
        ],
    }


def _grouped(periods: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Into few enough for a chart. A list that nothing has followed yet is left out."""
    while periods and not (periods[-1]["expected"] or periods[-1]["observed"]):
        periods = periods[:-1]
    size, grouped = max(-(-len(periods) // _MOST_PERIODS), 1), []
    for start in range(0, len(periods), size):
        expected, observed = (
            sum(one[key] for one in periods[start : start + size]) for key in ("expected", "observed")
        )
        grouped.append(periods[start] | {"expected": expected, "range": by_chance(expected), "observed": observed})
    return grouped
