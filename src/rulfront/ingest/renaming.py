"""Units and columns that went by another name."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from rulfront.ingest.ids import loose_id
from rulfront.ingest.patterns import id_in
from rulfront.tables.table import Table


def new_name(name: str, rename: Mapping[str, str]) -> str:
    """Its last, if it was renamed several times."""
    for old, new in [*rename.items()] * min(len(rename), 3):
        name = new.strip() if loose_id(old) == loose_id(name) else name
    return name


def new_names(names: list[str], rename: Mapping[str, str], pattern: str | None = None) -> list[str]:
    renamed = set(map(loose_id, rename))
    ids = (id_in(name, pattern) for name in names)
    return [new_name(name, rename) if loose_id(name) in renamed else name for name in ids]


def with_renamed_columns(table: Table, rename: Mapping[str, str]) -> Table:
    """A table of several files may have a column under both names, each in some of its rows."""
    for old, new in rename.items():
        if (column := table.find(old)) is None:
            continue
        kept, cells = table.find(new), dict(table.cells)
        if kept in (None, column):
            cells = {new.strip() if name == column else name: values for name, values in cells.items()}
        else:
            both = [cells[kept], cells.pop(column)]
            cells[kept] = pc.coalesce(*(one if both[0].type == both[1].type else one.cast(pa.string()) for one in both))
        table = replace(table, cells=cells)
    return table


def with_renamed_cells(table: Table, column: str, rename: Mapping[str, str], pattern: str | None = None) -> Table:
    if not (rename or pattern):
        return table
    codes, cells = table.codes(column)
    names = pa.array(new_names(cells.tolist(), rename, pattern), pa.string())
    return replace(table, cells=table.cells | {column: pa.chunked_array([names.take(codes)])})
