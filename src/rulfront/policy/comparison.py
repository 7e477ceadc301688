"""Which policy to follow: a model's rule, a fixed age, or running to failure. The dearer ones must earn their place."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from rulfront.policy.costs import Basis, Figures, Money, PeriodSeen, first, missed
from rulfront.policy.long_run import LongRun
from rulfront.policy.thresholds import Rules
from rulfront.survival.evidence import FEWEST_FOR_SAVING
from rulfront.survival.folds import dealt_out
from rulfront.survival.lifetimes import Lives, ages_mostly_known

MODEL_RULE = "this model's rule"
_POLICIES = (MODEL_RULE, "best fixed age", "run to failure", "perfect foresight")
_GROUPS, _DRAWS = 5, 400


class Follow(StrEnum):
    MODEL = "model"
    FIXED_AGE = "fixed age"
    RUN_TO_FAILURE = "run to failure"


@dataclass(frozen=True)
class Costing:
    """The `basis` on which a fleet's policies are costed, for its `units` at these positions and of these `assets`."""

    basis: Basis
    units: np.ndarray
    assets: np.ndarray

    @staticmethod
    def of(lives: Lives, age_known: np.ndarray, assets: np.ndarray, least_waste: np.ndarray, money: Money) -> "Costing":
        """The long run where the records support a lifetime curve, else the period seen."""
        has_ages = ages_mostly_known(age_known, lives.failed)
        if has_ages and (long_run := LongRun(lives.take(age_known), money, least_waste[age_known])).is_supported:
            return Costing(long_run, np.flatnonzero(age_known), np.unique(assets[age_known], return_inverse=True)[1])
        period = PeriodSeen(lives, money, least_waste, age_known if has_ages else None)
        return Costing(period, np.arange(len(lives)), np.unique(assets, return_inverse=True)[1])

    @property
    def is_long_run(self) -> bool:
        return isinstance(self.basis, LongRun)

    @property
    def failures_by_asset(self) -> np.ndarray:
        return np.bincount(self.assets, self.basis.lives.failed)

    def cheapest(self, rules: Rules, units: np.ndarray) -> tuple[float, int, np.ndarray]:
        """The lowest cost on these units, its threshold's position, and every unit's risk under that threshold."""
        # A plain replay has no cliff to keep off: misses are common in it, and weigh little beside the saving.
        risks = rules.risks(self.basis.lives, units, smooth=self.is_long_run)
        costs = self.basis.rules(units, rules.pulls[units], risks[units]).cost
        best = int(costs.argmin())
        return float(costs[best]), best, risks[:, best]

    def cross_checked(self, candidates: Mapping[str, Rules]) -> tuple[np.ndarray, np.ndarray]:
        """Each unit's pull, and its smoothed risk, under the candidate and threshold that other assets chose."""
        groups = dealt_out(self.failures_by_asset, _GROUPS, np.random.default_rng(0))[self.assets]
        pulls, risks = np.empty(len(groups)), np.empty(len(groups))
        for group in np.unique(groups):
            judged = groups == group
            found = {name: self.cheapest(rules, np.flatnonzero(~judged)) for name, rules in candidates.items()}
            name = min(found, key=lambda candidate: found[candidate][0])
            _, threshold, risk = found[name]
            pulls[judged], risks[judged] = candidates[name].pulls[judged, threshold], risk[judged]
        return pulls, risks


def compare_policies(costing: Costing, pulls: np.ndarray, risks: np.ndarray, threshold: float | None) -> dict[str, Any]:
    """The policy as `select --json` prints it. Each figure is [value, low, high] at 95%, from resampling the assets.

    With no `threshold`, the model has no rule of its own to offer.
    """
    basis, rng = costing.basis, np.random.default_rng(0)
    if not costing.is_long_run:
        # These risks are not smoothed, so allow for about one miss more than was seen.
        risks = np.maximum(risks, basis.lives.failed / basis.lives.failed.sum())
    age = basis.best_age()

    def figures(units: np.ndarray, own_pulls: np.ndarray, draw: np.random.Generator | None = None) -> np.ndarray:
        """[policies, 3]"""
        column = own_pulls[:, None]
        rule, others = (
            first(basis.rules(units, column, missed(basis.lives.take(units), column))),
            basis.alternatives(units, age, draw),
        )
        if isinstance(basis, LongRun):
            rule = basis.on_same_curve(rule, others)
        return np.array([_row(policy) for policy in (rule, others.fixed_age, others.run_to_failure, others.foresight)])

    everyone, asset_count = np.arange(len(pulls)), costing.assets.max() + 1
    value, resampled = figures(everyone, pulls), list[np.ndarray]()
    while len(resampled) < _DRAWS:
        counts = np.bincount(rng.integers(asset_count, size=asset_count), minlength=asset_count)
        units = np.repeat(everyone, counts[costing.assets])
        if (basis.lives.failed & (basis.lives.end > basis.lives.entry))[units].any() or not costing.is_long_run:
            # Resampling alone cannot show a failure that the sample lacks, so each near miss may become one.
            unlucky = rng.uniform(size=len(units)) < risks[units]
            resampled.append(figures(units, np.where(unlucky, np.inf, pulls[units]), rng))
    draws = np.array(resampled)

    if value[1, 0] >= value[2, 0]:
        age, value[1], draws[:, 1] = None, value[2], draws[:, 2]
    savings = 1 - draws[:, 0, 0] / np.maximum(draws[:, 1:3, 0].min(axis=1), 1e-300)
    # Only now, so that a doubt about the fixed age lends the model nothing.
    if age is not None and isinstance(basis, LongRun):
        draws[:, 1] = basis.with_unseen_failures(draws[:, 1], age, rng)
    age_helps = age is not None and basis.wears_out and np.mean(draws[:, 1, 0] < draws[:, 2, 0]) >= 0.95
    saving = _with_interval(1 - value[0, 0] / value[1, 0], savings)
    failures = int(np.count_nonzero(costing.failures_by_asset))
    model_wins = saving[1] > 0 and threshold is not None and failures >= FEWEST_FOR_SAVING
    follow = Follow.MODEL if model_wins else Follow.FIXED_AGE if age_helps else Follow.RUN_TO_FAILURE

    table = {
        name: {
            key: _with_interval(value[row, k], draws[:, row, k])
            for k, key in enumerate(("cost", "failures", "life_lost"))
        }
        for row, name in enumerate(_POLICIES)
    }
    if costing.is_long_run:
        # Having seen no failure in n lives leaves room for this share, by the exact binomial bound.
        rule_failures = table[MODEL_RULE]["failures"]
        rule_failures[2] = max(rule_failures[2], 1 - 0.025 ** (1 / failures))
    return {
        "follow": follow.value,
        "threshold": threshold if model_wins else None,
        "fixed_age": age if age_helps else None,
        "saving": saving if model_wins else [0.0, 0.0, 0.0],
        "unproven_saving": None if model_wins else saving,
        "basis": "long run" if costing.is_long_run else "period seen",
        "failure_cost": basis.money.failure,
        "replacement_cost": basis.money.replacement,
        "policies": table,
    }


def _row(figures: Figures) -> list[float]:
    return [float(figures.cost), float(figures.failing), float(figures.life_lost)]


def _with_interval(value: float, draws: np.ndarray) -> list[float]:
    low, high = np.quantile(draws, [0.025, 0.975])
    return [float(value), float(min(low, value)), float(max(high, value))]
