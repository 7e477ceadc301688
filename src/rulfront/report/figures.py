"""The charts as Altair objects, and as files for a paper."""

from pathlib import Path
from typing import Any

import altair as alt
import vl_convert
from altair.utils.schemapi import debug_mode

from rulfront.analysis.details import details
from rulfront.analysis.findings import Analysis
from rulfront.analysis.grids import results_grid
from rulfront.errors import find_name
from rulfront.files import FileKind, PathLike, write_atomic
from rulfront.phrases import printable
from rulfront.report.detail_charts import KINDS
from rulfront.report.front_chart import front_chart, front_key, is_compressed, sweep_chart
from rulfront.report.markup import latex, markdown
from rulfront.report.theme import VEGA_LITE
from rulfront.store.study import slug

_KINDS = {
    ".svg": FileKind("a chart", rb'\A<svg [^>]*class="marks"'),
    ".pdf": FileKind("a PDF figure", rb"\A%PDF"),
    ".png": FileKind("a PNG figure", rb"\A\x89PNG"),
    ".tex": FileKind("a LaTeX table", rb"\A\\begin\{table\}\n.*\n.*Bold: on the front"),
    ".md": FileKind("a Markdown table", rb"\A### .*\n\n\| Method \|"),
}
_MARKS = {
    "front": "Filled",
    "dominated": "Hollow",
    "bars": "Bars",
    "area": "Blue area",
    "shift": "Dashed",
    "rule": "Triangles",
    "band": "Grey band",
}


def charts(analysis: Analysis, dataset: str | None = None, method: str | None = None) -> dict[str, alt.TopLevelMixin]:
    """One data set's charts by name: "front" and, where the source allows, "sweep" and those that explain `method`.

    The defaults are the first data set, and the method that the analysis's weight selects there.
    """
    name = find_name(dataset or next(iter(analysis.fronts)), list(analysis.fronts), "data set")
    front, heading = analysis.fronts[name], _heading(analysis, name)
    default = front.pick(analysis.weight) if front.ranges else front.members[0]
    method = find_name(method or default, front.scores.methods, "method")
    with debug_mode(False):
        chart = front_chart(analysis, front, 620)
        key = [f"{_MARKS[style]}: {text}." for style, text in front_key(front, compressed=is_compressed(chart))]
        subtitle = [" ".join(part) for part in (key[:4], key[4:]) if part]
        found = {"front": chart.properties(title=alt.Title(heading, subtitle=subtitle, limit=680))}
        if (sweep := sweep_chart(analysis, front, 400)) is not None:
            found["sweep"] = sweep.properties(title=alt.Title("The hybrid loss, by nasa_weight", subtitle=heading))
        for kind, rows in details(analysis, name).charts.get(method, {}).items():
            title = alt.Title(KINDS[kind].title, subtitle=f"{method} on {name}. {KINDS[kind].caption}", limit=460)
            found[kind] = KINDS[kind].draw({"values": rows}, 400).properties(title=title)
    return found


def write_figures(analysis: Analysis, folder: PathLike) -> list[Path]:
    """Write each data set's charts as SVG, PDF and PNG, and its table as LaTeX and Markdown. No browser is needed."""
    files: dict[str, bytes | str] = {}
    for name, front in analysis.fronts.items():
        plain_name = name.isascii() and name.isalnum() and sum(n.lower() == name.lower() for n in analysis.fronts) == 1
        stem = name if plain_name and len(name) <= 40 else slug(name)
        for kind, chart in charts(analysis, name).items():
            svg = to_svg(chart)
            files[f"{kind}-{stem}.svg"] = svg
            files[f"{kind}-{stem}.pdf"] = vl_convert.svg_to_pdf(svg)
            files[f"{kind}-{stem}.png"] = vl_convert.svg_to_png(svg, scale=2.5)
        grid, heading = results_grid(analysis, front), _heading(analysis, name)
        files |= {f"results-{stem}.tex": latex(heading, grid), f"results-{stem}.md": markdown(heading, grid)}
    for file in files:
        _KINDS[Path(file).suffix].guard(Path(folder) / file)
    for file, content in files.items():
        write_atomic(Path(folder) / file, content)
    return [Path(folder) / file for file in files]


def to_svg(chart: Any) -> str:
    spec = _drawable(chart.to_dict(validate=False))
    return vl_convert.vegalite_to_svg(spec, vl_version=VEGA_LITE, allowed_base_urls=[])


def _drawable(part: Any) -> Any:
    """XML cannot hold control characters, and the renderer aborts on one."""
    if isinstance(part, dict):
        return {key: _drawable(value) for key, value in part.items()}
    if isinstance(part, list):
        return list(map(_drawable, part))
    return "\n".join(map(printable, part.split("\n"))) if isinstance(part, str) else part


def _heading(analysis: Analysis, name: str) -> str:
    source = analysis.source
    if source.name == "book":
        return "The book's nine methods: reported, not reproduced"
    about = (
        f"mean of {', '.join(analysis.averaged)}" if name not in source.sets else "Results" if name == "all" else name
    )
    return about + {"test": ", test units", "validation": ", held-out folds", None: ""}[source.split]
