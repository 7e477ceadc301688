"""The units that the runs of one fold train on and are judged on. A worker makes them once for all those runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import cut_up, fleet_histories
from rulfront.fleet.problem import Problem
from rulfront.fleet.splitters import AssetFold
from rulfront.survival.history import History

_LARGE_FOLD = 100_000


@dataclass(frozen=True)
class Fold:
    """`units` are the positions of the held-out units among all the training units."""

    seed: int
    cap: float
    units: np.ndarray
    train: Fleet
    held_out: Fleet
    test: Fleet | None

    @staticmethod
    def of(problem: Problem, seed: int) -> "Fold":
        split = AssetFold(seed).split(problem.train)
        return Fold(seed, problem.scale.cap, split.units, split.train, split.held_out, problem.test)

    @cached_property
    def recent_records(self) -> list[Fleet]:
        """The held-out records in pieces, with and without their ages. Few failures are cut up in several ways."""
        held_out, cap = self.held_out, self.cap
        if len(held_out.age) > _LARGE_FOLD and np.mean(fleet_histories(held_out, cap) == History.FROM_NEW) < 0.5:
            # These records start late as they are, and in numbers.
            return []
        rng, ways = np.random.default_rng(self.seed), int(np.clip(30 // max(held_out.failed.sum(), 1), 1, 4))
        hidden = (0.0, 1.0) if held_out.age_known.any() else (1.0,)
        return [cut_up(held_out, cap, rng, hide_age=chance) for _ in range(ways) for chance in hidden]
