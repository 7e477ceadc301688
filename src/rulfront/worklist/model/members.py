"""What a model's members are made of, in words."""

import math
from collections import Counter
from collections.abc import Mapping

from rulfront.phrases import listing, number
from rulfront.predictors.blend import FittedBlend
from rulfront.predictors.contract import Saved
from rulfront.predictors.degradation import FittedDegradation

# A power this near to 1 is a straight line.
_STRAIGHT = 0.12
# A signal stands still if a typical record covers less than this share of the way to the limit.
_STILL = 0.02


def about_members(members: list[Saved], offsets: Mapping[str, float]) -> list[str]:
    if members[0].kind == FittedBlend.kind:
        return [_blend(members)]
    if members[0].kind == FittedDegradation.kind:
        return [_course([FittedDegradation.restore(member) for member in members], offsets)]
    return []


def _blend(members: list[Saved]) -> str:
    shares = Counter[str]()
    for member in members:
        shares.update({part["name"]: part["weight"] / len(members) for part in member.about["parts"]})
    parts = listing((f"{name} ({share:.0%})" for name, share in shares.most_common()), 8)
    return f"It is a weighted mean of {parts}. Each unit was scored with weights that other units set."


def _course(members: list[FittedDegradation], offsets: Mapping[str, float]) -> str:
    signal = Counter(member.signal for member in members).most_common(1)[0][0]
    members = [member for member in members if member.signal == signal]
    accounts = [account for member in members for account in member.accounts]
    power = sum(one.credit * one.shape.power for one in accounts) / sum(one.credit for one in accounts)
    if sum(one.credit for one in accounts if one.shape.growth) > sum(one.credit for one in accounts) / 2:
        course = "ever faster, exponentially"
    elif abs(power - 1) < _STRAIGHT:
        course = "at a steady pace"
    else:
        course = f"ever {'faster' if power > 1 else 'more slowly'}, as age to the power {power:.2g}"
    first = members[0]
    level = first.gauge.wear.limit + offsets.get(signal, 0)
    limit = f"the limit of {level:.12g}"
    if not first.stated:
        limit = "the level at which units failed" + (f", about {number(level)}" if first.gauge.raw else "")
    if max(math.exp(one.pace[0]) for one in accounts) < _STILL:
        return f"It follows '{signal}', which is not moving toward {limit}. Check the column and the direction."
    return (
        f"It follows '{signal}' to {limit}, and assumes that it moves {course}. Each unit starts from the fleet's "
        "pace, which its own readings then correct."
    ) + " Beyond the wear seen so far, it allows for that to speed up." * (first.tried is not None)
