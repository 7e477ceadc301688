"""The examples that `trees` learns from: pairs of a step and an interval of the horizon that its unit reached."""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from rulfront.errors import InputError
from rulfront.features.scan import Scan, features_of
from rulfront.features.summary import Summariser
from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.fleet.histories import cut_up
from rulfront.fleet.sampling import drawn
from rulfront.fleet.weights import time_in_service
from rulfront.ingest.layout import COMPONENT
from rulfront.survival.horizons import interval_of

_FAILURE_DRAWS = 9_000
_SURVIVAL_DRAWS = 36_000
_DRAWS_A_STEP = 3
_CUTS = 32
# The steps that could be taken for a fault teach most. This share with the most unusual readings, and those shortly
# before a failure, are drawn this many times as often, and weigh less to match.
_UNUSUAL_SHARE = 0.04
_FAVOUR = 12.0


@dataclass(frozen=True)
class Endings:
    """[steps]: the time `remaining` until each one's life ends, and whether it has then `failed`."""

    remaining: np.ndarray
    failed: np.ndarray


@dataclass(frozen=True)
class HazardSample:
    """`bins` has each example's features as positions among their `cuts`, and last its interval.

    Every interval has the same total weight of failures, however short it is, and that total is 1. The features
    at the positions `components` are 1 for the lives of one component each.
    """

    cuts: list[np.ndarray]
    bins: np.ndarray
    fails: np.ndarray
    weight: np.ndarray
    components: np.ndarray

    @staticmethod
    def draw(
        fleet: Fleet, endings: Endings, bank: Summariser, horizons: np.ndarray, recent: float, rng: np.random.Generator
    ) -> "HazardSample":
        """This share of the examples sees only a `recent` part of its unit's record."""
        steps, interval, fails, weight = _examples(fleet, endings, _is_unusual(fleet, bank), horizons, rng)
        is_recent = rng.uniform(size=len(steps)) < recent
        from_whole = features_of(bank, fleet, steps[~is_recent])
        columns = np.empty((from_whole.shape[1], len(steps)), np.float32)
        columns[:, ~is_recent] = from_whole.T
        del from_whole
        if is_recent.any():
            pieces = cut_up(fleet, horizons[-1], rng, hide_age=0.5)
            columns[:, is_recent] = features_of(bank, pieces, steps[is_recent]).T

        cuts = list(map(_cuts, columns))
        bins = np.empty((len(steps), len(cuts) + 1), np.uint8)
        for position, column in enumerate(chain(map(np.searchsorted, cuts, columns), [interval])):
            bins[:, position] = column
        # The first features are the settings.
        components = np.flatnonzero([name.startswith(f"{COMPONENT}=") for name in fleet.settings])
        return HazardSample(cuts, bins, fails, weight, components)


def _examples(
    fleet: Fleet, endings: Endings, is_unusual: np.ndarray, horizons: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """Each example's step, interval, whether it fails there, and its weight. They are in order of step."""
    intervals, remaining = len(horizons) - 1, endings.remaining
    last = interval_of(remaining, horizons)
    # A record that stops within an interval has outlasted that share of it.
    outlasted = np.where(endings.failed, last, np.interp(remaining, horizons, np.arange(len(horizons))))
    in_service = time_in_service(fleet.age, fleet.lengths) * (remaining > 0)
    budget = min(_DRAWS_A_STEP * len(remaining) / _SURVIVAL_DRAWS, 1) / intervals

    parts = []
    for interval in range(intervals):
        failing = np.flatnonzero(endings.failed & (last == interval) & (in_service > 0))
        surviving = in_service * np.clip(outlasted - interval, 0, 1)
        # An interval that no failure fell in weighs as if one had.
        total = max(in_service[failing].sum(), in_service.max())
        if len(failing):
            count = min(len(failing) * _DRAWS_A_STEP, int(np.ceil(budget * _FAILURE_DRAWS)))
            steps = failing[drawn(in_service[failing], count, rng)]
            parts.append((steps, np.full(count, interval), np.ones(count, bool), np.full(count, 1 / count)))
        if surviving.any():
            count = int(np.ceil(budget * _SURVIVAL_DRAWS))
            favour = 1 + _FAVOUR * (is_unusual | (endings.failed & (last <= interval + 2)))
            steps = drawn(surviving * favour, count, rng)
            weight = (surviving @ favour) / (count * total * favour[steps])
            parts.append((steps, np.full(count, interval), np.zeros(count, bool), weight))
    if len({part[2][0] for part in parts}) < 2:
        raise InputError("`trees` needs failures, and steps well before them. Lower --cap.")
    columns = list(map(np.concatenate, zip(*parts, strict=True)))
    order = np.argsort(columns[0], kind="stable")
    return tuple(column[order] for column in columns)


def _is_unusual(fleet: Fleet, bank: Summariser) -> np.ndarray:
    """[steps]: by its furthest signal."""
    furthest = np.concatenate([np.abs(bank.signals(Scan(lives))).max(axis=1) for lives, _ in in_pieces(fleet, None)])
    return furthest > np.quantile(furthest, 1 - _UNUSUAL_SHARE)


def _cuts(column: np.ndarray) -> np.ndarray:
    """Where a feature may be split. Quantiles of its distinct values give a counter that is mostly 0 its share."""
    levels = np.linspace(0, 1, _CUTS // 2 + 2)[1:-1]
    ordered = np.sort(column)
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    return np.unique([values[(levels * (len(values) - 1)).astype(int)] for values in (ordered, distinct)])
