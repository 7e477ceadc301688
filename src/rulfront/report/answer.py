"""The report's opening: one answer, in an engineer's words."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front
from rulfront.analysis.recommendation import Recommendation
from rulfront.analysis.sentences import NONE_BEATS_AGE, too_few_units, without_age
from rulfront.pareto.evidence import POINT_ESTIMATE, SUPPORTED, WITHIN_NOISE
from rulfront.phrases import listing, number, point, span
from rulfront.report.method_words import what_it_is

# A yardstick is worth telling of where the chosen model's error is this many times its own.
_CLEARLY = 1.05


@dataclass(frozen=True)
class Answer:
    """`firm` is false where the reader should not act on a model. `method` is the one that the page opens on."""

    headline: str
    method: str
    firm: bool
    lines: list[str]
    cautions: list[str] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)


def answer(analysis: Analysis, front: Front, decision: dict[str, Any] | None) -> Answer:
    found = analysis.recommended.get(front.name)
    if found is None or found.name not in front.scores.methods:
        return _without_validation(analysis, front)
    policy = decision["policy"] if decision and found.saved else None
    unit, codes = analysis.source.time_unit(front.name) or "units of time", {notice.code for notice in found.cautions}
    headline, firm = f"Use {found.name}.", False
    lines = [
        *_accuracy(analysis, front, found),
        *_described(analysis, found.name),
        _how_chosen(analysis, front, found, policy),
        *(_leaning(front, found) or _on_test(analysis, front, found)),
        *without_age(analysis),
    ]
    if policy and policy.get("follow") == "fixed age":
        headline = f"Replace each unit at the fixed age of {span(policy['fixed_age'], unit)}."
        lines.insert(0, f"Following the best model, {found.name}, is not expected to cost less.")
    elif policy and policy.get("follow") == "run to failure":
        headline = "Run the units to failure."
        lines.insert(0, f"No replacement ahead of failure is expected to pay, even with the best model, {found.name}.")
    elif "saving-unproven" in codes:
        headline = f"Follow {found.name}, but count on no saving yet."
        lines.insert(0, "That is expected to cost least, but the failures so far are too few to show it.")
    elif codes & {"no-better-than-age", "chosen-no-better-than-age"}:
        headline = f"Do not rely on {'a model' if 'no-better-than-age' in codes else found.name} yet."
        doubt = f"The choice is {found.name}, but it is not shown to forecast better than a unit's age does."
        lines.insert(0, NONE_BEATS_AGE if found.is_age else doubt)
    elif (front.scores.repeats or 3) < 3:
        headline = f"The saved model is {found.name}." if found.saved else f"{found.name} leads so far."
        lines.insert(0, "The study has too few seeds to be sure of any ranking. Run it again with five.")
    else:
        firm = True
        lines = [*_saving(policy, unit), *lines]
    if decision and not found.saved:
        lines.append(f"This is for the preference given now. The saved model is {decision['method']}.")
    elif not decision and analysis.source.entry(front.name):
        lines.append("Whether acting on it pays depends on your costs. Give them to `rulfront select`.")
    cautions = decision.get("warnings", []) if decision and found.saved else list(map(str, found.cautions))
    return Answer(headline, found.name, firm, lines, cautions, found.reasons)


def about_method(analysis: Analysis, front: Front, method: str) -> list[str]:
    """Where one method stands among the others."""
    values = front.scores.values[front.scores.methods.index(method)]
    where = {"test": " on the test units", "validation": " on held-out training units", None: ""}[analysis.source.split]
    lines = [*_described(analysis, method), f"{method} has {point(values, analysis.labels(front))}{where}."]
    if method in front.members and len(front.scores.methods) > 1:
        lines.append("It is on the front: no other method is better on every count.")
    firmness = {
        SUPPORTED: "by more than chance on every score",
        WITHIN_NOISE: "on too few units to test" if front.has_too_few_units else "but at least one gap could be chance",
        POINT_ESTIMATE: "untested",
    }
    for verdict, words in firmness.items():
        pairs = [dominance for dominance in front.dominance if dominance.evidence == verdict]
        if winners := [pair.winner for pair in pairs if pair.loser == method]:
            lines.append(f"It is behind {listing(winners)}, {words}.")
        if losers := [pair.loser for pair in pairs if pair.winner == method]:
            lines.append(f"It is ahead of {listing(losers)}, {words}.")
    if standing := analysis.source.standing.get(method):
        lines.append(f"Standing: {standing}.")
    return lines


def _without_validation(analysis: Analysis, front: Front) -> Answer:
    labels, members = analysis.labels(front), front.members
    aims = ("accuracy", "safety") if analysis.is_rul else labels
    if len(front.scores.methods) == 1:
        return Answer(f"{members[0]} is the only method.", members[0], False, about_method(analysis, front, members[0]))
    if len(members) == 1:
        among = ", among those with a NASA score" * bool(analysis.rmse_only(front))
        headline, lines = f"{members[0]} leads on {listing(aims)}{among}.", []
    else:
        headline = "No one method is best."
        lines = [
            f"No other method beats {listing(members, 5)} on every count, so the choice is a trade-off among them."
        ]
    if len(members) > 1 and front.ranges:
        lines.append(f"{front.pick(1.0)} is best for {aims[0]}, and {front.pick(0.0)} for {aims[1]}.")
    if unplaced := analysis.rmse_only(front):
        ahead = [name for name, rmse in unplaced.items() if rmse < front.scores.values[:, 0].min()]
        lower = f" The RMSE of {listing(ahead)} is lower than any here." if ahead else ""
        lines.append(f"{listing(unplaced)} are left out, as they report no NASA score.{lower}")
    verdicts = {dominance.evidence for dominance in front.dominance if dominance.winner in members}
    if verdicts == {POINT_ESTIMATE}:
        lines.append("The source gives no spread between runs, so any of the gaps may be chance.")
    elif verdicts and front.has_too_few_units:
        lines.append(too_few_units(front))
    elif verdicts:
        close = [m for m in front.scores.methods if front.standing(m) == WITHIN_NOISE]
        for method in (method for method in close[:5] if front.behind_on(method)):
            lines.append(f"{method} is behind by more than chance in {front.behind_in(method, labels)}.")
        if by_chance := [method for method in close if not front.behind_on(method)]:
            lines.append(f"The lead over {listing(by_chance, 5)} could be chance.")
        elif not close:
            lines.append(f"The rest are behind by more than chance, in {listing(labels)} alike.")
    if analysis.source.split == "test":
        lines.append("These are test scores. Choose a model on validation, or its test score will flatter it.")
    return Answer(headline, front.pick(analysis.weight) if front.ranges else members[0], False, lines)


def _saving(policy: dict[str, Any] | None, unit: str) -> list[str]:
    if policy is None or not policy["saving"][0]:
        return []
    saving, low, high = policy["saving"]
    return [
        f"Its rule orders a replacement about {span(policy['threshold'], unit)} before a unit would fail. That costs "
        f"{saving:.0%} less than the next best policy, with a range of {low:.0%} to {high:.0%}."
    ]


def _accuracy(analysis: Analysis, front: Front, found: Recommendation) -> list[str]:
    entry, unit = analysis.source.entry(front.name), analysis.source.time_unit(front.name)
    values = found.validation if found.test is None else found.test
    if entry and any(notice.code == "rare-failures" for notice in entry.notices):
        return ["Few units failed, so go by its chances of failing, and not by the life left that it forecasts."]
    if values is None or not analysis.is_rul:
        return []

    def off(rmse: float) -> str:
        return f"{span(rmse, unit) if unit else number(rmse)} off"

    units = "test units" if found.test is not None else "units"
    line = f"On {units} that it never saw, its forecast of the life left is typically {off(values[0])}."
    yardsticks = [one for one in front.yardsticks if one.name != found.name and not one.fewer_units]
    if by_age := next((one for one in yardsticks if one.is_age), None):
        line += f" Going by age alone is {off(by_age.values[0])}."
    if entry:
        line += f" Forecasts look up to {span(entry.cap, entry.layout.time_unit)} ahead."
    plain = values if found.name == found.method else front.scores.take([found.method]).values[0]
    better = [one for one in yardsticks if not one.is_age and _CLEARLY * one.values[0] < plain[0]]
    return [line, *(f"A simple model, {one.name}, is more accurate: {off(one.values[0])}." for one in better)]


def _how_chosen(analysis: Analysis, front: Front, found: Recommendation, policy: dict[str, Any] | None) -> str:
    if len(front.scores.methods) == 1:
        return "It is the only method in the study."
    line = "It was chosen on training units that were kept from it while it learned"
    if found.reasons and any("by name" in reason for reason in found.reasons):
        line = "It was chosen by name"
    elif policy and any("log score" in reason for reason in found.reasons):
        line += ", for its chances of failing soon and not for the least error"
    if found.runner_up is None:
        return f"{line}."
    verdict = "may be as good" if found.within_noise else "is behind by more than chance on the measure that chose"
    return f"{line}. The runner-up, {found.runner_up}, {verdict}."


def _described(analysis: Analysis, method: str) -> list[str]:
    words = what_it_is(analysis.source, method)
    return [f"{method} is {words}."] if words else []


def _leaning(front: Front, found: Recommendation) -> list[str]:
    """A quantile is not meant to do well on the RMSE or the NASA score."""
    if not found.name.startswith(f"{found.method}:q"):
        return []
    scores = front.scores

    def late(name: str) -> float:
        track = scores.predictions[name]
        return float(np.average(track.predicted > track.labels(scores.scoring), weights=track.weight))

    return [
        *(reason for reason in found.reasons[:1] if "by name" not in reason),
        f"It leans on purpose, which can put it behind on the chart: it is late in {late(found.name):.0%} of these "
        f"forecasts, and plain {found.method} in {late(found.method):.0%}.",
    ]


def _on_test(analysis: Analysis, front: Front, found: Recommendation) -> list[str]:
    """Why the test ranking does not change the answer."""
    if found.test is None:
        return []
    if found.name in front.members:
        return []
    ahead = {d.winner: d.evidence for d in front.dominance if d.loser == found.name and d.winner in front.members}
    if SUPPORTED in ahead.values():
        clearly = listing((name for name, verdict in ahead.items() if verdict == SUPPORTED), 3)
        why = f"On the test units it scores worse than {clearly}, by more than chance."
    elif front.has_too_few_units:
        why = f"On the test units it scores behind {listing(ahead, 3)}. {too_few_units(front)}"
    elif front.behind_on(found.name):
        scores = front.behind_in(found.name, analysis.labels(front))
        why = f"On the test units it scores behind {listing(ahead, 3)}, by more than chance in {scores}."
    else:
        why = f"On the test units it scores behind {listing(ahead, 3)}, but such a gap could be chance."
    return [
        f"{why} Those are other units, and are kept for scoring alone: a model picked by them would "
        "look better than it is."
    ]
