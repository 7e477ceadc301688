"""Set a policy for a study's candidates, and say what it means."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.errors import InputError
from rulfront.notices import Notice, notice
from rulfront.phrases import counted, number
from rulfront.policy.candidates import HeldOut
from rulfront.policy.choice import Choice, SelectionOptions, ranked
from rulfront.policy.comparison import (
    FIXED_AGE,
    FORESIGHT,
    MODEL,
    RUN_TO_FAILURE,
    Comparison,
    Costing,
    Follow,
    compare_policies,
)
from rulfront.policy.control_limits import NEVER, ControlLimits
from rulfront.policy.costs import Costs, missed
from rulfront.policy.renewal_reward import LongRun
from rulfront.predictors.age import AgeCurve
from rulfront.survival.evidence import FEWEST_FOR_SAVING
from rulfront.survival.lifetimes import Lives

# A tail this large is worth telling of.
_EXTRAPOLATED = 0.1
# Marks within this share of the cap of a record's start only clear a backlog.
_SETTLING = 0.25


@dataclass(frozen=True)
class Pricing:
    choice: Choice
    comparison: Comparison
    false_pull_rate: float

    def to_dict(self, time_unit: str) -> dict[str, Any]:
        """The policy of a model's card."""
        return self.comparison.to_dict() | {"time_unit": time_unit, "false_pull_rate": self.false_pull_rate}


def price(held: HeldOut, money: Costs, chosen: Choice | None) -> Pricing:
    """The policy for the candidate already `chosen`, or else for the one with the cheapest rule."""
    steps = held.steps
    units = np.flatnonzero(held.shared_units)
    slack = np.where(steps.rul > money.lead_time, steps.rul - money.lead_time, np.inf)
    least_waste = np.nan_to_num(np.minimum.reduceat(slack, held.offsets[:-1]), posinf=0)
    costing = Costing.of(held.lives.take(units), steps.age_known[units], steps.asset[units], least_waste[units], money)
    if costing.failed_assets < 2:
        raise InputError("A policy needs held-out failures of two or more assets. Run the study with more --seeds.")

    rows = [slice(held.offsets[unit], held.offsets[unit + 1]) for unit in units[costing.units]]
    names = [chosen.name] if chosen else held.offered
    limits = {}
    for name in names:
        predicted = held.track(name)
        tracks = [(steps.age[own], predicted[own]) for own in rows]
        limits[name] = ControlLimits.replay(tracks, costing.basis.lives, held.cap, money.lead_time)
    optima = {name: costing.cheapest(limits[name], np.arange(len(rows))) for name in names}
    if chosen is None:
        best = min(names, key=lambda name: optima[name].cost)
        shares = [
            _net_costs(costing, limits[name].pulls[:, optima[name].position], optima[best].cost) for name in names
        ]
        chosen = ranked(held, names, np.array(shares), "gives the cheapest replacement rule", names.index(best))

    threshold = float(limits[chosen.name].thresholds[optima[chosen.name].position])
    # A threshold on the lifetime curve is a fixed age under another name.
    own_rule = threshold != NEVER and chosen.name != AgeCurve.name
    pulls, risks = costing.cross_validated(limits)
    comparison = compare_policies(costing, pulls, risks, threshold if own_rule else None)
    false_pull_rate = _false_pull_rate(costing.basis.lives, pulls - money.lead_time, held.cap)
    return Pricing(chosen, comparison, false_pull_rate)


def _false_pull_rate(lives: Lives, marked: np.ndarray, cap: float) -> float:
    """Per unit of time in service, how often the rule newly marks a unit that is not seen to fail."""
    settled = lives.entry + _SETTLING * cap
    in_service = np.maximum(np.minimum(marked, lives.end) - settled, 0).sum()
    return float((~lives.failed & (settled < marked) & (marked <= lives.end)).sum() / max(in_service, cap))


def _net_costs(costing: Costing, pulls: np.ndarray, rate: float) -> np.ndarray:
    """[assets]: what each really cost under a rule, less what its time in service was worth at this rate."""
    lives = costing.basis.lives
    money = costing.basis.money
    spent = np.where(missed(lives, pulls[:, None])[:, 0], money.failure, money.replacement * (pulls <= lives.end))
    return np.bincount(costing.assets, spent - rate * np.minimum(pulls, lives.end))


def explain(policy: Comparison, options: SelectionOptions, time_unit: str) -> list[str]:
    cost = [estimate.value for estimate in policy.cost]
    saving, low, high = policy.saving
    failures = policy.costing.failed_assets
    rival = "running to failure"
    advice = "Run the units to failure: no replacement ahead of it is shown to pay."
    if policy.fixed_age is not None:
        age = f"{number(policy.fixed_age)} {time_unit}"
        rival = f"replacing at the best fixed age of {age}"
        advice = f"Replace each unit at the fixed age of {age}."
    elif cost[FIXED_AGE] < cost[RUN_TO_FAILURE]:
        rival = "the cheaper of running to failure and any fixed age"
    if policy.follow == Follow.MODEL and policy.threshold is not None:
        cadence = f", and a list every {options.every:g} {time_unit}" if options.every else ""
        return [
            f"Order a replacement once the forecast life left has fallen to {number(policy.threshold)} {time_unit}, "
            f"given a lead time of {options.lead_time:g} {time_unit}{cadence}.",
            f"On units that did not set the rule, that costs {saving:.0%} less than {rival} (95% interval for the "
            f"saving: {low:.0%} to {high:.0%}), and {cost[MODEL] / cost[FORESIGHT]:.2f} times perfect foresight.",
        ]
    if low > 0 and failures >= FEWEST_FOR_SAVING:
        return [advice, "The model offers no rule of its own beyond that."]
    if saving < 0.005:
        return [advice, f"On units that did not set it, the model's rule costs no less than {rival}."]
    if failures < FEWEST_FOR_SAVING:
        doubt = f"the {counted(failures, 'failed asset')} held out cannot show that: it needs {FEWEST_FOR_SAVING}"
    else:
        doubt = f"that may be chance (95% interval: {low:.0%} to {high:.0%})"
    return [advice, f"The model's rule looked {saving:.0%} cheaper than {rival}, but {doubt}. No saving is claimed."]


def policy_notices(policy: Comparison, time_unit: str) -> list[Notice]:
    basis = policy.costing.basis
    found = []
    if policy.follow == Follow.FIXED_AGE:
        found.append(notice("follow-fixed-age", age=policy.fixed_age, time_unit=time_unit))
    if policy.follow == Follow.RUN_TO_FAILURE:
        found.append(notice("follow-run-to-failure"))
    if not isinstance(basis, LongRun):
        found.append(notice("period-seen"))
    elif basis.unseen >= _EXTRAPOLATED:
        found.append(notice("extrapolated-life", share=basis.unseen))
    return found
