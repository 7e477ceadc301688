"""The lives in a table's records, by its layout: all of them to learn from, or each unit's latest to forecast."""

from dataclasses import replace

import numpy as np

from rulfront.ingest.as_of import not_after
from rulfront.ingest.ids import loose_id, natural
from rulfront.ingest.layout import Layout
from rulfront.ingest.lives import crossings, endings
from rulfront.ingest.lives.timeline import Timeline, timelines
from rulfront.ingest.lives.wear import that_ran
from rulfront.ingest.records import LifeRows, Records
from rulfront.notices import notice


def without_faulty_rows(records: Records, layout: Layout) -> Records:
    if crossings.has_limit(records, layout) and not layout.count_dips:
        return crossings.without_dips(records, endings.whole_lives(records, layout), layout)
    return records


def ended_lives(records: Records, lives: list[LifeRows], layout: Layout) -> list[LifeRows]:
    """Of the whole `lives` those that ever ran, each with its ending. Ages are not yet set."""
    lives = that_ran(records, lives, layout)
    if layout.event and records.has(layout.event):
        if layout.event_marks != "unit":
            return lives
        flags = endings.failure_flags(records, lives, layout)
        if layout.rul and records.has(layout.rul):
            marked = endings.by_rul_and_flags(records, lives, flags, layout)
        else:
            marked = endings.by_flags(records, lives, flags)
    elif layout.rul and records.has(layout.rul):
        marked = endings.by_rul(records, lives, records.numbers(layout.rul), layout.rul)
    elif layout.fails_when and crossings.has_limit(records, layout):
        lives = crossings.by_threshold(records, lives, layout)
        records.table.notices.extend(endings.other_failures(records, lives, layout.fails_when))
        return lives
    else:
        marked = endings.by_flags(records, lives, np.full(len(records.order), layout.all_failed))
    return _without_foresight(records, lives, marked)


def _without_foresight(records: Records, lives: list[LifeRows], marked: list[LifeRows]) -> list[LifeRows]:
    """The `marked` lives, but as they were before where a column on earlier rows tells of an ending still to come."""
    as_of = records.as_of
    if as_of is None:
        return marked
    stops = dict(zip(records.assets, records.bounds[1:].tolist(), strict=True))

    def is_to_come(life: LifeRows) -> bool:
        goes_on = loose_id(life.asset) in records.running_on and life.rows.stop == stops[life.asset]
        return goes_on or not not_after(life.failure or -np.inf, as_of)

    return [before if is_to_come(after) else after for before, after in zip(lives, marked, strict=True)]


def latest_lives(records: Records, whole: list[LifeRows], layout: Layout) -> list[LifeRows]:
    """Of each asset or component that is not retired, and named so. A life that is known to be over is failed."""
    latest = {endings.part_name(life.asset, life.component): life for life in whole}
    lives, retired = [], []
    for timeline in timelines(records, layout):
        name = endings.part_name(timeline.asset, timeline.component)
        life = latest.get(name)
        if timeline.last_kind == "retired":
            retired.append(name)
        elif timeline.last_kind in ("outage", "broken") and (life is None or life.failure is None):
            lives.append(_last_row_alone(records, timeline, name))
        elif life is not None:
            lives.append(life if life.id == name else replace(life, id=name))
    ran = that_ran(records, lives, layout)
    idle = {life.id for life in lives if life.failure is None} - {life.id for life in ran}
    lives = [life for life in lives if life.id not in idle]
    for code, names in (("retired", retired), ("not-yet-run", sorted(idle, key=natural))):
        if names:
            records.table.tell(notice(code, assets=names))

    if layout.event and records.has(layout.event):
        if layout.event_marks == "unit":
            flagged = endings.by_flags(records, lives, endings.failure_flags(records, lives, layout))
            lives = _without_foresight(records, lives, flagged)
    elif layout.rul and records.has(layout.rul):
        run_out = endings.by_flags(records, lives, records.numbers(layout.rul, readings=True) == 0)
        lives = _without_foresight(records, lives, run_out)
    if crossings.has_limit(records, layout):
        beyond, past = crossings.against_limit(records, lives, layout)
        present = np.flatnonzero(~np.isnan(beyond))
        latest_reading = np.zeros(len(records.time), bool)
        latest_reading[present[np.diff(records.owner[present], append=-1) != 0]] = True
        lives = endings.by_flags(records, lives, past & latest_reading)
    return lives


def _last_row_alone(records: Records, timeline: Timeline, name: str) -> LifeRows:
    """For a unit that is broken, and was never seen running."""
    last, time = timeline.rows.stop, float(records.time[timeline.rows.stop - 1])
    rows = slice(last - 1, last)
    return LifeRows(name, timeline.asset, rows, time, time, time, time, False, True, timeline.component)
