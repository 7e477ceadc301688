"""The units that the runs of one fold train on and are judged on. A worker makes them once for all those runs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import cut_up, fleet_histories
from rulfront.fleet.problem import Problem
from rulfront.fleet.splitters import AssetFold, Split
from rulfront.fleet.weights import usual_step
from rulfront.predictors.built_in import TrainingFold
from rulfront.survival.history import History
from rulfront.survival.horizons import horizons_for

_LARGE_FOLD = 100_000


@dataclass(frozen=True, eq=False)
class Fold:
    problem: Problem
    seed: int

    def __reduce__(self) -> tuple[object, ...]:
        """It travels without what has been worked out from it."""
        return Fold, (self.problem, self.seed)

    @cached_property
    def split(self) -> Split:
        return AssetFold(self.seed).split(self.problem.train)

    @cached_property
    def training(self) -> TrainingFold:
        return TrainingFold(self.split.train, self.problem.scale.cap, self.seed)

    @cached_property
    def all_training(self) -> TrainingFold:
        return TrainingFold(self.problem.train, self.problem.scale.cap, self.seed)

    @cached_property
    def horizons(self) -> np.ndarray:
        train = self.problem.train
        return horizons_for(usual_step(train.age, train.lengths), self.problem.scale.cap)

    @cached_property
    def recent_records(self) -> list[Fleet]:
        """The held-out records in pieces, with and without their ages. Few failures are cut up in several ways."""
        held_out, cap = self.split.held_out, self.problem.scale.cap
        if len(held_out.age) > _LARGE_FOLD and np.mean(fleet_histories(held_out, cap) == History.FROM_NEW) < 0.5:
            # These records start late as they are, and in numbers.
            return []
        rng, ways = np.random.default_rng(self.seed), int(np.clip(30 // max(held_out.failed.sum(), 1), 1, 4))
        hidden = (0.0, 1.0) if held_out.age_known.any() else (1.0,)
        return [cut_up(held_out, cap, rng, hide_age=chance) for _ in range(ways) for chance in hidden]
