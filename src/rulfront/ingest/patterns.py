"""Ids that are a part of a name: of a file, of a tag, of a column, or of a cell that says more."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rulfront.errors import InputError
from rulfront.tables.table import Table

_LONGEST = 200
_BETWEEN = " _-./\\:"


def compiled(pattern: str) -> re.Pattern[str]:
    try:
        if len(pattern) > _LONGEST:
            raise re.error(f"it is over the limit of {_LONGEST} characters")
        return re.compile(pattern)
    except re.error as error:
        raise InputError(f"--unit-pattern is no regular expression: {error}. Write it as '^(B\\d+)_'.") from None


def parted(name: str, pattern: str) -> tuple[str, str] | None:
    """The id, which is the pattern's first group or all that it matches; and the rest of the name."""
    expression = compiled(pattern)
    found, group = expression.search(name), expression.groupindex.get("unit", min(expression.groups, 1))
    if found is None or not found[group]:
        return None
    rests = ((name[: found.start(part)] + name[found.end(part) :]).strip(_BETWEEN) for part in (0, group))
    return found[group], next(filter(None, rests), "value")


def id_in(name: str, pattern: str | None) -> str:
    """A name that the pattern does not match is the id itself."""
    found = pattern and parted(name, pattern)
    return found[0] if found else name


def ids_among(names: Iterable[str], pattern: str) -> set[str]:
    return {found[0] for name in names if (found := parted(name, pattern))}


def with_ids_from_tags(table: Table, tag: str, unit: str, pattern: str) -> Table:
    codes, cells = table.codes(tag)
    halves = [parted(cell, pattern) for cell in cells]
    table.refuse(np.array([half is None for half in halves])[codes], tag, "does not match --unit-pattern. Widen that")
    ids, signals = (pa.chunked_array([pa.array(half).take(codes)]) for half in zip(*filter(None, halves), strict=True))
    return replace(table, cells={unit: ids} | table.cells | {tag: signals})


def with_ids_from_columns(table: Table, unit: str, pattern: str) -> Table:
    """Its rows again for each unit, with that unit's own columns and those that name none."""
    shared, own = {}, defaultdict[str, dict[str, pa.ChunkedArray]](dict)
    for column, cells in table.cells.items():
        if (found := parted(column, pattern)) is None:
            shared[column] = cells
        elif own[found[0]].setdefault(found[1], cells) is not cells:
            raise InputError(
                f"{table.source}: --unit-pattern leaves two columns named '{found[1]}'. Match less of them."
            )
    if not own:
        raise InputError(f"{table.source}: --unit-pattern matches no column's name.")
    parts = [pa.table({unit: pa.repeat(name, len(table))} | shared | columns) for name, columns in own.items()]
    stacked = pa.concat_tables(parts, promote_options="permissive")
    cells = dict(zip(stacked.column_names, stacked.columns, strict=True))
    return replace(table, cells=cells, rows=np.tile(table.rows, len(own)), file_of=np.tile(table.file_of, len(own)))
