"""Compare lines of points by their hypervolume, with a paired bootstrap. Both objectives are positive losses."""

from dataclasses import dataclass

import numpy as np
import scipy

from rulfront.pareto.evidence import ALPHA, FEWEST_UNITS
from rulfront.pareto.resampling import Sample

# The reference point is this many times the control's first point.
REFERENCE = 2.0
_DRAWS = 500


@dataclass(frozen=True)
class Volumes:
    """[lines] each: the `volume`, its `gain` over the control's, and the `margin` within which all gains lie at 95%.

    A volume is a share of the box between 0 and the reference point. A margin is NaN where units are too few.
    """

    volume: np.ndarray
    gain: np.ndarray
    margin: np.ndarray


def line_volumes(sample: Sample, lines: int, control: int) -> Volumes:
    """`sample` holds each line's points in turn, the same number for every line."""
    points = np.nanmean(sample.shares.sum(axis=2), axis=1)
    volume, units = _volumes(points.reshape(1, lines, -1, 2), control)[0], sample.shares.shape[2]
    gain, margin = volume - volume[control], np.full(lines, np.nan)
    if units >= FEWEST_UNITS:
        redrawn = points + sample.deviations(_DRAWS, np.random.default_rng(0))
        volumes = _volumes(redrawn.reshape(_DRAWS, lines, -1, 2), control)
        moved = volumes - volumes[:, [control]] - gain
        spread = np.maximum(np.sqrt(np.square(moved).mean(axis=0)), 1e-12)
        critical = np.quantile(np.abs(moved / spread).max(axis=1), 1 - ALPHA)
        # A bootstrap takes its own spread for known. Student's t allows for that.
        margin = scipy.special.stdtrit(units - 1, scipy.special.ndtr(min(critical, 6))) * spread
    return Volumes(volume, gain, margin)


def _volumes(points: np.ndarray, control: int) -> np.ndarray:
    """[draws, lines], from points [draws, lines, points, 2]."""
    reference = REFERENCE * np.maximum(points[:, [control], :1], 1e-300)
    x, y = np.moveaxis(np.clip(points, 0, reference) / reference, -1, 0)
    order = np.argsort(x, axis=-1)
    widths = np.diff(np.take_along_axis(x, order, axis=-1), axis=-1, append=1)
    return (widths * (1 - np.minimum.accumulate(np.take_along_axis(y, order, axis=-1), axis=-1))).sum(axis=-1)
