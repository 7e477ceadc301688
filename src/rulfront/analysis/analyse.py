"""Analyse a source: a front for each data set and for their mean."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rulfront import pareto
from rulfront.analysis import baselines
from rulfront.analysis.findings import Analysis
from rulfront.analysis.from_results import ALIASES
from rulfront.analysis.front import Front, TradeOffCurve, find_front, with_comparison
from rulfront.analysis.mean import MEAN, mean_scores, protocol_differences
from rulfront.analysis.measures import fit_measures
from rulfront.analysis.recommendation import recommend
from rulfront.analysis.request import Request
from rulfront.analysis.source import Source
from rulfront.analysis.sources import benchmark_reference, read_source
from rulfront.errors import InputError, find_name
from rulfront.metrics import CAP, EARLY, LATE
from rulfront.pareto.preference import checked_weight
from rulfront.phrases import listing
from rulfront.study.scored_runs import rule_points
from rulfront.study.scores import RUL_OBJECTIVES, Objective, Scores
from rulfront.tables.header import key
from rulfront.tables.read import TableLike

# The book's costs of one cycle late and one cycle early.
REGIMES = {"truck": (10e3, 8e3), "airliner": (50e3, 5e3), "cruise-ship": (2e6, 20e3)}
MAX_OBJECTIVES = 8


def analyse(
    source: TableLike,
    *,
    objectives: Mapping[str, str] | None = None,
    reference: Sequence[float] | None = None,
    rmse_weight: float | None = None,
    late_cost: float | None = None,
    early_cost: float | None = None,
    regime: str | None = None,
    split: str | None = None,
    cap: float | None = None,
    nasa_early: float | None = None,
    nasa_late: float | None = None,
    method: Sequence[str] | None = None,
    compare: Sequence[str] | None = None,
    mean_of: Sequence[str] | None = None,
) -> Analysis:
    """Analyse a study, a results or predictions table, a DataFrame of either, "book", "measured" or "published".

    `objectives` maps column names to "min" or "max". The other arguments are the options of `rulfront front`.
    """
    weight = _weight(rmse_weight, late_cost, early_cost, regime)
    columns = method.split(",") if isinstance(method, str) else method
    request = Request(_objectives(objectives), split, cap, nasa_early, nasa_late, columns)
    read = read_source(source, request)
    if weight is not None and len(read.objectives) != 2:
        raise InputError("A preference weight needs exactly two objectives. Leave out the weight, or an --objective.")
    compare, mean_of = (names.split(",") if isinstance(names, str) else names for names in (compare, mean_of))
    averaged = [find_name(name, list(read.sets), "data set") for name in mean_of] if mean_of else list(read.sets)
    warnings = list(read.warnings)
    held = _validation(source, read, request, warnings)
    sets = _with_mean(read.sets, read.objectives, averaged, warnings)
    yardstick_sets = _with_mean(read.yardstick_sets, read.objectives, averaged, [])
    pair = _pair(compare, sets, warnings) if compare else None
    fronts: dict[str, Front] = {}
    for name, scores in sets.items():
        point = _reference(read, name, scores, averaged, warnings) if reference is None else np.array(reference, float)
        front = find_front(name, scores, read.objectives, point)
        if pair and set(pair) <= set(scores.methods):
            front = with_comparison(front, *pair, read.objectives)
        parts = [] if name in read.sets else [fronts[part] for part in averaged if part in fronts]
        fronts[name] = _with_rivals(front, yardstick_sets.get(name, scores), read, held, parts)

    held_fronts = fronts if held is read else _plain_fronts(held, averaged) if held else {}
    recommended = {
        name: found
        for name, front in fronts.items()
        if held and name in held_fronts and (found := recommend(read, held, front, held_fronts[name], weight))
    }
    declared = read.study.manifest.declared_rmse_weight if read.study else None
    origin = "even" if weight is None else "chosen after the results"
    if declared is not None and weight in (None, declared):
        weight, origin = declared, "declared beforehand"
    weight = 0.5 if weight is None else weight
    warnings += [warning for front in fronts.values() for warning in _warnings(front, weight, len(fronts) > 1)]
    mean_of, warnings = averaged if MEAN in fronts else [], list(dict.fromkeys(warnings))
    return Analysis(read, fronts, mean_of, weight, origin, warnings, held, held_fronts, recommended)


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


def _with_mean(
    sets: dict[str, Scores], objectives: tuple[Objective, ...], averaged: list[str], warnings: list[str]
) -> dict[str, Scores]:
    if len(sets) < 2 or not set(averaged) <= set(sets):
        return sets
    mean = mean_scores({name: sets[name] for name in averaged}, objectives, warnings)
    return sets | ({MEAN: mean} if mean else {})


def _plain_fronts(source: Source, averaged: list[str]) -> dict[str, Front]:
    maximise = [objective.maximise for objective in source.objectives]
    return {
        name: find_front(name, scores, source.objectives, pareto.default_reference(scores.values, maximise=maximise))
        for name, scores in _with_mean(source.sets, source.objectives, averaged, []).items()
    }


def _with_rivals(front: Front, everyone: Scores, source: Source, held: Source | None, parts: list[Front]) -> Front:
    """With the further measures, and what the methods have to beat. The mean's come from its `parts`."""
    scores = front.scores
    front = replace(front, measures=fit_measures(front, parts))
    if source.objectives != RUL_OBJECTIVES:
        return front
    shift, rules = _curves(source, held, front.name, scores, parts)
    return replace(
        front,
        shift=shift,
        rules=rules,
        yardsticks=[baselines.yardstick(y, everyone, scores) for y in source.yardsticks if y in everyone.methods],
        raw=baselines.raw_scores(scores) if source.split != "validation" else {},
    )


def _objectives(given: Mapping[str, str] | None) -> tuple[Objective, ...]:
    if not given:
        return RUL_OBJECTIVES
    if not isinstance(given, Mapping):
        raise InputError('`objectives` maps column names to directions, as {"auroc": "max", "cost": "min"}.')
    if not 2 <= len(given) <= MAX_OBJECTIVES or {way.lower() for way in given.values()} - {"min", "max"}:
        raise InputError(f"Give 2 to {MAX_OBJECTIVES} objectives, each as --objective NAME:min or NAME:max.")
    return tuple(Objective(key(n) if key(n) in ALIASES else n, way.lower() == "max") for n, way in given.items())


def _weight(weight: float | None, late: float | None, early: float | None, regime: str | None) -> float | None:
    if (late is None) != (early is None) or sum(given is not None for given in (weight, late, regime)) > 1:
        raise InputError("Give one of --rmse-weight, --regime, or --late-cost with --early-cost.")
    if regime is not None:
        late, early = REGIMES[find_name(regime.replace(" ", "-").replace("_", "-"), list(REGIMES), "regime")]
    if late is not None and early is not None:
        return pareto.weight_from_costs(late=late, early=early)
    return None if weight is None else checked_weight(weight)


def _pair(names: Sequence[str], sets: dict[str, Scores], warnings: list[str]) -> tuple[str, str]:
    methods = list(dict.fromkeys(method for scores in sets.values() for method in scores.methods))
    pair = [find_name(name, methods, "method") for name in names]
    if len(set(pair)) != 2 or len(pair) != 2:
        raise InputError("--compare takes two different methods, as A,B.")
    if lacking := [name for name, scores in sets.items() if not set(pair) <= set(scores.methods)]:
        warnings.append(f"{listing(pair)} are not both in {listing(lacking)}, so they are not compared there.")
    return pair[0], pair[1]


def _reference(source: Source, name: str, scores: Scores, averaged: list[str], warnings: list[str]) -> np.ndarray:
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
        f"{n}, cap {c:g}, NASA {e:g}/{v:g}" for n, (c, e, v) in zip(names, scorings, strict=True)
    )
    if label not in (frozen := study.notes("references")):
        try:
            study.save_note("references", label, default.tolist())
        except InputError:
            warnings.append(f"{study.path} cannot be written to, so its hypervolume reference point is not frozen.")
    return np.array(frozen.get(label, default))


def _curves(
    source: Source, held: Source | None, name: str, scores: Scores, parts: list[Front]
) -> tuple[TradeOffCurve | None, list[TradeOffCurve]]:
    """The constant-shift curve, and the decision-rule curve of each method that has one."""
    if name not in source.sets:
        sets = [part.scores for part in parts]
        own = [[next((c for c in part.rules if c.method == m), None) for part in parts] for m in scores.methods]
        means = (baselines.mean_curve(curves, sets, scores) for curves in own)
        return baselines.mean_curve([part.shift for part in parts], sets, scores), [curve for curve in means if curve]
    curves = []
    if held and name in held.rules:
        for method in filter(held.rules[name].get, source.rules[name]):
            rules = source.rules[name][method]
            judged = rule_points(held.rules[name][method], held.sets[name])
            curve = baselines.rule_curve(method, rules, rule_points(rules, scores), judged)
            curves += [curve] * bool(curve.settings.any())
    return baselines.shift_curve(scores), curves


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
