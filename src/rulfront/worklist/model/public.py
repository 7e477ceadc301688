"""The chosen model, as users hold it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from rulfront.array_files import Damaged, check_format, read_arrays, write_arrays
from rulfront.datasets.sources import Data, is_table, named_fleet
from rulfront.errors import InputError
from rulfront.executors import executor_for
from rulfront.files import FileKind, PathLike
from rulfront.ingest.as_of import Moment, on_layouts_clock
from rulfront.ingest.config import chosen_options
from rulfront.ingest.current import Current, LatestLives, with_newer_options
from rulfront.ingest.options import FOR_PREDICT
from rulfront.ingest.parsing import Parsing
from rulfront.ingest.readings import read_readings
from rulfront.notices import ask, asking_first
from rulfront.phrases import listing
from rulfront.tables.read import source_name
from rulfront.worklist.assessment import PredictOptions, assess
from rulfront.worklist.feed import as_of_today
from rulfront.worklist.model.file import FORMAT, LoadedModel, from_file
from rulfront.worklist.states import Detail, LifeStates, advanced
from rulfront.worklist.table import work_list
from rulfront.worklist.tracking import states_of

if TYPE_CHECKING:
    from rulfront.predictors.neural.backbones import Backbone

# The description at the head of the file says so, and that survives most damage.
MODEL_FILE = FileKind("a rulfront model", rb'(?s)\A.{8}\{"__metadata__".*\\"kind\\": \\"model\\"')
_SHOWN = "dataset method cap lead_time validation weibull runner_up runner_up_within_noise policy explanation notices"


class Model:
    """A chosen model, from `select` or `load_model`. It needs neither its study nor the training data."""

    def __init__(self, arrays: dict[str, np.ndarray], about: dict[str, Any], own: Sequence[Any]) -> None:
        # The file's content is kept as it came, so that a model of any format is saved again unchanged.
        self._arrays, self._about = arrays, about
        self._loaded = from_file(arrays, about, own)

    def __repr__(self) -> str:
        card = self._loaded.card
        return "\n".join([*card.explanation, *(f"Warning: {found}" for found in card.notices)])

    def to_dict(self) -> dict[str, Any]:
        """The choice, the reasons for it, the policy and the warnings, as `rulfront select --json` prints them."""
        card = self._loaded.card
        return card.model_dump(mode="json", include=set(_SHOWN.split())) | {"warnings": list(map(str, card.notices))}

    def save(self, path: PathLike) -> None:
        """Write the model. An existing file is replaced only if it is a model too."""
        MODEL_FILE.guard(path)
        write_arrays(path, self._arrays, self._about)

    def predict(
        self,
        data: Data | None = None,
        *,
        history: bool = False,
        horizon: float | None = None,
        level: float = 0.9,
        as_of: Moment | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        **table_options: Any,
    ) -> pd.DataFrame:
        """The work list, most urgent first. Its `attrs` hold the "notices", and a "summary" of spares.

        `table_options` are those of `rulfront predict`: newer logs, assets and alarms, and how cells are written. Of a
        `config` file, only the data and these count. The model says the rest.
        """
        model, asked = self._loaded, PredictOptions(history, horizon, level, jobs)
        asked.horizon_for(model.card)
        offered = ["config", *FOR_PREDICT]
        if others := sorted(table_options.keys() - offered):
            raise InputError(f"{listing(others)} is not an option of predict. Choose from {listing(offered, 30)}.")
        source, options = chosen_options(data, table_options)
        layout, detail = with_newer_options(model.card.layout, options), Detail.EVERY_STEP if history else Detail.LATEST
        with executor_for(scheduler) as executor:
            if is_table(source):
                cut = None if as_of is None else on_layouts_clock(as_of, layout, source_name(source))
                with (
                    read_readings(source, Parsing(layout, cut, for_lists=True), executor) as readings,
                    asking_first(readings.coverage.notices, layout.confirmed),
                ):
                    lives = LatestLives(readings, layout, options)
                    states = states_of(model, lives, detail, executor)
                ask(lives.current.notices, layout.confirmed)
                current = as_of_today(lives.current, readings.coverage.last, model.card, layout)
            elif as_of is None:
                fleet, notices = named_fleet(source, layout)
                current = Current(notices, layout.assets)
                states = LifeStates.concatenate(advanced(model, [fleet], detail, executor))
            else:
                raise InputError("--as-of needs a table with a calendar. Give the table itself, or leave --as-of out.")
        return work_list(model, assess(model, states, current, asked), current, asked)

    def export(self, path: PathLike, *, level: float = 0.9) -> None:
        """Write one ONNX file, once it has been checked against this model. Needs the `onnx` extra."""
        from rulfront.worklist.onnx.export import export

        if self._loaded.card.layout.life_table:
            raise InputError("A life table's model reads no sensors, so there is nothing to export. Use `predict`.")
        export(self._loaded, path, level)


def loaded(model: Model) -> LoadedModel:
    """What is inside it, for the package's own use."""
    return model._loaded


def load_model(path: PathLike, *, backbone: "Backbone | None" = None, models: Sequence[Any] = ()) -> Model:
    """Open a saved model. No code is stored in it, so give your own `backbone` or `models` again if it has any."""
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such model file. Make one with `rulfront select STUDY -o MODEL`.")
    try:
        arrays, about = read_arrays(path)
    except Damaged as error:
        raise Damaged(f"{error} Copy it again, or remove it and repeat `rulfront select`.") from error
    check_format(path, about.get("format"), FORMAT)
    try:
        return Model(arrays, about, [backbone, *models])
    except (ValidationError, KeyError) as error:
        raise Damaged(f"{path}: this is not a rulfront model. Make one with `rulfront select`.") from error
