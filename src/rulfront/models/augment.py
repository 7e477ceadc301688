"""More lives from the same units, so that the network cannot know a unit by its noise or its exact age."""

import numpy as np
from scipy.ndimage import convolve1d

_STRETCH = 0.03


def split_trend(indices: np.ndarray, age: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's smooth course, by local quadratic regression, and the noise around it.

    This looks ahead along a life, so it is for making training examples only.
    """
    step = float(np.median(np.abs(np.diff(age)))) if len(age) > 1 else 1.0
    width = np.clip(12 / max(step, 1e-9), 2, 60)
    offsets = np.arange(-round(3 * width), round(3 * width) + 1) / width
    # Units are laid out with empty rows between them, so that one convolution serves all and none sees another.
    rows = np.arange(len(age)) + np.repeat(np.arange(len(lengths)), lengths) * (len(offsets) // 2)
    spaced = np.zeros((rows[-1] + 1, indices.shape[1] + 1))
    spaced[rows] = np.c_[np.ones(len(age)), indices]
    kernels = [np.exp(-0.5 * offsets**2) * offsets**power for power in range(5)]
    moments = np.array([convolve1d(spaced[:, 0], kernel, mode="constant")[rows] for kernel in kernels])
    normal = moments[np.add.outer(range(3), range(3))].transpose(2, 0, 1) + np.diag([0, 1e-6, 1e-6])
    sums = np.stack([convolve1d(spaced[:, 1:], k, axis=0, mode="constant")[rows] for k in kernels[:3]], axis=1)
    trend = np.linalg.solve(normal, sums)[:, 0].astype(np.float32)
    return trend, indices - trend


def variant(
    trend: np.ndarray, noise: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each unit's course with noise borrowed from elsewhere in the fleet, and a slight stretch of its time [n]."""
    shift = np.repeat(rng.integers(len(noise), size=len(lengths)), lengths)
    sign = np.repeat(rng.choice(np.array([-1, 1], np.float32), len(lengths)), lengths)
    stretch = np.repeat(rng.lognormal(0, _STRETCH, len(lengths)), lengths)
    return trend + sign[:, None] * noise[(np.arange(len(noise)) + shift) % len(noise)], stretch
