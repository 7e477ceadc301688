"""Infer a description of a fleet's tables. This is the only step that guesses, and it says what it guessed."""

from dataclasses import dataclass, replace

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.cap import rounded
from rulfront.fleet.conditions import spaced, unnamed_settings
from rulfront.fleet.fleet import Fleet
from rulfront.ingest import words
from rulfront.ingest.as_of import Moment, known_by
from rulfront.ingest.inference.clock import infer_clock
from rulfront.ingest.inference.columns import infer_columns, time_column
from rulfront.ingest.inference.shapes import check_shape
from rulfront.ingest.layout import Layout
from rulfront.ingest.lives import ages
from rulfront.ingest.lives.cutting import ended_lives
from rulfront.ingest.logs.assets import read_assets, with_assets
from rulfront.ingest.logs.events import infer_logs
from rulfront.ingest.options import Options
from rulfront.ingest.records import LifeRows, Records, sort_records
from rulfront.ingest.tags import infer_tag_columns, infer_tag_step
from rulfront.ingest.units import infer_unit, open_readings, with_unit_column
from rulfront.notices import Notice, notice
from rulfront.tables.read import TableLike
from rulfront.tables.table import Table
from rulfront.tables.time_of_day import with_times_of_day

# A log with more rows a life than the first figure is averaged down to about the second.
_DENSE, _SUMMARY = 2000, 400
# Single precision keeps about seven digits, so it would blur a signal whose level is this many times its sd.
_FAR_FROM_ZERO = 3e5
_DECIMALS = {"point": ".", "comma": ","}


@dataclass(frozen=True)
class Inferred:
    """The layout, the options with the table's own names, and the records and lives that were read on the way."""

    layout: Layout
    options: Options
    records: Records
    lives: list[LifeRows]


def infer(source: TableLike, options: Options, as_of: Moment | None = None) -> Inferred:
    table, cut = open_described(source, options), None
    table = with_times_of_day(table)
    unit = options.unit or infer_unit(table, options.time)
    table = with_unit_column(table, unit, options.time)
    unit, own_columns = table.require(unit), table.columns
    if as_of is not None:
        time, dated = time_column(table, options, [])
        table, cut = known_by(table, unit, time, as_of, dated=dated, day_first=options.day_first)
    options = infer_tag_columns(table, replace(options, unit=unit))
    assets = {} if options.assets is None else read_assets(options.assets, table, unit, options.day_first)
    table = with_assets(table, unit, assets)
    options, layout = infer_columns(table, options, [name for name in table.columns if name not in own_columns])

    layout = layout.but(joins_times_of_day=True)
    records = sort_records(table, layout)
    check_shape(records, layout)
    records, layout = infer_clock(records, layout, options)
    records = cut.applied(records, layout) if cut else records
    layout = layout.but(assets=assets, event_words=words.given_words(options.event_words))
    if layout.event and records.tag(layout.event) is None:
        layout = layout.but(event_words=layout.event_words | words.flag_words(table, layout.event, layout.event_words))
    layout = infer_logs(records, layout, options)
    records, lives = ended_lives(records, layout)
    layout = _with_steps(records, lives, _with_first_row(records, lives, layout, options), options)
    return Inferred(_with_offsets(records, layout), options, records, lives)


def open_described(source: TableLike, options: Options) -> Table:
    expected = options.unit, options.time, options.event, options.rul, options.age, options.tag, options.value
    return open_readings(source, expected, options.missing, _DECIMALS.get(options.decimal or ""))


def _with_first_row(records: Records, lives: list[LifeRows], layout: Layout, options: Options) -> Layout:
    if layout.installed == layout.time:
        # That holds for this table. Another may be only an extract.
        return layout.but(first_row="presumed new", began=float(records.time.min()))
    if not (layout.clock) or layout.age or layout.installed:
        return layout
    if options.first_row:
        return layout.but(
            first_row=options.first_row, began=float(records.time.min()) * (options.first_row == "presumed new")
        )
    return ages.judge_first_rows(records, lives, layout)


def _with_steps(records: Records, lives: list[LifeRows], layout: Layout, options: Options) -> Layout:
    """With the spans over which rows are averaged."""
    notices = records.table.notices
    if records.tags:
        step = (
            infer_tag_step(records.tags, records.time, records.owner) if options.tag_step is None else options.tag_step
        )
        layout = layout.but(tag_step=step)
        if step and options.tag_step is None:
            notices.append(notice("tags-aligned", step=step, time_unit=layout.time_unit))
    if options.step is not None:
        return layout.but(step=options.step)
    whole = [life for life in lives if life.failure is not None] or lives
    span = np.median([np.ptp(records.time[life.rows]) for life in whole])
    steps = np.median([np.count_nonzero(np.diff(records.time[life.rows])) + 1 for life in whole])
    if span == 0 or (min(steps, span / layout.tag_step) if layout.tag_step else steps) <= _DENSE:
        return layout
    notices.append(notice("dense-log", step=rounded(span / _SUMMARY), time_unit=layout.time_unit))
    return layout.but(step=rounded(span / _SUMMARY))


def _with_offsets(records: Records, layout: Layout) -> Layout:
    sample, offsets = records.table.spread(), {}
    for name in (*layout.settings, *layout.sensors):
        if records.tags and (tag := records.tag(name)) is not None:
            values = spaced(records.tags.value[records.tags.code == tag])
        else:
            try:
                values = sample.readings(name)
            except InputError:
                # Reading the whole column will name its first bad cell.
                continue
        values = values[np.isfinite(values)]
        if len(values) and 0 < _FAR_FROM_ZERO * np.subtract(*np.quantile(values, [0.9, 0.1])) / 2.5 < abs(
            values.mean()
        ):
            # A round number, so that the rows sampled do not matter.
            offsets[name] = float(np.round(np.median(values), -int(np.log10(100 * values.std()) // 1)))
    if offsets:
        records.table.notices.append(notice("offsets", columns=list(offsets)))
    return layout.but(offsets=offsets)


def with_found_settings(fleet: Fleet, layout: Layout, notices: list[Notice]) -> tuple[Fleet, Layout]:
    """With the sensors that behave like operating settings moved among the settings."""
    found = unnamed_settings(fleet.take(np.flatnonzero(fleet.firsts < 20_000)).readings)
    if not found:
        return fleet, layout
    settings = tuple(layout.sensors[i] for i in found)
    notices.append(notice("settings-by-behaviour", columns=list(settings)))
    sensors = tuple(name for name in layout.sensors if name not in settings)
    layout = layout.but(settings=settings, sensors=sensors)
    units = [
        replace(u, readings=np.delete(u.readings, found, axis=1), settings=np.c_[u.readings[:, found], u.settings])
        for u in fleet.units
    ]
    return Fleet(units, sensors, layout.setting_names), layout
