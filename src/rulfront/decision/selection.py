"""From a study to a model: choose a candidate, calibrate it, set its policy, and say why."""

from typing import Any

import numpy as np

from rulfront.decision import choice
from rulfront.decision.calibration import Calibration
from rulfront.decision.model import Card, Model
from rulfront.decision.policy import MODEL_RULE, Money
from rulfront.errors import InputError, find_name
from rulfront.files import PathLike
from rulfront.phrases import counted, listing, number
from rulfront.predictors.neural.backbones import Backbone
from rulfront.store.study import Study


def choose(
    study: PathLike,
    *,
    dataset: str | None = None,
    method: str | None = None,
    rmse_weight: float | None = None,
    late_cost: float | None = None,
    early_cost: float | None = None,
    failure_cost: float | None = None,
    replacement_cost: float | None = None,
    lead_time: float = 0.0,
    backbone: Backbone | None = None,
) -> Model:
    if (late_cost is None) != (early_cost is None) or (failure_cost is None) != (replacement_cost is None):
        raise InputError("--late-cost goes with --early-cost, and --failure-cost with --replacement-cost.")
    if sum(way is not None for way in (rmse_weight, late_cost, failure_cost or method)) > 1:
        raise InputError("Choose in one way: by --rmse-weight, by --late-cost, or by --method and/or --failure-cost.")
    opened = Study.open(study)
    names = list(opened.manifest.datasets)
    if dataset is None and len(names) > 1:
        raise InputError(f"{opened.path} holds {listing(names)}, and a model serves one. Choose it with --dataset.")
    dataset = find_name(dataset or names[0], names, "data set")
    entry = opened.manifest.datasets[dataset]
    if not 0 <= lead_time < entry.cap:
        raise InputError(f"--lead-time must be 0 or more, and under the cap of {entry.cap:g}; it is {lead_time:g}.")

    field, policy = choice.Field.of(opened, dataset, lead_time), None
    method = method and find_name(method, list(field.origins), "candidate")
    if failure_cost is not None and replacement_cost is not None:
        money = Money(failure_cost, replacement_cost, lead_time)
        chosen, threshold, comparison = choice.by_money(field, money, method)
        policy = {
            "threshold": threshold,
            "failure_cost": failure_cost,
            "replacement_cost": replacement_cost,
        } | comparison
    elif late_cost is not None and early_cost is not None:
        chosen = choice.by_costs(field, late_cost, early_cost)
    elif method:
        chosen = choice.Choice(method, [f"{method} was chosen by name."])
    else:
        chosen = choice.by_weight(field, *_weight(rmse_weight, opened.manifest.declared_rmse_weight))

    trained, nasa_weight = field.origins[chosen.name]
    stored = (opened.run(dataset, trained, seed) for seed in opened.manifest.seeds(trained))
    runs = [run for run in stored if run and not run.failure]
    track, failures = field.scores.predictions[chosen.name], len(field.failed_units)
    calibration = Calibration.fit(track.predicted, track.true, track.weight, entry.cap, failures)
    explanation = [*chosen.reasons, *choice.standing(field, chosen.name)]
    if nasa_weight:
        explanation.append(f"It is {trained} with a more cautious decision rule, nasa_weight {nasa_weight:g}.")
    explanation.append(f"The model averages {counted(len(runs), 'run')}. {_calibrated(calibration)}")
    if policy:
        explanation += _policy_text(policy, lead_time, entry.layout.time_unit)
    if entry.simulated:
        explanation.append("The data is simulated.")
    steps = opened.steps(dataset, "validation")
    gaps = np.diff(steps.age)[np.diff(steps.unit) == 0]
    card = Card(
        dataset=dataset,
        method=chosen.name,
        nasa_weight=nasa_weight,
        backbone=opened.manifest.methods[trained].backbone,
        distribution=len(runs[0].rules) > 1,
        members=len(runs),
        cap=entry.cap,
        layout=entry.layout,
        failures=failures,
        oldest=float(steps.age.max()),
        usual_step=float(np.median(gaps)) if len(gaps) else 0.0,
        lead_time=lead_time,
        policy=policy,
        validation=dict(zip(("rmse", "nasa"), field.values(chosen.name).tolist(), strict=True)),
        runner_up=chosen.runner_up,
        runner_up_within_noise=chosen.within_noise,
        explanation=explanation,
    )
    arrays = {"knots": calibration.knots, "quantiles": calibration.quantiles}
    for member, run in enumerate(runs):
        assert run.model is not None
        arrays |= {f"{member}.{name}": values for name, values in run.model.arrays.items()}
    return Model(card, arrays, backbone)


def _weight(given: float | None, declared: float | None) -> tuple[float, str]:
    if declared is not None and given in (None, declared):
        return declared, "declared beforehand"
    return (0.5, "the even weight") if given is None else (given, "chosen after the results")


def _calibrated(calibration: Calibration) -> str:
    count = counted(calibration.failures, "held-out failure")
    if calibration.supports(0.9):
        return f"Its intervals are calibrated on {count}."
    return f"With {count} there are too few to calibrate 90% intervals, which need 9: they only show the errors seen."


def _policy_text(policy: dict[str, Any], lead_time: float, unit: str) -> list[str]:
    cost = {name: row["cost"][0] for name, row in policy["policies"].items()}
    saving, low, high = policy["saving"]
    change = f"{saving:.0%} less" if saving >= 0 else f"{-saving:.0%} more"
    return [
        f"Order a replacement when the predicted RUL is {number(policy['threshold'])} {unit} or less, given a lead "
        f"time of {lead_time:g}.",
        f"On units that did not set the rule, that costs {change} than replacing at the best fixed age of "
        f"{number(policy['fixed_age'])} (95% interval for the saving: {low:.0%} to {high:.0%}), and "
        f"{cost[MODEL_RULE] / cost['perfect foresight']:.2f} times perfect foresight.",
    ]
