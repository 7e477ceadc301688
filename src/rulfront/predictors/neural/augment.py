"""More lives from the same units, so that the network cannot know a unit by its noise or its exact age."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import convolve1d

from rulfront.fleet.fleet import Fleet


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


def variants(
    fleet: Fleet, indices: np.ndarray, cycle: float, count: int, unseen: float, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each unit's course with noise borrowed from elsewhere in the fleet, and the factor [n] that stretches its time.

    Two cases get more. Where a share `unseen` of lives outlast every record, the failures seen are the short ones, so
    they are stretched further, and mostly longer.
    Where there are few units, each variant's indices are also offset.
    """
    lengths, units = fleet.lengths, len(fleet)
    trend, noise = split_trend(indices, fleet.age / cycle, lengths)
    for _ in range(count):
        shift = np.repeat(rng.integers(len(noise), size=units), lengths)
        sign = np.repeat(rng.choice([-1, 1], units), lengths)[:, None]
        stretch = np.repeat(rng.lognormal(0.6 * unseen, 0.03 + 0.5 * unseen, units), lengths)
        offset = np.repeat(rng.normal(0, 0.12 * max(1 - units / 50, 0), (units, trend.shape[1])), lengths, axis=0)
        yield (trend + offset + sign * noise[(np.arange(len(noise)) + shift) % len(noise)]).astype(np.float32), stretch
