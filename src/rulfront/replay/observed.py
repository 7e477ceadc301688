"""What really happened: every life in the whole table, and when the plant's own rule held. No list ever sees this."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.features.normaliser import fill_forward
from rulfront.ingest.as_of import not_after
from rulfront.ingest.from_table import read_records
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.lives.cutting import ended_lives
from rulfront.ingest.logs.alarms import counts_at_rows, read_alarms
from rulfront.ingest.options import Options
from rulfront.ingest.records import Records
from rulfront.ingest.rules import Rule
from rulfront.notices import Notice, notice
from rulfront.phrases import listing
from rulfront.tables.header import key, spelling
from rulfront.tables.read import TableLike


@dataclass(frozen=True)
class ObservedLives:
    """`lives` has the columns unit, component, first, end and failed, with times on the table's clock.

    `alarmed` has, for each life, the times of the rows on which the rule held. The table stops at `end`.
    """

    lives: pd.DataFrame
    alarmed: list[np.ndarray] | None
    end: float
    notices: list[Notice]

    @staticmethod
    def read(source: TableLike, layout: Layout, options: Options, rule: Rule | None) -> "ObservedLives":
        return ObservedLives.of(*read_records(source, layout, options, None), options, rule)

    @staticmethod
    def of(records: Records, layout: Layout, options: Options, rule: Rule | None = None) -> "ObservedLives":
        records, lives = ended_lives(records, layout)
        time, end = records.time, records.now
        rows = []
        for life in lives:
            failed = life.failure is not None and life.failure <= end + _end_of_day(layout)
            last = life.failure if failed else time[life.rows.stop - 1]
            rows.append((life.asset, life.component or "", time[life.rows.start], last, failed))
        table, alarmed = pd.DataFrame(rows, columns=["unit", "component", "first", "end", "failed"]), None
        if rule is not None:
            holds = rule.truth(lambda name: _latest_readings(name, records, layout, options)) == 1
            alarmed = [time[life.rows][holds[life.rows]] for life in lives]
            if not holds.any():
                records.table.tell(notice("rule-never-held"))
        return ObservedLives(table, alarmed, end, records.table.notices)

    def life_of(self, listed: pd.DataFrame) -> np.ndarray:
        """For each row with a unit, a component and the time `read_at`: its life's position, or -1."""

        def keyed(frame: pd.DataFrame, time: pd.Series) -> pd.DataFrame:
            names = {name: frame[name].astype("category").map(spelling).astype("str") for name in ("unit", "component")}
            return pd.DataFrame(names).assign(time=time, position=np.arange(len(frame))).sort_values("time")

        wanted = keyed(listed, listed["read_at"] + 1e-12 * listed["read_at"].abs())
        found = pd.merge_asof(wanted, keyed(self.lives, self.lives["first"]), on="time", by=["unit", "component"])
        return found.sort_values("position_x")["position_y"].fillna(-1).to_numpy(int)

    def first_alarms(self, since: float) -> np.ndarray:
        """[lives]: the time of the first row after `since` on which the rule held; infinite if there is none."""
        assert self.alarmed is not None
        return np.array([times[~not_after(times, since)].min(initial=np.inf) for times in self.alarmed])


def _end_of_day(layout: Layout) -> float:
    """A log's bare date is put at the end of its day, which may lie past the last reading of that day."""
    return PER_DAY[layout.date_unit] * (1 - 1e-6) if layout.date_unit else 0.0


def _latest_readings(name: str, records: Records, layout: Layout, options: Options) -> np.ndarray:
    if key(name) in {key(layout.event or ""), key(layout.rul or "")}:
        raise InputError(f"--rule uses '{name}', which says how lives end and was not known beforehand. Leave it out.")
    code = next((code for code, signal in layout.alarms.items() if key(signal) == key(name)), None)
    if code is not None and options.alarms is not None:
        return counts_at_rows(read_alarms(options.alarms, records, layout), code, records, layout)
    if not records.has(name) or (
        records.tag(name) is None and records.table.kind(records.table.require(name)) != "number"
    ):
        signals = listing([*layout.settings, *layout.sensors], 30)
        raise InputError(f"--rule uses '{name}', which is no column of numbers. The signals are {signals}.")
    return fill_forward(records.numbers(name, readings=True)[:, None], np.diff(records.bounds))[:, 0]
