"""The list of `watch` as a file, in the form that its name asks for."""

import base64
import json
from pathlib import Path
from typing import Any

import pandas as pd

from rulfront.errors import InputError
from rulfront.files import FileKind, PathLike, keep_if_edited, seal, write_atomic
from rulfront.report import alert_words as words
from rulfront.report.theme import BLUE, CONFIG, ORANGE
from rulfront.report.vega_lite import Spec, channel, mark
from rulfront.tables.write import write_csv

_TEXT = FileKind("a list of alerts", rb'\A\W*unit\W+time\W+action\W+deviation\W|\A\{\s*"alerts":')
_PAGE = FileKind("a list of alerts", rb"(?s)\A\s*<!doctype html>.*<title>Alerts[^<]* \xc2\xb7 rulfront</title>")
_PAGES = (".html", ".htm")
_MOST_ON_A_PAGE, _FILLED_TO = 500, 20


def check_destination(path: PathLike) -> None:
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
        raise InputError(f"{path}: alerts are written as .csv, .html or .json. Choose one of those.")
    (_PAGE if Path(path).suffix.lower() in _PAGES else _TEXT).guard(path)


def write_alerts(frame: pd.DataFrame, path: PathLike) -> list[str]:
    """A list that someone has written in is kept under another name, which the notices give."""
    check_destination(path)
    suffix, copy = Path(path).suffix.lower(), None
    if suffix == ".json":
        write_atomic(path, json.dumps(as_json(frame), indent=2, allow_nan=False) + "\n")
    elif suffix in _PAGES:
        write_atomic(path, _page(frame))
    else:
        copy = keep_if_edited(path)
        write_csv(frame.round({"deviation": 4}), path, float_format=None)
        seal(path)
    return [f"{path} had been changed since it was written, so it is kept as {copy.name}."] if copy else []


def as_json(frame: pd.DataFrame) -> dict[str, Any]:
    rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
    return {"alerts": rows, "summary": frame.attrs["summary"], "notices": frame.attrs["notices"]}


def _page(frame: pd.DataFrame) -> str:
    from rulfront.report.drawing import drawn_apart
    from rulfront.report.templating import TEMPLATES

    summary, rows, notices, traces = (
        frame.attrs["summary"],
        words.latest(frame),
        frame.attrs["notices"],
        frame.attrs["traces"],
    )
    count = max(min(int(rows["action"].isin(["inspect", "monitor"]).sum()), _MOST_ON_A_PAGE), _FILLED_TO)
    drawn = drawn_apart([_trace_chart(trace) for trace in traces.values()]) if traces else None
    return TEMPLATES.get_template("alerts.html").render(
        summary=summary,
        words=words,
        grid=words.alerts_grid(rows.head(count), summary),
        left_out=max(len(rows) - count, 0),
        images={unit: base64.b64encode(svg.encode()).decode() for unit, svg in zip(traces, drawn or (), strict=False)},
        warnings=[text.removeprefix("Warning: ") for text in notices if text.startswith("Warning: ")],
        remarks=[text for text in notices if not text.startswith("Warning: ")],
    )


def _trace_chart(trace: list[list[Any]]) -> Spec:
    """A unit's deviation over time, and the limit."""
    dated = isinstance(trace[0][0], str)
    rows = [
        {"x": pd.Timestamp(time).timestamp() * 1000 if dated else time, "y": max(size, 0.1)} for time, size in trace
    ]
    scale = {"type": "utc"} if dated else {"zero": False}
    x = {
        "field": "x",
        "type": "temporal" if dated else "quantitative",
        "scale": scale,
        "axis": {"title": None, "tickCount": 4},
    }
    ticks = {"title": "Deviation", "values": [0.1, 0.3, 1, 3, 10, 30, 100, 1000], "format": "~r"}
    y = channel(
        "y:Q", scale={"type": "log", "domain": [0.1, max(3, *(row["y"] for row in rows))], "nice": False}, axis=ticks
    )
    layers = [
        mark("rule", {"y": y}, color=ORANGE, strokeDash=[5, 3]) | {"data": {"values": [{"y": 1}]}},
        mark("line", {"x": x, "y": y}, color=BLUE, strokeWidth=1.4) | {"data": {"values": rows}},
    ]
    return {
        "layer": layers,
        "width": 330,
        "height": 130,
        "autosize": {"type": "fit-x", "contains": "padding"},
        "config": CONFIG,
    }
