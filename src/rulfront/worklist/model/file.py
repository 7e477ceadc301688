"""A model's file: the table description, the ensemble, its calibration and its policy, and no code."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from rulfront.features.usual import Usual
from rulfront.fleet.protocol import Protocol
from rulfront.ingest.layout import Layout
from rulfront.notices import Notice
from rulfront.predictors.contract import Fitted, Saved, prefixed, under
from rulfront.predictors.kinds import is_plain, restore
from rulfront.survival.calibration import Calibration
from rulfront.worklist.model import migrations

FORMAT = 3


class Card(BaseModel):
    """All of a model but its members and arrays. Times are in the fleet's own unit."""

    kind: Literal["model"] = "model"
    format: Literal[1, 2, 3]
    dataset: str
    method: str
    cap: float
    layout: Layout
    protocol: Protocol = Protocol()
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
    # The time between work lists.
    every: float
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
        return self.lead_time + self.every


@dataclass(frozen=True)
class LoadedModel:
    """A model, ready to predict. `usual` knows what readings were like in training.

    The `members` give the RUL. `curves` has the runs of each method whose own curves the calibration pools.
    """

    card: Card
    members: list[Fitted]
    curves: list[list[Fitted]]
    calibration: Calibration
    usual: Usual

    @property
    def predictors(self) -> list[Fitted]:
        return [*self.members, *chain(*self.curves)]

    @property
    def is_plain(self) -> bool:
        """Whether it forecasts with this package's NumPy code alone."""
        return all(map(is_plain, self.predictors))


def to_file(
    card: Card, members: list[Saved], curves: list[list[Saved]], calibration: Calibration, usual: Usual
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Runs that are among the members too are saved once."""
    arrays = prefixed("calibration.", calibration.to_arrays()) | usual.to_arrays("usual.")

    def described(prefix: str, runs: list[Saved]) -> list[dict[str, Any]]:
        for position, run in enumerate(runs):
            arrays.update(prefixed(f"{prefix}.{position}.", run.arrays))
        return [{"kind": run.kind, "about": run.about} for run in runs]

    about = card.model_dump(mode="json") | {"members": described("member", members)}
    about["curves"] = [None if runs is members else described(f"curve.{i}", runs) for i, runs in enumerate(curves)]
    return arrays, about


def from_file(arrays: dict[str, np.ndarray], about: dict[str, Any], own: Sequence[Any]) -> LoadedModel:
    if about["format"] < FORMAT:
        arrays, about, calibration = migrations.upgraded(arrays, about)
    else:
        calibration = Calibration.from_arrays(under("calibration.", arrays), about["imagined"] or about["failures"])
    card = Card.model_validate(about)

    def restored(prefix: str, runs: list[dict[str, Any]]) -> list[Fitted]:
        return [restore(Saved(**run, arrays=under(f"{prefix}.{i}.", arrays)), own) for i, run in enumerate(runs)]

    members = restored("member", about["members"])
    curves = [members if runs is None else restored(f"curve.{i}", runs) for i, runs in enumerate(about["curves"])]
    return LoadedModel(card, members, curves, calibration, Usual.from_arrays(arrays, "usual."))
