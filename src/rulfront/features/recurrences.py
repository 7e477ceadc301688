"""The two recurrences behind every feature. Each goes on from a life's state, and leaves the next state in its place.

The state is taken before a life's last step. That step may still be averaging rows, so the next pass begins with it.
"""

import numpy as np

from rulfront.compiled import compiled

# Keeps a decaying sum away from the subnormal numbers, with which processors are slow.
_NEGLIGIBLE = 1e-200


@compiled
def fill_gaps(values: np.ndarray, offsets: np.ndarray, recent: np.ndarray) -> np.ndarray:
    """`values` [steps, columns], with each NaN replaced by the mean of the life's `recent` values, if it has any.

    `recent` [lives, columns, span] holds the latest values that were present, oldest first, and NaN where too few were.
    """
    filled = values.copy()
    columns, span = recent.shape[1:]
    for life in range(len(offsets) - 1):
        ring = recent[life].copy()
        oldest = np.zeros(columns, np.int64)
        for step in range(offsets[life], offsets[life + 1]):
            if step == offsets[life + 1] - 1:
                for column in range(columns):
                    for slot in range(span):
                        recent[life, column, slot] = ring[column, (oldest[column] + slot) % span]
            for column in range(columns):
                if np.isnan(values[step, column]):
                    total, count = 0.0, 0
                    for slot in range(span):
                        if not np.isnan(ring[column, slot]):
                            total += ring[column, slot]
                            count += 1
                    filled[step, column] = total / count
                else:
                    ring[column, oldest[column]] = values[step, column]
                    oldest[column] = oldest[column] + 1 if oldest[column] + 1 < span else 0
    return filled


@compiled
def weighted_means(
    values: np.ndarray,
    offsets: np.ndarray,
    gaps: np.ndarray,
    elapsed: np.ndarray,
    log_decay: np.ndarray,
    reach: np.ndarray,
    wanted: np.ndarray,
    sums: np.ndarray,
) -> np.ndarray:
    """[wanted, averages, columns]: the means S / W of `values` [steps, columns], at the sorted steps `wanted`.

        S <- S exp(log_decay x gap) + value x [elapsed < reach]
        W <- W exp(log_decay x gap) + [elapsed < reach]

    `gaps` and `elapsed` [steps] are the times since the step before, and since the life's first. As weights decay with
    time and not with steps, gaps need no resampling. `sums` [lives, averages, columns + 1] holds S, and last W.
    """
    averages, columns = len(log_decay), values.shape[1]
    means = np.empty((len(wanted), averages, columns), values.dtype)
    decay, decay_gap, done = np.ones(averages), 0.0, 0
    for life in range(len(offsets) - 1):
        running = sums[life].copy()
        for step in range(offsets[life], offsets[life + 1]):
            if step == offsets[life + 1] - 1:
                for average in range(averages):
                    for column in range(columns + 1):
                        sums[life, average, column] = running[average, column]
            if gaps[step] != decay_gap:
                decay_gap = gaps[step]
                for average in range(averages):
                    decay[average] = np.exp(log_decay[average] * decay_gap)
            for average in range(averages):
                if elapsed[step] < reach[average]:
                    kept = decay[average]
                    for column in range(columns):
                        running[average, column] = running[average, column] * kept + (
                            values[step, column] + _NEGLIGIBLE
                        )
                    running[average, columns] = running[average, columns] * kept + 1
            while done < len(wanted) and wanted[done] == step:
                for average in range(averages):
                    share = 1 / running[average, columns]
                    for column in range(columns):
                        means[done, average, column] = running[average, column] * share
                done += 1
    return means
