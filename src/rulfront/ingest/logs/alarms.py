"""Timed alarm codes become signals: how often each was raised of late."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulfront.errors import InputError, NoRows
from rulfront.fleet.cap import rounded
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.weights import usual_step
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.ids import matched, natural
from rulfront.ingest.layout import Layout
from rulfront.ingest.logs.entries import read_entries
from rulfront.ingest.names import CODES
from rulfront.ingest.records import LifeRows, Records
from rulfront.ingest.renaming import with_renamed_cells
from rulfront.notices import Notice, notice
from rulfront.phrases import listing
from rulfront.tables.header import spelling
from rulfront.tables.read import TableLike

_MOST_CODES = 30
# The code of the signal that counts all those that have none of their own.
_OTHERS = ""
# The default window, as a share of the usual record.
_WINDOW = 0.05
# Shorter spans lie at most this many times apart, down to one reading.
_SPAN_RATIO = 12
# So many alarms make a run.
_RUN = 3


@dataclass(frozen=True)
class Alarms:
    """`raised` has the columns asset, time and code, in order of time."""

    raised: pd.DataFrame


def read_alarms(source: TableLike, coverage: Coverage, layout: Layout) -> Alarms:
    try:
        entries = read_entries(source, coverage, layout)
    except NoRows:
        coverage.tell(notice("empty-log", "--alarms"))
        return Alarms(pd.DataFrame({"asset": [], "time": [], "code": []}))
    serial = [name for name in entries.others if _MOST_CODES < len(entries.table.codes(name)[1]) == len(entries.time)]
    # A column that differs on every row numbers the alarms, whatever its name.
    entries = replace(entries, others=[name for name in entries.others if name not in serial])
    column = next((found for name in CODES if (found := entries.table.find(name)) in entries.others), None)
    if column is None and len(entries.others) > 1:
        raise InputError(
            f"{entries.table.source}: {listing(entries.others)} could each hold the code. Name one 'code'."
        )
    column = column or next(iter(entries.others), None)
    codes = with_renamed_cells(entries.table, column, layout.rename).text(column).map(spelling) if column else _OTHERS
    raised = pd.DataFrame({"asset": entries.assets, "time": entries.time, "code": codes})
    if entries.time.max() < coverage.first or entries.time.min() > coverage.last:
        entries.table.tell(notice("alarms-elsewhere", entries.table.source))
    seen = raised["asset"].isin(coverage.assets) & (raised["time"] <= coverage.last)
    return Alarms(raised[seen].drop_duplicates().sort_values("time"))


def infer_alarm_signals(alarms: Alarms, fleet: Fleet, layout: Layout, window: float | None) -> Layout:
    counts = alarms.raised["code"].sort_values().value_counts(sort=False).sort_values(ascending=False, kind="stable")
    codes = sorted(counts.index[:_MOST_CODES], key=natural)
    if len(counts) > _MOST_CODES or not codes:
        codes = list(dict.fromkeys([*codes, _OTHERS]))
    signals = {code: f"alarm {code}" if code else "other alarms" if len(codes) > 1 else "alarms" for code in codes}
    if clashes := set(signals.values()) & set(layout.sensors):
        raise InputError(f"The readings have a column '{min(clashes)}', as the alarms would. Rename or --ignore it.")
    step = usual_step(fleet.age, fleet.lengths)
    if window is None:
        window = max(rounded(max(_WINDOW * float(np.median(fleet.ends - fleet.entries)), 1e-9)), step)
    # Longer spans need no signal, as the models average over them.
    spans = (
        np.geomspace(step, window, int(np.ceil(np.log(window / step) / np.log(_SPAN_RATIO))) + 1)[:-1]
        if 0 < step < window
        else np.empty(0)
    )
    counted = layout.but(
        alarms=signals, alarm_window=window, alarm_spans=tuple((step * np.round(spans / step)).tolist())
    )
    return counted.but(sensors=(*layout.sensors, *counted.alarm_signals))


def unlike_training(alarms: Alarms, coverage: Coverage, layout: Layout) -> list[Notice]:
    """A newer log that would read as silence: its codes are spelled otherwise, or it stops too soon."""
    raised, found = alarms.raised, []
    meant = matched(raised["code"].unique(), layout.alarms)
    unknown = raised["code"][~raised["code"].map(meant).isin(layout.alarms)]
    if len(unknown) and _OTHERS not in layout.alarms:
        found.append(notice("unknown-alarms", codes=sorted(set(unknown), key=natural), count=len(unknown)))
    gaps = np.diff(raised["time"].unique())
    if len(gaps) > 5 and coverage.last - raised["time"].max() > max(3 * gaps.max(), layout.alarm_window):
        found.append(notice("alarms-stop", last=layout.shown_time(raised["time"].to_numpy()[-1:]).tolist()[0]))
    return found


def unread_alarms(alarms: Alarms, lives: list[LifeRows]) -> dict[str, str]:
    """By id, a warning for each life with a run of alarms after its last reading, which no forecast counts yet."""
    raised = alarms.raised
    is_later = raised["time"] > raised["asset"].map({life.asset: life.last for life in lives})
    counts = raised["asset"][is_later].value_counts()
    runs = counts[counts >= _RUN].to_dict()
    return {life.id: f"{runs[life.asset]} alarms since the last reading" for life in lives if life.asset in runs}


def with_alarms(fleet: Fleet, alarms: Alarms | None, layout: Layout) -> Fleet:
    """The fleet with a count of each code, over the spans that end at each step. Without a log they are missing."""
    if not layout.alarms:
        return fleet
    signals = layout.alarm_signals
    times = {} if alarms is None else _times_by_code(alarms, layout)
    counts = np.full((len(fleet.age), len(signals)), np.nan if alarms is None else 0, np.float32)
    for life, steps in enumerate(map(slice, fleet.firsts, fleet.offsets[1:])):
        for position, (code, span) in enumerate(signals.values()):
            if (own := times.get((fleet.assets[life], code))) is not None:
                counts[steps, position] = _counts(own, fleet.age[steps] + fleet.origins[life], span)
    return fleet.but(sensors=(*fleet.sensors, *signals), readings=np.column_stack([fleet.readings, counts]))


def counts_at_rows(alarms: Alarms, code: str, records: Records, layout: Layout) -> np.ndarray:
    """One code's count at each of the sorted rows."""
    times, never = _times_by_code(alarms, layout), np.empty(0)
    own = (
        _counts(times.get((asset, code), never), records.time[rows], layout.alarm_window)
        for asset, rows in records.spans()
    )
    return np.concatenate(list(own)).astype(float)


def _times_by_code(alarms: Alarms, layout: Layout) -> dict[tuple[str, str], np.ndarray]:
    """By asset and code."""
    meant = matched(alarms.raised["code"].unique(), layout.alarms)
    codes = alarms.raised["code"].map(lambda code: meant[code] if meant[code] in layout.alarms else _OTHERS)
    return {key: group.to_numpy() for key, group in alarms.raised["time"].groupby([alarms.raised["asset"], codes])}


def _counts(raised: np.ndarray, now: np.ndarray, window: float) -> np.ndarray:
    # The margin keeps an alarm that shares a reading's time from being lost to rounding.
    now = now + 1e-13 * np.abs(now) + 1e-9 * window
    return np.searchsorted(raised, now) - np.searchsorted(raised, now - window)
