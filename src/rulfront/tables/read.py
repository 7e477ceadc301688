"""Open a delimited, Excel or Parquet file, or a DataFrame, as a Table. The file is only ever read."""

import csv
import logging
import os
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4 import UnicodeDammit

from rulfront.errors import InputError
from rulfront.files import PathLike
from rulfront.notices import Notice, notice
from rulfront.phrases import listing
from rulfront.tables.header import Header, find_header, split_rows
from rulfront.tables.table import Table

MAX_BYTES = 4 * 2**30
MAX_WORKBOOK_BYTES = 200 * 2**20
MAX_ROWS = 20_000_000
MAX_COLUMNS = 1000
_HEAD_BYTES = 4 * 2**20
_HEAD_ROWS = 200
_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_TOTALS = {"total", "totals", "sum", "grand total", "average", "mean"}

# It would log a failure to decode, which gets a message of its own here.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)

TableLike: TypeAlias = PathLike | pd.DataFrame


def read_table(source: TableLike, expected: Collection[str] = ()) -> Table:
    """Read a table. `expected` holds column names that help to tell the header from titles above it.

    A file of bare numbers gets the column names "#1", "#2" and so on.
    """
    if isinstance(source, pd.DataFrame):
        return _from_frame(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A table is a path or a DataFrame, not {type(source).__name__}.")
    path = Path(source)
    suffix = path.suffix.lower()
    try:
        limit = MAX_WORKBOOK_BYTES if suffix in _WORKBOOKS else MAX_BYTES
        if path.stat().st_size > limit:
            raise InputError(f"{path}: the file is over the limit of {limit >> 20:,} MB. Summarise it or split it.")
        if suffix in {".parquet", ".pq"}:
            return _from_parquet(path)
        return _from_workbook(path, expected) if suffix in _WORKBOOKS else _from_text(path, expected)
    except OSError as error:
        raise InputError(f"{path}: cannot read ({error.strerror or error}). Check the path.") from error
    except (pa.ArrowException, UnicodeError, csv.Error) as error:
        raise InputError(
            f"{path}: cannot be read as a table ({str(error)[:120]}). Save it again, as CSV with UTF-8 encoding."
        ) from error


def _from_frame(frame: pd.DataFrame) -> Table:
    frame = frame.reset_index(drop=not any(name is not None and name not in frame for name in frame.index.names))
    _check_size("the DataFrame", *frame.shape)
    columns = [
        pa.chunked_array(pa.array(cells.astype("str") if cells.dtype == object else cells))
        for _, cells in frame.items()
    ]
    return _assemble("the DataFrame", [str(name) for name in frame.columns], columns, np.arange(len(frame)), "row", [])


def _from_parquet(path: Path) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    _check_size(str(path), file.metadata.num_rows, file.metadata.num_columns)
    data = file.read()
    data = data.select([name for name in data.column_names if not name.startswith("__index_level_")])
    return _assemble(str(path), data.column_names, data.columns, np.arange(len(data)) + 1, "row", [])


def _from_workbook(path: Path, expected: Collection[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        sheets = ((name, book.get_sheet_by_name(name).to_python(skip_empty_area=False)) for name in book.sheet_names)
        sheet, values = next(((name, rows) for name, rows in sheets if rows), ("", []))
    except CalamineError as error:
        raise InputError(f"{path}: cannot be read as a workbook ({error}). Save it again, or as CSV.") from error
    rows = [[_cell_text(cell) for cell in row] for row in values]
    header = find_header(rows[:_HEAD_ROWS], str(path), expected)
    body = rows[header.start :]
    columns = [pa.chunked_array([[row[i] or None for row in body]], pa.string()) for i in range(header.width)]
    notices = [notice("one-sheet", path, sheet=sheet)] if len(book.sheet_names) > 1 else []
    return _from_grid(path, header, columns, np.arange(len(body)) + header.start + 1, "row", notices)


def _cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _from_text(path: Path, expected: Collection[str]) -> Table:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    # Whole lines only, so that no character is cut in two.
    head = head[: head.rfind(b"\n")] if len(head) == _HEAD_BYTES else head
    decoded = UnicodeDammit(head, user_encodings=["utf-8", "windows-1252"])
    if head and decoded.contains_replacement_characters:
        raise InputError(f"{path}: the text encoding is not recognised. Save the file as CSV with UTF-8 encoding.")
    encoding = decoded.original_encoding or "utf-8"
    notices = [] if encoding.startswith("utf") else [notice("encoding", path, encoding=encoding)]
    lines = re.split(r"\r\n|\r|\n", decoded.unicode_markup or "", maxsplit=_HEAD_ROWS)[:_HEAD_ROWS]
    separator, rows = split_rows(lines)
    header = find_header(rows, str(path), expected)
    _check_size(str(path), 0, header.width)
    if not any(rows[header.start :]):
        raise InputError(f"{path}: there is a header but no data. Export the rows too.")
    columns, numbers = _parse(path, encoding, separator, header)
    return _from_grid(path, header, columns, numbers, "line", notices)


def _parse(
    path: Path, encoding: str, separator: str | None, header: Header
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """The cells below the header, and each row's line number."""
    names = [str(i) for i in range(header.width if separator else 1)]
    skipped: list[int] = []
    ragged: list[tuple[int, int]] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f" \t`\x1a{separator}"):
            ragged.append((row.number, row.actual_columns))
        skipped.append(row.number)
        return "skip"

    reader = pyarrow.csv.open_csv(
        path,
        pyarrow.csv.ReadOptions(
            column_names=names, skip_rows=header.start, encoding=encoding, use_threads=False, block_size=2**23
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator or "\x1f",
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
        ),
    )
    batches, count = [], 0
    for batch in reader:
        count += len(batch)
        _check_size(str(path), count, header.width)
        batches.append(batch)
        if ragged:
            break
    numbers = np.setdiff1d(np.arange(count + len(skipped)) + header.start + 1, skipped, assume_unique=True)
    columns = pa.Table.from_batches(batches, reader.schema).columns
    if separator is None:
        lines = pc.utf8_trim_whitespace(columns[0])
        filled = np.array(pc.fill_null(pc.not_equal(lines, ""), False))
        fields, numbers = pc.utf8_split_whitespace(lines.filter(filled)), numbers[filled]
        widths = np.array(pc.list_value_length(fields))
        ragged = list(zip(numbers[widths != header.width], widths[widths != header.width], strict=True))
        columns = [] if ragged else [pc.list_element(fields, i) for i in range(header.width)]
    if ragged:
        raise InputError(
            f"{path}, line {ragged[0][0]}: the row has {ragged[0][1]} fields where the table has {header.width}. The "
            "file may be cut short, or a cell may hold an unquoted separator. Mend or remove the line."
        )
    return columns, numbers


def _from_grid(
    path: Path, header: Header, columns: list[pa.ChunkedArray], rows: np.ndarray, row_word: str, notices: list[Notice]
) -> Table:
    notices += [notice("row-of-units", path, row_word=row_word, row=row) for row in header.skipped]
    names = header.names or [f"#{i + 1}" if column.null_count < len(column) else "" for i, column in enumerate(columns)]
    table = _assemble(str(path), names, columns, rows, row_word, notices)
    last = [str(cells[-1].as_py() or "").strip() for cells in table.cells.values()]
    label = next((cell for cell in last if cell), "")
    if len(table) > 1 and label.casefold().rstrip(":") in _TOTALS:
        column = table.cells[table.columns[last.index(label)]]
        if pc.sum(pc.equal(column, column[-1])).as_py() == 1:
            notices.append(notice("row-of-totals", table.where(-1), label=label))
            return table.keep(np.arange(len(table)) < len(table) - 1)
    return table


def _assemble(
    source: str,
    names: list[str],
    columns: list[pa.ChunkedArray],
    rows: np.ndarray,
    row_word: str,
    notices: list[Notice],
) -> Table:
    """Drop empty rows and nameless columns, and refuse repeated names."""
    names = [" ".join(name.split()).strip('"') for name in names]
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise InputError(f"{source}: more than one column is named {listing(repeated)}. Rename or remove one.")
    cells, filled = {}, np.zeros(len(rows), bool)
    for position, (name, column) in enumerate(zip(names, columns, strict=True), 1):
        column = _plain(column)
        if name:
            cells[name] = column
            if not filled.all():
                text = pa.types.is_string(column.type)
                present = pc.not_equal(pc.utf8_trim_whitespace(column), "") if text else pc.is_valid(column)
                filled |= np.array(pc.fill_null(present, False))
        elif column.null_count < len(column):
            notices.append(notice("nameless-column", source, position=position))
    if not filled.any():
        raise InputError(f"{source}: the table has no data rows. Export the rows too.")
    return Table(source, cells, rows, row_word, notices).keep(filled)


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers, flags and times stay typed; everything else becomes text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    typed = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_temporal)
    return column if any(test(column.type) for test in typed) else column.cast(pa.string())


def _check_size(source: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"{source}: the table is over the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns. Summarise it, or "
            "leave columns out."
        )
