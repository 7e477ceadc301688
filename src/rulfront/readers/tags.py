"""Long tables, in which each row holds one signal's name and value."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from rulfront.errors import InputError
from rulfront.notices import notice
from rulfront.readers.names import TAGS, VALUES
from rulfront.readers.options import Options
from rulfront.tables.header import key, spelling
from rulfront.tables.limits import MAX_COLUMNS
from rulfront.tables.table import Table

# Tags are read together if the rows have at most this many times as many distinct times as the commonest tag has.
_TOGETHER = 1.2
_LOOKED_AT = 1_000_000


@dataclass(frozen=True)
class Tags:
    """Each row's position among the `names`, and its value."""

    names: list[str]
    code: np.ndarray
    value: np.ndarray

    def take(self, rows: np.ndarray) -> "Tags":
        return Tags(self.names, self.code[rows], self.value[rows])

    def position(self, name: str) -> int | None:
        return next((i for i, own in enumerate(self.names) if spelling(own) == spelling(name)), None)


def infer_tag_columns(table: Table, options: Options, *, by_name: bool) -> Options:
    """The options with both columns of a long table, or with neither."""
    if options.tag or options.value:
        tag = table.require(*([options.tag] if options.tag else TAGS))
        return replace(options, tag=tag, value=table.require(*([options.value] if options.value else VALUES)))
    tag_column, value = (
        table.find(*(name for name in TAGS if key(name) != key(options.unit or ""))),
        table.find(*VALUES),
    )
    if not (by_name and tag_column and value) or options.sensors is not None:
        return options
    # A name that is fixed for each unit is no tag.
    units, tags = (table.codes(column)[0].astype(np.int64) for column in (options.unit or tag_column, tag_column))
    if len(pd.unique(units * (tags.max() + 1) + tags)) == units.max() + 1:
        return options
    table.notices.append(notice("long-table", tag_column, value=value))
    return replace(options, tag=tag_column, value=value)


def tag_names(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the tags, and those. Of the spellings of one tag, the commonest stands for all."""
    codes, cells = table.codes(column)
    table.refuse((cells == "").to_numpy()[codes], column, "is empty. Fill it in or remove the row")
    if len(cells) > MAX_COLUMNS:
        raise InputError(
            f"{table.source}: '{column}' has {len(cells):,} tags, over the limit of {MAX_COLUMNS:,}. Tags must name "
            "the signal alone, and not the unit too."
        )
    spelled: dict[str, str] = {}
    for _, cell in sorted(zip(-np.bincount(codes), cells, strict=True)):
        spelled.setdefault(spelling(cell), cell)
    names = list(spelled.values())
    return np.array([names.index(spelled[spelling(cell)]) for cell in cells], np.int16)[codes], names


def signal_names(table: Table, tag: str | None, value: str | None) -> Table:
    """For looking up names and kinds only: the table as if each tag were a numeric column."""
    if tag is None:
        return table
    others = {name: cells for name, cells in table.cells.items() if name not in (tag, value)}
    names = tag_names(table, tag)[1]
    if clashes := [name for name in names if replace(table, cells=others).find(name)]:
        raise InputError(f"{table.source}: '{clashes[0]}' is both a tag and a column. Rename one.")
    return replace(table, cells=others | dict.fromkeys(names, pa.chunked_array([[0.0]])))


def infer_tag_step(tags: Tags, time: np.ndarray, asset: np.ndarray) -> float:
    """The middle tag's usual interval; or 0 if the tags are read together. The rows are sorted by asset and time."""
    rows = pd.DataFrame({"asset": asset, "tag": tags.code, "time": time}).head(_LOOKED_AT).drop_duplicates()
    if len(rows.drop_duplicates(["asset", "time"])) <= _TOGETHER * rows["tag"].value_counts().max():
        return 0.0
    intervals = rows.groupby(["asset", "tag"])["time"].diff().groupby(rows["tag"]).median().dropna()
    return float(intervals.quantile(0.5, interpolation="lower")) if len(intervals) else 0.0
