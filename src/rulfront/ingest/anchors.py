"""The few earlier rows of each life from which, with its new rows, it is read as it would be from all of them."""

from collections.abc import Iterator

import numpy as np

from rulfront.ingest.layout import Layout
from rulfront.ingest.lives import endings
from rulfront.ingest.lives.timeline import turning_rows
from rulfront.ingest.records import LifeRows, Records


def can_be_anchored(layout: Layout) -> bool:
    """Whether a crossing of a limit is real depends on the life's whole path, as does an age that is added up."""
    return not (layout.fails_when or layout.has_idle_rows or layout.own_meter or layout.order_by)


def anchor_rows(records: Records, lives: list[LifeRows], layout: Layout) -> np.ndarray:
    """[sorted rows]: for each mark, a life's first row and last two that have it; and the rows of the last step."""
    starts, stops = np.array([(life.rows.start, life.rows.stop) for life in lives], int).reshape(-1, 2).T
    owner, kept = records.owner, turning_rows(records, layout)
    kept[records.bounds[:-1]] = True
    for mark in _marks(records, lives, layout):
        marked = np.flatnonzero(mark)
        first, stop = np.searchsorted(marked, starts), np.searchsorted(marked, stops)
        for position in (first, stop - 1, stop - 2):
            kept[marked[np.compress((position >= first) & (position < stop), position)]] = True
    last_time = records.time[records.bounds[1:] - 1][owner]
    kept |= records.time >= last_time - 1.01 * (layout.step or layout.tag_step)
    # Rows that share a time are read together.
    moment = np.cumsum(np.append(0, (np.diff(records.time) != 0) | (np.diff(owner) != 0)))
    return (np.bincount(moment, kept) > 0)[moment]


def _marks(records: Records, lives: list[LifeRows], layout: Layout) -> Iterator[np.ndarray]:
    yield np.ones(len(records.time), bool)
    for name in (layout.age, layout.installed, layout.event, layout.rul):
        if name and records.tag(name) is not None:
            yield np.isfinite(records.numbers(name))
        elif name and (column := records.table.find(name)):
            yield ~np.array(records.table.cells[column].is_null(nan_is_null=True))[records.order]
    if layout.event and records.has(layout.event) and layout.event_marks == "unit":
        yield endings.failure_flags(records, lives, layout)
    if layout.rul and records.has(layout.rul):
        yield records.numbers(layout.rul, readings=True) == 0
