"""Open a file, a folder or pattern of files, a query or a DataFrame as a Table. It is only ever read."""

import csv
import glob
import hashlib
import lzma
import os
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from rulfront.errors import InputError, NoRows
from rulfront.files import PathLike
from rulfront.notices import notice
from rulfront.tables import limits
from rulfront.tables.assemble import assemble, from_frame
from rulfront.tables.header import key
from rulfront.tables.limits import MAX_FILES, MAX_WHOLE_BYTES, MAX_WORKBOOK_BYTES, check_bytes, check_size
from rulfront.tables.query import Query, from_query
from rulfront.tables.table import Table
from rulfront.tables.text import COMPRESSED, from_text
from rulfront.tables.workbook import WORKBOOKS, from_workbook

_PARQUET = (".parquet", ".pq")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *_PARQUET, *WORKBOOKS, *COMPRESSED)
_NOT_DATA = (".md", ".pdf", ".doc", ".docx", ".png", ".jpg", ".html", ".toml", ".ini", ".db", ".py", ".ipynb")


@dataclass(frozen=True)
class Parts:
    """A table that is kept in parts, such as a server's uploads. `read` gives them, anew each time."""

    source: str
    read: Callable[[], Iterable[Table]]

    def __str__(self) -> str:
        return self.source


TableLike: TypeAlias = PathLike | pd.DataFrame | Query | Table | Parts


def read_table(source: TableLike, expected: Collection[str] = (), most_bytes: int = MAX_WHOLE_BYTES) -> Table:
    """The whole table, which must fit in `most_bytes` of memory unless it is there already."""
    if isinstance(source, Table):
        return replace(source, notices=list(source.notices))
    if isinstance(source, pd.DataFrame):
        return from_frame(source)
    parts, size = [], 0
    for block in blocks(source, expected):
        size += block.nbytes + block.rows.nbytes
        check_bytes(source, size, most_bytes)
        parts.append(block)
        # Arrow would keep the memory in which each block was parsed.
        pa.default_memory_pool().release_unused()
    return joined(str(source), parts)


def blocks(source: TableLike, expected: Collection[str] = ()) -> Iterator[Table]:
    """The table, a block of rows at a time. `expected` names help to tell the header from titles above it.

    A file of bare numbers gets the column names "#1", "#2" and so on.
    """
    parts: Iterable[Table]
    if isinstance(source, Table | pd.DataFrame):
        parts = [read_table(source)]
    elif isinstance(source, Parts):
        parts = source.read()
    elif isinstance(source, Query):
        parts = from_query(source)
    elif isinstance(source, str | os.PathLike):
        parts = (_from_files if _is_several(Path(source)) else _from_file)(Path(source), expected)
    else:
        raise InputError(f"A table is a path or a DataFrame, not {type(source).__name__}.")
    rows = size = 0
    for part in parts:
        check_size(part.source, rows := rows + len(part), len(part.columns))
        check_bytes(part.source, size := size + part.nbytes)
        length = -(-len(part) // max(part.nbytes // limits.BLOCK_BYTES, 1))
        yield from (part.slice(start, length) for start in range(0, len(part), length))
    if not rows:
        raise NoRows(f"{source}: the table has no data rows. Export the rows too.")


def gathered(source: object, parts: Iterable[Table], most_bytes: int) -> Iterator[Table]:
    """The parts, joined until they reach this size."""
    held, size = [], 0
    for part in parts:
        held.append(part)
        size += part.nbytes
        if size >= most_bytes:
            yield joined(str(source), held)
            held, size = [], 0
    if held:
        yield joined(str(source), held)


def digest(source: TableLike, expected: Collection[str] = ()) -> str:
    """A hash of the names and cells, column by column. Replays and the server store it, so it must not change."""
    with ExitStack() as files:
        columns: dict[str, IO[bytes]] = {}
        for block in blocks(source, expected):
            for name, values in block.cells.items():
                if name not in columns:
                    columns[name] = files.enter_context(tempfile.SpooledTemporaryFile(2**20))
                columns[name].write(pd.util.hash_pandas_object(values.to_pandas(), index=False).to_numpy().tobytes())
        hashed = hashlib.sha256()
        for name, file in columns.items():
            hashed.update(name.encode())
            file.seek(0)
            while content := file.read(2**24):
                hashed.update(content)
    return hashed.hexdigest()


def _from_files(path: Path, expected: Collection[str]) -> Iterator[Table]:
    files, skipped = _files(path)
    check_bytes(path, sum(file.stat().st_size for file in files))
    check_size(path, sum(_parquet_rows(file) for file in files if file.suffix.lower() in _PARQUET), 0)
    empty = []

    def parts() -> Iterator[Table]:
        for file in files:
            try:
                for part in _from_file(file, expected):
                    yield replace(part, files=[part.source], file_of=np.zeros(len(part), np.int32))
            except NoRows:
                empty.append(file)

    for table, following in pairwise(chain(gathered(path, parts(), limits.BLOCK_BYTES), [None])):
        assert table is not None
        for code, left_out in (("files-skipped", skipped), ("files-empty", empty)):
            if left_out and following is None:
                table.tell(notice(code, path, count=len(left_out), names=[file.name for file in left_out]))
        yield replace(table, source=str(path))
    if len(empty) == len(files):
        raise NoRows(f"{path}: its files have headers but no data. Export the rows too.")


def source_name(source: TableLike) -> str:
    """As a message names it."""
    return "the DataFrame" if isinstance(source, pd.DataFrame) else str(getattr(source, "source", source))


def table_name(source: TableLike) -> str:
    """A name for the data set: the file's, without its endings, or the folder's."""
    if isinstance(source, pd.DataFrame | Query | Table | Parts):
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
    if len(tables) == 1:
        return tables[0]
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
        common = (
            types.pop() if len(types) == 1 else pa.float64() if types == {pa.int64(), pa.float64()} else pa.string()
        )
        if lacking := [table.source for table, part in zip(tables, parts, strict=True) if part is None]:
            notices.append(notice("column-not-in-all", name, files=lacking, count=len(lacking)))
        arrays = [
            pa.chunked_array([pa.nulls(len(table), common)]) if part is None else part.cast(common)
            for table, part in zip(tables, parts, strict=True)
        ]
        cells[name] = pa.chunked_array([chunk for array in arrays for chunk in array.chunks], common)
    first = replace(tables[0], cells=cells, rows=np.concatenate([table.rows for table in tables]), notices=notices)
    if all(not table.files and table.source == first.source for table in tables):
        return first
    files = list(dict.fromkeys(file for table in tables for file in table.files or [table.source]))
    position = {file: number for number, file in enumerate(files)}
    file_of = [
        np.array([position[file] for file in table.files or [table.source]], np.int32)[
            table.file_of if table.files else np.zeros(len(table), int)
        ]
        for table in tables
    ]
    semicolons = all(table.semicolons for table in tables)
    return replace(
        first, source=source, files=files, file_of=np.concatenate(file_of), semicolons=semicolons, proven=frozenset()
    )


def _from_file(path: Path, expected: Collection[str]) -> Iterator[Table]:
    suffix = path.suffix.lower()
    try:
        check_bytes(path, path.stat().st_size, MAX_WORKBOOK_BYTES if suffix in WORKBOOKS else None)
        if suffix in _PARQUET:
            yield from _from_parquet(path)
        elif suffix in WORKBOOKS:
            yield from_workbook(path, expected)
        else:
            yield from from_text(path, expected)
    except (OSError, EOFError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        advice = "It may be damaged or cut short" if suffix in COMPRESSED and path.exists() else "Check the path"
        raise InputError(f"{path}: cannot read ({getattr(error, 'strerror', None) or error}). {advice}.") from error
    except (pa.ArrowException, UnicodeError, csv.Error) as error:
        raise InputError(
            f"{path}: cannot be read as a table ({str(error)[:120]}). Save it again, as CSV with UTF-8 encoding."
        ) from error


def _parquet_rows(path: Path) -> int:
    """A damaged file is named when it is read."""
    with suppress(pa.ArrowException, OSError):
        return int(pyarrow.parquet.read_metadata(path).num_rows)
    return 0


def _from_parquet(path: Path) -> Iterator[Table]:
    with pyarrow.parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        check_size(path, file.metadata.num_rows, len(names))
        if not file.metadata.num_rows:
            raise NoRows(f"{path}: the table has no data rows. Export the rows too.")
        first = 1
        for batch in file.iter_batches(max(limits.BLOCK_BYTES // (8 * len(file.schema_arrow)), 1)):
            kept = [
                pa.chunked_array([cells])
                for name, cells in zip(batch.schema.names, batch, strict=True)
                if name in names
            ]
            with suppress(NoRows):
                yield assemble(str(path), names, kept, first + np.arange(len(batch)), "row", [])
            first += len(batch)
