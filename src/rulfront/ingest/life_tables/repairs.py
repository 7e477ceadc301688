"""A log with several entries for each machine, and no readings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.ingest.as_of import Moment
from rulfront.ingest.ids import matched
from rulfront.ingest.layout import LifeColumns
from rulfront.ingest.life_tables.columns import IDS, id_column
from rulfront.ingest.life_tables.lives import UnitLives, levels, moments, outcomes, present
from rulfront.ingest.names import COMPONENTS, INSTALLED, KINDS
from rulfront.ingest.options import Options
from rulfront.notices import notice
from rulfront.survival.life_data import LifeData
from rulfront.survival.recurrences import Recurrences
from rulfront.tables.assemble import from_frame
from rulfront.tables.read import read_table
from rulfront.tables.table import Table


def with_one_machine(table: Table, options: Options) -> Table:
    """A table with no ids whose one `end` closes it is a single machine's log."""
    event = table.find(*([options.event] if options.event else KINDS))
    if id_column(table, options) or not event or (table.text(event).str.lower() == "end").sum() != 1:
        return table
    return table.with_text([("machine", pd.Series(["the machine"] * len(table)))])


def repeats_ids(table: Table, options: Options) -> bool:
    unit = id_column(table, options)
    if unit is None:
        return False
    distinct_rows = pd.DataFrame({name: table.codes(name)[0] for name in table.columns}).drop_duplicates()
    return bool(distinct_rows[unit].duplicated().any())


def counts_on(table: Table, columns: LifeColumns) -> bool:
    """Whether a machine's ages run on from entry to entry, or each is the length of another life in one place."""
    assert columns.unit is not None
    if table.kind(columns.age) == "date":
        # Each life in a place has an installation of its own.
        places = table.codes(columns.unit)[0]
        return not columns.installed or pd.Series(table.codes(columns.installed)[0]).groupby(places).nunique().max() < 2
    if columns.count or columns.last_good:
        return False
    age = pd.Series(table.numbers(columns.age, required=True))
    by_machine = age.groupby(table.codes(columns.unit)[0])
    is_running = pd.Series(outcomes(table, columns, np.zeros(len(table), bool), is_log=True)[0] == "none")
    if is_running.any():
        last_seen = age.where(is_running).groupby(table.codes(columns.unit)[0]).max()
        return not (last_seen < by_machine.max()).any()
    steps = by_machine.diff().dropna()
    return bool((steps >= 0).all() or (steps <= 0).all())


@dataclass(frozen=True)
class RepairLog:
    """`machines` has a row of cells for each, to group by. The `renewals` are the planned replacements."""

    ids: np.ndarray
    machines: Table
    failures: Recurrences
    renewals: pd.DataFrame
    age_known: np.ndarray

    def as_lives(self) -> UnitLives:
        """Where each failure and replacement begins a new life. One of unknown age is left out."""
        history = self.failures
        failures = pd.DataFrame({"machine": history.machine, "age": history.age, "failed": True})
        ended = pd.concat([failures, self.renewals.assign(failed=False)]).drop_duplicates(["machine", "age"])
        running = pd.DataFrame({"machine": np.arange(len(self.ids)), "age": history.end, "failed": False})
        rows = pd.concat([ended.assign(last=False), running.assign(last=True)])
        rows = rows.sort_values(["machine", "age", "last"], ignore_index=True)
        machine, began = rows["machine"].to_numpy(int), rows.groupby("machine")["age"].shift().to_numpy(float)
        # A first life that began before the log may have been renewed since the installation.
        kept = ~np.isnan(began) | (self.age_known & (history.entry == 0))[machine]
        end = rows["age"].to_numpy(float) - np.nan_to_num(began)
        data = LifeData(np.zeros(len(end)), end, end, rows["failed"].to_numpy(bool), np.ones(len(end))).take(kept)
        in_service = (rows["last"].to_numpy(bool) & history.in_service[machine])[kept]
        cells = {name: values.take(machine[kept]) for name, values in self.machines.cells.items()}
        table = Table(self.machines.source, cells, np.arange(kept.sum()))
        return UnitLives(self.ids[machine[kept]], data, in_service, {}, table)


def read_log(table: Table, columns: LifeColumns, options: Options, as_of: Moment | None) -> RepairLog:
    assert columns.unit is not None
    dated, time = table.kind(columns.age) == "date", moments(table, columns.age, columns)
    table.refuse(~np.isfinite(time), columns.age, "is empty. Fill it in or remove the row")
    table.text(columns.unit, required=True)
    kinds = outcomes(table, columns, np.zeros(len(table), bool), is_log=True)[0].astype(object)
    # Where nothing is called a failure, the replacements of a part are the repairs.
    if not np.isin(kinds, ["failure", "repair"]).any():
        kinds[kinds == "replacement"] = "failure"
    is_failure = np.isin(kinds, ["failure", "repair"])

    machines, machine = _machines(table, columns, options)
    by_machine = pd.DataFrame({"time": time, "closing": np.where(is_failure, np.nan, time)}).groupby(machine).max()
    last, closing = by_machine.reindex(range(len(machines))).to_numpy().T
    retired = np.bincount(machine, kinds == "retired", len(machines)) > 0
    installed = machines.find(*([columns.installed] if columns.installed else INSTALLED))
    origin = moments(_with_age_like(machines, table, columns), installed, columns) if dated and installed else 0 * last
    if dated:
        age_known = np.isfinite(origin) & bool(installed)
        origin = np.where(age_known, origin, time.min())
        table.refuse(time < origin[machine], columns.age, "is before the machine was installed. Correct one of them")
        entry = np.maximum(time.min() - origin, 0)
        # A log whose first entry comes as soon as any other would was kept from the first installation.
        entry *= entry.max() > 3 * np.ptp(time) / len(time)
        end = np.where(retired, last, present(table, columns, as_of, float(time.max()))) - origin
        closed = np.ones(len(machines), bool)
        table.notices.extend([] if options.assets is not None else [notice("only-those-that-failed")])
    else:
        table.refuse(time < 0, columns.age, "is no age. Correct it or remove the row")
        origin, age_known, end, closed = (
            np.zeros(len(last)),
            np.ones(len(last), bool),
            np.nan_to_num(last),
            closing == last,
        )
        entry = np.nan_to_num(machines.numbers(columns.entry)) if columns.entry else origin
        table.notices.extend([] if closed.any() else [notice("records-unclosed")])

    age = time - origin[machine]
    if columns.entry:
        table.refuse(age < entry[machine], columns.entry, f"is later than '{columns.age}'. Correct one of them")
    failures = Recurrences(entry, np.maximum(end, entry), closed, ~retired, machine[is_failure], age[is_failure])
    renewals = pd.DataFrame({"machine": machine, "age": age})[kinds == "replacement"]
    return RepairLog(machines.text("(machine)").to_numpy(object), machines, failures, renewals, age_known)


def _with_age_like(machines: Table, table: Table, columns: LifeColumns) -> Table:
    """With a column by which `moments` can tell that the log has dates."""
    return machines.with_text([(columns.age, pd.Series([table.text(columns.age).iloc[0]] * len(machines)))])


def component_column(table: Table, options: Options) -> str | None:
    if not options.by_component:
        return None
    return table.require(*([options.component] if options.component else COMPONENTS))


def _machines(table: Table, columns: LifeColumns, options: Options) -> tuple[Table, np.ndarray]:
    """The first cells of each machine or component, with its asset's; and each entry's position among them."""
    assert columns.unit is not None
    cells = pd.DataFrame({name: table.text(name) for name in table.columns})
    codes, names = levels(table, columns.unit)
    cells["(machine)"] = np.array(names, object)[codes]
    machines = cells.drop_duplicates("(machine)")
    if options.assets is not None:
        assets = read_table(options.assets, [columns.unit, *IDS])
        listed = pd.DataFrame({name: assets.text(name) for name in assets.columns})
        ids = listed.pop(assets.require(columns.unit, *IDS))
        listed["(machine)"] = ids.map(matched(ids, names))
        if not listed["(machine)"].isin(names).any():
            raise InputError(f"{assets.source}: none of its ids is in {table.source}. Spell them alike.")
        own = machines.drop(columns=listed.columns[:-1], errors="ignore")
        machines = own.merge(listed.drop_duplicates("(machine)"), how="outer")
    if component := component_column(table, options):
        codes, parts = levels(table, component)
        table.refuse(codes < 0, component, "names no component. Fill it in")
        cells["(machine)"] += " " + np.array(parts, object)[codes]
        machines = machines.drop(columns=component).merge(pd.DataFrame({component: parts}), how="cross")
        machines["(machine)"] += " " + machines[component]
    position = pd.Index(machines["(machine)"]).get_indexer(cells["(machine)"])
    found = from_frame(machines.fillna("").reset_index(drop=True))
    return Table(table.source, found.cells, found.rows), position
