"""What a source tells about the noise in its scores, in one form for per-unit, per-seed and summary data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Variance:
    """Variances of estimates, each with its degrees of freedom. NaN means unknown."""

    value: np.ndarray
    df: np.ndarray

    @staticmethod
    def total(parts: Sequence["Variance"], scale: float = 1.0) -> "Variance":
        """The variance of `scale` times a sum of independent parts, with Satterthwaite's degrees of freedom."""
        value = np.sum(np.broadcast_arrays(*[part.value for part in parts]), axis=0)
        with np.errstate(invalid="ignore", divide="ignore"):
            df = 1 / sum((part.value / value) ** 2 / part.df for part in parts)
        return Variance(value * scale**2, np.where(value > 0, df, 1.0))


@dataclass(frozen=True)
class Noise:
    """Noise in the scores of m candidates on k objectives.

    `own` [m, k] is the variance of each score and `pair` [m, m, k] that of each difference. With per-unit data,
    `shares` [m, units, k] sums over units to the scores and carries the noise from the choice of units, `strata`
    [units] tells separately drawn sets of units apart, and `own` and `pair` hold only what seeds add to that.
    """

    own: Variance
    pair: Variance
    shares: np.ndarray | None = None
    strata: np.ndarray | None = None

    @property
    def known(self) -> np.ndarray:
        """[m]: which candidates have repeats at all."""
        return np.isfinite(self.own.value).all(axis=1)

    def take(self, indices: Sequence[int]) -> "Noise":
        rows, block = list(indices), np.ix_(indices, indices)
        return Noise(
            Variance(self.own.value[rows], self.own.df[rows]),
            Variance(self.pair.value[block], self.pair.df[block]),
            None if self.shares is None else self.shares[rows],
            self.strata,
        )

    def unpaired(self) -> Variance:
        return _unpaired(self.own)

    def centred_shares(self) -> np.ndarray:
        """Shares less their mean within each set of units, scaled so that their squares sum to the variance."""
        assert self.shares is not None and self.strata is not None
        centred = np.empty_like(self.shares)
        for stratum in np.unique(self.strata):
            part = self.shares[:, self.strata == stratum]
            count = part.shape[1]
            centred[:, self.strata == stratum] = (part - part.mean(1, keepdims=True)) * np.sqrt(count / (count - 1))
        return centred

    def overall(self) -> Variance:
        """[m, k]: the variance of each score from units and seeds together."""
        if self.shares is None:
            return self.own
        units = (self.centred_shares() ** 2).sum(axis=1)
        return Variance.total([self.own, Variance(units, np.full_like(units, self.shares.shape[1] - 1))])


def from_summary(sd: np.ndarray, count: np.ndarray) -> Noise:
    """From standard deviations [m, k] and numbers of runs [m], as papers print them. Pairs follow Welch."""
    count = np.where(count > 1, count, np.nan)[:, None]
    own = Variance(sd**2 / count, np.broadcast_to(count - 1, sd.shape))
    return Noise(own, _unpaired(own))


def from_seeds(scores: np.ndarray) -> Noise:
    """From scores [m, seeds, k], NaN where a run is missing. Two candidates with the same seeds are paired."""
    return _over_seeds(scores[:, :, None], per_unit=False)


def from_units(shares: np.ndarray) -> Noise:
    """From each unit's share of each run's score [m, seeds, units, k], NaN where a run is missing."""
    if shares.shape[2] < 2:
        return from_seeds(shares[:, :, 0])
    seeds = _over_seeds(shares, per_unit=True)
    return Noise(seeds.own, seeds.pair, np.nanmean(shares, axis=1), np.zeros(shares.shape[2], int))


def mean_of(parts: Sequence[Noise], factors: Sequence[np.ndarray]) -> Noise:
    """The noise of a mean over independent data sets, each set's scores first multiplied by its factors [k]."""
    per_unit = all(part.shares is not None for part in parts)
    own = [Variance(p.own.value * f**2, p.own.df) for p, f in zip(parts, factors, strict=True)]
    pair = [Variance(p.pair.value * f**2, p.pair.df) for p, f in zip(parts, factors, strict=True)]
    totals = Variance.total(own, 1 / len(parts)), Variance.total(pair, 1 / len(parts))
    shares = [p.shares * f / len(parts) for p, f in zip(parts, factors, strict=True) if p.shares is not None]
    if shares and not per_unit:
        return from_summary(np.full_like(totals[0].value, np.nan), np.ones(len(totals[0].value)))
    if not shares:
        return Noise(*totals)
    strata = np.concatenate([np.full(part.shape[1], i) for i, part in enumerate(shares)])
    return Noise(*totals, np.concatenate(shares, axis=1), strata)


def _over_seeds(shares: np.ndarray, per_unit: bool) -> Noise:
    present = np.isfinite(shares).all(axis=(2, 3))
    parts = [_seed_variance(runs[ran], per_unit) for runs, ran in zip(shares, present, strict=True)]
    own = Variance(np.array([part.value for part in parts]), np.array([part.df for part in parts]))
    pair = _unpaired(own)
    for a, b in zip(*np.triu_indices(len(shares), 1), strict=True):
        if (present[a] == present[b]).all():
            paired = _seed_variance(shares[a, present[a]] - shares[b, present[b]], per_unit)
            pair.value[a, b] = pair.value[b, a] = paired.value
            pair.df[a, b] = pair.df[b, a] = paired.df
    return Noise(own, pair)


def _seed_variance(runs: np.ndarray, per_unit: bool) -> Variance:
    """The variance of a mean over runs [seeds, units, k].

    Per unit, only a run's effect on all its units at once counts: its scatter from unit to unit is already part of the
    spread over units.
    """
    seeds, units, objectives = runs.shape
    if seeds < 2:
        return Variance(np.full(objectives, 0.0 if per_unit else np.nan), np.ones(objectives))
    variance = runs.sum(axis=1).var(axis=0, ddof=1)
    if per_unit:
        scatter = (runs - runs.mean(axis=0)).var(axis=1, ddof=1).sum(axis=0) * units / (seeds - 1)
        variance = np.maximum(variance - scatter, 0)
    return Variance(variance / seeds, np.full(objectives, seeds - 1.0))


def _unpaired(own: Variance) -> Variance:
    return Variance.total([Variance(own.value[:, None], own.df[:, None]), Variance(own.value[None], own.df[None])])
