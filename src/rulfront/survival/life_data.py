"""Lives as a reliability engineer records them: with counts, late entry, and failures found only at an inspection."""

from dataclasses import dataclass, replace

import numpy as np

from rulfront.survival.lifetimes import Lives, kaplan_meier

_MOST_ROUNDS, _SETTLED = 2000, 1e-7


@dataclass(frozen=True)
class LifeData:
    """Each [rows]. `count` units were watched from the age `entry`, and last seen working at the age `survived`.

    Those that `failed` did so in (survived, end], or exactly at `end` where the two are equal.
    """

    entry: np.ndarray
    survived: np.ndarray
    end: np.ndarray
    failed: np.ndarray
    count: np.ndarray

    @staticmethod
    def of(lives: Lives) -> "LifeData":
        return LifeData(lives.entry, lives.end, lives.end, lives.failed, np.ones(len(lives)))

    def take(self, rows: np.ndarray) -> "LifeData":
        return LifeData(*(column[rows] for column in vars(self).values()))

    @property
    def failures(self) -> float:
        return float(self.count @ self.failed)

    @property
    def inspected(self) -> np.ndarray:
        """[rows]: the failures whose age is known only to lie between two inspections."""
        return self.failed & (self.survived < self.end)

    @property
    def middle(self) -> np.ndarray:
        return (self.survived + self.end) / 2

    def only(self, failed: np.ndarray) -> "LifeData":
        """For one failure mode. The other modes censor it, where the unit was last seen working."""
        return replace(self, end=np.where(failed, self.end, self.survived), failed=failed)

    def merged(self) -> "LifeData":
        """With one row for all that are alike."""
        columns = np.column_stack([self.entry, self.survived, self.end, self.failed])
        distinct, row = np.unique(columns, axis=0, return_inverse=True)
        entry, survived, end, failed = distinct.T.copy()
        return LifeData(entry, survived, end, failed > 0, np.bincount(row, self.count, len(distinct)))


def turnbull(data: LifeData) -> tuple[np.ndarray, np.ndarray]:
    """The ages at which failures were found, and the nonparametric survival at each (Turnbull, 1976).

    Failures between inspections are shared among those ages by the present estimate, and the product-limit estimate is
    taken again, until it settles. With none, that is Kaplan-Meier.
    """
    ages = np.unique(data.end[data.failed])
    size = len(ages) + 1

    def from_each_age_on(positions: np.ndarray, counts: np.ndarray) -> np.ndarray:
        return np.cumsum(np.bincount(positions, counts, size)[::-1])[::-1][1:]

    # A row is at risk at the ages from the position `entered` up to, and not including, `left`.
    entered, since, left = (np.searchsorted(ages, age, "right") for age in (data.entry, data.survived, data.end))
    entered = np.minimum(entered, left - data.failed)
    since = np.where(data.inspected, since, left - 1)[data.failed]
    until, failing = left[data.failed], data.count[data.failed]
    others_at_risk = from_each_age_on(left[~data.failed], data.count[~data.failed])
    others_at_risk = others_at_risk - from_each_age_on(entered, data.count)

    survival = 1 - np.arange(1, size) / size
    for _ in range(_MOST_ROUNDS if data.inspected.any() else 1):
        # Late entry can leave ages with no mass, to which a failure must still be able to go.
        mass = np.maximum(-np.diff(survival, prepend=1), 1e-9)
        so_far = np.append(0, np.cumsum(mass))
        share = failing / (so_far[until] - so_far[since])
        events = mass * (from_each_age_on(until, share) - from_each_age_on(since, share))
        at_risk = others_at_risk + np.cumsum(events[::-1])[::-1]
        before, survival = survival, kaplan_meier(events, np.maximum(at_risk, 1e-12))
        if np.abs(survival - before).max(initial=0) < _SETTLED:
            break
    return ages, survival
