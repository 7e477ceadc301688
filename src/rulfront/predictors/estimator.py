"""A scikit-learn regressor, as a predictor. It is saved with skops, which runs no code from the file."""

import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from rulfront.errors import CannotBeSaved, InputError
from rulfront.fleet.sampling import drawn
from rulfront.metrics import CAP, Scale
from rulfront.predictors.built_in import FeatureModel, FoldPredictor, TrainingFold
from rulfront.predictors.contract import CODE, Saved, State, given_again
from rulfront.predictors.fingerprint import fingerprint
from rulfront.predictors.forecast import Point, in_batches
from rulfront.predictors.neural.encoder import Encoder
from rulfront.predictors.neural.examples import training_data
from rulfront.predictors.neural.own_module import check_window, reading

_MOST_EXAMPLES = 50_000
_BATCH = 8192


@dataclass(frozen=True)
class Estimator(FoldPredictor["FittedEstimator"]):
    """Any scikit-learn regressor or pipeline, trained on a study's folds. Each run fits its own clone.

    With a `window` it sees that many steps of normalised settings and sensors, flattened. Without, it sees the summary
    of the whole history, and the age, that `life` gets. Labels are in cycles: time rescaled so that the cap is 125. A
    `random_state` of None becomes the run's seed.
    """

    name: str
    regressor: Any
    window: int | None = None

    def __post_init__(self) -> None:
        if isinstance(self.regressor, type) or not all(hasattr(self.regressor, n) for n in ("fit", "get_params")):
            raise InputError(
                f"{self.name}: give a scikit-learn regressor, such as Ridge(), and not {self.regressor!r}."
            )
        check_window(self.name, self.window)

    def settings(self) -> dict[str, Any]:
        plain = {k: v for k, v in self.regressor.get_params().items() if isinstance(v, bool | int | float | str | None)}
        about = {"window": self.window, "regressor": type(self.regressor).__name__}
        return plain | about | {f"{CODE} {self.name}": fingerprint(self.regressor)}

    def fit_fold(self, fold: TrainingFold) -> "FittedEstimator":
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        training, regressor = training_data(fold, reading(self.window)), clone(self.regressor)
        unseeded = [k for k, value in regressor.get_params().items() if k.endswith("random_state") and value is None]
        regressor.set_params(**dict.fromkeys(unseeded, training.seed))
        steps, labels, weights = training.labelled()
        chosen, options = np.arange(len(steps)), {"sample_weight": weights / weights.mean()}
        if len(steps) > _MOST_EXAMPLES or not has_fit_parameter(regressor, "sample_weight"):
            chosen, options = drawn(weights, min(len(steps), _MOST_EXAMPLES), fold.rng()), {}
        regressor.fit(_flattened(training.examples.inputs[steps[chosen]]), labels[chosen].astype(float), **options)
        return FittedEstimator(self.name, training.encoder, regressor, fold.cap)


@dataclass(frozen=True)
class FittedEstimator(FeatureModel[Point]):
    kind: ClassVar[str] = "estimator/1"

    name: str
    bank: Encoder
    regressor: Any
    cap: float

    @property
    def parameters(self) -> int:
        return sum(_fitted_sizes(self.regressor))

    def forecast(self, features: np.ndarray) -> Point:
        cycles = in_batches(lambda rows: np.ravel(self.regressor.predict(_flattened(rows))), features, _BATCH)
        return Point(cycles.clip(0, CAP) * self.bank.cycle)

    def state(self) -> State:
        import skops.io

        try:
            content = skops.io.dumps(self.regressor)
        except Exception as error:  # A user's regressor can hold anything.
            raise CannotBeSaved from error
        if any("<" in name for name in skops.io.get_untrusted_types(data=content)):
            raise CannotBeSaved("a lambda has no name to be found by")
        about = {
            "name": self.name,
            "window": self.bank.backbone.window,
            "cap": self.cap,
            "parameters": self.parameters,
        }
        return about, self.bank.arrays() | {"regressor": np.frombuffer(content, np.uint8)}

    @staticmethod
    def rebuild(saved: Saved, own: Sequence[Any]) -> "FittedEstimator":
        """Only scikit-learn's own classes are loaded, unless the user vouches for it by giving the Estimator again."""
        import skops.io

        name, cap, content = saved.about["name"], saved.about["cap"], saved.arrays["regressor"].tobytes()
        types = skops.io.get_untrusted_types(data=content)
        if not all(map(_is_scikit_learns, types)):
            given_again(name, own, Estimator)
        encoder = Encoder.restore(saved.arrays, reading(saved.about["window"]), Scale(cap).cycle)
        try:
            return FittedEstimator(name, encoder, skops.io.loads(content, trusted=types), cap)
        except (AttributeError, ImportError) as error:
            raise InputError(f"The estimator '{name}' needs code that cannot be found by its name: {error}.") from error


def _flattened(inputs: np.ndarray) -> np.ndarray:
    return inputs.reshape(len(inputs), -1).astype(float)


def _is_scikit_learns(name: str) -> bool:
    """A name inside the package is not enough: its modules import others."""
    module, _, member = name.rpartition(".")
    if not module.startswith("sklearn."):
        return False
    found = getattr(pkgutil.resolve_name(f"{module}:"), member, None)
    return isinstance(found, type) and found.__module__.startswith("sklearn.")


def _fitted_sizes(thing: Any, depth: int = 0) -> Iterator[int]:
    """The numbers in what fitting set: coefficients, weights, stored examples, and one for each node of a tree."""
    if hasattr(thing, "node_count"):
        yield thing.node_count
    elif isinstance(thing, np.ndarray | np.floating) and thing.dtype != object:
        yield thing.size
    elif isinstance(thing, list | tuple | np.ndarray):
        for part in thing:
            yield from _fitted_sizes(part, depth + 1)
    elif depth < 12:
        for name, value in getattr(thing, "__dict__", {}).items():
            if name.endswith("_") or name in ("steps", "nodes", "_predictors", "_fit_X"):
                yield from _fitted_sizes(value, depth + 1)
