"""A study's candidates, and what each predicted for the training units while they were held out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.histories import histories
from rulfront.fleet.weights import time_in_service
from rulfront.ingest.layout import Layout
from rulfront.pareto import on_front
from rulfront.study.folder import Study
from rulfront.study.records import Run, Steps
from rulfront.study.scored_runs import rule_points, score_runs, study_scoring
from rulfront.study.scores import Scores, score_predictions
from rulfront.survival.calibration import Outcomes
from rulfront.survival.lifetimes import Lives

# Chances are calibrated and scored on about this many steps at most, and on all those that a failure follows.
_MOST_STEPS = 400_000


@dataclass(frozen=True)
class Candidate:
    """A method's finished runs, under one of its decision rules."""

    method: str
    nasa_weight: float
    runs: list[Run]

    @property
    def rule(self) -> int:
        return self.runs[0].rules.index(self.nasa_weight)


@dataclass(frozen=True)
class HeldOut:
    """`scores` has the RMSE and NASA score of candidates and yardsticks. `offered` are those to choose among."""

    steps: Steps
    cap: float
    candidates: dict[str, Candidate]
    offered: list[str]
    yardsticks: list[str]
    scores: Scores

    @staticmethod
    def of(study: Study, dataset: str) -> "HeldOut":
        entry, warnings = study.manifest.datasets[dataset], list[str]()
        scored = score_runs(study, dataset, "validation", study_scoring(entry, "validation"), warnings)
        if scored is None:
            raise InputError(f"{study.path}: no method has results to compare. {' '.join(warnings[-3:])}")
        plain, tracks = scored.scores, dict(scored.scores.predictions)
        candidates = {m: Candidate(m, 0.0, runs) for m, runs in scored.runs.items() if m in study.manifest.methods}
        offered, yardsticks = list(candidates), [name for name in plain.methods if name not in candidates]
        for method, rules in scored.rules.items():
            for nasa_weight, undominated in zip(rules, on_front(rule_points(rules, plain)), strict=True):
                if nasa_weight:
                    name = f"{method}:{nasa_weight:g}"
                    tracks[name], candidates[name] = (
                        rules[nasa_weight],
                        Candidate(method, nasa_weight, scored.runs[method]),
                    )
                    if undominated:
                        offered.append(name)
        scores = score_predictions(dataset, tracks, plain.units, plain.scoring, {})
        return HeldOut(scored.steps, entry.cap, candidates, offered, yardsticks, scores)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.bincount(self.steps.unit)

    @cached_property
    def lives(self) -> Lives:
        lasts = np.cumsum(self.lengths) - 1
        return Lives(
            self.steps.age[lasts + 1 - self.lengths], (self.steps.age + self.steps.rul)[lasts], self.steps.failed
        )

    @cached_property
    def history(self) -> np.ndarray:
        return histories(self.steps.age, self.lengths, self.steps.age_known, self.cap)

    @cached_property
    def shared_units(self) -> np.ndarray:
        """[units]: which ones every candidate has held out. With fewer seeds than folds, that is not all."""
        units = np.arange(len(self.lengths))
        held = [np.isin(units, np.concatenate([run.units for run in c.runs])) for c in self.candidates.values()]
        return np.all(held, axis=0)

    @cached_property
    def chance_weights(self) -> np.ndarray:
        """Time in service. In a large fleet, the healthy steps' is gathered on every so many of them."""
        steps = self.steps
        weights = time_in_service(steps.age, self.lengths)
        stride = len(weights) // _MOST_STEPS + 1
        failing = steps.failed[steps.unit] & (steps.rul <= self.cap)
        # Each unit's sample starts at another row, so that no date is favoured.
        row = np.arange(len(weights)) - (np.cumsum(self.lengths) - self.lengths)[steps.unit]
        return weights * np.where(failing, 1, stride * ((row + steps.unit) % stride == 0))

    def values(self, name: str) -> np.ndarray:
        return np.asarray(self.scores.values[self.scores.methods.index(name)])

    def track(self, name: str) -> np.ndarray:
        """The prediction at every step, from the first run that held its unit out; NaN if none did."""
        candidate, predicted = self.candidates[name], np.full(len(self.steps.age), np.nan)
        for run in reversed(candidate.runs):
            predicted[self.steps.rows_of(run.units)] = run.held_out[candidate.rule]
        return predicted

    def outcomes(self, name: str) -> tuple[Outcomes, list[Outcomes]]:
        """What followed the candidate's predictions from whole records, and from each cutting of them into pieces."""
        candidate, whole, recent = self.candidates[name], [], []
        for run in candidate.runs:
            rows = self.steps.rows_of(run.units)
            whole.append(self.outcomes_at(rows, run.held_out[candidate.rule], self.history[rows]))
            for predicted, history in zip(run.recent, run.recent_history, strict=True):
                recent.append(self.outcomes_at(rows, predicted[candidate.rule], history))
        return Outcomes.joined(whole), recent

    def outcomes_at(self, rows: np.ndarray, predicted: np.ndarray, history: np.ndarray) -> Outcomes:
        steps, unit = self.steps, self.steps.unit[rows]
        weight = self.chance_weights[rows]
        every = Outcomes(
            predicted.astype(float), steps.rul[rows], steps.failed[unit], weight, steps.asset[unit], history
        )
        return every.take(weight > 0)


def last_reading(steps: Steps, layout: Layout) -> float | None:
    """Its time, where the units share a clock."""
    return float((steps.age + steps.origin[steps.unit]).max()) if layout.clock else None
