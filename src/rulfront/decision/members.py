"""What a model's members are made of, in words."""

from collections import Counter

from rulfront.phrases import listing, number
from rulfront.predictors.blend import FittedBlend
from rulfront.predictors.contract import Saved
from rulfront.predictors.degradation import FittedDegradation

# A power this near to 1 is a straight line.
_STRAIGHT = 0.12


def about_members(members: list[Saved]) -> list[str]:
    if members[0].kind == FittedBlend.kind:
        return [_blend(members)]
    if members[0].kind == FittedDegradation.kind:
        return [_course([FittedDegradation.restore(member) for member in members])]
    return []


def _blend(members: list[Saved]) -> str:
    shares = Counter[str]()
    for member in members:
        shares.update({part["name"]: part["weight"] / len(members) for part in member.about["parts"]})
    parts = listing((f"{name} ({share:.0%})" for name, share in shares.most_common()), 8)
    return f"It is a weighted mean of {parts}. Each unit was scored with weights that other units set."


def _course(members: list[FittedDegradation]) -> str:
    signal = Counter(member.signal for member in members).most_common(1)[0][0]
    members = [member for member in members if member.signal == signal]
    accounts = [account for member in members for account in member.accounts]
    power = sum(one.credit * one.shape.power for one in accounts) / sum(one.credit for one in accounts)
    if abs(power - 1) < _STRAIGHT:
        course = "at a steady pace"
    else:
        course = f"ever {'faster' if power > 1 else 'more slowly'}, as age to the power {power:.2g}"
    first = members[0]
    limit = f"the limit of {first.gauge.wear.limit:g}"
    if not first.stated:
        limit = "the level at which units failed" + (f", about {number(first.gauge.wear.limit)}" * first.gauge.raw)
    return (
        f"It follows '{signal}' to {limit}, and assumes that it moves {course}. Each unit starts from the fleet's "
        "pace, which its own readings then correct."
    )
