"""Set a policy for a study's candidates. The advice is what is expected to cost least; its saving is tested apart."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from rulfront.errors import InputError
from rulfront.policy.candidates import HeldOut
from rulfront.policy.comparison import Comparison, Costing, Follow, compare_policies
from rulfront.policy.costs import Costs
from rulfront.policy.risks import HeldOutRisk
from rulfront.policy.stopping import SETTLING, Rules, StoppingRule
from rulfront.predictors.age import AgeCurve
from rulfront.survival.horizons import interval_of
from rulfront.survival.lifetimes import Lives


@dataclass(frozen=True)
class Pricing:
    """With no `rule`, the forecasts are not worth following. It usually marks a unit this `warning` before it fails."""

    rule: StoppingRule | None
    warning: float
    false_pull_rate: float
    averted: int
    comparison: Comparison

    @property
    def follow(self) -> Follow:
        if self.rule:
            return Follow.MODEL
        return Follow.RUN_TO_FAILURE if self.comparison.fixed_age is None else Follow.FIXED_AGE

    @property
    def shows_saving(self) -> bool:
        return self.rule is not None and self.comparison.shows_saving

    def to_dict(self, time_unit: str) -> dict[str, Any]:
        """As a model's card holds it, and `select --json` prints it."""
        rule, saving = self.rule, list(self.comparison.saving)
        return {
            "follow": self.follow.value,
            "life_value": rule.life_value if rule and np.isfinite(rule.life_value) else None,
            "heeds_alarm": rule is not None and rule.heeds_alarm,
            "age_limit": rule.age_limit if rule and np.isfinite(rule.age_limit) else None,
            "threshold": self.warning if rule else None,
            "saving": saving if self.shows_saving else [0.0, 0.0, 0.0],
            "unproven_saving": None if self.shows_saving else saving,
            **self.comparison.to_dict(),
            "time_unit": time_unit,
            "false_pull_rate": self.false_pull_rate,
            "failures_averted": self.averted,
        }


def price(
    risk_of: Callable[[str], HeldOutRisk], winner: Callable[[np.ndarray | slice], str], money: Costs, every: float
) -> Pricing:
    """`winner` names the candidate that some assets choose. Each fold is judged by what the others chose and set."""
    rules_of = cache(lambda name: Rules(risk_of(name), money, every))
    name = winner(slice(None))
    held = risk_of(name).held
    steps = held.steps
    if held.real_failures < 2:
        raise InputError("A policy needs held-out failures of two or more assets. Run the study with more --seeds.")

    marks = np.empty(len(held.lives))
    for others in held.training_assets:
        rules, own = rules_of(winner(others)), ~others[steps.asset]
        marks[own] = rules.marks(rules.best(others))[own]
    units = np.flatnonzero(held.shared_units)
    slack = np.where(held.remaining > money.lead_time, held.remaining - money.lead_time, np.inf)
    least_waste = np.nan_to_num(np.minimum.reduceat(slack, held.offsets[:-1]), posinf=0)
    costing = Costing.of(held.lives.take(units), steps.age_known[units], steps.asset[units], least_waste[units], money)
    costed = units[costing.units]
    comparison = compare_policies(
        costing, marks[costed] + money.lead_time, _plant_pulls(held, routine=costing.is_long_run)[costed]
    )

    rules = rules_of(name)
    rule = rules.best()
    marks = rules.marks(rule)
    warnings = (held.lives.end - marks)[held.lives.failed & np.isfinite(marks)]
    reads_sensors = name != AgeCurve.name or bool(risk_of(name).methods)
    trust = risk_of(name).weights.trust[: interval_of(np.array(money.lead_time + every), held.horizons) + 1].max()
    is_trusted = reads_sensors and trust > 0.5 and np.isfinite(rule.life_value)
    is_followed = (is_trusted or rule.heeds_alarm) and len(warnings) > 0
    return Pricing(
        rule=rule if is_followed else None,
        warning=float(np.median(warnings)) if is_followed else 0.0,
        false_pull_rate=_false_pull_rate(held.lives.take(units), marks[units], held.cap),
        averted=int(np.isfinite(held.further).sum()),
        comparison=comparison,
    )


def _plant_pulls(held: HeldOut, *, routine: bool) -> np.ndarray:
    """[units]: the age at which the plant replaced each for wear, or infinity.

    With `routine`, so too where its asset's next life followed. A plain replay gives every policy those for nothing.
    """
    steps = held.steps
    parts = [name.rpartition("#")[0] or name for name in steps.ids]
    has_successor = np.append(np.equal(parts[:-1], parts[1:]) & (np.diff(steps.asset) == 0), False)
    is_pulled = ~steps.failed & ((has_successor & routine) | ~np.isnan(held.further))
    return np.where(is_pulled, held.ends_seen, np.inf)


def _false_pull_rate(lives: Lives, marked: np.ndarray, cap: float) -> float:
    """Per unit of time in service, how often the rule newly marks a unit that is not seen to fail."""
    settled = lives.entry + SETTLING * cap
    in_service = np.maximum(np.minimum(marked, lives.end) - settled, 0).sum()
    return float((~lives.failed & (settled < marked) & (marked <= lives.end)).sum() / max(in_service, cap))
