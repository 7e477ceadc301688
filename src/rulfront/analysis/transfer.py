"""Score what was trained on one data set on another."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rulfront.datasets.sources import Data, load
from rulfront.errors import InputError, find_name
from rulfront.features.scan import Scan
from rulfront.files import PathLike
from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.fleet.weights import thinned, validation_weights
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.layout import Layout
from rulfront.metrics import Scale, typed_cap
from rulfront.phrases import listing
from rulfront.predictors.contract import WHY_UNSAVED, Fitted
from rulfront.predictors.kinds import restore
from rulfront.study.folder import Study
from rulfront.study.records import Steps
from rulfront.worklist.forecasting import forecast
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.model.public import Model, load_model, loaded

_HELD_OUT = "`rulfront front` on the study has their held-out scores."
# A method's name, a seed, and what gives its RULs at some steps of a fleet.
_Scored = tuple[str, int, Callable[[Fleet, np.ndarray], np.ndarray]]


def score(
    source: PathLike | Model,
    data: Data | None = None,
    *,
    dataset: str | None = None,
    methods: Sequence[str] | None = None,
    models: Sequence[object] = (),
    **options: Any,
) -> pd.DataFrame:
    """The predictions of a study's runs, or of a model, for other `data`: a table that `analyse` reads.

    They are for its test units if it has any, and else for every step with a known label. Nothing is fitted again, not
    even the normalisation. `dataset` says which of the study's data sets they were trained on, `models` are your own
    models and backbones, and `options` those of `load`.
    """
    target, inputs = load(data, **options), {}
    if isinstance(source, Model) or Path(source).is_file():
        model = loaded(source if isinstance(source, Model) else load_model(source, models=models))
        trained_on, layout, cap, protocol = model.card.dataset, model.card.layout, model.card.cap, model.card.protocol
        if target.test is None and target.train.digest() == model.card.trained_on:
            raise InputError(f"These are the units that the model was trained on. {_HELD_OUT}")
        scored: Iterator[_Scored] = iter([(model.card.method, 1, partial(_reported, model))])
    else:
        study = Study.open(source)
        trained_on = _trained_on(study, dataset, target)
        entry = study.manifest.datasets[trained_on]
        layout, cap, protocol = entry.layout, entry.cap, entry.protocol
        inputs = {name: ",".join(entry.inputs) for name, entry in study.manifest.methods.items()}
        scored = _runs(study, trained_on, methods, models)
    if options.get("cap") is not None and typed_cap(options["cap"]) not in (cap, np.inf):
        raise InputError(
            f"The forecasts reach {cap:g} {layout.time_unit}, and are scored at that cap. Leave out --cap."
        )

    fleet, steps, labels = _labelled(target, cap)
    early, late = target.protocol.nasa or protocol.constants(Scale(cap))
    is_capped = target.protocol.capped and (protocol.capped or options.get("cap") is not None)
    # A unit that is still running has a label only where that is known to be at the cap.
    is_capped |= target.test is None and not target.train.failed.all()
    scoring = {"cap": cap if is_capped else np.nan, "nasa_early": early, "nasa_late": late}
    fleet, parts = _as_trained(fleet, target.layout, layout), []
    for method, seed, ruls in scored:
        about = {"dataset": f"{trained_on} on {target.name}", "method": method, "seed": seed, "split": "test"}
        predicted = ruls(fleet, steps).astype(float)
        parts.append(
            pd.DataFrame(
                about | labels | {"rul_pred": predicted, "cap": scoring["cap"], "inputs": inputs.get(method, "")}
            )
        )
    if not parts:
        raise InputError(f"{source}: no run is finished and saved, so there is nothing to score.")
    return pd.concat(parts, ignore_index=True).assign(**scoring)


def _predicted(fitted: Fitted, fleet: Fleet, steps: np.ndarray) -> np.ndarray:
    return fitted.predict(fleet, steps).rul


def _reported(model: LoadedModel, fleet: Fleet, steps: np.ndarray) -> np.ndarray:
    """As a work list would give them."""
    return np.concatenate([forecast(model, Scan(lives), {}, own)[0].rul for lives, own in in_pieces(fleet, steps)])


def _trained_on(study: Study, dataset: str | None, target: Dataset) -> str:
    names = list(study.manifest.datasets)
    if dataset is None and len(names) > 1:
        raise InputError(f"{study.path} holds {listing(names)}. Say which the models were trained on with --dataset.")
    name = find_name(dataset or names[0], names, "data set")
    if seen := _seen_in_training(study.steps(name, "validation"), target.train) if target.test is None else []:
        raise InputError(
            f"The data holds units that {name} was trained on: {listing(seen, 3)}. Leave them out. {_HELD_OUT}"
        )
    return name


def _seen_in_training(steps: Steps, fleet: Fleet) -> list[str]:
    """Failed units with the same id and life as in training. Two fleets that both count from 1 seldom agree so."""
    lasts = np.cumsum(np.bincount(steps.unit)) - 1
    lives = dict(zip(np.array(steps.ids)[steps.failed], (steps.age + steps.rul)[lasts][steps.failed], strict=True))
    namesakes = [unit for unit in fleet.units if unit.failed and unit.id in lives]
    same = [unit.id for unit in namesakes if np.isclose(unit.end, lives[unit.id])]
    return same if len(same) > len(namesakes) / 2 else []


def _runs(study: Study, dataset: str, methods: Sequence[str] | None, own: Sequence[object]) -> Iterator[_Scored]:
    names = list(study.manifest.methods)
    for method in [find_name(name, names, "method") for name in methods] if methods else names:
        for seed in study.manifest.seeds(method):
            run = study.run(dataset, method, seed)
            if run is None or run.failure:
                continue
            if run.served is None:
                raise InputError(f"{method} was not saved: {WHY_UNSAVED}. Name others in --methods.")
            yield method, seed, partial(_predicted, restore(run.served, own))


def _labelled(target: Dataset, cap: float) -> tuple[Fleet, np.ndarray, dict[str, np.ndarray]]:
    """The units, the steps to score, and those steps' columns."""
    if target.test is not None:
        fleet, steps, true = target.test, target.problem.test_steps, target.test_rul
        weights = target.test_weights
    elif target.train.failed.any():
        fleet, weights = target.train, thinned(validation_weights(target.train, cap), target.train, cap)
        steps = np.flatnonzero(weights)
        true, weights = fleet.remaining[steps], weights[steps]
    else:
        raise InputError(f"{target.name}: no unit has failed, so there is nothing to score against.")
    unit = fleet.owner[steps]
    time = fleet.times(steps)
    columns = {
        "unit": fleet.ids[unit],
        "time": target.layout.shown_time(time),
        "rul_true": true,
        "weight": weights,
    }
    return fleet, steps, columns


def _as_trained(fleet: Fleet, read_by: Layout, trained: Layout) -> Fleet:
    """With the columns that training had, in its order and from its offsets."""
    if read_by.time_unit != trained.time_unit:
        raise InputError(f"The data counts time in {read_by.time_unit}, and the models in {trained.time_unit}.")
    present, wanted = [*fleet.settings, *fleet.sensors], [*trained.setting_names, *trained.sensors]
    # A value of a text condition that these units never take is 0 throughout.
    never_taken = [name for name in trained.setting_names if name.partition("=")[0] in read_by.categories]
    if lacking := [name for name in wanted if name not in (*present, *never_taken)]:
        raise InputError(f"The data lacks {listing(lacking)}, which the models were trained on. Names must match.")
    positions = [present.index(name) if name in present else -1 for name in wanted]
    shifts = np.array([read_by.offsets.get(name, 0) - trained.offsets.get(name, 0) for name in wanted])
    values = (np.pad(fleet.channels(), [(0, 0), (0, 1)])[:, positions] + shifts).astype(np.float32)
    settings, readings = np.hsplit(values, [len(trained.setting_names)])
    return fleet.unlabelled().but(
        sensors=trained.sensors, settings=trained.setting_names, readings=readings, setting_values=settings
    )
