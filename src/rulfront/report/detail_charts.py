"""The charts that explain one method. Each takes its data, so that the page can reuse it for every method."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import altair as alt

from rulfront.report.theme import BLUE, GREY, ORANGE, themed

_HEIGHT = 220


@dataclass(frozen=True)
class Kind:
    title: str
    caption: str
    draw: Callable[[Any, int], Any]


def _two(field: str, values: list[str]) -> Any:
    return alt.Color(f"{field}:N", scale=alt.Scale(domain=values, range=[BLUE, ORANGE]), title=None)


def _dash(field: str, values: list[str]) -> Any:
    return alt.StrokeDash(f"{field}:N", scale=alt.Scale(domain=values, range=[[1, 0], [5, 3]]), title=None)


def _scatter(data: Any, width: int) -> Any:
    base, sides = alt.Chart(data), ["early", "late"]
    x, y = alt.X("true:Q", title="True RUL"), alt.Y("predicted:Q", title="Predicted RUL")
    shape = alt.Shape("side:N", scale=alt.Scale(domain=sides, range=["circle", "triangle-up"]), title=None)
    diagonal = base.mark_line(color=GREY, strokeWidth=1).encode(x, alt.Y("true:Q", title="Predicted RUL"))
    dots = base.mark_point(filled=True, size=26, opacity=0.75).encode(x, y, _two("side", sides), shape)
    return themed((diagonal + dots).properties(width=width, height=_HEIGHT))


def _spread(data: Any, width: int) -> Any:
    bars = alt.Chart(data, width=width, height=_HEIGHT).mark_bar(binSpacing=1)
    x = alt.X("start:Q", bin="binned", title="Predicted − true RUL", axis=alt.Axis(tickCount=6, labelOverlap=True))
    y = alt.Y("share:Q", title="Share of predictions", axis=alt.Axis(format="%", tickCount=5))
    return themed(bars.encode(x, alt.X2("end:Q"), y, _two("side", ["early", "late"])))


def _worst(data: Any, width: int) -> Any:
    bars = alt.Chart(data, width=width - 50, height=_HEIGHT).mark_bar()
    x = alt.X("share:Q", title="Share of the NASA score", axis=alt.Axis(format="%", tickCount=4))
    y = alt.Y("unit:N", sort=None, title=None, axis=alt.Axis(labelLimit=130, ticks=False, labelPadding=6))
    return themed(bars.encode(x, y, _two("side", ["early", "late"]), tooltip="unit:N"))


def _tracks(data: Any, width: int) -> Any:
    lines = ["predicted", "true"]
    x, y = (
        alt.X("age:Q", title="Age", scale=alt.Scale(zero=False)),
        alt.Y("rul:Q", title="RUL", axis=alt.Axis(tickCount=2)),
    )
    chart = alt.Chart(data, width=width, height=56).mark_line(strokeWidth=1.6)
    header = alt.Header(labelOrient="top", labelAnchor="start", labelPadding=2, labelLimit=width)
    return themed(
        chart.encode(
            x, y, _two("line", lines), _dash("line", lines), alt.Row("unit:N", title=None, header=header, spacing=8)
        )
    )


def _by_epoch(title: str, data: Any, width: int) -> Any:
    tasks, chart = ["RUL", "health"], alt.Chart(data, width=width, height=_HEIGHT).mark_line(strokeWidth=1.8)
    x = alt.X("epoch:Q", title="Epoch", axis=alt.Axis(tickMinStep=1, format="d"))
    y = alt.Y(
        "value:Q",
        title=f"{title} (log scale)",
        scale=alt.Scale(type="log", padding=8),
        axis=alt.Axis(format="~g", tickCount=4),
    )
    return themed(chart.encode(x, y, _two("task", tasks), _dash("task", tasks)))


KINDS = {
    "scatter": Kind("Predicted against true RUL", "One run, at most 300 points. Above the line is late.", _scatter),
    "spread": Kind("Early and late errors", "All runs. The outer bars hold everything beyond them.", _spread),
    "worst": Kind("The units that cost most", "A few units often make up much of the NASA score.", _worst),
    "tracks": Kind("Predictions over a life", "Held-out units, ranked by their RMSE.", _tracks),
    "weight": Kind(
        "Task weights in training", "Mean over seeds. Equal weights draw one line.", partial(_by_epoch, "Weight")
    ),
    "loss": Kind("Losses in training", "Unweighted, mean over seeds.", partial(_by_epoch, "Loss")),
    "norm": Kind(
        "Gradient norms in training", "Each task's unweighted gradient on the trunk.", partial(_by_epoch, "Norm")
    ),
}
