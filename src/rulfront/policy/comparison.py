"""What each policy costs by the failures that happened, and whether the model's saving is more than luck."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from rulfront.policy.costs import Costs, PeriodSeen
from rulfront.policy.renewal_reward import LongRun
from rulfront.survival.evidence import FEWEST_FOR_SAVING, Estimate
from rulfront.survival.lifetimes import Lives, ages_mostly_known

POLICIES = ("this model's rule", "best fixed age", "run to failure", "perfect foresight", "what the plant did")
MODEL, FIXED_AGE, RUN_TO_FAILURE, FORESIGHT, PLANT = range(5)
_DRAWS = 400
# Resampling cannot show a miss that the sample lacks, so each draw has about this many more (Jeffreys).
_UNSEEN_MISSES = 0.5
# The best of many ages saves a little by luck. It is advised if it is the cheaper in this share of the resamples.
_AGE_ADVISED = 0.8


class Follow(StrEnum):
    MODEL = "model"
    FIXED_AGE = "fixed age"
    RUN_TO_FAILURE = "run to failure"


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


@dataclass(frozen=True)
class Comparison:
    """`saving` is the model's on the cheapest `rival`, shown or not. The lists are in the order of POLICIES."""

    fixed_age: float | None
    saving: Estimate
    rival: int
    failed_assets: int
    costing: Costing
    cost: list[Estimate]
    failures: list[Estimate]
    life_lost: list[Estimate]

    @property
    def shows_saving(self) -> bool:
        return self.saving.low > 0 and self.failed_assets >= FEWEST_FOR_SAVING

    def to_dict(self) -> dict[str, Any]:
        rows = zip(POLICIES, self.cost, self.failures, self.life_lost, strict=False)
        return {
            "fixed_age": self.fixed_age,
            "basis": "long run" if self.costing.is_long_run else "period seen",
            "failure_cost": self.costing.basis.money.failure,
            "replacement_cost": self.costing.basis.money.replacement,
            "policies": {
                name: {"cost": list(cost), "failures": list(failures), "life_lost": list(life_lost)}
                for name, cost, failures, life_lost in rows
            },
        }


def compare_policies(costing: Costing, pulls: np.ndarray, plant_pulls: np.ndarray) -> Comparison:
    """From the ages [units] at which the cross-validated rule pulls each, and at which the plant did; else infinity."""
    basis = costing.basis
    rng = np.random.default_rng(0)
    age = basis.best_age()
    # [policies, 3] and [draws, policies, 3]: the cost rate, the failures and the life lost.
    value = _performance(costing, np.arange(len(pulls)), pulls, plant_pulls, age)
    draws = _bootstrap(costing, pulls, plant_pulls, age, rng)
    cost = value[:, 0]
    drawn_cost = draws[:, :, 0]
    if cost[FIXED_AGE] >= cost[RUN_TO_FAILURE]:
        age = None
        value[FIXED_AGE] = value[RUN_TO_FAILURE]
        draws[:, FIXED_AGE] = draws[:, RUN_TO_FAILURE]

    rivals = [RUN_TO_FAILURE, FIXED_AGE, *range(PLANT, len(cost))]
    rival = min(rivals, key=cost.__getitem__)
    rival_cost = np.maximum(drawn_cost[:, rivals].min(axis=1), 1e-300)
    saving = Estimate.of(1 - cost[MODEL] / cost[rival], 1 - drawn_cost[:, MODEL] / rival_cost)

    # Only now, so that a doubt about the fixed age lends the model nothing.
    if age is not None and isinstance(basis, LongRun):
        draws[:, FIXED_AGE] = basis.with_unseen_failures(draws[:, FIXED_AGE], age, rng)
    if not (np.mean(drawn_cost[:, FIXED_AGE] < drawn_cost[:, RUN_TO_FAILURE]) >= _AGE_ADVISED and basis.wears_out):
        age = None

    failed_assets = len(np.unique(costing.assets[basis.lives.failed & np.isinf(plant_pulls)]))
    costs, failures, life_lost = (list(map(Estimate.of, value[:, k], draws[:, :, k].T)) for k in range(3))
    if costing.is_long_run:
        # Having seen no failure in n lives leaves room for this share (Clopper and Pearson, 1934).
        upper_bound = 1 - 0.025 ** (1 / max(failed_assets, 1))
        failures[MODEL] = failures[MODEL]._replace(high=max(failures[MODEL].high, upper_bound))
    return Comparison(age, saving, rival, failed_assets, costing, costs, failures, life_lost)


def _performance(
    costing: Costing,
    units: np.ndarray,
    pulls: np.ndarray,
    plant_pulls: np.ndarray,
    age: float | None,
    rng: np.random.Generator | None = None,
) -> np.ndarray:
    """[policies, 3], for the `units` that these `pulls` are of. A plant that pulled nothing has no row."""
    found = np.transpose(costing.basis.policies(units, pulls, age, rng))
    if np.isinf(plant_pulls).all():
        return found
    return np.vstack([found, np.transpose(costing.basis.as_done(units, plant_pulls[units]))])


def _bootstrap(
    costing: Costing, pulls: np.ndarray, plant_pulls: np.ndarray, age: float | None, rng: np.random.Generator
) -> np.ndarray:
    """[draws, policies, 3]: the performance on each resample of whole assets (a cluster bootstrap)."""
    lives = costing.basis.lives
    risks = _UNSEEN_MISSES * lives.failed / max((lives.failed & np.isinf(plant_pulls)).sum(), 1)
    observed_failure = lives.failed & (lives.end > lives.entry)
    assets = costing.assets.max() + 1
    draws: list[np.ndarray] = []
    while len(draws) < _DRAWS:
        counts = np.bincount(rng.integers(assets, size=assets), minlength=assets)
        units = np.repeat(np.arange(len(lives)), counts[costing.assets])
        if observed_failure[units].any() or not costing.is_long_run:
            drawn_pulls = np.where(rng.uniform(size=len(units)) < risks[units], np.inf, pulls[units])
            draws.append(_performance(costing, units, drawn_pulls, plant_pulls, age, rng))
    return np.array(draws)
