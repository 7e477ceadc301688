"""The tables that a reviewer asks for: one for each metric, and one of the models' lines."""

import numpy as np

from rulfront.analysis.differences import Difference, differences
from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front
from rulfront.analysis.grid import Grid
from rulfront.analysis.sentences import too_few_units
from rulfront.pareto.lines import REFERENCE
from rulfront.phrases import counted, number

_VERDICTS = {"more": "covers more", "less": "covers less"}


def metric_grids(analysis: Analysis, front: Front) -> dict[str, Grid]:
    """By the metric's label. One method alone has none."""
    if len(front.scores.methods) < 2:
        return {}
    against = analysis.compared_with(front)
    return {
        label: _metric_grid(front, against, position, label) for position, label in enumerate(analysis.labels(front))
    }


def _metric_grid(front: Front, against: str, objective: int, label: str) -> Grid:
    found = differences(front, against, objective)
    # As many decimals as the best score has, for every figure.
    digits = min(len(number(min(abs(row.mean) for row in found)).partition(".")[2]), 6)

    def cells(row: Difference) -> list[str]:
        mean = f"{row.mean:,.{digits}f}" + (f" ± {row.sd:,.{digits}f}" if np.isfinite(row.sd) else "")
        interval = f"{row.low:+z,.{digits}f} to {row.high:+z,.{digits}f}" if np.isfinite(row.low) else ""
        p = "" if np.isnan(row.p) else "≤ 0.001" if row.p <= 0.001 else f"{row.p:.3f}"
        difference = "–" if row.method == against else f"{row.difference:+z,.{digits}f}"
        return [row.method, mean, *(signed.replace("-", "−") for signed in (difference, interval)), p]

    notes = [f"{'Higher' if front.maximise[objective] else 'Lower'} is better. Differences are from {against}."]
    if any(np.isfinite(row.sd) for row in found):
        notes.append("Mean ± SD over seeds.")
    if front.has_too_few_units:
        notes.append(too_few_units(front))
    elif any(np.isfinite(row.p) for row in found):
        noise = "seeds alone" if front.scores.noise.shares is None else "units and for luck in training"
        notes.append(
            f"Intervals and p allow for {noise}, and are adjusted for {counted(len(found) - 1, 'comparison')}."
        )
    header = ["Method", label, "Difference", "95% interval", "Adjusted p"]
    return Grid(
        header, list(map(cells, found)), [row.method in front.members for row in found], " ".join(notes)
    ).trimmed()


def lines_grid(analysis: Analysis, front: Front) -> Grid | None:
    if (lines := front.lines) is None:
        return None
    volumes, verdicts, rows = lines.volumes, lines.verdicts(), []
    for i in np.argsort(-volumes.volume, kind="stable"):
        curve, gain, margin = lines.curves[i], 100 * volumes.gain[i], 100 * volumes.margin[i]
        verdict, is_control = verdicts[curve.method], curve.method == lines.control
        rows.append(
            [
                curve.method,
                *(" / ".join(map(number, curve.points[end])) for end in (0, -1)),
                f"{100 * volumes.volume[i]:.1f}",
                ""
                if is_control or np.isnan(margin)
                else f"{gain:+z.1f} ({gain - margin:+z.1f} to {gain + margin:+z.1f})",
                "too few units" if np.isnan(margin) and not is_control else _VERDICTS.get(verdict, verdict),
            ]
        )
    note = (
        f"Each end is {' / '.join(analysis.labels(front))}. "
        "Volume is the hypervolume of the line and the plain forecast, in "
        f"percent of the box from 0 to {REFERENCE:g} times the scores of {lines.control}. The gain is over the line of "
        f"{lines.control}, with 95% intervals that allow for the number of methods."
    )
    header = ["Method", "Least cautious", "Most cautious", "Volume", "Gain", "Verdict"]
    return Grid(header, rows, [row[0] in front.members for row in rows], note).trimmed()
