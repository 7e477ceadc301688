"""Whether differences survive noise. The resampling is seeded, so a source always gets the same verdicts."""

from typing import NamedTuple

import numpy as np
import scipy

from rulfront.pareto.geometry import Maximise, on_front
from rulfront.pareto.noise import Noise

ALPHA = 0.05
SUPPORTED, WITHIN_NOISE, POINT_ESTIMATE = "supported", "within noise", "point estimate"
_DRAWS = 1999
# The second step errs in the one direction that matters half as often as ALPHA. The gate takes half of what is left.
_GATE = ALPHA / 4
# Flipping the signs of n units gives no p under 2 / 2**n, which is over ALPHA with fewer than these.
FEWEST_UNITS = 6


class Tested(NamedTuple):
    """For some pairs: the two-sided `p`, and the `margin` of intervals around the gaps that all hold at 95%."""

    p: np.ndarray
    margin: np.ndarray


def p_values(
    scores: np.ndarray, noise: Noise, *, against: int | None = None, among: np.ndarray | None = None
) -> np.ndarray:
    """[m, m, k]: two-sided p for each pair's difference on each objective, allowing for the number of pairs.

    Only the pairs with the candidate `against`, or those marked in `among` [m, m], are tested if either is given. The
    rest, and candidates with no repeats, get NaN.
    """
    result = np.full((len(scores), *scores.shape), np.nan)
    tested = np.triu(np.outer(noise.known, noise.known), 1)
    if against is not None:
        tested &= (np.indices(tested.shape) == against).any(axis=0)
    if among is not None:
        tested &= among
    first, second = np.nonzero(tested)
    if len(first):
        test = _holm if noise.shares is None else _sign_flip
        for k in range(scores.shape[1]):
            result[first, second, k] = result[second, first, k] = test(scores, noise, first, second, k).p
    return result


def differences(scores: np.ndarray, noise: Noise, against: int, k: int) -> Tested:
    """[m] each: the test of every candidate's gap from one of them on an objective, allowing for their number."""
    others = np.flatnonzero(noise.known & noise.known[against] & (np.arange(len(scores)) != against))
    found = np.full((2, len(scores)), np.nan)
    if len(others):
        test = _holm if noise.shares is None else _sign_flip
        found[:, others] = test(scores, noise, np.minimum(others, against), np.maximum(others, against), k)
    return Tested(*found)


def verdicts(scores: np.ndarray, noise: Noise, exact: Maximise = False) -> np.ndarray:
    """[m, m]: the verdict on each pair, should one dominate the other. Objectives flagged `exact` need no test.

    A dominance needs a real gap on every objective, and the number of pairs need be paid for only once. So a gate first
    keeps the pairs that differ on the objective with the lightest tails, whose test is the surest, allowing for all
    pairs. These must then pass on every objective, allowing only for each other. The two steps share ALPHA.
    """
    noisy = np.flatnonzero(~np.broadcast_to(exact, scores.shape[1]))
    scores, noise = scores[:, noisy], noise.placed(noisy)
    p = p_values(scores, noise)
    passed = (p <= ALPHA).all(axis=2)
    if len(scores) > 2 and len(noisy) > 1 and noise.shares is not None:
        gate = p[..., _kurtosis(noise.shares).argmin()] <= _GATE
        passed = (p_values(scores, noise, among=gate) <= ALPHA).all(axis=2)
    return np.where(np.isnan(p).any(axis=2), POINT_ESTIMATE, np.where(passed, SUPPORTED, WITHIN_NOISE))


def _kurtosis(shares: np.ndarray) -> np.ndarray:
    """[k]: of the units' parts in the gaps between candidates, as a median. Infinite where there is no gap."""
    gaps = shares - shares.mean(axis=0)
    largest = np.maximum(np.abs(gaps).max(axis=1, keepdims=True), 1e-300)
    squares = np.square((gaps - gaps.mean(axis=1, keepdims=True)) / largest)
    with np.errstate(invalid="ignore"):
        kurtosis = np.square(squares).mean(axis=1) / squares.mean(axis=1) ** 2
    return np.median(np.nan_to_num(kurtosis, nan=np.inf), axis=0)


def intervals(scores: np.ndarray, noise: Noise, positive: Maximise = False) -> np.ndarray:
    """[m, k, 2]: 95% t intervals. Losses are `positive` and skewed, so theirs are made on a log scale where units are
    counted, or where they would reach 0."""
    variance = noise.overall()
    half = (scipy.special.stdtrit(variance.df, 1 - ALPHA / 2) * np.sqrt(variance.value))[..., None] * [-1, 1]
    centre = scores[..., None]
    logged = (np.asarray(positive) & (scores + half[..., 0] <= 0)) | ((noise.shares is not None) & (scores > 0))
    ratio = np.exp(np.clip(half / np.maximum(centre, 1e-300), -50, 50))
    return np.where(logged[..., None], centre * ratio, centre + half)


def front_chances(scores: np.ndarray, noise: Noise, maximise: Maximise = False) -> np.ndarray:
    """[m]: the share of paired bootstrap draws in which each candidate is on the front, if all have repeats.

    A summary has nothing to draw from or to pair, so its means are drawn from t distributions.
    """
    if not noise.known.all():
        return np.full(len(scores), np.nan)
    rng, draws = np.random.default_rng(0), 1000
    if noise.samples:
        moved = sum(sample.deviations(draws, rng) for sample in noise.samples)
    else:
        moved = np.sqrt(noise.own.value) * rng.standard_t(noise.own.df, (draws, *scores.shape))
    # Equal candidates must stay equal, whatever order their sums were taken in.
    repeats = (scores + moved).astype(np.float32) if np.abs(scores).max() < 1e30 else scores + moved
    return np.asarray(np.mean([on_front(repeat, maximise=maximise) for repeat in repeats], axis=0))


def _holm(scores: np.ndarray, noise: Noise, first: np.ndarray, second: np.ndarray, k: int) -> Tested:
    """t tests with Holm's step-down correction. The margins are Bonferroni's."""
    gap = np.abs(scores[first, k] - scores[second, k])
    variance, df = noise.pair.value[first, second, k], noise.pair.df[first, second, k]
    # Rounded figures can make a few seeds' gaps equal by chance. Pairing then shows no noise, so it is dropped.
    welch = noise.unpaired()
    flat = variance < 1e-12 * welch.value[first, second, k]
    variance, df = np.where(flat, [welch.value[first, second, k], welch.df[first, second, k]], [variance, df])
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(gap > 0, gap / np.sqrt(variance), 0)
    p = 2 * scipy.special.stdtr(df, -t)
    order = np.argsort(p)
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return Tested(np.minimum(p, 1), scipy.special.stdtrit(df, 1 - ALPHA / 2 / len(p)) * np.sqrt(variance))


def _sign_flip(scores: np.ndarray, noise: Noise, first: np.ndarray, second: np.ndarray, k: int) -> Tested:
    """Compare each pair's standardised gap with the largest over all pairs when units' signs are flipped at random."""
    assert noise.shares is not None
    rng, shares = np.random.default_rng(0), noise.shares[..., k]
    seed_variance, df = noise.pair.value[first, second, k], noise.pair.df[first, second, k]
    squares = np.array([((shares[a] - shares[b]) ** 2).sum() for a, b in zip(first, second, strict=True)])
    spread = np.maximum(np.sqrt(squares + seed_variance), 1e-300)
    largest = []
    for size in map(len, np.array_split(np.arange(_DRAWS), 8)):
        flipped = rng.choice([-1.0, 1.0], (size, shares.shape[1])) @ shares.T
        seed_noise = rng.standard_normal(flipped.shape)
        seeds = (seed_noise[:, first] - seed_noise[:, second]) * np.sqrt(
            seed_variance / 2 * df / rng.chisquare(df, (size, len(df)))
        )
        largest.append((np.abs(flipped[:, first] - flipped[:, second] + seeds) / spread).max(axis=1))
    gaps, ordered = scores[first, k] - scores[second, k], np.sort(np.concatenate(largest))
    spread *= _for_skew(gaps / spread, shares, first, second, spread)
    exceeding = _DRAWS - np.searchsorted(ordered, np.abs(gaps) / spread * (1 - 1e-9))
    critical = ordered[-int(ALPHA * (_DRAWS + 1))] if shares.shape[1] >= FEWEST_UNITS else np.nan
    return Tested((exceeding + 1) / (_DRAWS + 1), critical * spread)


def _for_skew(
    t: np.ndarray, shares: np.ndarray, first: np.ndarray, second: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """[pairs]: the factor, 1 or more, on the `spread` of a gap whose units' long tail points the other way.

    Flipping signs takes the units' gaps to be symmetric. Where many small gains stand against a few large losses, a
    sample that is short of those losses shows too large a gap and too small a spread. Hall (1992), "On the removal of
    skewness by transformation", corrects t to t + c (2 t² + 1) / 6 + c² t³ / 27, with c the skewness of the sum.
    """
    centred = shares - shares.mean(axis=1, keepdims=True)
    pairs = zip(first, second, spread, strict=True)
    skew = np.array([(((centred[a] - centred[b]) / scale) ** 3).sum() for a, b, scale in pairs])
    corrected = t + skew * (2 * t**2 + 1) / 6 + skew**2 * t**3 / 27
    is_against = t * skew < 0
    return np.where(is_against, np.abs(t) / np.clip(np.sign(t) * corrected, np.abs(t) / 4, np.abs(t)).clip(1e-300), 1)
