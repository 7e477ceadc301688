"""Results as a paper's tables: one for each data set, and one that spans them."""

from rulfront.analysis.findings import Analysis
from rulfront.analysis.front import Front
from rulfront.analysis.grid import Grid
from rulfront.analysis.grids import in_order, score_cells, spread_note, verdict_text, yardstick_text
from rulfront.analysis.mean import MEAN
from rulfront.analysis.protocol import unequal_inputs
from rulfront.pareto.evidence import SUPPORTED
from rulfront.phrases import listing, number
from rulfront.report.markup import latex_row, latex_table, latex_text

# More columns of figures than this do not fit across a page.
_MOST_COLUMNS = 8
_SPLITS = {"test": " on the test units", "validation": " on held-out folds", None: ""}


def verdict_grid(analysis: Analysis, front: Front) -> Grid:
    """Narrow enough for one column."""
    methods, cells, order = front.scores.methods, score_cells(front), in_order(front)
    rows = [
        [
            methods[i],
            *cells[i],
            verdict_text(front, methods[i], analysis.labels(front))
            .removeprefix("behind, ")
            .replace(SUPPORTED, "dominated"),
        ]
        for i in order
    ]
    rows += [[method, number(rmse), "–", ""] for method, rmse in analysis.rmse_only(front).items()]
    rows += [[one.name, *map(number, one.values), yardstick_text(one)] for one in front.stored_yardsticks]
    notes = [spread_note(front), *_about(analysis, front)]
    if front.scores.noise.known.any():
        notes.append("Dominated: supported at the 5% level. Within noise: it is behind, but that could be chance.")
    if any(row[-1].endswith(" only") for row in rows):
        notes.append("In one score only: just that gap is too large for chance.")
    header = ["Method", *(label.replace("NASA score", "NASA") for label in analysis.labels(front)), "Verdict"]
    marked = [row[-1] == "front" for row in rows]
    return Grid(header, rows, marked, " ".join(filter(None, notes)))


def spanning_table(analysis: Analysis) -> str:
    """LaTeX, with a row for each method and columns for each data set. Those that do not fit go in further blocks."""
    fronts = [front for name, front in analysis.fronts.items() if name != MEAN or not analysis.averaged]
    each = len(analysis.source.objectives)
    per_block = min(max(_MOST_COLUMNS // each, 1), len(fronts))
    body: list[str] = []
    for start in range(0, len(fronts), per_block):
        body += [r"\midrule"] if body else []
        body += _block(analysis, fronts[start : start + per_block], each)
    ways = listing(
        f"{label} {'higher' if up else 'lower'}"
        for label, up in zip(analysis.labels(fronts[0]), fronts[0].maximise, strict=True)
    )
    notes = [f"Better is {ways}.", spread_note(fronts[0]), *_about(analysis, fronts[0], spanning=True)]
    if any(front.scores.noise.known.any() for front in fronts):
        notes.append("†: dominated by another method, supported on every score at the 5% level.")
    if any(front.name in analysis.recommended for front in fronts):
        notes.append("⋆: recommended on validation.")
    caption = f"Results{_SPLITS[analysis.source.split]}"
    names = [name for front in fronts for name in front.scores.methods]
    return latex_table(caption, " ".join(filter(None, notes)), names, per_block * each, body, wide=per_block * each > 2)


def _block(analysis: Analysis, fronts: list[Front], each: int) -> list[str]:
    titles = [
        rf"\multicolumn{{{each}}}{{c}}{{{latex_text('Results' if front.name == 'all' else front.name)}}}"
        for front in fronts
    ]
    rules = " ".join(rf"\cmidrule(lr){{{2 + i * each}-{1 + (i + 1) * each}}}" for i in range(len(fronts)))
    labels = [label.replace("NASA score", "NASA") for front in fronts for label in analysis.labels(front)]
    columns = [_cells(analysis, front) for front in fronts]
    names = dict.fromkeys(name for front in fronts for name in (*front.scores.methods, *analysis.rmse_only(front)))
    names |= dict.fromkeys(yardstick.name for front in fronts for yardstick in front.stored_yardsticks)
    rows = [
        latex_row([latex_text(name), *(cell for own in columns for cell in own.get(name, ["--"] * each))])
        for name in names
    ]
    return [latex_row(["", *titles]), rules, latex_row(list(map(latex_text, ["Method", *labels]))), r"\midrule", *rows]


def _cells(analysis: Analysis, front: Front) -> dict[str, list[str]]:
    """By method, as LaTeX."""
    found = {yardstick.name: list(map(number, yardstick.values)) for yardstick in front.stored_yardsticks}
    found |= {method: [number(rmse), "--"] for method, rmse in analysis.rmse_only(front).items()}
    chosen = analysis.recommended.get(front.name)
    for method, cells in zip(front.scores.methods, score_cells(front), strict=True):
        found[method] = []
        for cell in cells:
            mean, _, sem = map(latex_text, cell.partition(" ± "))
            mean = rf"\textbf{{{mean}}}" if method in front.members else mean
            found[method].append(rf"{mean}{{\scriptsize$\pm${sem}}}" if sem else mean)
        marks = "†" if front.standing(method) == SUPPORTED else ""
        marks += "⋆" if chosen and chosen.name == method else ""
        found[method][-1] += latex_text(marks)
    return found


def _about(analysis: Analysis, front: Front, *, spanning: bool = False) -> list[str]:
    """What a reader must know of where the figures come from."""
    source, notes = analysis.source, []
    if (found := analysis.recommended.get(front.name)) and not spanning:
        notes.append(f"Recommended on validation: {found.name}.")
    if source.name in ("book", "published"):
        notes.append("Reported, not reproduced.")
    listed = source.standing_in([*front.scores.methods, *analysis.rmse_only(front)])
    notes += [f"{method}: {standing}." for method, standing in listed.items()]
    notes += unequal_inputs(source.inputs)
    if spanning and front.stored_yardsticks:
        units = ", and are scored on fewer units" if any(one.fewer_units for one in front.yardsticks) else ""
        notes.append(f"The yardsticks, {listing(one.name for one in front.yardsticks)}, are on no front{units}.")
    if source.study and any(entry.simulated for entry in source.study.manifest.datasets.values()):
        notes.append("The data is simulated.")
    return notes
