"""Choose which sensors of a wide fleet the tree and kernel models read. Their time and memory grow with each one."""

import numpy as np

from rulfront.features.extra_trees import grow
from rulfront.features.scan import features_of
from rulfront.features.summary import Summariser
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.sampling import drawn
from rulfront.fleet.weights import usual_step
from rulfront.metrics import Scale

MOST_SENSORS = 40
_STEPS, _TREES = 1500, 50


def screened_sensors(fleet: Fleet, cap: float, seed: int) -> np.ndarray | None:
    """The positions of those that a forest relies on most, or None for a fleet that is not wide.

    A forest also finds the sensor that matters only where the others are silent, as in a rare way of failing. Its
    target is the log of the RUL, and half its examples crowd toward the failures, so that a short warning counts.
    """
    if len(fleet.sensors) <= MOST_SENSORS:
        return None
    if len(fleet.sensors) <= 3 * MOST_SENSORS:
        return _most_telling(fleet, cap, seed, MOST_SENSORS, _STEPS, _TREES)
    # Of very many, a quicker look first sets aside those that plainly do not matter.
    likely = _most_telling(fleet, cap, seed, 2 * MOST_SENSORS, _STEPS // 2, _TREES // 2)
    return likely[_most_telling(fleet.with_sensors(likely), cap, seed, MOST_SENSORS, _STEPS, _TREES)]


def _most_telling(fleet: Fleet, cap: float, seed: int, count: int, draws: int, trees: int) -> np.ndarray:
    rng, failed = np.random.default_rng(seed), np.repeat(fleet.failed, fleet.lengths)
    rul = np.minimum(fleet.remaining, cap) + (usual_step(fleet.age, fleet.lengths) or cap)
    is_known = failed | (fleet.remaining >= cap)
    steps = np.union1d(drawn(is_known, draws, rng), drawn(failed / rul, draws, rng))
    summariser = Summariser.fit(fleet, Scale(cap).cycle)
    features = features_of(summariser, fleet, steps)
    _, importance = grow(features, np.log(rul[steps]), np.ones(len(steps)), trees=trees, leaf=5, columns=0.5, seed=seed)
    by_sensor = importance[:-2].reshape(len(summariser.contrasts), -1).sum(axis=0)[len(fleet.settings) :]
    return np.sort(np.argsort(-by_sensor, kind="stable")[:count])
