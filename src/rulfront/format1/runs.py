"""A run's file in format 1, to and from the fields of today's `Run`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rulfront.predictors.contract import Saved

KIND = "network/1"
# The decision rule of each row of a distribution head's predictions. The file does not say.
_RULES = (0.0, 0.5, 0.8, 0.9, 0.97, 0.99, 1.0)
_ABOUT = ("dataset", "method", "seed", "seconds", "failure", "retry")
_PREDICTIONS = ("units", "held_out", "test")
_WEIGHTS = ("encoder.", "network.")


def run_fields(
    arrays: Mapping[str, np.ndarray], about: Mapping[str, Any], backbone: str | None, cap: float
) -> dict[str, Any]:
    """`backbone` is None for a yardstick."""
    fields = {name: about[name] for name in _ABOUT}
    if about["failure"]:
        return fields
    distribution = len(arrays["held_out"]) > 1
    fields |= {name: arrays[name] for name in _PREDICTIONS}
    fields["rules"] = _RULES if distribution else _RULES[:1]
    fields["curves"] = {key.removeprefix("curve."): arrays[key] for key in arrays if key.startswith("curve.")}
    if backbone is not None:
        weights = {key: values for key, values in arrays.items() if key.startswith(_WEIGHTS)}
        fields["model"] = saved_network(weights, backbone, distribution, cap, 0.0)
    return fields


def run_file(fields: Mapping[str, Any]) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    about = {name: fields[name] for name in _ABOUT}
    if fields["failure"]:
        return {}, about
    assert fields["rules"] in (_RULES, _RULES[:1])
    arrays = {name: fields[name] for name in _PREDICTIONS}
    arrays |= {f"curve.{name}": values for name, values in fields["curves"].items()}
    if fields["model"] is not None:
        arrays |= fields["model"].arrays
    return arrays, about


def saved_network(
    weights: dict[str, np.ndarray], backbone: str, distribution: bool, cap: float, nasa_weight: float
) -> Saved:
    about = {"backbone": backbone, "distribution": distribution, "cap": cap, "nasa_weight": nasa_weight}
    return Saved(KIND, about, weights)
