"""The lives in a table's records, by its layout: all of them to learn from, or each unit's latest to forecast."""

from dataclasses import replace

import numpy as np

from rulfront.errors import InputError
from rulfront.ingest.as_of import not_after
from rulfront.ingest.layout import Layout
from rulfront.ingest.lives import ages, crossings, endings
from rulfront.ingest.records import LifeRows, Records
from rulfront.notices import notice


def ended_lives(records: Records, layout: Layout) -> tuple[Records, list[LifeRows]]:
    """Every life with its ending, and the records less any faulty rows. Ages are not yet set."""
    lives = endings.whole_lives(records, layout)
    if layout.fails_when and not layout.count_dips:
        records = crossings.without_dips(records, lives, layout.fails_when)
        lives = endings.whole_lives(records, layout)
    records.table.notices.extend(endings.log_warnings(records, lives, layout))
    if layout.event:
        flags = endings.failure_flags(records, lives, layout)
        if layout.rul:
            marked = endings.by_rul_and_flags(records, lives, flags, layout)
        else:
            records.table.notices.extend(endings.flag_warnings(records, lives, flags))
            marked = endings.by_flags(records, lives, flags)
    elif layout.rul:
        marked = endings.by_rul(records, lives, records.numbers(layout.rul), layout.rul)
    elif layout.fails_when:
        lives = crossings.by_threshold(records, lives, layout.fails_when)
        records.table.notices.extend(endings.other_failures(records, lives, layout.fails_when))
        return records, lives
    else:
        marked = endings.by_flags(records, lives, np.full(len(records.order), layout.all_failed))
    return records, _without_foresight(records, lives, marked)


def _without_foresight(records: Records, lives: list[LifeRows], marked: list[LifeRows]) -> list[LifeRows]:
    """The `marked` lives, but as they were before where a column on earlier rows tells of an ending still to come."""
    if records.as_of is None:
        return marked
    stops = dict(zip(records.assets, records.bounds[1:].tolist(), strict=True))

    def is_to_come(life: LifeRows) -> bool:
        goes_on = life.asset in records.running_on and life.rows.stop == stops[life.asset]
        return goes_on or not not_after(np.array(life.failure or -np.inf), records.now)

    return [before if is_to_come(after) else after for before, after in zip(lives, marked, strict=True)]


def aged_lives(records: Records, layout: Layout) -> list[LifeRows]:
    """The lives of another table than the one that the layout was inferred from."""
    lives = ages.with_ages(records, endings.whole_lives(records, layout), layout)
    return ages.without_doubtful_ages(records, lives, layout)


def latest_lives(records: Records, layout: Layout) -> list[LifeRows]:
    """Of each asset or component. A life that is known to be over is failed."""
    latest = {endings.part_name(life.asset, life.component): life for life in aged_lives(records, layout)}
    if replaced := endings.replaced_since(records, layout):
        records.table.notices.append(notice("replaced-since", assets=replaced))
    lives = [replace(life, id=name) for name, life in latest.items() if name not in set(replaced)]
    if not lives:
        raise InputError(
            f"{records.table.source}: every asset was replaced after its last reading. Add newer readings."
        )
    if layout.event and records.has(layout.event):
        flagged = endings.by_flags(records, lives, endings.failure_flags(records, lives, layout))
        lives = _without_foresight(records, lives, flagged)
    elif layout.rul and records.has(layout.rul):
        run_out = endings.by_flags(records, lives, records.numbers(layout.rul, readings=True) == 0)
        lives = _without_foresight(records, lives, run_out)
    if layout.fails_when and records.has(signal := crossings.parse_threshold(layout.fails_when)[0]):
        present = np.flatnonzero(~np.isnan(records.numbers(signal, readings=True)))
        latest_reading = np.zeros(len(records.time), bool)
        latest_reading[present[np.diff(records.owner[present], append=-1) != 0]] = True
        lives = endings.by_flags(records, lives, crossings.past_threshold(records, layout.fails_when) & latest_reading)
    return lives
