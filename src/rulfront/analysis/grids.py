"""Findings as rows of text, for the terminal, the page, Markdown and LaTeX."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.analysis.details import ALPHA, BAND, Details
from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front
from rulfront.analysis.sentences import weights_text
from rulfront.phrases import number, singular

_FOLLOWED = {"model": "this model's rule", "fixed age": "best fixed age", "run to failure": "run to failure"}


@dataclass(frozen=True)
class Grid:
    """The first column names the row. `marked` rows are on the front."""

    header: list[str]
    rows: list[list[str]]
    marked: list[bool]
    note: str = ""

    def trimmed(self) -> "Grid":
        """Without the rows and columns that the source cannot fill."""
        keep = [i for i in range(len(self.header)) if any(row[i] for row in self.rows)]
        rows = [i for i, row in enumerate(self.rows) if any(row[1:])]
        cells = [[self.rows[row][i] for i in keep] for row in rows]
        return Grid([self.header[i] for i in keep], cells, [self.marked[row] for row in rows], self.note)


def in_order(front: Front) -> list[int]:
    """By rank, then by the first objective."""
    first = front.scores.values[:, 0]
    return list(np.lexsort((-first if front.maximise[0] else first, front.ranks)))


def results_grid(analysis: Analysis, front: Front) -> Grid:
    scores, labels, order = front.scores, analysis.labels(front), in_order(front)
    counts = {method: len(runs) for method, runs in scores.runs.items() if method in scores.methods}
    rows = [
        [
            scores.methods[i],
            *map(_with_sem, scores.values[i], scores.sem[i]),
            "front" if front.ranks[i] == 1 else str(front.ranks[i]),
            str(counts[scores.methods[i]]) if len(set(counts.values())) > 1 else "",
            " / ".join(map(number, front.raw.get(scores.methods[i], []))),
        ]
        for i in order
    ]
    rows += [[y.name, *map(number, y.values), "yardstick", "", ""] for y in front.yardsticks]
    ways = [
        f"{label}: {'higher' if up else 'lower'} is better." for label, up in zip(labels, front.maximise, strict=True)
    ]
    if np.isfinite(scores.sem).any():
        over = "units" if scores.noise.shares is not None and not counts else "seeds"
        ways.append(f"Mean ± SEM over {f'{max(counts.values())} ' if len(set(counts.values())) == 1 else ''}{over}.")
    if front.raw:
        ways.append("Uncapped: both scores against the raw labels.")
    marked = [bool(front.ranks[i] == 1) for i in order] + [False] * len(front.yardsticks)
    return Grid(["Method", *labels, "Rank", "Seeds", "Uncapped"], rows, marked, " ".join(ways)).trimmed()


def evidence_grid(analysis: Analysis, front: Front) -> Grid:
    scores, labels, order = front.scores, analysis.labels(front), in_order(front)
    rows = [
        [
            scores.methods[i],
            *(f"{number(low)} to {number(high)}" if np.isfinite(low) else "" for low, high in front.intervals[i]),
            f"{front.chances[i]:.0%}" if np.isfinite(front.chances[i]) else "",
            weights_text(front, scores.methods[i]),
            f"{front.contributions[i] / (front.hypervolume or 1):.1%}" if front.ranks[i] == 1 else "",
        ]
        for i in order
    ]
    header = ["Method", *(f"{label}, 95%" for label in labels), "Chance on front", "Weights", "Volume"]
    note = "Volume: the share of the hypervolume that the method alone adds."
    if front.ranges:
        note = f"Weights: those of {labels[0]} that select it. {note}"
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
        f"median RUL from which the error stays within {BAND:.0%} of the cap."
    )
    header = ["Method", "α-λ accuracy", "Relative accuracy", "Prognostic horizon"]
    return Grid(header, rows, [method in front.members for method in methods], note)


def policy_grid(policy: dict[str, Any]) -> Grid:
    def cell(values: list[float], shown: Any = number) -> str:
        value, low, high = map(shown, values)
        return value if low == high else f"{value} ({low} to {high})"

    policies = dict(policy["policies"])
    if policy["fixed_age"] is None:
        del policies["best fixed age"]
    rows = [
        [
            name,
            cell(row["cost"], _cost),
            cell(row["failures"], "{:.1%}".format),
            cell(row["life_lost"], "{:,.1f}".format),
        ]
        for name, row in policies.items()
    ]
    note = (
        f"A failure costs {policy['failure_cost']:,g} and a planned replacement {policy['replacement_cost']:,g}, and "
        "the table is in that currency. In "
        "brackets are 95% intervals over units. The rule is judged on units that did not set it; the fixed age, "
        "with hindsight."
    )
    if policy.get("basis") == "period seen":
        note += " Failures and life thrown away count only what the records show, as a mean over all units."
    unit = policy.get("time_unit", "units of time")
    header = ["Policy", f"Cost per {singular(unit)} in service", "Lives that fail", f"Life thrown away, {unit}"]
    followed = _FOLLOWED[policy.get("follow", "model")]
    return Grid(header, rows, [name == followed for name in policies], note)


def _cost(value: float) -> str:
    return f"{value:.3g}" if value < 1 else number(value)


def _with_sem(value: float, sem: float) -> str:
    shown = number(value)
    if not np.isfinite(sem):
        return shown
    decimals = len(shown.partition(".")[2])
    return f"{shown} ± {number(sem)}" if "e" in shown else f"{shown} ± {sem:,.{decimals}f}"
