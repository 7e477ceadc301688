"""What became of each life under a policy, and what that cost.

A unit is pulled a lead time after the first list that marks it. Every pull costs a replacement and ends its time in
service, and every failure that comes first costs a failure.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd

# Times that differ by less than this share of the period are the same.
_ROUNDING = 1e-7


class Outcome(IntEnum):
    UNTOUCHED = 0
    #: Marked at least the lead time before it failed, and at most the window.
    CAUGHT = 1
    MISSED = 2
    #: It ran on for longer than the window, whether or not it failed later.
    FALSE_PULL = 3
    #: Its record ends within the window, without a failure.
    UNRESOLVED = 4


@dataclass(frozen=True)
class Period:
    """The `dates` of the lists, the `end` of the records, and the rules of scoring."""

    dates: np.ndarray
    end: float
    lead_time: float
    window: float

    @property
    def start(self) -> float:
        return float(self.dates[0])

    @property
    def margin(self) -> float:
        return _ROUNDING * (self.end - self.start)


@dataclass(frozen=True)
class Ledger:
    """For the `lives` that were in service in the period. Each was first `marked` on that date, or never (infinity)."""

    lives: pd.DataFrame
    marked: np.ndarray
    period: Period
    # Whether it marks units only on the dates of the lists.
    by_lists: bool = True

    @cached_property
    def warning(self) -> np.ndarray:
        """The time from the mark to the end of the life. A mark on a unit that had already gone is none."""
        ahead = self.lives["end"].to_numpy() - self.marked
        was_there = np.where(self.lives["failed"], ahead > self.period.margin, ahead > -self.period.margin)
        return np.where(was_there, ahead, np.nan)

    @cached_property
    def outcome(self) -> np.ndarray:
        failed = self.lives["failed"].to_numpy()
        warning = self.warning
        period = self.period
        cases = {
            Outcome.MISSED: failed & ~(warning >= period.lead_time - period.margin),
            Outcome.UNTOUCHED: np.isnan(warning),
            Outcome.CAUGHT: failed & (warning <= period.window + period.margin),
            Outcome.UNRESOLVED: ~failed & (warning < period.window - period.margin),
        }
        return np.select(list(cases.values()), list(cases), Outcome.FALSE_PULL)

    @property
    def really_failed(self) -> np.ndarray:
        """The other lives that count as failed were `pulled` for wear by the plant."""
        return self.lives["failed"].to_numpy() & np.isnan(np.asarray(self.lives.get("pulled", np.nan)))

    @property
    def missed(self) -> np.ndarray:
        return self.outcome == Outcome.MISSED

    @property
    def pulled(self) -> np.ndarray:
        return ~self.missed & (self.outcome != Outcome.UNTOUCHED)

    @property
    def backlog(self) -> np.ndarray:
        """The lives that were already past the policy's rule on the first date."""
        return self.marked == self.period.start

    @property
    def in_service(self) -> np.ndarray:
        """Each life's time in service within the period."""
        left = np.minimum(self.lives["end"].to_numpy(), self.marked + self.period.lead_time)
        return np.maximum(left - np.maximum(self.lives["first"].to_numpy(), self.period.start), 0)

    def count(self, outcome: Outcome) -> int:
        return int((self.outcome == outcome).sum())

    def cost(self, failure: float, replacement: float) -> np.ndarray:
        return failure * self.missed + replacement * self.pulled
