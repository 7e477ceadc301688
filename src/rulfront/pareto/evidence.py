"""Whether differences survive noise. The resampling is seeded, so a source always gets the same verdicts."""

import numpy as np
from scipy.special import stdtr, stdtrit

from rulfront.pareto.geometry import Maximise, on_front
from rulfront.pareto.noise import Noise

ALPHA = 0.05
SUPPORTED, WITHIN_NOISE, POINT_ESTIMATE = "supported", "within noise", "point estimate"
_DRAWS = 1999


def p_values(scores: np.ndarray, noise: Noise, *, against: int | None = None) -> np.ndarray:
    """[m, m, k]: two-sided p for each pair's difference on each objective, allowing for the number of pairs.

    With `against`, only the pairs with that candidate are tested. The rest, and candidates with no repeats, get NaN.
    """
    result = np.full((len(scores), *scores.shape), np.nan)
    tested = np.triu(np.outer(noise.known, noise.known), 1)
    if against is not None:
        tested &= (np.indices(tested.shape) == against).any(axis=0)
    first, second = np.nonzero(tested)
    if len(first):
        test = _holm if noise.shares is None else _sign_flip
        for k in range(scores.shape[1]):
            result[first, second, k] = result[second, first, k] = test(scores, noise, first, second, k)
    return result


def verdict(p: np.ndarray) -> str:
    """The verdict on a dominance, from its p on each objective. Every objective must pass."""
    if np.isnan(p).any():
        return POINT_ESTIMATE
    return SUPPORTED if (p <= ALPHA).all() else WITHIN_NOISE


def intervals(scores: np.ndarray, noise: Noise) -> np.ndarray:
    """[m, k, 2]: 95% t intervals. Per-unit losses are positive and skewed, so theirs are made on a log scale."""
    variance = noise.overall()
    half = (stdtrit(variance.df, 1 - ALPHA / 2) * np.sqrt(variance.value))[..., None] * [-1, 1]
    centre = scores[..., None]
    return centre + half if noise.shares is None else centre * np.exp(half / np.maximum(centre, 1e-300))


def front_chances(scores: np.ndarray, noise: Noise, maximise: Maximise = False) -> np.ndarray:
    """[m]: the share of simulated repeats of the study in which each candidate is on the front, if all have repeats."""
    if not noise.known.all():
        return np.full(len(scores), np.nan)
    rng, draws = np.random.default_rng(0), 1000
    repeats = scores + np.sqrt(noise.own.value) * rng.standard_t(noise.own.df, (draws, *scores.shape))
    if noise.shares is not None:
        # Poisson counts resample the units, the same ones for every candidate.
        counts = rng.poisson(1.0, (draws, noise.shares.shape[1])) - 1.0
        repeats += np.tensordot(counts, noise.centred_shares(), (1, 1))
    return np.asarray(np.mean([on_front(repeat, maximise=maximise) for repeat in repeats], axis=0))


def _holm(scores: np.ndarray, noise: Noise, first: np.ndarray, second: np.ndarray, k: int) -> np.ndarray:
    """t tests with Holm's step-down correction."""
    gap = np.abs(scores[first, k] - scores[second, k])
    variance, df = noise.pair.value[first, second, k], noise.pair.df[first, second, k]
    # Rounded figures can make a few seeds' gaps equal by chance. Pairing then shows no noise, so it is dropped.
    welch = noise.unpaired()
    flat = variance < 1e-12 * welch.value[first, second, k]
    variance, df = np.where(flat, [welch.value[first, second, k], welch.df[first, second, k]], [variance, df])
    with np.errstate(divide="ignore", invalid="ignore"):
        t = np.where(gap > 0, gap / np.sqrt(variance), 0)
    p = 2 * stdtr(df, -t)
    order = np.argsort(p)
    p[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(p, 1)


def _sign_flip(scores: np.ndarray, noise: Noise, first: np.ndarray, second: np.ndarray, k: int) -> np.ndarray:
    """Compare each pair's standardised gap with the largest over all pairs when units' signs are flipped at random."""
    assert noise.shares is not None
    rng, shares = np.random.default_rng(0), noise.shares[..., k]
    seed_variance, df = noise.pair.value[first, second, k], noise.pair.df[first, second, k]
    squares = np.array([((shares[a] - shares[b]) ** 2).sum() for a, b in zip(first, second, strict=True)])
    spread = np.maximum(np.sqrt(squares + seed_variance), 1e-300)
    largest = []
    for size in map(len, np.array_split(np.arange(_DRAWS), 8)):
        flipped = rng.choice([-1.0, 1.0], (size, shares.shape[1])) @ shares.T
        luck = rng.standard_normal(flipped.shape)
        seeds = (luck[:, first] - luck[:, second]) * np.sqrt(
            seed_variance / 2 * df / rng.chisquare(df, (size, len(df)))
        )
        largest.append((np.abs(flipped[:, first] - flipped[:, second] + seeds) / spread).max(axis=1))
    observed = np.abs(scores[first, k] - scores[second, k]) / spread
    exceeding = _DRAWS - np.searchsorted(np.sort(np.concatenate(largest)), observed * (1 - 1e-9))
    return (exceeding + 1) / (_DRAWS + 1)
