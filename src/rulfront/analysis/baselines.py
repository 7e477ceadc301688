"""What the candidates have to beat: a constant shift, and the yardsticks."""

from dataclasses import replace

import numpy as np

from rulfront.analysis.front import TradeOffCurve, Yardstick
from rulfront.pareto import evidence
from rulfront.study.scores import Scores

# Shifts as multiples of the late constant, finest where the curve turns; negative is earlier.
_SHIFTS = np.r_[np.arange(-30, -10, 2), np.arange(-10, -5, 0.5), np.arange(-5, 5.1, 0.25)] / 10


def shift_curve(scores: Scores) -> TradeOffCurve | None:
    """The scores of the baseline (else the most accurate method) with a constant added to its predictions."""
    if not scores.predictions:
        return None
    named = [method for method in scores.methods if method.casefold() == "baseline"]
    method = named[0] if named else scores.methods[scores.values[:, 0].argmin()]
    track, shifts = scores.predictions[method], _SHIFTS * scores.scoring.late
    shifted = (replace(track, predicted=track.predicted + shift) for shift in shifts)
    return TradeOffCurve(method, shifts, np.array([p.score(scores.scoring, len(scores.units)) for p in shifted]))


def mean_curve(curves: list[TradeOffCurve | None], parts: list[Scores], mean: Scores) -> TradeOffCurve | None:
    """The mean of the data sets' curves, at the settings that they share."""
    if any(curve is None for curve in curves) or len({curve.method for curve in curves if curve}) > 1:
        return None
    found = [curve for curve in curves if curve]
    shared = [setting for setting in found[0].settings if all(setting in curve.settings for curve in found)]
    sizes = [part.n_units if mean.scoring.per_unit and not part.scoring.per_unit else 1 for part in parts]
    points = [c.points[np.isin(c.settings, shared)] / [1, size or 1] for c, size in zip(found, sizes, strict=True)]
    return TradeOffCurve(found[0].method, np.array(shared), np.mean(points, axis=0)) if len(shared) > 1 else None


def yardstick(name: str, everyone: Scores, candidates: Scores) -> Yardstick:
    """Each other candidate is tested against the yardstick on RMSE, allowing for their number."""
    rivals = [method for method in candidates.methods if method != name and method in everyone.methods]
    scores = everyone.take([name, *rivals])
    values = scores.values[0]
    p = evidence.p_values(scores.values[:, :1], scores.noise, against=0)[0, :, 0]
    better = [method for method, own in zip(scores.methods, scores.values, strict=True) if own[0] < values[0]]
    clearly = [method for method in better if p[scores.methods.index(method)] <= evidence.ALPHA]
    explains = None
    if track := everyone.predictions.get(name):
        labels = track.labels(everyone.scoring)
        variance = np.average((labels - np.average(labels, weights=track.weight)) ** 2, weights=track.weight)
        explains = float(1 - values[0] ** 2 / variance) if variance > 0 else None
    return Yardstick(name, values, rivals, better, clearly, explains, everyone.n_units != candidates.n_units)


def raw_scores(scores: Scores) -> dict[str, np.ndarray]:
    """Each method's scores against uncapped labels, where the cap makes a difference."""
    tracks = {method: scores.predictions[method] for method in scores.methods if method in scores.predictions}
    if scores.scoring.cap is None or not any((track.true > scores.scoring.cap).any() for track in tracks.values()):
        return {}
    return {m: track.score(replace(scores.scoring, cap=None), len(scores.units)) for m, track in tracks.items()}
