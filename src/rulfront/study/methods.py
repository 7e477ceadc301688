"""From the `methods` that a user names to the predictors that a study trains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from rulfront.errors import InputError
from rulfront.methods.method import SINGLE_TASK, Method, named
from rulfront.predictors.age import AgeCurve
from rulfront.predictors.blend import Blend
from rulfront.predictors.contract import Predictor
from rulfront.predictors.degradation_fit import Degradation
from rulfront.predictors.estimator import Estimator
from rulfront.predictors.fingerprint import fingerprint
from rulfront.predictors.forest import Forest
from rulfront.predictors.kernel import KernelRidge
from rulfront.predictors.neural.backbones import BACKBONES, CNN, LSTM, Architecture, Backbone, Recipe, as_architecture
from rulfront.predictors.neural.own_module import TorchModel
from rulfront.predictors.neural.predictor import NetworkPredictor
from rulfront.predictors.similarity import Similarity
from rulfront.predictors.trees import HazardTrees
from rulfront.predictors.user_predictor import UserPredictor
from rulfront.predictors.wear import WearRegression
from rulfront.predictors.weibull import WeibullRegression
from rulfront.study.variations import Grid, split_settings, with_grid, with_settings

MethodLike: TypeAlias = str | Method | Predictor | tuple[str | Method, str | Backbone]
_BLENDED: tuple[Predictor, ...] = (AgeCurve(), Forest(), KernelRidge(), Similarity(), Degradation())
OTHER_PREDICTORS = {
    other.name: other for other in (_BLENDED[0], HazardTrees(), *_BLENDED[1:], WearRegression(), Blend(_BLENDED))
}
_WINDOWED_BASELINES = {"cnn": CNN, "lstm": LSTM}
# The choice of a model knows these by name.
_RESERVED = (AgeCurve.name, Blend.name, Degradation.name)


@dataclass(frozen=True)
class NetworkOptions:
    """What a study's networks train with, unless a method brings its own."""

    backbone: str | Backbone
    recipe: Recipe | None
    epochs: int | None
    device: str

    def network(self, name: str, method: Method, backbone: Architecture) -> NetworkPredictor:
        if BACKBONES.get(backbone.name, backbone) is not backbone:
            raise InputError(f"'{backbone.name}' is the name of a built-in backbone. Give yours another.")
        backbone = replace(backbone, recipe=self.recipe or backbone.recipe)
        return NetworkPredictor(name, method, backbone, self.epochs or backbone.recipe.epochs, self.device)


def predictors_for(methods: Sequence[MethodLike], options: NetworkOptions, grid: Grid | None = None) -> list[Predictor]:
    if options.epochs is not None and options.epochs < 1:
        raise InputError(f"--epochs must be 1 or more, not {options.epochs}.")
    found: dict[str, tuple[Predictor, bool]] = {}
    for item in methods:
        by_name = isinstance(item[0] if isinstance(item, tuple) else item, str)
        for predictor in _meant_by(item, options):
            name = predictor.name
            earlier, earlier_by_name = found.setdefault(name, (predictor, by_name))
            repeated = earlier is not predictor and not (by_name and earlier_by_name)
            if not isinstance(name, str) or not name.strip() or repeated:
                raise InputError(f"The method name '{name}' is empty or taken. Give each method its own.")
    if not found:
        raise InputError("No method was given. Pass --methods, such as baseline,gaba.")
    _refuse_namesakes([options.backbone, *(item[1] for item in methods if isinstance(item, tuple))])
    return with_grid([predictor for predictor, _ in found.values()], grid or {})


def _meant_by(item: MethodLike, options: NetworkOptions) -> list[Predictor]:
    if isinstance(item, str):
        name, settings = split_settings(item)
        return [with_settings(predictor, settings) for predictor in _named(name, options)]
    if isinstance(item, Method):
        return [options.network(item.name, item, as_architecture(options.backbone))]
    if isinstance(item, tuple):
        choice, backbone = item[0], as_architecture(item[1])
        methods = named(choice) if isinstance(choice, str) else [choice]
        return [options.network(f"{method.name}+{backbone.name}", method, backbone) for method in methods]
    if isinstance(item, type) or not isinstance(item, Predictor):
        raise InputError(
            f"A {type(item).__name__} is not a method. Give a scikit-learn regressor as Estimator(name, regressor), "
            "and a torch module as TorchModel(name, its_class). Anything else needs `name`, `settings()` and `fit()`."
        )
    if item.name in _RESERVED:
        raise InputError(f"The method name '{item.name}' is taken. Give yours another.")
    if isinstance(item, TorchModel):
        return [replace(item, device=options.device, epochs=options.epochs or item.epochs)]
    return [item if isinstance(item, Estimator) else UserPredictor(item)]


def _named(name: str, options: NetworkOptions) -> list[Predictor]:
    if name in OTHER_PREDICTORS:
        return [OTHER_PREDICTORS[name]]
    if name == WeibullRegression.name:
        return [WeibullRegression()]
    if name in _WINDOWED_BASELINES:
        return [options.network(name, SINGLE_TASK, _WINDOWED_BASELINES[name])]
    methods = named(name, others=(*OTHER_PREDICTORS, *_WINDOWED_BASELINES))
    return [options.network(method.name, method, as_architecture(options.backbone)) for method in methods]


def _refuse_namesakes(backbones: list[str | Backbone]) -> None:
    codes: dict[str, str] = {}
    for backbone in backbones:
        if isinstance(backbone, Backbone):
            code = fingerprint(backbone.trunk, backbone.width, backbone.window, backbone.recipe)
            if codes.setdefault(backbone.name, code) != code:
                raise InputError(f"Two different backbones are named '{backbone.name}'. Give each its own name.")
