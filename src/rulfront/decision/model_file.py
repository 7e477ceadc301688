"""A model's file: the table description, the ensemble, its calibration and its policy, and no code."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import BaseModel

from rulfront.decision.calibration import Calibrated, Calibration
from rulfront.errors import InputError
from rulfront.features.normaliser import Normaliser
from rulfront.format1 import model as format1
from rulfront.notices import Notice, notice
from rulfront.predictors.age import FittedAge
from rulfront.predictors.contract import Fitted, Saved
from rulfront.predictors.trees import FittedTrees
from rulfront.readers.layout import Layout
from rulfront.store.arrays import prefixed, under

if TYPE_CHECKING:
    from rulfront.predictors.neural.backbones import Backbone

FORMAT = 2


class Card(BaseModel):
    """All of a model but its members and arrays. Times are in the fleet's own unit."""

    kind: Literal["model"] = "model"
    format: Literal[1, 2]
    dataset: str
    method: str
    cap: float
    layout: Layout
    failures: int
    oldest: float
    # The age that nine tenths of the training steps were under; None where ages were unknown.
    seldom_older: float | None = None
    usual_step: float
    trained_from_new: bool = True
    trained_with_ages: bool = True
    lead_time: float
    policy: dict[str, Any] | None
    validation: dict[str, float]
    weibull: dict[str, list[float | None]] | None = None
    runner_up: str | None
    runner_up_within_noise: bool | None
    explanation: list[str]
    # The cautions of the study and of the choice.
    notices: list[Notice] = []


@dataclass(frozen=True)
class Served:
    """A model, ready to predict. `usual` knows what readings were like in training."""

    card: Card
    members: list[Fitted]
    calibration: Calibrated
    usual: Normaliser


def to_file(
    card: Card, members: list[Saved], calibration: Calibration, usual: Normaliser
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    arrays = prefixed("calibration.", calibration.to_arrays()) | usual.to_arrays("usual.")
    for position, member in enumerate(members):
        arrays |= prefixed(f"member.{position}.", member.arrays)
    described = [{"kind": member.kind, "about": member.about} for member in members]
    return arrays, card.model_dump(mode="json") | {"members": described}


def from_file(arrays: dict[str, np.ndarray], about: dict[str, Any], backbone: "Backbone | None") -> Served:
    card = Card.model_validate(about)
    calibration: Calibrated
    if card.format == 1:
        card = card.model_copy(update={"notices": [notice("format-1-model")]})
        saved, usual = format1.members(arrays, about), Normaliser.from_arrays(arrays, "0.encoder.")
        calibration = format1.ReleasedCalibration(arrays["knots"], arrays["quantiles"], card.failures)
    else:
        saved = [Saved(**member, arrays=under(f"member.{i}.", arrays)) for i, member in enumerate(about["members"])]
        usual = Normaliser.from_arrays(arrays, "usual.")
        calibration = Calibration.from_arrays(under("calibration.", arrays), card.cap, card.failures)
    return Served(card, [restore(member, backbone) for member in saved], calibration, usual)


def restore(saved: Saved, backbone: "Backbone | None" = None) -> Fitted:
    """The fitted predictor of this kind. Only a network loads torch."""
    if saved.kind == FittedAge.kind:
        return FittedAge.restore(saved)
    if saved.kind == FittedTrees.kind:
        return FittedTrees.restore(saved)
    from rulfront.format1.predictors import ReleasedEncoder
    from rulfront.predictors.neural.encoder import Encoder
    from rulfront.predictors.neural.fitted import FittedNetwork

    encoders = {encoder.KIND: encoder for encoder in (Encoder, ReleasedEncoder)}
    if saved.kind not in encoders:
        raise InputError(f"This rulfront does not know predictors of the kind '{saved.kind}'. Upgrade rulfront.")
    return FittedNetwork.restore(saved, encoders[saved.kind], backbone)
