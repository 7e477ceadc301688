"""The typed store of readings: segments in order of asset, in Parquet, or in memory while they are small.

A row is parsed once, on its way in. Whatever needs it later reads a partition, which has all the rows of some assets.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rulfront.files import write_atomic
from rulfront.tables.table import Table

# Beside the table's own columns: the id in the form that all its spellings share; the time, which for a date counts
# microseconds since 1970; and where the row came from.
KEY, TIME, ROW, FILE = _OWN = "(store: asset)", "(store: time)", "(store: row)", "(store: file)"
PARTITION_CELLS = 12_000_000
_ROWS_A_GROUP = 16_384


@dataclass(frozen=True)
class Origin:
    """What a message needs to name a row's place, and whether a later file's row corrects an earlier one's."""

    source: str
    files: list[str]
    row_word: str
    corrects: bool


@dataclass(frozen=True)
class Segment:
    """Typed rows in order of KEY. TIME runs from `first` to `last`, and only the rows `after` and `until` count."""

    rows: pa.Table | Path
    origin: Origin
    first: float
    last: float
    after: float = -np.inf
    until: float = np.inf

    @staticmethod
    def of(table: Table) -> "Segment":
        """The table has the columns KEY and TIME."""
        files, file_of = [table.source], np.zeros(len(table), np.int32)
        if table.files:
            file_of, used = pd.factorize(table.file_of)
            files = [table.files[number] for number in used]
        rows = pa.table(table.cells | {ROW: table.rows.astype(np.int64), FILE: file_of.astype(np.int32)})
        codes, keys = table.codes(KEY)
        rank = np.argsort(np.argsort(keys.to_numpy(object))).astype(np.min_scalar_type(len(keys)))[codes]
        if (rank[1:] < rank[:-1]).any():
            rows = rows.take(np.argsort(rank, kind="stable"))
        time = rows[TIME].to_numpy()
        origin = Origin(table.source, files, table.row_word, table.later_files_correct)
        return Segment(rows, origin, float(time.min()), float(time.max()))

    @staticmethod
    def open(file: Path | bytes) -> "Segment":
        rows = file if isinstance(file, Path) else pq.read_table(pa.BufferReader(file))
        about = json.loads((pq.read_schema(rows) if isinstance(rows, Path) else rows.schema).metadata[b"rulfront"])
        return Segment(rows, Origin(**about["origin"]), *about["times"])

    @property
    def columns(self) -> list[str]:
        names = pq.read_schema(self.rows).names if isinstance(self.rows, Path) else self.rows.column_names
        return [name for name in names if name not in _OWN]

    def as_parquet(self) -> memoryview:
        about = json.dumps({"origin": vars(self.origin), "times": [self.first, self.last]})
        rows, content = self.read().replace_schema_metadata({"rulfront": about}), pa.BufferOutputStream()
        texts = [field.name for field in rows.schema if not pa.types.is_primitive(field.type)]
        pq.write_table(rows, content, _ROWS_A_GROUP, use_dictionary=texts, write_statistics=[KEY], compression="lz4")
        return memoryview(content.getvalue())

    def saved(self, path: Path) -> "Segment":
        write_atomic(path, self.as_parquet())
        return replace(self, rows=path)

    def read(self, keys: Collection[str] | None = None, columns: Sequence[str] | None = None) -> pa.Table:
        """Of these assets, and of these columns those that it has."""

        def wanted(names: list[str]) -> list[str]:
            return [name for name in names if columns is None or name in _OWN or name in columns]

        if isinstance(self.rows, Path):
            with pq.ParquetFile(self.rows) as file:
                rows = file.read_row_groups(
                    _groups_with(file, keys), wanted(file.schema_arrow.names), use_threads=False
                )
        else:
            rows = self.rows.select(wanted(self.rows.column_names))
        if self.after >= self.first or self.until < self.last:
            time = rows[TIME].to_numpy()
            rows = rows.filter((time > self.after) & (time <= self.until))
        if keys is None or not len(rows):
            return rows
        keys = pa.array(keys, pa.string())
        is_wanted = [pc.is_in(chunk.dictionary, keys).take(chunk.indices) for chunk in rows[KEY].chunks]
        return rows if pc.all(pa.chunked_array(is_wanted)).as_py() else rows.filter(pa.chunked_array(is_wanted))


def _groups_with(file: pq.ParquetFile, keys: Collection[str] | None) -> list[int]:
    """The row groups whose range of assets holds any of the `keys`."""
    groups = range(file.num_row_groups)
    if keys is None:
        return list(groups)
    ordered, column = np.sort(np.array(keys, object)), file.schema_arrow.get_field_index(KEY)
    ranges = (file.metadata.row_group(group).column(column).statistics for group in groups)
    return [
        group
        for group, held in zip(groups, ranges, strict=True)
        if not held.has_min_max or np.searchsorted(ordered, held.min) < np.searchsorted(ordered, held.max, "right")
    ]


@dataclass(frozen=True)
class Store:
    segments: Sequence[Segment]

    def between(self, after: float, until: float) -> "Store":
        """The rows whose times lie after the one, and up to the other, as they are stored."""
        return Store(
            [replace(one, after=after, until=until) for one in self.segments if one.last > after and one.first <= until]
        )

    def read(self, keys: Collection[str], columns: Sequence[str]) -> Table:
        """All the rows of these assets. Each one's are in the order in which they came."""
        parts, file_of, files = [], [], dict[str, int]()
        for segment in self.segments:
            if len(rows := segment.read(keys, columns)):
                numbers = [files.setdefault(file, len(files)) for file in segment.origin.files]
                parts.append(rows)
                file_of.append(np.array(numbers, np.int32)[rows[FILE].to_numpy()])
        rows, origin = pa.concat_tables(parts, promote_options="permissive"), self.segments[-1].origin
        # A column that only other assets' files have is empty here.
        cells = dict.fromkeys(columns, pa.chunked_array([pa.nulls(len(rows))]))
        cells |= {name: rows[name] for name in rows.column_names if name not in (ROW, FILE)}
        return Table(
            origin.source,
            cells,
            rows[ROW].to_numpy(),
            origin.row_word,
            files=list(files),
            file_of=np.concatenate(file_of),
            later_files_correct=origin.corrects,
        )


def partitions(rows: pd.Series, columns: int) -> Iterator[list[str]]:
    """Groups of keys that each fit in memory, from the number of `rows` of each key."""
    rows = rows.groupby(level=0).sum()
    number = (rows.cumsum() - rows) * (columns + 6) // PARTITION_CELLS
    return (keys.index.tolist() for _, keys in rows.groupby(number.to_numpy()))
