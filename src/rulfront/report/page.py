"""The report: one HTML file that needs no network."""

import base64
import shlex
from pathlib import Path
from typing import Any

import altair as alt
import vl_convert
from altair.utils.schemapi import debug_mode

from rulfront.analysis import grids, sentences
from rulfront.analysis.details import Details, details
from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front
from rulfront.analysis.mean import MEAN
from rulfront.analysis.policy_grid import policy_grid
from rulfront.files import PathLike, write_atomic
from rulfront.phrases import point
from rulfront.report.detail_charts import KINDS
from rulfront.report.explorer import explorer_charts, explorer_data
from rulfront.report.figures import charts, to_svg
from rulfront.report.front_chart import front_chart, front_key, is_compressed, sweep_chart
from rulfront.report.signals import signals_shown
from rulfront.report.templating import PAGE, TEMPLATES
from rulfront.report.theme import VEGA_LITE
from rulfront.store.study import REPORT, Study

# Labels are placed for a known size, so each chart is laid out twice: plot widths for the front and for the rest.
_WIDTHS = {"wide": (860, 380), "narrow": (280, 265)}


def write_report(analysis: Analysis, path: PathLike) -> None:
    """Write the interactive page for an analysis."""
    PAGE.guard(path)
    study, names = analysis.source.study, list(analysis.fronts)
    explained = {name: details(analysis, name) for name in names}
    decisions = study.notes("decisions") if study else {}
    with debug_mode(False):
        sets = [_set(analysis, front, explained[name], decisions.get(name)) for name, front in analysis.fronts.items()]
        shared = {
            size: {kind: _spec(KINDS[kind].draw(alt.NamedData("rows"), width)) for kind in KINDS}
            | {name: _spec(chart) for name, chart in explorer_charts(width).items()}
            for size, (_, width) in _WIDTHS.items()
        }
    page = TEMPLATES.get_template("page.html").render(
        title=Path(analysis.source.name).resolve().name if study else Path(analysis.source.name).name,
        analysis=analysis,
        sets=sets,
        first=names.index(MEAN) if MEAN in names else 0,
        across=sentences.across_sets(analysis),
        kinds=KINDS,
        command=_command(analysis),
        data={"sets": [one["data"] for one in sets], "specs": shared, "weight": analysis.weight},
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


def _set(analysis: Analysis, front: Front, explained: Details, decision: dict[str, Any] | None) -> dict[str, Any]:
    """One data set: the parts that the template writes, and under `data` those that the script draws."""
    study, methods, order = analysis.source.study, front.scores.methods, grids.in_order(front)
    fronts = {size: front_chart(analysis, front, width) for size, (width, _) in _WIDTHS.items()}
    sweeps = {size: sweep_chart(analysis, front, width) for size, (_, width) in _WIDTHS.items()}
    verdicts = {(d.winner, d.loser): d.evidence for d in front.dominance}
    ranges = [
        [{"index": methods.index(r.method), "start": r.start, "end": r.end} for r in found]
        for found in (front.ranges, front.front_ranges)
    ]
    return {
        "name": front.name,
        "front": front,
        "labels": analysis.labels(front),
        "findings": sentences.about_front(analysis, front),
        "hypervolume": sentences.hypervolume_text(front),
        "key": front_key(front, compressed=is_compressed(fronts["wide"])),
        "results": grids.results_grid(analysis, front),
        "evidence": grids.evidence_grid(analysis, front),
        "matrix": [(methods[a], [verdicts.get((methods[a], methods[b])) for b in order]) for a in order],
        "verdicts": set(verdicts.values()),
        "trajectories": grids.trajectory_grid(explained, front) if explained.trajectories else None,
        "signals": signals_shown(study.notes("signals").get(front.name)) if study else None,
        "decision": decision,
        "policy": policy_grid(decision["policy"]) if decision and decision["policy"] else None,
        "data": {
            "name": front.name,
            "methods": methods,
            "scores": [point(values, analysis.labels(front)) for values in front.scores.values],
            "ranges": ranges[0],
            "frontRanges": ranges[1],
            "hasSeeds": any(method in front.scores.runs for method in methods),
            "front": {size: _spec(chart) for size, chart in fronts.items()},
            "sweep": None if sweeps["wide"] is None else {size: _spec(chart) for size, chart in sweeps.items()},
            "details": [explained.charts[method] for method in methods] if explained.charts else None,
            "explorer": explorer_data(analysis, front),
        },
    }


def _spec(chart: Any) -> dict[str, Any]:
    return dict(chart.to_dict(validate=False))


def _command(analysis: Analysis) -> str | None:
    """The command that repeats the study, where it was made from things that a command can name."""
    study = analysis.source.study
    if study is None or study.manifest.arguments is None:
        return None
    manifest = study.manifest
    if any(
        entry.backbone not in (None, manifest.backbone) or manifest.backbone not in ("life", "window")
        for entry in manifest.methods.values()
    ):
        return None
    options = {
        "-o": study.path.resolve().name,
        "--methods": ",".join(manifest.methods),
        "--seeds": max(entry.seeds for entry in manifest.methods.values()),
        "--backbone": manifest.backbone,
        "--epochs": manifest.epochs,
        "--rmse-weight": manifest.declared_rmse_weight,
    }
    given = [str(part) for pair in options.items() if pair[1] is not None for part in pair]
    return shlex.join(["rulfront", "run", *study.manifest.arguments, *given])
