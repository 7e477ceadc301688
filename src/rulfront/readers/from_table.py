"""A user's tables become a data set to train on, or a fleet to predict for."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet, Limit, Problem, last_steps
from rulfront.metrics import Scale
from rulfront.notices import Notice, notice
from rulfront.phrases import listing
from rulfront.readers import ages
from rulfront.readers.alarms import infer_alarm_signals, read_alarms, with_alarms
from rulfront.readers.assets import read_assets, with_assets
from rulfront.readers.building import build_fleet
from rulfront.readers.crossings import parse_threshold
from rulfront.readers.dataset import Dataset
from rulfront.readers.description import describe
from rulfront.readers.infer import infer, with_found_settings
from rulfront.readers.layout import COMPONENT, Layout
from rulfront.readers.lives import aged_lives, latest_lives
from rulfront.readers.logs import with_newer_logs
from rulfront.readers.options import Guesses, Options
from rulfront.readers.records import Records, sort_records
from rulfront.readers.tags import signal_names
from rulfront.readers.units import open_readings, with_unit_column
from rulfront.tables.read import TableLike, read_table, table_name
from rulfront.tables.time_of_day import with_times_of_day


def read_dataset(source: TableLike, options: Options, guesses: Guesses) -> Dataset:
    if (options.test is None) != (options.test_rul is None):
        raise InputError("--test FILE and --test-rul COL go together: give both or neither.")
    inferred = infer(source, options, guesses)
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
    train = replace(train, limit=_limit(signal, layout))
    scale = Scale(guesses.cap(train) if options.cap is None else options.cap)
    if layout.first_row == "presumed new":
        layout = layout.but(shortest_presumed=scale.cap / 2)

    test, labels = _test(options, layout, table.notices)
    return Dataset(
        table_name(source),
        Problem(train, scale) if test is None else Problem(train, scale, test, last_steps(test)),
        layout,
        labels,
        rows=len(table),
        noticed=tuple(table.notices),
        trusted=(*map(names.require, options.trust), *filter(None, [signal])),
        description=describe(source, options, inferred, layout, scale.cap),
    )


def read_current(source: TableLike, layout: Layout, options: Options) -> tuple[Fleet, list[Notice]]:
    """Each unit's latest life, read by a model's own layout, and the notices. `options` give the newer files."""
    if options.day_first is not None:
        layout = layout.but(day_first=options.day_first)
    records = _records(source, layout, options.assets)
    layout, alarms, notices = with_newer_logs(records, layout, options), None, records.table.notices
    if options.day_first is not None:
        notices[:] = [found for found in notices if found.code != "date-order-assumed"]
    if options.alarms is not None and layout.alarms:
        alarms = read_alarms(options.alarms, records, layout)
    elif layout.alarms or options.alarms is not None:
        notices.append(notice("alarms-lacking" if layout.alarms else "alarms-unused"))
    return with_alarms(build_fleet(records, latest_lives(records, layout), layout), alarms, layout), notices


def _records(source: TableLike, layout: Layout, assets: TableLike | None, *expected: str) -> Records:
    """Another table of the same fleet. A model that learned from a long table reads a wide one too."""
    known = layout.unit, layout.time, layout.tag, layout.value, *layout.sensors, *expected
    table = with_unit_column(open_readings(source, known, layout.missing, layout.decimal), layout.unit, layout.time)
    table = with_times_of_day(table) if layout.joins_times_of_day else table
    if not (layout.tag and layout.value and table.find(layout.tag) and table.find(layout.value)):
        layout = layout.but(tag=None, value=None)
    if unit := table.find(layout.unit):
        listed = layout.assets if assets is None else read_assets(assets, table, unit, layout.day_first)
        table = with_assets(table, unit, listed)
    conditions = [name for name in layout.categories if not (layout.component_logs and name == COMPONENT)]
    needed = [layout.unit, layout.time, *layout.settings, *conditions, *layout.table_sensors]
    names = signal_names(table, layout.tag and table.require(layout.tag), layout.value and table.require(layout.value))
    if missing := [
        f"'{name}'" for name in filter(None, [*needed, layout.age, layout.installed]) if not names.find(name)
    ]:
        what = "column or tag" if layout.tag else "column"
        raise InputError(f"{table.source}: the model needs the {what} {listing(missing, 30)}. Add it to the table.")
    return sort_records(table, layout)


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
    records = _records(options.test, layout, None, options.test_rul)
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
