"""Analyse a source: a front for each data set and for their mean."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rulfront import pareto
from rulfront.analysis import baselines
from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front, TradeOffCurve, find_front, with_comparison
from rulfront.analysis.lines import ModelLines
from rulfront.analysis.mean import MEAN, mean_scores, protocol_differences
from rulfront.analysis.measures import fit_measures
from rulfront.analysis.objectives import asked
from rulfront.analysis.recommendation import Recommendation, by_selection, recommend
from rulfront.analysis.request import Request
from rulfront.analysis.source import Source
from rulfront.analysis.sources import benchmark_reference, read_source
from rulfront.errors import InputError, find_name
from rulfront.metrics import CAP, EARLY, LATE, typed_cap
from rulfront.pareto.preference import checked_weight
from rulfront.phrases import listing
from rulfront.study.lines import split_rule
from rulfront.study.scores import RUL_OBJECTIVES, Cost, Objective, Scores, cap_text
from rulfront.tables.read import TableLike

# The book's costs of one cycle late and one cycle early.
REGIMES = {"truck": (10e3, 8e3), "airliner": (50e3, 5e3), "cruise-ship": (2e6, 20e3)}


def analyse(
    source: TableLike,
    *,
    objectives: Mapping[str, str | Cost] | None = None,
    reference: Sequence[float] | None = None,
    rmse_weight: float | None = None,
    late_cost: float | None = None,
    early_cost: float | None = None,
    regime: str | None = None,
    split: str | None = None,
    cap: float | str | None = None,
    nasa_early: float | None = None,
    nasa_late: float | None = None,
    method: Sequence[str] | None = None,
    compare: Sequence[str] | None = None,
    mean_of: Sequence[str] | None = None,
    methods: Sequence[str] | None = None,
    against: str | None = None,
) -> Analysis:
    """Analyse a study, a results or predictions table, a DataFrame of either, "book", "measured" or "published".

    `objectives` maps column names to "min" or "max", or a name to a function of the true and predicted RULs that
    gives each prediction's cost. The other arguments are the options of `rulfront front`.
    """
    costs = _costs(rmse_weight, late_cost, early_cost, regime)
    late, early = costs or (None, None)
    weight = _weight(rmse_weight, costs)
    method, compare, mean_of, methods = map(_names, (method, compare, mean_of, methods))
    cap = None if cap is None else typed_cap(cap)
    request = Request(asked(objectives, late, early), split, cap, nasa_early, nasa_late, method)
    read = read_source(source, request)
    if weight is not None and len(read.objectives) != 2:
        if not (costs and any(objective.cost for objective in request.objectives)):
            raise InputError(
                "A preference weight needs exactly two objectives. Leave out the weight, or an --objective."
            )
        weight = None
    warnings = list(read.warnings)
    held = _validation(source, read, request, warnings)
    if methods:
        read, held = _limited(read, held, methods)
    averaged = [find_name(name, list(read.sets), "data set") for name in mean_of] if mean_of else list(read.sets)
    mean = _mean(read.sets, read.objectives, averaged, warnings)
    held_mean = _mean(held.sets, held.objectives, averaged, []) if held else {}
    yardstick_mean = _mean(read.yardstick_sets, read.objectives, averaged, [])

    selected = by_selection(read, weight, costs) if held else {}
    lines = {name: ModelLines(read, held, name) for name in read.sets} if held else {}
    compared = {name: own.compared() for name, own in lines.items()}
    if held:
        read, held = _with_selected(read, held, selected, lines)
    sets, yardstick_sets = read.sets | mean, read.yardstick_sets | yardstick_mean
    pair = _pair(compare, sets, warnings) if compare else None
    fronts: dict[str, Front] = {}
    for name, scores in sets.items():
        if reference is None:
            point = _reference(read, name, scores, averaged, warnings, freeze=not methods)
        else:
            point = np.array(reference, float)
        front = replace(find_front(name, scores, read.objectives, point), lines=compared.get(name))
        if pair and set(pair) <= set(scores.methods):
            front = with_comparison(front, *pair, read.objectives)
        parts = [] if name in read.sets else [fronts[part] for part in averaged if part in fronts]
        fronts[name] = _with_rivals(front, yardstick_sets.get(name, scores), read, parts)

    declared = read.study.manifest.declared_rmse_weight if read.study else None
    origin = "even" if weight is None else "chosen after the results"
    if declared is not None and weight in (None, declared):
        weight, origin = declared, "declared beforehand"
    weight = 0.5 if weight is None else weight
    held_fronts = fronts if held is read else _plain_fronts(held.sets | held_mean, held.objectives) if held else {}
    recommended = {
        name: found
        for name, front in fronts.items()
        if name in held_fronts and (found := recommend(selected.get(name), read, front, held_fronts[name], weight))
    }
    warnings += [warning for front in fronts.values() for warning in _warnings(front, weight, len(fronts) > 1)]
    mean_of, warnings = averaged if MEAN in fronts else [], list(dict.fromkeys(warnings))
    against = against and find_name(against, _methods_in(sets), "method")
    return Analysis(read, fronts, mean_of, weight, origin, warnings, held, held_fronts, recommended, against)


def _names(given: Sequence[str] | None) -> Sequence[str] | None:
    return given.split(",") if isinstance(given, str) else given


def _methods_in(sets: dict[str, Scores]) -> list[str]:
    return list(dict.fromkeys(method for scores in sets.values() for method in scores.methods))


def _limited(read: Source, held: Source | None, names: Sequence[str]) -> tuple[Source, Source | None]:
    known = [*_methods_in(read.sets), *(method for own in read.rmse_only.values() for method in own)]
    methods = [find_name(split_rule(name, known)[0], list(dict.fromkeys(known)), "method") for name in names]
    limited = read.limited_to(methods)
    if not limited.sets:
        raise InputError(f"{listing(methods)} has no NASA score, so there is no front. Name other --methods.")
    return limited, limited if held is read else held and held.limited_to(methods)


def _with_selected(
    read: Source, held: Source, selected: dict[str, Recommendation], lines: dict[str, ModelLines]
) -> tuple[Source, Source]:
    """A model that was chosen under a decision rule joins the methods, so that it is the one scored and drawn."""
    sets, held_sets, ruled = dict(read.sets), dict(held.sets), {}
    for dataset, chosen in selected.items():
        if found := lines[dataset].under_rule(chosen.name):
            ruled[chosen.name], on_validation, on_split = found
            held_sets[dataset] = held_sets[dataset].with_method(chosen.name, on_validation)
            sets[dataset] = sets[dataset].with_method(chosen.name, on_split)
    inputs = read.inputs | {name: read.inputs[method] for name, method in ruled.items()}
    joined = replace(read, sets=sets, ruled=ruled, inputs=inputs)
    return joined, joined if held is read else replace(held, sets=held_sets)


def _validation(source: TableLike, read: Source, request: Request, warnings: list[str]) -> Source | None:
    if read.split == "validation":
        return read
    if not read.validated:
        return None
    try:
        return read_source(source, replace(request, split="validation"))
    except InputError as error:
        warnings.append(f"Nothing is recommended, as the validation split cannot be scored: {error}")
        return None


def _mean(
    sets: dict[str, Scores], objectives: tuple[Objective, ...], averaged: list[str], warnings: list[str]
) -> dict[str, Scores]:
    """The mean under its name, if there is one."""
    if len(sets) < 2 or not set(averaged) <= set(sets):
        return {}
    mean = mean_scores({name: sets[name] for name in averaged}, objectives, warnings)
    return {MEAN: mean} if mean else {}


def _plain_fronts(sets: dict[str, Scores], objectives: tuple[Objective, ...]) -> dict[str, Front]:
    maximise = [objective.maximise for objective in objectives]
    return {
        name: find_front(name, scores, objectives, pareto.default_reference(scores.values, maximise=maximise))
        for name, scores in sets.items()
    }


def _with_rivals(front: Front, everyone: Scores, source: Source, parts: list[Front]) -> Front:
    """With the further measures, and what the methods have to beat. The mean's come from its `parts`."""
    scores = front.scores
    front = replace(front, measures=fit_measures(front, parts))
    if source.objectives != RUL_OBJECTIVES:
        return front
    shift, rules = _curves(front, parts)
    return replace(
        front,
        shift=shift,
        rules=rules,
        yardsticks=[baselines.yardstick(y, everyone, scores) for y in source.yardsticks if y in everyone.methods],
        raw=baselines.raw_scores(scores) if source.split != "validation" else {},
    )


def _costs(
    weight: float | None, late: float | None, early: float | None, regime: str | None
) -> tuple[float, float] | None:
    """Of one unit of time late, and of one early."""
    if (late is None) != (early is None) or sum(given is not None for given in (weight, late, regime)) > 1:
        raise InputError("Give one of --rmse-weight, --regime, or --late-cost with --early-cost.")
    if regime is not None:
        return REGIMES[find_name(regime.replace(" ", "-").replace("_", "-"), list(REGIMES), "regime")]
    return None if late is None or early is None else (late, early)


def _weight(weight: float | None, costs: tuple[float, float] | None) -> float | None:
    if costs:
        return pareto.weight_from_costs(late=costs[0], early=costs[1])
    return None if weight is None else checked_weight(weight)


def _pair(names: Sequence[str], sets: dict[str, Scores], warnings: list[str]) -> tuple[str, str]:
    pair = [find_name(name, _methods_in(sets), "method") for name in names]
    if len(set(pair)) != 2 or len(pair) != 2:
        raise InputError("--compare takes two different methods, as A,B.")
    if lacking := [name for name, scores in sets.items() if not set(pair) <= set(scores.methods)]:
        warnings.append(f"{listing(pair)} are not both in {listing(lacking)}, so they are not compared there.")
    return pair[0], pair[1]


def _reference(
    source: Source, name: str, scores: Scores, averaged: list[str], warnings: list[str], *, freeze: bool
) -> np.ndarray:
    """The point shared by a benchmark's studies, else the one the study froze, else the default."""
    default = pareto.default_reference(scores.values, maximise=[objective.maximise for objective in source.objectives])
    study, names = source.study, averaged if name == MEAN else [name]
    scorings = [(s.scoring.cap, s.scoring.early, s.scoring.late) for s in (source.sets[n] for n in names)]
    standard = (
        study and all(study.manifest.datasets[n].benchmark for n in names) and set(scorings) == {(CAP, EARLY, LATE)}
    )
    if (standard or source.name == "measured") and source.split == "test" and source.objectives == RUL_OBJECTIVES:
        points = [benchmark_reference(n) for n in names]
        if all(points):
            sizes = [[1, source.sets[n].n_units if scores.scoring.per_unit else 1] for n in names]
            return np.mean(np.array(points) / np.array(sizes), axis=0)
    if study is None or source.objectives != RUL_OBJECTIVES:
        return default
    label = f"{source.split}: " + "; ".join(
        f"{n}, cap {cap_text(c)}, NASA {e:g}/{v:g}" for n, (c, e, v) in zip(names, scorings, strict=True)
    )
    if label not in (frozen := study.notes("references")) and freeze:
        try:
            study.save_note("references", label, default.tolist())
        except InputError:
            warnings.append(f"{study.path} cannot be written to, so its hypervolume reference point is not frozen.")
    return np.array(frozen.get(label, default))


def _curves(front: Front, parts: list[Front]) -> tuple[TradeOffCurve | None, list[TradeOffCurve]]:
    """The constant-shift curve, and each model's line. The mean's are the means over its `parts`."""
    scores = front.scores
    if not parts:
        return baselines.shift_curve(scores), front.lines.curves if front.lines else []
    sets = [part.scores for part in parts]
    own = [[next((c for c in part.rules if c.method == m), None) for part in parts] for m in scores.methods]
    means = (baselines.mean_curve(curves, sets, scores) for curves in own)
    return baselines.mean_curve([part.shift for part in parts], sets, scores), [curve for curve in means if curve]


def _warnings(front: Front, weight: float, several: bool) -> list[str]:
    scores, found = front.scores, []
    protocols = {method: scores.protocols.get(method, {}) for method in scores.methods}
    found += [
        f"Protocols differ, so the scores may not compare: {phrase}." for phrase in protocol_differences(protocols)
    ]
    beyond = np.where(front.maximise, scores.values < front.reference, scores.values > front.reference).any(axis=1)
    # The lifetime curve reads no sensor, and is expected there.
    beyond &= np.array(scores.methods) != "age"
    if beyond.any():
        found.append(
            "Beyond the hypervolume reference point "
            f"({', '.join(f'{value:.4g}' for value in front.reference)}), and so adding no volume: "
            f"{listing(np.array(scores.methods)[beyond])}."
        )
    if front.ranges and front.pick(weight) != front.pick_without_dominated(weight):
        found.append(
            f"At weight {weight:.3g} dominated methods decide the winner, by stretching the scale: it is "
            f"{front.pick(weight)} with them and {front.pick_without_dominated(weight)} without."
        )
    return [f"{front.name}: {warning}" if several else warning for warning in found]
