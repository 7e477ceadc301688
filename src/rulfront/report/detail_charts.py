"""The charts that explain one method. Each takes its data, so that the page can reuse it for every method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import altair as alt

from rulfront.report.theme import BLUE, GREY, INK, ORANGE, themed

_HEIGHT = 200
_SIDES = ["early", "late"]


@dataclass(frozen=True)
class Canvas:
    """`width` is the whole chart's, with its axes. The time `unit` and the `cap` are None where the source has none."""

    width: int
    unit: str | None
    cap: float | None

    def timed(self, title: str) -> str:
        return f"{title}, {self.unit}" if self.unit else title

    def finished(self, chart: Any) -> Any:
        fit = alt.AutoSizeParams(type="fit-x", contains="padding")
        return themed(chart.properties(width=self.width, height=_HEIGHT, autosize=fit))


@dataclass(frozen=True)
class ChartKind:
    """`columns` name the fields of its rows, for the table that stands in for it."""

    title: str
    caption: str
    draw: Callable[[Any, Canvas], Any]
    columns: dict[str, str]

    def described(self, canvas: Canvas) -> str:
        capped = f" True life left is capped at {canvas.cap:g}: the dotted line." if canvas.cap else ""
        return self.caption.format(capped=capped)


def _two(field: str, values: list[str]) -> Any:
    return alt.Color(f"{field}:N", scale=alt.Scale(domain=values, range=[BLUE, ORANGE]), title=None)


def _dash(field: str, values: list[str]) -> Any:
    return alt.StrokeDash(f"{field}:N", scale=alt.Scale(domain=values, range=[[1, 0], [5, 3]]), title=None)


def _at_cap(base: Any, **position: Any) -> Any:
    return base.transform_aggregate(rows="count()").mark_rule(color=INK, strokeDash=[1, 3]).encode(**position)


def _scatter(data: Any, canvas: Canvas) -> Any:
    base = alt.Chart(data)
    x = alt.X("true:Q", title=canvas.timed("True life left") + (f" (capped at {canvas.cap:g})" if canvas.cap else ""))
    y = partial(alt.Y, title=canvas.timed("Forecast"))
    shape = alt.Shape("side:N", scale=alt.Scale(domain=_SIDES, range=["circle", "triangle-up"]), title=None)
    layers = [
        base.mark_line(color=GREY, strokeWidth=1).encode(x, y("true:Q")),
        base.mark_point(filled=True, size=26, opacity=0.75).encode(x, y("predicted:Q"), _two("side", _SIDES), shape),
    ]
    if canvas.cap:
        layers.append(_at_cap(base, x=alt.datum(canvas.cap)))
    return canvas.finished(alt.layer(*layers))


def _stages(data: Any, canvas: Canvas) -> Any:
    measures = ["RMSE", "mean error (+ is late)"]
    both = (
        alt.Chart(data)
        .transform_calculate(**{"RMSE": "datum.rmse", "mean": "datum.bias"})
        .transform_fold(["RMSE", "mean"])
    )
    bars = both.transform_calculate(key=f"datum.key == 'mean' ? '{measures[1]}' : datum.key").mark_bar()
    x = alt.X("stage:N", sort=None, title=canvas.timed("True life left"), axis=alt.Axis(labelAngle=0))
    y = alt.Y("value:Q", title=canvas.timed("Error"), axis=alt.Axis(tickCount=5))
    return canvas.finished(bars.encode(x, y, _two("key", measures), xOffset="key:N"))


def _spread(data: Any, canvas: Canvas) -> Any:
    title = canvas.timed("Forecast − true life left")
    x = alt.X("start:Q", bin="binned", title=title, axis=alt.Axis(tickCount=6, labelOverlap=True))
    y = alt.Y("share:Q", title="Share of forecasts", axis=alt.Axis(format="%", tickCount=5))
    return canvas.finished(alt.Chart(data).mark_bar(binSpacing=1).encode(x, alt.X2("end:Q"), y, _two("side", _SIDES)))


def _worst(data: Any, canvas: Canvas) -> Any:
    x = alt.X("share:Q", title="Share of the NASA score", axis=alt.Axis(format="%", tickCount=3))
    y = alt.Y("unit:N", sort=None, title=None, axis=alt.Axis(labelLimit=canvas.width / 2, ticks=False, labelPadding=6))
    return canvas.finished(alt.Chart(data).mark_bar().encode(x, y, _two("side", _SIDES), tooltip="unit:N"))


def _tracks(data: Any, canvas: Canvas) -> Any:
    lines, base = ["predicted", "true"], alt.Chart(width=canvas.width - 65, height=56)
    x = alt.X("age:Q", title=canvas.timed("Age"), scale=alt.Scale(zero=False), axis=alt.Axis(labelOverlap=True))
    y = alt.Y("rul:Q", title="Life left", axis=alt.Axis(tickCount=2))
    layers = [base.mark_line(strokeWidth=1.6).encode(x, y, _two("line", lines), _dash("line", lines))]
    if canvas.cap:
        layers.append(_at_cap(base, y=alt.datum(canvas.cap)))
    header = alt.Header(labelOrient="top", labelAnchor="start", labelPadding=2, labelLimit=canvas.width - 65)
    return themed(alt.layer(*layers, data=data).facet(row=alt.Row("unit:N", title=None, header=header), spacing=8))


def _by_epoch(title: str, data: Any, canvas: Canvas) -> Any:
    tasks, chart = ["RUL", "health"], alt.Chart(data).mark_line(strokeWidth=1.8)
    scale, axis = alt.Scale(type="log", padding=8), alt.Axis(format="~g", tickCount=4)
    y = alt.Y("value:Q", title=f"{title} (log scale)", scale=scale, axis=axis)
    return canvas.finished(chart.encode(_epochs(), y, _two("task", tasks), _dash("task", tasks)))


def _own_loss(data: Any, canvas: Canvas) -> Any:
    chart = alt.Chart(data).mark_line(strokeWidth=1.8, color=BLUE)
    return canvas.finished(chart.encode(_epochs(), alt.Y("value:Q", title="Loss", axis=alt.Axis(tickCount=5))))


def _epochs() -> Any:
    return alt.X("epoch:Q", title="Epoch", axis=alt.Axis(tickMinStep=1, format="d"))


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
