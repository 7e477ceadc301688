"""Long tables, in which each row holds one signal's name and value."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rulfront.errors import InputError
from rulfront.ingest.layout import Layout
from rulfront.ingest.names import MEASURES, QUALITIES, TAGS, VALUES
from rulfront.ingest.options import Options
from rulfront.ingest.words import NO
from rulfront.notices import notice
from rulfront.tables.header import key, spelling
from rulfront.tables.limits import MAX_COLUMNS
from rulfront.tables.numbers import STATES
from rulfront.tables.table import Table

# Tags are read together if the rows have at most this many times as many distinct times as the commonest tag has.
_TOGETHER = 1.2
_LOOKED_AT = 1_000_000
_TYPE = "int|integer|long|float|double|real|num|numeric|bool|boolean"
_OF_A_TYPE = re.compile(f"({_TYPE})val(ue)?|val(ue)?({_TYPE})")
_SWITCH = {"1": ("on", "true", "running", "open"), "0": ("off", "false", "stopped", "closed")}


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


def infer_tag_columns(table: Table, options: Options) -> Options:
    """The options with both columns of a long table, or with neither."""
    if options.tag or options.value:
        tag = table.require(*([options.tag] if options.tag else TAGS))
        return replace(options, tag=tag, value=table.require(*([options.value] if options.value else VALUES)))
    tag_column = table.find(*(name for name in TAGS if key(name) != key(options.unit or "")))
    value = table.find(*VALUES)
    if not (tag_column and value) or options.sensors is not None:
        return options
    # A name that is fixed for each unit is no tag.
    units, tags = (table.codes(column)[0].astype(np.int64) for column in (options.unit or tag_column, tag_column))
    if len(pd.unique(units * (tags.max() + 1) + tags)) == units.max() + 1:
        return options
    table.notices.append(notice("long-table", tag_column, value=value))
    return replace(options, tag=tag_column, value=value)


def tag_columns(table: Table, layout: Layout) -> tuple[str | None, str | None]:
    """Of a table that may be long or wide, whichever the model learned from. Both are None for a wide one."""
    if layout.tag and layout.value and table.find(layout.tag) and table.find(layout.value):
        return table.find(layout.tag), table.find(layout.value)
    if table.find(*TAGS) and table.find(*VALUES) and not any(map(table.find, layout.table_sensors)):
        return table.find(*TAGS), table.find(*VALUES)
    return None, None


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


def read_tags(table: Table, tag: str, value: str, layout: Layout, elsewhere: Sequence[str] = ()) -> Tags:
    """In the table's order. A reading of bad quality is missing, and a tag must keep to one unit of measure.

    `elsewhere` are the tags of the table's other partitions.
    """
    code, names = tag_names(table, tag)
    values = tag_values(table, value)
    if quality := table.find(*QUALITIES):
        codes, cells = table.codes(quality)
        marks, named = cells.str.lower(), [mark.strip().lower() for mark in layout.bad_quality]
        # OPC's code for a good reading is 192, and those under 64 are bad.
        by_code = (pd.to_numeric(marks, errors="coerce") < 64) & marks.eq("192").any()
        bad = (marks.str.match(r"bad|invalid|error|fail") | marks.isin([*STATES, *named]) | by_code).to_numpy()
        if "good" in key(quality):
            bad = marks.isin(NO).to_numpy()
        is_known = marks.str.match(r"good|uncertain|$") | (marks.str.isdigit() & marks.eq("192").any())
        if bad.any():
            table.tell(notice("bad-quality", quality, readings=int(bad[codes].sum()), marks=cells[bad].tolist()))
        elif marks[marks != ""].nunique() > 1 and key(quality) != "status" and not (named or is_known.all()):
            table.tell(notice("quality-unread", quality, marks=sorted(cells), answers={"bad_quality": sorted(cells)}))
        values = np.where(bad[codes], np.nan, values)
    if (measure := table.find(*MEASURES)) and measure != table.find(layout.unit):
        codes, cells = table.codes(measure)
        pairs = pd.DataFrame({"tag": code, "measure": codes}).drop_duplicates()
        pairs = (
            pairs.assign(measure=cells.map(key).to_numpy()[pairs["measure"]]).query("measure != ''").drop_duplicates()
        )
        other = np.isin(np.arange(len(code)), pairs.index[pairs["tag"].duplicated()])
        table.refuse(other, measure, "is not the unit of measure that this tag had before. Convert its values to one")
    others = {spelling(name): name for name in elsewhere if spelling(name) not in set(map(spelling, names))}
    return Tags([*names, *others.values()], code, values)


def tag_values(table: Table, column: str) -> np.ndarray:
    """A historian may keep each type of value in a column of its own, such as `intvalue` beside `floatvalue`."""
    values = _of_column(table, column)
    for other in table.columns if _OF_A_TYPE.fullmatch(key(column)) else ():
        if other != column and _OF_A_TYPE.fullmatch(key(other)):
            values = np.where(np.isnan(values), _of_column(table, other), values)
    return values


def _of_column(table: Table, column: str) -> np.ndarray:
    """The two states of a switch count as 1 and 0."""
    cells = table.cells[column]
    if not pa.types.is_string(cells.type):
        return table.readings(column)
    for digit, states in _SWITCH.items():
        spelled = [form(state) for state in states for form in (str.lower, str.upper, str.title)]
        if pc.any(matches := pc.is_in(cells, pa.array(spelled))).as_py():
            cells = pc.if_else(matches, digit, cells)
    return replace(table, cells=table.cells | {column: cells}).readings(column)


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
