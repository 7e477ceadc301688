"""How a table describes a fleet: what the user says (Options), and what a model remembers of it (Layout)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from rulfront.fleet.cap import default_cap
from rulfront.fleet.fleet import Fleet
from rulfront.tables.read import TableLike

PER_DAY = {"days": 1.0, "hours": 24.0, "minutes": 1440.0, "seconds": 86400.0, "weeks": 1 / 7}


@dataclass(frozen=True)
class Options:
    """The table options of `run` and `check`; docs/your-fleet.md explains each."""

    unit: str | None = None
    time: str | None = None
    event: str | None = None
    rul: str | None = None
    events: TableLike | None = None
    fails_when: str | None = None
    all_failed: bool = False
    settings: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    trust: Sequence[str] = ()
    cap: float | None = None
    test: TableLike | None = None
    test_rul: str | None = None
    day_first: bool | None = None
    age: str | None = None
    installed: str | None = None


class TableOptions(TypedDict, total=False):
    """The keywords of `load`, `check` and `run`. A list of columns may also be one text with commas."""

    name: str | None
    unit: str | None
    time: str | None
    age: str | None
    installed: str | None
    event: str | None
    rul: str | None
    events: TableLike | None
    fails_when: str | None
    all_failed: bool
    settings: Sequence[str] | None
    ignore: Sequence[str]
    trust: Sequence[str]
    cap: float | None
    test: TableLike | None
    test_rul: str | None
    day_first: bool | None


class Guesses:
    """The part of reading that a study's format fixes, so that an old study can be given its data again."""

    reads_ages = True

    def check(self, options: Options) -> None:
        """Refuse the options that this format lacks."""

    def cap(self, fleet: Fleet) -> float:
        return default_cap(fleet)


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
    # Whether time is a shared clock, rather than the age itself.
    clock: bool = False
    # On a clock: a column of ages, which grow by `age_pace` in one unit of time, or of installation times.
    age: str | None = None
    age_pace: float = 1.0
    installed: str | None = None
    # On a clock with neither, what a unit is at its first row: new, "presumed new" because the training units were,
    # or of unknown age. A presumption holds only for records of at least `shortest_presumed`, and not for those already
    # under way when a table begins later than the training table `began`.
    first_row: Literal["new", "presumed new", "unknown"] = "new"
    began: float = 0.0
    shortest_presumed: float = 0.0
    # Rows are averaged over this much time; 0 keeps every row.
    step: float = 0.0
    event: str | None = None
    fails_when: str | None = None
    # Failures and replacements by asset, as (time, failed); None without a log.
    log: dict[str, list[tuple[float, bool]]] | None = None
    # For N-CMAPSS, the fitted effect of the flight envelope: centre, spread, then the coefficients of each term.
    envelope: list[list[float]] | None = None

    @property
    def setting_names(self) -> tuple[str, ...]:
        """Numeric settings, then a 0/1 column for each value of each text condition."""
        return (*self.settings, *(f"{name}={value}" for name, values in self.categories.items() for value in values))

    @property
    def time_unit(self) -> str:
        return self.date_unit or ("cycles" if "cycle" in self.time.casefold() else f"units of '{self.time}'")

    def shown_time(self, time: np.ndarray) -> np.ndarray:
        """Times as the user writes them: numbers, or timestamps as text."""
        if self.date_unit is None:
            return time
        seconds = np.rint(time / PER_DAY[self.date_unit] * 86400).astype("int64")
        return pd.Series(pd.to_datetime(seconds, unit="s")).astype("str").to_numpy()
