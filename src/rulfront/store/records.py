"""What a study keeps of each run, and of each data set."""

from dataclasses import dataclass, field

import numpy as np

from rulfront.predictors.contract import Saved


@dataclass(frozen=True)
class Run:
    """One method and seed on one data set.

    `units` are the positions of the held-out units. `held_out` and `test` are RULs [rules, steps] in the fleet's time
    unit, where `rules` gives each decision rule's `nasa_weight`. A yardstick has no `model`, and a run with a `failure`
    has nothing else; `retry` says that the cause was not the method's own divergence.
    """

    dataset: str
    method: str
    seed: int
    seconds: float
    failure: str | None = None
    retry: bool = False
    units: np.ndarray = field(default_factory=lambda: np.empty(0, int), repr=False)
    rules: tuple[float, ...] = (0.0,)
    held_out: np.ndarray = field(default_factory=lambda: np.empty((1, 0)), repr=False)
    test: np.ndarray = field(default_factory=lambda: np.empty((1, 0)), repr=False)
    curves: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    model: Saved | None = None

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
