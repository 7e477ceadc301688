"""Each unit's timeline: when it failed, was renewed, came back into service or was retired, and when it stood idle.

A log, a flag and a status column all come to the same entries, from which the lives are cut.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulfront.ingest import words
from rulfront.ingest.ids import loose_id
from rulfront.ingest.layout import Entry, Layout, Log
from rulfront.ingest.logs.events import logs_by_component
from rulfront.ingest.records import Records
from rulfront.ingest.rules import parse_rule
from rulfront.notices import notice

FAILURES = ("failure", "outage", "broken")
OUT_OF_SERVICE = ("outage", "broken", "retired")
# A row at the very time of one of these already shows the new state.
SHOWN_BY_THEIR_ROW = ("broken", "restored")
_STATES = ("running", "idle", "broken", "retired")


@dataclass(frozen=True)
class Timeline:
    """Of an asset, or of one of its components, with the asset's sorted `rows`."""

    asset: str
    component: str | None
    rows: slice
    entries: list[Entry]

    @property
    def last_kind(self) -> str | None:
        return self.entries[-1][1] if self.entries else None

    def outages(self, first: float, last: float) -> Iterator[tuple[float, bool]]:
        """Each one's length between these times, and whether both its ends were seen."""
        for (start, kind), (end, _) in zip(self.entries, [*self.entries[1:], (np.inf, None)], strict=False):
            if kind in ("outage", "broken") and start <= last and end > first:
                yield min(end, last) - max(start, first), first < start and end <= last


@dataclass(frozen=True)
class Runs:
    """Stretches of one asset's moments, each with its `first` and `last` sorted row, and its number of `moments`."""

    first: np.ndarray
    last: np.ndarray
    moments: np.ndarray
    opens_record: np.ndarray
    closes_record: np.ndarray

    @staticmethod
    def of(records: Records, marked: np.ndarray) -> "Runs":
        """A moment is marked if any of its rows is."""
        new_asset = np.diff(records.owner, prepend=-1) != 0
        starts = np.flatnonzero(new_asset | (np.diff(records.time, prepend=np.nan) != 0))
        stops = np.append(starts[1:], len(marked))
        is_on, opens = np.logical_or.reduceat(marked, starts), new_asset[starts]
        closes = np.roll(opens, -1)
        firsts = np.flatnonzero(is_on & (opens | ~np.roll(is_on, 1)))
        lasts = np.flatnonzero(is_on & (closes | ~np.roll(is_on, -1)))
        return Runs(starts[firsts], stops[lasts] - 1, lasts - firsts + 1, opens[firsts], closes[lasts])

    def each(self) -> Iterator[tuple[int, int, bool, bool]]:
        columns = self.first, self.last, self.opens_record, self.closes_record
        return zip(*(column.tolist() for column in columns), strict=True)


def timelines(records: Records, layout: Layout) -> Iterator[Timeline]:
    logs = logs_by_component(layout, records.assets)
    flagged, by_status = _from_flags(records, layout), _from_status(records, layout)
    for asset, rows in records.spans():
        for component, log in logs.items():
            entries = log.get(asset, [])
            for own in (own for own in (flagged.get(asset), by_status.get(asset)) if own):
                entries = _joined(entries, own)
            yield Timeline(asset, component, rows, entries)


def _joined(others: list[Entry], own: list[Entry]) -> list[Entry]:
    """While a column says that a unit is broken, nothing else but its retirement counts."""
    ends = [*(time for time, _ in own[1:]), np.inf]
    outages = [(start, end) for (start, kind), end in zip(own, ends, strict=True) if kind in ("outage", "broken")]
    kept = [(when, kind) for when, kind in others if kind == "retired" or not any(a <= when <= b for a, b in outages)]
    return sorted([*own, *kept], key=lambda entry: entry[0])


def flag_cells(records: Records, layout: Layout) -> tuple[np.ndarray, pd.Categorical]:
    """[sorted rows] each: whether the event column is filled, and the kind of its word."""
    assert layout.event is not None
    if records.tag(layout.event) is not None:
        values = records.numbers(layout.event)
        records.refuse(np.isfinite(values) & (values != 1) & (values != 0), layout.event, "is neither 0 nor 1")
        return np.isfinite(values), pd.Categorical.from_codes((values == 1).astype(int), ["none", "failure"])
    column = records.table.require(layout.event)
    kinds = words.flag_words(records.table, column, layout.event_words)
    codes, cells = words.column_words(records.table, column)
    codes = codes[records.order]
    return np.array([cell != "" for cell in cells])[codes], pd.Categorical([kinds.get(c, "none") for c in cells])[codes]


def failed_rows(records: Records, layout: Layout, *, lasting: bool) -> np.ndarray:
    """[sorted rows]: where the event column says so. A `lasting` flag that is ever false holds through empty cells."""
    filled, kinds = flag_cells(records, layout)
    failed = kinds == "failure" if layout.event_means == "failed" else filled & (kinds != "failure")
    if lasting and (filled & ~failed).any():
        return _carried(records, failed, filled) > 0
    return (
        _carried(records, failed, filled) * filled > 0 if layout.duplicates == "last" and not records.tags else failed
    )


def _from_flags(records: Records, layout: Layout) -> Log:
    marks, time, owner = layout.event_marks, records.time, records.owner
    if not (layout.event and records.has(layout.event)) or marks == "unit":
        return {}
    log = defaultdict[str, list[Entry]](list)
    for first, last, opens, closes in Runs.of(records, failed_rows(records, layout, lasting=marks == "outage")).each():
        asset = records.assets[owner[first]]
        if marks == "countdown" or (opens and closes and marks == "failure"):
            # A flag on earlier rows tells of a failure that may be still to come.
            if not (closes and loose_id(asset) in records.running_on and (opens or marks == "countdown")):
                log[asset].append((time[last], "failure"))
        elif marks == "failure" and time[first] == time[last] and not opens:
            log[asset].append((time[first], "failure"))
        else:
            log[asset].append((time[first], "broken" if opens else "outage"))
            if not closes:
                log[asset].append((time[last + 1], "restored") if marks == "outage" else (time[last], "replacement"))
    _, kinds = flag_cells(records, layout)
    for kind in ("replacement", "retired"):
        for first, _, opens, _ in Runs.of(records, kinds == kind).each() if kind in kinds.categories else ():
            log[records.assets[owner[first]]] += [] if opens else [(time[first], kind)]
    return {asset: sorted(entries, key=lambda entry: entry[0]) for asset, entries in log.items()}


def _states(records: Records, layout: Layout) -> np.ndarray:
    """[sorted rows]: each one's position in _STATES. A status holds until the next."""
    assert layout.status is not None
    codes, cells = records.words(layout.status)
    says = np.array([cell not in words.UNREAD or cell in map(words.plain, layout.broken_when) for cell in cells])
    states = [words.state_of(cell, layout.status, layout.broken_when, layout.event_words) for cell in cells]
    if unknown := sorted({cells[code] for code in np.unique(codes) if says[code] and states[code] is None}):
        answers = {"event_words": dict.fromkeys(unknown[:100], "failure, idle, retired or none")}
        records.table.tell(notice("unknown-states", layout.status, words=unknown[:100], answers=answers))
    positions = np.array([_STATES.index(state or "running") for state in states])[codes]
    # A broken unit that then stands idle has not been shown to run again.
    is_idle, filled = positions == _STATES.index("idle"), says[codes]
    otherwise = _carried(records, positions, filled & ~is_idle)
    return np.where(otherwise == _STATES.index("broken"), otherwise, _carried(records, positions, filled))


def _from_status(records: Records, layout: Layout) -> Log:
    if not (layout.status and records.has(layout.status)):
        return {}
    log, states, owner = defaultdict[str, list[Entry]](list), _states(records, layout), records.owner
    for first, last, _, closes in Runs.of(records, states >= _STATES.index("broken")).each():
        own, retired = log[records.assets[owner[first]]], states[first : last + 1] == _STATES.index("retired")
        if not retired[0]:
            own.append((records.time[first], "broken"))
        if retired.any():
            # The record ends with the row before.
            row = first + int(retired.argmax())
            own.append(
                (
                    records.time[row - 1] if row == first and row > records.bounds[owner[row]] else records.time[row],
                    "retired",
                )
            )
        if not closes:
            own.append((records.time[last + 1], "restored"))
    return log


def running_rows(records: Records, layout: Layout) -> np.ndarray | None:
    """[sorted rows]: false where a unit stands idle. None if the layout knows of no such rows."""
    if not layout.has_idle_rows:
        return None
    running = np.ones(len(records.time), bool)
    if layout.status and records.has(layout.status):
        running &= _states(records, layout) != _STATES.index("idle")
    if layout.running_when:
        running &= rows_where(layout.running_when, records)
    return running


def rows_where(rule: str, records: Records) -> np.ndarray:
    """[sorted rows]: where the rule holds, or has no reading to go by."""
    return parse_rule(rule, "--running-when").truth(lambda name: _latest(records, name)) > 0


def _latest(records: Records, signal: str) -> np.ndarray:
    """Its latest reading at each row's moment. "COLUMN=WORD" is 1 where that column's latest word is this one."""
    name, _, word = (signal, "", "") if records.has(signal) else signal.rpartition("=")
    if word:
        codes, cells = records.words(name)
        values = np.array([words.same_word(cell, words.plain(word)) if cell else np.nan for cell in cells], float)[
            codes
        ]
    else:
        values = records.numbers(name, readings=True)
    return _carried(records, values, ~np.isnan(values), before=np.nan)


def _carried(records: Records, values: np.ndarray, filled: np.ndarray, before: float = 0) -> np.ndarray:
    """Each asset's latest filled value, as of the last row of each moment."""
    owner, rows = records.owner, np.arange(len(values))
    latest = np.maximum.accumulate(np.where(filled, rows, -1))
    ends = np.flatnonzero((np.diff(owner, append=-1) != 0) | (np.diff(records.time, append=np.nan) != 0))
    latest = latest[np.repeat(ends, np.diff(ends, prepend=-1))]
    return np.where(latest >= records.bounds[owner], values[latest], before)


def turning_rows(records: Records, layout: Layout) -> np.ndarray:
    """[sorted rows]: the cells of a flag on either side of each change, and the nearest that are filled."""
    turning = np.zeros(len(records.time), bool)
    if (name := layout.event) and records.has(name):
        codes, cells = records.words(name)
        filled = np.flatnonzero(np.array([cell != "" for cell in cells])[codes])
        for rows in (filled, np.arange(len(codes))) if records.tag(name) is None else (filled,):
            changes = np.flatnonzero((np.diff(codes[rows]) != 0) | (np.diff(records.owner[rows]) != 0))
            turning[[*rows[changes], *rows[changes + 1], *rows[:1], *rows[-1:]]] = True
    return turning
