"""Excel and OpenDocument workbooks: the first visible sheet that has data."""

import re
import zipfile
from collections.abc import Collection, Sequence
from datetime import time, timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from rulfront.errors import InputError
from rulfront.notices import notice
from rulfront.phrases import listing
from rulfront.tables.assemble import from_grid
from rulfront.tables.header import HEAD_ROWS, find_header
from rulfront.tables.limits import MAX_COLUMNS, check_bytes, check_size
from rulfront.tables.table import Table

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A sheet is held as a full rectangle, out to its furthest cell.
_MAX_CELLS, _SPARSE_CELLS, _SPARSENESS = 50_000_000, 3_000_000, 20
_MAX_SHEET_BYTES = 4 * 2**30
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')


def from_workbook(path: Path, expected: Collection[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    name, values = "", list[list[Any]]()
    try:
        book = CalamineWorkbook.from_path(path)
        for name in (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible):
            if path.suffix.lower() in (".xlsx", ".xlsm") and zipfile.is_zipfile(path):
                _check_extent(path, name)
            sheet = book.get_sheet_by_name(name)
            check_size(path, sheet.height, sheet.width)
            if values := sheet.to_python(skip_empty_area=False):
                break
    except (CalamineError, KeyError, ElementTree.ParseError) as error:
        raise InputError(f"{path}: cannot be read as a workbook ({error}). Save it again, or as CSV.") from error
    except BaseException as error:
        # The reader is written in Rust, and its panic is no Exception, nor a class that can be imported.
        if type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"{path}: a cell cannot be read, such as a date far out of range. Correct it, or save the table as CSV."
        ) from None
    columns = [_texts(cells) for cells in zip(*values, strict=True)]
    header = find_header(
        [list(row) for row in zip(*(cells[:HEAD_ROWS] for cells in columns), strict=True)], str(path), expected
    )
    body = [pa.chunked_array([[cell or None for cell in cells[header.start :]]], pa.string()) for cells in columns]
    notices = [notice("one-sheet", path, sheet=name)] if len(book.sheet_names) > 1 else []
    return from_grid(path, header, body, np.arange(header.start, len(values)) + 1, "row", notices)


def _texts(cells: Sequence[object]) -> list[str]:
    """One column. Durations become days, and those under a day come as times of day."""
    durations, texts = any(isinstance(cell, timedelta) for cell in cells), []
    for cell in cells:
        if durations and isinstance(cell, time):
            cell = timedelta(hours=cell.hour, minutes=cell.minute, seconds=cell.second)
        if isinstance(cell, timedelta):
            cell = cell / timedelta(days=1)
        texts.append(str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell))
    return texts


def _check_extent(path: Path, sheet: str) -> None:
    """Refuse a sheet whose rectangle would fill the memory, before it is loaded. One stray cell is enough."""
    rightmost, lowest, filled, size = (b"", b""), (b"", b""), 0, 0
    with zipfile.ZipFile(path) as archive, archive.open(_sheet_file(archive, sheet)) as file:
        rest = b""
        while more := file.read(2**24):
            check_bytes(path, size := size + len(more), _MAX_SHEET_BYTES)
            # Each piece ends between two rows.
            chunk, _, rest = (rest + more).rpartition(b"row>")
            if cells := _FILLED_CELL.findall(chunk):
                rightmost = max(rightmost, *cells, key=lambda cell: (len(cell[0]), cell[0]))
                lowest, filled = cells[-1], filled + len(cells)
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(rightmost[0])))
    area = width * int(lowest[1] or 0)
    if width > MAX_COLUMNS or area > min(_MAX_CELLS, max(_SPARSE_CELLS, _SPARSENESS * filled)):
        furthest = listing(dict.fromkeys(b"".join(cell).decode() for cell in (rightmost, lowest)))
        raise InputError(
            f"{path}: the sheet '{sheet}' reaches out to {furthest}, which is over the limit of {MAX_COLUMNS:,} "
            "columns or too large an area. Delete any stray cell there, or save the table as CSV."
        )


def _sheet_file(archive: zipfile.ZipFile, sheet: str) -> str:
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = {one.get("name"): link for one in sheets for name, link in one.items() if name.endswith("}id")}
    relations = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {one.get("Id"): one.get("Target", "") for one in relations}[links[sheet]]
    return target[1:] if target.startswith("/") else f"xl/{target}"
