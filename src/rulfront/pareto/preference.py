"""Choose among two objectives with a weight: J = W x first + (1 - W) x second, each min-max scaled."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rulfront.errors import InputError
from rulfront.pareto.geometry import Maximise, minimised, on_front


@dataclass(frozen=True)
class Segment:
    """The point at `index` has the lowest J for weights from `start` to `end`."""

    index: int
    start: float
    end: float


def preference_scores(points: ArrayLike, weight: float, *, maximise: Maximise = False) -> np.ndarray:
    """J for each point; lower is preferred. `weight` is that of the first objective."""
    return _scaled(points, maximise) @ np.array([checked_weight(weight), 1 - weight])


def preference_segments(points: ArrayLike, *, maximise: Maximise = False) -> list[Segment]:
    """The exact ranges of the weight that select each point, from 0 to 1. Equal points share a range.

    The winners are the corners of the front's convex hull, so a point in a dent of the front has no segment.
    """
    scaled = _scaled(points, maximise)
    corners = np.unique(scaled[on_front(scaled)], axis=0)[::-1]
    hull: list[np.ndarray] = []
    for corner in corners:
        while len(hull) > 1 and _switch(hull[-1], corner) <= _switch(hull[-2], hull[-1]) + 1e-12:
            hull.pop()
        hull.append(corner)
    cuts = [0.0, *map(_switch, hull, hull[1:]), 1.0]
    return [
        Segment(int(index), start, end)
        for corner, start, end in zip(hull, cuts, cuts[1:], strict=False)
        for index in np.flatnonzero((scaled == corner).all(axis=1))
    ]


def winner(points: ArrayLike, weight: float, *, maximise: Maximise = False) -> int:
    """The index that a weight selects: always a point on the front, and the earlier segment's at a switch point."""
    checked_weight(weight)
    return next(segment.index for segment in preference_segments(points, maximise=maximise) if weight <= segment.end)


def weight_from_costs(*, late: float, early: float) -> float:
    """The weight of accuracy, early / (early + late), from the costs of one time unit late and one early."""
    if not (late >= 0 and early >= 0 and 0 < late + early < np.inf):
        raise InputError(
            f"The late and early costs must be 0 or more, and not both 0; they are {late:g} and {early:g}."
        )
    return early / (early + late)


def checked_weight(weight: float) -> float:
    if not 0 <= weight <= 1:
        raise InputError(f"--rmse-weight must lie between 0 (safety only) and 1 (accuracy only), not {weight:g}.")
    return weight


def _switch(before: np.ndarray, after: np.ndarray) -> float:
    gain, loss = before[0] - after[0], after[1] - before[1]
    return float(loss / (gain + loss))


def _scaled(points: ArrayLike, maximise: Maximise) -> np.ndarray:
    array = minimised(points, maximise)
    if array.shape[1] != 2:
        raise InputError(f"A preference weight needs exactly two objectives, not {array.shape[1]}.")
    spread = np.ptp(array, axis=0)
    return (array - array.min(axis=0)) / np.where(spread > 0, spread, 1)
