"""What a run may see of a data set."""

from dataclasses import dataclass, field

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet
from rulfront.metrics import Scale

MAX_STEPS = 5_000_000
_SHOWN_STEPS = 40


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a run may see of a data set. The test units in it carry no labels."""

    train: Fleet
    scale: Scale
    test: Fleet | None = None
    # Which steps of the stacked test units get a prediction.
    test_steps: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    def __post_init__(self) -> None:
        if not 0 < self.scale.cap < np.inf:
            raise InputError(f"--cap must be a positive number, not {self.scale.cap:g}.")
        if self.test is not None and self.test.failed.any():
            raise ValueError("Test units must not carry their lives: those are the labels.")

    @property
    def shown_test_steps(self) -> np.ndarray:
        """Even steps along each test unit's record, for charts."""
        assert self.test is not None
        return np.unique(np.linspace(self.test.firsts, self.test.lasts, _SHOWN_STEPS).round().astype(int))
