"""Infer a description of a fleet's tables. This is the only step that guesses, and it says what it guessed."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.fleet.cap import rounded
from rulfront.fleet.conditions import spaced, unnamed_settings
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.problem import MAX_STEPS
from rulfront.ingest import words
from rulfront.ingest.as_of import NoCalendar
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.doubts.names import renamed_columns
from rulfront.ingest.inference.clock import infer_clock, with_order, with_zone
from rulfront.ingest.inference.columns import infer_columns
from rulfront.ingest.inference.excerpt import Excerpt, as_given
from rulfront.ingest.inference.flags import check_status, infer_event_marks
from rulfront.ingest.inference.shapes import check_shape
from rulfront.ingest.layout import Layout
from rulfront.ingest.lives import ages
from rulfront.ingest.logs.assets import read_assets, with_assets
from rulfront.ingest.options import Options
from rulfront.ingest.records import LifeRows, Records, sort_records, times
from rulfront.ingest.rules import Threshold, parse_limit
from rulfront.ingest.tags import infer_tag_columns, infer_tag_step
from rulfront.notices import Notice, notice

# A log with more rows a life than the first figure is averaged down to about the second.
_DENSE, _SUMMARY = 2000, 400
_DENSE_FOR_ALERTS, _SUMMARY_FOR_ALERTS = 50_000, 10_000
# Single precision keeps about seven digits, so it would blur a signal whose level is this many times its sd.
_FAR_FROM_ZERO = 3e5
# A fleet with more steps or readings than training can take is averaged down to this share of that.
MAX_CELLS, _ROOM = 500_000_000, 0.25


@dataclass(frozen=True)
class Inferred:
    """The layout as far as an excerpt shows it, the options with the table's own names, and the excerpt's records."""

    layout: Layout
    options: Options
    records: Records


def infer(excerpt: Excerpt, options: Options, *, needs_calendar: bool) -> Inferred:
    table, unit = excerpt.table, excerpt.unit
    own_columns, assets = table.columns, {}
    options = infer_tag_columns(table, replace(options, unit=unit))
    if options.assets is not None:
        assets = read_assets(options.assets, as_given(options).but(unit=unit), table.notices)
    table = with_assets(table, unit, assets)
    options, layout = infer_columns(table, options, [name for name in table.columns if name not in own_columns])

    table = replace(table, measures=layout.measures)
    layout = with_order(table, with_zone(table, layout, options), options)
    table.notices.extend(renamed_columns(table, layout))

    records = sort_records(table, times(table, layout.time, layout, [layout.unit, layout.tag]), layout)
    check_shape(records, layout, [table.find(name) for name in options.ignore])
    for signal in layout.running_signals:
        if not (records.has(signal) or records.has(signal.partition("=")[0])):
            raise InputError(f"--running-when uses '{signal.partition('=')[0]}', which is no column or tag. Check it.")
    records, layout = infer_clock(records, layout, options)
    if needs_calendar and not layout.clock:
        raise NoCalendar(table.source, layout.time)
    event_words = words.given_words(options.event_words)
    if layout.event and records.tag(layout.event) is None:
        event_words |= words.flag_words(table, layout.event, event_words)
    layout = layout.but(assets=assets, event_words=event_words, joins_times_of_day=True)
    layout = layout.but(event_marks=infer_event_marks(records, layout, options))
    check_status(records, layout, options, is_whole=excerpt.whole is not None and not needs_calendar)
    layout = _with_first_readings(records, layout)
    return Inferred(_with_offsets(records, _with_tag_step(records, layout, options)), options, records)


def with_first_row(coverage: Coverage, lives: list[LifeRows], layout: Layout, options: Options) -> Layout:
    if layout.installed == layout.time:
        # That holds for this table. Another may be only an extract.
        return layout.but(first_row="presumed new", began=coverage.first)
    if not layout.clock or layout.age or layout.installed:
        return layout
    if options.first_row:
        return layout.but(first_row=options.first_row, began=coverage.first * (options.first_row == "presumed new"))
    return ages.judge_first_rows(coverage, lives, layout)


def with_step(coverage: Coverage, lives: list[LifeRows], times: np.ndarray, layout: Layout, options: Options) -> Layout:
    """With the span over which rows are averaged. `times` [lives] counts each one's distinct times."""
    spans = np.array([life.last - life.first for life in lives])
    failed = np.array([life.failure is not None for life in lives])
    most = min(MAX_STEPS, MAX_CELLS // (len(layout.setting_names) + len(layout.sensors)))

    def steps_at(step: float) -> np.ndarray:
        return np.minimum(times, spans / step + 1) if step else times

    step = options.step
    if step is None:
        typical = failed if failed.any() else ~failed
        span, steps = np.median(spans[typical]), np.median(times[typical])
        dense, summary = (_DENSE_FOR_ALERTS, _SUMMARY_FOR_ALERTS) if options.for_alerts else (_DENSE, _SUMMARY)
        is_dense = span > 0 and (min(steps, span / layout.tag_step) if layout.tag_step else steps) > dense
        step = rounded(span / summary) if is_dense else 0.0
        if steps_at(step or layout.tag_step).sum() > most:
            step = rounded(spans.sum() / (_ROOM * most))
        if step:
            coverage.tell(notice("dense-log", step=step, time_unit=layout.time_unit))
    if steps_at(step or layout.tag_step).sum() > most:
        raise InputError(f"The steps are over the limit of {most:,} for these columns. Give a longer `step`, or none.")
    return layout.but(step=step)


def _with_first_readings(records: Records, layout: Layout) -> Layout:
    """Several limits are compared by the share of the way to each."""
    if not layout.fails_when or isinstance(parse_limit(layout.fails_when), Threshold):
        return layout
    firsts = {
        name: pd.Series(records.numbers(name, readings=True)).groupby(records.owner).first()
        for name in layout.limit_signals
    }
    return layout.but(when_new={name: float(np.nan_to_num(values.median())) for name, values in firsts.items()})


def _with_tag_step(records: Records, layout: Layout, options: Options) -> Layout:
    if not records.tags:
        return layout
    if options.tag_step is not None:
        return layout.but(tag_step=options.tag_step)
    if step := infer_tag_step(records.tags, records.time, records.owner):
        records.table.tell(notice("tags-aligned", step=step, time_unit=layout.time_unit))
    return layout.but(tag_step=step)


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
    found = unnamed_settings(fleet.readings[:, : len(layout.table_sensors)])
    if not found:
        return fleet, layout
    settings = tuple(layout.sensors[i] for i in found)
    notices.append(notice("settings-by-behaviour", columns=list(settings)))
    sensors = tuple(name for name in layout.sensors if name not in settings)
    layout = layout.but(settings=settings, sensors=sensors)
    return fleet.with_channels(sensors, layout.setting_names), layout
