"""How a table describes a fleet: what the user says (Options), and what a model remembers of it (Layout)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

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
    # Whether time is a shared clock, so that age counts from a unit's first row, rather than the age itself.
    clock: bool = False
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
