"""What really happened: every life in the whole table, and when the plant's own rule held. No list ever sees this."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.ingest.as_of import not_after
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.current import with_newer_files
from rulfront.ingest.ids import natural
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.lives import crossings, endings
from rulfront.ingest.lives.cutting import ended_lives, without_faulty_rows
from rulfront.ingest.logs.alarms import Alarms, counts_at_rows
from rulfront.ingest.options import Options
from rulfront.ingest.readings import Readings, timeline_signals
from rulfront.ingest.records import LifeRows, Records
from rulfront.ingest.rules import Rule, signals_in
from rulfront.notices import Notice, notice
from rulfront.phrases import listing
from rulfront.tables.header import key, spelling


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
    def read(readings: Readings, layout: Layout, options: Options, rule: Rule | None) -> "ObservedLives":
        coverage = readings.coverage
        layout, alarms = with_newer_files(readings, layout, options)
        signals = signals_in(rule) if rule else []
        for name in signals:
            _check_signal(name, coverage, layout, alarms)
        work = partial(_lives_and_alarms, rule, alarms)
        parts = list(readings.map(work, layout, readings.partitions(), signals=[*signals, *timeline_signals(layout)]))
        found = sorted((pair for _, pairs in parts for pair in pairs), key=lambda pair: natural(pair[0].asset))
        lives, alarmed = [life for life, _ in found], [times for _, times in found]
        coverage.notices[:] = crossings.worth_telling(coverage.notices, lives)
        coverage.notices.extend(endings.log_warnings(coverage, [life for whole, _ in parts for life in whole], layout))
        if rule and not any(map(len, alarmed)):
            coverage.tell(notice("rule-never-held"))
        return replace(
            ObservedLives.of(lives, coverage.now, layout), alarmed=alarmed if rule else None, notices=coverage.notices
        )

    @staticmethod
    def of(lives: list[LifeRows], end: float, layout: Layout) -> "ObservedLives":
        rows, horizon = [], end + _end_of_day(layout)
        for life in lives:
            failed = life.failure is not None and life.failure <= horizon
            rows.append((life.asset, life.component or "", life.first, life.failure if failed else life.last, failed))
        return ObservedLives(pd.DataFrame(rows, columns=["unit", "component", "first", "end", "failed"]), None, end, [])

    def life_of(self, listed: pd.DataFrame) -> np.ndarray:
        """For each row with a unit, a component and the time `read_at`: its life's position, or -1."""

        def keyed(frame: pd.DataFrame, time: pd.Series) -> pd.DataFrame:
            coded = {name: frame[name].factorize() for name in ("unit", "component")}
            names = {name: np.array(list(map(spelling, own)), object)[codes] for name, (codes, own) in coded.items()}
            return (
                pd.DataFrame(names, frame.index, dtype=object)
                .assign(time=time, position=np.arange(len(frame)))
                .sort_values("time")
            )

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


def _lives_and_alarms(
    rule: Rule | None, alarms: Alarms | None, records: Records, layout: Layout
) -> tuple[list[LifeRows], list[tuple[LifeRows, np.ndarray]]]:
    """A partition's lives as the logs cut them; and each with its ending, and the times at which the rule held."""
    records = without_faulty_rows(records, layout)
    whole, holds = endings.whole_lives(records, layout), np.zeros(len(records.time), bool)
    if rule is not None:
        holds = rule.truth(lambda name: _latest_readings(name, records, layout, alarms)) == 1
    return whole, [(life, records.time[life.rows][holds[life.rows]]) for life in ended_lives(records, whole, layout)]


def _alarm_code(name: str, layout: Layout) -> str | None:
    return next((code for code, signal in layout.alarms.items() if key(signal) == key(name)), None)


def _check_signal(name: str, coverage: Coverage, layout: Layout, alarms: Alarms | None) -> None:
    if key(name) in {key(layout.event or ""), key(layout.rul or "")}:
        raise InputError(f"--rule uses '{name}', which says how lives end and was not known beforehand. Leave it out.")
    is_alarm = alarms is not None and _alarm_code(name, layout) is not None
    if not (is_alarm or coverage.has(name) or key(name) in map(key, layout.assets)):
        raise _no_numbers(name, layout)


def _no_numbers(name: str, layout: Layout) -> InputError:
    signals = listing([*layout.settings, *layout.sensors], 30)
    return InputError(f"--rule uses '{name}', which is no column of numbers. The signals are {signals}.")


def _latest_readings(name: str, records: Records, layout: Layout, alarms: Alarms | None) -> np.ndarray:
    if alarms is not None and (code := _alarm_code(name, layout)) is not None:
        return counts_at_rows(alarms, code, records, layout)
    if records.tag(name) is None and records.table.kind(records.table.require(name)) != "number":
        raise _no_numbers(name, layout)
    return pd.Series(records.numbers(name, readings=True)).groupby(records.owner).ffill().to_numpy()
