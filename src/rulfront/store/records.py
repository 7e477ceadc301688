"""What a study keeps of each run, and of each data set."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Run:
    """One method and seed on one data set.

    `arrays` has `units` (positions of the held-out units), `held_out` and `test` predictions [decision rules, steps] in
    the fleet's time unit, `curve.*` by epoch, and the `encoder.*` and `network.*` that make the model. A run with a
    `failure` has no arrays; `retry` says that the cause was not the method's own divergence.
    """

    dataset: str
    method: str
    seed: int
    seconds: float
    failure: str | None = None
    retry: bool = False
    arrays: dict[str, np.ndarray] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        return f"{self.method}, seed {self.seed}, on {self.dataset}"


@dataclass(frozen=True)
class Steps:
    """Scored steps. `rul` is uncapped, and a lower bound for a running unit; `weight` is 0 where it is unknown."""

    ids: list[str]
    unit: np.ndarray
    age: np.ndarray
    rul: np.ndarray
    weight: np.ndarray
    origin: np.ndarray  # by unit
    failed: np.ndarray  # by unit

    @property
    def ends(self) -> np.ndarray:
        """Each unit's age at failure, or the last age seen."""
        return (self.age + self.rul)[np.searchsorted(self.unit, np.arange(len(self.ids)), side="right") - 1]
