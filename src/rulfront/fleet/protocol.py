"""How a data set's forecasts are scored, where that differs from the defaults."""

from dataclasses import dataclass, replace

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.cap import rounded
from rulfront.fleet.fleet import Fleet
from rulfront.metrics import Scale

# With no cap, forecasts still reach only so far: about this many times the longest training life.
_BEYOND_THE_LONGEST = 1.25


@dataclass(frozen=True)
class Protocol:
    """`nasa` has the constants for early and late errors, unless they follow the cap. `weight` names the column that
    weighs the test rows."""

    capped: bool = True
    nasa: tuple[float, float] | None = None
    every_row: bool = False
    weight: str | None = None

    def constants(self, scale: Scale) -> tuple[float, float]:
        return self.nasa or (scale.early, scale.late)

    def with_cap(self, cap: float | None, usual: Scale, train: Fleet) -> tuple["Protocol", Scale]:
        """None keeps the `usual` scale, and an infinite cap is no cap."""
        if cap is None:
            return self, usual
        if cap != np.inf:
            return replace(self, capped=True), Scale(cap)
        if not train.failed.all():
            raise InputError(
                "--cap none needs every training unit's whole RUL, and some are still running. Give a cap."
            )
        reach = rounded(_BEYOND_THE_LONGEST * max(train.ends.max(), 1e-9))
        return replace(self, capped=False), Scale(reach)


def scored_steps(test: Fleet, last_labels: np.ndarray, *, every_row: bool) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the test steps to score, and their labels."""
    if not every_row:
        return test.lasts, last_labels
    return np.arange(len(test.age)), (last_labels + test.ends)[test.owner] - test.age
