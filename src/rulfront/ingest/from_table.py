"""A user's tables become a data set to train on, or a fleet to predict for."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.cap import default_cap
from rulfront.fleet.fleet import Fleet, Limit
from rulfront.fleet.problem import Problem
from rulfront.ingest.as_of import Moment, NoCalendar, known_by
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.inference.description import infer, with_found_settings
from rulfront.ingest.inference.roles import describe
from rulfront.ingest.layout import COMPONENT, Layout
from rulfront.ingest.lives import ages
from rulfront.ingest.lives.crossings import doubts_about, parse_threshold
from rulfront.ingest.lives.cutting import aged_lives, latest_lives
from rulfront.ingest.lives.steps import build_fleet
from rulfront.ingest.logs.alarms import infer_alarm_signals, read_alarms, unlike_training, with_alarms
from rulfront.ingest.logs.assets import Assets, read_assets, with_assets
from rulfront.ingest.logs.events import with_newer_logs
from rulfront.ingest.names import TAGS, VALUES
from rulfront.ingest.options import Options
from rulfront.ingest.records import Records, sort_records
from rulfront.ingest.tags import signal_names
from rulfront.ingest.units import open_readings, with_unit_column
from rulfront.metrics import Scale
from rulfront.notices import Notice, notice
from rulfront.phrases import listing
from rulfront.tables.header import key
from rulfront.tables.read import TableLike, read_table, table_name
from rulfront.tables.time_of_day import with_times_of_day


def read_dataset(source: TableLike, options: Options, as_of: Moment | None = None) -> Dataset:
    if (options.test is None) != (options.test_rul is None):
        raise InputError("--test FILE and --test-rul COL go together: give both or neither.")
    inferred = infer(source, options, as_of)
    records, layout, table = inferred.records, inferred.layout, inferred.records.table
    train = build_fleet(records, ages.with_ages(records, inferred.lives, layout), layout)

    # The rest of the description can be inferred only from the fleet itself.
    if options.settings is None and options.sensors is None and not layout.settings:
        train, layout = with_found_settings(train, layout, table.notices)
    if options.alarms is not None:
        alarms = read_alarms(options.alarms, records, layout)
        layout = infer_alarm_signals(alarms, train, layout, options.alarm_window)
        train = with_alarms(train, alarms, layout)
        spans = {"window": layout.alarm_window, "time_unit": layout.time_unit}
        table.notices.append(notice("alarms-counted", signals=len(layout.alarms), **spans))
    names = signal_names(table, layout.tag, layout.value)
    signal = layout.fails_when and names.require(parse_threshold(layout.fails_when)[0])
    train = train.but(limit=_limit(signal, layout))
    scale = Scale(default_cap(train) if options.cap is None else options.cap)
    if layout.first_row == "presumed new":
        layout = layout.but(shortest_presumed=scale.cap / 2)

    test, labels = _test(options, layout, table.notices)
    return Dataset(
        table_name(source),
        Problem(train, scale) if test is None else Problem(train, scale, test, test.lasts),
        layout,
        labels,
        rows=len(table),
        noticed=tuple(table.notices),
        trusted=(*map(names.require, options.trust), *filter(None, [signal])),
        description=describe(source, options, inferred, layout, scale.cap),
    )


class Current(NamedTuple):
    """The units to forecast. `assets` is the table of assets in force, and `as_of` the date on the fleet's clock.

    `doubts` say, by id, why a unit's readings may mislead.
    """

    fleet: Fleet
    notices: list[Notice]
    assets: Assets
    as_of: float | None = None
    doubts: Mapping[str, str] = MappingProxyType({})


def read_current(source: TableLike, layout: Layout, options: Options, as_of: Moment | None = None) -> Current:
    """Each unit's latest life, read by a model's own layout. `options` give the newer files."""
    return current_of(*read_records(source, layout, options, as_of, to_forecast=True), options)


def current_of(records: Records, layout: Layout, options: Options) -> Current:
    alarms, notices = None, records.table.notices
    if options.day_first is not None:
        notices[:] = [found for found in notices if found.code != "date-order-assumed"]
    if options.alarms is not None and layout.alarms:
        alarms = read_alarms(options.alarms, records, layout)
        notices.extend(unlike_training(alarms, records, layout))
    elif layout.alarms or options.alarms is not None:
        notices.append(notice("alarms-lacking" if layout.alarms else "alarms-unused"))
    lives, rule = latest_lives(records, layout), layout.fails_when
    doubts = doubts_about(records, lives, rule) if rule and records.has(parse_threshold(rule)[0]) else {}
    fleet = with_alarms(build_fleet(records, lives, layout), alarms, layout)
    return Current(fleet, notices, layout.assets, records.as_of, doubts)


def _only_readings(layout: Layout) -> list[str]:
    """The columns that only become readings. One with an offset, or to be compared with a number, needs all digits."""
    limited = layout.fails_when and parse_threshold(layout.fails_when)[0]
    exact = filter(None, [*layout.offsets, layout.time, layout.age, layout.installed, layout.event, limited])
    keys = set(map(key, exact))
    return [] if layout.missing else [n for n in (*layout.settings, *layout.table_sensors) if key(n) not in keys]


def read_records(
    source: TableLike, layout: Layout, options: Options, as_of: Moment | None, *, to_forecast: bool = False
) -> tuple[Records, Layout]:
    """Another table of the same fleet, and the layout with the logs and assets that go with it."""
    if options.day_first is not None:
        layout = layout.but(day_first=options.day_first)
    layout = layout.but(missing=tuple(dict.fromkeys([*layout.missing, *options.missing])))
    single = _only_readings(layout) if to_forecast else ()
    records, assets = _records(source, layout, options.assets, as_of, single=single)
    return records, with_newer_logs(records, layout.but(assets=assets), options)


def _records(
    source: TableLike,
    layout: Layout,
    assets: TableLike | None,
    as_of: Moment | None,
    *expected: str,
    single: Sequence[str] = (),
) -> tuple[Records, Assets]:
    """It may be long or wide, whichever the model learned from."""
    known = layout.unit, layout.time, layout.tag, layout.value, *layout.sensors, *expected
    table = open_readings(source, known, layout.missing, layout.decimal, single)
    table = with_unit_column(table, layout.unit, layout.time)
    table = with_times_of_day(table) if layout.joins_times_of_day else table
    if not (layout.tag and layout.value and table.find(layout.tag) and table.find(layout.value)):
        is_long = table.find(*TAGS) and table.find(*VALUES) and not any(map(table.find, layout.table_sensors))
        layout = layout.but(tag=table.find(*TAGS) if is_long else None, value=table.find(*VALUES) if is_long else None)
    listed, cut = layout.assets, None
    if (unit := table.find(layout.unit)) and (time := table.find(layout.time)) and as_of is not None:
        if not layout.clock:
            raise NoCalendar(table.source, time)
        table, cut = known_by(table, unit, time, as_of, dated=bool(layout.date_unit), day_first=layout.day_first)
    if unit:
        listed = layout.assets if assets is None else read_assets(assets, table, unit, layout.day_first)
        table = with_assets(table, unit, listed)
    conditions = [name for name in layout.categories if not (layout.component_logs and name == COMPONENT)]
    needed = [layout.unit, layout.time, *layout.settings, *conditions, *layout.table_sensors]
    names = signal_names(table, layout.tag and table.require(layout.tag), layout.value and table.require(layout.value))
    if missing := [
        f"'{name}'" for name in filter(None, [*needed, layout.age, layout.installed]) if not names.find(name)
    ]:
        what = "column or tag" if layout.tag else "column"
        where = "the table of assets" if all(name.strip("'") in layout.assets for name in missing) else "the table"
        raise InputError(f"{table.source}: the model needs the {what} {listing(missing, 30)}. Add it to {where}.")
    records = sort_records(table, layout)
    return cut.applied(records, layout) if cut else records, listed


def _limit(signal: str | None, layout: Layout) -> Limit | None:
    """What --fails-when says, where it is about one of the sensors."""
    if layout.fails_when is None or signal is None or signal not in layout.sensors:
        return None
    _, comparison, value = parse_threshold(layout.fails_when)
    return Limit(signal, value - layout.offsets.get(signal, 0), rising=comparison.startswith(">"))


def _test(options: Options, layout: Layout, notices: list[Notice]) -> tuple[Fleet | None, np.ndarray]:
    """The test units, with nothing of their endings, and the label of each one's last row."""
    if options.test is None or options.test_rul is None:
        return None, np.empty(0)
    if layout.component_logs or layout.alarms:
        raise InputError("--test takes one life a unit and no log, so it cannot go with --by-component or --alarms.")
    layout = layout.but(log=None)
    records, _ = _records(options.test, layout, None, None, options.test_rul)
    table, fleet = records.table, build_fleet(records, aged_lives(records, layout), layout)
    notices.extend(table.notices)
    if table.find(options.test_rul) is None and Path(options.test_rul).is_file():
        listed = read_table(options.test_rul)
        if len(listed) != len(fleet) or len(listed.columns) > 1:
            raise InputError(f"{listed.source}: give one RUL a line for the {len(fleet)} test units, in order of id.")
        if (np.diff(records.order[records.bounds[:-1]]) < 0).any():
            notices.append(notice("test-labels-by-id", listed.source))
        return fleet, listed.numbers(listed.columns[0], required=True)
    column, last = table.require(options.test_rul), records.order[records.bounds[1:] - 1]
    if any(table.find(n) == column for n in layout.sensors):
        raise InputError(
            f"Column '{column}' holds the test labels, and cannot be a sensor too. Pass --ignore '{column}'."
        )
    labels = table.numbers(column)
    bad = np.isin(np.arange(len(table)), last) & ~(np.isfinite(labels) & (labels >= 0))
    table.refuse(bad, column, "is no RUL. Each test unit needs one, 0 or more, on its last row")
    return fleet, labels[last]
