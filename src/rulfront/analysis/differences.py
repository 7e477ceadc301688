"""Each method's difference from one chosen method, a metric at a time."""

from dataclasses import dataclass

import numpy as np

from rulfront.analysis.front import Front
from rulfront.pareto import evidence


@dataclass(frozen=True)
class Difference:
    """`sd` is over seeds. The interval and `p` allow for the number of methods. What the source cannot show is NaN."""

    method: str
    mean: float
    sd: float
    difference: float
    low: float
    high: float
    p: float


def differences(front: Front, against: str, objective: int) -> list[Difference]:
    """From the best method on this objective to the worst."""
    scores, chosen = front.scores, front.scores.methods.index(against)
    means = scores.values[:, objective]
    p, margin = evidence.differences(scores.values, scores.noise, chosen, objective)
    if front.has_too_few_units:
        p = np.nan * p
    gaps = means - means[chosen]
    figures = np.column_stack([means, _sd(front)[:, objective], gaps, gaps - margin, gaps + margin, p])
    order = np.argsort(-means if front.maximise[objective] else means, kind="stable")
    return [Difference(scores.methods[i], *figures[i].tolist()) for i in order]


def _sd(front: Front) -> np.ndarray:
    """[methods, objectives]. A summary gave its own, and pooled folds have none."""
    scores = front.scores
    if scores.runs or scores.noise.shares is not None:
        counts = np.array([len(scores.runs.get(method, ())) or np.nan for method in scores.methods])
        return scores.sem * np.sqrt(counts)[:, None]
    return scores.sem * np.sqrt(scores.noise.own.df + 1)
