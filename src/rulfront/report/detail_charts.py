"""The charts that explain one method. They hold no data, so that the page can reuse them for every method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from rulfront.report.theme import BLUE, CONFIG, GREY, INK, ORANGE
from rulfront.report.vega_lite import Spec, channel, mark

_HEIGHT = 200
_SIDES = ["early", "late"]
_EPOCHS = channel("epoch:Q", title="Epoch", axis={"tickMinStep": 1, "format": "d"})


@dataclass(frozen=True)
class Canvas:
    """`width` is the whole chart's, with its axes. The time `unit` and the `cap` are None where the source has none."""

    width: int
    unit: str | None
    cap: float | None

    def timed(self, title: str) -> str:
        return f"{title}, {self.unit}" if self.unit else title

    def finished(self, chart: Spec) -> Spec:
        fit = {"type": "fit-x", "contains": "padding"}
        return chart | {"width": self.width, "height": _HEIGHT, "autosize": fit, "config": CONFIG}


@dataclass(frozen=True)
class ChartKind:
    """`columns` name the fields of its rows, for the table that stands in for it."""

    title: str
    caption: str
    draw: Callable[[Canvas], Spec]
    columns: dict[str, str]

    def described(self, canvas: Canvas) -> str:
        capped = f" True life left is capped at {canvas.cap:g}: the dotted line." if canvas.cap else ""
        return self.caption.format(capped=capped)


def _two(field: str, values: list[str]) -> Spec:
    return channel(f"{field}:N", scale={"domain": values, "range": [BLUE, ORANGE]}, title=None)


def _colour_and_dash(field: str, values: list[str]) -> Spec:
    dash = channel(f"{field}:N", scale={"domain": values, "range": [[1, 0], [5, 3]]}, title=None)
    return {"color": _two(field, values), "strokeDash": dash}


def _at_cap(axis: str, canvas: Canvas) -> list[Spec]:
    rule = mark("rule", {axis: {"datum": canvas.cap}}, color=INK, strokeDash=[1, 3])
    return [rule | {"transform": [{"aggregate": [{"op": "count", "as": "rows"}]}]}] if canvas.cap else []


def _scatter(canvas: Canvas) -> Spec:
    capped = f" (capped at {canvas.cap:g})" if canvas.cap else ""
    x = channel("true:Q", title=canvas.timed("True life left") + capped)
    y = channel("predicted:Q", title=canvas.timed("Forecast"))
    shape = channel("side:N", scale={"domain": _SIDES, "range": ["circle", "triangle-up"]}, title=None)
    diagonal = mark("line", {"x": x, "y": y | {"field": "true"}}, color=GREY, strokeWidth=1)
    encoding = {"x": x, "y": y, "color": _two("side", _SIDES), "shape": shape}
    points = mark("point", encoding, filled=True, size=26, opacity=0.75)
    return canvas.finished({"layer": [diagonal, points, *_at_cap("x", canvas)]})


def _stages(canvas: Canvas) -> Spec:
    measures = ["RMSE", "mean error (+ is late)"]
    folding = [
        {"calculate": "datum.rmse", "as": "RMSE"},
        {"calculate": "datum.bias", "as": "mean"},
        {"fold": ["RMSE", "mean"]},
        {"calculate": f"datum.key == 'mean' ? '{measures[1]}' : datum.key", "as": "key"},
    ]
    x = channel("stage:N", sort=None, title=canvas.timed("True life left"), axis={"labelAngle": 0})
    y = channel("value:Q", title=canvas.timed("Error"), axis={"tickCount": 5})
    bars = mark("bar", {"x": x, "y": y, "color": _two("key", measures), "xOffset": channel("key:N")})
    return canvas.finished(bars | {"transform": folding})


def _spread(canvas: Canvas) -> Spec:
    title = canvas.timed("Forecast − true life left")
    x = channel("start:Q", bin="binned", title=title, axis={"tickCount": 6, "labelOverlap": True})
    y = channel("share:Q", title="Share of forecasts", axis={"format": "%", "tickCount": 5})
    encoding = {"x": x, "x2": {"field": "end"}, "y": y, "color": _two("side", _SIDES)}
    return canvas.finished(mark("bar", encoding, binSpacing=1))


def _worst(canvas: Canvas) -> Spec:
    x = channel("share:Q", title="Share of the NASA score", axis={"format": "%", "tickCount": 3})
    y = channel(
        "unit:N", sort=None, title=None, axis={"labelLimit": canvas.width / 2, "ticks": False, "labelPadding": 6}
    )
    return canvas.finished(mark("bar", {"x": x, "y": y, "color": _two("side", _SIDES), "tooltip": channel("unit:N")}))


def _tracks(canvas: Canvas) -> Spec:
    width = canvas.width - 65
    x = channel("age:Q", title=canvas.timed("Age"), scale={"zero": False}, axis={"labelOverlap": True})
    y = channel("rul:Q", title="Life left", axis={"tickCount": 2})
    lines = mark("line", {"x": x, "y": y, **_colour_and_dash("line", ["predicted", "true"])}, strokeWidth=1.6)
    unit = {"layer": [lines, *_at_cap("y", canvas)], "width": width, "height": 56}
    header = {"labelOrient": "top", "labelAnchor": "start", "labelPadding": 2, "labelLimit": width}
    rows = channel("unit:N", title=None, header=header)
    return {"facet": {"row": rows}, "spec": unit, "spacing": 8, "config": CONFIG}


def _by_epoch(title: str, canvas: Canvas) -> Spec:
    scale = {"type": "log", "padding": 8}
    y = channel("value:Q", title=f"{title} (log scale)", scale=scale, axis={"format": "~g", "tickCount": 4})
    encoding = {"x": _EPOCHS, "y": y, **_colour_and_dash("task", ["RUL", "health"])}
    return canvas.finished(mark("line", encoding, strokeWidth=1.8))


def _own_loss(canvas: Canvas) -> Spec:
    y = channel("value:Q", title="Loss", axis={"tickCount": 5})
    return canvas.finished(mark("line", {"x": _EPOCHS, "y": y}, strokeWidth=1.8, color=BLUE))


_BY_TASK = {"task": "Task", "epoch": "Epoch", "value": "Value"}
KINDS = {
    "scatter": ChartKind(
        "Forecast against truth",
        "One run, at most 300 points. Above the diagonal is late.{capped}",
        _scatter,
        {"true": "True life left", "predicted": "Forecast", "side": "Side"},
    ),
    "stages": ChartKind(
        "Error by stage of life",
        "All runs. The left is nearest to failure, where an error matters most.",
        _stages,
        {"stage": "True life left", "rmse": "RMSE", "bias": "Mean error"},
    ),
    "spread": ChartKind(
        "Early and late errors",
        "All runs. The outer bars hold everything beyond them.",
        _spread,
        {"start": "From", "end": "To", "share": "Share"},
    ),
    "worst": ChartKind(
        "The units that cost most",
        "A few units often make up much of the NASA score.",
        _worst,
        {"unit": "Unit", "share": "Share", "side": "Side"},
    ),
    "test_tracks": ChartKind(
        "The costliest test units, over their records",
        "One run.{capped}",
        _tracks,
        {"unit": "Unit", "line": "Line", "age": "Age", "rul": "Life left"},
    ),
    "tracks": ChartKind(
        "Forecasts over a life",
        "Each unit was held out when it was forecast.{capped}",
        _tracks,
        {"unit": "Unit", "line": "Line", "age": "Age", "rul": "Life left"},
    ),
    "weight": ChartKind(
        "Task weights in training",
        "Mean over seeds. Equal weights draw one line.",
        partial(_by_epoch, "Weight"),
        _BY_TASK,
    ),
    "loss": ChartKind("Losses in training", "Unweighted, mean over seeds.", partial(_by_epoch, "Loss"), _BY_TASK),
    "own_loss": ChartKind(
        "Loss in training", "The module's own, mean over seeds.", _own_loss, {"epoch": "Epoch", "value": "Loss"}
    ),
    "norm": ChartKind(
        "Gradient norms in training",
        "Each task's unweighted gradient on the trunk.",
        partial(_by_epoch, "Norm"),
        _BY_TASK,
    ),
}
