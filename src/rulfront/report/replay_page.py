"""A replay's report: one page for a manager, with no script."""

import base64
from collections.abc import Callable
from typing import Any

import altair as alt
import pandas as pd

from rulfront.files import PathLike, write_atomic
from rulfront.phrases import rough, span
from rulfront.replay.cost_rates import MODEL
from rulfront.report import replay_words as words
from rulfront.report.drawing import drawn_apart
from rulfront.report.replay_words import Found
from rulfront.report.templating import TEMPLATES
from rulfront.report.theme import BLUE, GREY, INK, ORANGE, inline, themed

_WIDTHS = {"wide": 760, "narrow": 330}
# Up to this many failures, the timeline names each.
_MOST_NAMED = 30
_MOST_LISTED = 2000
_OUTCOMES = {"caught": (BLUE, "circle"), "pulled too early": (GREY, "diamond"), "missed": (ORANGE, "triangle-up")}


def write_replay_page(found: Found, path: PathLike) -> None:
    totals, details, unit = found["policies"][MODEL], found["details"][MODEL], found["time_unit"]
    later = f", of which {details['failed_later']:,} failed later" if details["failed_later"] else ""
    facts = [
        (f"{totals['caught']:,} of {found['observed_failures']:,}", "failures caught in time"),
        (f"{totals['missed']:,}", "failures missed"),
        (f"{totals['false_pulls']:,}", f"false pulls{later}"),
        (span(details["warning_time"][0], unit) if details["warning_time"] else "–", "usual warning of those caught"),
    ]
    page = TEMPLATES.get_template("replay.html").render(
        found=found,
        words=words,
        facts=facts,
        periods=_drawn(_periods_chart, found),
        timeline=_drawn(_timeline, found) if found["failures"] else None,
        failures=found["failures"][:_MOST_LISTED],
        name=_name,
        rough=rough,
    )
    write_atomic(path, page)


def _drawn(chart: Callable[[Found, int], Any], found: Found) -> dict[str, str]:
    """As an image for each width; none if it cannot be drawn."""
    fit = alt.AutoSizeParams(type="fit-x", contains="padding")
    drawings = drawn_apart(
        [themed(chart(found, width).properties(width=width, autosize=fit)) for width in _WIDTHS.values()]
    )
    return {size: base64.b64encode(svg.encode()).decode() for size, svg in zip(_WIDTHS, drawings or (), strict=False)}


def period_rows(found: Found) -> list[dict[str, Any]]:
    return [
        one | {"label": words.date(found, one["from"]), "low": one["range"][0], "high": one["range"][1]}
        for one in found["periods"]
    ]


def _periods_chart(found: Found, width: int) -> Any:
    return periods_chart(inline(period_rows(found)), len(found["periods"]), width)


def periods_chart(chart: Any, count: int, width: int) -> Any:
    """The data of `chart` has a label, and the expected, low, high and observed failures, for `count` periods."""
    axis = alt.Axis(labelAngle=-45 if 75 * count > width else 0)
    base = chart.encode(x=alt.X("label:O", sort=None, title="Period from", axis=axis))
    size, kinds = min(0.45 * width / count, 36), ["Expected", "Range of chance", "Observed"]
    colours = alt.Scale(domain=kinds, range=[BLUE, "#cfdeec", INK])
    layers = [
        base.mark_bar(size=size).encode(y=alt.Y("low:Q", title="Failures", axis=alt.Axis(tickMinStep=1)), y2="high:Q"),
        base.mark_tick(size=size, thickness=2.5).encode(y="expected:Q"),
        base.mark_point(filled=True, size=70, opacity=1).encode(y="observed:Q"),
    ]
    coloured = [
        layer.encode(color=alt.ColorDatum(kind, scale=colours))
        for layer, kind in zip(layers, (kinds[1], kinds[0], kinds[2]), strict=True)
    ]
    return alt.layer(*coloured).properties(height=170)


def _timeline(found: Found, width: int) -> Any:
    """A row for each failure, with a line back to the list that first marked it."""
    dated, named = isinstance(found["from"], str), len(found["failures"]) <= _MOST_NAMED

    def position(time: Any) -> float:
        return pd.Timestamp(time).timestamp() * 1000 if dated else time

    rows = [
        {
            "row": f"{number}. {_name(failure)}",
            "outcome": failure["outcome"],
            "failed": position(failure["failed"]),
            "marked": position(failure["failed"] if failure["marked"] is None else failure["marked"]),
        }
        for number, failure in enumerate(found["failures"], 1)
    ]
    scale = alt.Scale(
        type="utc" if dated else "linear", domain=[position(found["from"]), position(found["to"])], padding=8
    )
    x = alt.X(
        "failed:T" if dated else "failed:Q",
        scale=scale,
        title=None,
        axis=alt.Axis(tickCount=width // 90, labelOverlap=True),
    )
    labels = alt.Axis(labelLimit=width // 4, ticks=False, grid=True) if named else None
    colours, shapes = (
        alt.Scale(domain=list(_OUTCOMES), range=list(marks)) for marks in zip(*_OUTCOMES.values(), strict=True)
    )
    base = inline(rows).encode(
        x=x, y=alt.Y("row:O", sort=None, title=None, axis=labels), color=alt.Color("outcome:N", scale=colours)
    )
    dots = base.mark_point(filled=True, opacity=1, size=55 if named else 26).encode(
        shape=alt.Shape("outcome:N", scale=shapes)
    )
    lines = base.mark_rule(strokeWidth=2 if named else 1.3).encode(x2="marked:Q")
    return alt.layer(lines, dots).properties(height=15 * len(rows) if named else 280)


def _name(failure: dict[str, Any]) -> str:
    return " ".join(filter(None, [failure["unit"], failure["component"]]))
