"""Place one model among reference results."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rulfront import metrics, pareto
from rulfront.analysis.last_predictions import from_batches, from_fleet
from rulfront.analysis.mean import MEAN, mean_scores, protocol_differences
from rulfront.analysis.protocol import sight
from rulfront.analysis.request import Request
from rulfront.analysis.source import Source
from rulfront.analysis.sources import BOOK_SETS, read_source
from rulfront.errors import InputError, find_name
from rulfront.fleet.fleet import Fleet
from rulfront.ingest.dataset import Dataset
from rulfront.metrics import typed_cap
from rulfront.phrases import listing
from rulfront.predictors.contract import AGE, HISTORY, WINDOW, checked_inputs
from rulfront.study.scores import Scores, cap_text
from rulfront.tables.read import TableLike

_ONE_WAY = "Give either a SOURCE, or both --rmse and --nasa."


@dataclass(frozen=True)
class Placement:
    """`dominators` are the reference methods that dominate the model, and `dominated` those that it dominates.

    It was placed `among` these methods. Those of `rmse_only` have no NASA score, and `standing` says of published ones
    how far they can be relied on. Where none has a NASA score there is no front, and `on_front` is None.
    """

    rmse: float
    nasa: float | None
    on_front: bool | None
    dominators: list[str]
    dominated: list[str]
    rmse_weights: tuple[float, float] | None
    warnings: list[str]
    among: list[str]
    rmse_only: dict[str, float]
    standing: dict[str, str]


@dataclass(frozen=True)
class _Own:
    """The model to place. Its `inputs` were `told` by the user, or recorded by its source, or are unknown."""

    values: np.ndarray
    protocol: dict[str, str]
    dataset: str | None
    inputs: list[str]
    told: bool


def place(
    source: TableLike | None = None,
    *,
    rmse: float | None = None,
    nasa: float | None = None,
    against: TableLike = "book",
    dataset: str | None = None,
    method: str | None = None,
    cap: float | str | None = None,
    inputs: str | Sequence[str] = (),
) -> Placement:
    """Place a pair of scores, or one method of a source, against "book", "measured", "published" or another source.

    `inputs` says what the model sees, from "window", "history" and "age". It then meets only methods that see no more.
    """
    told = checked_inputs(inputs)
    if (source is None) == (rmse is None and nasa is None) or (rmse is None and nasa is not None):
        raise InputError(_ONE_WAY)
    cap = None if cap is None else typed_cap(cap)
    if source is None:
        reference = read_source(against, Request())
        protocol = {} if cap is None else {"cap": cap_text(cap)}
        return _placed(_Own(np.array([rmse, nasa], float), protocol, dataset, told, bool(told)), reference, dataset, [])
    own = read_source(source, Request(cap=cap))
    reference, warnings = read_source(against, Request()), [*own.warnings]
    if dataset is None and reference.name == "book" and set(BOOK_SETS) <= set(own.sets):
        name, parts = listing(BOOK_SETS), [own.sets[subset] for subset in BOOK_SETS]
    else:
        name, scores = _one_set(own, dataset, warnings)
        parts = [scores]
    methods = [m for m in parts[0].methods if all(m in part.methods for part in parts)]
    if method is None and len(methods) != 1:
        raise InputError(f"{own.name} holds {listing(methods, 30)}. Choose one with --method.")
    method = find_name(method or methods[0], methods, "method")
    protocol = dict(parts[0].protocols.get(method, {}))
    protocol |= {"NASA score": "a mean per unit" if parts[0].scoring.per_unit else "a sum"}
    if len(parts) > 1:
        protocol.pop("unit count", None)
    if cap is not None:
        protocol.setdefault("cap", cap_text(cap))
    if parts[0].predictions and parts[0].scoring.cap is None and cap is None and own.study is None:
        warnings.append("The predictions are scored as they stand, with no cap. Pass --cap to apply one.")
    values = np.mean([part.values[part.methods.index(method)] for part in parts], axis=0)
    known = dataset or (name if name in (*reference.sets, *reference.rmse_only, MEAN) else None)
    own_set, seen = dataset or (None if name == "all" else name), told or own.inputs.get(method, [])
    return _placed(_Own(values, protocol, own_set, seen, bool(told)), reference, known, warnings)


def evaluate_and_place(
    model: Callable[..., Any],
    data: Iterable[Any] | Fleet | Dataset,
    *,
    rul: ArrayLike | None = None,
    against: TableLike = "book",
    dataset: str | None = None,
    cap: float | None = metrics.CAP,
    inputs: str | Sequence[str] = (),
    unit_ids: int | bool | None = None,
) -> Placement:
    """Score the last prediction of each unit against labels capped at `cap`, and place the model.

    Either `model` is a torch module and `data` yields (inputs, RUL) or (inputs, RUL, unit ids) batches; or `model` maps
    a Unit to its RUL (one value, or one a step) and `data` is a Fleet, or a loaded data set with test units. A Fleet's
    labels are `rul`, one a unit, or else its units' own lives, which the function is not shown.

    Health labels in a batch are told from unit ids; `unit_ids` settles it, as their place from 0, or False for none.
    `inputs` is as for `place`.
    """
    told, warnings = checked_inputs(inputs), list[str]()
    if isinstance(data, Dataset):
        if data.test is None:
            raise InputError(f"{data.name} has no test units. Pass a Fleet and its `rul`.")
        rul, dataset, data = data.last_labels, dataset or data.name, data.test
    true, predicted = (
        from_fleet(model, data, rul) if isinstance(data, Fleet) else from_batches(model, data, unit_ids, warnings)
    )
    labels = true if cap is None else np.minimum(true, cap)
    values = np.array([metrics.rmse(labels, predicted), metrics.nasa_score(labels, predicted)])
    protocol = {"cap": cap_text(cap), "unit count": str(len(true)), "NASA score": "a sum"}
    if not true.any():
        warnings.append("Every label is 0: the units were scored at their failure. Cut them short first.")
    return _placed(
        _Own(values, protocol, dataset, told, bool(told)), read_source(against, Request()), dataset, warnings
    )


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


def _placed(own: _Own, reference: Source, wanted: str | None, warnings: list[str]) -> Placement:
    values, protocol, own_set = own.values, own.protocol, own.dataset
    if np.isinf(values).any() or np.isnan(values[0]) or (values < 0).any():
        raise InputError(f"--rmse and --nasa must be finite and 0 or more, not {values[0]:g} and {values[1]:g}.")
    for name in reference.rmse_only.keys() - reference.sets.keys():
        if name.casefold() == (wanted or "").casefold():
            return _by_rmse(own, reference, name, warnings)
    if np.isnan(values[1]):
        raise InputError(_ONE_WAY)
    name, scores = _one_set(reference, wanted, warnings)
    scores = scores.take(_equals(own, scores.methods, reference, warnings))
    rmse_only = reference.mean_rmse_only(list(reference.sets) if name == MEAN else [name])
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
        scores.methods,
        rmse_only,
        reference.standing_in([*scores.methods, *rmse_only]),
    )


def _by_rmse(own: _Own, reference: Source, dataset: str, warnings: list[str]) -> Placement:
    """Among published figures, of which none has a NASA score."""
    (rmse, nasa), theirs = own.values.tolist(), reference.rmse_only[dataset]
    differences = protocol_differences(
        {"your model": own.protocol, "the reference": reference.rmse_only_protocols[dataset]}
    )
    warnings += [*reference.warnings, *(f"Protocols differ, so the scores may not compare: {d}." for d in differences)]
    if {HISTORY, AGE} & set(own.inputs):
        warnings.append(f"The inputs differ: your model sees {sight(own.inputs)}, and these see only a window.")
    nasa = None if np.isnan(nasa) else nasa
    return Placement(rmse, nasa, None, [], [], None, warnings, [], theirs, reference.standing_in(theirs))


def _equals(own: _Own, methods: list[str], reference: Source, warnings: list[str]) -> list[str]:
    """The methods to meet, with a warning where the contest may be unequal."""
    sees_more = [m for m in methods if HISTORY in reference.inputs.get(m, ())] if HISTORY not in own.inputs else []
    if AGE not in own.inputs:
        sees_more += [m for m in methods if AGE in reference.inputs.get(m, ()) and m not in sees_more]
    equals = [method for method in methods if method not in sees_more]
    if own.told and equals:
        methods = equals
    elif sees_more and own.inputs:
        remedy = f" To meet only its equals, pass --inputs {','.join(own.inputs)}." if equals else ""
        warnings.append(
            f"The inputs differ: your model sees only {sight(own.inputs)}, and {listing(sees_more, 3)} see more, "
            f"such as the whole history and the age.{remedy}"
        )
    elif sees_more:
        warnings.append(
            f"{listing(sees_more, 3)} use a unit's age or whole history. A model that sees only a window sees less, so "
            "that is no equal contest. Say what yours sees with --inputs window, or --inputs history,age."
        )
    windowed = reference.name in ("book", "published") or all(reference.inputs.get(m) == [WINDOW] for m in methods)
    if windowed and {HISTORY, AGE} & set(own.inputs):
        warnings.append(
            f"The inputs differ: your model sees {sight(own.inputs)}, and models like the reference's usually "
            "see only a window."
        )
    return methods
