"""A study's candidates, and what each predicted for the training units while they were held out."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.histories import histories
from rulfront.fleet.splitters import FEWEST_FAILURES
from rulfront.fleet.weights import time_in_service
from rulfront.ingest.layout import Layout
from rulfront.pareto import on_front
from rulfront.predictors.age import AgeCurve
from rulfront.predictors.trees import HazardTrees
from rulfront.study.folder import Study
from rulfront.study.records import Run, Steps
from rulfront.study.scored_runs import rule_points, score_runs, study_scoring
from rulfront.study.scores import Predictions, Scores, score_predictions
from rulfront.survival import residual_life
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
    """`offered` are the candidates to choose among, and `baselines` the simple models that a choice should beat."""

    steps: Steps
    cap: float
    candidates: dict[str, Candidate]
    offered: list[str]
    baselines: list[str]
    scores: Scores

    @staticmethod
    def of(study: Study, dataset: str) -> "HeldOut":
        entry = study.manifest.datasets[dataset]
        warnings: list[str] = []
        scored = score_runs(study, dataset, "validation", study_scoring(entry, "validation"), warnings)
        if scored is None:
            raise InputError(f"{study.path}: no method has results to compare. {' '.join(warnings[-3:])}")
        plain = scored.scores
        tracks = dict(plain.predictions)
        offered = [method for method in scored.runs if method in study.manifest.methods]
        candidates = {method: Candidate(method, 0.0, scored.runs[method]) for method in offered}
        for method, rules in scored.rules.items():
            for nasa_weight, undominated in zip(rules, on_front(rule_points(rules, plain)), strict=True):
                if nasa_weight:
                    name = f"{method}:{nasa_weight:g}"
                    tracks[name] = rules[nasa_weight]
                    candidates[name] = Candidate(method, nasa_weight, scored.runs[method])
                    if undominated:
                        offered.append(name)
        baselines = [name for name in study.manifest.yardsticks or (AgeCurve.name, HazardTrees.name) if name in tracks]
        scores = score_predictions(dataset, tracks, plain.units, plain.scoring, {})
        return HeldOut(scored.steps, entry.cap, candidates, offered, baselines, scores)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.bincount(self.steps.unit)

    @cached_property
    def offsets(self) -> np.ndarray:
        """[units + 1]: where each unit's steps start, and where the last one's stop."""
        return np.append(0, np.cumsum(self.lengths))

    @cached_property
    def lives(self) -> Lives:
        lasts = self.offsets[1:] - 1
        ends = self.steps.age[lasts] + self.steps.rul[lasts]
        return Lives(self.steps.age[self.offsets[:-1]], ends, self.steps.failed)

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
        row = np.arange(len(weights)) - self.offsets[steps.unit]
        return weights * np.where(failing, 1, stride * ((row + steps.unit) % stride == 0))

    def values(self, name: str) -> np.ndarray:
        """Its RMSE and NASA score."""
        return np.asarray(self.scores.values[self.scores.methods.index(name)])

    def track(self, name: str) -> np.ndarray:
        """The prediction at every step, from the first run that held its unit out; NaN if none did."""
        candidate = self.candidates[name]
        predicted = np.full(len(self.steps.age), np.nan)
        for run in reversed(candidate.runs):
            predicted[self.steps.rows_of(run.units)] = run.held_out[candidate.rule]
        return predicted

    def outcomes(self, name: str) -> tuple[Outcomes, list[Outcomes]]:
        """What followed the candidate's predictions from whole records, and from each cutting of them into pieces."""
        candidate = self.candidates[name]
        whole = []
        recent = []
        for run in candidate.runs:
            rows = self.steps.rows_of(run.units)
            whole.append(self.outcomes_at(rows, run.held_out[candidate.rule], self.history[rows]))
            for predicted, history in zip(run.recent, run.recent_history, strict=True):
                recent.append(self.outcomes_at(rows, predicted[candidate.rule], history))
        return Outcomes.joined(whole), recent

    def outcomes_at(self, rows: np.ndarray, predicted: np.ndarray, history: np.ndarray) -> Outcomes:
        weighted = self.chance_weights[rows] > 0
        rows = rows[weighted]
        unit = self.steps.unit[rows]
        return Outcomes(
            predicted=predicted[weighted].astype(float),
            remaining=self.steps.rul[rows],
            failed=self.steps.failed[unit],
            weight=self.chance_weights[rows],
            asset=self.steps.asset[unit],
            history=history[weighted],
        )

    def age_forecasts(self, name: str) -> list[Predictions]:
        """Forecasts from age alone, cross-fitted on this candidate's folds and for its scored steps."""
        track = self.scores.predictions[name]
        scored_units = np.flatnonzero(np.isin(self.steps.ids, self.scores.units))
        age_known = self.steps.age_known[scored_units[track.unit]]
        estimators = residual_life.by_kaplan_meier, residual_life.by_weibull
        predicted = np.empty((len(estimators), len(track.age)))
        # Time since the first row is not age, so units of unknown age are a stratum of their own.
        for run, stratum in product(self.candidates[name].runs, np.unique(age_known)):
            training = ~np.isin(np.arange(len(self.lives)), run.units)
            alike = training & (self.steps.age_known == stratum)
            lives = self.lives.take(alike if self.lives.failed[alike].sum() >= FEWEST_FAILURES else training)
            held_out = (track.fold == run.seed - 1) & (age_known == stratum)
            predicted[:, held_out] = [estimator(lives, track.age[held_out], self.cap) for estimator in estimators]
        return [replace(track, predicted=forecast) for forecast in predicted]


def last_reading(steps: Steps, layout: Layout) -> float | None:
    """Its time, where the units share a clock."""
    return float((steps.age + steps.origin[steps.unit]).max()) if layout.clock else None
