"""What a source tells about the noise in its scores, in one form for per-unit, per-seed and summary data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rulfront.pareto.resampling import Sample
from rulfront.pareto.seed_variance import excess_of_pairs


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
    [units] tells separately drawn sets of units apart, and `own` and `pair` hold only what training adds to that.
    The `samples` are what a bootstrap draws from, and a summary has none.
    """

    own: Variance
    pair: Variance
    shares: np.ndarray | None = None
    strata: np.ndarray | None = None
    samples: tuple[Sample, ...] = ()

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
            tuple(replace(sample, shares=sample.shares[rows]) for sample in self.samples),
        )

    def placed(self, positions: np.ndarray) -> "Noise":
        """The noise of other objectives: `positions` gives the old place of each, or -1 for one that has no noise."""

        def moved(values: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
            return np.where(positions < 0, otherwise, values[..., positions])

        return Noise(
            Variance(moved(self.own.value), moved(self.own.df, 1.0)),
            Variance(moved(self.pair.value), moved(self.pair.df, 1.0)),
            None if self.shares is None else moved(self.shares),
            self.strata,
            tuple(replace(sample, shares=moved(sample.shares)) for sample in self.samples),
        )

    def plus(self, other: "Noise", means: np.ndarray) -> "Noise":
        """With `means` [m, k] added to the scores. They are no sums over units, and have the `other` noise."""
        own, pair = (Variance(np.nan_to_num(part.value), part.df) for part in (other.own, other.pair))
        shares = None if self.shares is None else self.shares + means[:, None] / self.shares.shape[1]
        totals = Variance.total([self.own, own]), Variance.total([self.pair, pair])
        return Noise(*totals, shares, self.strata, self.samples + other.samples)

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
    return replace(seeds, shares=np.nanmean(shares, axis=1), strata=np.zeros(shares.shape[2], int))


def from_folds(shares: np.ndarray, held_out: np.ndarray) -> Noise:
    """From each unit's share of a pooled score [m, units, k], and which runs held it out [runs, units].

    The randomness of training moves all of a run's units at once. That shows as more spread between the runs than the
    units within them account for.
    """
    noise = from_units(shares[:, None])
    runs, units = held_out.shape
    if not 1 < runs < units:
        return noise
    folds = held_out / held_out.sum(axis=0)
    own = np.array([_fold_variances(one, folds) for one in shares])
    pair = np.zeros((len(shares), *own.shape))
    for a, b in zip(*np.triu_indices(len(shares), 1), strict=True):
        pair[a, b] = pair[b, a] = _fold_variances(shares[a] - shares[b], folds)

    between, within = pair[:, :, 0][pair[:, :, 1] > 0], pair[:, :, 1][pair[:, :, 1] > 0]
    seed_variance_share = 1 - 1 / max(float(np.mean(between / within)), 1) if len(within) else 0.0
    sample = Sample(shares[:, None], np.sqrt(seed_variance_share) * folds)
    own_excess = Variance(np.maximum(own[:, 0] - own[:, 1], 0), np.full_like(own[:, 0], runs - 1))
    pair_excess = excess_of_pairs(pair[:, :, 0], pair[:, :, 1], np.full_like(pair[:, :, 0], runs - 1))
    return replace(noise, own=own_excess, pair=Variance(*pair_excess), samples=(sample,))


def _fold_variances(shares: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """[2, k]: the variance of the sum of `shares` [units, k] as the runs' totals show it, and as their units do.

    `folds` [runs, units] is the part of each unit that belongs to each run.
    """
    centred, sizes = shares - shares.mean(axis=0), folds.sum(axis=1, keepdims=True)
    totals = folds @ centred
    between = np.square(totals).sum(axis=0) / (1 - np.square(sizes).sum() / len(shares) ** 2)
    scatter = (folds @ np.square(centred) - np.square(totals) / sizes).sum(axis=0)
    within = scatter * np.square(folds).sum() / (len(shares) - np.sum(np.square(folds) / sizes))
    return np.array([between, within])


def mean_of(parts: Sequence[Noise], factors: Sequence[np.ndarray]) -> Noise:
    """The noise of a mean over independent data sets, each set's scores first multiplied by its factors [k]."""
    per_unit = all(part.shares is not None for part in parts)
    own = [Variance(p.own.value * f**2, p.own.df) for p, f in zip(parts, factors, strict=True)]
    pair = [Variance(p.pair.value * f**2, p.pair.df) for p, f in zip(parts, factors, strict=True)]
    totals = Variance.total(own, 1 / len(parts)), Variance.total(pair, 1 / len(parts))
    shares = [p.shares * f / len(parts) for p, f in zip(parts, factors, strict=True) if p.shares is not None]
    if shares and not per_unit:
        return from_summary(np.full_like(totals[0].value, np.nan), np.ones(len(totals[0].value)))
    samples = tuple(
        replace(sample, shares=sample.shares * factor / len(parts))
        for part, factor in zip(parts, factors, strict=True)
        for sample in part.samples
        if all(other.samples for other in parts)
    )
    if not shares:
        return Noise(*totals, samples=samples)
    strata = np.concatenate([np.full(part.shape[1], i) for i, part in enumerate(shares)])
    return Noise(*totals, np.concatenate(shares, axis=1), strata, samples)


def _over_seeds(shares: np.ndarray, per_unit: bool) -> Noise:
    present = np.isfinite(shares).all(axis=(2, 3))
    total, scatter, df = np.array(
        [_seed_variances(runs[ran], per_unit) for runs, ran in zip(shares, present, strict=True)]
    ).swapaxes(0, 1)
    own = Variance(np.maximum(total - scatter, 0), df)
    unpaired = _unpaired(own)
    pair = np.array([unpaired.value, np.zeros_like(unpaired.value), unpaired.df])
    for a, b in zip(*np.triu_indices(len(shares), 1), strict=True):
        if (present[a] == present[b]).all():
            pair[:, a, b] = pair[:, b, a] = _seed_variances(shares[a, present[a]] - shares[b, present[b]], per_unit)
    return Noise(own, Variance(*excess_of_pairs(*pair)), samples=(Sample(shares),))


def _seed_variances(runs: np.ndarray, per_unit: bool) -> np.ndarray:
    """[3, k]: the variance of a mean over runs [seeds, units, k], the part of it that is scatter, and its df.

    Per unit, only a run's effect on all its units at once counts: its scatter from unit to unit is already part of the
    spread over units.
    """
    seeds, units, objectives = runs.shape
    total, scatter = np.full(objectives, 0.0 if per_unit else np.nan), np.zeros(objectives)
    if seeds > 1:
        total = runs.sum(axis=1).var(axis=0, ddof=1)
    if seeds > 1 and per_unit:
        scatter = (runs - runs.mean(axis=0)).var(axis=1, ddof=1).sum(axis=0) * units / (seeds - 1)
    return np.array([total / seeds, scatter / seeds, np.full(objectives, max(seeds - 1, 1))])


def _unpaired(own: Variance) -> Variance:
    return Variance.total([Variance(own.value[:, None], own.df[:, None]), Variance(own.value[None], own.df[None])])
