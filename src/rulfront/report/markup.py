"""Grids as Markdown and LaTeX, with users' text kept as text."""

import re

from rulfront.analysis.grid import Grid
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
    "²": r"$^2$",
    "≤": r"$\le$",
    "−": r"$-$",
    "†": r"$^\dagger$",
    "⋆": r"$^\star$",
}
# In characters, of a row and of a name.
_ACROSS_A_COLUMN, _LONG_NAME = 52, 16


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
    rows = [list(map(latex_text, row)) for row in grid.rows]
    rows = [
        [rf"\textbf{{{row[0]}}}" if marked else row[0], *row[1:]] for row, marked in zip(rows, grid.marked, strict=True)
    ]
    body = [latex_row(list(map(latex_text, grid.header))), r"\midrule", *map(latex_row, rows)]
    figures = len(grid.header) - 1
    width = sum(max(map(len, column)) for column in zip(grid.header, *grid.rows, strict=True))
    return latex_table(title, grid.note, [row[0] for row in grid.rows], figures, body, wide=width > _ACROSS_A_COLUMN)


def latex_table(title: str, note: str, names: list[str], figures: int, body: list[str], *, wide: bool) -> str:
    """A column of `names` and so many of `figures`. A `wide` table spans two columns of text, and long names wrap."""
    longest, room = max(map(len, names)), _LONG_NAME if figures > 5 else 2.5 * _LONG_NAME
    kind = "table*" if wide or longest > _LONG_NAME else "table"
    first = "l" if longest <= room else rf"p{{{room / 100:g}\linewidth}}"
    lines = [
        rf"\begin{{{kind}}}",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{latex_text(title)}. Bold: on the front. {latex_text(note)}}}",
        rf"\begin{{tabular}}{{{first}{'r' * figures}}}",
        r"\toprule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in printable(" ".join(text.split())))
