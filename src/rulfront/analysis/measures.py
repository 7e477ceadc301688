"""What reviewers ask for beside the two scores: more measures, error by stage of life, and attainment over seeds."""

from typing import Any

import numpy as np

from rulfront.analysis.front import Front
from rulfront.metrics import Scale
from rulfront.pareto.geometry import attainment
from rulfront.phrases import rough
from rulfront.study.scores import Predictions, Scoring

STAGE_COLUMNS = ["stage", "from", "to", "share", "rmse", "mae", "bias"]


def by_stage(track: Predictions, scoring: Scoring) -> list[dict[str, Any]]:
    """A row for each stage that has labels. `bias` is the mean error, so a positive one is late.

    The stages are the health classes, with the labels at the cap apart. With no cap, the largest label sets the scale.
    """
    labels = track.labels(scoring)
    scale, error = Scale(scoring.cap or float(labels.max())), track.predicted - labels
    at_cap = labels >= (scoring.cap or np.inf)
    stages = [
        ("critical", 0.0, scale.critical, labels <= scale.critical),
        ("degrading", scale.critical, scale.degrading, (labels > scale.critical) & (labels <= scale.degrading)),
        ("normal", scale.degrading, scale.cap, (labels > scale.degrading) & ~at_cap),
        ("at the cap", scale.cap, scale.cap, at_cap),
    ]
    rows = []
    for name, low, high, within in stages:
        if within.any():
            square, size, bias = (
                np.average(v[within], weights=track.weight[within]) for v in (error**2, np.abs(error), error)
            )
            figures = low, high, track.weight[within].sum() / track.weight.sum(), np.sqrt(square), size, bias
            rows.append(dict(zip(STAGE_COLUMNS, [name, *map(float, figures)], strict=True)))
    return rows


def stage_name(stage: dict[str, Any]) -> str:
    low, high = rough(stage["from"]), rough(stage["to"])
    return f"{high} or more" if stage["from"] == stage["to"] else f"{low} to {high}"


def fit_measures(front: Front, parts: list[Front]) -> dict[str, dict[str, float]]:
    """Each method's MAE and R², where there are predictions. The mean's are the means over its `parts`."""
    scores = front.scores
    if parts:
        known = [method for method in scores.methods if all(method in part.measures for part in parts)]
        return {m: {key: float(np.mean([p.measures[m][key] for p in parts])) for key in ("mae", "r2")} for m in known}
    return {m: scores.predictions[m].fit_measures(scores.scoring) for m in scores.methods if m in scores.predictions}


def attainment_surfaces(front: Front) -> dict[str, np.ndarray]:
    """Empty unless there are two objectives, and every method has the same number of seeds, two or more."""
    runs = [front.scores.runs.get(method, np.empty((0, 2))) for method in front.scores.methods]
    if len(front.maximise) != 2 or len({len(own) for own in runs}) > 1 or len(runs[0]) < 2:
        return {}
    return attainment(np.stack(runs, axis=1), maximise=front.maximise)
