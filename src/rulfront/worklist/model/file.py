"""A model's file: the table description, the ensemble, its calibration and its policy, and no code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from rulfront.features.usual import Usual
from rulfront.ingest.layout import Layout
from rulfront.notices import Notice, notice
from rulfront.predictors.contract import Fitted, Saved, prefixed, under
from rulfront.predictors.kinds import is_plain, restore
from rulfront.survival.calibration import Calibrated, Calibration
from rulfront.worklist.model import format_1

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
    # Where there were too few failures: the number of units whose simulated outcomes calibrate the model instead.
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
        return all(map(is_plain, self.members))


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
        saved = format_1.members(arrays, about)
        usual = Usual.from_arrays(arrays, "0.encoder.")
        calibration = format_1.QuantileCalibration(arrays["knots"], arrays["quantiles"], card.failures)
    else:
        saved = [Saved(**member, arrays=under(f"member.{i}.", arrays)) for i, member in enumerate(about["members"])]
        usual = Usual.from_arrays(arrays, "usual.")
        calibration = Calibration.from_arrays(under("calibration.", arrays), card.cap, card.imagined or card.failures)
    return LoadedModel(card, [restore(member, own) for member in saved], calibration, usual)
