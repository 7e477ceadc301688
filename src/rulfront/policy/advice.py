"""A policy in words: what to do, and then whether that is shown to save."""

from rulfront.notices import Notice, notice
from rulfront.phrases import counted, span
from rulfront.policy.comparison import FIXED_AGE, FORESIGHT, MODEL, PLANT, Follow
from rulfront.policy.pricing import Pricing
from rulfront.policy.renewal_reward import LongRun
from rulfront.survival.evidence import FEWEST_FOR_SAVING

# A tail this large is worth telling of.
_EXTRAPOLATED = 0.1


def explain(pricing: Pricing, every: float, time_unit: str) -> list[str]:
    lines = [_advice(pricing, every, time_unit), _proof(pricing, time_unit)]
    if pricing.averted:
        lines.append(
            f"For {counted(pricing.averted, 'unit')}, the record stops short of a likely failure. Each counts as a "
            "failure averted, which would have ended as the worn units that were left in did."
        )
    return lines


def _advice(pricing: Pricing, every: float, time_unit: str) -> str:
    rule, fixed_age = pricing.rule, pricing.comparison.fixed_age
    if rule is None and fixed_age is None:
        return "Run the units to failure: no replacement ahead of it is expected to pay."
    if rule is None:
        return f"Replace each unit at the fixed age of {span(fixed_age or 0, time_unit)}."
    lead_time = span(pricing.comparison.costing.basis.money.lead_time, time_unit)
    by_age = f", or at the age of {span(rule.age_limit, time_unit)}" if rule.age_limit < float("inf") else ""
    by_alarm = ", or when your alarm rule has held" if rule.heeds_alarm else ""
    return (
        "Order a replacement when waiting for the next list is expected to cost more than the life that is thrown away"
        f"{by_alarm}{by_age}. With {span(every, time_unit)} between lists and a lead time of {lead_time}, that is "
        f"usually {span(pricing.warning, time_unit)} before a unit would fail."
    )


def _proof(pricing: Pricing, time_unit: str) -> str:
    policy = pricing.comparison
    saving, low, high = policy.saving
    rival = "running to failure"
    if policy.rival == PLANT:
        rival = "what the plant did"
    elif policy.rival == FIXED_AGE and policy.fixed_age is None:
        rival = "the cheaper of running to failure and any fixed age"
    elif policy.rival == FIXED_AGE:
        rival = f"replacing at the best fixed age of {span(policy.fixed_age or 0, time_unit)}"

    if pricing.shows_saving:
        times_foresight = policy.cost[MODEL].value / policy.cost[FORESIGHT].value
        return (
            f"On units that did not set the rule, that costs {saving:.0%} less than {rival} (95% interval for the "
            f"saving: {low:.0%} to {high:.0%}), and {times_foresight:.2f} times perfect foresight."
        )
    if pricing.rule is None:
        return "Following the forecasts is not expected to cost less."
    if saving < 0.005:
        return f"On units that did not set the rule, it cost no less than {rival}. No saving is claimed."
    doubt = f"that may be chance (95% interval: {low:.0%} to {high:.0%})"
    if policy.failed_assets < FEWEST_FOR_SAVING:
        doubt = f"{counted(policy.failed_assets, 'failed asset')} cannot show that: it takes {FEWEST_FOR_SAVING}"
    seen = f"On units that did not set the rule, it cost {saving:.0%} less than {rival}"
    return f"{seen}, but {doubt}. No saving is claimed."


def policy_notices(pricing: Pricing, time_unit: str) -> list[Notice]:
    basis = pricing.comparison.costing.basis
    found = []
    if pricing.follow == Follow.FIXED_AGE:
        found.append(notice("follow-fixed-age", age=pricing.comparison.fixed_age, time_unit=time_unit))
    elif pricing.follow == Follow.RUN_TO_FAILURE:
        found.append(notice("follow-run-to-failure"))
    elif not pricing.shows_saving:
        found.append(notice("saving-unproven"))
    if not isinstance(basis, LongRun):
        found.append(notice("period-seen"))
    elif basis.unseen >= _EXTRAPOLATED:
        found.append(notice("extrapolated-life", share=basis.unseen))
    return found
