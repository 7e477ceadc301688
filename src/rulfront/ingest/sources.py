"""A user's table becomes a data set, whether it holds readings or is a life table."""

from dataclasses import replace

from rulfront.executors import THREADS, Executor
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.from_table import read_dataset
from rulfront.ingest.inference.excerpt import IsLifeTable
from rulfront.ingest.inference.roles import ColumnRole, Description
from rulfront.ingest.layout import LifeColumns
from rulfront.ingest.life_tables.as_readings import as_readings, options_for, with_inputs
from rulfront.ingest.life_tables.columns import infer_life_columns
from rulfront.ingest.life_tables.lives import read_lives
from rulfront.ingest.options import DECLARED, Options
from rulfront.notices import ask, asking_first
from rulfront.tables.read import TableLike, table_name
from rulfront.tables.table import Table

_OF_ONE_COLUMN = ("unit", "age", "installed", "event", "entry", "count", "last_good", "removed")


def read_any(source: TableLike, options: Options, executor: Executor = THREADS) -> Dataset:
    try:
        return read_dataset(source, options, executor=executor)
    except IsLifeTable as found:
        table = found.table
    with asking_first(table.notices, options.confirm):
        columns = infer_life_columns(table, options)
        lives = read_lives(table, columns)
    ask(table.notices, options.confirm)
    columns = with_inputs(columns, lives, options)
    rows = replace(as_readings(lives, columns), notices=[])
    dataset = read_dataset(rows, options_for(columns, table, options), executor=executor)
    return replace(
        dataset,
        name=table_name(source),
        layout=dataset.layout.but(life_table=columns),
        rows=len(table),
        noticed=(*table.notices, *dataset.noticed),
        description=_described(source, table, columns, replace(options, cap=options.cap or dataset.problem.scale.cap)),
    )


def _described(source: TableLike, table: Table, columns: LifeColumns, given: Options) -> Description:
    named = {option: getattr(columns, option) for option in _OF_ONE_COLUMN}
    reasons = {option: "from its name" for option in named if named[option] and not getattr(given, option)}
    roles = {name: ColumnRole(name, "left out", "--settings would make it an input") for name in table.columns}
    for name in columns.kept:
        roles[name] = ColumnRole(name, "condition" if table.kind(name) == "text" else "setting", "fixed for each unit")
    for option, name in [*(("mode", name) for name in columns.mode), *named.items()]:
        if name:
            roles[name] = ColumnRole(
                name, DECLARED[option].role, "as given" if getattr(given, option) else "from its name"
            )
    options = replace(given, mode=columns.mode, event_means=columns.event_means if columns.event else None, **named)
    return Description(source, options, reasons, list(roles.values()))
