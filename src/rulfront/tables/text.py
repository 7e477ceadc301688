"""Delimited text, plain or compressed."""

import codecs
import lzma
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rulfront.errors import InputError, NoRows
from rulfront.notices import Notice, notice
from rulfront.tables import limits
from rulfront.tables.assemble import from_grid
from rulfront.tables.header import HEAD_ROWS, RULED_LINE, Header, find_header, split_rows
from rulfront.tables.limits import MAX_ROW_BYTES, check_size
from rulfront.tables.table import Table

COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_COMPRESSED_MARKS = (b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh91AY")
# What database clients print under a result.
_ROW_COUNT = re.compile(r"(?i)\s*\(?\d+ rows?( affected| selected)?\)?\.?\s*|Completion time: .*")
_END: Any = object()
_HEAD_BYTES = 4 * 2**20
# A few accents fit many encodings about as well, and this one is by far the commonest.
_PRIOR: dict[str | None, int] = {"Windows-1252": 2}


def from_text(path: Path, expected: Collection[str]) -> Iterator[Table]:
    """In blocks."""
    with _opened(path) as file:
        head = file.read(_HEAD_BYTES)
    if head.startswith(_COMPRESSED_MARKS):
        raise InputError(
            f"{path}: it is compressed or a workbook, and its name does not say so. Add .gz, .zip or .xlsx."
        )
    lines = re.split(r"\r\n|\r|\n", _Decoder()(head).decode(errors="replace"), maxsplit=HEAD_ROWS)[:HEAD_ROWS]
    for number, line in enumerate(lines, 1):
        if len(line) >= MAX_ROW_BYTES:
            raise InputError(f"{path}, line {number}: the row is over the limit of 1 MB. Shorten or remove it.")
    separator, rows = split_rows(lines)
    header = find_header(rows, str(path), expected)
    check_size(str(path), 0, header.width)
    if not any(rows[header.start :]):
        raise NoRows(f"{path}: there is a header but no data. Export the rows too.")
    with _opened(path) as file:
        decoder, notices = _Decoder(), list[Notice]()
        is_framed = separator == "|" and lines[header.start - 1].startswith("|")
        text = pa.lib.TransformInputStream(pa.input_stream(file), decoder)
        parsed: Iterator[Any] = _parse(path, text, separator, header, is_framed=is_framed)
        for (columns, numbers), following in pairwise(chain(parsed, [_END])):
            if following is _END and not (decoder.encoding or "utf").startswith("utf"):
                notices.append(notice("encoding", path, encoding=decoder.encoding))
            with suppress(NoRows):
                table = from_grid(path, header, columns, numbers, "line", notices, is_last=following is _END)
                yield replace(table, semicolons=separator == ";")
                header, notices = replace(header, skipped=()), []


class _Decoder:
    """Turns a file's pieces into UTF-8. The first cells that are not ASCII show its `encoding`."""

    def __init__(self) -> None:
        self.encoding: str | None = None
        self._decoder: codecs.IncrementalDecoder | None = None

    def __call__(self, buffer: Any) -> bytes:
        piece = bytes(buffer)
        if self._decoder is None and piece.isascii():
            return piece
        if self._decoder is None:
            import chardet

            telling = b" ".join(cell for cell in dict.fromkeys(re.split(rb"[,;\t\r\n]", piece)) if not cell.isascii())
            ranked = chardet.detect_all(telling + b" ", True, encoding_era=chardet.EncodingEra.MODERN_WEB)
            found = max(ranked, key=lambda one: one["confidence"] * _PRIOR.get(one["encoding"], 1))
            self.encoding = str(found["encoding"] or "utf-8").lower()
            self._decoder = codecs.getincrementaldecoder(self.encoding)()
        return self._decoder.decode(piece).encode()


def _parse(
    path: Path, file: IO[bytes], separator: str | None, header: Header, *, is_framed: bool
) -> Iterator[tuple[list[pa.ChunkedArray], Any]]:
    """The cells below the header a block at a time, and each row's line number. Framed rows begin with a bar."""
    names = [str(i) for i in range(header.width if separator else 1)]
    skipped: list[int] = []
    ragged: list[tuple[int, int]] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        is_furniture = (
            _ROW_COUNT.fullmatch(row.text) or RULED_LINE.fullmatch(row.text) or (is_framed and "|" not in row.text)
        )
        if row.text.strip(f" \t`\x1a{separator}") and not is_furniture:
            ragged.append((row.number, row.actual_columns))
        skipped.append(row.number)
        return "skip"

    reader = partial(
        pyarrow.csv.open_csv,
        file,
        pyarrow.csv.ReadOptions(
            column_names=names, skip_rows=header.start, use_threads=False, block_size=MAX_ROW_BYTES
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
    line, batches, size = header.start + 1, [], 0
    for batch in chain(_batches(reader, path, header), [None]):
        if batch is not None:
            batches.append(batch)
            size += batch.get_total_buffer_size()
        if ragged or size >= limits.BLOCK_BYTES or batch is None:
            cells = pa.Table.from_batches(batches, pa.schema(dict.fromkeys(names, pa.string()))).combine_chunks()
            numbers = np.setdiff1d(line + np.arange(len(cells) + len(skipped)), skipped, assume_unique=True)[
                : len(cells)
            ]
            if len(cells) or ragged:
                yield _checked(path, cells.columns, numbers, separator, header, ragged)
                line, batches, size = numbers[-1] + 1, [], 0


def _checked(
    path: Path,
    columns: list[pa.ChunkedArray],
    numbers: np.ndarray,
    separator: str | None,
    header: Header,
    ragged: list[tuple[int, int]],
) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """`ragged` has the line and the width of each row that does not fit."""
    if separator is None:
        lines = pc.utf8_trim_whitespace(columns[0])
        filled = np.array(pc.fill_null(pc.not_equal(lines, ""), False))
        fields, numbers = pc.utf8_split_whitespace(lines.filter(filled)), numbers[filled]
        widths = np.array(pc.list_value_length(fields))
        ragged = list(zip(numbers[widths != header.width], widths[widths != header.width], strict=True))
        columns = [] if ragged else [pc.list_element(fields, i) for i in range(header.width)]
    else:
        _refuse_swallowed_rows(path, columns, numbers, separator)
    if ragged:
        raise InputError(
            f"{path}, line {ragged[0][0]}: the row has {ragged[0][1]} fields where the table has {header.width}. The "
            "file may be cut short, or a cell may hold an unquoted separator. Mend or remove the line."
        )
    return columns, numbers


def _batches(reader: Callable[[], Iterable[pa.RecordBatch]], path: Path, header: Header) -> Iterator[pa.RecordBatch]:
    line = header.start + 1
    try:
        for block in reader():
            line += len(block)
            yield block
    except pa.ArrowInvalid as error:
        if "straddl" not in str(error):
            raise
        raise InputError(
            f"{path}, line {line} or soon after: a quote opens a cell that takes in the rows after it, or the row is "
            "over the limit of 1 MB. Close or remove the quote."
        ) from error


def _refuse_swallowed_rows(path: Path, columns: list[pa.ChunkedArray], numbers: np.ndarray, separator: str) -> None:
    """A quote that opens a cell and is not closed takes the rows after it for part of that cell."""
    for column in filter(_may_hold_line_break, columns):
        for row in pc.indices_nonzero(pc.match_substring(column, "\n")).to_pylist():
            later_lines = column[row].as_py().splitlines()[1:]
            if any(line.count(separator) >= len(columns) - 1 and re.search(r"\d", line) for line in later_lines):
                raise InputError(
                    f"{path}, line {numbers[row]}: a quote opens a cell that takes in the rows after it. Close or "
                    "remove the quote."
                )


def _may_hold_line_break(column: pa.ChunkedArray) -> bool:
    """One scan of all its bytes is far quicker than a search of each cell."""
    return pa.types.is_string(column.type) and any(b"\n" in chunk.buffers()[-1].to_pybytes() for chunk in column.chunks)


def _opened(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".xz":
        return lzma.open(path)
    if suffix != ".zip":
        return pa.input_stream(path, compression={".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(suffix))
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not (name.endswith("/") or Path(name).name.startswith("."))]
        if len(names) != 1:
            raise InputError(f"{path}: the archive holds {len(names)} files, not one. Unpack it, and give the folder.")
        try:
            return archive.open(names[0])
        except RuntimeError as error:
            cause = (
                "is packed in a way that is not read" if isinstance(error, NotImplementedError) else "has a password"
            )
            raise InputError(f"{path}: the archive {cause}. Unpack it, and give the file.") from None
