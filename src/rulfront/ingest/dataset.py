"""A data set, as a reader gives it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.problem import Problem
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

    @property
    def train(self) -> Fleet:
        return self.problem.train

    @property
    def test(self) -> Fleet | None:
        return self.problem.test

    @property
    def notices(self) -> tuple[str, ...]:
        return tuple(map(str, remarks(self.noticed)))

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(map(str, warnings_among(self.noticed)))
