"""Set a policy for a study's candidates, and say what it means."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.errors import InputError
from rulfront.notices import Notice, notice
from rulfront.phrases import counted, number
from rulfront.policy.candidates import HeldOut
from rulfront.policy.choice import Choice, SelectionOptions, ranked
from rulfront.policy.comparison import MODEL_RULE, Costing, Follow, compare_policies
from rulfront.policy.costs import Money, missed
from rulfront.policy.long_run import LongRun
from rulfront.policy.thresholds import NEVER, Rules
from rulfront.predictors.age import AgeCurve
from rulfront.survival.evidence import FEWEST_FOR_SAVING
from rulfront.survival.lifetimes import Lives

# A tail this large is worth telling of.
_EXTRAPOLATED = 0.1
# Marks within this share of the cap of a record's start only clear a backlog.
_SETTLING = 0.25


@dataclass(frozen=True)
class Priced:
    choice: Choice
    policy: dict[str, Any]
    explanation: list[str]
    notices: list[Notice]


def price(held: HeldOut, money: Money, chosen: Choice | None, wishes: SelectionOptions, time_unit: str) -> Priced:
    """The policy for the candidate already `chosen`, or else for the one with the cheapest rule."""
    steps, units = held.steps, np.flatnonzero(held.shared_units)
    stops = np.cumsum(held.lengths)
    starts = stops - held.lengths
    lives = held.lives.take(units)
    spare = np.where(steps.rul > money.lead_time, steps.rul - money.lead_time, np.inf)
    least_waste = np.nan_to_num(np.minimum.reduceat(spare, starts), posinf=0)[units]
    costing = Costing.of(lives, steps.age_known[units], steps.asset[units], least_waste, money)
    failures = int(np.count_nonzero(costing.failures_by_asset))
    if failures < 2:
        raise InputError("A policy needs held-out failures of two or more assets. Run the study with more --seeds.")

    rows, candidates = [slice(starts[unit], stops[unit]) for unit in units[costing.units]], {}
    for name in [chosen.name] if chosen else held.offered:
        predicted = held.track(name)
        tracks = [(steps.age[own], predicted[own]) for own in rows]
        candidates[name] = Rules.replay(tracks, costing.basis.lives, held.cap, money.lead_time)
    found = {name: costing.cheapest(rules, np.arange(len(rows))) for name, rules in candidates.items()}
    if chosen is None:
        names, cheapest = list(found), min(found, key=lambda name: found[name][0])
        shares = [_net_costs(costing, candidates[name].pulls[:, found[name][1]], found[cheapest][0]) for name in names]
        chosen = ranked(held, names, np.array(shares), "gives the cheapest replacement rule", names.index(cheapest))
    threshold = float(candidates[chosen.name].thresholds[found[chosen.name][1]])
    # A threshold on the lifetime curve is a fixed age under another name.
    own_rule = threshold != NEVER and chosen.name != AgeCurve.name
    pulls, risks = costing.cross_checked(candidates)
    policy = compare_policies(costing, pulls, risks, threshold if own_rule else None)
    false_pulls = _false_pull_rate(costing.basis.lives, pulls - money.lead_time, held.cap)
    policy |= {"time_unit": time_unit, "false_pull_rate": false_pulls}
    return Priced(
        chosen, policy, _explanation(policy, wishes, failures, time_unit), _notices(policy, costing, time_unit)
    )


def _false_pull_rate(lives: Lives, marked: np.ndarray, cap: float) -> float:
    """Per unit of time in service, how often the rule newly marks a unit that is not seen to fail."""
    settled = lives.entry + _SETTLING * cap
    in_service = np.maximum(np.minimum(marked, lives.end) - settled, 0).sum()
    return float((~lives.failed & (settled < marked) & (marked <= lives.end)).sum() / max(in_service, cap))


def _net_costs(costing: Costing, pulls: np.ndarray, rate: float) -> np.ndarray:
    """[assets]: what each really cost under a rule, less what its time in service was worth at this rate."""
    lives, money = costing.basis.lives, costing.basis.money
    spent = np.where(missed(lives, pulls[:, None])[:, 0], money.failure, money.replacement * (pulls <= lives.end))
    return np.bincount(costing.assets, spent - rate * np.minimum(pulls, lives.end))


def _explanation(policy: dict[str, Any], wishes: SelectionOptions, failures: int, time_unit: str) -> list[str]:
    cost = {name: row["cost"][0] for name, row in policy["policies"].items()}
    rival, advice = "running to failure", "Run the units to failure: no replacement ahead of it is shown to pay."
    if cost["best fixed age"] < cost["run to failure"]:
        rival = "the cheaper of running to failure and any fixed age"
    if policy["fixed_age"] is not None:
        age = f"{number(policy['fixed_age'])} {time_unit}"
        rival, advice = f"replacing at the best fixed age of {age}", f"Replace each unit at the fixed age of {age}."
    if policy["follow"] == Follow.MODEL:
        saving, low, high = policy["saving"]
        cadence = f", and a list every {wishes.every:g} {time_unit}" if wishes.every else ""
        return [
            f"Order a replacement once the forecast life left has fallen to {number(policy['threshold'])} {time_unit}, "
            f"given a lead time of {wishes.lead_time:g} {time_unit}{cadence}.",
            f"On units that did not set the rule, that costs {saving:.0%} less than {rival} (95% interval for the "
            f"saving: {low:.0%} to {high:.0%}), and {cost[MODEL_RULE] / cost['perfect foresight']:.2f} times perfect "
            "foresight.",
        ]
    saving, low, high = policy["unproven_saving"]
    if low > 0 and failures >= FEWEST_FOR_SAVING:
        return [advice, "The model offers no rule of its own beyond that."]
    if saving < 0.005:
        return [advice, f"On units that did not set it, the model's rule costs no less than {rival}."]
    if failures < FEWEST_FOR_SAVING:
        doubt = f"the {counted(failures, 'failed asset')} held out cannot show that: it needs {FEWEST_FOR_SAVING}"
    else:
        doubt = f"that may be chance (95% interval: {low:.0%} to {high:.0%})"
    return [advice, f"The model's rule looked {saving:.0%} cheaper than {rival}, but {doubt}. No saving is claimed."]


def _notices(policy: dict[str, Any], costing: Costing, time_unit: str) -> list[Notice]:
    found = []
    if policy["follow"] == Follow.FIXED_AGE:
        found.append(notice("follow-fixed-age", age=policy["fixed_age"], time_unit=time_unit))
    if policy["follow"] == Follow.RUN_TO_FAILURE:
        found.append(notice("follow-run-to-failure"))
    if not isinstance(costing.basis, LongRun):
        found.append(notice("period-seen"))
    elif costing.basis.unseen >= _EXTRAPOLATED:
        found.append(notice("extrapolated-life", share=costing.basis.unseen))
    return found
