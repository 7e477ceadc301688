"""All that the report's script draws, as plain JSON."""

from dataclasses import asdict
from typing import Any

from rulfront.analysis import grids
from rulfront.analysis.details import Details
from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front
from rulfront.analysis.measures import attainment_surfaces
from rulfront.phrases import number
from rulfront.report.answer import about_method
from rulfront.report.detail_charts import KINDS, Canvas
from rulfront.report.explorer import SLIDERS, explorer_charts, explorer_data
from rulfront.report.front_chart import (
    ATTAINMENT,
    AXIS_ROOM,
    SWEEP,
    attainment_chart,
    front_view,
    layers_of,
    some_lie_far,
    sweep_chart,
)

# Labels are placed for a known size, so each chart is laid out twice: the widths of the front and of the rest.
_WIDTHS = {"wide": (930, 440), "narrow": (340, 340)}


def drawings(analysis: Analysis, explained: dict[str, Details]) -> dict[str, Any]:
    return {
        "sets": [_for_script(analysis, front, explained[name]) for name, front in analysis.fronts.items()],
        "titles": [[name, kind.title] for name, kind in KINDS.items()],
        "columns": {name: list(kind.columns.items()) for name, kind in KINDS.items()},
        "sliders": SLIDERS,
        "captions": {"attainment": ATTAINMENT, "sweep": SWEEP},
    }


def _for_script(analysis: Analysis, front: Front, explained: Details) -> dict[str, Any]:
    methods, labels, explorer = front.scores.methods, analysis.labels(front), explorer_data(analysis, front)
    unit, cap = analysis.source.time_unit(front.name), front.scores.scoring.cap
    kinds = {kind for own in explained.charts.values() for kind in own}
    specs = {}
    for size, (front_width, width) in _WIDTHS.items():
        canvas = Canvas(width, unit, cap)
        views = {"leaders": False} | ({"everyone": True} if some_lie_far(analysis, front) else {})
        fronts = {
            name: [
                front_view(analysis, front, front_width - AXIS_ROOM, everyone=everyone, against=k)
                for k in range(1, len(labels))
            ]
            for name, everyone in views.items()
        }
        drawn: dict[str, Any] = {kind: KINDS[kind].draw(canvas) | {"data": {"name": "rows"}} for kind in sorted(kinds)}
        drawn["sweep"] = sweep_chart(analysis, front, width - AXIS_ROOM)
        drawn["attainment"] = attainment_chart(analysis, front, width - AXIS_ROOM) if len(methods) > 1 else None
        drawn |= explorer_charts(explorer, labels, canvas) if explorer else {}
        specs[size] = {name: chart for name, chart in drawn.items() if chart is not None}
        specs[size]["fronts"] = {name: [view.chart for view in own] for name, own in fronts.items()}
    # The slider chooses, so it works on validation where there is any.
    chooser = analysis.held_fronts.get(front.name, front)
    ranges, front_ranges = ([asdict(one) for one in found] for found in (chooser.ranges, chooser.front_ranges))
    corners = [[name, *map(number, corner)] for name, own in attainment_surfaces(front).items() for corner in own]
    return {
        "name": front.name,
        "methods": methods,
        "order": list(map(int, grids.in_order(front))),
        "leaders": fronts["leaders"][0].shown,
        "about": [about_method(analysis, front, method) for method in methods],
        "ranges": ranges,
        "frontRanges": front_ranges,
        "specs": specs,
        "captions": {kind: KINDS[kind].described(canvas) for kind in kinds},
        "details": [explained.charts.get(method, {}) for method in methods],
        "attainment": [["Surface", *labels], *corners],
        "sweep": [
            ["Method", *labels],
            *(
                [m, *map(number, values)]
                for m, values in zip(methods, front.scores.values, strict=True)
                if m.startswith("hybrid:")
            ),
        ],
        "layers": list(map(asdict, layers_of(front))),
        "explorer": explorer,
        "unit": unit or "",
    }
