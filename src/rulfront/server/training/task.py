"""Train, choose and replay a model, with the calls that `run`, `select` and `backtest` make."""

import math
import shutil
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from django.db import transaction

from rulfront.array_files import Damaged
from rulfront.datasets.sources import load
from rulfront.errors import CannotWrite, InputError
from rulfront.files import write_atomic
from rulfront.ingest.dataset import Dataset
from rulfront.notices import Notice, notice
from rulfront.progress import Count, ProgressCallback
from rulfront.report.drawing import drawn_apart
from rulfront.report.figures import chart_specs
from rulfront.server.clock import Clock
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.folder import current
from rulfront.server.lists.tracking import present
from rulfront.server.models import Fleet, Status, TrainedModel, Verdict, Work
from rulfront.server.runtime.work import StatusCallback
from rulfront.server.training import deployment, model_files
from rulfront.server.web.wording import reworded
from rulfront.study import plan
from rulfront.study.folder import Study
from rulfront.study.training import TrainingOptions
from rulfront.workflows.backtest import ReplayOptions, replayed
from rulfront.workflows.run import studied
from rulfront.workflows.select import select
from rulfront.worklist.assessment import PredictOptions, assess
from rulfront.worklist.likeness import PastLives, drift, present_states
from rulfront.worklist.model.public import Model, loaded
from rulfront.worklist.table import work_list

# With no date given, a replay begins at the first of these shares of the period by which a model can be trained.
_REPLAY_STARTS = (0.5, 0.7)


def train(work: Work, tell: StatusCallback) -> None:
    """Runs and lists that were finished before a kill are kept, as the library resumes them."""
    trained, fleet = work.model, work.fleet
    if trained.verdict:
        return
    tell("Reading the tables", 0.01)
    is_repricing = "study_of" in trained.asked
    model, methods, starts = _repriced(trained, tell) if is_repricing else _chosen(trained, fleet, tell)
    card, findings = loaded(model).card, model.to_dict()
    findings["warnings"] = list(map(reworded, card.notices))
    findings |= {"failures": card.failures, "clock": asdict(Clock.of(card.layout)), "time": card.layout.time}
    findings |= {"methods": methods} | _replayed(trained, fleet, model, methods, starts, tell)
    tell("Trying it on today's readings", 0.95)
    findings["today"] = _today(trained, fleet, model)
    model_files.save_findings(trained.id, findings)
    # Only a resumed replay would need these. Its studies stay, for other costs.
    shutil.rmtree(current().model(trained.id) / model_files.REPLAY / "steps", ignore_errors=True)
    with transaction.atomic():
        if Work.objects.filter(pk=work.pk, status=Status.RUNNING).exists():
            trained.verdict = verdict_on(findings)
            trained.save(update_fields=["verdict"])
            if is_repricing:
                deployment.take_over(trained)


def verdict_on(findings: dict[str, Any]) -> str:
    """A replay vouches for a way of making models. The model itself must also have a rule that was shown to pay."""
    has_rule = findings["policy"] is not None and findings["policy"]["saving"][1] > 0
    if findings["replay"] is None:
        return Verdict.HELD_OUT if has_rule and not findings["clock"]["shared"] else Verdict.NOT_YET_SHOWN
    replayed = findings["replay"]["verdict"]
    return Verdict.NOT_YET_SHOWN if replayed == Verdict.USE_IT and not has_rule else str(replayed)


def _chosen(trained: TrainedModel, fleet: Fleet, tell: StatusCallback) -> tuple[Model, list[str] | None, list[Any]]:
    """The model, the methods that were tried, and the dates from which to try a replay."""
    asked, folder, config = trained.asked, current().model(trained.id), current().config
    readings, options = Snapshot(**asked["holdings"]).tables(fleet)
    dataset = replace(
        load(readings, name=asked["name"], **options | {"rule": asked["rule"] or None}),
        simulated=fleet.simulated,
        description=None,
    )
    del readings, options
    if dataset.layout.time_unit != asked["time_unit"]:
        raise InputError(f"Time is now counted in {dataset.layout.time_unit}. Enter the lead time again under Set-up.")
    unscored, study = plan.is_unscored([dataset]), folder / model_files.STUDY
    methods = asked["methods"] or (None if unscored else plan.quick_methods(dataset))
    if asked["thorough"]:
        methods = plan.default_methods([dataset])
    training = TrainingOptions(methods, workers=config.workers, scheduler=config.scheduler)
    results, analysis = studied(dataset, study, training, {}, _progress(tell, "Training", 0.03, 0.5, ["run"]))
    if failures := Study.open(results.path).failures():
        raise InputError(notice("training-failed", reason=failures[0]))
    model = _selected(trained, tell, unscored=unscored)
    model_files.save_past_lives(trained.id, PastLives.of(loaded(model), dataset.train))
    if analysis is not None and (drawn := drawn_apart([chart_specs(analysis)["front"]])):
        write_atomic(folder / model_files.FRONT, drawn[0])
    return model, methods, [asked["replay_from"]] if asked["replay_from"] else _replay_starts(dataset)


def _repriced(trained: TrainedModel, tell: StatusCallback) -> tuple[Model, list[str] | None, list[Any]]:
    """As `_chosen`, from copies of another model's studies. No method is trained again."""
    origin, folder = (current().model(number) for number in (trained.asked["study_of"], trained.id))
    before = model_files.findings_of(trained.asked["study_of"])
    has_replay_studies = (origin / model_files.REPLAY / "studies").is_dir()
    left_out = [model_files.MODEL, "findings.json", *([] if has_replay_studies else [model_files.REPLAY])]
    shutil.copytree(
        origin, folder, ignore=lambda place, _: left_out if Path(place) == origin else [], dirs_exist_ok=True
    )
    model = _selected(trained, tell, unscored=before["policy"] is None)
    return (
        model,
        before.get("methods", trained.asked["methods"]),
        [before["replay"]["from"]] if before["replay"] else [],
    )


def _selected(trained: TrainedModel, tell: StatusCallback, *, unscored: bool) -> Model:
    tell("Choosing a model, and its rule", 0.5)
    folder = current().model(trained.id)
    terms = ["lead_time", "every", *([] if unscored else ["failure_cost", "replacement_cost"])]
    return select(
        folder / model_files.STUDY, folder / model_files.MODEL, **{name: trained.asked[name] for name in terms}
    )


def _replay_starts(dataset: Dataset) -> list[Any]:
    train, clock = dataset.train, Clock.of(dataset.layout)
    first, last = float((train.origins + train.entries).min()), float(train.times(train.lasts).max())
    moments = [(first + share * (last - first)) / clock.pace for share in _REPLAY_STARTS]
    return [clock.exact(math.floor(moment) if last - first > 10 * clock.pace else moment) for moment in moments]


def _replayed(
    trained: TrainedModel,
    fleet: Fleet,
    model: Model,
    methods: list[str] | None,
    starts: list[Any],
    tell: StatusCallback,
) -> dict[str, Any]:
    """The replay's findings, or why there are none."""
    asked, card, folder = trained.asked, loaded(model).card, current().model(trained.id) / model_files.REPLAY
    if not card.layout.clock:
        return {"replay": None, "no_replay": "Each unit counts its own age, so there is no calendar to replay."}
    if card.policy is None:
        return {"replay": None, "no_replay": "Too few units have failed to test any forecast."}
    if not starts:
        return {"replay": None, "no_replay": model_files.findings_of(asked["study_of"])["no_replay"]}
    readings, options = Snapshot(**asked["holdings"]).tables(fleet)
    terms = {name: asked[name] for name in ("failure_cost", "replacement_cost", "lead_time")}
    terms |= {name: asked[name] or None for name in ("every", "rule", "currency")}
    training = TrainingOptions(methods, workers=current().config.workers, scheduler=current().config.scheduler)
    for start in starts:
        try:
            progress = _progress(tell, "Replaying the past", 0.55, 0.95, ["run", "list"])
            replay = ReplayOptions(start or 0, **terms)
            found = replayed(readings, folder, replay, training, options | {"name": asked["name"]}, progress).to_dict()
        except (CannotWrite, Damaged):
            raise
        except InputError as error:
            reason = reworded(error)
            shutil.rmtree(folder, ignore_errors=True)
        else:
            return {"replay": found | {"failures": []}, "no_replay": ""}
    return {"replay": None, "no_replay": f"The past could not be replayed. {reason}"}


def _today(trained: TrainedModel, fleet: Fleet, model: Model) -> dict[str, Any]:
    """What it would ask for, to set beside the list in use, and how the fleet reads."""
    snapshot = Snapshot(**trained.asked["holdings"])
    with (
        tempfile.TemporaryDirectory() as place,
        present(fleet, snapshot, loaded(model), trained.id, Path(place)) as now,
    ):
        assessment = assess(loaded(model), now.states, now.current, PredictOptions())
    frame = work_list(loaded(model), assessment, now.current, PredictOptions())
    marked = frame.loc[frame["action"] == "replace", ["unit", "component"]]
    shifts = drift(loaded(model), present_states(loaded(model), assessment.fleet)[~assessment.fleet.failed])
    return {"summary": frame.attrs["summary"], "marked": marked.to_numpy().tolist(), "drift": shifts}


def _progress(tell: StatusCallback, stage: str, start: float, end: float, parts: list[str]) -> ProgressCallback:
    """For a stage that takes the work from `start` to `end`, and counts each of these `parts` in turn."""
    tell(stage, start)

    def report(event: Count | Notice) -> None:
        if isinstance(event, Count):
            share = (parts.index(event.of) + event.done / event.total) / len(parts)
            tell(f"{stage}: {event.of} {event.done} of {event.total}", start + share * (end - start))

    return report
