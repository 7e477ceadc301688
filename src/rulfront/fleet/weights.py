"""How much each step counts.

RMSE is a mean over whole lives, each weighing the same, wherever the records show whole lives. Chances are another
matter: a weight of 1 / length looks into a step's future and favours short lives, so they weigh time in service.
"""

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.survival.lifetimes import Lifetimes, ages_mostly_known, censoring_survival

# No step may stand for more than 20 others, or a single life would decide the score.
LEAST_CHANCE = 0.05
# A record begins late if it misses more than this share of a typical life.
_LATE_ENTRY = 0.15
# After a long gap, a row stands for no more than this many usual steps.
_LONGEST_GAP = 10
# The RMSE of a fleet with more steps than this is taken on an even sample of them.
_MOST_SCORED = 200_000


def shows_whole_lives(fleet: Fleet) -> bool:
    """Whether nine records in ten start when the unit was new, and the records outlast most lives."""
    if not fleet.failed.any():
        return False
    from_new = fleet.age_known & (fleet.entries <= _LATE_ENTRY * np.median(fleet.ends[fleet.failed]))
    return bool(from_new.mean() >= 0.9 and lifetimes_from_new(fleet).unseen <= 0.5)


def is_field_data(fleet: Fleet) -> bool:
    """Whether units are still running, in records that do not show whole lives."""
    return not (fleet.failed.all() or shows_whole_lives(fleet))


def lifetimes_from_new(fleet: Fleet) -> Lifetimes:
    return Lifetimes.estimate(fleet.lives.from_new())


def training_weights(fleet: Fleet) -> np.ndarray:
    if not is_field_data(fleet):
        return life_shares(fleet)
    return time_in_service(fleet.age, fleet.lengths)


def validation_weights(fleet: Fleet, cap: float) -> np.ndarray:
    """Weights for the RMSE of the stacked steps, which sum to the number of units. An unknown label weighs 0."""
    if not is_field_data(fleet):
        return whole_life_weights(fleet, cap)
    remaining, failed = fleet.remaining, np.repeat(fleet.failed, fleet.lengths)
    known = failed | (remaining >= cap)
    chance = censoring_survival(remaining, failed, np.minimum(remaining, cap))
    weights = time_in_service(fleet.age, fleet.lengths) * known / np.maximum(chance, LEAST_CHANCE)
    return weights * len(fleet) / weights.sum()


def thinned(weights: np.ndarray, fleet: Fleet, cap: float) -> np.ndarray:
    """The same weights, gathered on an even sample of a large fleet's steps. Those near a failure are sampled apart."""
    scored = weights > 0
    if scored.sum() <= _MOST_SCORED:
        return weights
    near_failure = fleet.remaining < cap
    kept = np.zeros(len(weights))
    for stratum in (np.flatnonzero(scored & near_failure), np.flatnonzero(scored & ~near_failure)):
        if len(stratum):
            sample = stratum[np.linspace(0, len(stratum) - 1, min(len(stratum), _MOST_SCORED // 2)).astype(int)]
            kept[sample] = weights[sample] * weights[stratum].sum() / weights[sample].sum()
    return kept


def time_in_service(age: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The time that each stacked step stands for: the gap since the row before, or on a first row the usual step."""
    usual = usual_step(age, lengths) or 1.0
    gaps = np.diff(age, prepend=0)
    gaps[np.cumsum(lengths) - lengths] = usual
    return np.minimum(gaps, _LONGEST_GAP * usual)


def usual_step(age: np.ndarray, lengths: np.ndarray) -> float:
    """The median time between a unit's rows, or 0 where none has two."""
    gaps = np.delete(np.diff(age), np.cumsum(lengths)[:-1] - 1)
    return float(np.median(gaps)) if len(gaps) else 0.0


def life_shares(fleet: Fleet) -> np.ndarray:
    """Each stacked step's share of its unit's whole life, the unseen part included, so that lives weigh the same."""
    lifetimes = lifetimes_from_new(fleet)
    seen = np.ones(len(fleet))
    seen[~fleet.failed] = [end / max(lifetimes.mean_beyond(end), 1e-300) for end in fleet.ends[~fleet.failed]]
    return np.repeat(seen / fleet.lengths, fleet.lengths)


def whole_life_weights(fleet: Fleet, cap: float) -> np.ndarray:
    """Weights for the stacked steps, such that a weighted mean estimates the mean over whole lives.

    A step whose capped label is unknown weighs 0. The others are weighted by the inverse chance that a record lasts
    long enough to reveal their label. Lives longer than any record never show their end, so the labels below the cap
    are then scaled to the share that the distribution of lives gives them.
    """
    weights = life_shares(fleet)
    if fleet.failed.all():
        return weights
    remaining, failed = fleet.remaining, np.repeat(fleet.failed, fleet.lengths)
    revealed_at = fleet.age + np.minimum(remaining, cap)
    chance = censoring_survival(fleet.ends, fleet.failed, revealed_at)
    capped = remaining >= cap
    weights = weights * (failed | capped) / np.maximum(chance, LEAST_CHANCE)
    lifetimes = lifetimes_from_new(fleet)
    share = (1 - cap / np.maximum(lifetimes.lives, cap)) @ lifetimes.mass
    if share > 0 and weights[capped].any() and weights[~capped].any():
        weights *= np.where(capped, share / weights[capped].sum(), (1 - share) / weights[~capped].sum())
    return weights * len(fleet) / weights.sum()


def fleet_lifetimes(fleet: Fleet) -> Lifetimes:
    """From the units of known age, where those include most failures. Otherwise time since the first row stands in."""
    lives = fleet.lives
    if ages_mostly_known(fleet.age_known, fleet.failed):
        lives = lives.take(fleet.age_known)
    return Lifetimes.estimate(lives)
