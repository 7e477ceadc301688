"""The objectives that a user asks for, and how predictions are scored on them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rulfront.errors import InputError
from rulfront.metrics import phm_2012_score
from rulfront.phrases import listing
from rulfront.study.scores import RUL_OBJECTIVES, Cost, Objective
from rulfront.tables.header import key

MAX_OBJECTIVES = 8
# What a study knows of its runs, beside their predictions.
OF_RUNS = ("parameters", "seconds")
LABELS = {"rmse": "RMSE", "nasa": "NASA score", "mae": "MAE", "phm2012": "PHM 2012 score"}
_OF_ROWS = {
    "mae": Objective("mae", cost=lambda true, predicted: np.abs(predicted - true)),
    "phm2012": Objective("phm2012", maximise=True, cost=phm_2012_score),
}


def asked(given: Mapping[str, str | Cost] | None, late: float | None, early: float | None) -> tuple[Objective, ...]:
    """A function is a cost to minimise. So is `cost`, if the costs of being `late` and `early` are given."""
    if not given:
        return RUL_OBJECTIVES
    if not isinstance(given, Mapping):
        raise InputError('`objectives` maps column names to directions, as {"auroc": "max", "cost": "min"}.')
    ways = {str(way).lower() for way in given.values() if not callable(way)}
    if not 2 <= len(given) <= MAX_OBJECTIVES or ways - {"min", "max"}:
        raise InputError(f"Give 2 to {MAX_OBJECTIVES} objectives, each as --objective NAME:min or NAME:max.")
    found = []
    for name, way in given.items():
        if callable(way):
            found.append(Objective(name, cost=way))
        elif key(name) == "cost" and late is not None and early is not None:
            found.append(Objective(name, way.lower() == "max", _linear(late, early)))
        else:
            found.append(Objective(key(name) if key(name) in ("rmse", "nasa") else name, way.lower() == "max"))
    return tuple(found)


def of_predictions(objectives: tuple[Objective, ...], source: object, *, is_study: bool) -> tuple[Objective, ...]:
    """The objectives, each with its cost. A study's may also be those OF_RUNS."""
    plain = [*RUL_OBJECTIVES, *map(Objective, OF_RUNS if is_study else ())]
    found = []
    for objective in objectives:
        known = _OF_ROWS.get(key(objective.name))
        if known and objective.cost is None and objective.maximise == known.maximise:
            objective = replace(objective, name=known.name, cost=known.cost)
        if key(objective.name) == "cost" and objective.cost is None:
            raise InputError("The objective cost needs --late-cost and --early-cost.")
        if objective not in plain and objective.cost is None:
            names = [f"{one.name}:{'max' if one.maximise else 'min'}" for one in (*plain, *_OF_ROWS.values())]
            raise InputError(
                f"{source}: {'a study' if is_study else 'a prediction'}'s objectives are {listing(names)}, or "
                "cost:min with --late-cost and --early-cost. For others, give a results table."
            )
        found.append(objective)
    return tuple(found)


def _linear(late: float, early: float) -> Cost:
    return lambda true, predicted: np.maximum(late * (predicted - true), early * (true - predicted))
