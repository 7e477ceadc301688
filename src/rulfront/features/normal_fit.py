"""Learn what is normal from a fleet's steps, and set its limits by a rate of false alerts."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy

from rulfront.features.deviations import FEWEST_PEERS, SPANS
from rulfront.features.loads import switching
from rulfront.features.normal import Normal, pairs_of, terms_of
from rulfront.features.scan import Scan, jumps
from rulfront.features.signals import compressed, middle_and_spread
from rulfront.features.stops import is_cause, is_effort, running_levels, stopped
from rulfront.fleet.conditions import spaced
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.weights import usual_step

_MOST_ROWS = 20_000
_ROWS_A_TERM, _RIDGE = 15, 1e-3
# A sensor gets a second residual if the other sensors explain the first share of what the causes leave. An effort is
# itself watched if the other causes explain the second share of it, as wind does a turbine's power.
_EXPLAINED, _FOLLOWS = 0.3, 0.7
_BLOCK = 10
# A sensor that repeats itself this often is too coarse to be called stuck.
_COARSE = 0.25
# The tail is drawn on from the level that so many scores exceed, kept within these shares, and ten times as many.
_EXCEEDING, _TAIL = 25, (0.001, 0.01)
# In sds of the bulk: where an excursion begins, and how far a likely fault goes. A long one has these readings.
_AWAY, _FAR, LONG = 2.0, 4.0, 24
_KNEE = 8.0
# A limit is raised by this over the root of the number of independent scores behind it.
_UNSURE = 7.0
# And at first by this, as under a week of readings, however dense, has seen few shifts and restarts.
_FIRST_WEEK = 1.5
# An alert outlasts its deviation by at most this many readings, or by a day.
_LINGERING = 8


@dataclass(frozen=True)
class Watching:
    """With this many false alerts for one life `per_year`. Where time is a count, a reading stands for a `day`.

    The first `sensors` are watched, and with `roughness` also for turning erratic or sticking.
    """

    sensors: int
    day: float | None
    per_year: float = 0.05
    finds_stops: bool = True
    roughness: bool = False


def fit_normal(
    fleet: Fleet, healthy: np.ndarray, asked: Watching, times: np.ndarray | None = None, *, screened: bool = False
) -> Normal | None:
    """From the `healthy` steps.

    `times` are as for `Normal.follow`. Unless the steps were `screened` by the failures that followed, some may be in a
    fault. There is none if too few steps are healthy.
    """
    names = [*fleet.settings, *fleet.sensors[: asked.sensors]]
    values = fleet.channels()[:, : len(names)]
    levels, effort = running_levels(spaced(values, _MOST_ROWS), names), is_effort(names)
    levels = np.where(asked.finds_stops, levels, np.nan)
    is_stopped, is_dead = stopped(values, levels, effort)
    rows = np.flatnonzero(healthy & ~is_stopped & ~is_dead.any(axis=1))
    if len(rows) < 2 * _BLOCK or not asked.sensors:
        return None
    step = usual_step(fleet.age, fleet.lengths) or 1.0
    middle, spread = middle_and_spread(values[rows])
    sample = spaced(rows, _MOST_ROWS)
    cause = _causes(fleet, names, values[sample])
    changes = np.sign(spaced(jumps(values[rows], np.bincount(fleet.owner[rows])[np.unique(fleet.owner[rows])])))
    rises, stays, falls = (np.sum(changes == sign, axis=0) for sign in (1, 0, -1))
    # A meter only ever rises, so it has no normal.
    is_meter = (rises > stays / 2) & (falls < 0.01 * rises) & ~cause
    is_meter &= not (is_meter | cause).all()
    standard = np.nan_to_num(Scan(fleet).filled("", (values - middle) / spread)[sample]) * ~is_meter
    seen = np.quantile(standard, [0.002, 0.998], axis=0)
    channel, given_sensors, coefficients = _regressions(
        standard, seen, fleet.owner[sample], cause | is_meter, effort & ~is_meter, len(fleet.settings)
    )
    roughness = np.zeros(len(channel), bool)
    if asked.roughness:
        plain = np.flatnonzero(~given_sensors & ~cause[channel] & (stays < _COARSE * (rises + falls))[channel])
        twice = np.append(np.arange(len(channel)), plain)
        roughness = np.arange(len(twice)) >= len(channel)
        channel, given_sensors = channel[twice], given_sensors[twice]
        # A sensor that sticks stands still whatever the load does.
        coefficients = coefficients[:, twice] * ~roughness
    in_term = (np.array(pairs_of(len(names)))[:, None] == np.arange(1, len(names) + 1)[:, None]).any(axis=0)
    ones = np.ones(len(channel))
    normal = Normal(
        levels=levels,
        cause=cause,
        effort=effort,
        stale_after=4 / np.isfinite(values[rows]).mean(axis=0).clip(min=1e-6),
        middle=middle,
        spread=spread,
        seen=seen,
        coefficients=coefficients,
        needs=(in_term @ np.abs(coefficients) > 0.2).astype(np.float32),
        channel=channel,
        given_sensors=given_sensors,
        roughness=roughness,
        scale=ones,
        jitter=ones,
        memory=ones,
        lingering=np.array([max(_LINGERING, (asked.day or 0) / step)]),
        limits=np.full((len(SPANS), len(channel)), np.inf),
    )
    normal = _with_spreads(normal, fleet, rows, times)
    scores = normal.follow(Scan(fleet), rows, times).scores
    if not screened:
        scores[np.broadcast_to(_likely_faults(scores, fleet.owner[rows])[:, None], scores.shape)] = np.nan
    day = asked.day or step
    days_seen = np.bincount(fleet.owner[rows]).max() * step / day
    limits = _limits(scores, normal.memory, asked.per_year * step / (365 * day))
    return replace(normal, limits=limits * np.interp(days_seen, [0, 7], [_FIRST_WEEK, 1]))


def _causes(fleet: Fleet, names: list[str], sample: np.ndarray) -> np.ndarray:
    """[channels]: the settings, and any switch. Unless a named setting changes, also those named like one."""
    at_ends = (sample == np.fmin.reduce(sample)).sum(axis=0), (sample == np.fmax.reduce(sample)).sum(axis=0)
    is_switch = (sum(at_ends) == np.isfinite(sample).sum(axis=0)) & (np.minimum(*at_ends) > 0)
    is_setting = np.arange(len(names)) < len(fleet.settings)
    cause = is_setting | is_switch | (is_cause(names) & ~switching(fleet).any())
    return is_setting if cause.all() else cause


def _regressions(
    standard: np.ndarray, seen: np.ndarray, owner: np.ndarray, cause: np.ndarray, effort: np.ndarray, settings: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each residual's channel, whether it is given the other sensors, and its coefficients.

    A sensor is regressed, within lives, on the causes. A fault that moves several sensors shows there. It is also
    regressed on all the others, which allows for a load that no name gave away.
    """
    terms, pairs = terms_of(standard.clip(*seen), seen), np.array(pairs_of(len(cause)))
    centred = terms - pd.DataFrame(terms).groupby(owner).transform("mean").to_numpy()
    gram = centred.T @ centred / len(terms)
    # With many channels there are no products, and one inverse serves them all.
    has_one_inverse = len(gram) == len(cause) + 1 and len(terms) >= _ROWS_A_TERM * len(gram)
    inverse = np.linalg.inv(gram + _RIDGE * np.eye(len(gram)))

    def regressed(target: int, others: np.ndarray) -> tuple[np.ndarray, float]:
        others = others & (np.arange(len(cause)) != target)
        used, own = np.flatnonzero(np.append(True, others)[pairs].all(axis=0))[1:], 1 + target
        for fewer in (used[used <= len(cause)], used[:0]):
            used = fewer if len(terms) < _ROWS_A_TERM * len(used) else used
        found = np.zeros(len(gram))
        if has_one_inverse and len(used) == len(cause) - 1:
            found[used] = -inverse[used, own] / inverse[own, own]
        else:
            found[used] = np.linalg.solve(gram[np.ix_(used, used)] + _RIDGE * np.eye(len(used)), gram[used, own])
        left = gram[own, own] - found @ gram[own]
        found[0] = np.median(standard[:, target] - terms[:, used] @ found[used])
        return found, float(left)

    residuals = []
    for target in range(settings, len(cause)):
        by_causes, left = regressed(target, cause)
        if not cause[target] or (effort[target] and left < (1 - _FOLLOWS) * gram[1 + target, 1 + target]):
            residuals.append((target, False, by_causes))
        if not cause[target] and (by_all := regressed(target, np.ones(len(cause), bool)))[1] < (1 - _EXPLAINED) * left:
            residuals.append((target, True, by_all[0]))
    channel, given_sensors, coefficients = map(np.array, zip(*residuals, strict=True))
    return channel, given_sensors, coefficients.T


def _with_spreads(normal: Normal, fleet: Fleet, rows: np.ndarray, times: np.ndarray | None) -> Normal:
    """With each residual's sd within a life, its jitter and its memory."""
    owner = fleet.owner[rows]
    residuals = pd.DataFrame(normal.residuals(Scan(fleet))[0][rows].astype(float))
    # The mean of a normal change's size is 1.18 times its median.
    changes = 1.18 * residuals.groupby(owner).diff().abs().median().fillna(0).to_numpy()
    if times is not None:
        moment = residuals.groupby(times[rows])
        shared = (residuals - residuals.groupby(owner).transform("median")).groupby(times[rows]).transform("median")
        residuals -= shared.where(moment.transform("count") > FEWEST_PEERS, 0)
    by_life = residuals.groupby(owner)
    within = (residuals - by_life.transform("median")).to_numpy()
    _, scale = middle_and_spread(within)
    # A signal that never moved is judged by a small share of its level, so that any lasting change stands out.
    is_still = ~(np.nanmax(np.abs(within), axis=0, initial=0) > 0)
    scale = np.where(is_still, 1e-3 * np.maximum(np.abs(normal.middle / normal.spread), 1)[normal.channel], scale)

    within = np.nan_to_num(within / scale).clip(-4, 4)
    blocks = within[: len(within) // _BLOCK * _BLOCK].reshape(-1, _BLOCK, within.shape[1])
    # The median of three gives independent readings a memory of about 1.
    memory = (_BLOCK * middle_and_spread(blocks.mean(axis=1))[1] ** 2).clip(1, _BLOCK)
    return replace(normal, scale=scale, jitter=(changes / scale).clip(min=0.2), memory=np.where(is_still, 1, memory))


def _likely_faults(scores: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """[steps, residuals]: the excursions that went far, and were long or never passed. They must not set the limits."""
    found = np.zeros(scores[:, 0].shape, bool)
    for column in range(scores.shape[2]):
        if not len(rows := np.flatnonzero(np.isfinite(scores[:, 0, column]))):
            continue
        size = np.abs(scores[rows, 1, column])
        size /= max(np.quantile(size, 0.68), 0.5)
        is_away, is_new_life = size > _AWAY, np.diff(owner[rows], prepend=-1) != 0
        starts = np.flatnonzero(is_new_life | (is_away != np.roll(is_away, 1)))
        lengths, never_passed = np.diff(starts, append=len(rows)), np.append(is_new_life[starts[1:]], True)
        is_fault = (np.maximum.reduceat(size, starts) > _FAR) & (never_passed | (lengths > LONG))
        found[rows, column] = np.repeat(is_fault, lengths)
    return found


def _limits(scores: np.ndarray, memory: np.ndarray, chance: float) -> np.ndarray:
    """[spans, residuals]: the level that a score passes with its share of the `chance`.

    The tail is taken to fall exponentially on a compressed scale, on which a power law does. No limit is under the
    normal law's, and all are higher while few independent scores have been seen.
    """
    share = np.clip(_EXCEEDING / len(scores), *_TAIL)
    each = min(chance / scores[0].size, share)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        bulk, tail = compressed(np.nanquantile(np.abs(scores), [1 - 10 * share, 1 - share], axis=0), _KNEE)
    drawn_on = _KNEE * np.sinh((tail + (tail - bulk) * np.log10(share / each)) / _KNEE)
    independent = np.isfinite(scores).sum(axis=0) / (np.array(SPANS)[:, None] * memory)
    limits = np.maximum(drawn_on, -scipy.special.ndtri(each / 2)) * (1 + _UNSURE / np.sqrt(independent.clip(min=1e-9)))
    return np.nan_to_num(limits, nan=np.inf, posinf=np.inf)
