"""The contract that every predictor keeps. tests/predictors/test_contract.py holds each of them to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.predictors.forecast import Forecast

State = tuple[dict[str, Any], dict[str, np.ndarray]]


class Forecaster(Protocol):
    def predict(self, fleet: Fleet, steps: np.ndarray | None = None) -> Forecast:
        """A forecast from each of the stacked `steps`, in increasing order, or from every step.

        It may use a unit's rows up to that step, and neither later rows, nor other units, nor `Unit.life`.
        """


@runtime_checkable
class Fitted(Forecaster, Protocol):
    """A forecaster that can be saved, and so selected and served."""

    @property
    def kind(self) -> str:
        """The loader's key, with a version, such as "trees/1"."""

    def state(self) -> State:
        """Plain JSON and named arrays, from which the loader rebuilds it."""


@runtime_checkable
class Predictor(Protocol):
    """A way to learn forecasts from a fleet."""

    @property
    def name(self) -> str: ...

    def settings(self) -> Mapping[str, Any]:
        """Plain JSON of all that decides how it trains. A study refuses to mix runs that differ in it."""

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> Forecaster:
        """Learn from `train` alone, to forecast as far ahead as `cap`. Only a yardstick's result is not `Fitted`."""


@runtime_checkable
class Trained(Protocol):
    """What a predictor that trains in epochs offers besides."""

    @property
    def curves(self) -> Mapping[str, np.ndarray]:
        """Losses, task weights and gradient norms, by epoch."""

    @property
    def rules(self) -> tuple[float, ...]:
        """The `nasa_weight` of each decision rule that it has. The first is 0, for the plain forecast."""

    def ruls_by_rule(self, fleet: Fleet, steps: np.ndarray | None = None) -> np.ndarray:
        """[rules, steps]: what `predict` would report under each rule. Its state's "nasa_weight" sets the one used."""


@dataclass(frozen=True)
class Saved:
    """A fitted predictor as it travels and is stored."""

    kind: str
    about: dict[str, Any]
    arrays: dict[str, np.ndarray] = field(repr=False)

    @staticmethod
    def of(fitted: Fitted) -> "Saved":
        return Saved(fitted.kind, *fitted.state())


def prefixed(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {prefix + name: values for name, values in arrays.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays that were `prefixed` so."""
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}


def seed_of(rng: np.random.Generator) -> int:
    """The number that a generator was seeded with, for the libraries that take a seed."""
    sequence = rng.bit_generator.seed_seq
    assert isinstance(sequence, np.random.SeedSequence) and isinstance(sequence.entropy, int)
    return sequence.entropy % 2**32
