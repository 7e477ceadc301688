"""Results as Optuna, MLflow and W&B export them, and which of a table's columns name a method."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rulfront.analysis.keys import DATASET, METHOD, SEED
from rulfront.errors import InputError
from rulfront.notices import notice
from rulfront.phrases import listing
from rulfront.tables import numbers
from rulfront.tables.header import key
from rulfront.tables.table import Table

_FINISHED = ("complete", "completed", "finished", "trialstate.complete")
_PREFIX = re.compile(r"^(metrics|params|values|user_attrs|config|summary)[._](?=\D)")
# Columns that describe a run or a protocol, and no setting of a method.
_ABOUT_RUNS = re.compile(
    r"name|state|status|notes|tags.*|user|created|updated|runtime|duration|sweep|id|group|jobtype|hostname|gpu.*|commit"
    r"|github|description|endtime|starttime|wandb.*|step|timestamp|epoch|split|cap|n|n(units|seeds|runs)|seconds"
    r"|chosenon|selectedon|fold"
)


def with_methods_named(table: Table, given: Sequence[str] | None, objectives: Sequence[Sequence[str]]) -> Table:
    """The table with a column "method", and less any unfinished runs. `objectives` has the names of each."""
    tracker = _tracker(table)
    if tracker is None and not given:
        _warn_of_pooling(table, objectives)
        return table
    if tracker:
        table = _finished(_with_plain_names(table), objectives)
    columns = [table.require(name) for name in given] if given else _naming_columns(table, tracker, objectives)
    if tracker and not given:
        table.tell(notice("tracker", table.source, tracker=tracker, columns=columns))
    first, *others = (table.text(column) for column in columns)
    for column, cells in zip(columns[1:], others, strict=True):
        first = first.where(cells == "", first + f" {_PREFIX.sub('', column)}=" + cells)
    texts = [("method", first)]
    if table.find(*SEED) is None and tracker and first.duplicated().any():
        # Runs of one method are repeats, with nothing to pair them by.
        texts.append(("seed", pd.Series(table.rows.astype(str))))
    cells = {name: values for name, values in table.cells.items() if key(name) != "method"}
    return replace(table, cells=cells).with_text(texts)


def _tracker(table: Table) -> str | None:
    if table.find("number") and any(re.match(r"values?(_|$)", column) for column in table.columns):
        return "Optuna"
    if table.find("run id"):
        return "MLflow" if table.find("status") or any(name.startswith("metrics.") for name in table.columns) else None
    return "W&B" if table.find("name") and table.find("state") else None


def _with_plain_names(table: Table) -> Table:
    """metrics.rmse answers to rmse too. Metrics go first where a name is taken twice."""
    for column in sorted(table.columns, key=lambda name: not name.startswith(("metrics", "values"))):
        if table.find(plain := _PREFIX.sub("", column)) is None:
            table = replace(table, cells=table.cells | {plain: table.cells[column]})
    return table


def _finished(table: Table, objectives: Sequence[Sequence[str]]) -> Table:
    if column := table.find("state", "status"):
        states = table.text(column).str.lower()
        done = states.isin(_FINISHED).to_numpy()
        if not done.all():
            counts = [f"{count:,} {state or 'with no state'}" for state, count in states[~done].value_counts().items()]
            table.tell(notice("unfinished-trials", table.source, count=int((~done).sum()), states=counts))
        table = table.keep(done)
    scored = np.ones(len(table), bool)
    for names in objectives:
        if (found := table.find(*names)) is None:
            raise InputError(
                f"{table.source}: there is no column '{names[0]}'. Name each objective, as --objective NAME:min, from "
                f"{listing(table.columns, 30)}."
            )
        scored &= ~numbers.tidy(table.text(found)).isin(["", "inf", "-inf"]).to_numpy()
    if not scored.any():
        raise InputError(f"{table.source}: no run is finished and has every objective.")
    if not scored.all():
        table.tell(notice("unscored-trials", table.source, count=int((~scored).sum())))
    return table.keep(scored)


def _naming_columns(table: Table, tracker: str | None, objectives: Sequence[Sequence[str]]) -> list[str]:
    """Runs are pooled only where a seed shows that they are repeats. Otherwise each is a candidate of its own."""
    if tracker == "Optuna":
        return [table.require("number")]
    method = table.find(*(name for name in METHOD if name != "name"))
    if table.find(*SEED):
        settings = _varying_settings(table, method, objectives)
        columns = [*filter(None, [method]), *settings]
        keys = [*columns, *filter(None, [table.find(*SEED), table.find(*DATASET), table.find("split")])]
        if columns and not pd.DataFrame({name: table.text(name) for name in keys}).duplicated().any():
            return columns
    run_names = (table.find(name) for name in ("tags.mlflow.runName", "run name", "name", "run id", "id"))
    usable = [name for name in run_names if name and table.text(name).is_unique and (table.text(name) != "").all()]
    if not usable:
        raise InputError(
            f"{table.source}: which columns name a method? Pass --method with some of {listing(table.columns, 30)}."
        )
    return usable[:1]


def _varying_settings(table: Table, method: str | None, objectives: Sequence[Sequence[str]]) -> list[str]:
    """The columns that part some method's rows into groups, as a learning rate does. A result differs on every row."""
    known = [method, *(table.find(*names) for names in (*objectives, SEED, DATASET))]
    taken = {key(_PREFIX.sub("", name)) for name in known if name}
    groups = [table.text(name) for name in (method, table.find(*DATASET)) if name] or [np.zeros(len(table))]
    has_parameters = any(name.startswith("params.") for name in table.columns)
    found = []
    for column in table.columns:
        is_parameter = column.startswith("params.")
        if (
            key(_PREFIX.sub("", column)) in taken
            or _ABOUT_RUNS.fullmatch(key(column))
            or (has_parameters and not is_parameter)
        ):
            continue
        cells = table.text(column)
        shared = cells.groupby([*groups, cells]).transform("size") > 1
        if (cells.groupby(groups).nunique() > 1).any() and (is_parameter or shared.mean() >= 0.9):
            found.append(column)
    return found


def _warn_of_pooling(table: Table, objectives: Sequence[Sequence[str]]) -> None:
    method = table.find(*METHOD)
    if method and table.find(*SEED) and (settings := _varying_settings(table, method, objectives)):
        both = ",".join([method, *settings])
        table.tell(notice("settings-pooled", table.source, method=method, columns=settings, both=both))
