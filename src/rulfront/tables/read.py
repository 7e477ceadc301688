"""Open a file, a folder or pattern of files, a query or a DataFrame as a Table. It is only ever read."""

import csv
import glob
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from rulfront.errors import InputError, NoRows
from rulfront.files import PathLike
from rulfront.notices import notice
from rulfront.tables.assemble import assemble, from_frame
from rulfront.tables.header import key
from rulfront.tables.limits import MAX_FILES, check_bytes, check_size
from rulfront.tables.query import Query, from_query
from rulfront.tables.table import Table
from rulfront.tables.text import COMPRESSED, from_text
from rulfront.tables.workbook import WORKBOOKS, from_workbook

_PARQUET = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *_PARQUET, *WORKBOOKS, *COMPRESSED)
_NOT_DATA = (".md", ".pdf", ".doc", ".docx", ".png", ".jpg", ".html", ".toml", ".ini", ".db", ".py", ".ipynb")

TableLike: TypeAlias = PathLike | pd.DataFrame | Query | Table


def read_table(source: TableLike, expected: Collection[str] = (), single: Collection[str] = ()) -> Table:
    """Read a table. `expected` holds column names that help to tell the header from titles above it.

    A file of bare numbers gets the column names "#1", "#2" and so on. Of the columns named in `single`, only
    their numbers in single precision are wanted, so a large file's text for them need not be kept.
    """
    if isinstance(source, Table):
        return replace(source, notices=list(source.notices))
    if isinstance(source, pd.DataFrame):
        return from_frame(source)
    if isinstance(source, Query):
        return from_query(source)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A table is a path or a DataFrame, not {type(source).__name__}.")
    path = Path(source)
    if not _is_several(path):
        return _from_file(path, expected, single)
    (files, skipped), tables, empty, rows = _files(path), [], [], 0
    check_bytes(path, sum(file.stat().st_size for file in files))
    for file in files:
        try:
            tables.append(_from_file(file, expected))
        except NoRows:
            empty.append(file)
            continue
        check_size(path, rows := rows + len(tables[-1]), 0)
    if not tables:
        raise NoRows(f"{path}: its files have headers but no data. Export the rows too.")
    table = joined(str(path), tables)
    for code, left_out in (("files-skipped", skipped), ("files-empty", empty)):
        if left_out:
            table.tell(notice(code, path, count=len(left_out), names=[file.name for file in left_out]))
    return table


def table_name(source: TableLike) -> str:
    """A name for the data set: the file's, without its endings, or the folder's."""
    if isinstance(source, pd.DataFrame | Query | Table):
        return "fleet"
    path = Path(source)
    if _is_several(path):
        return path.resolve().name if path.is_dir() else "fleet"
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSED else path).stem


def _is_several(path: Path) -> bool:
    return os.path.isdir(path) or (not os.path.exists(path) and re.search(r"[*?[]", str(path)) is not None)  # noqa: PTH110, PTH112


def _files(path: Path) -> tuple[list[Path], list[Path]]:
    """The tables, and whatever else is in the folder that may hold data."""
    found = path.iterdir() if path.is_dir() else map(Path, glob.iglob(str(path), recursive=True))  # noqa: PTH207
    # Editors and Spark leave files of their own beside the data.
    entries = sorted(entry for entry in found if not entry.name.startswith((".", "~$", "_")))
    files = [
        file for file in entries if file.is_file() and (file.suffix.lower() in TABLE_SUFFIXES or not path.is_dir())
    ]
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(
            f"{path}: {len(files):,} tables are there, and 1 to {MAX_FILES:,} are read. Check the path. For folders "
            "within a folder, give a pattern such as 'folder/**/*.csv'."
        )
    others = sorted(set(entries) - set(files)) if path.is_dir() else []
    return files, [entry for entry in others if entry.suffix.lower() not in _NOT_DATA]


def joined(source: str, tables: list[Table]) -> Table:
    """The files one below another. Columns are matched by name, and one that a file lacks is empty there."""
    names = list({key(name) or name: name for table in reversed(tables) for name in table.columns}.values())
    check_size(source, 0, len(names))
    notices = list({found.code: found for table in tables for found in table.notices}.values())
    widest, cells = max(tables, key=lambda table: len(table.columns)), {}
    for table in tables:
        if 2 * sum(widest.find(name) is not None for name in table.columns) <= len(widest.columns):
            raise InputError(
                f"{table.source}: its columns are not those of {widest.source}. Keep one kind of table in the folder, "
                "or give a pattern such as 'folder/readings*.csv'."
            )
    for name in names:
        parts = [table.cells.get(table.find(name) or "") for table in tables]
        types = {part.type for part in parts if part is not None}
        common = types.pop() if len(types) == 1 else pa.string()
        if lacking := [table.source for table, part in zip(tables, parts, strict=True) if part is None]:
            notices.append(notice("column-not-in-all", name, files=lacking, count=len(lacking)))
        arrays = [
            pa.nulls(len(table), common) if part is None else part.cast(common).combine_chunks()
            for table, part in zip(tables, parts, strict=True)
        ]
        cells[name] = pa.chunked_array(arrays, common)
    return Table(
        source,
        cells,
        np.concatenate([table.rows for table in tables]),
        tables[0].row_word,
        notices,
        files=[table.source for table in tables],
        file_of=np.repeat(np.arange(len(tables), dtype=np.int32), list(map(len, tables))),
        semicolons=all(table.semicolons for table in tables),
    )


def _from_file(path: Path, expected: Collection[str], single: Collection[str] = ()) -> Table:
    suffix = path.suffix.lower()
    try:
        check_bytes(path, path.stat().st_size, workbook=suffix in WORKBOOKS)
        if suffix in _PARQUET:
            return _from_parquet(path)
        return from_workbook(path, expected) if suffix in WORKBOOKS else from_text(path, expected, single)
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        advice = "It may be damaged or cut short" if suffix in COMPRESSED and path.exists() else "Check the path"
        raise InputError(f"{path}: cannot read ({getattr(error, 'strerror', None) or error}). {advice}.") from error
    except (pa.ArrowException, UnicodeError, csv.Error) as error:
        raise InputError(
            f"{path}: cannot be read as a table ({str(error)[:120]}). Save it again, as CSV with UTF-8 encoding."
        ) from error


def _from_parquet(path: Path) -> Table:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    check_size(str(path), file.metadata.num_rows, len(file.schema_arrow))
    data = file.read()
    data = data.select([name for name in data.column_names if not name.startswith("__index_level_")])
    return assemble(str(path), data.column_names, data.columns, np.arange(len(data)) + 1, "row", [])
