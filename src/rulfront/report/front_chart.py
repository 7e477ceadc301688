"""The front, and the path of a hybrid-loss sweep: labelled points on two objectives."""

import re
from typing import Any

import altair as alt
import numpy as np

from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Curve, Front
from rulfront.analysis.grids import in_order
from rulfront.pareto import on_front
from rulfront.phrases import point
from rulfront.report.labels import text_width
from rulfront.report.plot import Plot, label_width
from rulfront.report.theme import BLUE, DARK_ORANGE, GREY, INK, ORANGE, themed


def front_chart(analysis: Analysis, front: Front, width: int) -> Any:
    """The parameter `winner` rings the method at that position, and `seeds` shows the single runs."""
    scores, order, labels = front.scores, in_order(front), analysis.labels(front)
    values, sem, reference = scores.values[:, :2], np.nan_to_num(scores.sem[:, :2]), front.reference[:2]
    flat = len(front.maximise) == 2
    seeds = np.concatenate([np.empty((0, 2)), *(scores.runs[m][:, :2] for m in scores.methods if m in scores.runs)])
    extras: list[Any] = [seeds, *([[reference]] if flat else []), *(curve.points for curve in front.rules)]
    extras += [front.shift.points[on_front(front.shift.points)]] if front.shift else []
    area = sum(min(text_width(method), label_width(width)) + 14 for method in scores.methods) * 16
    height = int(np.clip(3.6 * area / width, max(0.56 * width, 330), 2400))
    plot = Plot.fit(values, sem, np.concatenate(extras), _titles(labels, front), width, height)

    layers, notes = plot.bands(), []
    if flat:
        layers += _staircase(plot, values[[scores.methods.index(m) for m in front.members]], front)
        layers.append(plot.marks(reference).mark_point(shape="cross", filled=True, color=GREY, size=70, opacity=1))
        notes.append(("reference point", reference, GREY))
    if front.shift:
        layers.append(plot.line(plot.within_core(front.shift.points), color=GREY, strokeDash=[6, 4], strokeWidth=1.3))
    for curve in front.rules:
        layers += [
            plot.line(curve.points, color=ORANGE, strokeDash=[2, 2], strokeWidth=1.6),
            _rule_marks(plot, curve, labels),
        ]
        notes.append((f"{curve.method}:{curve.settings[-1]:g}", curve.points[-1], DARK_ORANGE))
    show_seeds, winner = alt.param("seeds", value=False), alt.param("winner", value=-1)
    if len(seeds):
        owners = [m for m in scores.methods for _ in scores.runs.get(m, ())]
        runs = plot.marks(seeds, method=owners).mark_point(size=14, filled=True, color=INK, opacity=0.4)
        layers.append(runs.encode(tooltip="method:N").transform_filter(show_seeds))
    for members, colour in ((front.ranks > 1, "#aab2bd"), (front.ranks == 1, BLUE)):
        bars = [(values - sem * way)[members & sem.any(axis=1)] for way in ([1, 0], [0, 1], [-1, 0], [0, -1])]
        if len(bars[0]):
            layers.append(plot.segments(np.r_[bars[0], bars[1]], np.r_[bars[2], bars[3]], color=colour, opacity=0.6))
    notes = [(scores.methods[i], values[i], BLUE if front.ranks[i] == 1 else "#4d5763") for i in order] + notes
    texts, spots, colours = zip(*notes, strict=True)
    layers += plot.labels(list(texts), np.array(spots), list(colours))
    described = [point(row, labels) for row in scores.values]
    dots = plot.marks(values, method=scores.methods, scores=described, rank=front.ranks).encode(
        tooltip=["method:N", "scores:N"]
    )
    layers += [
        dots.mark_point(size=55, color=GREY, fill="white", strokeWidth=1.4, opacity=1).transform_filter(
            "datum.rank > 1"
        ),
        dots.mark_point(size=95, color=BLUE, filled=True, opacity=1).transform_filter("datum.rank == 1"),
        dots.mark_point(size=330, color=INK, strokeWidth=1.6, opacity=1).transform_filter("datum.order == winner"),
    ]
    return themed(plot.chart(layers).add_params(show_seeds, winner))


def front_key(front: Front, *, compressed: bool) -> list[tuple[str, str]]:
    """What the marks mean, as (style, text)."""
    key = [("front", "on the front"), *[("dominated", "dominated")] * bool((front.ranks > 1).any())]
    key += [("bars", "± 1 SEM")] * bool(np.isfinite(front.scores.sem).any())
    key += [("area", "hypervolume")] * (len(front.maximise) == 2)
    key += [("shift", f"{front.shift.method} shifted by a constant")] if front.shift else []
    key += [("rule", f"{curve.method} with other decision rules") for curve in front.rules]
    return key + [("band", "compressed scale")] * compressed


def is_compressed(chart: Any) -> bool:
    return bool(chart.layer[0].mark.type == "rect")


def sweep_chart(analysis: Analysis, front: Front, width: int) -> Any | None:
    """None unless the source has two or more methods named hybrid:N."""
    found = [(re.fullmatch(r"hybrid:(\d*\.?\d+)", method), i) for i, method in enumerate(front.scores.methods)]
    sweep = sorted((float(match[1]), i) for match, i in found if match)
    if len(sweep) < 2 or len(front.maximise) != 2:
        return None
    rows = [i for _, i in sweep]
    values, titles = front.scores.values[rows], _titles(analysis.labels(front), front)
    plot = Plot.fit(values, 0 * values, np.empty((0, 2)), titles, width, 240)
    layers = [*plot.bands(), plot.line(values, color=BLUE, strokeWidth=1.5)]
    layers += plot.labels([f"{weight:g}" for weight, _ in sweep], values, [INK] * len(rows))
    return themed(plot.chart([*layers, plot.marks(values).mark_point(filled=True, color=BLUE, size=60, opacity=1)]))


def _titles(labels: list[str], front: Front) -> list[str]:
    # The y title is turned upright, so the same arrows point down and up on it.
    return [
        f"{label} (higher is better →)" if up else f"{label} (← lower is better)"
        for label, up in zip(labels[:2], front.maximise, strict=False)
    ]


def _staircase(plot: Plot, corners: np.ndarray, front: Front) -> list[Any]:
    """The hypervolume's area, and the border between what the front dominates and what it does not."""

    def stairs(points: np.ndarray) -> np.ndarray:
        return np.c_[np.repeat(points[:, 0], 2)[1:], np.repeat(points[:, 1], 2)[:-1]]

    reference, layers = front.reference, []
    inside = corners[np.where(front.maximise, corners > reference, corners < reference).all(axis=1)]
    if len(inside):
        outline = np.r_[[[inside[0, 0], reference[1]]], stairs(inside), [[reference[0], inside[-1, 1]], reference]]
        style = {"interpolate": "linear-closed", "fill": BLUE, "fillOpacity": 0.07, "strokeOpacity": 0}
        layers.append(plot.marks(outline).mark_line(**style).encode(order="order:Q"))
    return [*layers, plot.line(stairs(corners), color=BLUE, strokeWidth=2)]


def _rule_marks(plot: Plot, curve: Curve, labels: list[str]) -> Any:
    names = [f"{curve.method}:{weight:g}" for weight in curve.settings]
    marks = plot.marks(curve.points, method=names, scores=[point(values, labels) for values in curve.points])
    style = {"shape": "triangle-up", "filled": True, "color": ORANGE, "size": 50, "opacity": 1}
    return marks.mark_point(**style).encode(tooltip=["method:N", "scores:N"])
