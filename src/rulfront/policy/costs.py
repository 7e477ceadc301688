"""What a policy costs per unit of time in service.

Every pull costs a replacement, whether or not the unit would have failed, and ends its time in service. Every failure
that is not pulled in time costs a failure. There are two bases: the long run, and the period that the records show.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from rulfront.errors import InputError
from rulfront.survival.laws import wears_out
from rulfront.survival.lifetimes import Lives

AGES_TRIED = 200


@dataclass(frozen=True)
class Money:
    """`failure` is the whole cost of a failure, its replacement included."""

    failure: float
    replacement: float
    lead_time: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.replacement < self.failure < np.inf:
            raise InputError(
                f"--failure-cost ({self.failure:g}) must exceed --replacement-cost ({self.replacement:g}), and that "
                "must exceed 0: otherwise no prediction is worth acting on."
            )


@dataclass(frozen=True)
class Figures:
    """The `cost` per unit of time, the share of lives `failing`, and the mean `life_lost`. Numbers, or one a rule."""

    cost: Any
    failing: Any
    life_lost: Any


@dataclass(frozen=True)
class Alternatives:
    fixed_age: Figures
    run_to_failure: Figures
    foresight: Figures


class Basis(Protocol):
    """A way to cost policies on some lives. `units` are positions among them, and may repeat."""

    @property
    def lives(self) -> Lives: ...

    @property
    def money(self) -> Money: ...

    def rules(self, units: np.ndarray, pulls: np.ndarray, risks: np.ndarray) -> Figures:
        """For rules that pull at the ages `pulls` and leave the `risks` of failing, both [units, rules]."""

    @property
    def wears_out(self) -> bool:
        """Whether the risk is shown to rise with age. If not, the best of many ages saves only by luck."""

    def best_age(self) -> float | None:
        """The cheapest fixed age in hindsight, which can only understate a model's saving. None without ages."""

    def alternatives(
        self, units: np.ndarray, age: float | None, rng: np.random.Generator | None = None
    ) -> Alternatives:
        """`rng` is given when the units are a resample, for any further uncertainty to be drawn with."""


def missed(lives: Lives, pulls: np.ndarray) -> np.ndarray:
    """[units, rules]: the unit fails before it is pulled."""
    return lives.failed[:, None] & (pulls >= lives.end[:, None])


@dataclass(frozen=True)
class PeriodSeen:
    """A plain replay of the records. `least_waste` is the life that even foresight loses, as readings come in steps.

    A unit that is past a rule on its first row is pulled there, at the cost of a replacement.
    """

    lives: Lives
    money: Money
    least_waste: np.ndarray
    # Which lives a fixed age can be applied to; None where too few have a known age for that to be a policy.
    aged: np.ndarray | None

    def rules(self, units: np.ndarray, pulls: np.ndarray, risks: np.ndarray) -> Figures:
        lives = self.lives.take(units)
        pulled = (pulls <= lives.end[:, None]) & ~missed(lives, pulls)
        exits = np.minimum(pulls, lives.end[:, None])
        spent = self.money.replacement * pulled.sum(axis=0) + self.money.failure * risks.sum(axis=0)
        in_service = (exits - lives.entry[:, None]).sum(axis=0)
        return Figures(
            spent / np.maximum(in_service, 1e-12), risks.mean(axis=0), (lives.end[:, None] - exits).mean(axis=0)
        )

    @property
    def wears_out(self) -> bool:
        return self.aged is not None and wears_out(self.lives.take(self.aged))

    def best_age(self) -> float | None:
        if self.aged is None:
            return None
        ages = np.linspace(0, self.lives.end[self.aged].max(), AGES_TRIED + 1)[1:]
        return float(ages[self._replayed(np.arange(len(self.lives)), self._pulls_at(ages)).cost.argmin()])

    def alternatives(
        self, units: np.ndarray, age: float | None, rng: np.random.Generator | None = None
    ) -> Alternatives:
        never = np.full((len(self.lives), 1), np.inf)
        foreseen = self.lives.failed & (self.least_waste > 0)
        just_in_time = np.where(foreseen, self.lives.end - self.least_waste, np.inf)[:, None]
        at_age = never if age is None else self._pulls_at(np.array([age]))
        return Alternatives(*(first(self._replayed(units, pulls[units])) for pulls in (at_age, never, just_in_time)))

    def _pulls_at(self, ages: np.ndarray) -> np.ndarray:
        assert self.aged is not None
        return np.where(self.aged[:, None], np.maximum(ages, self.lives.entry[:, None]), np.inf)

    def _replayed(self, units: np.ndarray, pulls: np.ndarray) -> Figures:
        return self.rules(units, pulls, missed(self.lives.take(units), pulls))


def first(figures: Figures) -> Figures:
    """Those of the first rule."""
    return Figures(float(figures.cost[0]), float(figures.failing[0]), float(figures.life_lost[0]))
