"""Findings as rows of text, for the terminal, the page, Markdown and LaTeX."""

import numpy as np

from rulfront.analysis.details import ALPHA, BAND, Details
from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front, Yardstick
from rulfront.analysis.grid import Grid
from rulfront.analysis.measures import by_stage, stage_name
from rulfront.analysis.protocol import sight
from rulfront.analysis.sentences import weights_text
from rulfront.pareto.evidence import POINT_ESTIMATE, SUPPORTED, WITHIN_NOISE
from rulfront.phrases import listing, number, rough

_VERDICTS = {
    SUPPORTED: "behind, supported",
    WITHIN_NOISE: "behind, within noise",
    POINT_ESTIMATE: "behind",
    "front": "front",
}


def in_order(front: Front) -> list[int]:
    """By rank, then by the first objective."""
    first = front.scores.values[:, 0]
    return list(np.lexsort((-first if front.maximise[0] else first, front.ranks)))


def verdict_text(front: Front, method: str, labels: list[str]) -> str:
    if front.standing(method) == WITHIN_NOISE and front.has_too_few_units:
        return "behind, too few units"
    if front.standing(method) == WITHIN_NOISE and front.behind_on(method):
        return f"behind, in {front.behind_in(method, [label.removesuffix(' score') for label in labels])}"
    return _VERDICTS[front.standing(method)]


def yardstick_text(yardstick: Yardstick) -> str:
    return "yardstick, on fewer units" if yardstick.fewer_units else "yardstick"


def spread_note(front: Front) -> str:
    scores = front.scores
    counts = {len(runs) for method, runs in scores.runs.items() if method in scores.methods}
    if not np.isfinite(scores.sem).any():
        return ""
    over = "units" if scores.noise.shares is not None and not counts else "seeds"
    return f"Mean ± SEM over {f'{max(counts)} ' if len(counts) == 1 else ''}{over}."


def results_grid(analysis: Analysis, front: Front) -> Grid:
    scores, labels, order, cells = front.scores, analysis.labels(front), in_order(front), score_cells(front)
    counts = {method: len(runs) for method, runs in scores.runs.items() if method in scores.methods}
    standing = analysis.source.standing
    rows = [
        [
            method,
            *cells[i],
            verdict_text(front, method, labels),
            str(counts[method]) if len(set(counts.values())) > 1 else "",
            " / ".join(map(number, front.raw.get(method, []))),
            standing.get(method, ""),
        ]
        for i, method in ((i, scores.methods[i]) for i in order)
    ]
    rows += [
        [m, number(rmse), "–", "no NASA score", "", "", standing[m]] for m, rmse in analysis.rmse_only(front).items()
    ]
    rows += [[y.name, *map(number, y.values), yardstick_text(y), "", "", ""] for y in front.stored_yardsticks]
    notes = [
        f"{label}: {'higher' if up else 'lower'} is better." for label, up in zip(labels, front.maximise, strict=True)
    ]
    if unit := analysis.source.time_unit(front.name):
        notes += [f"RMSE is in {unit}."] if "RMSE" in labels else []
    notes.append(spread_note(front))
    if front.raw:
        notes.append("Uncapped: both scores against the raw labels.")
    marked = [bool(front.ranks[i] == 1) for i in order] + [False] * (len(rows) - len(order))
    header = ["Method", *labels, "Verdict", "Seeds", "Uncapped", "Standing"]
    return Grid(header, rows, marked, " ".join(filter(None, notes))).trimmed()


def measures_grid(analysis: Analysis, front: Front) -> Grid | None:
    methods, study = _methods_in_order(front), analysis.source.study
    if not front.measures:
        return None
    stored = study.runs(front.name) if study and analysis.source.entry(front.name) else {}
    rows = []
    for method in methods:
        trained = analysis.source.ruled.get(method, method)
        measures, runs = front.measures[method], [run for run in stored.get(trained, []) if run and not run.failure]
        sizes = [run.parameters for run in runs if run.parameters is not None]
        window = study.manifest.methods[trained].settings.get("window") if study else None
        rows.append(
            [
                method,
                number(measures["mae"]),
                f"{measures['r2']:.3f}" if np.isfinite(measures["r2"]) else "",
                f"{np.mean(sizes):,.0f}" if sizes else "",
                rough(float(np.mean([run.seconds for run in runs]))) if runs else "",
                sight(analysis.source.inputs.get(method, []), window).replace("the ", ""),
            ]
        )
    note = "MAE is the mean absolute error, and R² the share of the labels' variance that is explained."
    if stored:
        note += " Parameters and seconds are those of one run, to train and to predict."
    header = ["Method", "MAE", "R²", "Parameters", "Seconds", "Sees"]
    return Grid(header, rows, [method in front.members for method in methods], note).trimmed()


def stages_grid(analysis: Analysis, front: Front) -> Grid | None:
    scores, unit = front.scores, analysis.source.time_unit(front.name)
    methods = [method for method in _methods_in_order(front) if method in scores.predictions]
    stages = [by_stage(scores.predictions[method], scores.scoring) for method in methods]
    if len({tuple(map(stage_name, own)) for own in stages}) != 1:
        return None
    rows = [
        [method, *(f"{number(stage['rmse'])} ({stage['bias']:+z.{1 if stage['rmse'] > 1 else 3}f})" for stage in own)]
        for method, own in zip(methods, stages, strict=True)
    ]
    shares = listing(f"{stage['share']:.0%}" for stage in stages[0])
    note = (
        f"RMSE by true life left{f', in {unit}' if unit else ''}, and in brackets the mean error: + is late. The "
        f"stages hold {shares} of the weight."
    )
    return Grid(["Method", *map(stage_name, stages[0])], rows, [method in front.members for method in methods], note)


def robustness_grid(analysis: Analysis, front: Front) -> Grid | None:
    study = analysis.source.study
    noted = study.notes("robustness").get(front.name, {}).get("rows") if study else None
    if not noted:
        return None
    rmse = {(row["method"], row["fault"]): row["rmse"] for row in noted}
    faults = list(dict.fromkeys(row["fault"] for row in noted))
    methods = [method for method in _methods_in_order(front) if (method, faults[0]) in rmse]
    if not methods:
        return None
    rows = [[method, *(number(rmse[method, fault]) for fault in faults)] for method in methods]
    note = (
        f"RMSE on the {noted[0]['split']} split when the readings are faulty, with no retraining. Noise is in standard "
        "deviations of each sensor. Each unit has one dead sensor, in turn: silent, or stuck at its first reading."
    )
    header = [
        "Method",
        "No fault",
        *(fault.removeprefix("one ").replace(" of ", " ").capitalize() for fault in faults[1:]),
    ]
    return Grid(header, rows, [method in front.members for method in methods], note)


def _methods_in_order(front: Front) -> list[str]:
    return [front.scores.methods[i] for i in in_order(front)]


def evidence_grid(analysis: Analysis, front: Front) -> Grid:
    scores, labels, order = front.scores, analysis.labels(front), in_order(front)
    rows = [
        [
            scores.methods[i],
            *(f"{number(low)} to {number(high)}" if np.isfinite(low) else "" for low, high in front.intervals[i]),
            str(front.ranks[i]),
            f"{front.chances[i]:.0%}" if np.isfinite(front.chances[i]) else "",
            weights_text(front, scores.methods[i]),
            f"{front.contributions[i] / (front.hypervolume or 1):.1%}" if front.ranks[i] == 1 else "",
        ]
        for i in order
    ]
    header = ["Method", *(f"{label}, 95%" for label in labels), "Rank", "Chance on front", "Weights", "Volume"]
    note = "Volume: the share of the hypervolume that the method alone adds."
    if front.ranges:
        by = " by these test scores, where a choice goes by validation" * (analysis.source.split == "test")
        note = f"Weights: those of {labels[0]} that favour it{by}. {note}"
    if scores.noise.known.any():
        noise = "seeds alone" if scores.noise.shares is None else "units and seeds" if scores.runs else "units alone"
        note = f"Intervals and chances allow for {noise}. {note}"
    return Grid(header, rows, [bool(front.ranks[i] == 1) for i in order], note).trimmed()


def trajectory_grid(details: Details, front: Front) -> Grid:
    methods = [front.scores.methods[i] for i in in_order(front) if front.scores.methods[i] in details.trajectories]
    found = [details.trajectories[method] for method in methods]
    rows = [
        [m, f"{t.alpha_lambda:.0%}", f"{t.relative_accuracy:.3f}", f"{t.horizon:,.4g}"]
        for m, t in zip(methods, found, strict=True)
    ]
    note = (
        "On held-out failed units; higher is better. Halfway through the capped span, "
        "α-λ accuracy is the share predicted "
        f"within {ALPHA:.0%} of their RUL, and relative accuracy the mean of 1 − |error| / RUL. The horizon is the "
        f"median RUL from which the error stays within {BAND:.0%} of the cap: its last entry into that "
        "band, where ProgPy takes the first."
    )
    header = ["Method", "α-λ accuracy", "Relative accuracy", "Prognostic horizon"]
    return Grid(header, rows, [method in front.members for method in methods], note)


def score_cells(front: Front, *, separator: str = ",") -> list[list[str]]:
    """[methods][objectives], as mean ± SEM. Digits are added while methods with different verdicts read alike."""
    scores, verdicts = front.scores, list(map(front.standing, front.scores.methods))
    for extra in range(4):
        means = [tuple(_with_sem(value, np.nan, extra, "") for value in row) for row in scores.values]
        if len(set(zip(means, verdicts, strict=True))) == len(set(means)):
            break
    return [
        [_with_sem(value, sem, extra, separator) for value, sem in zip(values, sems, strict=True)]
        for values, sems in zip(scores.values, scores.sem, strict=True)
    ]


def _with_sem(value: float, sem: float, extra: int, separator: str) -> str:
    if value % 1 == 0 and 0 <= value < 1e9 and not np.isfinite(sem):
        return f"{value:{separator}.0f}"
    usual = number(value)
    if "e" in usual:
        return f"{value:.{3 + extra}g}" + (f" ± {number(sem)}" if np.isfinite(sem) else "")
    style = f"{separator}.{len(usual.partition('.')[2]) + extra}f"
    return f"{value:{style}} ± {sem:{style}}" if np.isfinite(sem) else f"{value:{style}}"
