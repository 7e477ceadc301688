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
_STEPS = 1500


def screened_sensors(fleet: Fleet, cap: float, seed: int) -> np.ndarray | None:
    """The positions of those that a forest relies on most, or None for a fleet that is not wide.

    A forest also finds the sensor that matters only where the others are silent, as in a rare way of failing. Its
    target is the log of the RUL, and half its examples crowd toward the failures, so that a short warning counts.
    """
    if len(fleet.sensors) <= MOST_SENSORS:
        return None
    rng, failed = np.random.default_rng(seed), np.repeat(fleet.failed, fleet.lengths)
    rul = np.minimum(fleet.remaining, cap) + (usual_step(fleet.age, fleet.lengths) or cap)
    is_known = failed | (fleet.remaining >= cap)
    steps = np.union1d(drawn(is_known, _STEPS, rng), drawn(failed / rul, _STEPS, rng))
    summariser = Summariser.fit(fleet, Scale(cap).cycle)
    features = features_of(summariser, fleet, steps)
    _, importance = grow(features, np.log(rul[steps]), np.ones(len(steps)), trees=50, leaf=5, columns=0.5, seed=seed)
    by_sensor = importance[:-2].reshape(len(summariser.contrasts), -1).sum(axis=0)[len(fleet.settings) :]
    return np.sort(np.argsort(-by_sensor, kind="stable")[:MOST_SENSORS])
