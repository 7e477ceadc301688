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
# Summing one stretch of rows takes about as long as carrying this many values from row to row.
_STRETCH_COST = 150
# Smaller weights change no sum, and the processor is slow with numbers near 0.
_LOG_NEGLIGIBLE = -60.0


def history_features(
    indices: np.ndarray, age: np.ndarray, lengths: np.ndarray, steps: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """[steps, features] for stacked steps: the CONTRASTS of each index's averages."""
    contrasts = CONTRASTS @ running_means(indices, age, lengths, LOG_DECAY, REACH, steps)
    return contrasts.reshape(len(contrasts), len(CONTRASTS) * indices.shape[1])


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
    # A last column of ones accumulates the weights that the sums are divided by.
    with_ones = np.column_stack([values, np.ones(len(age), values.dtype)])
    counts = elapsed(age, lengths) < reach[:, None]
    if isinstance(steps, np.ndarray) and 0 < len(steps) * _STRETCH_COST < with_ones.size:
        distinct, position = np.unique(steps, return_inverse=True)
        sums = _sums_by_stretch(with_ones, counts, age, lengths, log_decay, distinct)[position]
    else:
        sums = _sums_by_row(with_ones, counts, age, lengths, log_decay, steps)
    return sums[:, :, :-1] / sums[:, :, -1:]


def _sums_by_row(
    values: np.ndarray,
    counts: np.ndarray,
    age: np.ndarray,
    lengths: np.ndarray,
    log_decay: np.ndarray,
    steps: np.ndarray | slice,
) -> np.ndarray:
    """Each row's sums from those of the row before."""
    # With every unit's first row, then every second row, and so on, each step of the recursion is one slice.
    longest_first = np.argsort(-lengths)
    still_going = np.searchsorted(-lengths[longest_first], -np.arange(lengths.max()))
    blocks = np.cumsum(still_going) - still_going
    row_number = np.arange(len(age)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    position = blocks[row_number] + np.repeat(longest_first.argsort(), lengths)
    order = np.empty(len(age), int)
    order[position] = np.arange(len(age))

    gaps = np.maximum(np.diff(age, prepend=0), 0)[order]
    decay = _decay(gaps, log_decay, values.dtype).T[:, :, None]
    sums = np.einsum("ar,rc->rac", counts.take(order, axis=1).astype(values.dtype), values.take(order, axis=0))
    for before, start, units in zip(blocks.tolist(), blocks[1:].tolist(), still_going[1:].tolist(), strict=False):
        sums[start : start + units] += decay[start : start + units] * sums[before : before + units]
    return sums.take(position[steps], axis=0)


def _sums_by_stretch(
    values: np.ndarray,
    counts: np.ndarray,
    age: np.ndarray,
    lengths: np.ndarray,
    log_decay: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """The same at a few distinct, sorted `steps`: the rows from one to the next are summed as one product."""
    unit_starts = np.repeat(np.cumsum(lengths) - lengths, lengths)[steps]
    previous = np.append(-1, steps[:-1])
    follows = previous >= unit_starts
    starts = np.where(follows, previous + 1, unit_starts)
    # The time from each row to the next of the steps.
    ahead = np.repeat(np.append(age[steps], 0), np.diff(steps, prepend=-1, append=len(age) - 1)) - age
    weights = _decay(ahead, log_decay, values.dtype) * counts
    carried = _decay(age[steps] - age[previous], log_decay, values.dtype).T[:, :, None]
    sums = np.empty((len(steps), len(log_decay), values.shape[1]), values.dtype)
    for i, (start, stop) in enumerate(zip(starts.tolist(), (steps + 1).tolist(), strict=True)):
        np.matmul(weights[:, start:stop], values[start:stop], out=sums[i])
        if follows[i]:
            sums[i] += carried[i] * sums[i - 1]
    return sums


def _decay(times: np.ndarray, log_decay: np.ndarray, precision: np.dtype) -> np.ndarray:
    """[averages, times]: the share of its weight that a row keeps."""
    logs = np.outer(log_decay.astype(precision), times.clip(min=0).astype(precision))
    return np.exp(logs.clip(_LOG_NEGLIGIBLE, 0, out=logs), out=logs)


def elapsed(age: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The time since each unit's first row."""
    return age - np.repeat(age[np.cumsum(lengths) - lengths], lengths)


def jumps(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The change from each row to the next of the same unit."""
    return np.delete(np.diff(values, axis=0), np.cumsum(lengths)[:-1] - 1, axis=0)
