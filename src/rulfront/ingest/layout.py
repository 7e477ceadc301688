"""The description of a fleet's tables. It is inferred once, and training and prediction both read by it."""

from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict

from rulfront.ingest.rules import parse_limit, parse_rule, signals_in

PER_DAY = {"days": 1.0, "hours": 24.0, "minutes": 1440.0, "seconds": 86400.0, "weeks": 1 / 7}
DAYS_IN = {name: 1 / count for name, count in PER_DAY.items()} | {"months": 365.25 / 12, "years": 365.25}
# The condition that tells a machine's components apart.
COMPONENT = "component"
# The signal that is 1 where the plant's alarm rule holds.
RULE_SIGNAL = "alarm rule"
# The signal that runs from 0 when new to 1 at the limit, where that has several comparisons.
LIMIT_SIGNAL = "share of the way to the limit"

# Of a word in a log or a column. Only a status is "idle", and only an order's status "done".
EventKind: TypeAlias = Literal["failure", "replacement", "repair", "restored", "retired", "none", "idle", "done"]
EventMarks: TypeAlias = Literal["failure", "outage", "countdown", "unit"]
FirstRow: TypeAlias = Literal["new", "presumed new", "unknown"]
# After a "failure" the next life begins at once. After an "outage" or "broken" it waits for the next entry, and a row
# at the very time is the life's last or already broken. Earlier releases stored whether an entry was a failure.
EntryKind: TypeAlias = Annotated[
    Literal["failure", "outage", "broken", "replacement", "restored", "retired"],
    BeforeValidator(lambda kind: {True: "failure", False: "replacement"}.get(kind, kind)),
]
Entry: TypeAlias = tuple[float, EntryKind]
# By asset, in order of time.
Log: TypeAlias = dict[str, list[Entry]]


class LifeColumns(BaseModel):
    """The columns of a life table. With `installed`, the column `age` says when each record ended.

    `kept` are those that a model learns from, and `step` is the span of age that each of its rows stands for.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    unit: str | None = None
    age: str
    installed: str | None = None
    event: str | None = None
    event_means: Literal["failed", "running"] = "failed"
    event_words: dict[str, EventKind] = {}
    entry: str | None = None
    count: str | None = None
    mode: tuple[str, ...] = ()
    last_good: str | None = None
    removed: str | None = None
    day_first: bool | None = None
    time_unit: str
    kept: tuple[str, ...] = ()
    step: float = 0.0


class Layout(BaseModel):
    """Everything needed to read another table of the same fleet."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    unit: str = "unit"
    unit_pattern: str | None = None
    rename: dict[str, str] = {}
    time: str = "cycle"
    # The zone of times that name none; a label for a counter; and what orders the rows where a counter starts again.
    timezone: str | None = None
    counter_unit: str | None = None
    order_by: str | None = None
    sensors: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    # Text columns used as conditions, with their values.
    categories: dict[str, tuple[str, ...]] = {}
    # For timestamps, the unit that ages and RUL are counted in.
    date_unit: str | None = None
    day_first: bool | None = None
    # Whether a column of times of day completes the dates beside it. Format 1 left it out.
    joins_times_of_day: bool = False
    # Whether time is a shared clock, rather than the age itself.
    clock: bool = False
    # On a clock: a column of ages, which grow by `age_pace` in one unit of time, or of installation times.
    age: str | None = None
    age_pace: float = 1.0
    # If units run at different paces, each ages as that column does. This is then the fastest that it can grow.
    fastest_pace: float | None = None
    installed: str | None = None
    # On a clock with neither, what a unit is at its first row: new, "presumed new" because the training units were,
    # or of unknown age. A presumption holds only for records of at least `shortest_presumed`, and not for those already
    # under way when a table begins later than the training table `began`.
    first_row: FirstRow = "new"
    began: float = 0.0
    shortest_presumed: float = 0.0
    # Rows are averaged over this much time; 0 keeps every row.
    step: float = 0.0
    # In a long table, the columns that name a signal and give its value. Tags that are read at different times share a
    # row for each `tag_step`.
    tag: str | None = None
    value: str | None = None
    tag_step: float = 0.0
    missing: tuple[str, ...] = ()
    bad_quality: tuple[str, ...] = ()
    duplicates: Literal["last", "mean"] | None = None
    # For the columns whose cells name their units of measure, the one to convert them to.
    measures: dict[str, str] = {}
    # What is right as it stands: the codes of some questions, and some columns.
    confirmed: tuple[str, ...] = ()
    trusted: tuple[str, ...] = ()
    # The decimal mark, for a table that proves none.
    decimal: str | None = None
    # Whether timestamps name their zone. Times are then kept and shown in UTC.
    zoned: bool = False
    # Taken off the columns whose changes single precision would lose.
    offsets: dict[str, float] = {}

    event: str | None = None
    event_means: Literal["failed", "running"] = "failed"
    event_marks: EventMarks = "unit"
    event_words: dict[str, EventKind] = {}
    status: str | None = None
    broken_when: tuple[str, ...] = ()
    running_when: str | None = None
    # Other rows are dropouts: no readings, although the unit wears on.
    read_when: str | None = None
    rul: str | None = None
    all_failed: bool = False
    fails_when: str | None = None
    count_dips: bool = False
    # Where `fails_when` has several comparisons: the usual first reading of each of their signals.
    when_new: dict[str, float] = {}

    # None without a log. By component it is empty, and each has its own in `component_logs`.
    log: Log | None = None
    component_logs: dict[str, Log] = {}
    # The options that gave the log, the logs' column of components, and the time of the last reading beside it.
    logs: tuple[str, ...] = ()
    component: str | None = None
    log_until: float | None = None
    # A failure and a replacement from separate logs are one repair if they lie this close.
    repair_window: float = 0.0
    # An order this soon after a failure is for that failure.
    follow_up: float = 0.0
    # If the logs say when units came back into service, the longest outage in them.
    longest_outage: float | None = None
    log_time: tuple[str, ...] = ()
    # The table of assets, by column and then by id.
    assets: dict[str, dict[str, float | str]] = {}
    # After the table's own sensors come those that are derived, in the order of these fields.
    # The sensors of which each averaged step also keeps how far it rose above its mean, and fell below it.
    peaks: tuple[str, ...] = ()
    dips: tuple[str, ...] = ()
    # The signals that count alarms, by code; the time that each count spans; and shorter spans that are counted too.
    alarms: dict[str, str] = {}
    alarm_window: float = 0.0
    alarm_spans: tuple[float, ...] = ()
    # Whether LIMIT_SIGNAL comes next.
    has_limit_signal: bool = False
    # The plant's own alarm rule. Its signal says whether it holds.
    rule: str | None = None
    # For N-CMAPSS, the fitted effect of the flight envelope: centre, spread, then the coefficients of each term.
    envelope: list[list[float]] | None = None
    # For a life table. The rest of the layout then describes the rows that are made of it.
    life_table: LifeColumns | None = None

    def but(self, **changes: Any) -> "Layout":
        return self.model_copy(update=changes)

    @property
    def own_meter(self) -> bool:
        return self.fastest_pace is not None

    @property
    def running_signals(self) -> list[str]:
        rules = filter(None, [self.running_when, self.read_when])
        return [name for rule in rules for name in signals_in(parse_rule(rule, "--running-when"))]

    @property
    def limit_signals(self) -> list[str]:
        return list(dict.fromkeys(signals_in(parse_limit(self.fails_when)))) if self.fails_when else []

    @property
    def has_idle_rows(self) -> bool:
        return bool(self.running_when or self.read_when or self.status)

    @property
    def table_sensors(self) -> tuple[str, ...]:
        derived = len(self.extremes) + len(self.alarm_signals) + self.has_limit_signal + (self.rule is not None)
        return self.sensors[: len(self.sensors) - derived]

    @property
    def extremes(self) -> tuple[str, ...]:
        return (*(f"{name} peak" for name in self.peaks), *(f"{name} dip" for name in self.dips))

    @property
    def alarm_signals(self) -> dict[str, tuple[str, float]]:
        """The code that each counts, and over what span."""
        signals = {name: (code, self.alarm_window) for code, name in self.alarms.items()}
        for span in self.alarm_spans:
            signals |= {f"{name} in {span:.3g} {self.time_unit}": (code, span) for code, name in self.alarms.items()}
        return signals

    @property
    def setting_names(self) -> tuple[str, ...]:
        """Numeric settings, then a 0/1 column for each value of each text condition."""
        return (*self.settings, *(f"{name}={value}" for name, values in self.categories.items() for value in values))

    @property
    def time_unit(self) -> str:
        if self.counter_unit:
            return self.counter_unit
        if not self.date_unit and self.time.casefold() in ("seconds", "minutes", "hours", "days", "weeks", "months"):
            return self.time.casefold()
        return self.date_unit or ("cycles" if "cycle" in self.time.casefold() else f"units of '{self.time}'")

    @property
    def day(self) -> float | None:
        """In the time unit, where that is one of time."""
        return 1 / DAYS_IN[self.time_unit] if self.time_unit in DAYS_IN else None

    def shown_time(self, time: np.ndarray) -> np.ndarray:
        """Times as the user writes them: numbers, or timestamps as text."""
        if self.date_unit is None:
            return time
        seconds = np.rint(time / PER_DAY[self.date_unit] * 86400).astype("int64")
        return pd.Series(pd.to_datetime(seconds, unit="s", utc=self.zoned)).astype("str").to_numpy()
