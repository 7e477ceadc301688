"""Infer what a flag of failure marks, and find the status columns that were not named."""

import numpy as np

from rulfront.errors import InputError
from rulfront.ingest import words
from rulfront.ingest.layout import EventMarks, Layout
from rulfront.ingest.lives.timeline import Runs, failed_rows
from rulfront.ingest.options import Options
from rulfront.ingest.records import Records
from rulfront.notices import notice
from rulfront.phrases import listing

# A machine that has stopped moves a sensor by this many times its largest change over the rows before.
_STOPS, _ROWS_BEFORE = 3, 10
_MOST_RUNS, _MOST_STATES = 200, 12
_SAID = {
    "failure": "each failure, after which the unit starts a new life",
    "outage": "the time that a unit is broken",
}


def infer_event_marks(records: Records, layout: Layout, options: Options) -> EventMarks:
    if options.event_marks or not layout.event or layout.rul:
        return options.event_marks or "unit"
    runs = Runs.of(records, failed_rows(records, layout, lasting=False))
    begins_later = ~runs.opens_record
    is_long, clears = begins_later & (runs.moments > 1), begins_later & ~runs.closes_record
    if not (is_long | clears).any():
        labels_units = (runs.opens_record & ((runs.moments > 1) | ~runs.closes_record)).any()
        return "unit" if labels_units or layout.event_means == "running" else "failure"
    marks: EventMarks = "outage" if is_long.sum() > 0.1 * begins_later.sum() else "failure"
    if marks == "outage" and _are_alike(runs, is_long, records) and not _stops(records, runs.first[is_long], layout):
        if not clears.any():
            return "unit"
        rows, answers = int(np.median(runs.moments[is_long])), {"event_marks": "countdown or outage"}
        records.table.tell(notice("flag-runs", layout.event, rows=rows, answers=answers))
    records.table.tell(notice("flag-marks", layout.event, what=_SAID[marks]))
    return marks


def _are_alike(runs: Runs, which: np.ndarray, records: Records) -> bool:
    """A label such as "fails within 30 cycles" is on for the same time before each failure. An outage is not."""
    moments, spans = runs.moments[which], (records.time[runs.last] - records.time[runs.first])[which]
    # A weekend, or an uneven step, may cost a run a row.
    slacks = (moments, max(0.1 * np.median(moments), np.median(moments) >= 5)), (spans, 0.1 * np.median(spans))
    is_alike = (np.mean(np.abs(own - np.median(own)) <= slack) >= 0.8 for own, slack in slacks)
    return bool(which.sum() >= 3 and any(is_alike))


def _stops(records: Records, firsts: np.ndarray, layout: Layout) -> bool:
    """Whether, from these rows on, some sensor mostly jumps, freezes or goes missing."""
    firsts, owner = firsts[:_MOST_RUNS], records.owner
    for name in layout.sensors:
        values, stopped = records.numbers(name, readings=True), []
        for first in firsts.tolist():
            start, stop = records.bounds[[owner[first], owner[first] + 1]]
            later = records.time[first:stop].searchsorted(records.time[first], "right") + first
            before, after = (part[np.isfinite(part)] for part in (values[start:first], values[later:stop]))
            before, after = before[-_ROWS_BEFORE:], after[:2]
            if len(before) > 1:
                change = np.abs(np.diff(before)).max()
                freezes = len(after) == 2 and after[0] == after[1] and np.diff(before).all()
                stopped.append(not len(after) or freezes or abs(after[0] - before[-1]) > 2 * _STOPS * change > 0)
        if stopped and np.mean(stopped) > 0.6:
            return True
    return False


def check_status(records: Records, layout: Layout, options: Options, *, is_whole: bool) -> None:
    """Says how its words were read. Without one, asks about a column whose words are those of a status."""
    table = records.table
    if layout.status:
        cells = sorted(set(records.words(layout.status)[1]) - words.UNREAD)
        states = {cell: words.state_of(cell, layout.status, layout.broken_when, layout.event_words) for cell in cells}
        if layout.broken_when and is_whole and "broken" not in states.values():
            raise InputError(
                f"{table.source}: '{layout.status}' holds {listing(cells, 12)}, and never "
                f"{listing(layout.broken_when)}. Check --broken-when."
            )
        table.tell(notice("states-read", layout.status, words=[f"'{cell}' as {states[cell]}" for cell in cells[:30]]))
        return
    named = {layout.unit, layout.tag, layout.event, *layout.categories, *map(table.find, options.ignore)}
    named |= {table.find(name.partition("=")[0]) for name in layout.running_signals}
    is_last = records.time == records.time[records.bounds[1:] - 1][records.owner]
    for column in table.columns if options.sensors is None and not layout.tag else ():
        if column not in named and column not in layout.sensors and table.kind(column) == "text":
            codes, cells = records.words(column)
            telling = sorted({cells[code] for code in np.unique(codes[~is_last])} & (words.BROKEN | words.IDLE))
            changes = ((np.diff(codes) != 0) & (np.diff(records.owner) == 0)).any()
            if telling and changes and len(cells) <= _MOST_STATES:
                table.tell(notice("status-unread", column, words=telling, answers={"status": column}))
