"""The description of a fleet's tables. It is inferred once, and training and prediction both read by it."""

from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

PER_DAY = {"days": 1.0, "hours": 24.0, "minutes": 1440.0, "seconds": 86400.0, "weeks": 1 / 7}
# The condition that tells a machine's components apart.
COMPONENT = "component"
# The signal that is 1 where the plant's alarm rule holds.
RULE_SIGNAL = "alarm rule"

EventKind: TypeAlias = Literal["failure", "replacement", "none"]
FirstRow: TypeAlias = Literal["new", "presumed new", "unknown"]
# Failures and replacements by asset, as (time, failed), in order of time.
Log: TypeAlias = dict[str, list[tuple[float, bool]]]


class Layout(BaseModel):
    """Everything needed to read another table of the same fleet."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    unit: str = "unit"
    time: str = "cycle"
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
    # The decimal mark, for a table that proves none.
    decimal: str | None = None
    # Whether timestamps name their zone. Times are then kept and shown in UTC.
    zoned: bool = False
    # Taken off the columns whose changes single precision would lose.
    offsets: dict[str, float] = {}

    event: str | None = None
    event_means: Literal["failed", "running"] = "failed"
    event_words: dict[str, EventKind] = {}
    rul: str | None = None
    all_failed: bool = False
    fails_when: str | None = None
    count_dips: bool = False

    # None without a log. By component it is empty, and each has its own in `component_logs`.
    log: Log | None = None
    component_logs: dict[str, Log] = {}
    # The options that gave the log, the logs' column of components, and the time of the last reading beside it.
    logs: tuple[str, ...] = ()
    component: str | None = None
    log_until: float | None = None
    # A failure and a replacement from separate logs are one repair if they lie this close.
    repair_window: float = 0.0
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
    # The plant's own alarm rule. Its signal says whether it holds.
    rule: str | None = None
    # For N-CMAPSS, the fitted effect of the flight envelope: centre, spread, then the coefficients of each term.
    envelope: list[list[float]] | None = None

    def but(self, **changes: Any) -> "Layout":
        return self.model_copy(update=changes)

    @property
    def table_sensors(self) -> tuple[str, ...]:
        derived = len(self.extremes) + len(self.alarm_signals) + (self.rule is not None)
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
        if not self.date_unit and self.time.casefold() in ("seconds", "minutes", "hours", "days", "weeks", "months"):
            return self.time.casefold()
        return self.date_unit or ("cycles" if "cycle" in self.time.casefold() else f"units of '{self.time}'")

    def shown_time(self, time: np.ndarray) -> np.ndarray:
        """Times as the user writes them: numbers, or timestamps as text."""
        if self.date_unit is None:
            return time
        seconds = np.rint(time / PER_DAY[self.date_unit] * 86400).astype("int64")
        return pd.Series(pd.to_datetime(seconds, unit="s", utc=self.zoned)).astype("str").to_numpy()
