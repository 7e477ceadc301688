"""Methods as labelled points on two objectives: the front, a hybrid-loss sweep, and attainment over seeds."""

import re
from dataclasses import dataclass

import numpy as np

from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front, TradeOffCurve
from rulfront.analysis.grids import in_order
from rulfront.analysis.measures import attainment_surfaces
from rulfront.pareto.geometry import minimised, on_front
from rulfront.phrases import point
from rulfront.report.axis import leaders
from rulfront.report.plot import Plot
from rulfront.report.theme import BLUE, GREY, INK, ORANGE
from rulfront.report.vega_lite import Spec, channel, encoded, filtered

# What the vertical axis and the margins take.
AXIS_ROOM = 68
ATTAINMENT = "What the methods together reach with one seed (best), with most (median) and with every seed (worst)."
SWEEP = "Labels give nasa_weight: 0 is MSE alone, and 1 the NASA cost alone."
_SLATE, _PALE = "#4d5763", "#8fb0d2"
# Among more methods than this, error bars start switched off.
_FEW = 12
_TOOLTIP = [channel("method:N"), channel("scores:N")]
_MARKS = {"seeds": "seeds", "rules": "rules", "shift": "shifts", "bars": "ends of error bars"}
_SURFACES = {"best": [2, 2], "median": [1, 0], "worst": [7, 4]}


@dataclass(frozen=True)
class Layer:
    """Something that a chart can show or hide, by the parameter `name`."""

    name: str
    text: str
    on: bool


@dataclass(frozen=True)
class FrontView:
    """`shown` are the positions of the methods within the axes, and `numbered` those that a number stands for.

    `off` says, by layer, how many of its marks lie beyond the axes.
    """

    chart: Spec
    shown: list[int]
    numbered: list[int]
    off: dict[str, str]


def layers_of(front: Front) -> list[Layer]:
    scores, flat = front.scores, len(front.maximise) == 2
    found = []
    if np.isfinite(scores.sem).any():
        found.append(Layer("bars", "± 1 standard error", len(scores.methods) <= _FEW))
    if any(method in scores.runs for method in scores.methods):
        found.append(Layer("seeds", "each seed", False))
    if front.rules:
        found.append(Layer("rules", "each model under ever more cautious rules", True))
    if front.shift:
        found.append(Layer("shift", f"{front.shift.method} shifted by a constant", not front.rules))
    if flat:
        found.append(Layer("area", "hypervolume", False))
    return found


def some_lie_far(analysis: Analysis, front: Front) -> bool:
    return not _leaders(analysis, front).all()


def front_view(analysis: Analysis, front: Front, width: int, *, everyone: bool = False, against: int = 1) -> FrontView:
    """The first objective `against` another, with axes that fit the leaders or `everyone`.

    The parameter `winner` rings the method at that position.
    """
    scores, order, pair, near = front.scores, in_order(front), [0, against], _leaders(analysis, front)
    shown = [int(i) for i in order if everyone or near[i]]
    values, sem, ranks = scores.values[shown][:, pair], np.nan_to_num(scores.sem[shown][:, pair]), front.ranks[shown]
    names, titles = [scores.methods[i] for i in shown], _titles(analysis, front)
    height = int(np.clip(2600 * len(shown) / width, max(0.5 * width, 230), 900))
    switches = {layer.name: layer.on for layer in layers_of(front)}
    lines = {i: curve for i in shown for curve in front.rules if curve.method == scores.methods[i]}
    marks = {
        "seeds": np.concatenate([scores.runs.get(name, np.empty((0, len(titles))))[:, pair] for name in names]),
        "rules": np.concatenate([np.empty((0, 2)), *(curve.points for curve in lines.values())]),
        "shift": _useful(front.shift.points) if front.shift else np.empty((0, 2)),
    }
    fitted = [points for name, points in marks.items() if everyone or switches.get(name)]
    plot = Plot.fit(np.concatenate([values, *fitted]), sem, [titles[0], titles[against]], width, height)

    layers = _border(plot, front)
    if front.shift:
        shifted = plot.line(marks["shift"], avoided=switches["shift"], color=GREY, strokeDash=[6, 4], strokeWidth=1.2)
        layers.append(filtered(shifted, "shift"))
    layers += _lines(plot, lines, scores.values, analysis.labels(front))
    if "seeds" in switches:
        owners = [i for i in shown for _ in scores.runs.get(scores.methods[i], ())]
        style = {"size": 16, "filled": True, "opacity": 0.6, "clip": True}
        runs = plot.marks("point", marks["seeds"], style, method=[scores.methods[i] for i in owners], index=owners)
        layers.append(filtered(encoded(runs, tooltip=channel("method:N"), color=_picked(INK)), "seeds"))
    if "bars" in switches:
        starts, ends = (np.concatenate([values + sem * [way, 0], values + sem * [0, way]]) for way in (-1, 1))
        bars = plot.segments(starts, ends, {"color": "#98a1ad", "opacity": 0.7}, index=2 * shown)
        marks["bars"] = np.concatenate([starts, ends])
        layers.append(filtered(bars, "bars || datum.index == winner"))
    numbers, colours = [str(order.index(i) + 1) for i in shown], [BLUE if rank == 1 else _SLATE for rank in ranks]
    labels, numbered = plot.labels(names, numbers, values, colours, shown)
    described = [point(scores.values[i], analysis.labels(front)) for i in shown]
    layers += labels
    styles: dict[str, Spec] = {
        "datum.rank > 1": {"size": 55, "color": GREY, "fill": "white", "strokeWidth": 1.4, "opacity": 1},
        "datum.rank == 1": {"size": 95, "color": BLUE, "filled": True, "opacity": 1},
        "datum.index == winner": {"size": 260, "color": ORANGE, "strokeWidth": 2.5, "opacity": 1},
    }
    for condition, style in styles.items():
        dots = plot.marks("point", values, style, method=names, scores=described, rank=ranks, index=shown)
        layers.append(filtered(encoded(dots, tooltip=_TOOLTIP), condition))
    params = [{"name": name, "value": value} for name, value in {"winner": -1, **switches}.items()]
    off = {
        name: f"Off the chart: {count} of {len(points)} {_MARKS[name]}."
        for name, points in marks.items()
        if (count := plot.outside(points).sum())
    }
    if "area" in switches and plot.outside(front.reference).any():
        off["area"] = "The hypervolume goes on beyond the chart, to its reference point."
    chart = plot.chart(layers) | {"params": params, "usermeta": {"off": off}}
    return FrontView(chart, shown, [shown[i] for i in numbered], off)


def sweep_chart(analysis: Analysis, front: Front, width: int) -> Spec | None:
    """None unless the source has two or more methods named hybrid:N."""
    found = [(re.fullmatch(r"hybrid:(\d*\.?\d+)", method), i) for i, method in enumerate(front.scores.methods)]
    sweep = sorted((float(match[1]), i) for match, i in found if match)
    if len(sweep) < 2 or len(front.maximise) != 2:
        return None
    weights, rows = [f"{weight:g}" for weight, _ in sweep], [i for _, i in sweep]
    values = front.scores.values[rows]
    plot = Plot.fit(values, 0 * values, _titles(analysis, front), width, 230)
    line = plot.line(values, color=BLUE, strokeWidth=1.5)
    labels, _ = plot.labels(weights, weights, values, [INK] * len(rows), rows)
    dots = plot.marks("point", values, {"filled": True, "color": BLUE, "size": 60, "opacity": 1})
    return plot.chart([line, *labels, dots])


def attainment_chart(analysis: Analysis, front: Front, width: int) -> Spec | None:
    """What the methods together reach with the best seed, with most seeds, and with every seed."""
    if not (surfaces := attainment_surfaces(front)):
        return None
    corners = np.concatenate(list(surfaces.values()))
    plot = Plot.fit(corners, 0 * corners, _titles(analysis, front), width, 230)
    far = [axis.low if up else axis.high for axis, up in zip((plot.x, plot.y), front.maximise, strict=True)]
    paths = [_stairs(np.array([[own[0, 0], far[1]], *own, [far[0], own[-1, 1]]])) for own in surfaces.values()]
    names = np.repeat(list(surfaces), list(map(len, paths)))
    dashes = channel("surface:N", scale={"domain": list(_SURFACES), "range": list(_SURFACES.values())}, title=None)
    lines = plot.marks("line", np.concatenate(paths), {"clip": True, "color": BLUE, "strokeWidth": 1.8}, surface=names)
    return plot.chart([encoded(lines, strokeDash=dashes, order=channel("order:Q"))])


def _leaders(analysis: Analysis, front: Front) -> np.ndarray:
    """The user's own models and the recommended one are what the chart is about, so they are always on it."""
    entries = analysis.source.study.manifest.methods if analysis.source.study else {}
    own = np.isin(front.scores.methods, [name for name, entry in entries.items() if entry.own])
    if chosen := analysis.recommended.get(front.name):
        own |= np.isin(front.scores.methods, [chosen.name, chosen.method])
    return leaders(minimised(front.scores.values, front.maximise), own | (front.ranks == 1))


def _titles(analysis: Analysis, front: Front) -> list[str]:
    unit = analysis.source.time_unit(front.name)
    names = [f"{label}, {unit}" if label == "RMSE" and unit else label for label in analysis.labels(front)]
    return [f"{name} ({'higher' if up else 'lower'} is better)" for name, up in zip(names, front.maximise, strict=True)]


def _border(plot: Plot, front: Front) -> list[Spec]:
    """The front's border and hypervolume. These exist for two objectives only."""
    if len(front.maximise) != 2:
        return []
    corners = front.scores.values[[front.scores.methods.index(method) for method in front.members]]
    reference, layers = front.reference, []
    inside = corners[np.where(front.maximise, corners > reference, corners < reference).all(axis=1)]
    if len(inside):
        outline = np.array([[inside[0, 0], reference[1]], *_stairs(inside), [reference[0], inside[-1, 1]], reference])
        style: Spec = {"interpolate": "linear-closed", "fill": BLUE, "fillOpacity": 0.08, "strokeOpacity": 0}
        layers.append(filtered(plot.line(outline, avoided=False, **style), "area"))
    layers.append(plot.line(_stairs(corners), color=BLUE, strokeWidth=2))
    return layers


def _stairs(corners: np.ndarray) -> np.ndarray:
    return np.column_stack([np.repeat(corners[:, 0], 2)[1:], np.repeat(corners[:, 1], 2)[:-1]])


def _useful(curve: np.ndarray) -> np.ndarray:
    """The stretch that trades one score for the other. Beyond it a curve loses on both."""
    return curve[on_front(curve)]


def _picked(otherwise: str) -> Spec:
    return {"condition": {"test": "datum.index == winner", "value": ORANGE}, "value": otherwise}


def _lines(plot: Plot, curves: dict[int, TradeOffCurve], plain: np.ndarray, labels: list[str]) -> list[Spec]:
    """Each method's line, by the method's position. It is drawn from the method's `plain` scores on."""
    if not curves:
        return []
    points = np.concatenate([curve.points for curve in curves.values()])
    owners = [position for position, curve in curves.items() for _ in curve.settings]
    columns = {
        "index": owners,
        "method": [f"{curve.method}:{weight:g}" for curve in curves.values() for weight in curve.settings],
        "scores": [point(values, labels) for values in points],
    }
    corners = np.concatenate([plain[list(curves)], points])
    paths = plot.marks("line", corners, {"strokeWidth": 1.3, "clip": True}, index=[*curves, *owners])
    paths = encoded(paths, detail=channel("index:N"), order=channel("order:Q"), color=_picked(_PALE))
    dots = plot.marks("point", points, {"filled": True, "size": 14, "opacity": 1, "clip": True}, **columns)
    return [filtered(layer, "rules") for layer in (paths, encoded(dots, tooltip=_TOOLTIP, color=_picked(_PALE)))]
