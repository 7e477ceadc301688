"""Place one model among reference results."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulfront import metrics, pareto
from rulfront.analysis.mean import MEAN, mean_scores, protocol_differences
from rulfront.analysis.request import Request
from rulfront.analysis.source import Source
from rulfront.analysis.sources import BOOK_SETS, read_source
from rulfront.errors import InputError, find_name
from rulfront.fleet.fleet import Fleet, Unit
from rulfront.phrases import listing
from rulfront.readers.dataset import Dataset
from rulfront.scoring.scores import Scores, cap_text
from rulfront.tables.read import TableLike


@dataclass(frozen=True)
class Placement:
    """`dominators` are the reference methods that dominate the model, and `dominated` those that it dominates."""

    rmse: float
    nasa: float
    on_front: bool
    dominators: list[str]
    dominated: list[str]
    rmse_weights: tuple[float, float] | None
    warnings: list[str]


def place(
    source: TableLike | None = None,
    *,
    rmse: float | None = None,
    nasa: float | None = None,
    against: TableLike = "book",
    dataset: str | None = None,
    method: str | None = None,
    cap: float | None = None,
) -> Placement:
    """Place a pair of scores, or one method of a source, against "book", "measured" or another source."""
    if (source is None) == (rmse is None and nasa is None) or (rmse is None) != (nasa is None):
        raise InputError("Give either a SOURCE, or both --rmse and --nasa.")
    if source is None:
        reference = read_source(against, Request())
        protocol = {} if cap is None else {"cap": cap_text(cap)}
        return _placed(np.array([rmse, nasa]), protocol, dataset, reference, dataset, [])
    own = read_source(source, Request(cap=cap))
    reference, warnings = read_source(against, Request()), [*own.warnings]
    if dataset is None and reference.name == "book" and set(BOOK_SETS) <= set(own.sets):
        name, parts = listing(BOOK_SETS), [own.sets[subset] for subset in BOOK_SETS]
    else:
        name, scores = _one_set(own, dataset, warnings)
        parts = [scores]
    methods = [m for m in parts[0].methods if m not in own.yardsticks and all(m in part.methods for part in parts)]
    if method is None and len(methods) != 1:
        raise InputError(f"{own.name} holds {listing(methods, 30)}. Choose one with --method.")
    method = find_name(method or methods[0], methods, "method")
    protocol = dict(parts[0].protocols.get(method, {}))
    protocol |= {"NASA score": "a mean per unit" if parts[0].scoring.per_unit else "a sum"}
    if len(parts) > 1:
        protocol.pop("unit count", None)
    if cap is not None:
        protocol.setdefault("cap", cap_text(cap))
    if parts[0].predictions and parts[0].scoring.cap is None:
        warnings.append("The predictions are scored as they stand, with no cap. Pass --cap to apply one.")
    values = np.mean([part.values[part.methods.index(method)] for part in parts], axis=0)
    known = dataset or (name if name in reference.sets or name == MEAN else None)
    return _placed(values, protocol, dataset or (None if name == "all" else name), reference, known, warnings)


def evaluate_and_place(
    model: Callable[..., Any],
    data: Iterable[Any] | Fleet | Dataset,
    *,
    rul: ArrayLike | None = None,
    against: TableLike = "book",
    dataset: str | None = None,
    cap: float | None = metrics.CAP,
) -> Placement:
    """Score the last prediction of each unit against labels capped at `cap`, and place the model.

    Either `model` is a torch module and `data` yields (inputs, RUL) or (inputs, RUL, unit ids) batches; or `model` maps
    a Unit to its RUL (one value, or one a step) and `data` is a Fleet, or a loaded data set with test units. A Fleet's
    labels are `rul`, one a unit, or else its units' own lives, which the function is not shown.
    """
    if isinstance(data, Dataset):
        if data.test is None:
            raise InputError(f"{data.name} has no test units. Pass a Fleet and its `rul`.")
        last = np.isin(data.problem.test_steps, np.cumsum(data.test.lengths) - 1)
        rul, dataset, data = data.test_rul[last], dataset or data.name, data.test
    true, predicted = _from_fleet(model, data, rul) if isinstance(data, Fleet) else _from_batches(model, data)
    labels = true if cap is None else np.minimum(true, cap)
    values = np.array([metrics.rmse(labels, predicted), metrics.nasa_score(labels, predicted)])
    protocol = {"cap": cap_text(cap), "unit count": str(len(true)), "NASA score": "a sum"}
    warnings = [] if true.any() else ["Every label is 0: the units were scored at their failure. Cut them short first."]
    return _placed(values, protocol, dataset, read_source(against, Request()), dataset, warnings)


def _one_set(source: Source, dataset: str | None, warnings: list[str]) -> tuple[str, Scores]:
    if len(source.sets) == 1:
        return next(iter(source.sets.items()))
    if dataset is None:
        raise InputError(f"{source.name} holds {listing(source.sets)}. Choose one, or their mean, with --dataset.")
    name = find_name(dataset, [*source.sets, MEAN], "data set")
    scores = source.sets.get(name) or mean_scores(source.sets, source.objectives, warnings)
    if scores is None:
        raise InputError(f"{source.name}: no method is in every data set, so there is no mean. Choose one --dataset.")
    return name, scores


def _placed(
    values: np.ndarray,
    protocol: dict[str, str],
    own_set: str | None,
    reference: Source,
    wanted: str | None,
    warnings: list[str],
) -> Placement:
    if not (np.isfinite(values).all() and (values >= 0).all()):
        raise InputError(f"--rmse and --nasa must be finite and 0 or more, not {values[0]:g} and {values[1]:g}.")
    name, scores = _one_set(reference, wanted, warnings)
    scores = scores.take([method for method in scores.methods if method not in reference.yardsticks])
    name = listing(BOOK_SETS) if reference.name == "book" else name
    shared = {"NASA score": "a mean per unit" if scores.scoring.per_unit else "a sum"}
    theirs = {method: scores.protocols.get(method, {}) | shared for method in scores.methods}
    differences = protocol_differences({"your model": protocol, **theirs})
    if own_set and name != "all" and own_set.casefold() != name.casefold():
        differences.append(f"the data is {own_set} for your model but {name} for the reference")
    elif reference.name == "book" and "unit count" in protocol:
        differences.append(f"the unit count is {protocol['unit count']} for your model but 259 and 248 for the book")
    warnings += [*reference.warnings, *(f"Protocols differ, so the scores may not compare: {d}." for d in differences)]
    points = np.vstack([scores.values, values])
    wins, methods = pareto.dominance(points), np.array(scores.methods, object)
    weights = [(s.start, s.end) for s in pareto.preference_segments(points) if s.index == len(methods)]
    return Placement(
        float(values[0]),
        float(values[1]),
        not wins[:, -1].any(),
        list(methods[wins[:-1, -1]]),
        list(methods[wins[-1, :-1]]),
        weights[0] if weights else None,
        warnings,
    )


def _from_fleet(predict: Callable[[Unit], Any], fleet: Fleet, rul: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    if rul is None and not fleet.failed.all():
        raise InputError("Some units are still running, so their RUL is unknown. Pass `rul`, one value a unit.")
    true = np.array([unit.remaining[-1] for unit in fleet.units]) if rul is None else np.ravel(rul).astype(float)
    return true, np.array([np.ravel(predict(replace(unit, life=None))).astype(float)[-1] for unit in fleet.units])


def _from_batches(model: Any, batches: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
    import torch

    modes = {module: module.training for module in model.modules()} if isinstance(model, torch.nn.Module) else {}
    device = next((p.device for module in modes for p in module.parameters()), None)
    last: dict[object, tuple[float, float]] = {}
    try:
        for module in modes:
            module.training = False
        for inputs, labels, *rest in batches:
            with torch.no_grad():
                output = model(inputs.to(device) if device and torch.is_tensor(inputs) else inputs)
            # A multi-task model returns its RUL first.
            output = output[0] if isinstance(output, tuple | list) else output
            true, predicted = (torch.as_tensor(x).reshape(len(labels), -1)[:, -1].tolist() for x in (labels, output))
            ids = np.ravel(rest[0]).tolist() if rest else range(len(last), len(last) + len(true))
            # A unit's last item has its smallest RUL, so a shuffled loader gives the same answer.
            for unit, pair in zip(ids, zip(true, predicted, strict=True), strict=True):
                last[unit] = pair if unit not in last or pair[0] <= last[unit][0] else last[unit]
    finally:
        for module, training in modes.items():
            module.training = training
    pairs = np.array(list(last.values()), float).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]
