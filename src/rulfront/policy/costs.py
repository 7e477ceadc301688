"""Cost rates: what a policy costs per unit of time in service.

Every pull costs a replacement, whether or not the unit would have failed, and ends its time in service. Every failure
that is not pulled in time costs a failure. There are two bases: the long run, and the period that the records show.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rulfront.errors import InputError
from rulfront.survival.lifetimes import Lives
from rulfront.survival.parametric import wears_out

AGES_TRIED = 200


@dataclass(frozen=True)
class Costs:
    """c_f, the whole cost of a `failure` with its replacement, and c_p, that of a preventive `replacement`."""

    failure: float
    replacement: float
    lead_time: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.replacement < self.failure < np.inf:
            raise InputError(
                f"--failure-cost ({self.failure:g}) must exceed --replacement-cost ({self.replacement:g}), and that "
                "must exceed 0: otherwise no prediction is worth acting on."
            )


class Performance(NamedTuple):
    """Each [rules]: the `cost` rate, the share of lives that end in `failures`, and the mean `life_lost`."""

    cost: np.ndarray
    failures: np.ndarray
    life_lost: np.ndarray


def missed(lives: Lives, pulls: np.ndarray) -> np.ndarray:
    """[units, rules]: the unit fails before it is pulled."""
    return lives.failed[:, None] & (pulls >= lives.end[:, None])


@dataclass(frozen=True)
class PeriodSeen:
    """A plain replay of the records: the cost rate is (c_p pulls + c_f failures) / the total time in service.

    A unit that is past a rule on its first row is pulled there. `least_waste` [lives] is the life that even foresight
    loses, as readings come in steps. `units` are positions among the lives, and repeat in a resample.
    """

    lives: Lives
    money: Costs
    least_waste: np.ndarray
    # Which lives a fixed age can be applied to; None where too few have a known age for that to be a policy.
    aged: np.ndarray | None

    def rules(self, units: np.ndarray, pulls: np.ndarray) -> Performance:
        """For rules that pull at the ages `pulls`, [units, rules]."""
        lives = self.lives.take(units)
        end = lives.end[:, None]
        misses = missed(lives, pulls)
        pulled = (pulls <= end) & ~misses
        exits = np.minimum(pulls, end)
        spent = self.money.replacement * pulled.sum(axis=0) + self.money.failure * misses.sum(axis=0)
        in_service = (exits - lives.entry[:, None]).sum(axis=0)
        return Performance(spent / np.maximum(in_service, 1e-12), misses.mean(axis=0), (end - exits).mean(axis=0))

    def as_done(self, units: np.ndarray, pulls: np.ndarray) -> Performance:
        """Of the plant's own `pulls` [units]."""
        return self.rules(units, pulls[:, None])

    @property
    def wears_out(self) -> bool:
        return self.aged is not None and wears_out(self.lives.take(self.aged))

    def best_age(self) -> float | None:
        """The cheapest age replacement in hindsight, which can only understate a model's saving."""
        if self.aged is None:
            return None
        ages = np.linspace(0, self.lives.end[self.aged].max(), AGES_TRIED + 1)[1:]
        costs = self.rules(np.arange(len(self.lives)), self._pulls_at(ages)).cost
        return float(ages[costs.argmin()])

    def policies(
        self, units: np.ndarray, pulls: np.ndarray, age: float | None, rng: np.random.Generator | None = None
    ) -> Performance:
        """Of the model's `pulls` [units], replacement at `age`, running to failure and foresight, in that order."""
        by_age = self._pulls_at(np.array([age or np.inf, np.inf]))
        foreseen = self.lives.failed & (self.least_waste > 0)
        just_in_time = np.where(foreseen, self.lives.end - self.least_waste, np.inf)
        return self.rules(units, np.array([pulls, *by_age[units].T, just_in_time[units]]).T)

    def _pulls_at(self, ages: np.ndarray) -> np.ndarray:
        applies = False if self.aged is None else self.aged[:, None]
        return np.where(applies, np.maximum(ages, self.lives.entry[:, None]), np.inf)
