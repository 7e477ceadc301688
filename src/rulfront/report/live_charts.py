"""The server's charts, as specs whose named data the browser fills in. Each is built once, as Altair is slow."""

from functools import cache
from typing import Any

import altair as alt

from rulfront.report.replay_page import periods_chart
from rulfront.report.theme import BLUE, GREY, INK, ORANGE, themed

_BAND = "#cfdeec"


@cache
def spec(kind: str, dated: bool) -> dict[str, Any]:
    """Times are in milliseconds where `dated`, and else counts. A chart is as wide as its place on the page."""
    chart = _KINDS[kind](dated).properties(width="container", autosize={"type": "fit-x", "contains": "padding"})
    return dict(themed(chart).to_dict(validate=False))


def _time(dated: bool) -> Any:
    axis = alt.Axis(tickCount=5, labelOverlap="greedy", labelSeparation=10, labelBound=True, grid=False)
    if dated:
        axis["format"] = {
            "quarter": "%b",
            "month": "%b",
            "week": "%-d %b",
            "date": "%-d %b",
            "hours": "%H:%M",
            "minutes": "%H:%M",
        }
    scale = alt.Scale(type="utc", padding=6) if dated else alt.Scale(zero=False, nice=False, padding=6)
    return alt.X("time:T" if dated else "time:Q", title=None, axis=axis, scale=scale)


def _named(name: str) -> Any:
    return alt.Chart(alt.NamedData(name))


def _sensor(dated: bool) -> Any:
    """`band` has low and high, and `line` time and value."""
    level = alt.Y("low:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=4, minExtent=34))
    band = _named("band").mark_rect(color=_BAND, opacity=0.6).encode(y=level, y2="high:Q")
    line = _named("line").encode(x=_time(dated), y="value:Q")
    last = line.transform_window(back="row_number()", sort=[{"field": "time", "order": "descending"}])
    now = last.transform_filter("datum.back == 1").mark_point(filled=True, color=INK, opacity=1)
    return alt.layer(band, line.mark_line(color=BLUE, strokeWidth=1.5), now).properties(height=110)


def _life_left(dated: bool) -> Any:
    """`back` and `stored` have time, rul, low and high."""
    kinds = ["By today's model", "Its range", "On past lists"]
    colours = alt.Scale(domain=kinds, range=[BLUE, _BAND, INK])
    back, stored = (_named(name).encode(x=_time(dated)) for name in ("back", "stored"))
    layers = [
        (back.mark_area(opacity=0.7).encode(y=alt.Y("low:Q", title=None), y2="high:Q"), kinds[1]),
        (back.mark_line().encode(y="rul:Q"), kinds[0]),
        (stored.mark_rule(opacity=0.35).encode(y="low:Q", y2="high:Q"), kinds[2]),
        (stored.mark_point(filled=True, opacity=1, size=40).encode(y="rul:Q"), kinds[2]),
    ]
    coloured = [layer.encode(color=alt.ColorDatum(kind, scale=colours)) for layer, kind in layers]
    return alt.layer(*coloured).properties(height=170)


def _chance(dated: bool) -> Any:
    """`curves` has time, chance and who."""
    kinds = ["This unit", "A usual unit"]
    chance = alt.Y("chance:Q", title=None, axis=alt.Axis(format=".1~%", tickCount=4))
    colour = alt.Color("who:N", scale=alt.Scale(domain=kinds, range=[ORANGE, GREY]))
    dash = alt.StrokeDash("who:N", scale=alt.Scale(domain=kinds, range=[[1, 0], [4, 3]]))
    lines = _named("curves").mark_line(strokeWidth=2.2)
    return lines.encode(x=_time(dated), y=chance, color=colour, strokeDash=dash).properties(height=170)


def _counts(_: bool) -> Any:
    """`counts` has label, what, expected, low and high."""
    kinds = ["Failures if nothing is done", "Spares if the lists are followed"]
    colour = alt.Color("what:N", scale=alt.Scale(domain=kinds, range=[ORANGE, BLUE]), legend={"direction": "vertical"})
    period = alt.X("label:O", sort=None, title=None, axis=alt.Axis(labelAngle=0, labelOverlap=True))
    base = _named("counts").encode(x=period, xOffset=alt.XOffset("what:N", sort=kinds, scale={"padding": 0.15}))
    bars = base.mark_bar().encode(y=alt.Y("expected:Q", title="Units", axis=alt.Axis(tickMinStep=1)), color=colour)
    ranges = base.mark_rule(color=INK, strokeWidth=1.5).encode(y="low:Q", y2="high:Q")
    return alt.layer(bars, ranges).properties(height=220)


def _periods(_: bool) -> Any:
    """`periods` has the rows of the replay's chart, which is laid out here for twelve of them on a phone."""
    return periods_chart(_named("periods"), 12, 400)


_KINDS = {"sensor": _sensor, "life left": _life_left, "chance": _chance, "counts": _counts, "periods": _periods}
