"""A results table as papers print it, with a column for each data set and metric."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rulfront.analysis.keys import DATASET
from rulfront.tables.table import Table

_BETWEEN = r"[\s_:./()\[\]-]"
# What a paper prints where a method was not tried on a data set.
_NOT_TRIED = ("", "-", "–", "—", "--", "/", "n/a", "na")
_STATISTICS = ("mean", "sd", "std", "stdev")


def as_long(table: Table, objectives: Sequence[Sequence[str]]) -> Table:
    """With a row for each method and data set, if its columns are such as "FD001 RMSE" or "Score (FD002)"."""
    if table.find(*DATASET) or table.find(*objectives[0]):
        return table
    columns = defaultdict[str, dict[str, str]](dict)
    for column in table.columns:
        for names in objectives:
            if dataset := _data_set_in(column, names):
                columns[dataset][names[0]] = column
    whole = {dataset: own for dataset, own in columns.items() if len(own) == len(objectives)}
    if len(whole) < 2 or any(dataset.lower().split()[-1] in _STATISTICS for dataset in whole):
        return table
    scores = pd.concat(
        pd.DataFrame({name: table.text(column) for name, column in own.items()}).assign(
            dataset=dataset, row=np.arange(len(table))
        )
        for dataset, own in whole.items()
    )
    metrics = [names[0] for names in objectives]
    scores = scores[~scores[metrics].map(lambda cell: cell.lower() in _NOT_TRIED).all(axis=1)]
    rows, taken = scores.pop("row").to_numpy(), {column for own in whole.values() for column in own.values()}
    others = {name: cells.take(rows) for name, cells in table.cells.items() if name not in taken}
    long = replace(
        table, cells=others, rows=table.rows[rows], file_of=table.file_of[rows] if table.files else table.file_of
    )
    return long.with_text(scores.items())


def _data_set_in(column: str, metric: Sequence[str]) -> str | None:
    names = "|".join(_BETWEEN.join(map(re.escape, name.split())) for name in sorted(metric, key=len, reverse=True))
    found = re.fullmatch(
        rf"(?i)(?:(?:{names}){_BETWEEN}+(.+?)[)\]]?|(.+?){_BETWEEN}+(?:{names})[)\]]?)", column.strip()
    )
    return (found[1] or found[2]) if found else None
