"""The charts as Altair objects, and as files for a paper."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import vl_convert

from rulfront.analysis import grids
from rulfront.analysis.details import details
from rulfront.analysis.difference_grids import lines_grid, metric_grids
from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front
from rulfront.analysis.objectives import LABELS
from rulfront.errors import InputError, find_name
from rulfront.files import FileKind, PathLike, write_atomic
from rulfront.phrases import listing
from rulfront.report.detail_charts import KINDS, Canvas
from rulfront.report.drawing import spec_of
from rulfront.report.front_chart import (
    ATTAINMENT,
    AXIS_ROOM,
    SWEEP,
    FrontView,
    attainment_chart,
    front_view,
    layers_of,
    some_lie_far,
    sweep_chart,
)
from rulfront.report.labels import wrapped
from rulfront.report.markup import latex, latex_text, markdown
from rulfront.report.paper_tables import spanning_table, verdict_grid
from rulfront.report.theme import VEGA_LITE
from rulfront.report.vega_lite import Spec
from rulfront.study.folder import slug

if TYPE_CHECKING:
    import altair

_KINDS = {
    ".svg": FileKind("a chart", rb'\A<svg [^>]*class="marks"'),
    ".pdf": FileKind("a PDF figure", rb"\A%PDF"),
    ".png": FileKind("a PNG figure", rb"\A\x89PNG"),
    ".tex": FileKind("LaTeX that rulfront wrote", rb"\A(\\begin\{table\*?\}\n.*\n.*Bold: on the front|% rulfront: )"),
    ".md": FileKind("a Markdown table", rb"\A### .*\n\n\| Method \|"),
}
# A column is drawn this many pixels wide, so that the smallest text, of 11 pixels, prints at 7.7 points.
COLUMN_INCHES, _COLUMN_PIXELS = 3.5, 360
_MARKS = {"bars": "Bars", "shift": "Dashed", "rules": "Thin lines"}


def charts(
    analysis: Analysis, dataset: str | None = None, method: str | None = None, *, columns: int = 2
) -> dict[str, "altair.TopLevelMixin"]:
    """One data set's charts by name: "front" and, where the source allows, others and those that explain `method`.

    The defaults are the first data set, and the method recommended there. They are laid out for one or two `columns`.
    """
    import altair
    from altair.utils.schemapi import debug_mode

    found: dict[str, altair.TopLevelMixin] = {}
    with debug_mode(False):
        for name, spec in chart_specs(analysis, dataset, method, columns=columns).items():
            kind: Any = altair.LayerChart if "layer" in spec else altair.FacetChart if "facet" in spec else altair.Chart
            found[name] = kind.from_dict(spec, validate=False)
    return found


def chart_specs(
    analysis: Analysis, dataset: str | None = None, method: str | None = None, *, columns: int = 2
) -> dict[str, Spec]:
    """The same as `charts`, as Vega-Lite."""
    if columns not in (1, 2):
        raise InputError(f"--columns is 1 or 2, not {columns}.")
    name = find_name(dataset or next(iter(analysis.fronts)), list(analysis.fronts), "data set")
    front, heading, width = analysis.fronts[name], _heading(analysis, name), columns * _COLUMN_PIXELS
    default = front.pick(analysis.weight) if front.ranges else front.members[0]
    if (recommended := analysis.recommended.get(name)) and recommended.name in front.scores.methods:
        default = recommended.name
    method = find_name(method or default, front.scores.methods, "method")

    def titled(chart: Spec, title: str, *notes: str) -> Spec:
        lines = [line for note in notes for line in wrapped(note, 1.17 * width)]
        return chart | {
            "title": {"text": wrapped(title, 0.9 * width), "subtitle": lines, "fontSize": 13, "frame": "bounds"}
        }

    inner = width - AXIS_ROOM
    views = {"front": front_view(analysis, front, inner)}
    if some_lie_far(analysis, front):
        views["everyone"] = front_view(analysis, front, inner, everyone=True)
    for k in range(2, len(front.maximise)):
        views[f"objective{k + 1}"] = front_view(analysis, front, inner, against=k)
    found = {kind: titled(view.chart, heading, *_key(analysis, front, view)) for kind, view in views.items()}
    if sweep := sweep_chart(analysis, front, inner):
        found["sweep"] = titled(sweep, "The hybrid loss's sweep", f"{heading}. {SWEEP}")
    if len(front.scores.methods) > 1 and (surfaces := attainment_chart(analysis, front, inner)):
        found["attainment"] = titled(surfaces, "Attainment over seeds", f"{heading}. {ATTAINMENT}")
    canvas = Canvas(width, analysis.source.time_unit(name), front.scores.scoring.cap)
    for kind, rows in details(analysis, name, [method]).charts.get(method, {}).items():
        about = f"{method} on {name}. {KINDS[kind].described(canvas)}"
        found[kind] = titled(KINDS[kind].draw(canvas) | {"data": {"values": rows}}, KINDS[kind].title, about)
    return found


def write_figures(analysis: Analysis, folder: PathLike, *, columns: int = 1, method: str | None = None) -> list[Path]:
    """Write charts as SVG, PDF and PNG, tables as LaTeX and Markdown, and the protocol as LaTeX. No browser is needed.

    Charts are 3.5 inches wide for each of their `columns`, and those of errors and training are of `method`.
    """
    files: dict[str, bytes | str] = {}
    for name, front in analysis.fronts.items():
        plain_name = name.isascii() and name.isalnum() and sum(n.lower() == name.lower() for n in analysis.fronts) == 1
        stem = name if plain_name and len(name) <= 40 else slug(name)
        for kind, chart in chart_specs(analysis, name, method, columns=columns).items():
            svg, inches = to_svg(chart), columns * COLUMN_INCHES
            # An SVG has 96 pixels to the inch, and the converter makes each a point.
            files[f"{kind}-{stem}.svg"] = _resized(svg, 96 * inches)
            files[f"{kind}-{stem}.pdf"] = vl_convert.svg_to_pdf(_resized(svg, 72 * inches))
            files[f"{kind}-{stem}.png"] = vl_convert.svg_to_png(_resized(svg, 72 * inches), ppi=300)
        tables = {
            "results": verdict_grid(analysis, front),
            "lines": lines_grid(analysis, front),
            "measures": grids.measures_grid(analysis, front),
            "stages": grids.stages_grid(analysis, front),
            "robustness": grids.robustness_grid(analysis, front),
        }
        for position, of_metric in enumerate(metric_grids(analysis, front).values(), 1):
            named = analysis.source.objectives[position - 1].name
            tables[f"metric-{named if named in LABELS else position}"] = of_metric
        for kind, grid in tables.items():
            if grid is not None:
                heading = _heading(analysis, name)
                files |= {f"{kind}-{stem}.tex": latex(heading, grid), f"{kind}-{stem}.md": markdown(heading, grid)}
    files["results.tex"] = spanning_table(analysis)
    files["protocol.tex"] = f"% rulfront: the protocol\n{latex_text(analysis.protocol())}\n"
    for file in files:
        _KINDS[Path(file).suffix].guard(Path(folder) / file)
    for file, content in files.items():
        write_atomic(Path(folder) / file, content)
    return [Path(folder) / file for file in files]


def to_svg(chart: Any) -> str:
    """From a Vega-Lite spec, or an Altair chart."""
    return vl_convert.vegalite_to_svg(spec_of(chart), vl_version=VEGA_LITE, allowed_base_urls=[])


def _resized(svg: str, width: float) -> str:
    def scaled(size: re.Match[str]) -> str:
        return f'width="{width:g}" height="{width * float(size[2]) / float(size[1]):.1f}"'

    return re.sub(r'width="([\d.]+)" height="([\d.]+)"', scaled, svg, count=1)


def _key(analysis: Analysis, front: Front, view: FrontView) -> list[str]:
    """What the marks and numbers mean, and who is missing."""
    methods, order = front.scores.methods, grids.in_order(front)
    scope = f" of {listing(analysis.labels(front))}" if len(front.maximise) > 2 else ""
    marks = [
        f"Filled: on the front{scope}.",
        *(f"{_MARKS[one.name]}: {one.text}." for one in layers_of(front) if one.on),
    ]
    lines = [" ".join([*marks, *(view.off[one.name] for one in layers_of(front) if one.on and one.name in view.off)])]
    if view.numbered:
        lines.append("; ".join(f"{order.index(i) + 1}:\xa0{methods[i]}" for i in view.numbered) + ".")
    if beyond := [methods[i] for i in order if i not in view.shown]:
        lines.append(f"Far behind, off the chart: {listing(beyond)}.")
    if analysis.rmse_only(front):
        lines.append(f"No NASA score: {listing(analysis.rmse_only(front))}.")
    return lines


def _heading(analysis: Analysis, name: str) -> str:
    source = analysis.source
    if source.name == "book":
        return "The book's nine methods: reported, not reproduced"
    about = (
        f"mean of {', '.join(analysis.averaged)}" if name not in source.sets else "Results" if name == "all" else name
    )
    if source.name == "published":
        return f"Published results, {about}: reported, not reproduced"
    if (entry := source.entry(name)) and entry.simulated and "simulated" not in about:
        about += " (simulated)"
    return about + {"test": ", test units", "validation": ", held-out folds", None: ""}[source.split]
