"""Each unit's last prediction and its label, from a user's function or from a torch model and its batches."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.unit import Unit
from rulfront.phrases import counted

# More distinct values than this are no classes.
_MOST_CLASSES = 10


def from_fleet(predict: Callable[[Unit], Any], fleet: Fleet, rul: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    if rul is None and not fleet.failed.all():
        raise InputError("Some units are still running, so their RUL is unknown. Pass `rul`, one value a unit.")
    true = np.array([unit.remaining[-1] for unit in fleet.units]) if rul is None else np.ravel(rul).astype(float)
    return true, np.array([np.ravel(predict(replace(unit, life=None))).astype(float)[-1] for unit in fleet.units])


def from_batches(
    model: Any, batches: Iterable[Any], unit_ids: int | bool | None, warnings: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """`unit_ids` is the ids' place in a batch, True for third, False for none, or None to find them."""
    items = _items(model, batches)
    given = 2 if unit_ids is True else unit_ids
    if place := _place_of_ids(items, warnings) if given is None else given:
        if place not in items:
            raise InputError(f"The batches have no part {place} with one id for each item. Correct `unit_ids`.")
        # A unit's last item has its smallest RUL, so a shuffled loader gives the same answer.
        items = items.sort_values("true", ascending=False, kind="stable").drop_duplicates(place, keep="last")
    return items["true"].to_numpy(float), items["predicted"].to_numpy(float)


def _items(model: Any, batches: Iterable[Any]) -> pd.DataFrame:
    """A row for each item: true, predicted, and by its place each further part that has one value an item."""
    import torch

    modes = {module: module.training for module in model.modules()} if isinstance(model, torch.nn.Module) else {}
    device = next((p.device for module in modes for p in module.parameters()), None)
    parts = [pd.DataFrame({"true": [], "predicted": []})]
    try:
        for module in modes:
            module.training = False
        for inputs, labels, *rest in batches:
            with torch.no_grad():
                output = model(inputs.to(device) if device and torch.is_tensor(inputs) else inputs)
            # A multi-task model returns its RUL first.
            output = output[0] if isinstance(output, tuple | list) else output
            true, predicted = (torch.as_tensor(x).reshape(len(labels), -1)[:, -1].tolist() for x in (labels, output))
            further = {
                place: np.ravel(part.cpu() if torch.is_tensor(part) else part) for place, part in enumerate(rest, 2)
            }
            columns: dict[Any, Any] = {place: part for place, part in further.items() if len(part) == len(true)}
            parts.append(pd.DataFrame(columns | {"true": true, "predicted": predicted}))
    finally:
        for module, training in modes.items():
            module.training = training
    return pd.concat(parts, ignore_index=True)


def _place_of_ids(items: pd.DataFrame, warnings: list[str]) -> int | None:
    """The first further part that is no health class. Classes are few, and are numbered in order of their RULs."""
    for place in items.columns.drop(["true", "predicted"]):
        ranges = items.groupby(place)["true"].agg(["min", "max"]).to_numpy()
        if len(ranges) > _MOST_CLASSES or len(ranges) == len(items):
            return int(place)
        if len(ranges) > 1 and any((way[:-1, 1] <= way[1:, 0]).all() for way in (ranges, ranges[::-1])):
            warnings.append(
                f"Part {place} of each batch follows the RUL, so it was taken for health labels. If it holds unit ids, "
                f"pass unit_ids={place}."
            )
            continue
        warnings.append(
            f"Part {place} of each batch was taken for unit ids, which leaves only {counted(len(ranges), 'unit')}. "
            "If it holds classes, pass unit_ids=False."
        )
        return int(place)
    return None
