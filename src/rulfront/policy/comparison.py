"""Which policy to follow: a model's rule, a fixed age, or running to failure. The dearer ones must earn their place."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np

from rulfront.policy.control_limits import ControlLimits
from rulfront.policy.costs import Costs, PeriodSeen, missed
from rulfront.policy.renewal_reward import LongRun
from rulfront.survival.evidence import FEWEST_FOR_SAVING, Estimate
from rulfront.survival.folds import stratified_folds
from rulfront.survival.lifetimes import Lives, ages_mostly_known

POLICIES = ("this model's rule", "best fixed age", "run to failure", "perfect foresight")
MODEL, FIXED_AGE, RUN_TO_FAILURE, FORESIGHT = range(4)
_FOLDS = 5
_DRAWS = 400


class Follow(StrEnum):
    MODEL = "model"
    FIXED_AGE = "fixed age"
    RUN_TO_FAILURE = "run to failure"


class Optimum(NamedTuple):
    """The cheapest control limit: its cost rate, its `position` among the thresholds, and each unit's risk under it."""

    cost: float
    position: int
    risks: np.ndarray


@dataclass(frozen=True)
class Costing:
    """The `basis` on which a fleet's policies are costed, for its `units` at these positions and of these `assets`."""

    basis: LongRun | PeriodSeen
    units: np.ndarray
    assets: np.ndarray

    @staticmethod
    def of(lives: Lives, age_known: np.ndarray, assets: np.ndarray, least_waste: np.ndarray, money: Costs) -> "Costing":
        """The long run where the records support a lifetime curve, else the period seen."""
        has_ages = ages_mostly_known(age_known, lives.failed)
        long_run = LongRun(lives.take(age_known), money, least_waste[age_known])
        if has_ages and long_run.is_supported:
            return Costing(long_run, np.flatnonzero(age_known), np.unique(assets[age_known], return_inverse=True)[1])
        period = PeriodSeen(lives, money, least_waste, age_known if has_ages else None)
        return Costing(period, np.arange(len(lives)), np.unique(assets, return_inverse=True)[1])

    @property
    def is_long_run(self) -> bool:
        return isinstance(self.basis, LongRun)

    @property
    def failures_by_asset(self) -> np.ndarray:
        return np.bincount(self.assets, self.basis.lives.failed)

    @property
    def failed_assets(self) -> int:
        return int(np.count_nonzero(self.failures_by_asset))

    def cheapest(self, limits: ControlLimits, units: np.ndarray) -> Optimum:
        lives = self.basis.lives
        # A plain replay has no cliff to keep off: misses are common in it, and weigh little beside the saving.
        risks = limits.smoothed_risks(lives.failed, units) if self.is_long_run else missed(lives, limits.pulls)
        costs = self.basis.rules(units, limits.pulls[units], risks[units]).cost
        best = int(costs.argmin())
        return Optimum(float(costs[best]), best, risks[:, best])

    def cross_validated(self, candidates: Mapping[str, ControlLimits]) -> tuple[np.ndarray, np.ndarray]:
        """[units] twice: each one's pull, and its risk, under the candidate and threshold that other assets chose."""
        folds = stratified_folds(self.failures_by_asset, _FOLDS, np.random.default_rng(0))[self.assets]
        pulls = np.empty(len(folds))
        risks = np.empty(len(folds))
        for fold in np.unique(folds):
            held_out = folds == fold
            optima = {name: self.cheapest(limits, np.flatnonzero(~held_out)) for name, limits in candidates.items()}
            best = min(optima, key=lambda name: optima[name].cost)
            pulls[held_out] = candidates[best].pulls[held_out, optima[best].position]
            risks[held_out] = optima[best].risks[held_out]
        return pulls, risks


@dataclass(frozen=True)
class Comparison:
    """`saving` is the model's on the cheaper alternative, proven or not. The lists are in the order of POLICIES."""

    follow: Follow
    threshold: float | None
    fixed_age: float | None
    saving: Estimate
    costing: Costing
    cost: list[Estimate]
    failures: list[Estimate]
    life_lost: list[Estimate]

    def to_dict(self) -> dict[str, Any]:
        """As a model's card holds it, and `select --json` prints it."""
        proven = self.follow == Follow.MODEL
        rows = zip(POLICIES, self.cost, self.failures, self.life_lost, strict=True)
        return {
            "follow": self.follow.value,
            "threshold": self.threshold if proven else None,
            "fixed_age": self.fixed_age,
            "saving": list(self.saving) if proven else [0.0, 0.0, 0.0],
            "unproven_saving": None if proven else list(self.saving),
            "basis": "long run" if self.costing.is_long_run else "period seen",
            "failure_cost": self.costing.basis.money.failure,
            "replacement_cost": self.costing.basis.money.replacement,
            "policies": {
                name: {"cost": list(cost), "failures": list(failures), "life_lost": list(life_lost)}
                for name, cost, failures, life_lost in rows
            },
        }


def compare_policies(costing: Costing, pulls: np.ndarray, risks: np.ndarray, threshold: float | None) -> Comparison:
    """From cross-validated `pulls` and `risks` [units]. With no `threshold`, the model has no rule of its own."""
    basis = costing.basis
    rng = np.random.default_rng(0)
    age = basis.best_age()
    # [policies, 3] and [draws, policies, 3]: the cost rate, the failures and the life lost.
    value = np.transpose(basis.policies(np.arange(len(pulls)), pulls, age))
    draws = _bootstrap(costing, pulls, risks, age, rng)
    cost = value[:, 0]
    drawn_cost = draws[:, :, 0]

    if cost[FIXED_AGE] >= cost[RUN_TO_FAILURE]:
        age = None
        value[FIXED_AGE] = value[RUN_TO_FAILURE]
        draws[:, FIXED_AGE] = draws[:, RUN_TO_FAILURE]
    rival_cost = drawn_cost[:, [FIXED_AGE, RUN_TO_FAILURE]].min(axis=1)
    saving = Estimate.of(1 - cost[MODEL] / cost[FIXED_AGE], 1 - drawn_cost[:, MODEL] / np.maximum(rival_cost, 1e-300))
    model_wins = saving.low > 0 and threshold is not None and costing.failed_assets >= FEWEST_FOR_SAVING

    # Only now, so that a doubt about the fixed age lends the model nothing.
    if age is not None and isinstance(basis, LongRun):
        draws[:, FIXED_AGE] = basis.with_unseen_failures(draws[:, FIXED_AGE], age, rng)
    # Unless the hazard rises with age, the best of many ages saves only by luck.
    if not (np.mean(drawn_cost[:, FIXED_AGE] < drawn_cost[:, RUN_TO_FAILURE]) >= 0.95 and basis.wears_out):
        age = None
    fallback = Follow.RUN_TO_FAILURE if age is None else Follow.FIXED_AGE

    costs, failures, life_lost = (list(map(Estimate.of, value[:, k], draws[:, :, k].T)) for k in range(3))
    if costing.is_long_run:
        # Having seen no failure in n lives leaves room for this share (Clopper and Pearson, 1934).
        upper_bound = 1 - 0.025 ** (1 / costing.failed_assets)
        failures[MODEL] = failures[MODEL]._replace(high=max(failures[MODEL].high, upper_bound))
    follow = Follow.MODEL if model_wins else fallback
    return Comparison(follow, threshold, age, saving, costing, costs, failures, life_lost)


def _bootstrap(
    costing: Costing, pulls: np.ndarray, risks: np.ndarray, age: float | None, rng: np.random.Generator
) -> np.ndarray:
    """[draws, policies, 3]: the performance on each resample of whole assets (a cluster bootstrap)."""
    lives = costing.basis.lives
    if not costing.is_long_run:
        # These risks are not smoothed, so allow for about one miss more than was seen.
        risks = np.maximum(risks, lives.failed / lives.failed.sum())
    observed_failure = lives.failed & (lives.end > lives.entry)
    assets = costing.assets.max() + 1
    draws: list[np.ndarray] = []
    while len(draws) < _DRAWS:
        counts = np.bincount(rng.integers(assets, size=assets), minlength=assets)
        units = np.repeat(np.arange(len(lives)), counts[costing.assets])
        if observed_failure[units].any() or not costing.is_long_run:
            # Resampling alone cannot show a failure that the sample lacks, so each near miss may become one.
            misses = rng.uniform(size=len(units)) < risks[units]
            drawn_pulls = np.where(misses, np.inf, pulls[units])
            draws.append(np.transpose(costing.basis.policies(units, drawn_pulls, age, rng)))
    return np.array(draws)
