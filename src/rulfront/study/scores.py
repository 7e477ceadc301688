"""Methods' scores on one data set, whatever they were read from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from rulfront.errors import InputError
from rulfront.metrics import EARLY, LATE, nasa_cost
from rulfront.pareto.noise import Noise, from_folds, from_units

# From the labels and the predictions [n], a number for each.
Cost: TypeAlias = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Objective:
    """One with a `cost` is the weighted mean of that over the rows."""

    name: str
    maximise: bool = False
    cost: Cost | None = None

    @property
    def is_exact(self) -> bool:
        """Whether it is counted, and has no noise."""
        return self.name == "parameters"


RUL_OBJECTIVES = (Objective("rmse"), Objective("nasa"))


@dataclass(frozen=True)
class Scoring:
    """How predictions become scores. With `per_unit`, the NASA score is a mean over units rather than a sum."""

    cap: float | None = None
    early: float = EARLY
    late: float = LATE
    per_unit: bool = False
    objectives: tuple[Objective, ...] = RUL_OBJECTIVES

    def costs(self, objective: Objective, true: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """[n]: each row's part in the objective. For the RMSE it is the squared error."""
        if objective.cost is None:
            error = predicted - true
            return error**2 if objective.name == "rmse" else nasa_cost(error, self.early, self.late)
        costs = np.asarray(objective.cost(true.copy(), predicted.copy()), float)
        if costs.shape != true.shape or not np.isfinite(costs).all():
            raise InputError(f"The objective '{objective.name}' must give one finite number for each prediction.")
        return costs


@dataclass(frozen=True)
class Predictions:
    """One method's predictions, a row each. `unit` indexes the data set's units, and `true` is uncapped.

    Rows of one `run` make one score. Folds are pooled, so they all belong to run 0, and `fold` then tells them apart.
    """

    run: np.ndarray
    unit: np.ndarray
    age: np.ndarray
    true: np.ndarray
    predicted: np.ndarray
    weight: np.ndarray
    fold: np.ndarray | None = None

    def labels(self, scoring: Scoring) -> np.ndarray:
        return self.true if scoring.cap is None else np.minimum(self.true, scoring.cap)

    def pooled(self) -> "Predictions":
        """All runs as one, with a unit that several of them held out still counting once."""
        held_out = np.zeros((self.run.max() + 1, self.unit.max() + 1), bool)
        held_out[self.run, self.unit] = True
        repeats = held_out.sum(axis=0)
        return replace(self, run=np.zeros_like(self.run), weight=self.weight / repeats[self.unit], fold=self.run)

    def by_unit(self, units: Sequence[int]) -> list[np.ndarray]:
        """Each unit's rows in order of age. Where several runs predicted a step, the first stands for it."""
        order = np.lexsort((self.age, self.unit))
        order = order[np.r_[True, (np.diff(self.unit[order]) != 0) | (np.diff(self.age[order]) != 0)]]
        starts, stops = np.searchsorted(self.unit[order], np.add.outer([0, 1], np.array(units, int)))
        return [order[start:stop] for start, stop in zip(starts, stops, strict=True)]

    def shares(self, scoring: Scoring, runs: int, units: int) -> np.ndarray:
        """[runs, units, objectives]: parts that sum to each run's scores, and vary as each unit sways them."""

        def by_unit(values: np.ndarray) -> np.ndarray:
            return np.bincount(self.run * units + self.unit, values, runs * units).reshape(runs, units)

        weight, labels, found = by_unit(self.weight), self.labels(scoring), []
        total = weight.sum(axis=1, keepdims=True)
        for objective in scoring.objectives:
            costs = scoring.costs(objective, labels, self.predicted)
            with np.errstate(all="ignore"):
                sums = by_unit(self.weight * costs)
                mean = sums.sum(axis=1, keepdims=True) / total
                sway = (sums - weight * mean) / total
                if objective == RUL_OBJECTIVES[0]:
                    mean = np.sqrt(mean)
                    sway /= 2 * np.maximum(mean, 1e-300)
                is_summed = objective == RUL_OBJECTIVES[1] and not scoring.per_unit
                found.append((mean / units + sway) * (units if is_summed else 1))
        return np.stack(found, axis=2)

    def score(self, scoring: Scoring, units: int) -> np.ndarray:
        """[objectives], as a mean over runs."""
        return self.shares(scoring, self.run.max() + 1, units).sum(axis=1)[np.unique(self.run)].mean(axis=0)

    def fit_measures(self, scoring: Scoring) -> dict[str, float]:
        """Mean absolute error and R², as means over runs. R² is NaN where the labels do not vary."""
        labels, found = self.labels(scoring), []
        for run in np.unique(self.run):
            own = self.run == run
            true, error, weight = labels[own], (self.predicted - labels)[own], self.weight[own]
            variance = np.average((true - np.average(true, weights=weight)) ** 2, weights=weight)
            explained = 1 - np.average(error**2, weights=weight) / variance if np.ptp(true) else np.nan
            found.append([np.average(np.abs(error), weights=weight), explained])
        return dict(zip(("mae", "r2"), np.mean(found, axis=0).tolist(), strict=True))


@dataclass(frozen=True)
class Scores:
    """`values` and `sem` are [methods, objectives]; `runs` holds each method's per-seed scores, where there are any.

    `protocols` gives, by method, what is known of how its score was obtained.
    """

    methods: list[str]
    values: np.ndarray
    sem: np.ndarray
    noise: Noise
    scoring: Scoring = Scoring()
    n_units: int | None = None
    runs: dict[str, np.ndarray] = field(default_factory=dict)
    protocols: dict[str, dict[str, str]] = field(default_factory=dict)
    units: list[str] = field(default_factory=list)
    predictions: dict[str, Predictions] = field(default_factory=dict)

    @property
    def repeats(self) -> int | None:
        """The fewest seeds or folds that a method has, where the source tells."""
        tracks = [self.predictions[method] for method in self.methods if method in self.predictions]
        counts = [len(np.unique(track.run if track.fold is None else track.fold)) for track in tracks]
        return min(counts or [len(self.runs[method]) for method in self.methods if method in self.runs], default=None)

    def take(self, methods: Sequence[str]) -> "Scores":
        rows = [self.methods.index(method) for method in methods]
        return replace(
            self, methods=list(methods), values=self.values[rows], sem=self.sem[rows], noise=self.noise.take(rows)
        )

    def with_method(self, name: str, track: Predictions) -> "Scores":
        tracks = {method: self.predictions[method] for method in self.methods} | {name: track}
        return score_predictions(name, tracks, self.units, self.scoring, next(iter(self.protocols.values())))


def score_predictions(
    name: str, predictions: dict[str, Predictions], units: list[str], scoring: Scoring, protocol: dict[str, str]
) -> Scores:
    runs = max(int(p.run.max()) for p in predictions.values()) + 1
    shares = np.array([p.shares(scoring, runs, len(units)) for p in predictions.values()])
    by_run = {m: share.sum(axis=1)[np.unique(p.run)] for (m, p), share in zip(predictions.items(), shares, strict=True)}
    for method, scores in by_run.items():
        if not (scores < 1e150).all():
            raise InputError(f"{name}: the NASA score of {method} overflows. Raise --nasa-early and --nasa-late.")
    folds = _shared_folds(list(predictions.values()), len(units)) if runs == 1 else None
    noise = from_units(shares) if folds is None else from_folds(shares[:, 0], folds)
    # Over seeds where there are several; otherwise the units are the only repeats.
    sem = seed_sem(list(by_run.values())) if runs > 1 else np.sqrt(noise.overall().value)
    return Scores(
        list(predictions),
        np.array([scores.mean(axis=0) for scores in by_run.values()]),
        sem,
        noise,
        scoring,
        len(units),
        by_run if runs > 1 else {},
        dict.fromkeys(predictions, protocol | {"unit count": str(len(units)), "cap": cap_text(scoring.cap)}),
        units,
        predictions,
    )


def _shared_folds(tracks: list[Predictions], units: int) -> np.ndarray | None:
    """[runs, units]: which units each run held out, for the method with the fewest. None unless folds are pooled."""
    pooled = [(track.fold, track.unit) for track in tracks if track.fold is not None and np.ptp(track.fold)]
    if not pooled:
        return None
    fold, unit = min(pooled, key=lambda pair: np.count_nonzero(np.bincount(pair[0])))
    held_out = np.zeros((fold.max() + 1, units), bool)
    held_out[fold, unit] = True
    return held_out[held_out.any(axis=1)]


def seed_sem(runs: list[np.ndarray]) -> np.ndarray:
    return np.array([r.std(axis=0, ddof=1) / np.sqrt(len(r)) if len(r) > 1 else np.nan * r[0] for r in runs])


def cap_text(cap: float | None) -> str:
    return "none" if cap in (None, np.inf) else f"{cap:g}"
