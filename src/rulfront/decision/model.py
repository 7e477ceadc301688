"""The chosen model, as users hold it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from rulfront.decision.model_file import FORMAT, from_file
from rulfront.decision.work_list import work_list
from rulfront.errors import InputError
from rulfront.files import PathLike
from rulfront.readers.sources import Data
from rulfront.store.arrays import Damaged, check_format, read_arrays, write_arrays
from rulfront.tables.read import TableLike

if TYPE_CHECKING:
    from rulfront.predictors.neural.backbones import Backbone

_SHOWN = "dataset method cap lead_time validation weibull runner_up runner_up_within_noise policy explanation notices"


class Model:
    """A chosen model, from `select` or `load_model`. It needs neither its study nor the training data."""

    def __init__(self, arrays: dict[str, np.ndarray], about: dict[str, Any], backbone: "Backbone | None") -> None:
        # The file's content is kept as it came, so that a model of any format is saved again unchanged.
        self._arrays, self._about = arrays, about
        self._served = from_file(arrays, about, backbone)

    def __repr__(self) -> str:
        card = self._served.card
        return "\n".join([*card.explanation, *(f"Warning: {found}" for found in card.notices)])

    def to_dict(self) -> dict[str, Any]:
        """The choice, the reasons for it, the policy and the warnings, as `rulfront select --json` prints them."""
        card = self._served.card
        return card.model_dump(mode="json", include=set(_SHOWN.split())) | {"warnings": list(map(str, card.notices))}

    def save(self, path: PathLike) -> None:
        """Write the model. An existing file is replaced only if it is a model too."""
        if Path(path).exists():
            try:
                is_model = read_arrays(path)[1].get("kind") == "model"
            except Damaged:
                is_model = False
            if not is_model:
                raise InputError(f"{path}: this exists and is not a rulfront model. Remove it, or choose another path.")
        write_arrays(path, self._arrays, self._about)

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
        return work_list(self._served, data, history, horizon, level, events)

    def export(self, path: PathLike, *, level: float = 0.9) -> None:
        """Write one ONNX file, once it has been checked against this model. Needs the `onnx` extra."""
        from rulfront.decision.export import export

        export(self._served, path, level)


def load_model(path: PathLike, *, backbone: "Backbone | None" = None) -> Model:
    """Open a saved model. No code is stored in it, so one with a backbone of your own needs that `backbone`."""
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such model file. Make one with `rulfront select STUDY -o MODEL`.")
    try:
        arrays, about = read_arrays(path)
    except Damaged as error:
        raise Damaged(f"{error} Copy it again, or repeat `rulfront select`.") from error
    check_format(path, about.get("format"), FORMAT)
    try:
        return Model(arrays, about, backbone)
    except (ValidationError, KeyError) as error:
        raise Damaged(f"{path}: this is not a rulfront model. Make one with `rulfront select`.") from error
