"""The saved model: one file with the table description, the ensemble, its calibration and its policy."""

from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, ValidationError

from rulfront.decision.calibration import Calibration
from rulfront.errors import InputError
from rulfront.files import PathLike
from rulfront.format1.runs import saved_network
from rulfront.metrics import Scale
from rulfront.predictors.neural.backbones import Backbone
from rulfront.predictors.neural.encoder import Encoder
from rulfront.predictors.neural.fitted import FittedNetwork
from rulfront.readers.layout import Layout
from rulfront.readers.sources import Data
from rulfront.store.arrays import Damaged, check_format, read_arrays, write_arrays
from rulfront.tables.read import TableLike

FORMAT = 1


class Card(BaseModel):
    """All of a model but its arrays. Times are in the fleet's own unit."""

    kind: Literal["model"] = "model"
    format: Literal[1] = 1
    dataset: str
    method: str
    nasa_weight: float
    backbone: str
    distribution: bool
    members: int
    cap: float
    layout: Layout
    failures: int
    oldest: float
    usual_step: float
    lead_time: float
    policy: dict[str, Any] | None
    validation: dict[str, float]
    runner_up: str | None
    runner_up_within_noise: bool | None
    explanation: list[str]


class Model:
    """A chosen model, from `select` or `load_model`. It needs neither its study nor the training data."""

    def __init__(self, card: Card, arrays: dict[str, np.ndarray], backbone: Backbone | None = None) -> None:
        self._card, self._arrays, self._scale = card, arrays, Scale(card.cap)
        self._calibration = Calibration(arrays["knots"], arrays["quantiles"], card.failures)
        self._members = [self._member(f"{i}.", backbone) for i in range(card.members)]

    def __repr__(self) -> str:
        return "\n".join(self._card.explanation)

    def to_dict(self) -> dict[str, Any]:
        """The choice, the reasons for it and the policy, as `rulfront select --json` prints them."""
        names = "dataset method cap lead_time validation runner_up runner_up_within_noise policy explanation"
        return self._card.model_dump(mode="json", include=set(names.split()))

    def save(self, path: PathLike) -> None:
        """Write the model. An existing file is replaced only if it is a model too."""
        if Path(path).exists():
            try:
                is_model = read_arrays(path)[1].get("kind") == "model"
            except Damaged:
                is_model = False
            if not is_model:
                raise InputError(f"{path}: this exists and is not a rulfront model. Remove it, or choose another path.")
        write_arrays(path, self._arrays, self._card.model_dump(mode="json"))

    def predict(
        self,
        data: Data,
        *,
        history: bool = False,
        horizon: float | None = None,
        level: float = 0.9,
        events: TableLike | None = None,
    ) -> pd.DataFrame:
        """The work list, most urgent first. Notices about the data as a whole are in its `attrs["notices"]`."""
        from rulfront.decision.work_list import work_list

        return work_list(self, data, history, horizon, level, events)

    def export(self, path: PathLike, *, level: float = 0.9) -> None:
        """Write one ONNX file, once it has been checked against this model. Needs the `onnx` extra."""
        from rulfront.decision.export import export

        export(self, path, level)

    def _member(self, prefix: str, backbone: Backbone | None) -> FittedNetwork:
        card = self._card
        arrays = {name.removeprefix(prefix): value for name, value in self._arrays.items() if name.startswith(prefix)}
        saved = saved_network(arrays, card.backbone, card.distribution, card.cap, card.nasa_weight)
        return FittedNetwork.restore(saved, Encoder, backbone)


def load_model(path: PathLike, *, backbone: Backbone | None = None) -> Model:
    """Open a saved model. No code is stored in it, so one with a backbone of your own needs that `backbone`."""
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such model file. Make one with `rulfront select STUDY -o MODEL`.")
    try:
        arrays, about = read_arrays(path)
    except Damaged as error:
        raise Damaged(f"{error} Copy it again, or repeat `rulfront select`.") from error
    check_format(path, about.get("format"), FORMAT)
    try:
        return Model(Card.model_validate(about), arrays, backbone)
    except (ValidationError, KeyError) as error:
        raise Damaged(f"{path}: this is not a rulfront model. Make one with `rulfront select`.") from error
