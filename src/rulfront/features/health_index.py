"""Learn health indices: the few mixes of sensors in which slow change most outweighs step-to-step noise.

This is slow feature analysis. It uses no labels, so units still running teach it as much as failed ones.
"""

import numpy as np
import scipy

from rulfront.features.normaliser import Normalised
from rulfront.features.scan import jumps

MOST_INDICES = 12
# Pure noise has a variance of 1 times its step-to-step noise. An index must exceed the noise floor by this factor.
_SLOW = 1.3
# Each condition's statistics are shrunk toward the fleet's, which count as this many rows.
_PRIOR_ROWS = 200


def fit_indices(steps: Normalised, lengths: np.ndarray, conditions: int) -> np.ndarray:
    """[conditions, sensors, indices]: the projection of z for each operating condition."""
    z = steps.z.astype(float)
    changes = jumps(z, lengths)
    ridge = 1e-3 * np.eye(z.shape[1])
    ratios, mixes = scipy.linalg.eigh(z.T @ z / len(z), changes.T @ changes / max(2 * len(changes), 1) + ridge)
    # Filling gaps from the past makes plain noise look slow, and lifts the floor.
    floor = 1 + np.isnan(steps.raw).mean()
    count = int(np.clip((ratios > _SLOW * floor).sum(), 1, MOST_INDICES))
    ratios, mixes = np.maximum(ratios[::-1][:count], 1.01), mixes[:, ::-1][:, :count]
    projections = _by_condition(z, z @ mixes, steps.condition, lengths, conditions) if conditions > 1 else mixes[None]
    # Unit variance, less the share that is noise.
    return (projections * (1 - 1 / ratios) / np.sqrt(ratios)).astype(np.float32)


def project(steps: Normalised, projections: np.ndarray) -> np.ndarray:
    conditions, sensors, count = projections.shape
    in_every_condition = steps.z @ projections.transpose(1, 0, 2).reshape(sensors, -1)
    own = np.arange(len(steps.z)) * conditions + steps.condition
    return in_every_condition.reshape(-1, count).take(own, axis=0).astype(np.float32, copy=False)


def _by_condition(
    z: np.ndarray, indices: np.ndarray, condition: np.ndarray, lengths: np.ndarray, conditions: int
) -> np.ndarray:
    """Wear shows more clearly in some conditions than others: fit each its own best linear estimate of the indices.

    The target is the mean of the neighbouring steps, without the step itself, whose noise would favour its own sensors.
    """
    kernel = np.exp(-0.5 * (np.arange(-10, 11) / 3) ** 2) * (np.arange(-10, 11) != 0)
    units = np.split(indices, np.cumsum(lengths)[:-1])
    target = np.concatenate(
        [scipy.ndimage.convolve1d(unit, kernel / kernel.sum(), axis=0, mode="mirror") for unit in units]
    )
    joint, p = np.c_[target, z], indices.shape[1]
    prior = _PRIOR_ROWS * (joint.T @ joint / len(joint) + 1e-9 * np.eye(joint.shape[1]))
    projections = []
    for label in range(conditions):
        rows = joint[condition == label]
        moments = (rows.T @ rows + prior) / (len(rows) + _PRIOR_ROWS)
        response = np.linalg.solve(moments[:p, :p], moments[:p, p:])
        noise = moments[p:, p:] - moments[p:, :p] @ response + 1e-3 * np.eye(z.shape[1])
        weights = np.linalg.solve(noise, response.T)
        projections.append(weights @ np.linalg.pinv(response @ weights))
    return np.array(projections)
