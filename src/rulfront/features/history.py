"""Summarise a unit's whole history at each step, in one causal pass over the health indices."""

import numpy as np

# Exponential averages, then plain means over the first cycles of the record: all so far, 40 and 15.
SPANS = (4, 10, 24, 60, 150)
FIRSTS = (np.inf, 40.0, 15.0)
LOG_DECAY = np.array([np.log1p(-2 / (span + 1)) for span in SPANS] + [0.0] * len(FIRSTS))
# The margin keeps a row that lies on the edge from changing sides with the rounding of its time unit.
REACH = np.array([np.inf] * len(SPANS) + list(FIRSTS)) - 1e-3
_EYE = np.eye(len(REACH), dtype=np.float32)
# The features: the level, the differences of neighbouring averages (slopes), and the change since new.
CONTRASTS = np.vstack([_EYE[2], 2 * (_EYE[:-1] - _EYE[1:]), _EYE[2] - _EYE[-2]])


def history_features(indices: np.ndarray, age: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """[n, features] for stacked steps: the CONTRASTS of each index's averages."""
    contrasts = CONTRASTS @ running_means(indices, age, lengths, LOG_DECAY, REACH)
    return contrasts.reshape(len(age), -1)


def running_means(
    values: np.ndarray,
    age: np.ndarray,
    lengths: np.ndarray,
    log_decay: np.ndarray,
    reach: np.ndarray,
    steps: np.ndarray | slice = slice(None),
) -> np.ndarray:
    """[steps, averages, columns], in the precision of `values`: each unit's weighted means of its rows so far.

    A row's weight falls by `log_decay` for each cycle since, and is 0 unless it lies within `reach` of the unit's
    first row. As weights decay with time and not with rows, gaps need no resampling.
    """
    # With every unit's first row, then every second row, and so on, each step of the recursion is one slice.
    longest_first = np.argsort(-lengths)
    still_going = np.searchsorted(-lengths[longest_first], -np.arange(lengths.max()))
    blocks = np.cumsum(still_going) - still_going
    row_number = np.arange(len(age)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    position = blocks[row_number] + np.repeat(longest_first.argsort(), lengths)
    order = np.empty(len(age), int)
    order[position] = np.arange(len(age))

    gaps = np.maximum(np.diff(age, prepend=0), 0)[order]
    decay = np.exp(gaps[:, None] * log_decay).astype(values.dtype)[:, :, None]
    counts = elapsed(age, lengths)[order, None] < reach
    # A last column of ones accumulates the weights that the sums are divided by.
    with_ones = np.column_stack([values, np.ones(len(age), values.dtype)])[order]
    sums = counts[:, :, None] * with_ones[:, None]
    for before, start, units in zip(blocks.tolist(), blocks[1:].tolist(), still_going[1:].tolist(), strict=False):
        sums[start : start + units] += decay[start : start + units] * sums[before : before + units]
    sums = sums[position[steps]]
    return sums[:, :, :-1] / sums[:, :, -1:]


def elapsed(age: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The time since each unit's first row."""
    return age - np.repeat(age[np.cumsum(lengths) - lengths], lengths)


def jumps(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The change from each row to the next of the same unit."""
    return np.delete(np.diff(values, axis=0), np.cumsum(lengths)[:-1] - 1, axis=0)
