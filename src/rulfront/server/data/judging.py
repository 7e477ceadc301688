"""Judge a table before it is stored: refuse one that cannot be right, and say what a doubtful one would change."""

import time
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rulfront.errors import InputError
from rulfront.ingest import words
from rulfront.ingest.batches import Spelling, check_side_table, checked_readings, typed
from rulfront.ingest.current import with_newer_options
from rulfront.ingest.ids import natural
from rulfront.ingest.layout import Layout
from rulfront.ingest.life_tables.columns import is_life_table
from rulfront.ingest.life_tables.lives import read_lives
from rulfront.ingest.names import KINDS, TAGS, TIMES, UNITS, VALUES
from rulfront.ingest.options import LOGS, Options
from rulfront.notices import ask, notice
from rulfront.phrases import listing
from rulfront.server.clock import Clock
from rulfront.server.data import batch_files, impact
from rulfront.server.data.description import columns_with, options_of, spelling_of
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.models import Batch, Fleet, Holds
from rulfront.server.training import model_files
from rulfront.tables.header import key
from rulfront.tables.read import joined
from rulfront.tables.table import Table

# A time may lie this many days ahead, as clocks and zones differ.
_AHEAD = 2
_IN_THE_FUTURE = "is in the future. Correct it"


@dataclass(frozen=True)
class Judgement:
    """The `table` to store, its `first` moment if that is known, and its `impact` if that must be seen first."""

    table: Table
    first: float | None = None
    impact: str = ""


def judged(fleet: Fleet, holds: str, table: Table) -> Judgement:
    _refuse_null_characters(table)
    options = options_of(fleet)
    spelling = spelling_of(fleet, options)
    if holds == Holds.READINGS:
        _refuse_if_stored_as_a_log(fleet, table)
    else:
        _refuse_another_kind(fleet, holds, table, options)
    earlier = _last_whole(fleet, holds)
    if fleet.in_use_id is None or not model_files.is_whole(fleet.in_use_id):
        judgement = _without_a_model(fleet, holds, table, options, spelling)
    else:
        layout = with_newer_options(model_files.layout_of(fleet.in_use_id), options)
        judge = _readings if holds == Holds.READINGS else _side_table
        judgement = judge(fleet, holds, table, layout, options, spelling)
    if earlier and holds == Holds.ASSETS:
        return replace(judgement, impact=impact.of_assets(table, earlier))
    if earlier:
        _refuse_other_columns(judgement.table, earlier)
    return judgement


def _without_a_model(fleet: Fleet, holds: str, table: Table, options: Options, spelling: Spelling) -> Judgement:
    """The set-up can still settle what is ambiguous, so only a cell that no reading of it allows is refused."""
    lenient = Spelling(spelling.day_first is not False, spelling.decimal or ".")
    read = typed(replace(table, notices=[]), options, lenient)
    if holds == Holds.ASSETS:
        return Judgement(table)
    unit, moment = (table.find(*columns_with([role], fleet, options)) for role in ("unit", "time"))
    is_long = bool(table.find(*TAGS) and table.find(*VALUES))
    # In a long table, "unit" may be the unit of measure.
    unit = unit or table.find(*(name for name in UNITS if not (is_long and name == "unit")))
    moment = moment or table.find(*TIMES)
    if unit:
        table.text(unit, required=True)
    if holds == Holds.READINGS and not is_long:
        _refuse_a_log(read, unit, options)
    if moment and holds == Holds.READINGS and not is_life_table(table, options):
        table.text(moment, required=True)
    if moment and holds in (Holds.READINGS, Holds.FAILURES, Holds.ALARMS) and read.kind(moment) == "date":
        # A date that could be either way round is in the future only if both ways are.
        orders = table.date_orders(moment) if spelling.day_first is None else [spelling.day_first]
        days = [replace(table, notices=[]).days(moment, order, required=False) for order in orders or [True]]
        table.refuse(np.min(days, axis=0) > time.time() / 86_400 + _AHEAD, moment, _IN_THE_FUTURE)
    return Judgement(table)


def _readings(fleet: Fleet, _: str, table: Table, layout: Layout, options: Options, spelling: Spelling) -> Judgement:
    if layout.life_table:
        ask(read_lives(replace(table, notices=[], decimal=spelling.decimal), layout.life_table).table.notices)
        return Judgement(table)
    read, times = checked_readings(table, layout, options, spelling)
    if layout.date_unit:
        # One mistyped year would move the list's date, and leave every other unit looking silent.
        table.refuse(
            times > Clock.of(layout).now() + _AHEAD, table.find(layout.time) or table.columns[0], _IN_THE_FUTURE
        )
    state = FleetState.of(fleet)
    return Judgement(read, float(times.min()), impact.of_readings(read, times, layout, state) if state else "")


def _side_table(
    fleet: Fleet, holds: str, table: Table, layout: Layout, options: Options, spelling: Spelling
) -> Judgement:
    layout, state = layout.but(day_first=spelling.day_first), FleetState.of(fleet)
    clock = Clock.of(layout)
    span = (clock.now() + _AHEAD,) * 2 if clock.dated else (0, np.inf)
    orders = check_side_table(
        replace(table, notices=[]), holds, layout, options, span, state.latest.units if state else []
    )
    if holds == Holds.ASSETS:
        return Judgement(table)
    orders = orders.assign(time=orders["time"] / clock.pace)
    if len(ahead := orders[(orders["kind"] == "failure") & (orders["time"] > span[1])]):
        unit, when = ahead["asset"].iloc[0], clock.shown(ahead["time"].iloc[0])
        raise InputError(f"{table.source}: the failure of {unit} at {when} {_IN_THE_FUTURE}.")
    if state and (strangers := sorted(set(orders["asset"]) - set(state.latest.units), key=natural)):
        table.tell(notice("no-readings", table.source, count=len(strangers), assets=strangers[:3]))
    return Judgement(typed(table, options, spelling), impact=impact.of_endings(orders, state) if state else "")


def _last_whole(fleet: Fleet, holds: str) -> Batch | None:
    recent = fleet.counted_batches().filter(holds=holds).order_by("-id")[:10]
    return next((batch for batch in recent if batch_files.is_whole(batch.file)), None)


def _refuse_a_log(read: Table, unit: str | None, options: Options) -> None:
    """Readings have numbers, and a life table has ages or two columns of dates."""
    kinds = [read.kind(name) for name in read.columns if name != unit]
    if kinds.count("date") != 1:
        return
    is_log = "number" not in kinds
    if (column := read.find(*KINDS)) and read.kind(column) == "text" and not is_life_table(read, options):
        codes, cells = words.column_words(read, column)
        is_work = [cell not in words.NO | words.YES and words.kind_of_order(cell) is not None for cell in cells]
        is_log |= bool(np.array(is_work)[codes].mean() > 0.5)
    if is_log:
        raise InputError(
            f"{read.source}: this is a log, with no readings of sensors. Send it as failures, replacements, "
            "work orders or alarms."
        )


def _refuse_if_stored_as_a_log(fleet: Fleet, table: Table) -> None:
    """Before there are any readings, nothing can tell that a log is none."""
    if fleet.counted_batches().filter(holds=Holds.READINGS).exists():
        return
    for log in filter(None, (_last_whole(fleet, holds) for holds in (*LOGS, Holds.ALARMS))):
        if set(map(key, batch_files.columns_of(log))) == set(map(key, table.columns)):
            raise InputError(
                f"{table.source}: {log.name}, with the same columns, was sent as {log.get_holds_display().lower()}. "
                "If that was a mistake, withdraw it first."
            )


def _refuse_another_kind(fleet: Fleet, holds: str, table: Table, options: Options) -> None:
    """Each row of readings or of alarms would end a life."""
    label, columns = Holds(holds).label.lower(), set(map(key, table.columns))
    if readings := _last_whole(fleet, Holds.READINGS):
        names = set(map(key, batch_files.columns_of(readings)))
        signals = names - set(map(key, [*columns_with(["unit", "time"], fleet, options), *UNITS, *TIMES]))
        if signals and signals <= columns:
            raise InputError(f"{table.source}: by its columns it holds readings, not {label}.")
    if holds in LOGS and (alarms := _last_whole(fleet, Holds.ALARMS)):
        known = batch_files.stored(alarms)
        texts = [name for name in known.columns if known.kind(name) == "text" and key(name) not in map(key, UNITS)]
        texts = [name for name in texts if name != known.find(*columns_with(["unit"], fleet, options))]
        if columns == set(map(key, known.columns)) and any(
            table.text(table.require(name)).isin(known.codes(name)[1]).mean() > 0.5 for name in texts
        ):
            raise InputError(f"{table.source}: by its codes it holds alarms, not {label}.")


def _refuse_other_columns(table: Table, earlier: Batch) -> None:
    names = batch_files.columns_of(earlier)
    heads = [
        Table(source, {name: pa.chunked_array([], pa.string()) for name in columns}, np.empty(0, int))
        for source, columns in ((earlier.name, names), (table.source, table.columns))
    ]
    refusal = InputError(
        f"{table.source}: its columns are not those of {earlier.name}, which has {listing(names, 12)}. Check what "
        "kind of table it is, or withdraw the earlier one."
    )
    before, now = set(map(key, names)), set(map(key, table.columns))
    # A column may come or go, but both at once is a new name, which would leave two half-empty columns.
    if before - now and now - before:
        raise refusal
    try:
        joined(table.source, heads)
    except InputError:
        raise refusal from None


def _refuse_null_characters(table: Table) -> None:
    """PostgreSQL cannot store one."""
    if any("\0" in name for name in table.columns):
        raise InputError(f"{table.source}: its header holds a null character. Export it again.")
    for name, values in table.cells.items():
        if pa.types.is_string(values.type):
            bad = np.array(pc.fill_null(pc.match_substring(values, "\0"), False))
            if bad.any():
                raise InputError(f"{table.where(int(bad.argmax()), name)}: it holds a null character. Remove that.")
