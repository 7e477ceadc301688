"""Write a model as one ONNX file, and keep it only if it agrees with the Python model."""

import io
import json
import logging
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from rulfront.errors import InputError
from rulfront.features.scan import Scan
from rulfront.files import FileKind, PathLike, write_atomic
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import fleet_histories
from rulfront.fleet.unit import Unit
from rulfront.ingest.layout import Layout
from rulfront.ingest.lives.steps import step_numbers
from rulfront.metrics import Scale
from rulfront.predictors.age import FittedAge
from rulfront.predictors.neural.fitted import FittedNetwork
from rulfront.predictors.trees import FittedTrees
from rulfront.survival.calibration import check_level
from rulfront.worklist.forecasting import forecast
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.onnx.ensemble import Graph, shortest_with_age
from rulfront.worklist.onnx.members import has_graph

OUTPUTS = ["rul", "rul_low", "rul_high"]
# An ONNX file ends with its metadata.
_EXPORT = FileKind("a model that rulfront exported", rb"(?s)\n\x07columns\x12.*\n\ttime_unit\x12", at_end=True)
_TOLERANCE_CYCLES = 0.01


def export(model: LoadedModel, path: PathLike, level: float) -> None:
    try:
        import onnx
        import onnxruntime
        import onnxscript  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"Export needs {error.name}. Install rulfront with its extra: pip install '.[onnx]'."
        ) from error
    check_level(level)
    _EXPORT.guard(path)
    card, rng = model.card, np.random.default_rng(0)
    small = all(isinstance(member, FittedNetwork | FittedTrees | FittedAge) for member in model.members)
    instead = "Use `rulfront predict`."
    if card.best_exportable not in (None, card.method):
        instead = f"Use `rulfront predict`, or select --method {card.best_exportable}, the best that can be exported."
    if not all(map(has_graph, model.predictors)):
        raise InputError(f"{card.method} is an estimator or predictor of your own, which cannot be exported. {instead}")
    try:
        proto = _converted(Graph(model, level).eval(), _trial(model, 50, 0, rng), small=small)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise InputError(f"PyTorch cannot export this backbone ({cause}). {instead}") from error
    about = {
        "columns": json.dumps(_columns(card.layout)),
        "offsets": json.dumps(card.layout.offsets),
        "time_unit": card.layout.time_unit,
        "cap": f"{card.cap:g}",
        "level": f"{level:g}",
        "method": card.method,
    }
    onnx.helper.set_model_props(proto, about)
    content = proto.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    for length, entry in ((1, 0), (2, 0), (37, 0), (150, 0), (500, 0), (20, card.cap), (90, card.cap)):
        trial = _trial(model, length, entry, rng)
        gap = np.abs(np.ravel(session.run(OUTPUTS, trial)) - _expected(model, trial, level)).max()
        if not gap <= _TOLERANCE_CYCLES * Scale(card.cap).cycle:
            raise InputError(
                f"{path}: not written, as the export differs from the model by {gap:.3g} on a history of {length} "
                f"rows. {instead} A newer torch and onnxscript may also mend it."
            )
    write_atomic(path, content)


def _columns(layout: Layout) -> list[str]:
    """The graph's inputs. It finds the extremes itself."""
    return [name for name in (*layout.setting_names, *layout.sensors) if name not in layout.extremes]


def _converted(graph: Graph, example: dict[str, np.ndarray], *, small: bool) -> Any:
    """PyTorch's present exporter takes many minutes over a blend's thousands of steps, and its older tracer seconds."""
    import onnx

    inputs, names = tuple(map(torch.from_numpy, example.values())), list(example)
    # The exporters log and warn about their own internals, such as the absence of torchvision.
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            export = partial(torch.onnx.export, graph, inputs, input_names=names, output_names=OUTPUTS, verbose=False)
            if small:
                program: Any = export(dynamic_shapes=({0: "steps"}, {0: "steps"}), external_data=False)
                proto = program.model_proto
            else:
                file: Any = io.BytesIO()
                export(file, dynamic_axes={name: {0: "steps"} for name in names}, dynamo=False, opset_version=18)
                proto = onnx.load_from_string(file.getvalue())
    finally:
        logging.disable(logging.NOTSET)
    # These hold stack traces, with the paths of the machine that made the file.
    for node in proto.graph.node:
        node.ClearField("metadata_props")
    return proto


def _trial(model: LoadedModel, length: int, entry: float, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """A made-up history, with wear, uneven steps and gaps, in the range of the training data."""
    fitted, layout = model.usual.normaliser, model.card.layout
    k = len(fitted.held)
    condition = rng.integers(len(fitted.places), size=length)
    settings = fitted.places[condition, :k] + fitted.reach * rng.uniform(-0.3, 0.3, (length, k))
    wear = np.outer(np.linspace(0, 1, length) ** 3, rng.normal(0, 1.5, fitted.mean.shape[1]))
    z = wear + rng.normal(0, 0.5, wear.shape)
    sensors = fitted.readings_at(settings, condition, z)
    readings = np.c_[fitted.centre[:k] + settings / np.where(fitted.factor > 0, fitted.factor, np.inf)[:k], sensors]
    readings[rng.random(readings.shape) < np.r_[np.full(k, 0.02), np.full(sensors.shape[1], 0.1)]] = np.nan
    age = entry + np.cumsum(rng.uniform(0.3, 1.2, length)) * (layout.step / 2 or Scale(model.card.cap).cycle)
    is_input = np.isin([*layout.setting_names, *layout.sensors], _columns(layout))
    return {"readings": np.ascontiguousarray(readings[:, is_input], np.float32), "age": age}


def _expected(model: LoadedModel, trial: dict[str, np.ndarray], level: float) -> np.ndarray:
    layout, age, values = model.card.layout, trial["age"], trial["readings"]
    if layout.step:
        number = step_numbers(age - age[0], layout.step)
        steps = pd.DataFrame(values, dtype=float, columns=_columns(layout)).groupby(number)
        means = steps.mean()
        extremes = [(steps.max() - means)[list(layout.peaks)], (means - steps.min())[list(layout.dips)]]
        means[list(layout.extremes)] = np.hstack(extremes)
        values = means[[*layout.setting_names, *layout.sensors]].to_numpy()
        age = pd.Series(age).groupby(number).max().to_numpy()
    k = len(layout.setting_names)
    unit = Unit("trial", age, values[:, k:], values[:, :k], age_known=age[-1] - age[0] >= shortest_with_age(layout))
    fleet = Fleet([unit], layout.sensors, layout.setting_names)
    curves, _ = forecast(model, Scan(fleet), {}, fleet.lasts)
    history = fleet_histories(fleet, model.card.cap)[-1:]
    known_age = np.where(unit.age_known, age[-1:], np.nan)
    return np.concatenate([curves.rul, *model.calibration.interval(curves, history, known_age, level)])
