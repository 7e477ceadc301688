"""The model of a study with too few failures to score: `degradation`, on its own assumptions."""

import numpy as np

from rulfront.errors import InputError, find_name
from rulfront.fleet.histories import histories
from rulfront.fleet.splitters import FEWEST_FAILURES
from rulfront.fleet.weights import usual_step
from rulfront.notices import Notice, cautions, notice
from rulfront.policy.candidates import last_reading
from rulfront.policy.choice import SelectionOptions
from rulfront.predictors.degradation_fit import Degradation
from rulfront.study.folder import Study
from rulfront.study.records import Run, Steps
from rulfront.survival.calibration import Calibration
from rulfront.survival.history import History
from rulfront.survival.horizons import horizons_for, subdivided
from rulfront.survival.outcomes import Outcomes
from rulfront.worklist.model.file import Card, to_file
from rulfront.worklist.model.members import about_members
from rulfront.worklist.model.public import Model

# In shares of the cap: the stretch before a failure that is judged, and the mean error there that draws a caution.
_NEAR_FAILURE, _TOO_LATE = 0.4, 0.12


def without_failures(study: Study, dataset: str, options: SelectionOptions) -> Model:
    entry = study.manifest.datasets[dataset]
    name = Degradation.name
    find_name(options.method or name, [name], "candidate")
    if options.failure_cost is not None:
        raise InputError(
            f"{study.path}: a replacement rule can be costed only on failures, and {FEWEST_FAILURES} are needed. Leave "
            "out --failure-cost and --replacement-cost: units are then marked for replacement as they near the limit."
        )
    runs = [study.run(dataset, name, seed) for seed in study.manifest.seeds(name)]
    members = [run.model for run in runs if run and run.model]
    if not members or None in runs:
        causes = " ".join(study.failures()[:1]) or "Repeat the `rulfront run` command to resume."
        raise InputError(f"{study.path}: its runs are not finished. {causes}")

    steps = study.steps(dataset, "validation")
    lengths = np.bincount(steps.unit)
    step = usual_step(steps.age, lengths)
    history = histories(steps.age, lengths, steps.age_known, entry.cap)
    drawn = study.simulated_outcomes(dataset)
    ones = np.ones(len(drawn.predicted))
    # Every draw is a life of its own, so that the calibration blurs none of them.
    outcomes = Outcomes(drawn.predicted, drawn.remaining, ones > 0, ones, np.arange(len(ones)), drawn.history)
    explanation = [
        "Too few units have failed to compare methods, so the model is degradation, which needs no failure.",
        *about_members(members, entry.layout.offsets),
        "Its intervals and chances follow from those assumptions and from how well it forecast the readings so far. No "
        "failure has tested them.",
    ]
    card = Card(
        format=3,
        dataset=dataset,
        method=name,
        cap=entry.cap,
        layout=entry.layout,
        failures=entry.failed,
        imagined=entry.units,
        oldest=float(steps.age.max()),
        usual_step=step,
        trained_from_new=bool(np.mean(history == History.FROM_NEW) > 0.5),
        trained_with_ages=bool(steps.age_known.mean() > 0.5),
        trained_until=last_reading(steps, entry.layout),
        lead_time=options.lead_time,
        every=options.every or step,
        policy=None,
        validation={},
        runner_up=None,
        runner_up_within_noise=None,
        explanation=explanation,
        relies_on=[members[0].about["signal"]],
        notices=[*cautions(entry.notices), *_on_the_few_failures([run for run in runs if run], steps, entry.cap)],
    )
    calibration = Calibration.by_tables(outcomes, [], subdivided(horizons_for(step, entry.cap)), step)
    return Model(*to_file(card, members, [], calibration, study.usual_readings(dataset)), ())


def _on_the_few_failures(runs: list[Run], steps: Steps, cap: float) -> list[Notice]:
    """One or two failures cannot show that forecasts are right, but can show that they are wrong."""
    late = []
    for run in (run for run in runs if not run.failure):
        rows = steps.rows_of(run.units)
        near = steps.failed[steps.unit[rows]] & (steps.rul[rows] <= _NEAR_FAILURE * cap)
        late += (run.held_out[0] - steps.rul[rows])[near].tolist()
    return [notice("limit-met-early", late=float(np.mean(late)))] if late and np.mean(late) > _TOO_LATE * cap else []
