"""A table whose cells are interpreted on demand, so that an id such as 007 or NA is never taken for a number."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulfront.errors import InputError
from rulfront.notices import Notice
from rulfront.phrases import listing
from rulfront.tables import dates, numbers
from rulfront.tables.header import key

_TRUE = {"true", "yes", "y", "t", "x", "failed", "failure", "fail", "wahr", "vrai", "ja", "oui"}
_FALSE = {"", "false", "no", "n", "f", "ok", "running", "censored", "falsch", "faux", "nein", "non"}
_SAMPLE = 2000


@dataclass(frozen=True)
class Table:
    """Columns of text, or of typed values from Parquet or a DataFrame. `rows` numbers the rows for messages."""

    source: str
    cells: dict[str, pa.ChunkedArray]
    rows: np.ndarray
    row_word: str = "row"
    notices: list[Notice] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    def where(self, index: int, column: str | None = None) -> str:
        """The place of a cell, to start a message with."""
        return f"{self.source}, {self.row_word} {self.rows[index]}" + (f", column '{column}'" if column else "")

    def keep(self, mask: np.ndarray) -> "Table":
        if mask.all():
            return self
        return replace(self, cells={name: c.filter(mask) for name, c in self.cells.items()}, rows=self.rows[mask])

    def find(self, *names: str) -> str | None:
        """The column with the first of these names that exists, whatever its case and punctuation."""
        for name in names:
            matches = [name] if name in self.cells else [c for c in self.cells if key(c) == key(name)]
            if len(matches) > 1:
                raise InputError(f"{self.source}: columns {listing(matches)} could each be '{name}'. Rename one.")
            if matches:
                return matches[0]
        return None

    def require(self, *names: str) -> str:
        column = self.find(*names)
        if column is None:
            raise InputError(
                f"{self.source}: there is no column '{names[0]}'. The columns are {listing(self.columns, 30)}. "
                "Add or rename one."
            )
        return column

    def text(self, column: str, *, required: bool = False) -> pd.Series:
        """Trimmed text, "" where empty."""
        cells = self._strings(column).str.strip()
        if not cells.str.isascii().all():
            cells = cells.str.normalize("NFC")
        if required:
            self.refuse((cells == "").to_numpy(), column, "is empty. Fill it in or remove the row")
        return cells

    def kind(self, column: str) -> str:
        """ "number", "date", "text" or "empty", judged by most of the cells in a spread of rows."""
        values = self.cells[column]
        if pa.types.is_temporal(values.type):
            return "number" if pa.types.is_duration(values.type) else "date"
        if not pa.types.is_string(values.type):
            return "number"
        cells = self._sample(column)
        if cells.empty:
            return "empty"
        if (numbers.to_floats(cells, ".").notna() | numbers.to_floats(cells, ",").notna()).mean() > 0.5:
            return "number"
        return "date" if np.isfinite(dates.to_days(cells.head(50).str.upper(), True)).mean() > 0.3 else "text"

    def numbers(self, column: str, *, required: bool = False) -> np.ndarray:
        """Floats, NaN where missing. With `required`, a missing or infinite value is an error."""
        values = self._floats(column)
        if required:
            self.refuse(~np.isfinite(values), column, "is not a finite number. Correct it or remove the row")
        return values

    def flags(self, column: str) -> np.ndarray:
        """Booleans from 1/0, true/false or yes/no. An empty cell is false."""
        if self.kind(column) == "number":
            values = np.nan_to_num(self.numbers(column))
            self.refuse((values != 0) & (values != 1), column, "is neither 0 nor 1. Use 1 for a failure, else 0")
            return values == 1
        cells = numbers.tidy(self._strings(column)).str.rstrip(".")
        self.refuse(~cells.isin(_TRUE | _FALSE | {"0", "1"}).to_numpy(), column, "is not yes or no. Use 1 or 0")
        return cells.isin(_TRUE | {"1"}).to_numpy()

    def days(self, column: str, day_first: bool | None) -> np.ndarray:
        """Dates as days since 1970. `day_first` settles dates such as 01/02/2024 where the column itself does not."""
        codes, distinct = self.text(column).str.upper().factorize()
        cells = pd.Series(distinct)
        orders = dates.possible_orders(cells)
        if len(orders) > 1 and day_first is None:
            self.refuse(
                np.ones(len(self), bool),
                column,
                "could be day/month or month/day. Pass --day-first or --month-first, or write dates as 2024-01-31",
            )
        days = dates.to_days(cells, orders[0] if len(orders) == 1 else bool(day_first))[codes]
        self.refuse(np.isnan(days), column, "is not a date. Write it as 2024-01-31 or 2024-01-31 14:30")
        return days

    def with_text(self, columns: Iterable[tuple[str, pd.Series]]) -> "Table":
        """A copy with these text columns added or replaced."""
        new = {name: pa.chunked_array([pa.array(list(cells), pa.string())]) for name, cells in columns}
        return replace(self, cells=self.cells | new)

    def refuse(self, bad: np.ndarray, column: str, problem: str) -> None:
        """Raise for the first bad cell, if there is one."""
        if bad.any():
            index = int(bad.argmax())
            value = self.cells[column][index].as_py()
            shown = "the cell" if value in (None, "") else f"'{value}'"
            raise InputError(f"{self.where(index, column)}: {shown} {problem}.")

    def _strings(self, column: str) -> pd.Series:
        return pc.fill_null(self.cells[column].cast(pa.string()), "").to_pandas().astype("str")

    def _sample(self, column: str) -> pd.Series:
        present = self.cells[column].drop_null()
        spread = np.unique(np.linspace(0, len(present) - 1, min(len(present), _SAMPLE)).astype(int))
        cells = numbers.tidy(present.take(spread).to_pandas().astype("str"))
        return cells[cells != ""]

    @cached_property
    def _decimals(self) -> set[str]:
        """The decimal marks that some cell of the table proves."""
        samples = [self._sample(name) for name, values in self.cells.items() if pa.types.is_string(values.type)]
        cells = pd.concat(samples)
        return {mark for mark in ".," if numbers.proves(cells, mark).any()}

    def _floats(self, column: str) -> np.ndarray:
        values = self.cells[column]
        if pa.types.is_duration(values.type):
            return np.array(values.to_pandas() / pd.Timedelta(days=1))
        if not pa.types.is_string(values.type) or "," not in self._decimals:
            try:
                return np.array(values.cast(pa.float64(), safe=False))
            except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
                pass  # Some cell is not a plain number: take the slower road, which can name it.
        codes, distinct = self._strings(column).factorize()
        cells = numbers.tidy(pd.Series(distinct))
        floats = numbers.to_floats(cells, self._decimal(column, cells, codes)).to_numpy()
        self.refuse(
            (np.isnan(floats) & (cells != "").to_numpy())[codes], column, "is not a number. Correct it or empty it"
        )
        return floats[codes]

    def _decimal(self, column: str, cells: pd.Series, codes: np.ndarray) -> str:
        proofs = {mark: numbers.proves(cells, mark).to_numpy()[codes] for mark in ".,"}
        marks = {mark for mark, proof in proofs.items() if proof.any()}
        if len(marks) == 2:
            rarer = min(proofs.values(), key=np.sum)
            self.refuse(rarer, column, "has another decimal mark than the rest of the column. Use one throughout")
        marks = marks or self._decimals
        if len(marks) != 1:
            unclear = cells.str.fullmatch(r"[-+]?\d{1,3},\d{3}").to_numpy()[codes]
            self.refuse(unclear, column, "could hold a decimal or a thousands comma. Save without thousands separators")
        return "," if marks == {","} else "."
