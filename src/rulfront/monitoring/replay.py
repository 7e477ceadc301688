"""Follow a fleet through time, learning what is normal again and again from nothing but the past."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rulfront.features.normal import Deviations, Normal
from rulfront.features.normal_fit import LONG, Watching, fit_normal
from rulfront.features.scan import Scan
from rulfront.fleet.fleet import Fleet

# Normal is first learned after this many readings of some life, and again each time that the past has grown so.
FIRST_READINGS, _GROWTH = 16, 1.25
_MOST_READINGS_TO_LEARN = 1_500_000
# The last stretch of a life that failed is not normal.
_BEFORE_FAILURE = 0.2


@dataclass(frozen=True)
class Epoch:
    """A stretch of time with one `normal`. `found` is for the steps `so_far`, with scores for the `new` ones."""

    normal: Normal
    so_far: np.ndarray
    new: np.ndarray
    found: Deviations


def epochs(fleet: Fleet, times: np.ndarray, asked: Watching, *, with_peers: bool) -> Iterator[Epoch]:
    """An alert is not learned from, unless it was short and has passed."""
    numbers, owner = Scan(fleet).numbers, fleet.owner
    if not (numbers >= FIRST_READINGS).any():
        return
    # A life's place in the sample must not depend on the lives that come later.
    lot = np.array([zlib.crc32(name.encode()) for name in fleet.ids]) / 2**32
    began, learned_at = times.min(), times[numbers >= FIRST_READINGS].min()
    ended, was_in_alert = fleet.last_origins + fleet.ends, np.zeros(len(times), bool)
    is_failing = fleet.failed[owner] & (fleet.remaining < _BEFORE_FAILURE * (fleet.ends - fleet.entries)[owner])

    while learned_at <= times.max():
        until = began + _GROWTH * (learned_at - began)
        is_past = times < learned_at
        share = _MOST_READINGS_TO_LEARN / (is_past.sum() * asked.sensors)
        sampled = lot <= max(share, np.sort(lot[np.unique(owner[is_past])])[:20].max())
        past = np.flatnonzero(is_past & sampled[owner])
        healthy = ~was_in_alert[past] & ~(is_failing & (ended < learned_at)[owner])[past]
        normal = fit_normal(fleet.keep(past), healthy, asked, times[past] if with_peers else None)

        so_far = np.flatnonzero(times < until)
        new = np.flatnonzero(times[so_far] >= learned_at)
        if normal is not None:
            lives = fleet.keep(so_far)
            found = normal.follow(Scan(lives), new, times[so_far] if with_peers else None)
            clock = times[so_far] if with_peers else lives.age
            was_in_alert[so_far] = _lasting(
                _from_their_beginnings(found.since, clock, lives), lives, LONG + normal.lingering[0]
            )
            yield Epoch(normal, so_far, new, found)
        learned_at = until


def _lasting(in_alert: np.ndarray, fleet: Fleet, steps: float) -> np.ndarray:
    """[steps]: those in the alerts that lasted this long, or until their records stop."""
    starts = np.union1d(fleet.firsts, np.flatnonzero(np.diff(in_alert)) + 1)
    lengths = np.diff(starts, append=len(in_alert))
    return in_alert & np.repeat((lengths > steps) | np.isin(starts + lengths, fleet.offsets), lengths)


def _from_their_beginnings(since: np.ndarray, clock: np.ndarray, fleet: Fleet) -> np.ndarray:
    """[steps]: those in an alert, from the time that it is dated to."""
    next_alert = np.minimum.accumulate(np.where(np.isnan(since), len(since) - 1, np.arange(len(since)))[::-1])[::-1]
    return (since[next_alert] <= clock) & (fleet.owner[next_alert] == fleet.owner)
