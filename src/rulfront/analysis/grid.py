"""A table of text, ready for the terminal, a page, Markdown or LaTeX."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Grid:
    """The first column names the row. `marked` rows are on the front."""

    header: list[str]
    rows: list[list[str]]
    marked: list[bool]
    note: str = ""

    def trimmed(self) -> "Grid":
        """Without the rows and columns that the source cannot fill."""
        keep = [i for i in range(len(self.header)) if any(row[i] for row in self.rows)]
        rows = [i for i, row in enumerate(self.rows) if any(row[1:])]
        cells = [[self.rows[row][i] for i in keep] for row in rows]
        return Grid([self.header[i] for i in keep], cells, [self.marked[row] for row in rows], self.note)
