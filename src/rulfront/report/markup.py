"""Grids as Markdown and LaTeX, with users' text kept as text."""

import re

from rulfront.analysis.grids import Grid
from rulfront.phrases import printable

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    # After a row's end, a bracket or star would be read as an argument of \\.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "-": "-{}",
    "±": r"$\pm$",
}


def markdown(title: str, grid: Grid) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$#!@])", r"\\\1", printable(" ".join(text.split())))

    rows = [list(map(escaped, row)) for row in grid.rows]
    rows = [[f"**{row[0]}**" if marked else row[0], *row[1:]] for row, marked in zip(rows, grid.marked, strict=True)]
    lines = [list(map(escaped, grid.header)), ["---", *["---:"] * (len(grid.header) - 1)], *rows]
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"### {escaped(title)}\n\n{table}\n\n{escaped(grid.note)}\n"


def latex(title: str, grid: Grid) -> str:
    """A booktabs table. Scripts other than Latin need a Unicode engine, such as LuaLaTeX, and a font that has them."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in printable(" ".join(text.split())))

    def line(cells: list[str], bold: bool = False) -> str:
        first, *rest = map(escaped, cells)
        return " & ".join([rf"\textbf{{{first}}}" if bold else first, *rest]) + r" \\"

    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escaped(title)}. Bold: on the front. {escaped(grid.note)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}",
        r"\toprule",
        line(grid.header),
        r"\midrule",
        *map(line, grid.rows, grid.marked),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
