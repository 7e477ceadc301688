"""A time column that is a meter: its rows go on past a restart, in the order of their dates or as they stand."""

import numpy as np
import pandas as pd
import pyarrow as pa

from rulfront.errors import InputError
from rulfront.ingest import meters
from rulfront.ingest.layout import Layout
from rulfront.notices import notice
from rulfront.tables.table import Table

# As --order-by, the order in which the rows stand.
ROWS = "(rows)"


def counted_on(table: Table, counter: np.ndarray, owner: np.ndarray, layout: Layout) -> np.ndarray:
    """The counter of the units in which it starts again, as if it had not. It is the same array if there are none."""
    clock = np.arange(len(table), dtype=float)
    if layout.order_by != ROWS:
        if not (column := table.find(layout.order_by or "")):
            return counter
        clock = ordering_days(table, column, layout)
    order = np.lexsort((clock, owner))
    order = order[np.isfinite(clock[order])]
    # The rows of a long table that share a count are one reading of the meter.
    is_new = (np.diff(counter[order], prepend=np.nan) != 0) | (np.diff(owner[order].astype(int), prepend=-1) != 0)
    read = order[is_new]
    meter, own = counter[read], owner[read].astype(int)
    restarts = meters.restarts(meter, own)
    if layout.order_by != ROWS:
        # A new meter may also read higher.
        grown, passed = np.diff(meter, prepend=0), np.diff(clock[read], prepend=0) * (np.diff(own, prepend=-1) == 0)
        stays = np.append((grown[1:] >= 0) & (passed[1:] > 0), False) & (np.roll(grown, 1) >= 0)
        restarts |= (
            stays & (passed > 0) & (grown / meters.fastest_pace(grown, passed) > np.maximum(passed, np.median(passed)))
        )
    if not restarts.any():
        return counter
    growth = meters.growth(meter, np.arange(len(read), dtype=float), own, restarts)
    added = pd.Series(np.where(restarts, growth - np.diff(meter, prepend=0), 0)).groupby(own).cumsum().to_numpy()
    counted = counter.copy()
    counted[order] += added[np.cumsum(is_new) - 1]
    return counted


def ordering_days(table: Table, column: str, layout: Layout) -> np.ndarray:
    """NaN if the column cannot be read, as it matters only where a counter starts again."""
    if pa.types.is_floating(table.cells[column].type):
        return table.numbers(column)
    try:
        return table.days(column, layout.day_first, required=False)
    except InputError:
        return np.full(len(table), np.nan)


def ask_about_restarts(
    table: Table, time: np.ndarray, order: np.ndarray, owner: np.ndarray, assets: list[str], layout: Layout
) -> None:
    """In a table that is otherwise in order, a counter that goes over its own range again was not just misplaced."""
    counter, own = time[order], owner[order].astype(int)
    falls = (np.diff(counter, prepend=0) < 0) & (np.diff(own, prepend=-1) == 0)

    def interleaves(row: int) -> bool:
        earlier, soon = counter[np.searchsorted(own, own[row]) : row], counter[min(row + 2, len(counter) - 1)]
        return bool(((earlier > counter[row]) & (earlier < soon)).any() and soon not in earlier)

    restarts = np.flatnonzero(meters.restarts(counter, own)) if falls.mean() < 0.1 else np.empty(0, int)
    if rows := list(filter(interleaves, restarts[:1000])):
        place = table.where(order[rows[0]], layout.time)
        units = [assets[position] for position in np.unique(own[rows])]
        table.tell(notice("time-restarts", place, units=units, answers={"order_by": ROWS}))
