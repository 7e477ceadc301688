"""Why a method scores as it does: small tables of its errors, its held-out lives and its training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.analysis.findings import Analysis
from rulfront.analysis.measures import by_stage, stage_name
from rulfront.metrics import nasa_cost
from rulfront.study.lines import Line
from rulfront.study.records import TEST_LIVES, Run
from rulfront.study.scores import Predictions, Scores, Scoring

Rows = list[dict[str, Any]]
ALPHA, FRACTION, BAND = 0.2, 0.5, 0.1
_MOST_LIVES = 5
_TASKS = {"rul": "RUL", "health": "health"}


@dataclass(frozen=True)
class Trajectory:
    """The field's trajectory metrics (Saxena et al. 2008), over each failed unit's last `cap` of life.

    At the halfway point, `alpha_lambda` is the share of units predicted within 20% of their RUL, and
    `relative_accuracy` the mean of 1 - |error| / RUL. `horizon` is the median RUL from which the error stays within
    10% of the cap. That is its last entry into the band, where ProgPy takes the first, which a later exit belies.
    """

    alpha_lambda: float
    relative_accuracy: float
    horizon: float


@dataclass(frozen=True)
class Details:
    """`charts` maps method and kind of chart to rows. A kind that the source cannot show is absent."""

    charts: dict[str, dict[str, Rows]]
    trajectories: dict[str, Trajectory]


def details(analysis: Analysis, dataset: str, methods: Sequence[str] | None = None) -> Details:
    if dataset not in analysis.source.sets:
        return Details({}, {})
    scores, study = analysis.fronts[dataset].scores, analysis.source.study
    scored_unit = {"test": "test unit", "validation": "training unit", None: "unit"}[analysis.source.split]
    charts = {
        m: _errors(scores.predictions[m], scores, scored_unit)
        for m in methods or scores.methods
        if m in scores.predictions
    }
    for method, own in charts.items():
        if analysis.source.split == "test" and (tested := _test_lives(analysis, dataset, method)):
            own["test_tracks"] = _costliest(tested, scores.predictions[method], scores)
    trajectories = {}
    held, failed, runs = scores, None, {}
    if study is not None:
        steps, runs = study.steps(dataset, "validation"), study.runs(dataset)
        failed = {name for name, flag in zip(steps.ids, steps.failed, strict=True) if flag}
        if analysis.held is None or dataset not in analysis.held.sets:
            return Details(charts, {})
        held = analysis.held.sets[dataset]
    for method in filter(held.predictions.get, charts):
        track = held.predictions[method]
        units = [i for i, name in enumerate(held.units) if failed is None or name in failed]
        lives = {held.units[i]: rows for i, rows in zip(units, track.by_unit(units), strict=True) if len(rows) > 2}
        if lives:
            charts[method]["tracks"] = _tracks(track, held.scoring, lives, "training unit" if study else scored_unit)
            if held.scoring.cap and failed:
                trajectories[method] = trajectory(track, list(lives.values()), held.scoring.cap)
        charts[method] |= _training(
            [run for run in runs.get(analysis.source.ruled.get(method, method), []) if run and run.curves]
        )
    return Details(charts, trajectories)


def trajectory(track: Predictions, lives: list[np.ndarray], cap: float) -> Trajectory:
    relative, horizons = [], []
    for rows in lives:
        true = np.minimum(track.true[rows], cap)
        error = np.abs(track.predicted[rows] - true)
        halfway = np.abs(true - (1 - FRACTION) * true[0]).argmin()
        relative.append(error[halfway] / max(true[halfway], 1e-9 * cap))
        outside = np.flatnonzero(error > BAND * cap)
        horizons.append(np.r_[true, 0][outside[-1] + 1 if len(outside) else 0])
    return Trajectory(
        float(np.mean(np.array(relative) <= ALPHA)), float(1 - np.mean(relative)), float(np.median(horizons))
    )


def _errors(track: Predictions, scores: Scores, noun: str) -> dict[str, Rows]:
    labels, late = track.labels(scores.scoring), scores.scoring.late
    error, sides = track.predicted - labels, np.array(["early", "late"])
    first = np.flatnonzero(track.run == track.run.min())
    shown = np.random.default_rng(0).permutation(first)[:300]
    edges = np.linspace(-5, 5, 41) * late
    shares = np.histogram(np.clip(error, edges[0], edges[-1]), edges, weights=track.weight)[0] / track.weight.sum()
    cost = _costs(track, scores.scoring)
    by_unit, leaning = (np.bincount(track.unit, values) for values in (cost, cost * np.sign(error)))
    worst = np.argsort(-by_unit, kind="stable")[:10]
    return {
        "stages": [
            {"stage": stage_name(row), "rmse": float(f"{row['rmse']:.5g}"), "bias": float(f"{row['bias']:.5g}")}
            for row in by_stage(track, scores.scoring)
        ],
        "scatter": _rows(true=labels[shown], predicted=track.predicted[shown], side=sides[(error[shown] >= 0) * 1]),
        "spread": _rows(start=edges[:-1], end=edges[1:], share=shares, side=sides[(edges[:-1] >= 0) * 1]),
        "worst": _rows(
            unit=np.array([f"{rank}. {noun} {scores.units[i]}" for rank, i in enumerate(worst, 1)], object),
            share=by_unit[worst] / max(by_unit.sum(), 1e-300),
            side=sides[(leaning[worst] >= 0) * 1],
        ),
    }


def _tracks(track: Predictions, scoring: Scoring, lives: dict[str, np.ndarray], noun: str) -> Rows:
    labels = track.labels(scoring)
    squares = (track.predicted - labels) ** 2
    ranked = sorted(lives, key=lambda name: squares[lives[name]].mean())
    chosen = {ranked[0]: "Best", ranked[-1]: "Worst", ranked[len(ranked) // 2]: "Typical"}
    titled = {f"{chosen[name]}: {noun} {name}": lives[name] for name in sorted(chosen, key=ranked.index)}
    return _drawn(track, scoring, titled)


def _costs(track: Predictions, scoring: Scoring) -> np.ndarray:
    return track.weight * nasa_cost(track.predicted - track.labels(scoring), scoring.early, scoring.late)


def _test_lives(analysis: Analysis, dataset: str, method: str) -> Predictions | None:
    """One run's predictions along the test units' records, if the source has them."""
    study, scored = analysis.source.study, analysis.fronts[dataset].scores.predictions[method]
    if np.bincount(scored.unit[scored.run == scored.run.min()]).max() > 2:
        return scored
    trained = analysis.source.ruled.get(method, method)
    run = study.runs(dataset)[trained][0] if study else None
    if study is None or run is None or run.test_lives is None:
        return None
    steps = study.steps(dataset, TEST_LIVES)
    by_rule = {
        rule: Predictions(0 * steps.unit, steps.unit, steps.age, steps.rul, predicted.astype(float), steps.weight)
        for rule, predicted in zip(run.rules, run.test_lives, strict=True)
    }
    if trained == method or analysis.held is None:
        return by_rule[0.0]
    held = analysis.held.sets[dataset]
    line = Line(held.predictions[trained], held.scoring, analysis.held.rules[dataset].get(trained, {}))
    return line.on_test(method.rpartition(":")[2], by_rule[0.0], by_rule)


def _costliest(lives: Predictions, scored: Predictions, scores: Scores) -> Rows:
    """Numbered as in the chart of the units that cost most."""
    worst = np.argsort(-np.bincount(scored.unit, _costs(scored, scores.scoring)), kind="stable")[:_MOST_LIVES].tolist()
    titles = (f"{rank}. test unit {scores.units[unit]}" for rank, unit in enumerate(worst, 1))
    return _drawn(lives, scores.scoring, dict(zip(titles, lives.by_unit(worst), strict=True)))


def _drawn(track: Predictions, scoring: Scoring, lives: dict[str, np.ndarray]) -> Rows:
    result = []
    for title, life in lives.items():
        rows = life[np.unique(np.linspace(0, len(life) - 1, 50).astype(int))]
        for line, values in (("true", track.labels(scoring)), ("predicted", track.predicted)):
            result += [{"unit": title, "line": line} | row for row in _rows(age=track.age[rows], rul=values[rows])]
    return result


def _training(runs: list[Run]) -> dict[str, Rows]:
    """Means over seeds, for the epochs that all of them reached."""
    if not runs:
        return {}
    epochs = min(len(curve) for run in runs for curve in run.curves.values())
    shown = np.unique(np.linspace(0, epochs - 1, 40).astype(int))
    if "loss" in runs[0].curves:
        # A module of the user's own has one loss, whatever its tasks.
        losses = np.mean([run.curves["loss"][shown] for run in runs], axis=0)
        return {"own_loss": _rows(epoch=shown + 1, value=losses)}
    charts: dict[str, Rows] = {}
    for kind in ("loss", "weight", "norm"):
        rows = []
        for task, label in _TASKS.items():
            values = np.mean([run.curves[f"{task}_{kind}"][shown] for run in runs], axis=0)
            rows += [row | {"task": label} for row in _rows(epoch=shown[values > 0] + 1, value=values[values > 0])]
        charts |= {kind: rows} if rows else {}
    return charts


def _rows(**columns: np.ndarray) -> Rows:
    """Columns as records, with floats cut to five digits to keep the page small."""
    lists = [[float(f"{v:.5g}") for v in c] if c.dtype.kind == "f" else c.tolist() for c in columns.values()]
    return [dict(zip(columns, values, strict=True)) for values in zip(*lists, strict=True)]
