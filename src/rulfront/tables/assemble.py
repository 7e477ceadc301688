"""From columns of cells, however they were stored, to a Table."""

import uuid
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulfront.errors import InputError, NoRows
from rulfront.notices import Notice, notice
from rulfront.phrases import listing
from rulfront.tables.header import Header
from rulfront.tables.limits import check_size
from rulfront.tables.table import Table

# A first column of dates with no name, as pandas writes an index.
UNNAMED_TIME = "unnamed time"
_TOTALS = {"total", "totals", "sum", "grand total", "average", "mean"}


def from_frame(frame: pd.DataFrame, source: str = "the DataFrame") -> Table:
    frame = frame.reset_index(drop=not any(name is not None and name not in frame for name in frame.index.names))
    check_size(source, *frame.shape)
    columns = [pa.chunked_array(pa.array(_storable(cells))) for _, cells in frame.items()]
    return assemble(source, [str(name) for name in frame.columns], columns, np.arange(len(frame)), "row", [])


def _storable(cells: pd.Series) -> pd.Series:
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    values = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else cells
    worded = values.dtype == object or isinstance(values.dtype, pd.IntervalDtype | pd.PeriodDtype)
    return cells.astype("str") if worded else cells


def from_grid(
    path: Path,
    header: Header,
    columns: list[pa.ChunkedArray],
    rows: np.ndarray,
    row_word: str,
    notices: list[Notice],
    *,
    is_last: bool = True,
) -> Table:
    notices += [notice("row-of-units", path, row_word=row_word, row=row) for row in header.skipped]
    names = header.names or [f"#{i + 1}" if column.null_count < len(column) else "" for i, column in enumerate(columns)]
    if header.names and len(rows):
        columns, rows = _without_furniture(header.names, columns, rows)
    table = assemble(str(path), names, columns, rows, row_word, notices)
    last = [str(cells[-1].as_py() or "").strip() for cells in table.cells.values()]
    label = next((cell for cell in last if cell), "")
    if is_last and len(table) > 1 and label.casefold().rstrip(":") in _TOTALS:
        column = table.cells[table.columns[last.index(label)]]
        if pc.sum(pc.equal(column, column[-1])).as_py() == 1:
            notices.append(notice("row-of-totals", table.where(-1), label=label))
            return table.keep(np.arange(len(table)) < len(table) - 1)
    return table


def _without_furniture(
    names: list[str], columns: list[pa.ChunkedArray], rows: np.ndarray
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """Less the header where it is repeated, ruled lines, and annotations in a first column that has no name."""
    named = [(name.strip(), cells) for name, cells in zip(names, columns, strict=True) if name.strip()]
    is_furniture = np.full(len(rows), bool(named))
    # One column rules out nearly every row.
    for name, cells in named:
        candidates = np.flatnonzero(is_furniture)
        texts = pc.utf8_trim_whitespace(cells if len(candidates) == len(rows) else cells.take(candidates))
        is_ruled = pc.and_(pc.starts_with(texts, "--"), pc.equal(pc.utf8_trim(texts, "-"), ""))
        is_furniture[candidates] = np.array(pc.fill_null(pc.or_(pc.equal(texts, name), is_ruled), False))
    if not names[0].strip():
        is_furniture |= np.array(pc.fill_null(pc.match_substring_regex(columns[0], "^#[a-z]+$"), False))
    if not is_furniture.any():
        return columns, rows
    return [cells.filter(~is_furniture) for cells in columns], rows[~is_furniture]


def assemble(
    source: str,
    names: list[str],
    columns: list[pa.ChunkedArray],
    rows: np.ndarray,
    row_word: str,
    notices: list[Notice],
) -> Table:
    """Drop empty rows and nameless columns, and refuse repeated names."""
    names = [" ".join(name.split()).strip('"') for name in names]
    if not names:
        raise NoRows(f"{source}: the table has no data rows. Export the rows too.")
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise InputError(f"{source}: more than one column is named {listing(repeated)}. Rename or remove one.")
    if not names[0] and _holds_dates(_plain(columns[0])):
        names[0] = UNNAMED_TIME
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
        raise NoRows(f"{source}: the table has no data rows. Export the rows too.")
    return Table(source, cells, rows, row_word, notices).keep(filled)


def _holds_dates(cells: pa.ChunkedArray) -> bool:
    return cells.null_count < len(cells) and Table("", {"": cells}, np.arange(len(cells))).kind("") == "date"


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers, flags and times stay typed; everything else becomes text."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.cast(column.type.storage_type)
    if column.type == pa.binary(16):
        distinct = pc.unique(column).drop_null()
        spelled = pa.array([str(uuid.UUID(bytes=value)) for value in distinct.to_pylist()], pa.string())
        return pc.take(spelled, pc.index_in(column, distinct))
    typed = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_temporal)
    if any(test(column.type) for test in typed):
        return column
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        # Lists and bytes are of no use, and must not stand in the way of the other columns.
        return pa.chunked_array([pa.repeat("(a list, or bytes)", len(column))])
