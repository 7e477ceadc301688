"""Train, choose and replay a model, with the calls that `run`, `select` and `backtest` make."""

import io
import math
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from dataclasses import asdict, replace
from typing import Any

from rulfront.analysis.analyse import analyse
from rulfront.datasets.sources import load
from rulfront.errors import InputError
from rulfront.files import write_atomic
from rulfront.ingest.dataset import Dataset
from rulfront.policy.comparison import Follow
from rulfront.report.figures import charts, to_svg
from rulfront.server.clock import Clock
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.folder import current
from rulfront.server.lists.forecasting import read_now
from rulfront.server.models import Fleet, Status, TrainedModel, Verdict, Work
from rulfront.server.runtime.work import ProgressCallback
from rulfront.server.training import model_files
from rulfront.study import plan
from rulfront.study.folder import Study
from rulfront.workflows.backtest import backtest, quick_methods
from rulfront.workflows.run import run
from rulfront.workflows.select import select
from rulfront.worklist.assessment import PredictOptions, assess
from rulfront.worklist.likeness import PastLives, drift, present_states
from rulfront.worklist.model.public import Model, loaded
from rulfront.worklist.table import work_list

# With no date given, a replay begins at the first of these shares of the period by which a model can be trained.
_REPLAY_STARTS = (0.5, 0.7)


def train(work: Work, tell: ProgressCallback) -> None:
    """Runs and lists that were finished before a kill are kept, as the library resumes them."""
    trained, fleet = work.model, work.fleet
    if trained.verdict:
        return
    tell("Reading the tables", 0.01)
    model, methods, period = _chosen(trained, fleet, tell)
    card, findings = loaded(model).card, model.to_dict()
    findings |= {"failures": card.failures, "clock": asdict(Clock.of(card.layout)), "time": card.layout.time}
    findings |= _replayed(trained, fleet, model, methods, period, tell)
    tell("Trying it on today's readings", 0.95)
    findings["today"] = _today(trained, fleet, model)
    model_files.save_findings(trained.id, findings)
    if Work.objects.filter(pk=work.pk, status=Status.RUNNING).exists():
        # Only a resumed replay would need these.
        for part in ("studies", "steps"):
            shutil.rmtree(current().model(trained.id) / model_files.REPLAY / part, ignore_errors=True)
        TrainedModel.objects.filter(pk=trained.pk).update(verdict=verdict_on(findings))


def verdict_on(findings: dict[str, Any]) -> str:
    """A replay vouches for a way of making models. The model itself must also have a rule that was shown to pay."""
    has_rule = (findings["policy"] or {}).get("follow") == Follow.MODEL
    if findings["replay"] is None:
        return Verdict.HELD_OUT if has_rule and not findings["clock"]["shared"] else Verdict.NOT_YET_SHOWN
    replayed = findings["replay"]["verdict"]
    return Verdict.NOT_YET_SHOWN if replayed == Verdict.USE_IT and not has_rule else str(replayed)


def _chosen(
    trained: TrainedModel, fleet: Fleet, tell: ProgressCallback
) -> tuple[Model, list[str] | None, tuple[float, float]]:
    """The model, the methods that were tried, and the times of the first and last readings."""
    asked, folder, config = trained.asked, current().model(trained.id), current().config
    readings, options = Snapshot(**asked["holdings"]).tables(fleet)
    dataset = replace(load(readings, name=asked["name"], **options), simulated=fleet.simulated, description=None)
    del readings, options
    if dataset.layout.time_unit != asked["time_unit"]:
        raise InputError(f"Time is now counted in {dataset.layout.time_unit}. Enter the lead time again under Set-up.")
    unscored, study = plan.is_unscored([dataset]), folder / model_files.STUDY
    methods = asked["methods"] or (None if unscored else quick_methods(dataset))
    if asked["thorough"]:
        methods = plan.default_methods([dataset])
    with _progress(tell, "Training", 0.03, 0.5):
        results = run(dataset, study, methods=methods, workers=config.workers, scheduler=config.scheduler)
    if failures := Study.open(results.path).failures():
        raise InputError(f"A model could not be trained. {failures[0]}")
    tell("Choosing a model, and its rule", 0.5)
    costs = {} if unscored else {name: asked[name] for name in ("failure_cost", "replacement_cost")}
    model = select(study, folder / model_files.MODEL, **costs, lead_time=asked["lead_time"], every=asked["every"])
    model_files.save_past_lives(trained.id, PastLives.of(loaded(model), dataset.train))
    if not unscored:
        write_atomic(folder / model_files.FRONT, to_svg(charts(analyse(Study.open(study)))["front"]))
    return model, methods, _period(dataset)


def _period(dataset: Dataset) -> tuple[float, float]:
    units = dataset.train.units
    return min(unit.origin + unit.age[0] for unit in units), max(unit.origin + unit.age[-1] for unit in units)


def _replayed(
    trained: TrainedModel,
    fleet: Fleet,
    model: Model,
    methods: list[str] | None,
    period: tuple[float, float],
    tell: ProgressCallback,
) -> dict[str, Any]:
    """The replay's findings, or why there are none."""
    asked, card, folder = trained.asked, loaded(model).card, current().model(trained.id) / model_files.REPLAY
    if not card.layout.clock:
        return {"replay": None, "no_replay": "Each unit counts its own age, so there is no calendar to replay."}
    if card.policy is None:
        return {"replay": None, "no_replay": "Too few units have failed to test any forecast."}
    clock, (first, last) = Clock.of(card.layout), period
    moments = [(first + share * (last - first)) / clock.pace for share in _REPLAY_STARTS]
    whole = [math.floor(moment) if last - first > 10 * clock.pace else moment for moment in moments]
    readings, options = Snapshot(**asked["holdings"]).tables(fleet)
    terms = {name: asked[name] for name in ("failure_cost", "replacement_cost", "lead_time")}
    terms |= {name: asked[name] or None for name in ("every", "rule", "currency")}
    terms |= {"methods": methods, "workers": current().config.workers, "name": asked["name"]}
    for start in [asked["replay_from"]] if asked["replay_from"] else map(clock.exact, whole):
        try:
            with _progress(tell, "Replaying the past", 0.55, 0.95):
                found = backtest(readings, folder, start=start, **terms, **options).to_dict()  # type: ignore[arg-type]
        except InputError as error:
            reason = str(error)
            shutil.rmtree(folder, ignore_errors=True)
        else:
            return {"replay": found | {"failures": []}, "no_replay": ""}
    return {"replay": None, "no_replay": f"The past could not be replayed. {reason}"}


def _today(trained: TrainedModel, fleet: Fleet, model: Model) -> dict[str, Any]:
    """What it would ask for, to set beside the list in use, and how the fleet reads."""
    current_units, _ = read_now(fleet, Snapshot(**trained.asked["holdings"]), loaded(model).card.layout)
    assessment = assess(loaded(model), current_units, PredictOptions())
    frame = work_list(loaded(model), current_units, PredictOptions(), assessment)
    marked = frame.loc[frame["action"] == "replace", ["unit", "component"]]
    shifts = drift(loaded(model), present_states(loaded(model), assessment.fleet)[~assessment.fleet.failed])
    return {"summary": frame.attrs["summary"], "marked": marked.to_numpy().tolist(), "drift": shifts}


class _Counts(io.TextIOBase):
    """Takes the library's progress lines, which are meant for a log, and passes on their counts."""

    def __init__(self, tell: ProgressCallback, stage: str, start: float, end: float) -> None:
        self.report, self.stage, self.start, self.end = tell, stage, start, end

    def write(self, text: str) -> int:
        for pattern, noun in ((r"^(\d+) of (\d+) runs done", "run"), (r"^List (\d+) of (\d+)", "list")):
            if found := re.search(pattern, text, re.MULTILINE):
                share = int(found[1]) / int(found[2])
                # A replay trains first, and then makes its lists.
                share = share if self.stage == "Training" else (share + (noun == "list")) / 2
                self.report(
                    f"{self.stage}: {noun} {found[1]} of {found[2]}", self.start + share * (self.end - self.start)
                )
        return len(text)


@contextmanager
def _progress(tell: ProgressCallback, stage: str, start: float, end: float) -> Iterator[None]:
    tell(stage, start)
    with redirect_stderr(_Counts(tell, stage, start, end)):  # type: ignore[type-var]
        yield
