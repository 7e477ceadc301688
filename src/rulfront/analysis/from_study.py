"""A study as a source."""

from dataclasses import replace

import numpy as np

from rulfront.analysis.front import YARDSTICK_METHODS
from rulfront.analysis.objectives import OF_RUNS, of_predictions
from rulfront.analysis.protocol import about_data, about_methods
from rulfront.analysis.request import Request
from rulfront.analysis.source import Source
from rulfront.errors import InputError
from rulfront.pareto.noise import from_seeds
from rulfront.phrases import listing
from rulfront.study.folder import Study
from rulfront.study.records import Run
from rulfront.study.scored_runs import ScoredRuns, score_runs, study_scoring
from rulfront.study.scores import RUL_OBJECTIVES, Scores, seed_sem


def read_study(study: Study, request: Request, only: str | None = None) -> Source:
    """Score the study's data sets, or the one named. The validation split opens no test label."""
    objectives = of_predictions(request.objectives, study.path, is_study=True)
    of_rows = tuple(one for one in objectives if one.cost or one.name not in OF_RUNS)
    entries = {name: entry for name, entry in study.manifest.datasets.items() if only in (None, name)}
    if unscored := [name for name, entry in entries.items() if entry.unscored]:
        raise InputError(
            f"{study.path}: too few units of {listing(unscored)} have failed to score anything. Its report.html says "
            "what the forecasts assume, and `rulfront select` makes the model."
        )
    untested = [name for name, entry in entries.items() if not entry.test_units]
    split = request.split or ("validation" if untested else "test")
    if split == "test" and untested:
        raise InputError(f"{study.path}: {listing(untested)} has no test units. Use --split validation.")
    methods = study.manifest.methods
    built_in = [name for name in YARDSTICK_METHODS if name in methods and not methods[name].own]
    source = Source(
        str(study.path),
        {},
        objectives,
        split,
        study=study,
        yardsticks=tuple(study.manifest.yardsticks or built_in),
        inputs={name: entry.inputs for name, entry in methods.items()},
        validated=True,
    )
    for name, entry in entries.items():
        scoring = replace(request.scoring(study_scoring(entry, split)), objectives=of_rows or RUL_OBJECTIVES)
        if (scoring.cap or np.inf) > entry.cap and split == "validation" and entry.failed < entry.units:
            raise InputError(f"{name} has units still running, whose labels are known only up to --cap {entry.cap:g}.")
        source.warnings.extend(f"{name}: {warning}" for warning in entry.notices)
        scored = score_runs(study, name, split, scoring, source.warnings)
        if scored is None:
            continue
        scores = scored.scores.take([method for method in scored.scores.methods if method in methods])
        if objectives == of_rows:
            source.sets[name] = scores
            source.rules[name] = scored.rules
            source.yardstick_sets[name] = scored.yardstick_scores
        else:
            source.sets[name] = _with_costs(scores, scored.runs, source)
        source.warnings.extend(_still_warming_up(study, scored))
        source.protocol.append(about_data(name, entry, scoring))
    if not source.sets:
        raise InputError(f"{study.path}: no method has results to compare. {' '.join(source.warnings[-3:])}")
    source.protocol.extend([*study.manifest.protocol, *about_methods(study)])
    return source


def _with_costs(scores: Scores, runs: dict[str, list[Run]], source: Source) -> Scores:
    """The scores on the source's objectives, among which are the runs' sizes or times."""
    names = [objective.name for objective in source.objectives]
    scored = scores.scoring.objectives
    positions = np.array([scored.index(one) if one in scored else -1 for one in source.objectives])
    of_runs = positions < 0
    if lacking := [m for m in scores.methods if "parameters" in names and runs[m][0].parameters is None]:
        source.warnings.append(f"{listing(lacking)} is left out, as its number of parameters is unknown.")
    methods = [method for method in scores.methods if method not in lacking]
    if not methods:
        raise InputError("No method has a number of parameters. Choose other objectives.")
    scores = scores.take(methods)
    by_seed = np.full((len(methods), max(run.seed for m in methods for run in runs[m]), len(names)), np.nan)
    for row, method in enumerate(methods):
        for run in runs[method]:
            by_seed[row, run.seed - 1] = [
                getattr(run, name) if is_of_runs else 0 for name, is_of_runs in zip(names, of_runs, strict=True)
            ]
    costs = np.nanmean(by_seed, axis=1)
    cost_runs = [seeds[np.isfinite(seeds[:, 0])] for seeds in by_seed]

    def merged(of_scores: np.ndarray, of_costs: np.ndarray) -> np.ndarray:
        return np.where(positions < 0, of_costs, of_scores[..., positions])

    return replace(
        scores,
        values=merged(scores.values, costs),
        sem=merged(scores.sem, np.where(np.array(names) == "parameters", np.nan, seed_sem(cost_runs))),
        noise=scores.noise.placed(positions).plus(from_seeds(by_seed), costs),
        runs={m: merged(scores.runs[m], own) for m, own in zip(methods, cost_runs, strict=True) if m in scores.runs},
    )


def _still_warming_up(study: Study, scored: ScoredRuns) -> list[str]:
    idle = [
        method
        for method, entry in study.manifest.methods.items()
        if str(entry.settings.get(f"the balancer of {method}")).startswith("GABA(")
        and any((run.curves["rul_weight"] == 0.5).all() for run in scored.runs.get(method, []))
    ]
    if not idle:
        return []
    return [
        f"{listing(idle)}: training ended within GABA's warm-up, so the weights never moved, and the result is that of "
        "equal weights, as for baseline or amnl. Train for more --epochs."
    ]
