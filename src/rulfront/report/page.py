"""The report: one HTML file that needs no network."""

import base64
from dataclasses import asdict
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert
from altair.utils.schemapi import debug_mode

from rulfront.analysis import grids, sentences
from rulfront.analysis.details import Details, details
from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front
from rulfront.analysis.grid import Grid
from rulfront.analysis.mean import MEAN
from rulfront.analysis.measures import attainment_surfaces
from rulfront.analysis.policy_grid import policy_grid
from rulfront.files import PathLike, write_atomic
from rulfront.phrases import number
from rulfront.report.answer import about_method, answer
from rulfront.report.commands import commands
from rulfront.report.detail_charts import KINDS, Canvas
from rulfront.report.explorer import SLIDERS, explorer_charts, explorer_data
from rulfront.report.figures import ATTAINMENT, AXIS_ROOM, SWEEP, charts, to_svg
from rulfront.report.front_chart import attainment_chart, front_view, layers_of, some_lie_far, sweep_chart
from rulfront.report.signals import signals_shown
from rulfront.report.templating import PAGE, TEMPLATES
from rulfront.report.theme import VEGA_LITE
from rulfront.store.study import REPORT, Study

# Labels are placed for a known size, so each chart is laid out twice: the widths of the front and of the rest.
_WIDTHS = {"wide": (930, 440), "narrow": (340, 340)}
_SPLITS = {"test": "test units", "validation": "held-out training units", None: ""}


def write_report(analysis: Analysis, path: PathLike) -> None:
    """Write the interactive page for an analysis."""
    PAGE.guard(path)
    study, names = analysis.source.study, list(analysis.fronts)
    decisions = study.notes("decisions") if study else {}
    with debug_mode(False):
        sets = [_set(analysis, front, decisions.get(name)) for name, front in analysis.fronts.items()]
    # A model serves one data set, so a study opens on one: the latest to have had a model chosen.
    decided = [name for name in decisions if name in names]
    first = names.index(decided[-1] if decided else MEAN if MEAN in names and not study else names[0])
    page = TEMPLATES.get_template("page.html").render(
        title=Path(analysis.source.name).resolve().name if study else Path(analysis.source.name).name,
        analysis=analysis,
        scored_on=_SPLITS[analysis.source.split],
        sets=sets,
        first=first,
        across=sentences.across_sets(analysis),
        kinds=KINDS,
        sliders=SLIDERS,
        captions={"attainment": ATTAINMENT, "sweep": SWEEP},
        data={
            "sets": [one["data"] for one in sets],
            "first": first,
            "columns": {k: list(v.columns.items()) for k, v in KINDS.items()},
        },
        bundle=vl_convert.javascript_bundle(vl_version=VEGA_LITE).replace("</script", r"<\/script"),  # type: ignore[call-arg]
    )
    write_atomic(path, page)


def write_unscored_report(study: Study, decision: dict[str, Any]) -> None:
    """The page of a study with too few failures to score: what its model assumes."""
    entry = study.manifest.datasets[decision["dataset"]]
    page = TEMPLATES.get_template("unscored.html").render(
        title=study.path.resolve().name, entry=entry, decision=decision
    )
    write_atomic(study.path / REPORT, page)


def notebook_html(analysis: Analysis) -> str:
    """Static, so that it shows in any notebook viewer."""
    sets = [
        {
            "name": name,
            "image": base64.b64encode(to_svg(charts(analysis, name)["front"]).encode()).decode(),
            "results": grids.results_grid(analysis, front),
        }
        for name, front in analysis.fronts.items()
    ]
    return TEMPLATES.get_template("notebook.html").render(analysis=analysis, sets=sets)


def _set(analysis: Analysis, front: Front, decision: dict[str, Any] | None) -> dict[str, Any]:
    """One data set: the parts that the template writes, and under `data` those that the script draws."""
    study, explained, found = analysis.source.study, details(analysis, front.name), answer(analysis, front, decision)
    others = tuple(f"{name}: " for name in analysis.fronts if name != front.name)
    warnings = [warning for warning in analysis.warnings if not warning.startswith(others)]
    about_data = [warning for warning in warnings if warning in analysis.source.warnings]
    recommended = analysis.recommended.get(front.name)
    # A model that has learned noise also gets worse without it.
    sensors_help = recommended is None or recommended.beats_age
    return {
        "name": front.name,
        "front": front,
        "answer": found,
        "cautions": [*found.cautions, *(w for w in about_data if not w.endswith(tuple(found.cautions)))],
        "warnings": [warning for warning in warnings if warning not in about_data],
        "labels": analysis.labels(front),
        "unit": analysis.source.time_unit(front.name),
        "findings": sentences.about_front(analysis, front),
        "hypervolume": sentences.hypervolume_text(front),
        "layers": layers_of(front),
        "order": [(int(i), front.scores.methods[i]) for i in grids.in_order(front)],
        "results": grids.results_grid(analysis, front),
        "evidence": grids.evidence_grid(analysis, front),
        "tables": {
            "Scores on validation, which chose": _validation_grid(analysis, front),
            "More measures": grids.measures_grid(analysis, front),
            "Error by stage of life": grids.stages_grid(analysis, front),
            "With faulty readings": grids.robustness_grid(analysis, front),
            "Along the way to failure": grids.trajectory_grid(explained, front) if explained.trajectories else None,
        },
        "signals": signals_shown(study.notes("signals").get(front.name)) if study and sensors_help else None,
        "policy": policy_grid(decision["policy"]) if decision and decision["policy"] else None,
        "commands": commands(study, front.name) if study else None,
        "data": _for_script(analysis, front, explained)
        | {
            "opens": front.scores.methods.index(found.method),
            "recommended": recommended is not None,
            "firm": found.firm,
        },
    }


def _validation_grid(analysis: Analysis, front: Front) -> Grid | None:
    held = analysis.held_fronts.get(front.name)
    return grids.results_grid(analysis, held) if held and analysis.source.split == "test" else None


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
        drawn = {kind: KINDS[kind].draw(alt.NamedData("rows"), canvas) for kind in sorted(kinds)}
        drawn["sweep"] = sweep_chart(analysis, front, width - AXIS_ROOM)
        drawn["attainment"] = attainment_chart(analysis, front, width - AXIS_ROOM) if len(methods) > 1 else None
        drawn |= explorer_charts(explorer, labels, canvas) if explorer else {}
        specs[size] = {name: _spec(chart) for name, chart in drawn.items() if chart is not None}
        specs[size]["fronts"] = {name: [_spec(view.chart) for view in own] for name, own in fronts.items()}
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
        "explorer": explorer,
        "unit": unit or "",
    }


def _spec(chart: Any) -> dict[str, Any]:
    return dict(chart.to_dict(validate=False))
