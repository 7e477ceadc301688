"""What a study keeps of each run, and of each data set."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rulfront.predictors.contract import Saved, prefixed, under

# Beside the splits, the name of the labels along the test units' records.
TEST_LIVES = "test-lives"


@dataclass(frozen=True)
class Run:
    """One method and seed on one data set.

    `units` are the positions of the held-out units. `held_out` and `test` are RULs [rules, steps] in the fleet's time
    unit, where `rules` gives each decision rule's `nasa_weight`. A yardstick has no `model`, nor has a
    predictor that cannot be saved. A run with a `failure` has nothing else;
    `retry` says that the cause was not the method's own divergence.

    `recent` [cuts, rules, steps] are RULs for the same held-out steps when their records are cut into short pieces, and
    `recent_history` [cuts, steps] is each step's `History` then.

    A predictor that gives curves also leaves `log_hazards` [steps, intervals] for the held-out steps, between the
    fleet's `horizons_for` its usual step and its cap.

    In a study that refits, the `final` model learned from all the training units, and made the test predictions. A
    method's first run also has `test_lives`, its RULs at the steps of TEST_LIVES.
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
    recent: np.ndarray = field(default_factory=lambda: np.empty((0, 1, 0)), repr=False)
    recent_history: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.int8), repr=False)
    curves: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    model: Saved | None = None
    parameters: int | None = None
    log_hazards: np.ndarray | None = field(default=None, repr=False)
    final: Saved | None = None
    test_lives: np.ndarray | None = field(default=None, repr=False)

    @property
    def served(self) -> Saved | None:
        """The model for units that are not the study's own."""
        return self.final or self.model

    def light(self) -> "Run":
        """Without its model's arrays, but with their count, and with no rows of hazards."""
        if self.model is None:
            return self
        model, parameters = replace(self.model, arrays={}), self.parameters or self.model.parameters
        log_hazards = None if self.log_hazards is None else self.log_hazards[:0].copy()
        return replace(self, model=model, parameters=parameters, log_hazards=log_hazards, final=None)

    def __str__(self) -> str:
        return f"{self.method}, seed {self.seed}, on {self.dataset}"


@dataclass(frozen=True)
class Steps:
    """Scored steps. `rul` is uncapped, and a lower bound for a running unit; `weight` is for the RMSE.

    It is 0 where the label is unknown, or where a large fleet's sample leaves the step out.
    """

    ids: list[str]
    unit: np.ndarray
    age: np.ndarray
    rul: np.ndarray
    weight: np.ndarray
    origin: np.ndarray  # by unit
    failed: np.ndarray  # by unit
    asset: np.ndarray  # by unit
    age_known: np.ndarray  # by unit
    # The positions of the steps at which the plant's alarm rule held.
    alarms: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    def rows_of(self, units: np.ndarray) -> np.ndarray:
        """The positions of these units' steps, in order."""
        return np.flatnonzero(np.isin(np.arange(len(self.ids)), units)[self.unit])


@dataclass(frozen=True)
class SimulatedOutcomes:
    """Forecasts, each with its History, and with a RUL that was drawn from it and never seen."""

    predicted: np.ndarray
    remaining: np.ndarray
    history: np.ndarray


_ABOUT = ("dataset", "method", "seed", "seconds", "failure", "retry", "rules")
_ARRAYS = ("units", "held_out", "test", "recent", "recent_history")
_OPTIONAL = ("log_hazards", "test_lives")
_MODELS = ("model", "final")


def run_file(run: Run) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    about = {name: getattr(run, name) for name in (*_ABOUT, "parameters")}
    arrays = {name: getattr(run, name) for name in _ARRAYS} | prefixed("curve.", run.curves)
    arrays |= {name: getattr(run, name) for name in _OPTIONAL if getattr(run, name) is not None}
    for name in _MODELS:
        if (model := getattr(run, name)) is not None:
            about[name] = {"kind": model.kind, "about": model.about}
            arrays |= prefixed(f"{name}.", model.arrays)
    return arrays, about


def run_from_file(arrays: dict[str, np.ndarray], about: dict[str, Any]) -> Run:
    fields: dict[str, Any] = {name: about[name] for name in _ABOUT} | {name: arrays[name] for name in _ARRAYS}
    fields |= {name: arrays.get(name) for name in _OPTIONAL} | {"rules": tuple(about["rules"])}
    fields |= {name: Saved(**about[name], arrays=under(f"{name}.", arrays)) for name in _MODELS if name in about}
    return Run(**fields, curves=under("curve.", arrays), parameters=about.get("parameters"))
