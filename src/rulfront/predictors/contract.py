"""The contract that every predictor keeps. tests/predictors/test_contract.py holds each of them to it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet
from rulfront.predictors.forecast import Forecast

State = tuple[dict[str, Any], dict[str, np.ndarray]]
# What a model may see of a unit: its last few rows, all its rows, and its age.
WINDOW, HISTORY, AGE = INPUTS = ("window", "history", "age")
# A setting whose name starts so is a hash of the user's code.
CODE = "the code of"
WHY_UNSAVED = "to be saved, a predictor needs `state` and `restore`, and an estimator must hold no lambda"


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
    """A way to learn forecasts from a fleet. Any object with these members can be one of a study's `methods`.

    Yours may also have `inputs`, a list from "window", "history" and "age", to say what it looks at. To be selected
    and saved it needs `restore(about, arrays)`, which rebuilds what `fit` returned from that object's `state()`.
    """

    @property
    def name(self) -> str: ...

    def settings(self) -> Mapping[str, Any]:
        """Plain JSON of all that decides how it trains. A study refuses to mix runs that differ in it."""

    def fit(self, train: Fleet, cap: float, rng: np.random.Generator) -> Forecaster:
        """Learn from `train` alone, to forecast as far ahead as `cap`."""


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

    @property
    def parameters(self) -> int:
        """A network's weights. For any other predictor, all the numbers that it keeps."""
        if "parameters" in self.about:
            return int(self.about["parameters"])
        if "parts" in self.about:
            parts = enumerate(self.about["parts"])
            return sum(Saved("", part["about"], under(f"{i}.", self.arrays)).parameters for i, part in parts)
        counted = under("network.", self.arrays) or self.arrays
        statistics = ("running_mean", "running_var", "num_batches_tracked")
        return sum(values.size for name, values in counted.items() if not name.endswith(statistics))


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


def given_again(name: str, own: Sequence[Any], kind: type) -> Any:
    """The user's model of this name. Files hold no code, so it has to be among those that they gave."""
    for candidate in own:
        if isinstance(candidate, kind) and getattr(candidate, "name", None) == name:
            return candidate
    raise InputError(f"'{name}' is a model of your own, and files hold no code. Give it from Python, in `models=`.")


def checked_inputs(given: str | Sequence[str]) -> list[str]:
    """Names among INPUTS, in that order. "whole history" and "window:30" will do too."""
    words = given.split(",") if isinstance(given, str) else given
    found = {re.sub(r"^whole.|\W+\d+$", "", word.strip().lower()) for word in words}
    if found - set(INPUTS):
        raise InputError(f"A model's inputs are window, history or age, as history,age; not '{','.join(words)}'.")
    return [name for name in INPUTS if name in found]
