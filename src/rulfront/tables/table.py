"""A table whose cells are interpreted on demand, so that an id such as 007 or NA is never taken for a number."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulfront.errors import InputError
from rulfront.notices import Notice, OpenQuestions, notice
from rulfront.phrases import listing
from rulfront.tables import dates, measures, numbers
from rulfront.tables.header import key

_SAMPLE = 2000
_MOST_MEASURES = 4


@dataclass(frozen=True)
class Table:
    """Columns of text, or of typed values from Parquet or a DataFrame. `rows` numbers the rows for messages.

    A table joined from several `files` has each row's position among them in `file_of`. `decimal` is the mark to use
    where no cell proves one, and `missing` are the user's own cells for "no reading".
    """

    source: str
    cells: dict[str, pa.ChunkedArray]
    rows: np.ndarray
    row_word: str = "row"
    notices: list[Notice] = field(default_factory=list)
    files: Sequence[str] = ()
    file_of: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    semicolons: bool = False
    decimal: str | None = None
    missing: Sequence[str] = ()
    # The decimal marks that another part of the same table has proved.
    proven: frozenset[str] = frozenset()
    # Whether a row takes the place of one in an earlier file for the same unit and time.
    later_files_correct: bool = False
    # For the columns whose cells name their units of measure, the one to convert them to.
    measures: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    @cached_property
    def nbytes(self) -> int:
        return sum(values.nbytes for values in self.cells.values())

    def where(self, index: int, column: str | None = None) -> str:
        """The place of a cell, to start a message with."""
        source = self.files[self.file_of[index]] if self.files else self.source
        return f"{source}, {self.row_word} {self.rows[index]}" + (f", column '{column}'" if column else "")

    def keep(self, mask: np.ndarray) -> "Table":
        if mask.all():
            return self
        cells = {name: values.filter(mask) for name, values in self.cells.items()}
        return replace(
            self, cells=cells, rows=self.rows[mask], file_of=self.file_of[mask] if self.files else self.file_of
        )

    def slice(self, start: int, count: int) -> "Table":
        """Its notices are its own, and only the first slice has this table's."""
        cells = {name: values.slice(start, count) for name, values in self.cells.items()}
        rows = slice(start, start + count)
        notices = [] if start else list(self.notices)
        return replace(self, cells=cells, rows=self.rows[rows], file_of=self.file_of[rows], notices=notices)

    def spread(self) -> "Table":
        """A few thousand rows from all over it, for a first look. Its notices are its own."""
        step = len(self) // _SAMPLE + 1
        decimal = next(iter(self.decimals)) if len(self.decimals) == 1 else self.decimal
        return replace(self.keep(np.arange(len(self)) % step == 0), notices=[], decimal=decimal or ".")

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

    def codes(self, column: str) -> tuple[np.ndarray, pd.Series]:
        """Each row's position among the distinct texts, and those. On a long table it is far quicker than `text`."""
        values = self.cells[column]
        if pa.types.is_dictionary(values.type):
            values = values.unify_dictionaries()
            used = pa.chunked_array([chunk.indices for chunk in values.chunks], values.type.index_type)
            positions, distinct = _distinct(used)
            distinct = values.chunk(0).dictionary.take(distinct)
        else:
            positions, distinct = _distinct(values)
        codes, texts = replace(self, cells={column: pa.chunked_array([distinct])}).text(column).factorize()
        return codes.astype(np.int32)[positions], pd.Series(texts)

    def kind(self, column: str) -> str:
        """ "number", "date", "text" or "empty", judged by most of the cells in a spread of rows."""
        values = self.cells[column]
        if pa.types.is_time(values.type):
            return "text"
        if pa.types.is_temporal(values.type):
            return "number" if pa.types.is_duration(values.type) else "date"
        if not pa.types.is_string(values.type):
            return "number"
        with suppress(pa.ArrowInvalid):
            if not self.missing and pc.any(pc.is_finite(_spread(values).cast(pa.float64()))).as_py():
                return "number"
        cells = self._sample(column)
        cells = cells[~cells.isin([*numbers.STATES, *(cell.lower() for cell in self.missing)])]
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

    def readings(self, column: str) -> np.ndarray:
        """Floats, NaN where missing. So are the cells in `missing`, and states such as "Scan Timeout"."""
        if not pa.types.is_string(self.cells[column].type):
            values = self._floats(column)
        elif (plain := self._plain_floats(column)) is not None:
            values = plain
        else:
            codes, distinct = self.codes(column)
            bare, factors = self._without_measures(column, distinct, codes)
            cells = numbers.tidy(bare)
            cells = cells.replace(measures.SWITCH) if measures.is_switch(cells) else cells
            declared = cells.isin([cell.strip().lower() for cell in self.missing]).to_numpy()
            states = (~cells.str.contains(r"\d|^[-+]?inf(?:inity)?$|^$")).to_numpy() & ~declared
            if states.any():
                found = {"cells": int(states[codes].sum()), "states": distinct[states].tolist()[:20]}
                self.tell(notice("states", self.where(int(states[codes].argmax()), column), **found))
            values = self._parsed(column, cells.mask(declared | states, ""), codes) * factors
        if self.missing:
            codes = numbers.to_floats(numbers.tidy(pd.Series(list(self.missing), dtype="str")), ".").to_numpy()
            values = np.where(np.isin(values, codes), np.nan, values)
        return values

    def days(self, column: str, day_first: bool | None, *, required: bool = True) -> np.ndarray:
        """Dates as days since 1970. `day_first` settles dates such as 01/02/2024 where the column itself does not."""
        days, empty = dates.plain_days(self.cells[column]), np.array(self.cells[column].is_null())
        if days is None:
            codes, cells = self.codes(column)
            empty = (numbers.tidy(cells) == "").to_numpy()[codes]
            files = self.file_of if self.files else np.zeros(len(self), int)
            orders = dates.orders_by_file(cells, codes, files, day_first)
            self._ask(~empty & np.isnan(orders)[files], column, "which-date-order")
            days = np.full(len(self), np.nan)
            for order in set(np.nan_to_num(orders[np.unique(files)]).tolist()):
                days = np.where(orders[files] == order, dates.to_days(cells.str.upper(), bool(order))[codes], days)
            unknown_zone = np.isnan(days) & cells.str.upper().str.contains(dates.ZONE).to_numpy()[codes]
            self.refuse(unknown_zone, column, "is no date, or its zone's name is not clear. Write the zone as +05:30")
        bad = np.isnan(days) & (required | ~empty)
        self.refuse(bad, column, "is not a date. Write it as 2024-01-31 or 2024-01-31 14:30")
        return days

    def date_orders(self, column: str) -> list[bool]:
        """The values of `day_first` that the column allows; none if its dates are written in no such order."""
        if not self._sample(column).str.match(r"\d{1,2}[-/.]\d{1,2}[-/.]").any():
            return []
        return dates.possible_orders(self.codes(column)[1])

    def has_zone(self, column: str) -> bool:
        """A count since 1970 is in UTC."""
        cells = self._sample(column).str.upper()
        return bool(
            (
                cells.str.contains(dates.ZONE)
                | cells.str.fullmatch(dates.SINCE_1970) & ~cells.str.fullmatch(dates.COMPACT)
            ).any()
        )

    def holds_serial_dates(self, column: str) -> bool:
        """Whether the column has only numbers, each of which Excel could have written for a date."""
        cells = self._sample(column).str.replace(",", ".")
        return not cells.empty and bool(numbers.to_floats(cells, ".").between(*dates.SERIALS).all())

    def holds_dates_as_digits(self, column: str, pattern: str) -> bool:
        """Whether the column has only numbers of this pattern, each of which is a date."""
        cells = self._sample(column)
        return not cells.empty and bool(
            cells.str.fullmatch(pattern).all() and np.isfinite(dates.to_days(cells, True)).all()
        )

    def usual_measure(self, column: str) -> str | None:
        """The commonest unit of measure, if most cells are a number and one of a few such units."""
        _, named = measures.split(_spread(self.cells[column]).cast(pa.string()).to_pandas().astype("str").str.strip())
        counts = named[named != ""].sort_values().value_counts()
        return str(counts.index[0]) if counts.sum() > len(named) / 2 and len(counts) <= _MOST_MEASURES else None

    def is_switch(self, column: str) -> bool:
        cells = self._sample(column)
        return measures.is_switch(cells) and bool(cells.isin([*measures.SWITCH, *numbers.STATES, "0", "1"]).all())

    def tell(self, found: Notice) -> None:
        """Add a notice, once however often the column is read."""
        if found not in self.notices:
            self.notices.append(found)

    def with_text(self, columns: Iterable[tuple[str, pd.Series]]) -> "Table":
        """A copy with these text columns added or replaced."""
        new = {name: pa.chunked_array([pa.array(list(cells), pa.string())]) for name, cells in columns}
        return replace(self, cells=self.cells | new)

    def refuse(self, bad: np.ndarray, column: str, problem: str) -> None:
        """Raise for the first bad cell, if there is one."""
        if bad.any():
            index = int(bad.argmax())
            raise InputError(f"{self.where(index, column)}: {self._shown(index, column)} {problem}.")

    def _ask(self, doubtful: np.ndarray, column: str, code: str, **values: str) -> None:
        """Raise for the first cell that only an option can settle, if there is one."""
        if doubtful.any():
            index = int(doubtful.argmax())
            raise OpenQuestions(notice(code, self.where(index, column), cell=self._shown(index, column), **values))

    def _shown(self, index: int, column: str) -> str:
        value = self.cells[column][index].as_py()
        return "the cell" if value in (None, "") else f"'{value:.15g}'" if isinstance(value, float) else f"'{value}'"

    def _strings(self, column: str) -> pd.Series:
        return pc.fill_null(_as_text(self.cells[column]), "").to_pandas().astype("str")

    def _without_measures(
        self, column: str, cells: pd.Series, codes: np.ndarray
    ) -> tuple[pd.Series, np.ndarray | float]:
        """The distinct cells as bare numbers, and the factor that converts each row's."""
        target = next((measure for name, measure in self.measures.items() if key(name) == key(column)), None)
        if target is None:
            return cells, 1.0
        bare, named = measures.split(cells)
        factors = named.map({one: measures.factor(one, target) for one in set(named)}).to_numpy(float)[codes]
        self.refuse(np.isnan(factors), column, f"is not in {target}, as most of the column is. Convert it")
        return bare, factors

    def _sample(self, column: str) -> pd.Series:
        cells = numbers.tidy(_as_text(_spread(self.cells[column])).to_pandas().astype("str"))
        return cells[cells != ""]

    @cached_property
    def decimals(self) -> set[str]:
        """The decimal marks that some cell of the table proves."""
        samples = [_spread(values) for values in self.cells.values() if pa.types.is_string(values.type)]
        if self.proven or not samples:
            return set(self.proven)
        distinct = pc.unique(pa.chunked_array([chunk for sample in samples for chunk in sample.chunks], pa.string()))
        cells = numbers.tidy(distinct.to_pandas().astype("str"))
        return {mark for mark in ".," if numbers.proves(cells, mark).any()}

    def _floats(self, column: str) -> np.ndarray:
        values = self.cells[column]
        if pa.types.is_duration(values.type):
            return np.array(values.to_pandas() / pd.Timedelta(days=1))
        if (plain := self._plain_floats(column)) is not None:
            return plain
        codes, distinct = self.codes(column)
        return self._parsed(column, numbers.tidy(distinct), codes)

    def _plain_floats(self, column: str) -> np.ndarray | None:
        """None if some cell is not a plain number. The slower road can read it, or name it."""
        values = self.cells[column]
        in_doubt = pa.types.is_string(values.type) and self.decimals != {"."}
        if in_doubt and pc.any(pc.match_substring(values, ".")).as_py():
            return None
        try:
            return np.array(values.cast(pa.float64(), safe=False))
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return None

    def _parsed(self, column: str, cells: pd.Series, codes: np.ndarray) -> np.ndarray:
        floats = numbers.to_floats(cells, self._decimal(column, cells, codes)).to_numpy()
        bad = np.isnan(floats) & (cells != "").to_numpy()
        self.refuse(bad[codes], column, "is not a number. Correct it or empty it")
        return floats[codes]

    def _decimal(self, column: str, cells: pd.Series, codes: np.ndarray) -> str:
        proofs = {mark: numbers.proves(cells, mark).to_numpy()[codes] for mark in ".,"}
        marks = {mark for mark, proof in proofs.items() if proof.any()}
        if len(marks) == 2:
            rarer = min(proofs.values(), key=np.sum)
            self.refuse(rarer, column, "has another decimal mark than the rest of the column. Use one throughout")
        if len(marks := marks or self.decimals) == 1:
            return next(iter(marks))
        if self.decimal:
            return self.decimal
        # A thousands mark shows as 1.005 beside 977. Semicolons part the cells where commas are decimal marks.
        commas, points = (cells.str.fullmatch(rf"[-+]?\d{{1,3}}[{mark}]\d{{3}}").to_numpy() for mark in ",.")
        hundreds = cells.str.fullmatch(r"[-+]?\d{3}").any()
        if self.semicolons and commas.any() and not hundreds:
            return ","
        if self.semicolons and points.any() and hundreds and not marks:
            self.tell(notice("thousands-point", self.where(int(points[codes].argmax()), column)))
            return ","
        self._ask(commas[codes], column, "which-decimal", mark="comma")
        self._ask(points[codes] & hundreds, column, "which-decimal", mark="point")
        return "."


def _as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Ids with a gap among them often come as floats, and must not get an exponent."""
    if pa.types.is_floating(values.type):
        with suppress(pa.ArrowInvalid):
            return pc.if_else(pc.is_nan(values), None, values).cast(pa.int64()).cast(pa.string())
    return values.cast(pa.string())


def _distinct(values: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Each row's position among the distinct values, and those."""
    encoded = pc.dictionary_encode(values, null_encoding="encode").combine_chunks()
    return np.asarray(encoded.indices), encoded.dictionary


def _spread(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """A few thousand of the cells that are not empty, from all over the column."""
    present = values.drop_null() if values.null_count else values
    return present.take(np.linspace(0, len(present) - 1, min(len(present), _SAMPLE)).astype(int))
