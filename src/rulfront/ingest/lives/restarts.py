"""A meter that starts again within a life: was it the meter that was changed, or the machine?"""

import re

import numpy as np

from rulfront.ingest import meters
from rulfront.ingest.layout import Layout
from rulfront.ingest.records import LifeRows, Records
from rulfront.notices import notice

# A column of such a name is an instrument. One named "age" or "cycle" falls only when something is new.
_INSTRUMENT = re.compile(r"(?i)hour|hrs|meter|\bsm[ru]\b|km|mile|run.?time")
# Readings are compared as medians of this many rows, and have moved once they are this many times their noise away.
_ROWS, _MOVED = 3, 6


def check_restarts(records: Records, lives: list[LifeRows], layout: Layout) -> None:
    """Says which were counted on, and asks about those that may have begun a life."""
    for column, rows, rolled_over in _falls(records, layout):
        found: dict[str, list[tuple[int, str]]] = {"counted-on": [], "meter-falls": []}
        for life in lives if len(rows) else ():
            for position in np.flatnonzero((rows > life.rows.start + _is_logged(life)) & (rows < life.rows.stop)):
                row = int(rows[position])
                is_meter = rolled_over[position] or (
                    _INSTRUMENT.search(column.replace("_", " ")) and not _looks_new(records, life, row, layout)
                )
                found["counted-on" if is_meter else "meter-falls"].append((row, life.asset))
        for code, falls in found.items():
            if falls:
                place = records.table.where(records.order[falls[0][0]], column)
                records.table.tell(notice(code, place, units=list(dict.fromkeys(asset for _, asset in falls))))


def _is_logged(life: LifeRows) -> int:
    """A meter may be reset a little after the repair that the log has."""
    return _ROWS * life.logged


def _falls(records: Records, layout: Layout) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """For each meter: its name, the sorted rows at which it starts again, and whether it only rolled over there."""
    found = []
    for column, meter in ((layout.age, layout.age and records.numbers(layout.age)), (layout.time, records.as_written)):
        if column and isinstance(meter, np.ndarray):
            read = np.flatnonzero(np.isfinite(meter))
            read = read[
                (np.diff(records.time[read], prepend=np.nan) != 0) | (np.diff(records.owner[read], prepend=-1) != 0)
            ]
            falls = np.flatnonzero(meters.restarts(meter[read], records.owner[read]))
            before, after = meter[read[falls - 1]], meter[read[falls]]
            usual = np.abs(before - meter[read[np.maximum(falls - 2, 0)]])
            found.append((column, read[falls], np.isfinite(meters.rollover(before, after, usual))))
    return found


def _looks_new(records: Records, life: LifeRows, row: int, layout: Layout) -> bool:
    """Whether a sensor had moved far from where the life began, and is most of the way back after this row."""
    for name in layout.table_sensors:
        values = records.numbers(name, readings=True)
        before, after = (
            part[np.isfinite(part)] for part in (values[life.rows.start : row], values[row : life.rows.stop])
        )
        if len(before) >= 2 * _ROWS and len(after):
            new, worn, now = map(np.median, (before[:_ROWS], before[-_ROWS:], after[:_ROWS]))
            noise = np.median(np.abs(np.diff(before)))
            if abs(worn - new) > _MOVED * noise > 0 and abs(now - new) < abs(worn - new) / 3:
                return True
    return False
