"""The report: one HTML file that needs no network."""

import base64
from pathlib import Path
from typing import Any

from rulfront.analysis import grids, sentences
from rulfront.analysis.details import Details, details
from rulfront.analysis.difference_grids import lines_grid, metric_grids
from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front
from rulfront.analysis.grid import Grid
from rulfront.analysis.mean import MEAN
from rulfront.analysis.policy_grid import policy_grid
from rulfront.files import PathLike, write_atomic
from rulfront.report.answer import answer
from rulfront.report.chart_library import chart_library
from rulfront.report.commands import commands
from rulfront.report.method_words import what_it_is
from rulfront.report.page_charts import drawings
from rulfront.report.signals import signals_shown
from rulfront.report.templating import PAGE, TEMPLATES
from rulfront.study.folder import REPORT, Study

_SPLITS = {"test": "test units", "validation": "held-out training units", None: ""}


def write_report(analysis: Analysis, path: PathLike) -> None:
    """Write the interactive page for an analysis."""
    PAGE.guard(path)
    study, names = analysis.source.study, list(analysis.fronts)
    decisions = study.notes("decisions") if study else {}
    explained = {name: details(analysis, name) for name in names}
    drawn = drawings(analysis, explained)
    sets = [
        _set(analysis, analysis.fronts[name], explained[name], own, decisions.get(name))
        for name, own in zip(names, drawn["sets"], strict=True)
    ]
    # A model serves one data set, so a study opens on one: the latest to have had a model chosen.
    decided = [name for name in decisions if name in names]
    first = names.index(decided[-1] if decided else MEAN if MEAN in names and not study else names[0])
    page = TEMPLATES.get_template("page.html").render(
        title=Path(analysis.source.name).resolve().name if study else Path(analysis.source.name).name,
        analysis=analysis,
        scored_on=_SPLITS[analysis.source.split],
        sets=sets,
        first=first,
        methods=_methods_explained(analysis),
        across=sentences.across_sets(analysis),
        data=drawn | {"sets": [one["data"] for one in sets], "first": first},
        bundle=chart_library(),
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
    from rulfront.report.figures import chart_specs, to_svg

    sets = [
        {
            "name": name,
            "image": base64.b64encode(to_svg(chart_specs(analysis, name)["front"]).encode()).decode(),
            "results": grids.results_grid(analysis, front),
        }
        for name, front in analysis.fronts.items()
    ]
    return TEMPLATES.get_template("notebook.html").render(analysis=analysis, sets=sets)


def _set(
    analysis: Analysis, front: Front, explained: Details, drawn: dict[str, Any], decision: dict[str, Any] | None
) -> dict[str, Any]:
    """One data set: the parts that the template writes, and under `data` those that the script draws."""
    study, found = analysis.source.study, answer(analysis, front, decision)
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
        "order": [(int(i), front.scores.methods[i]) for i in grids.in_order(front)],
        "results": grids.results_grid(analysis, front),
        "evidence": grids.evidence_grid(analysis, front),
        "tables": {
            "Scores on validation, which chose": _validation_grid(analysis, front),
            **{f"{label}, method by method": grid for label, grid in metric_grids(analysis, front).items()},
            "Each model's line": lines_grid(analysis, front),
            "More measures": grids.measures_grid(analysis, front),
            "Error by stage of life": grids.stages_grid(analysis, front),
            "With faulty readings": grids.robustness_grid(analysis, front),
            "Along the way to failure": grids.trajectory_grid(explained, front) if explained.trajectories else None,
        },
        "signals": signals_shown(study.notes("signals").get(front.name)) if study and sensors_help else None,
        "policy": policy_grid(decision["policy"]) if decision and decision["policy"] else None,
        "commands": commands(study, front.name) if study else None,
        "data": drawn
        | {
            "opens": front.scores.methods.index(found.method),
            "recommended": recommended is not None,
            "firm": found.firm,
        },
    }


def _methods_explained(analysis: Analysis) -> dict[str, str]:
    methods = dict.fromkeys(method for front in analysis.fronts.values() for method in front.scores.methods)
    return {method: words for method in methods if (words := what_it_is(analysis.source, method))}


def _validation_grid(analysis: Analysis, front: Front) -> Grid | None:
    held = analysis.held_fronts.get(front.name)
    return grids.results_grid(analysis, held) if held and analysis.source.split == "test" else None
