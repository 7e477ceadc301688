"""Restore a saved predictor by its kind. A new predictor is entered here, and in study/methods.py."""

from collections.abc import Callable, Sequence
from typing import Any

from rulfront.errors import InputError
from rulfront.predictors.age import FittedAge
from rulfront.predictors.blend import FittedBlend, leaves
from rulfront.predictors.contract import Fitted, Saved
from rulfront.predictors.degradation import FittedDegradation
from rulfront.predictors.forest import FittedForest
from rulfront.predictors.kernel import FittedKernel
from rulfront.predictors.neural.encoder import ClippingEncoder, Encoder
from rulfront.predictors.neural.fitted import FittedNetwork
from rulfront.predictors.neural.format_1 import ReleasedEncoder
from rulfront.predictors.neural.life import LifeWeights
from rulfront.predictors.similarity import FittedSimilarity
from rulfront.predictors.trees import FittedTrees
from rulfront.predictors.wear import FittedWear
from rulfront.predictors.weibull import FittedWeibull

_RESTORERS: dict[str, Callable[[Saved], Fitted]] = {
    FittedAge.kind: FittedAge.restore,
    FittedWeibull.kind: FittedWeibull.restore,
    FittedTrees.kind: FittedTrees.restore,
    "trees/1": FittedTrees.restore_version_1,
    FittedWear.kind: FittedWear.restore,
    FittedForest.kind: FittedForest.restore,
    FittedKernel.kind: FittedKernel.restore,
    FittedSimilarity.kind: FittedSimilarity.restore,
    FittedDegradation.kind: FittedDegradation.restore,
}
_ENCODERS = {encoder.KIND: encoder for encoder in (Encoder, ClippingEncoder, ReleasedEncoder)}


def restore(saved: Saved, own: Sequence[Any] = ()) -> Fitted:
    """The fitted predictor of this kind. `own` are the user's models and backbones, as files hold no code."""
    if saved.kind in _RESTORERS:
        return _RESTORERS[saved.kind](saved)
    if saved.kind == FittedBlend.kind:
        return FittedBlend.restore(saved, lambda part: restore(part, own))
    if saved.kind in _ENCODERS:
        return FittedNetwork.restore(saved, _ENCODERS[saved.kind], own)
    # Only these kinds load torch.
    from rulfront.predictors.estimator import FittedEstimator
    from rulfront.predictors.neural.own_module import FittedModule
    from rulfront.predictors.user_predictor import FittedUserPredictor

    users: dict[str, Any] = {
        FittedEstimator.kind: FittedEstimator,
        FittedUserPredictor.kind: FittedUserPredictor,
        FittedModule.KIND: FittedModule,
    }
    if saved.kind not in users:
        raise InputError(f"This rulfront does not know predictors of the kind '{saved.kind}'. Upgrade rulfront.")
    return users[saved.kind].rebuild(saved, own)


def is_plain(member: Fitted) -> bool:
    """Whether it forecasts with this package's own array code alone."""
    return all(
        leaf.kind in _RESTORERS or isinstance(getattr(leaf, "network", None), LifeWeights) for _, leaf in leaves(member)
    )
