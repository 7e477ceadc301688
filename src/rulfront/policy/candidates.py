"""A study's candidates, and what each predicted for the training units while they were held out."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, product

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.histories import histories
from rulfront.fleet.splitters import FEWEST_FAILURES
from rulfront.fleet.weights import time_in_service, usual_step
from rulfront.ingest.layout import Layout
from rulfront.pareto import on_front
from rulfront.predictors.age import AgeCurve
from rulfront.predictors.blend import Blend
from rulfront.predictors.trees import HazardTrees
from rulfront.study.folder import Study
from rulfront.study.lines import FEWEST_UNITS, Line
from rulfront.study.records import Run, Steps
from rulfront.study.scored_runs import rule_points, score_runs, study_scoring
from rulfront.study.scores import Predictions, Scores, score_predictions
from rulfront.survival import residual_life
from rulfront.survival.age_law import AgeLaw
from rulfront.survival.completion import is_removed, nearness_score, time_to_averted_failure
from rulfront.survival.curves import Curve
from rulfront.survival.decisions import DecisionRule
from rulfront.survival.folds import stratified_folds
from rulfront.survival.horizons import horizons_for, subdivided
from rulfront.survival.lifetimes import Lives, failures_are_rare
from rulfront.survival.outcomes import Outcomes

# Chances are calibrated and scored on about this many steps that a failure follows, and as many others.
_MOST_STEPS = 50_000
# The last steps of a failing life are all kept, as far back as this many strides of the sample.
_LAST_STRIDES = 8
_FOLDS = 5


@dataclass(frozen=True)
class Candidate:
    """A method's finished runs. A distribution head reports by its `nasa_weight`.

    Any other point of a model's line is a `decision` on the RUL that the plain model reports, and leaves its chances.
    """

    method: str
    nasa_weight: float
    runs: list[Run]
    decision: DecisionRule | None = None

    @property
    def rule(self) -> int:
        return self.runs[0].rules.index(self.nasa_weight)


@dataclass(frozen=True)
class HeldOut:
    """`offered` are the candidates to choose among, and `baselines` the simple models that a choice should beat.

    `steps` are as the records show them. Lives that were pulled for wear would have lasted `further` [units]: that is
    infinite past the cap, and NaN for any other life. `lives` and all outcomes have them completed.
    """

    study: Study
    dataset: str
    steps: Steps
    cap: float
    candidates: dict[str, Candidate]
    offered: list[str]
    baselines: list[str]
    scores: Scores
    further: np.ndarray
    _log_hazards: dict[str, np.ndarray] = field(default_factory=dict, repr=False)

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
        as_seen = np.full(len(scored.steps.ids), np.nan)
        return HeldOut(
            study, dataset, scored.steps, entry.cap, candidates, offered, baselines, scores, as_seen
        )._completed()

    def with_rules(self, wanted: Iterable[tuple[str, str]], *, only_front: bool = False) -> "HeldOut":
        """With these methods under these rules on offer too, or only those of them that nothing dominates."""
        scores, units = self.scores, len(self.scores.units)
        wanted = [(method, rule) for method, rule in wanted if f"{method}:{rule}" not in self.candidates]
        if units < FEWEST_UNITS or not wanted:
            return self
        lines = {method: Line(scores.predictions[method], scores.scoring) for method, _ in wanted}
        tracks = {(method, rule): lines[method].on_validation(rule) for method, rule in wanted}
        if only_front:
            points = [*scores.take(self.offered).values, *(one.score(scores.scoring, units) for one in tracks.values())]
            tracks = dict(compress(tracks.items(), on_front(points)[len(self.offered) :]))
        added = {f"{m}:{rule}": replace(self.candidates[m], decision=lines[m].decision(rule)) for m, rule in tracks}
        everyone = scores.predictions | dict(zip(added, tracks.values(), strict=True))
        return replace(
            self,
            candidates=self.candidates | added,
            offered=[*self.offered, *added],
            scores=score_predictions(self.dataset, everyone, scores.units, scores.scoring, {}),
        )

    @property
    def methods(self) -> list[str]:
        """Those on offer as they were trained."""
        return [name for name in self.offered if self.candidates[name].method == name]

    def _completed(self) -> "HeldOut":
        """By `trees`, which allows for such pulls as it learns, or else by the most accurate candidate."""
        last_seen = self.steps.origin + self.ends_seen
        removed = np.flatnonzero(is_removed(last_seen, self.steps.failed, self.horizons[1]) & self.shared_units)
        if not len(removed):
            return self
        name = min(self.candidates, key=lambda name: (name != HazardTrees.name, self.values(name)[0]))
        rul, rows = self.track(name), self.sample

        def scores(rows: np.ndarray) -> np.ndarray:
            if name not in self.curve_methods(name, alone=True):
                return rul[rows]
            return nearness_score(Curve.from_hazards(self.horizons, np.exp(self.log_hazards(name)[rows].astype(float))))

        seen = self.outcomes_at(rows, scores(rows), self.history[rows])
        further = self.further.copy()
        further[removed] = time_to_averted_failure(seen, scores(self.offsets[removed + 1] - 1), self.horizons)
        return self if np.isnan(further).all() else replace(self, further=further)

    @property
    def is_rare(self) -> bool:
        return failures_are_rare(self.steps.failed)

    @cached_property
    def step(self) -> float:
        return usual_step(self.steps.age, self.lengths)

    @cached_property
    def horizons(self) -> np.ndarray:
        return horizons_for(self.step, self.cap)

    @cached_property
    def fine_horizons(self) -> np.ndarray:
        return subdivided(self.horizons)

    @cached_property
    def real_failures(self) -> int:
        """The held-out assets that were seen to fail."""
        return len(np.unique(self.steps.asset[self.steps.failed & self.shared_units]))

    @cached_property
    def folds(self) -> np.ndarray:
        """[assets]: the group of each. What judges a group is fitted on the others."""
        failures = np.bincount(self.steps.asset, self.steps.failed & self.shared_units)
        return stratified_folds(failures, int(np.clip(self.real_failures, 1, _FOLDS)), np.random.default_rng(0))

    @property
    def training_assets(self) -> list[np.ndarray]:
        """For each fold, which assets are in the others. A single fold has only itself."""
        return [(self.folds != fold) | (self.folds.max() == 0) for fold in range(self.folds.max() + 1)]

    def fold_of(self, rows: np.ndarray) -> np.ndarray:
        return self.folds[self.steps.asset[self.steps.unit[rows]]]

    def known_age(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self.steps.age_known[self.steps.unit[rows]], self.steps.age[rows], np.nan)

    @cached_property
    def age_law(self) -> AgeLaw:
        return AgeLaw.fit(self.lives, self.steps.age_known)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.bincount(self.steps.unit)

    @cached_property
    def offsets(self) -> np.ndarray:
        """[units + 1]: where each unit's steps start, and where the last one's stop."""
        return np.append(0, np.cumsum(self.lengths))

    @cached_property
    def ends_seen(self) -> np.ndarray:
        lasts = self.offsets[1:] - 1
        return self.steps.age[lasts] + self.steps.rul[lasts]

    @cached_property
    def lives(self) -> Lives:
        ends = self.ends_seen + np.nan_to_num(self.further, posinf=self.cap)
        return Lives(self.steps.age[self.offsets[:-1]], ends, self.steps.failed | np.isfinite(self.further))

    @cached_property
    def remaining(self) -> np.ndarray:
        """[steps]: the time to the end of each one's completed life."""
        return self.steps.rul + (self.lives.end - self.ends_seen)[self.steps.unit]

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
        """Time in service. In a large fleet it is gathered on every so many steps."""
        steps = self.steps
        failing = self.lives.failed[steps.unit] & (self.remaining <= self.cap)
        stride_if_failing = failing.sum() // _MOST_STEPS + 1
        stride = np.where(failing, stride_if_failing, (~failing).sum() // _MOST_STEPS + 1)
        stride[failing & (self.remaining <= _LAST_STRIDES * stride_if_failing * self.step)] = 1
        # Each unit's sample starts at another row, so that no date is favoured.
        row = np.arange(len(failing)) - self.offsets[steps.unit]
        return time_in_service(steps.age, self.lengths) * stride * ((row + steps.unit) % stride == 0)

    @cached_property
    def sample(self) -> np.ndarray:
        """The steps on which chances are calibrated and scored."""
        return np.flatnonzero(self.shared_units[self.steps.unit] & (self.chance_weights > 0) & (self.remaining > 0))

    def curve_methods(self, name: str, *, alone: bool) -> tuple[str, ...]:
        """The methods whose curves go with a candidate: its own, and unless it stands `alone` those of `trees`."""
        own = self.candidates[name].method
        methods = [own] if alone and own != Blend.name else [own, HazardTrees.name]
        with_runs = [method for method in dict.fromkeys(methods) if method in self.candidates]
        return tuple(m for m in with_runs if all(run.log_hazards is not None for run in self.candidates[m].runs))

    def log_hazards(self, method: str) -> np.ndarray:
        """[steps, intervals], from the first run that held each unit out."""
        if method not in self._log_hazards:
            found = np.zeros((len(self.steps.age), len(self.horizons) - 1), np.float16)
            for light in reversed(self.candidates[method].runs):
                run = self.study.run(self.dataset, method, light.seed)
                assert run is not None
                found[self.steps.rows_of(run.units)] = run.log_hazards
            self._log_hazards[method] = found
        return self._log_hazards[method]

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
            remaining=self.remaining[rows],
            failed=self.lives.failed[unit],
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
