"""Results go to standard output, notices to standard error. Users' text is never read as markup or control codes."""

import json
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from rulfront.phrases import counted, printable

if TYPE_CHECKING:
    from rulfront.analysis.findings import Analysis
    from rulfront.analysis.grid import Grid

# The exit status of a list whose readings have stopped coming.
FEED_STOPPED = 3


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line), flush=True)


def notice(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def warn(warnings: Iterable[str]) -> None:
    notice(*(f"Warning: {warning}" for warning in warnings))


def say_json(content: object) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def say_grid(grid: "Grid", text_columns: Iterable[str] = ()) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for position, name in enumerate(grid.header):
        table.add_column(
            printable(name), justify="right" if position and name not in text_columns else "left", overflow="fold"
        )
    for row, marked in zip(grid.rows, grid.marked, strict=True):
        table.add_row(*map(printable, row), style="bold" if marked else None)
    console = Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 250)
    console.print(table)
    say(*filter(None, [grid.note]), "")


def say_analysis(analysis: "Analysis", *, full: bool) -> None:
    from rulfront.analysis import difference_grids, grids, sentences

    for name, front in analysis.fronts.items():
        units = (
            f"{counted(front.scores.n_units, 'unit')} scored"
            if front.scores.n_units and name in analysis.source.sets
            else None
        )
        say("", ", ".join(filter(None, [name, analysis.source.split, units])))
        say_grid(grids.results_grid(analysis, front), ["Standing"])
        if faults := grids.robustness_grid(analysis, front):
            say_grid(faults)
        if full:
            for grid in filter(None, [grids.measures_grid(analysis, front), grids.stages_grid(analysis, front)]):
                say_grid(grid)
            say_grid(grids.evidence_grid(analysis, front))
            for grid in difference_grids.metric_grids(analysis, front).values():
                say_grid(grid)
            if lines := difference_grids.lines_grid(analysis, front):
                say_grid(lines)
            say(*sentences.dominance_lines(front), *sentences.shift_lines(front))
        say(*sentences.about_front(analysis, front), sentences.hypervolume_text(front))
    if across := sentences.across_sets(analysis):
        say("", *across)
    say("", "Protocol", analysis.protocol())
