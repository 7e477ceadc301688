"""The columns that results and predictions tables share: data set, method, seed and split."""

from contextlib import suppress

import pandas as pd

from rulfront.errors import InputError
from rulfront.notices import notice
from rulfront.predictors.contract import checked_inputs
from rulfront.tables.header import spelling
from rulfront.tables.table import Table
from rulfront.tables.write import unguarded

MAX_METHODS = 200
METHOD = ("method", "model", "algorithm", "name")
SEED = ("seed", "run", "random seed", "random state")
DATASET = ("dataset", "subset")
_SPLITS = {"test": "test", "testing": "test", "validation": "validation", "val": "validation", "valid": "validation"}


def choose_split(table: Table, wanted: str | None) -> tuple[Table, str | None]:
    """The rows of one split: the one asked for, else test, else validation."""
    column = table.find("split")
    if column is None:
        if wanted:
            table.notices.append(notice("no-split-column", table.source, split=wanted))
        return table, wanted
    cells = table.text(column, required=True).str.lower().str.rstrip(".")
    splits = cells.map(_SPLITS)
    table.refuse((splits.isna() & ~cells.isin(["train", "training"])).to_numpy(), column, "is not test or validation")
    split = wanted or ("test" if (splits == "test").any() else "validation")
    if not (splits == split).any():
        raise InputError(f"{table.source}: no row has the split '{split}'. Only test and validation rows are analysed.")
    kept = table.keep((splits == split).to_numpy())
    for names in (METHOD, DATASET):
        if (found := table.find(*names)) and (lost := set(table.text(found)) - set(kept.text(found))):
            table.notices.append(notice("not-in-split", names=sorted(lost), split=split))
    return kept, split


def key_frame(table: Table, most_methods: int = MAX_METHODS) -> pd.DataFrame:
    """dataset, method and seed as text. The index is the row's position in the table."""
    keys = {"dataset": table.find(*DATASET), "method": table.require(*METHOD), "seed": table.find(*SEED)}
    frame = pd.DataFrame(index=pd.RangeIndex(len(table)))
    for name, column in keys.items():
        frame[name] = "all" if column is None else unguarded(table.text(column, required=True))
    for name, most in (("dataset", MAX_METHODS), ("method", most_methods)):
        distinct = pd.Series(frame[name].unique())
        if len(distinct) > most:
            raise InputError(f"{table.source}: {len(distinct):,} different {name}s are over the limit of {most:,}.")
        if len(alike := distinct[distinct.map(spelling).duplicated(keep=False)]):
            table.notices.append(notice("names-differ-in-case", names=list(alike)))
    if frame["dataset"].nunique() > 1 and (frame["dataset"] == "mean").any():
        raise InputError(
            f"{table.source}: the data set name 'mean' is kept for the mean that rulfront adds. Rename it."
        )
    return frame


def refuse_repeats(table: Table, frame: pd.DataFrame, keys: list[str], remedy: str) -> None:
    repeated = frame.duplicated(keys).to_numpy()
    if repeated.any():
        row = int(repeated.argmax())
        first = int((frame[keys] == frame[keys].iloc[row]).all(axis=1).argmax())
        named = ", ".join(f"{key} {frame[key].iloc[row]}" for key in keys if frame[key].iloc[row] != "all")
        raise InputError(f"{table.where(row)}: it repeats {table.row_word} {table.rows[first]} ({named}). {remedy}")


def has_validation(table: Table) -> bool:
    column = table.find("split")
    return column is not None and "validation" in {_SPLITS.get(cell.lower()) for cell in table.text(column).unique()}


def inputs(table: Table) -> dict[str, list[str]]:
    """What each method sees, from a column `inputs`. One that holds anything else is about something else."""
    column, found = table.find("inputs"), {}
    if column is not None:
        pairs = pd.DataFrame({"method": unguarded(table.text(table.require(*METHOD))), "inputs": table.text(column)})
        for method, cell in pairs.drop_duplicates().to_numpy():
            with suppress(InputError):
                found[method] = checked_inputs(cell)
    return found
