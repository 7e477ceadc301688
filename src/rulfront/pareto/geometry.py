"""Dominance, ranks and hypervolume. moocore does the work; this adds the checks and conventions that it leaves out."""

from collections.abc import Sequence

import moocore
import numpy as np
from numpy.typing import ArrayLike

from rulfront.errors import InputError

Maximise = bool | Sequence[bool]


def minimised(points: ArrayLike, maximise: Maximise = False) -> np.ndarray:
    """Checked float points [n, objectives], with the maximised columns negated."""
    array = np.asarray(points, dtype=float)
    if array.ndim != 2 or array.shape[0] < 1 or array.shape[1] < 2:
        raise InputError(f"Give at least one point with two or more objectives, not an array of shape {array.shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"Point {int(np.isfinite(array).all(axis=1).argmin())} is NaN or infinite. Remove it.")
    if np.ndim(maximise) and np.size(maximise) != array.shape[1]:
        raise InputError(f"`maximise` has {np.size(maximise)} flags for {array.shape[1]} objectives.")
    return np.where(maximise, -array, array) if np.any(maximise) else array


def on_front(points: ArrayLike, *, maximise: Maximise = False) -> np.ndarray:
    """True for each point that no other dominates. Equal points both stay."""
    return np.asarray(moocore.is_nondominated(minimised(points, maximise), keep_weakly=True))


def ranks(points: ArrayLike, *, maximise: Maximise = False) -> np.ndarray:
    """Non-dominated rank of each point: 1 on the front, 2 on the front of the rest, and so on."""
    return np.asarray(moocore.pareto_rank(minimised(points, maximise))) + 1


def dominance(points: ArrayLike, *, maximise: Maximise = False) -> np.ndarray:
    """[n, n], true where the row's point is no worse than the column's on every objective and better on one."""
    array = minimised(points, maximise)
    no_worse = (array[:, None] <= array[None]).all(axis=2)
    return np.asarray(no_worse & ~no_worse.T)


def default_reference(points: ArrayLike, *, maximise: Maximise = False) -> np.ndarray:
    """The worst corner, moved out by 10% of each range so that the ends of the front add volume too.

    An axis with no range moves by 10% of its value, or by 1 if that is 0.
    """
    array = minimised(points, maximise)
    worst, spread = array.max(axis=0), np.ptp(array, axis=0)
    corner = worst + np.where(spread > 0, 0.1 * spread, np.where(worst != 0, 0.1 * np.abs(worst), 1.0))
    return np.where(maximise, -corner, corner)


def hypervolume(points: ArrayLike, reference: ArrayLike, *, maximise: Maximise = False) -> float:
    """The volume between the front and `reference`. Points beyond the reference add nothing."""
    array, corner = _with_reference(points, reference, maximise)
    return float(moocore.hypervolume(array, ref=corner))


def contributions(points: ArrayLike, reference: ArrayLike, *, maximise: Maximise = False) -> np.ndarray:
    """The volume that each point alone adds to the rest of the front; 0 for dominated points and duplicates."""
    array, corner = _with_reference(points, reference, maximise)
    counts = on_front(array) & (array < corner).all(axis=1)
    volumes = np.zeros(len(array))
    if counts.any():
        volumes[counts] = moocore.hv_contributions(array[counts], ref=corner)
    return volumes


def _with_reference(points: ArrayLike, reference: ArrayLike, maximise: Maximise) -> tuple[np.ndarray, np.ndarray]:
    array, corner = minimised(points, maximise), np.asarray(reference, dtype=float)
    if corner.shape != array.shape[1:] or not np.isfinite(corner).all():
        raise InputError(f"The reference point needs {array.shape[1]} finite numbers, one for each objective.")
    return array, np.where(maximise, -corner, corner)


def attainment(runs: np.ndarray, *, maximise: Maximise = False) -> dict[str, np.ndarray]:
    """The corners [n, 2] of the region that the front of one seed, of most of them, and of every one reaches.

    `runs` is [seeds, candidates, 2]. These are the empirical attainment surfaces (Fonseca and Fleming 1996).
    """
    seeds, candidates, _ = runs.shape
    points, sets = minimised(runs.reshape(-1, 2), maximise), np.repeat(np.arange(seeds), candidates)
    surfaces = {}
    for name, needed in {"best": 1, "median": seeds // 2 + 1, "worst": seeds}.items():
        corners = moocore.eaf(points, sets=sets, percentiles=[100 * (needed - 0.5) / seeds])[:, :2]
        surfaces[name] = np.where(maximise, -corners, corners)
    return surfaces
