"""The features of the `life` network: a unit's whole history, as contrasts between averages of its health indices."""

import numpy as np

from rulfront.features.scan import Averages, Scan

# Exponential averages, then plain means over the first cycles of the record: all so far, 40 and 15.
SPANS = (4, 10, 24, 60, 150)
FIRSTS = (np.inf, 40.0, 15.0)
# The margin keeps a row that lies on the edge from changing sides with the rounding of its time unit.
AVERAGES = Averages.of([np.log1p(-2 / (span + 1)) for span in SPANS], [first - 1e-3 for first in FIRSTS])
_EYE = np.eye(len(SPANS) + len(FIRSTS), dtype=np.float32)
# The features: the level, the differences of neighbouring averages (slopes), and the change since new.
CONTRASTS = np.vstack([_EYE[2], 2 * (_EYE[:-1] - _EYE[1:]), _EYE[2] - _EYE[-2]])


def history_features(scan: Scan, indices: np.ndarray, cycle: float, steps: np.ndarray) -> np.ndarray:
    """[steps, features]: the CONTRASTS of each index's averages."""
    contrasts = CONTRASTS @ scan.means("indices", indices, AVERAGES, cycle, steps)
    return contrasts.reshape(len(steps), len(CONTRASTS) * indices.shape[1])
