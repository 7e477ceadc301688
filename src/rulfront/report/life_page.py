"""The page of `life`: one for a manager, with no script."""

import base64
from typing import Any

import numpy as np

from rulfront.reliability.findings import Found
from rulfront.report import life_words as words
from rulfront.report.axis import Axis
from rulfront.report.drawing import drawn_apart
from rulfront.report.templating import TEMPLATES
from rulfront.report.theme import BLUE, CONFIG, INK, ORANGE
from rulfront.report.vega_lite import Spec, channel, mark

# A chart alone is drawn wide as well.
_WIDTHS = {"wide": 760, "narrow": 330}
_MOST_CHARTS = 48
_SHARES = (1e-6, 1e-5, 1e-4, 0.001, 0.01, 0.1, 0.5, 0.9, 0.999)


def life_page(found: Found) -> str:
    groups = found["groups"]
    plots = {
        ": ".join([words.label(group), *([one["name"]] if one is not group else [])]): one["plot"]
        for group in groups
        for one in (group, *group["modes"])
        if one.get("plot")
    }
    curves = {words.label(group): group["repairs"] for group in groups if group["repairs"] and group["repairs"]["mcf"]}
    axes = _shared_axes(list(plots.values())) if plots else None
    charts = {}
    for kind, parts in (("plots", plots), ("curves", curves)):
        for name, part in list(parts.items())[:_MOST_CHARTS]:
            for size in _WIDTHS if len(parts) == 1 else ["narrow"]:
                width, unit = _WIDTHS[size], found["time_unit"]
                layers = (
                    _probability_plot(part, axes, width, unit)
                    if axes and kind == "plots"
                    else _mean_cumulative(part, unit)
                )
                frame = {"width": width, "height": 300 if size == "wide" else 210, "config": CONFIG}
                charts[kind, name, size] = {
                    "layer": layers,
                    "autosize": {"type": "fit-x", "contains": "padding"},
                } | frame
    images: dict[str, dict[str, dict[str, str]]] = {"plots": {}, "curves": {}}
    for (kind, name, size), svg in zip(charts, (charts and drawn_apart(list(charts.values()))) or (), strict=False):
        images[kind].setdefault(name, {})[size] = base64.b64encode(svg.encode()).decode()
    return TEMPLATES.get_template("life.html").render(found=found, words=words, **images)


def _height(share: Any) -> Any:
    """On Weibull paper."""
    return np.log(-np.log1p(-np.clip(share, 1e-12, 1 - 1e-12)))


def _shared_axes(plots: list[Found]) -> tuple[list[float], list[float]]:
    """The limits of the ages and of the heights, so that plots can be compared by eye."""
    ages = np.concatenate([plot["ages"] for plot in plots])
    shares = [share for plot in plots for _, share in plot["points"]] or [0.1]
    highest = max(*shares, *(plot["band"][-1][0] for plot in plots))
    return [ages.min(), ages.max()], [float(_height(min(shares)) - 0.8), float(min(_height(highest) + 0.5, 2.1))]


def _layer(kind: str, across: Spec, up: Spec, style: Spec, **columns: Any) -> Spec:
    rows = [dict(zip(columns, map(float, row), strict=True)) for row in zip(*columns.values(), strict=True)]
    encoding = {"x": across, "y": up} | ({"y2": {"field": "y2"}} if "y2" in columns else {})
    return mark(kind, encoding, clip=True, **style) | {"data": {"values": rows}}


def _probability_plot(plot: Found, axes: tuple[list[float], list[float]], width: int, time_unit: str) -> list[Spec]:
    (youngest, oldest), heights = axes
    ticks = Axis(youngest, oldest, 0, 1.3 * width, log=True).ticks
    ticks = ticks if len(ticks) > 2 else Axis(youngest, oldest, 0, width, log=False).ticks
    guide = {"title": f"Age, in {time_unit}", "values": ticks, "format": ",.12~r", "labelOverlap": "greedy"}
    x = channel("x:Q", scale={"type": "log", "domain": [youngest, oldest], "nice": False}, axis=guide)
    shares = _SHARES if heights[1] - heights[0] > 7 else (*_SHARES, 0.002, 0.005, 0.02, 0.05, 0.2)
    guide = {
        "title": "Share failed",
        "values": [float(height) for height in sorted(_height(shares)) if heights[0] <= height <= heights[1]],
        "labelExpr": "format(1 - exp(-exp(datum.value)), '.3~p')",
    }
    y = channel("y:Q", scale={"domain": heights, "nice": False, "zero": False}, axis=guide)
    ages, (line, low, high) = plot["ages"], _height(np.transpose(plot["band"]))
    failed_at, share = np.reshape(plot["points"], (-1, 2)).T
    layers = [
        _layer("area", x, y, {"color": BLUE, "opacity": 0.16}, x=ages, y=low, y2=high),
        _layer("line", x, y, {"color": BLUE}, x=ages, y=line),
        _layer(
            "point",
            x,
            y,
            {"color": INK, "filled": True, "size": 45 if len(share) < 30 else 14},
            x=failed_at,
            y=_height(share),
        ),
    ]
    if plot["other"]:
        layers.append(_layer("line", x, y, {"color": ORANGE, "strokeDash": [6, 3]}, x=ages, y=_height(plot["other"])))
    return layers


def _mean_cumulative(repairs: Found, time_unit: str) -> list[Spec]:
    x = channel(
        "x:Q", axis={"title": f"Time on record, in {time_unit}" if "fitted" not in repairs else f"Age, in {time_unit}"}
    )
    y = channel("y:Q", axis={"title": "Repairs for each machine"})
    ages, mean, low, high = np.transpose([[0, 0, 0, 0], *repairs["mcf"], [repairs["oldest"], *repairs["mcf"][-1][1:]]])
    layers = [
        _layer("area", x, y, {"color": INK, "opacity": 0.12, "interpolate": "step-after"}, x=ages, y=low, y2=high),
        _layer("line", x, y, {"color": INK, "interpolate": "step-after"}, x=ages, y=mean),
    ]
    if "fitted" in repairs:
        ages, mean = np.transpose(repairs["fitted"])
        layers.append(_layer("line", x, y, {"color": BLUE, "strokeDash": [6, 3]}, x=ages, y=mean))
    return layers
