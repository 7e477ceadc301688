"""The book's comparison, on both backbones and at both scales of the loss; and a model's line beside the hybrid sweep.

Usage: python benchmarks/book.py DATA FOLDER [claims|sweep] [--figure FILE.svg]

DATA holds ncmapss/flights.parquet. The studies are kept in FOLDER, and resume from there.
"""

import argparse
from dataclasses import replace
from itertools import product
from pathlib import Path

import altair as alt
import numpy as np
import pandas as pd
from common import NINE, table

import rulfront
from rulfront.pareto import evidence
from rulfront.predictors.neural.backbones import BACKBONES
from rulfront.study.lines import LINE, Line
from rulfront.study.scores import score_predictions

SHOWN = (*NINE[1:], "single")
SCALES = {1: "in cycles", 125: "in caps"}


def studies(data, folder):
    """For each setting: its data, its network, its study, and the data set that is read from it."""
    sources = {
        "cmapss": ("FD002 and FD004", ["cmapss:FD002", "cmapss:FD004"], "mean"),
        "ds02": ("DS02", f"ncmapss:{data / 'ncmapss' / 'flights.parquet'}:DS02", "DS02"),
    }
    for (name, (title, source, dataset)), backbone, scale in product(sources.items(), ("life", "window-cnn"), SCALES):
        recipe = replace(BACKBONES[backbone].recipe, loss_scale=scale)
        options = {"methods": [*NINE, "single"], "backbone": backbone, "recipe": recipe, "workers": 0, "quiet": True}
        study = rulfront.run(source, folder / f"{name}-{backbone}-{scale}", **options)
        yield title, f"{backbone}, loss {SCALES[scale]}", study, dataset


def rmse_of(front, method):
    return front.scores.values[front.scores.methods.index(method), 0]


def changes(front, control):
    """Each method's scores as percentages over the control's, in bold where the metric's own table shows a gap."""
    scores, first = front.scores, front.scores.methods.index(control)
    percent = 100 * (scores.values / scores.values[first] - 1)
    p = np.column_stack([evidence.differences(scores.values, scores.noise, first, k).p for k in range(2)])
    shown = (p <= evidence.ALPHA) & (not front.has_too_few_units)
    cells = [
        [f"**{v:+z.1f}**" if bold else f"{v:+z.1f}" for v, bold in zip(*row, strict=True)]
        for row in zip(percent, shown, strict=True)
    ]
    return {method.lower(): " / ".join(pair) for method, pair in zip(scores.methods, cells, strict=True)}


def beyond_the_line(analysis):
    """The methods whose line is shown to cover more than baseline's, and where."""
    fronts = [front for front in analysis.fronts.values() if front.lines and not front.has_too_few_units]
    more = [f"{m} on {front.name}" for front in fronts for m, way in front.lines.verdicts().items() if way == "more"]
    return ", ".join(more) or "None" if fronts else "Too few units"


def marks(front):
    scores = front.scores
    control = scores.values[scores.methods.index("baseline")]
    line = next(curve for curve in front.rules if curve.method == "baseline")
    named = [*zip(scores.methods, scores.values, strict=True), *(("line", point) for point in line.points)]
    rows = [(name, *(100 * (point / control - 1))) for name, point in named]
    return pd.DataFrame(rows, columns=["method", "rmse", "nasa"]).reset_index(names="order")


def figure(panels):
    def panel(title, points):
        base = alt.Chart(points, title=alt.Title(title, fontSize=11), width=170, height=150).encode(
            x=alt.X("rmse", title="RMSE, % over baseline"), y=alt.Y("nasa", title="NASA score, % over baseline")
        )
        line = base.transform_filter("datum.method == 'line'").mark_line(color="#888").encode(order="order")
        names = [*NINE, "single"]
        shapes = ["square", "triangle-up", "circle", "diamond", "cross"] * 2
        dots = base.transform_filter("datum.method != 'line'").mark_point(size=55, strokeWidth=1.8, opacity=0.9)
        colour = alt.Color("method", scale=alt.Scale(domain=names, scheme="tableau10"), title=None)
        return line + dots.encode(colour, alt.Shape("method", scale=alt.Scale(domain=names, range=shapes), title=None))

    chart = alt.concat(*(panel(title, points) for title, points in panels), columns=4)
    return chart.configure_legend(orient="bottom").configure_axis(tickCount=4, titleFontWeight="normal")


def claims(data, folder, picture):
    book = rulfront.analyse("book").fronts["all"]
    reported = changes(book, "Baseline")
    theirs = ["The book, as reported", rmse_of(book, "Baseline"), *(reported.get(method, "") for method in SHOWN)]
    columns, panels = [[*theirs, ", ".join(book.members).lower(), ""]], []
    for title, network, study, dataset in studies(data, folder):
        analysis = rulfront.analyse(study)
        front = analysis.fronts[dataset]
        ours = [f"{title}: {network}", rmse_of(front, "baseline"), *map(changes(front, "baseline").get, SHOWN)]
        columns.append([*ours, ", ".join(front.members), beyond_the_line(analysis)])
        panels.append(([title, network], marks(front)))
    names = ["", "RMSE of baseline", *SHOWN, "The front", "A better line than baseline's"]
    header, *rows = zip(names, *columns, strict=True)
    table("RMSE / NASA score on the test units, in percent over baseline", header, rows)
    figure(panels).save(picture)


def sweep(folder):
    """On validation. Each of the sweep's points is tested against each of the line's, as a single pair."""
    study = rulfront.run("cmapss", folder / "sweep", methods=["hybrid"], workers=0, quiet=True)
    rows = []
    for dataset, scores in rulfront.analyse(study, split="validation").source.sets.items():
        swept = {method: scores.predictions[method] for method in scores.methods}
        line = Line(swept["hybrid:0"], scores.scoring)
        ruled = {f"line:{rule}": line.on_validation(rule) for rule in LINE}
        both = score_predictions(dataset, swept | ruled, scores.units, scores.scoring, {})
        pairs = [both.take(list(pair)) for pair in product(swept, ruled)]
        beaten = [pair for pair in pairs if rulfront.pareto.dominance(pair.values)[0, 1]]
        shown = sum(evidence.verdicts(pair.values, pair.noise)[0, 1] == evidence.SUPPORTED for pair in beaten)
        spans = [span(both.take(list(names)).values[:, k]) for k in range(2) for names in (swept, ruled)]
        rows.append([dataset, *spans, f"{len(beaten)} of {len(pairs)}", shown])
    header = [
        "Subset",
        "RMSE: sweep",
        "Line",
        "NASA per unit: sweep",
        "Line",
        "Pairs where the sweep dominates",
        "Beyond noise",
    ]
    table("The line of hybrid:0, and the hybrid sweep", header, rows)


def span(values):
    return f"{values.min():.3g} to {values.max():.3g}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["claims", "sweep"])
    parser.add_argument("--figure", type=Path)
    given = parser.parse_args()
    if "claims" in given.parts:
        claims(given.data, given.folder, given.figure or given.folder / "book.svg")
    if "sweep" in given.parts:
        sweep(given.folder)
