"""A table with one row for each unit. Its columns join the readings, fixed for each unit."""

import re
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from rulfront.ingest.ids import matched, natural
from rulfront.ingest.layout import Layout
from rulfront.ingest.names import COSTS, INSTALLED, UNITS
from rulfront.ingest.renaming import with_renamed_cells
from rulfront.notices import Notice, notice
from rulfront.tables.read import TableLike, read_table
from rulfront.tables.table import Table

Assets: TypeAlias = dict[str, dict[str, float | str]]
# Numbers that only name a thing.
_LABEL = re.compile(r"(?i)(^|[\W_])(id|no|nr|number|serial)\W*$|(?-i:[a-z]I[Dd])$")


def read_assets(source: TableLike, layout: Layout, notices: list[Notice]) -> Assets:
    """By column and then by id. Dates become ISO text, and the costs get the names in COSTS."""
    unit, day_first = layout.unit, layout.day_first
    table = read_table(source, [unit, *UNITS, *INSTALLED])
    table = replace(table, decimal=layout.decimal, missing=layout.missing)
    id_column = table.require(unit, *UNITS)
    ids = with_renamed_cells(table, id_column, layout.rename).text(id_column, required=True)
    costs = {column: name for name, usual in COSTS.items() if (column := table.find(*usual))}
    values = {}
    for column in table.columns:
        if column != id_column and (column in costs or table.kind(column) != "empty"):
            values[costs.get(column, column)] = _values(table, column, day_first, is_cost=column in costs)
    rows = pd.DataFrame(values, ids.index).assign(**{"": ids})
    repeated = ids.duplicated() & ~rows.duplicated()
    table.refuse(repeated.to_numpy(), id_column, "is listed again, with other values. Keep one row for each unit")
    notices.extend(table.notices)
    return {name: cells.set_axis(ids).dropna().to_dict() for name, cells in values.items()}


def _values(table: Table, column: str, day_first: bool | None, *, is_cost: bool) -> pd.Series:
    if is_cost:
        # A currency's sign or code is no part of the number.
        amounts = table.text(column).str.replace(r"^[A-Z]{3} ?| ?[A-Z]{3}$| ?[$€£¥] ?", "", regex=True)
        # No price has three decimals.
        amounts = amounts.str.replace(r"^([1-9]\d{0,2})[.,](\d{3})$", r"\1\2", regex=True)
        costs = table.with_text([(column, amounts)]).numbers(column)
        table.refuse((costs <= 0) | np.isinf(costs), column, "is no cost. Correct it or empty it")
        return pd.Series(costs)
    kind = table.kind(column)
    if kind == "date":
        seconds = np.rint(table.days(column, day_first, required=False) * 86_400)
        return pd.Series(pd.to_datetime(seconds, unit="s")).astype("str")
    if kind == "number" and not _LABEL.search(column):
        return pd.Series(table.readings(column)).replace([np.inf, -np.inf], np.nan)
    # The mark keeps a number that is a label from being read as an amount.
    return table.text(column).replace("", None).radd("#" if kind == "number" else "")


def with_assets(table: Table, unit: str, assets: Assets) -> Table:
    """The readings with each of the assets' columns that they lack, but for the costs."""
    if not assets:
        return table
    codes, ids = table.codes(unit)
    listed = matched(ids, {name for values in assets.values() for name in values})
    if lacking := [name for name in ids if not any(listed[name] in values for values in assets.values())]:
        table.tell(notice("units-not-in-assets", count=len(lacking), units=sorted(lacking, key=natural)))
    joined = {}
    for column, values in assets.items():
        if column not in COSTS and table.find(column) is None:
            is_text = any(isinstance(value, str) for value in values.values())
            by_unit = pa.array([values.get(listed[name]) for name in ids], pa.string() if is_text else pa.float64())
            joined[column] = pa.chunked_array([by_unit.take(codes)])
    return replace(table, cells=table.cells | joined)


def mean_costs(assets: Assets) -> tuple[float, float] | None:
    """Of a failure and of a replacement, where the assets give both."""
    if not all(assets.get(name) for name in COSTS):
        return None
    failure, replacement = (float(np.mean(np.array(list(assets[name].values()), float))) for name in COSTS)
    return failure, replacement
