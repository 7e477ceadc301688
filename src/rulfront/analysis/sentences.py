"""The findings in words, for the terminal and the report alike. A trade-off is "on the front", never "better"."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front, Yardstick
from rulfront.analysis.mean import MEAN
from rulfront.analysis.protocol import unequal_inputs
from rulfront.pareto import on_front
from rulfront.pareto.evidence import FEWEST_UNITS, POINT_ESTIMATE, SUPPORTED
from rulfront.phrases import counted, listing, number, point, weibull_sentence
from rulfront.predictors.age import AGE_ALONE, AgeCurve
from rulfront.study.lines import about_rule

NONE_BEATS_AGE = "Validation does not show that any model that reads the sensors did better than age alone."


def weights_text(front: Front, method: str) -> str:
    """The weights that select a method on the front."""
    own = [f"{r.start:.3f} to {r.end:.3f}" for r in front.ranges if r.method == method]
    return own[0] if own else "none" if front.ranges and method in front.members else ""


def about_front(analysis: Analysis, front: Front) -> list[str]:
    labels, methods = analysis.labels(front), front.scores.methods
    if len(methods) == 1:
        lines = [f"{methods[0]} is the only method ({point(front.scores.values[0], labels)}), so nothing is compared."]
    else:
        lines = [_members(analysis, front, labels), _evidence(front), *_picks(analysis, front, labels)]
        lines += about_lines(front) or _shift(front)
    return [
        *_rarity(analysis, front),
        *_comparison(front, labels),
        *_recommendation(analysis, front),
        *lines,
        *(line for yardstick in front.yardsticks for line in _against(yardstick, front, labels)),
        *unequal_inputs({method: analysis.source.inputs.get(method, []) for method in methods}),
        *_lifetimes(analysis, front),
    ]


def about_testing(analysis: Analysis) -> list[str]:
    """For the protocol: what chose, and what a verdict means."""
    lines = (
        ["The recommendation is made on validation, and only then scored on test."]
        if any(found.test is not None for found in analysis.recommended.values())
        else []
    )
    noise = next(iter(analysis.fronts.values())).scores.noise
    if noise.known.any():
        test = (
            "t tests over seeds"
            if noise.shares is None
            else "sign-flip tests paired by unit, with training noise added,"
        )
        lines.append(
            f"A dominance is called supported if {test} find a gap on every objective at the 5% level, "
            "allowing for the number of pairs."
        )
    return lines


def hypervolume_text(front: Front) -> str:
    reference = ", ".join(f"{value:,.4g}" if abs(value) < 1e4 else number(value) for value in front.reference)
    volume = f"{front.hypervolume:,.5g}" if front.hypervolume < 1e4 else number(front.hypervolume)
    return f"Hypervolume {volume} at the reference point ({reference})."


def dominance_lines(front: Front) -> list[str]:
    losers = defaultdict(list)
    for dominance in front.dominance:
        verdict = "too few units to test" if front.has_too_few_units else dominance.evidence
        losers[dominance.winner, verdict].append(dominance.loser)
    return [f"  {winner} dominates {listing(names, 200)} ({evidence})" for (winner, evidence), names in losers.items()]


def shift_lines(front: Front) -> list[str]:
    """The useful stretch of the shift curve, as shift: scores."""
    if (curve := front.shift) is None:
        return []
    keep = np.flatnonzero(on_front(curve.points))
    shown = keep[np.unique(np.linspace(0, len(keep) - 1, min(len(keep), 7)).astype(int))]
    points = "; ".join(f"{curve.settings[i]:.3g}: {' / '.join(map(number, curve.points[i]))}" for i in shown)
    return [f"  {curve.method} shifted by {points}"]


def across_sets(analysis: Analysis) -> list[str]:
    """Where the data sets disagree with each other or with their mean."""
    fronts, lines = analysis.fronts, []
    if MEAN in fronts and analysis.averaged:
        lines.append(f"The mean is over {listing(analysis.averaged)}, each weighing the same.")
        for name, front in fronts.items():
            shared = [m for m in front.scores.methods if m in fronts[MEAN].scores.methods]
            gained = [m for m in shared if m in front.members and m not in fronts[MEAN].members]
            lost = [m for m in shared if m not in front.members and m in fronts[MEAN].members]
            changes = [f"adds {listing(gained)}"] * bool(gained) + [f"drops {listing(lost)}"] * bool(lost)
            lines += [f"Against the mean's front, {name} {', and '.join(changes)}."] * bool(changes)
    wins = defaultdict(list)
    for name, front in fronts.items():
        for dominance in front.dominance:
            wins[dominance.winner, dominance.loser].append((name, dominance.evidence == SUPPORTED))
    methods = dict.fromkeys(method for front in fronts.values() for method in front.scores.methods)
    reversed_pairs = [(a, b) for a, b in combinations(methods, 2) if (a, b) in wins and (b, a) in wins]
    if reversed_pairs:
        a, b = reversed_pairs[0]
        firm = sum(all(any(real for _, real in wins[way]) for way in (p, p[::-1])) for p in reversed_pairs)
        lines.append(
            f"Dominance reverses between data sets for {counted(len(reversed_pairs), 'pair')} ({firm} supported both "
            f"ways): {a} dominates {b} on {listing(n for n, _ in wins[a, b])}, and the reverse holds on "
            f"{listing(n for n, _ in wins[b, a])}."
        )
    if analysis.source.split == "validation":
        lines.append(
            "These are validation figures. The winner's figure is slightly optimistic, as the same units chose it."
        )
    return lines + without_age(analysis)


def _recommendation(analysis: Analysis, front: Front) -> list[str]:
    if (found := analysis.recommended.get(front.name)) is None or len(front.scores.methods) == 1:
        return []
    line = f"Recommended: {found.name}, {'which `select` chose' if found.saved else 'chosen'} on validation."
    if not (found.beats_age and found.pays):
        doubt = "pay" if found.beats_age else "beat age alone"
        line = f"No model is recommended. Validation chose {found.name}, but it is not shown to {doubt}."
        if found.is_age and not found.beats_age:
            line = f"No model is recommended. {NONE_BEATS_AGE}"
    if found.test is not None:
        line += f" On the test units it then scores {point(found.test, analysis.labels(front))}."
    if found.name != found.method:
        line += f" It is {about_rule(found.name)}."
    return [line]


def _members(analysis: Analysis, front: Front, labels: list[str]) -> str:
    on_test = analysis.source.split == "test"
    if len(front.members) == 1:
        return f"{front.members[0]} alone is on the {'test front' if on_test else 'front, so every weight selects it'}."
    if not front.ranges:
        return f"{listing(front.members, 12)} are on the front."
    ranges = [f"{m} ({weights_text(front, m).replace('none', 'no weight')})" for m in front.members]
    which = "test front" if on_test else "front"
    return f"On the {which}, with the weights of {labels[0]} that favour each: {listing(ranges, 12)}."


def _evidence(front: Front) -> str:
    tested = [d for d in front.dominance if d.evidence != POINT_ESTIMATE]
    real = defaultdict(list)
    for dominance in (d for d in tested if d.evidence == SUPPORTED):
        real[dominance.winner].append(dominance.loser)
    if not front.dominance:
        return "No method dominates another."
    if not tested:
        return (
            f"As no spread between runs is given, the {counted(len(front.dominance), 'dominance')} "
            f"{'is a point estimate' if len(front.dominance) == 1 else 'are point estimates'}, and may be noise."
        )
    scope = " The evidence is from seeds alone, so it holds only for these test units." * (
        front.scores.noise.shares is None
    )
    if front.scores.repeats == 1:
        scope = " With one seed, luck in training is not allowed for."
    if front.has_too_few_units:
        return too_few_units(front)
    if not real and front.scores.repeats == 2:
        return "Two seeds are too few to show that any method beats another. Use five."
    if not real:
        leads = f"each lead tested ({len(tested)}) could be chance on at least one"
        return f"No method is shown to beat another on every score: {leads}.{scope}"
    pairs = [f"{winner} over {listing(losers, 4)}" for winner, losers in real.items()]
    shown = "; ".join(pairs[:4]) + ("; and more" if len(pairs) > 4 else "")
    share = f"{sum(map(len, real.values()))} of {counted(len(tested), 'dominance')}"
    return f"Too large for chance (supported), {share}: {shown}.{scope}"


def too_few_units(front: Front) -> str:
    units = counted(front.scores.n_units or 0, "unit")
    return f"With {units}, no gap can be shown, however large: a test that is paired by unit takes {FEWEST_UNITS}."


def _picks(analysis: Analysis, front: Front, labels: list[str]) -> list[str]:
    found = analysis.recommended.get(front.name)
    if not front.ranges or (found and not (found.beats_age and found.pays)):
        return []
    aims = ("accuracy", "safety") if analysis.is_rul else labels
    ends = [front.pick(1.0), front.pick(0.0)]
    shown = [f"{m} ({point(front.scores.values[front.scores.methods.index(m)], labels)})" for m in ends]
    if analysis.source.split == "test":
        return [
            f"On the test units, {shown[0]} has the best {labels[0]}"
            + (f" and {labels[1]}." if ends[0] == ends[1] else f", and {shown[1]} the best {labels[1]}.")
            + " That is hindsight: a choice made by test scores would flatter itself."
        ]
    choice = f"For {aims[0]} pick {shown[0]}; for {aims[1]}, {shown[1]}."
    if ends[0] == ends[1]:
        choice = f"For {aims[0]} and for {aims[1]} alike, the pick is {shown[0]}."
    weight = f"The weight {analysis.weight:.3g}, {analysis.weight_origin},"
    return [
        f"{choice} "
        f"{'The even weight' if analysis.weight_origin == 'even' else weight} selects {front.pick(analysis.weight)}."
    ]


def about_lines(front: Front) -> list[str]:
    """Whether any way of training gives more than a free choice of decision rule."""
    if (lines := front.lines) is None or len(lines.curves) < 2:
        return []
    verdicts, control = lines.verdicts(), lines.control
    free = f"With no more training, ever more cautious decision rules move {control} along a line."
    if front.has_too_few_units:
        return [f"{free} The units are too few to show that another method's line is better."]
    more, less = ([method for method in verdicts if verdicts[method] == way] for way in ("more", "less"))
    better = (
        f"A better line is shown only for {listing(more)}" if more else "No other method's line is shown to be better"
    )
    return [f"{free} {better}{f'; a worse one is shown for {listing(less)}' * bool(less)}."]


def _shift(front: Front) -> list[str]:
    if front.shift is None:
        return []
    better = [method for method in front.scores.methods if front.beats_shift(method)]
    curve = f"the curve traced by adding a constant to the predictions of {front.shift.method}"
    if not better:
        return [f"No method beats {curve}, so none has bought safety that a fixed margin would not."]
    rest = " The others buy nothing that a fixed margin would not." * (len(better) < len(front.scores.methods) - 1)
    return [f"Beyond {curve}, as point estimates: {listing(better)}.{rest}"]


def _comparison(front: Front, labels: list[str]) -> list[str]:
    if (pair := front.comparison) is None:
        return []
    changes = [
        (f"{label} {change:+.1f}%" if np.isfinite(change) else f"{label} from 0")
        + (f" (p = {p:.3g})" if np.isfinite(p) and not front.has_too_few_units else "")
        for label, change, p in zip(labels, pair.change, pair.p, strict=True)
    ]
    verdict = "Neither dominates" if pair.evidence is None else f"{pair.first} {pair.verdict}: {pair.evidence}"
    if pair.evidence and front.has_too_few_units:
        verdict = f"{pair.first} {pair.verdict}, on too few units to test"
    return [f"{pair.first} against {pair.second}, as a single pair: {', '.join(changes)}. {verdict}."]


def _against(yardstick: Yardstick, front: Front, labels: list[str]) -> list[str]:
    units = ", on the units that it held out" if yardstick.fewer_units else ""
    named = f"{AGE_ALONE if yardstick.is_age else yardstick.name} ({point(yardstick.values, labels)}{units})"
    other = "" if yardstick.is_age else "other "
    if not yardstick.rivals:
        said = []
    elif not yardstick.beaten_by:
        said = [f"No {other}model beats {named} on RMSE."]
    elif front.has_too_few_units:
        said = [f"{len(yardstick.beaten_by)} of {len(yardstick.rivals)} have a lower RMSE than {named}, untested."]
    elif front.scores.repeats == 2 and len(yardstick.clearly) < len(yardstick.beaten_by):
        said = [
            f"{len(yardstick.beaten_by)} of {len(yardstick.rivals)} have a lower RMSE than {named}, but two "
            f"seeds are too few to show that {'for all' if yardstick.clearly else 'this is more than chance'}."
        ]
    elif not yardstick.clearly:
        said = [f"No {other}model beats {named} on RMSE by more than chance."]
    else:
        said = [f"{len(yardstick.clearly)} of {len(yardstick.rivals)} beat {named} on RMSE by more than chance."]
    if yardstick.is_age and yardstick.explains and yardstick.explains > 0.95:
        said.append(
            f"Age alone explains {min(yardstick.explains, 0.999):.1%} of the variance in RUL: these lives "
            "are so alike that sensors can add little."
        )
    return [" ".join(said)] if said else []


def without_age(analysis: Analysis) -> list[str]:
    """How to learn whether the sensors help, where a study cannot tell."""
    source = analysis.source
    if source.study is None or not analysis.is_rul or {AgeCurve.name, AGE_ALONE} & set(source.yardsticks):
        return []
    return ["Nothing here shows whether the sensors beat age alone. Repeat the run with `age` in --methods."]


def _rarity(analysis: Analysis, front: Front) -> list[str]:
    entry = analysis.source.entry(front.name)
    if entry is None or not any(found.code == "rare-failures" for found in entry.notices):
        return []
    return [
        f"Only {entry.failed:,} of {entry.units:,} units failed, so do not pick a model by these scores. "
        "The select command judges the chances of failing, and says whether acting on them pays."
    ]


def _lifetimes(analysis: Analysis, front: Front) -> list[str]:
    entry = analysis.source.entry(front.name)
    if entry is None or entry.weibull is None or "age" not in front.scores.methods:
        return []
    return [weibull_sentence(entry.weibull, entry.layout.time_unit)]
