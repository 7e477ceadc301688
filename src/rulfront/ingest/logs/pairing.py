"""From one part's work orders to its timeline: a breakdown may have several orders, and an outage two ends."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping

import numpy as np
import pandas as pd
import scipy

from rulfront.fleet.cap import rounded
from rulfront.ingest.layout import PER_DAY, Entry, Layout

# By default, the orders of one repair lie within this share of the usual time between repairs, and within a week.
_REPAIR_SHARE, _REPAIR_DAYS = 0.1, 7
# A replacement may end an outage if it follows the failure within this share of the usual time between failures.
_OUTAGE_SHARE = 0.3
_PART = ["asset", "component"]
_IN_ORDER = ("failure", "replacement", "repair", "restored", "retired")


def usual_window(orders: pd.DataFrame, usual_record: float, layout: Layout) -> float:
    gaps = orders.drop_duplicates().sort_values("time").groupby([*_PART, "kind"])["time"].diff().dropna()
    return _as_window(float(gaps.median()) if len(gaps) else usual_record, layout)


def _as_window(usual_gap: float, layout: Layout) -> float:
    window = _REPAIR_SHARE * usual_gap
    if layout.date_unit:
        window = min(window, _REPAIR_DAYS * PER_DAY[layout.date_unit])
    return rounded(window) if window > 0 else 0.0


def _after_failures(orders: pd.DataFrame) -> pd.DataFrame:
    """For each failure that another order follows: that one's `kind`, and the `gap` to it."""
    ordered = orders.drop_duplicates().sort_values(["time", "kind"])
    following = ordered.groupby(_PART)[["time", "kind"]].shift(-1)
    pairs = following.assign(gap=following["time"] - ordered["time"])
    return pairs[ordered["kind"] == "failure"].dropna()


def _usual_gap(orders: pd.DataFrame) -> float:
    """Between failures: that in which a moment picked at random usually lies, which a few short ones do not move."""
    gaps = np.sort(_after_failures(orders[orders["kind"] == "failure"])["gap"].to_numpy(float))
    return float(gaps[np.searchsorted(np.cumsum(gaps), gaps.sum() / 2)]) if len(gaps) else 0.0


def follow_up_window(orders: pd.DataFrame, layout: Layout) -> float:
    """Or 0, unless failures follow failures at once far more often than a little later, as new ones would not."""
    window, gaps = _as_window(_usual_gap(orders), layout), _after_failures(orders[orders["kind"] == "failure"])["gap"]
    soon, later = int((gaps <= window).sum()), int(((gaps > window) & (gaps <= 5 * window)).sum())
    stand_alone = len(gaps) >= 10 and not ((gaps > window) & (gaps <= 3 * window)).any()
    are_many = soon > later and scipy.stats.binom.sf(soon - 1, soon + later, 0.25) < 0.003
    return window if soon and (stand_alone or are_many) else 0.0


def longest_outage(orders: pd.DataFrame, last_read: pd.Series, layout: Layout) -> float | None:
    """None unless the logs say when most units came back: in so many words, or by a replacement soon after."""
    pairs = _after_failures(orders)
    ends = pairs["kind"] == "restored"
    if (orders["kind"] == "restored").any():
        longest = float(pairs["gap"][ends].to_numpy().max(initial=0))
        last = orders.sort_values("time").drop_duplicates(_PART, keep="last").query("kind == 'failure'")
        never_ended = (last["asset"].map(last_read).astype(float) - last["time"] > 2 * longest).sum()
        never_ended += ((pairs["kind"] == "failure") & (pairs["gap"] > 2 * longest)).sum()
        return longest if ends.sum() >= never_ended else None
    ends = (pairs["kind"] == "replacement") & (pairs["gap"] > 0) & (pairs["gap"] <= _OUTAGE_SHARE * _usual_gap(orders))
    return float(pairs["gap"][ends].max()) if len(layout.logs) == 1 and ends.sum() >= 3 and ends.mean() > 0.7 else None


def early(layout: Layout) -> float:
    """A replacement is logged before its failure only for want of a time of day."""
    return min(layout.repair_window, PER_DAY[layout.date_unit] if layout.date_unit else 0)


def timeline_of(times: Mapping[str, set[float]], layout: Layout) -> tuple[list[Entry], int, int]:
    """From the `times` of each kind of order: the entries, and how many were paired, and were follow-ups."""
    orders = {kind: times.get(kind, set()) for kind in _IN_ORDER}
    has_outages, replacements = layout.longest_outage is not None, len(orders["replacement"])
    if not has_outages:
        orders["failure"], orders["replacement"] = _paired(orders["failure"], orders["replacement"], layout)
    entries, follow_ups = list[Entry](), 0
    same_failure = max(layout.follow_up, layout.longest_outage or 0) * (1 + 1e-9)
    for time, rank in sorted((time, rank) for rank, kind in enumerate(_IN_ORDER) for time in orders[kind]):
        kind, (since, last) = _IN_ORDER[rank], entries[-1] if entries else (-np.inf, None)
        if kind == "failure" and last in ("failure", "broken") and time - since <= same_failure:
            follow_ups += 1
        elif kind == "failure":
            if last == "broken":
                # Its return to service was not logged.
                entries[-1] = since, "failure"
            entries.append((time, "broken" if has_outages else "failure"))
        elif kind == "retired":
            entries.append((time, "retired"))
        elif last == "broken" or (kind == "restored" and last != "restored"):
            if last == "failure":
                entries[-1] = since, "broken"
            entries.append((time, "restored"))
        elif kind == "replacement" and not (last == "restored" and time - since <= layout.repair_window):
            entries.append((time, "replacement"))
    return entries, replacements - len(orders["replacement"]), follow_ups


def _paired(failures: set[float], replacements: set[float], layout: Layout) -> tuple[set[float], set[float]]:
    """Each failure takes in the nearest replacement, and the life ends with the earlier."""
    ordered, ends, spare = sorted(replacements), {}, set(replacements)
    before, after = early(layout), layout.repair_window * (1 + 1e-9)
    pairs = [
        (abs(time - failure), failure, time)
        for failure in failures
        for time in ordered[bisect_left(ordered, failure - before) : bisect_right(ordered, failure + after)]
    ]
    for _, failure, time in sorted(pairs):
        if failure not in ends and time in spare:
            ends[failure] = min(failure, time)
            spare.remove(time)
    return {ends.get(failure, failure) for failure in failures}, spare
