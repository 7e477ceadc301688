"""A data set, as a reader gives it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.problem import Problem
from rulfront.fleet.protocol import Protocol
from rulfront.ingest.inference.roles import Description
from rulfront.ingest.layout import Layout
from rulfront.notices import Notice, remarks, warnings_among


@dataclass(frozen=True, eq=False)
class Dataset:
    """A named problem, with the test labels kept outside it, where only the final scoring reads them."""

    name: str
    problem: Problem
    layout: Layout
    test_rul: np.ndarray = field(default_factory=lambda: np.empty(0))
    rows: int = 0
    simulated: bool = False
    benchmark: bool = False
    # Whether it comes with rulfront, as the benchmarks and `demo` do.
    built_in: bool = False
    noticed: tuple[Notice, ...] = ()
    trusted: tuple[str, ...] = ()
    # The length of each time that a unit was broken, and whether both its ends were seen.
    outages: Sequence[tuple[float, bool]] = ()
    # For a table: what was inferred, and why.
    description: Description | None = None
    protocol: Protocol = field(default_factory=Protocol)
    # For each of the test units' steps, if the protocol names a column of weights.
    row_weights: np.ndarray | None = None

    @property
    def train(self) -> Fleet:
        return self.problem.train

    @property
    def test(self) -> Fleet | None:
        return self.problem.test

    @property
    def last_labels(self) -> np.ndarray:
        """[test units]: the RUL at each one's last row."""
        assert self.test is not None
        return self.test_rul[np.isin(self.problem.test_steps, self.test.lasts)]

    @property
    def test_weights(self) -> np.ndarray:
        """[scored test steps]. With no column of weights, each unit weighs the same."""
        assert self.test is not None
        steps = self.problem.test_steps
        if self.row_weights is not None:
            return self.row_weights[steps]
        return 1 / np.bincount(self.test.owner[steps])[self.test.owner[steps]]

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(map(str, remarks(self.noticed)))

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(map(str, warnings_among(self.noticed)))
