"""From a study to a model: choose a candidate, calibrate it, set its policy, and say why."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from rulfront.errors import InputError, find_name
from rulfront.features.usual import Usual
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.logs.assets import mean_costs
from rulfront.notices import Notice, cautions, notice
from rulfront.phrases import counted, listing, point, span, weibull_sentence
from rulfront.policy import choice
from rulfront.policy.advice import explain, policy_notices
from rulfront.policy.candidates import Candidate, HeldOut, last_reading
from rulfront.policy.choice import Choice, LogScores, SelectionOptions
from rulfront.policy.costs import Costs
from rulfront.policy.pricing import Pricing, price
from rulfront.policy.risks import HeldOutRisk, served_risk
from rulfront.policy.trust import against_age, trust_in
from rulfront.predictors.age import AgeCurve, FittedAge
from rulfront.predictors.blend import Blend
from rulfront.predictors.contract import WHY_UNSAVED, Saved
from rulfront.predictors.degradation import FittedDegradation
from rulfront.predictors.neural.backbones import BACKBONES
from rulfront.study.folder import Study
from rulfront.study.lines import about_rule, split_rule
from rulfront.survival.brier import brier_score
from rulfront.survival.calibration import Calibration
from rulfront.survival.evidence import fewest_for_interval
from rulfront.survival.history import History
from rulfront.worklist.model.file import Card, to_file
from rulfront.worklist.model.members import about_members
from rulfront.worklist.model.public import Model
from rulfront.worklist.model.unscored import without_failures

# A model relies on a sensor if its RMSE is this many times higher without it.
_VITAL = 1.5
# Costs choose by the chances up to this many times the notice that an order needs.
_NOTICES_AHEAD = 4


def choose(study: Study, dataset: str | None, options: SelectionOptions, own: Sequence[Any] = ()) -> Model:
    names = list(study.manifest.datasets)
    if dataset is None and len(names) > 1:
        raise InputError(f"{study.path} holds {listing(names)}, and a model serves one. Choose it with --dataset.")
    dataset = find_name(dataset or names[0], names, "data set")
    entry = study.manifest.datasets[dataset]
    time_unit = entry.layout.time_unit
    lead_time = options.lead_time
    if not 0 <= lead_time < entry.cap:
        raise InputError(f"--lead-time must be 0 or more, and under the cap of {entry.cap:g}; it is {lead_time:g}.")
    if not 0 <= options.every < entry.cap - lead_time:
        raise InputError(
            f"--every must be 0 or more, and with the lead time under {entry.cap:g} {time_unit}, which is "
            "as far as forecasts reach."
        )

    if entry.unscored:
        return without_failures(study, dataset, options)

    held, unsaved = _saved_only(HeldOut.of(study, dataset), options.method)
    preface = []
    no_preference = SelectionOptions(options.method, lead_time=lead_time, every=options.every)
    if (costs := mean_costs(entry.layout.assets)) and options == no_preference:
        options = replace(options, failure_cost=costs[0], replacement_cost=costs[1])
        preface = [
            f"Costs are the means over the table of assets: {costs[0]:,.6g} a failure, {costs[1]:,.6g} a replacement."
        ]
    held = choice.with_points_asked(held, options, study.manifest.declared_rmse_weight)
    every = options.every or _usual_interval(held, entry.layout, has_costs=options.failure_cost is not None)
    if options.failure_cost is not None and not options.every:
        preface.append(f"If lists are not made every {span(every, time_unit)}, give the real time with --every.")
    chosen, risk, pricing = _choice_and_policy(held, options, every, study.manifest.declared_rmse_weight, entry.layout)
    candidate = held.candidates[chosen.name]
    members = _members(study, dataset, candidate)
    curves = [
        members if name == candidate.method else _members(study, dataset, held.candidates[name])
        for name in risk.methods
    ]
    trust = 1.0 if options.method else trust_in(held, chosen.name)
    calibration = replace(risk.calibration(chosen.name, trust), decision=candidate.decision)
    brier = _brier(risk)
    notices = policy_notices(pricing, time_unit) if pricing else []
    # A saving that has been shown settles whether the sensors help.
    if not (pricing and pricing.shows_saving):
        notices += against_age(held, chosen.name)

    explanation = [
        *(explain(pricing, every, time_unit) if pricing else []),
        *preface,
        *chosen.reasons,
        *unsaved,
        *_standing(held, chosen.name, brier, time_unit),
    ]
    if chosen.name != candidate.method:
        explanation.append(f"It is {about_rule(chosen.name)}.")
    if trust < 1:
        explanation.append(
            f"The held-out lives vouch for its life left only in part. So {1 - trust:.0%} of that is the mean of its "
            "calibrated curve, which follows age wherever the sensors are not shown to know more."
        )
    if others := [name for name in risk.methods if name != candidate.method]:
        explanation.append(f"Its chances draw on the curves of {listing(others)} too.")
    explanation += about_members(members, entry.layout.offsets)
    explanation.append(f"The model averages {counted(len(members), 'run')}. {_calibrated(calibration)}")
    if not held.shared_units.all():
        explanation.append(f"Some units were never held out. With --seeds {entry.folds}, all would count as evidence.")
    if entry.weibull and chosen.name == AgeCurve.name:
        explanation.append(weibull_sentence(entry.weibull, time_unit))
    if entry.simulated:
        explanation.append("The data is simulated.")
    steps = held.steps
    known_ages = steps.age[steps.age_known[steps.unit]]
    card = Card(
        format=3,
        dataset=dataset,
        method=chosen.name,
        cap=entry.cap,
        layout=entry.layout,
        protocol=entry.protocol,
        failures=calibration.failures,
        oldest=float(steps.age.max()),
        seldom_older=float(np.quantile(known_ages, 0.9)) if len(known_ages) > len(steps.age) / 2 else None,
        usual_step=held.step,
        trained_until=last_reading(steps, entry.layout),
        trained_on=entry.hashes["training units"],
        every=every,
        trained_from_new=bool(np.mean(held.history == History.FROM_NEW) > 0.5),
        trained_with_ages=bool(steps.age_known.mean() > 0.5),
        lead_time=lead_time,
        policy=pricing.to_dict(time_unit) if pricing else None,
        validation=dict(zip(("rmse", "nasa", "brier"), [*held.values(chosen.name).tolist(), brier], strict=True)),
        weibull=entry.weibull,
        runner_up=chosen.runner_up,
        runner_up_within_noise=chosen.within_noise,
        relies_on=_relied_on(study, dataset, members),
        best_exportable=_best_exportable(study, held),
        explanation=explanation,
        notices=[*notices, *_study_cautions(study, dataset, held)],
    )
    usual = Usual.from_arrays(members[0].arrays, "encoder.") if study.is_format_1 else study.usual_readings(dataset)
    return Model(*to_file(card, members, curves, calibration, usual), own)


def _usual_interval(held: HeldOut, layout: Layout, *, has_costs: bool) -> float:
    """A list after each reading. A rule is costed for no more than one a day, as no plant acts on more."""
    day = PER_DAY[layout.date_unit] if layout.date_unit and has_costs else 0
    return min(max(held.step, day) or np.inf, max(held.cap / 8, held.horizons[1]))


def _choice_and_policy(
    held: HeldOut, options: SelectionOptions, every: float, declared_weight: float | None, layout: Layout
) -> tuple[Choice, HeldOutRisk, Pricing | None]:
    """The choice, its calibrated curves, and with costs the policy."""
    risk_of = cache(partial(served_risk, held, alone=options.method is not None))
    if options.failure_cost is None or options.replacement_cost is None:
        chosen = choice.by_options(held, options, declared_weight, layout)
        return chosen, risk_of(chosen.name), None

    money = Costs(options.failure_cost, options.replacement_cost, options.lead_time)
    if options.method:
        chosen = choice.by_options(held, options, None, layout)
        return chosen, risk_of(chosen.name), price(risk_of, lambda _: chosen.name, money, every)
    scores = LogScores.of(held, layout, _NOTICES_AHEAD * (options.lead_time + every))
    chosen = scores.choice("over the next few lists")
    return chosen, risk_of(chosen.name), price(risk_of, scores.winner, money, every)


def _brier(risk: HeldOutRisk) -> float:
    held, rows = risk.held, risk.held.sample
    elapsed = held.steps.age[rows] - held.lives.entry[held.steps.unit[rows]]
    return brier_score(
        risk.curves(rows), held.outcomes_at(rows, risk.rul[rows], held.history[rows]), elapsed, held.lives
    )


def _saved_only(held: HeldOut, wanted: str | None) -> tuple[HeldOut, list[str]]:
    """Without the candidates that cannot be saved, and a sentence on those."""
    unsaved = [name for name, candidate in held.candidates.items() if candidate.runs[0].model is None]
    if not unsaved:
        return held, []
    offered = [name for name in held.offered if name not in unsaved]
    why = f"{listing(unsaved)} cannot be selected: {WHY_UNSAVED}."
    if not offered or (wanted and split_rule(wanted, held.candidates)[0].casefold() in map(str.casefold, unsaved)):
        raise InputError(why)
    return replace(held, offered=offered), [why]


def _members(study: Study, dataset: str, candidate: Candidate) -> list[Saved]:
    members = []
    for finished in candidate.runs:
        run = study.run(dataset, candidate.method, finished.seed)
        assert run is not None and run.served is not None
        rule = {"nasa_weight": candidate.nasa_weight} if candidate.nasa_weight else {}
        members.append(replace(run.served, about=run.served.about | rule))
    return members


def _relied_on(study: Study, dataset: str, members: list[Saved]) -> list[str]:
    """The sensors without which a forecast says little."""
    sensors = study.manifest.datasets[dataset].layout.sensors
    if members[0].kind == FittedAge.kind:
        return []
    if members[0].kind == FittedDegradation.kind:
        return [sensor for sensor in sensors if any(member.about["signal"] == sensor for member in members)]
    noted = study.notes("signals").get(dataset) or {"signals": []}
    vital = [one["name"] for one in noted["signals"] if one["clear"] and one["rmse"] > _VITAL * noted["rmse"]]
    return [sensor for sensor in sensors if sensor in vital]


def _best_exportable(study: Study, held: HeldOut) -> str | None:
    own = {name for name, entry in study.manifest.methods.items() if entry.backbone not in (None, *BACKBONES)}
    doubtful = {*own, Blend.name} if own else own
    doubtful |= {name for name, entry in study.manifest.methods.items() if entry.own}
    safe = [name for name in held.offered if held.candidates[name].method not in doubtful]
    return min(safe, key=lambda name: held.values(name)[0], default=None)


def _standing(held: HeldOut, name: str, brier: float, time_unit: str) -> list[str]:
    """The candidate's held-out scores, and whether a baseline does as well."""
    values = held.values(name)
    labels = ["RMSE", "NASA score per unit"]
    scores = f"{point(values, labels)} and Brier score {brier:.3g}; no test result was used"
    units = f"{int(held.shared_units.sum()):,} held-out units, which it did not learn from"
    if held.is_rare:
        return [f"On {units}, it has {scores}."]
    lines = [f"On {units}, its forecasts are typically {span(values[0], time_unit)} off. It has {scores}."]
    for other in held.baselines:
        if other != name and held.values(other)[0] <= values[0]:
            lines.append(f"On RMSE it does not beat {other}, a simple model, with {point(held.values(other), labels)}.")
    return lines


def _calibrated(calibration: Calibration) -> str:
    count = "the held-out failures of " + counted(calibration.failures, "asset")
    if calibration.supports(0.9):
        return f"Its intervals and chances are calibrated on {count}, and on any units still running."
    needed = fewest_for_interval(0.9)
    return f"Its intervals only show the errors seen in {count}: 90% intervals need {needed}."


def _study_cautions(study: Study, dataset: str, held: HeldOut) -> list[Notice]:
    found = cautions(study.manifest.datasets[dataset].notices)
    if np.isfinite(held.further).any():
        # The audit took the units that were pulled for wear for survivors.
        found = [one for one in found if one.code != "unseen-lives"]
    if study.is_format_1 and (held.is_rare or not held.steps.age_known.all()):
        found.append(notice("format-1-study"))
    if missing := study.missing_runs(dataset):
        found.append(notice("unfinished-study", runs=missing))
    return found
