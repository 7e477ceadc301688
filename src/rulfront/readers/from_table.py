"""A user's table becomes a data set to train on, or a fleet to predict for."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.fleet.cap import rounded
from rulfront.fleet.conditions import unnamed_settings
from rulfront.fleet.fleet import Fleet, Limit, Problem, last_steps
from rulfront.metrics import Scale
from rulfront.notices import Notice, notice
from rulfront.phrases import listing
from rulfront.readers import ages, endings
from rulfront.readers.columns import open_fleet_table, resolve
from rulfront.readers.dataset import Dataset
from rulfront.readers.layout import PER_DAY, Guesses, Layout, Options
from rulfront.readers.records import LifeRows, Records, build_fleet, sort_records
from rulfront.tables.dates import possible_orders
from rulfront.tables.header import key
from rulfront.tables.read import TableLike, read_table

# A log with more rows a life than the first figure is averaged down to about the second.
_DENSE, _SUMMARY = 2000, 400


def read_dataset(source: TableLike, options: Options, guesses: Guesses) -> Dataset:
    if (options.test is None) != (options.test_rul is None):
        raise InputError("--test FILE and --test-rul COL go together: give both or neither.")
    table = open_fleet_table(source, options.unit, options.time, options.event, options.rul, options.age)
    options, layout = resolve(table, options)
    records, layout = _timed(sort_records(table, layout), layout, options, guesses)
    lives = _lives(records, layout, options)
    if guesses.reads_ages and layout.clock and not (layout.age or layout.installed):
        layout = ages.judge_first_rows(records, lives, layout)
    elif layout.installed == layout.time:
        # That holds for this table. Another may be only an extract.
        layout = layout.model_copy(update={"first_row": "presumed new", "began": float(records.time.min())})
    lives = ages.with_ages(records, lives, layout)
    layout = _with_step(records, lives, layout)
    train = build_fleet(records, lives, layout)
    if options.settings is None and not layout.settings:
        train, layout = _with_found_settings(train, layout, table.notices)
    train = replace(train, limit=_limit(records, layout))
    scale = Scale(guesses.cap(train) if options.cap is None else options.cap)
    if layout.first_row == "presumed new":
        layout = layout.model_copy(update={"shortest_presumed": scale.cap / 2})
    test, labels = _test(options, layout, table.notices)
    trusted = [*options.trust, *([endings.parse_threshold(options.fails_when)[0]] if options.fails_when else [])]
    return Dataset(
        "fleet" if isinstance(source, pd.DataFrame) else Path(source).stem,
        Problem(train, scale) if test is None else Problem(train, scale, test, last_steps(test)),
        layout,
        labels,
        rows=len(table),
        noticed=tuple(table.notices),
        trusted=tuple(map(table.require, trusted)),
    )


def read_current(source: TableLike, layout: Layout, events: TableLike | None = None) -> tuple[Fleet, list[Notice]]:
    """Each asset's latest life, read as a model's own table was, and the notices. A life known to be over is failed."""
    table = open_fleet_table(source, layout.unit, layout.time, *layout.sensors)
    needed = [layout.unit, layout.time, *layout.settings, *layout.categories, *layout.sensors]
    needed += filter(None, [layout.age, layout.installed])
    if missing := [f"'{name}'" for name in needed if table.find(name) is None]:
        raise InputError(f"{table.source}: the model needs the column {listing(missing, 30)}. Add it to the table.")
    records = sort_records(table, layout)
    if events is not None:
        layout = layout.model_copy(update={"log": endings.read_log(events, records, layout)})
    elif layout.log is not None:
        table.notices.append(notice("training-log"))
    latest = {life.asset: life for life in _aged_lives(records, layout)}
    lives = [replace(life, id=asset) for asset, life in latest.items()]
    if replaced := endings.replaced_since(records, layout):
        table.notices.append(notice("replaced-since", assets=replaced))
        if not (lives := [life for life in lives if life.asset not in replaced]):
            raise InputError(f"{table.source}: every asset was replaced after its last reading. Add newer readings.")
    if event := layout.event and table.find(layout.event):
        lives = endings.by_flags(records, lives, table.flags(event)[records.order])
    if layout.fails_when and table.find(endings.parse_threshold(layout.fails_when)[0]):
        last = np.isin(np.arange(len(table)), records.bounds[1:] - 1)
        lives = endings.by_flags(records, lives, endings.past_threshold(records, layout.fails_when) & last)
    return build_fleet(records, lives, layout), table.notices


def _aged_lives(records: Records, layout: Layout) -> list[LifeRows]:
    """The lives of another table than the one that the layout was inferred from."""
    lives = ages.with_ages(records, endings.whole_lives(records, layout), layout)
    return ages.without_doubtful_ages(records, lives, layout)


def _timed(records: Records, layout: Layout, options: Options, guesses: Guesses) -> tuple[Records, Layout]:
    """Settle the unit of timestamps, whether time is an age or a clock, and the log."""
    table = records.table
    first, last = records.time[records.bounds[:-1]], records.time[records.bounds[1:] - 1]
    pace = endings.rul_pace(records, records.numbers(options.rul)) if options.rul else None
    if layout.date_unit:
        wanted = pace or (1 if np.median(last - first) >= 10 else 24)
        unit = min(PER_DAY, key=lambda name: abs(np.log(PER_DAY[name] / wanted)))
        orders = possible_orders(table.text(layout.time).drop_duplicates())
        proven = orders[0] if len(orders) == 1 and not table.text(layout.time).str.match(r"\d{4}").all() else None
        day_first = proven if layout.day_first is None else layout.day_first
        layout = layout.model_copy(update={"date_unit": unit, "clock": True, "day_first": day_first})
        records, pace = replace(records, time=records.time * PER_DAY[unit]), pace and pace / PER_DAY[unit]
        table.notices.append(notice("timestamps", layout.time, time_unit=unit))
    elif options.age == layout.time:
        table.refuse(table.numbers(layout.time) < 0, layout.time, "is no age. Correct it or remove the row")
    elif options.age or options.installed:
        layout = layout.model_copy(update={"clock": True})
    # Units installed at different times end more unevenly than they last; records begun in mid-life do the reverse.
    elif first.min() < 0 or np.median(first) > 2 * np.median(last - first) or _staggered(first, last):
        if guesses.reads_ages and first.min() >= 0 and key(layout.time) in map(key, ages.AGES):
            table.notices.append(notice("assumed-column", layout.time, role="holds each unit's age", option="--age"))
        else:
            layout = layout.model_copy(update={"clock": True})
            table.notices.append(notice("shared-clock", layout.time))
    if options.age and layout.clock:
        if options.age == layout.time:
            raise InputError(f"{table.source}: '{options.age}' holds dates, not ages. Did you mean --installed?")
        age_pace = ages.age_pace(records, options.age)
        layout = layout.model_copy(update={"age": options.age, "age_pace": age_pace})
        table.notices.append(notice("age-pace", options.age, pace=age_pace, time_unit=layout.time_unit))
    layout = layout.model_copy(update={"installed": options.installed})
    if pace is not None and not 0.8 < pace < 1.25:
        raise InputError(
            f"{table.source}: '{options.rul}' falls by {pace:.3g} for each 1 of '{layout.time}', so their units "
            "differ. Pass the --time column that the RUL is counted in."
        )
    if options.events is not None:
        layout = layout.model_copy(update={"log": endings.read_log(options.events, records, layout)})
    return records, layout


def _staggered(first: np.ndarray, last: np.ndarray) -> bool:
    span = last - first
    if np.median(first) <= 0.1 * np.median(span):
        return False
    # One export date for all running units also shows a clock.
    return bool(last.std() > 1.1 * span.std() or np.mean(last == last.max()) > max(0.2, 2 / len(last)))


def _lives(records: Records, layout: Layout, options: Options) -> list[LifeRows]:
    lives = endings.whole_lives(records, layout)
    records.table.notices.extend(endings.log_warnings(records, lives, layout))
    if options.rul:
        return endings.by_rul(records, lives, records.numbers(options.rul), options.rul)
    if options.event:
        flags = records.table.flags(options.event)[records.order]
        records.table.notices.extend(endings.flag_warnings(lives, flags))
        return endings.by_flags(records, lives, flags)
    if options.fails_when:
        return endings.by_threshold(records, lives, options.fails_when)
    return endings.by_flags(records, lives, np.full(len(records.order), options.all_failed))


def _limit(records: Records, layout: Layout) -> Limit | None:
    """What --fails-when says, where it is about one of the sensors."""
    if layout.fails_when is None:
        return None
    column, comparison, value = endings.parse_threshold(layout.fails_when)
    sensor = records.table.require(column)
    return Limit(sensor, value, rising=comparison.startswith(">")) if sensor in layout.sensors else None


def _with_step(records: Records, lives: list[LifeRows], layout: Layout) -> Layout:
    whole = [life for life in lives if life.failure is not None] or lives
    span = np.median([np.ptp(records.time[life.rows]) for life in whole])
    if span == 0 or np.median([life.rows.stop - life.rows.start for life in whole]) <= _DENSE:
        return layout
    step = rounded(span / _SUMMARY)
    records.table.notices.append(notice("dense-log", step=step, time_unit=layout.time_unit))
    return layout.model_copy(update={"step": step})


def _with_found_settings(fleet: Fleet, layout: Layout, notices: list[Notice]) -> tuple[Fleet, Layout]:
    found = unnamed_settings(
        fleet.take(np.flatnonzero(np.cumsum(fleet.lengths) - fleet.lengths < 20_000)).stacked("readings")
    )
    if not found:
        return fleet, layout
    settings = tuple(layout.sensors[i] for i in found)
    notices.append(notice("settings-by-behaviour", columns=list(settings)))
    sensors = tuple(name for name in layout.sensors if name not in settings)
    layout = layout.model_copy(update={"settings": settings, "sensors": sensors})
    units = [
        replace(u, readings=np.delete(u.readings, found, axis=1), settings=np.c_[u.readings[:, found], u.settings])
        for u in fleet.units
    ]
    return Fleet(units, sensors, layout.setting_names), layout


def _test(options: Options, layout: Layout, notices: list[Notice]) -> tuple[Fleet | None, np.ndarray]:
    """The test units, with nothing of their endings, and the label of each one's last row."""
    if options.test is None or options.test_rul is None:
        return None, np.empty(0)
    layout = layout.model_copy(update={"log": None})
    table = open_fleet_table(options.test, layout.unit, layout.time, options.test_rul)
    records = sort_records(table, layout)
    fleet = build_fleet(records, _aged_lives(records, layout), layout)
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
