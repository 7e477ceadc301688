"""A method with other settings, named as `baseline rate=0.001`, and a grid of them."""

import ast
import inspect
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from rulfront.errors import InputError
from rulfront.phrases import listing
from rulfront.predictors.contract import Predictor
from rulfront.predictors.estimator import Estimator
from rulfront.predictors.neural.own_module import TorchModel
from rulfront.predictors.neural.predictor import NetworkPredictor
from rulfront.predictors.renamed import Renamed
from rulfront.predictors.user_predictor import UserPredictor

Grid: TypeAlias = Mapping[str, Sequence[Any]]
MAX_METHODS = 200
_OF_A_MODULE = ("window", "epochs", "batch", "rate")


def split_settings(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the settings of "baseline rate=0.001"."""
    name, *pairs = re.split(r"\s+(?=\w+=)", text.strip())
    return name.lower(), {key: typed(value) for key, _, value in (pair.partition("=") for pair in pairs)}


def typed(text: str) -> Any:
    """A number, True, False or None where the text spells one."""
    try:
        return ast.literal_eval(text.strip().capitalize())
    except (ValueError, SyntaxError):
        return text.strip()


def with_grid(predictors: Sequence[Predictor], grid: Grid) -> list[Predictor]:
    """Each predictor at every combination of the settings that it has. A key `name.setting` is for one method."""
    values = {
        key: [given] if isinstance(given, str) or np.isscalar(given) else list(given) for key, given in grid.items()
    }
    own: list[dict[str, list[Any]]] = [{} for _ in predictors]
    for key, tried in values.items():
        owner, _, setting = key.rpartition(".")
        takers = [i for i, one in enumerate(predictors) if owner in ("", one.name) and setting in settable(one)]
        if not takers or not tried:
            known = dict.fromkeys(setting for predictor in predictors for setting in settable(predictor))
            raise InputError(
                f"The grid's '{key}' has no values, or fits no method. Their settings: {listing(known, 30)}."
            )
        for taker in takers:
            own[taker][setting] = tried
    if (count := sum(math.prod(map(len, tried.values())) for tried in own)) > MAX_METHODS and grid:
        raise InputError(f"The grid makes {count:,} methods, over the limit of {MAX_METHODS}. Try fewer values.")
    varied = [
        with_settings(predictor, dict(zip(tried, combination, strict=True)))
        for predictor, tried in zip(predictors, own, strict=True)
        for combination in itertools.product(*tried.values())
    ]
    if len({predictor.name for predictor in varied}) < len(varied):
        raise InputError("Two of the grid's values are spelled alike, so their methods would share a name.")
    return varied


def settable(predictor: Any) -> list[str]:
    if isinstance(predictor, Renamed | UserPredictor):
        return settable(predictor.predictor)
    if isinstance(predictor, NetworkPredictor):
        names = [field.name for field in fields(predictor.backbone.recipe)]
        return [name for name in names if not (name == "variants" and predictor.backbone.window)]
    if isinstance(predictor, TorchModel):
        taken = list(inspect.signature(predictor.build).parameters.values())[1:]
        keywords = [one.name for one in taken if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]
        return [*_OF_A_MODULE, *keywords, *predictor.options]
    if isinstance(predictor, Estimator):
        return ["window", *predictor.regressor.get_params()]
    if is_dataclass(predictor):
        return [field.name for field in fields(predictor) if field.name not in ("name", "members")]
    return []


def with_settings(predictor: Predictor, settings: Mapping[str, Any]) -> Predictor:
    if not settings:
        return predictor
    if unknown := [key for key in settings if key not in settable(predictor)]:
        known = listing(settable(predictor), 30) or "none"
        raise InputError(f"{predictor.name} has no setting {listing(unknown)}. It has {known}.")
    settings = {key: value.item() if isinstance(value, np.generic) else value for key, value in settings.items()}
    name = " ".join([predictor.name, *(f"{key}={_spelled(value)}" for key, value in settings.items())])
    changed = _changed(predictor.predictor if isinstance(predictor, Renamed) else predictor, settings)
    return replace(changed, name=name) if isinstance(changed, NetworkPredictor) else Renamed(name, changed)


def _changed(predictor: Any, settings: dict[str, Any]) -> Any:
    if isinstance(predictor, UserPredictor):
        return UserPredictor(_changed(predictor.predictor, settings))
    if isinstance(predictor, NetworkPredictor):
        backbone = replace(predictor.backbone, recipe=replace(predictor.backbone.recipe, **settings))
        return replace(predictor, backbone=backbone, epochs=settings.get("epochs", predictor.epochs))
    if isinstance(predictor, TorchModel):
        options = {key: value for key, value in settings.items() if key not in _OF_A_MODULE}
        own = {key: value for key, value in settings.items() if key in _OF_A_MODULE}
        return replace(predictor, options={**predictor.options, **options}, **own)
    if isinstance(predictor, Estimator):
        from sklearn.base import clone

        regressor = clone(predictor.regressor).set_params(**{k: v for k, v in settings.items() if k != "window"})
        return replace(predictor, regressor=regressor, window=settings.get("window", predictor.window))
    return replace(predictor, **settings)


def _spelled(value: Any) -> str:
    """With no comma, as that separates the names of methods."""
    text = f"{value:.6g}" if isinstance(value, float) else getattr(value, "__name__", str(value))
    return re.sub(r",\s*", ";", text)
