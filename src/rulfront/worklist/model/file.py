"""A model's file: the table description, the ensemble, its calibration and its policy, and no code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from rulfront.errors import InputError
from rulfront.features.usual import Usual
from rulfront.format1 import model as format1
from rulfront.format1.encoder import ReleasedEncoder
from rulfront.ingest.layout import Layout
from rulfront.notices import Notice, notice
from rulfront.predictors.age import FittedAge
from rulfront.predictors.blend import FittedBlend
from rulfront.predictors.contract import Fitted, Saved, prefixed, under
from rulfront.predictors.degradation import FittedDegradation
from rulfront.predictors.forest import FittedForest
from rulfront.predictors.kernel import FittedKernel
from rulfront.predictors.neural.encoder import ClippingEncoder, Encoder
from rulfront.predictors.neural.fitted import FittedNetwork
from rulfront.predictors.neural.life import LifeWeights
from rulfront.predictors.similarity import FittedSimilarity
from rulfront.predictors.trees import FittedTrees
from rulfront.survival.calibration import Calibrated, Calibration

FORMAT = 2
_RESTORERS: dict[str, Callable[[Saved], Fitted]] = {
    FittedAge.kind: FittedAge.restore,
    FittedTrees.kind: FittedTrees.restore,
    FittedForest.kind: FittedForest.restore,
    FittedKernel.kind: FittedKernel.restore,
    FittedSimilarity.kind: FittedSimilarity.restore,
    FittedDegradation.kind: FittedDegradation.restore,
}
_ENCODERS = {encoder.KIND: encoder for encoder in (Encoder, ClippingEncoder, ReleasedEncoder)}


class Card(BaseModel):
    """All of a model but its members and arrays. Times are in the fleet's own unit."""

    kind: Literal["model"] = "model"
    format: Literal[1, 2]
    dataset: str
    method: str
    cap: float
    layout: Layout
    failures: int
    # Where there were too few failures: the number of units whose imagined endings calibrate the model instead.
    imagined: int = 0
    oldest: float
    # The age that nine tenths of the training steps were under; None where ages were unknown.
    seldom_older: float | None = None
    usual_step: float
    trained_from_new: bool = True
    trained_with_ages: bool = True
    # The time of the last reading that it learned from, on a shared clock.
    trained_until: float | None = None
    # The hash of the training units.
    trained_on: str = ""
    lead_time: float
    # The time between work lists, where that is longer than between readings.
    every: float = 0.0
    policy: dict[str, Any] | None
    validation: dict[str, float]
    weibull: dict[str, list[float | None]] | None = None
    runner_up: str | None
    runner_up_within_noise: bool | None
    # The sensors without which a forecast says little.
    relies_on: list[str] = []
    # The most accurate candidate that holds no backbone of the user's own, which PyTorch may be unable to export.
    best_exportable: str | None = None
    explanation: list[str]
    # The cautions of the study and of the choice.
    notices: list[Notice] = []

    @property
    def notice_needed(self) -> float:
        """An order that is not placed now can be carried out no sooner than this."""
        return self.lead_time + max(self.usual_step, self.every)


@dataclass(frozen=True)
class LoadedModel:
    """A model, ready to predict. `usual` knows what readings were like in training."""

    card: Card
    members: list[Fitted]
    calibration: Calibrated
    usual: Usual

    @property
    def is_plain(self) -> bool:
        """Whether it forecasts with this package's NumPy code alone."""
        return all(map(_is_plain, self.members))


def _is_plain(member: Fitted) -> bool:
    if isinstance(member, FittedBlend):
        return all(_is_plain(part.fitted) for part in member.parts)
    return member.kind in _RESTORERS or (isinstance(member, FittedNetwork) and isinstance(member.network, LifeWeights))


def to_file(
    card: Card, members: list[Saved], calibration: Calibration, usual: Usual
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    arrays = prefixed("calibration.", calibration.to_arrays()) | usual.to_arrays("usual.")
    for position, member in enumerate(members):
        arrays |= prefixed(f"member.{position}.", member.arrays)
    described = [{"kind": member.kind, "about": member.about} for member in members]
    return arrays, card.model_dump(mode="json") | {"members": described}


def from_file(arrays: dict[str, np.ndarray], about: dict[str, Any], own: Sequence[Any]) -> LoadedModel:
    card = Card.model_validate(about)
    calibration: Calibrated
    if card.format == 1:
        card = card.model_copy(update={"notices": [notice("format-1-model")]})
        saved, usual = format1.members(arrays, about), Usual.from_arrays(arrays, "0.encoder.")
        calibration = format1.ReleasedCalibration(arrays["knots"], arrays["quantiles"], card.failures)
    else:
        saved = [Saved(**member, arrays=under(f"member.{i}.", arrays)) for i, member in enumerate(about["members"])]
        usual = Usual.from_arrays(arrays, "usual.")
        calibration = Calibration.from_arrays(under("calibration.", arrays), card.cap, card.imagined or card.failures)
    return LoadedModel(card, [restore(member, own) for member in saved], calibration, usual)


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
