"""A user's tables become a data set to train on."""

from dataclasses import dataclass, replace

import numpy as np

from rulfront.errors import InputError
from rulfront.executors import THREADS, Executor
from rulfront.fleet.cap import default_cap
from rulfront.fleet.fleet import Fleet, Limit
from rulfront.fleet.problem import Problem
from rulfront.fleet.protocol import Protocol, scored_steps
from rulfront.ingest.as_of import Moment, on_layouts_clock
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.derived import (
    infer_limit_signal,
    infer_rule_signal,
    with_all_extremes,
    with_limit_signal,
    with_rule,
    with_telling_extremes,
)
from rulfront.ingest.doubts.fleet import doubts_about
from rulfront.ingest.doubts.readings import Stillness, error_codes, failed_look_more_worn
from rulfront.ingest.doubts.renewals import words_that_renew
from rulfront.ingest.inference.description import infer, with_first_row, with_found_settings, with_step
from rulfront.ingest.inference.excerpt import excerpt_of
from rulfront.ingest.inference.roles import describe
from rulfront.ingest.layout import LIMIT_SIGNAL, RULE_SIGNAL, Layout
from rulfront.ingest.lives import ages, crossings, endings
from rulfront.ingest.lives.cutting import ended_lives, without_faulty_rows
from rulfront.ingest.lives.restarts import check_restarts
from rulfront.ingest.lives.steps import build_fleet, in_order
from rulfront.ingest.lives.timeline import timelines
from rulfront.ingest.logs.alarms import infer_alarm_signals, read_alarms, with_alarms
from rulfront.ingest.logs.events import infer_logs
from rulfront.ingest.options import Options
from rulfront.ingest.parsing import Parsing
from rulfront.ingest.readings import Readings, read_readings, timeline_signals
from rulfront.ingest.records import LifeRows, Records
from rulfront.ingest.rules import Threshold, parse_limit
from rulfront.ingest.tags import signal_names
from rulfront.ingest.test_units import read_test_units, scores_every_row
from rulfront.ingest.units import FILE_NAME, RESTARTS
from rulfront.metrics import Scale, nasa_constants
from rulfront.notices import ask, asking_first, is_confirmed, notice, superseded
from rulfront.tables.read import TableLike, table_name

# Each one's length, and whether both its ends were seen.
_Outages = list[tuple[float, bool]]


def read_dataset(
    source: TableLike, options: Options, as_of: Moment | None = None, executor: Executor = THREADS
) -> Dataset:
    if (options.test is None) != (options.test_rul is None):
        raise InputError("--test FILE and --test-rul COL go together: give both or neither.")
    if options.test is None and (options.weight or options.score_at):
        raise InputError("--weight and --score-at say how test units are scored. Give them with --test.")
    excerpt = excerpt_of(source, options, as_of)
    with asking_first(excerpt.table.notices, options.confirm):
        inferred = infer(excerpt, options, needs_calendar=as_of is not None)
    layout, table = inferred.layout, inferred.records.table
    names = signal_names(table, layout.tag, layout.value)
    limited = list(map(names.require, layout.limit_signals))
    cut = None if as_of is None else on_layouts_clock(as_of, layout.but(day_first=options.day_first), table.source)

    with read_readings(excerpt.whole or source, Parsing(layout, cut), executor) as readings:
        coverage = readings.coverage
        coverage.notices[:] = superseded(table.notices, coverage.notices)
        if options.unit is None and layout.unit in (FILE_NAME, RESTARTS):
            code, subject = (
                ("unit-by-file", table.source) if layout.unit == FILE_NAME else ("unit-by-restarts", layout.time)
            )
            coverage.tell(notice(code, subject, count=len(coverage.assets)))
        with asking_first(coverage.notices, layout.confirmed):
            train, layout, outages = _settled_fleet(readings, layout, inferred.options)
    # The rest of the description can be inferred only from the fleet itself.
    notices, trusted = coverage.notices, tuple(map(names.require, options.trust))
    layout = layout.but(trusted=trusted)
    doubts = doubts_about(train, coverage, layout)
    # For alerts, a renamed unit only learns its normal again, and a shift of the whole fleet cancels out.
    notices += [doubt for doubt in doubts if doubt.code == "error-code" or not options.for_alerts]
    if layout.step:
        sample = table.spread()
        notices += error_codes(
            ((name, sample.readings(name)) for name in layout.table_sensors if sample.find(name)), trusted
        )
    if failed_look_more_worn(train):
        notices[:] = [notice("flag-by-name", one.subject) if one.code == "event-inverted" else one for one in notices]
    if options.settings is None and options.sensors is None and not layout.settings and not options.for_alerts:
        train, layout = with_found_settings(train, layout, notices)
    if options.alarms is not None:
        alarms = read_alarms(options.alarms, coverage, layout)
        layout = infer_alarm_signals(alarms, train, layout, options.alarm_window)
        train = with_alarms(train, alarms, layout)
        spans = {"window": layout.alarm_window, "time_unit": layout.time_unit}
        notices.append(notice("alarms-counted", signals=len(layout.alarms), **spans))
    layout = infer_rule_signal(options.rule, infer_limit_signal(layout), notices)
    train = with_rule(with_limit_signal(train, layout), layout)
    train = train.but(limit=_limit(limited, layout))
    protocol = Protocol(nasa=nasa_constants(options.nasa) if options.nasa else None, weight=options.weight)
    protocol, scale = protocol.with_cap(options.cap, Scale(default_cap(train)), train)
    if layout.first_row == "presumed new":
        layout = layout.but(shortest_presumed=scale.cap / 2)

    test, labels, weights = read_test_units(options, layout, notices, executor)
    problem = Problem(train, scale)
    if test is not None:
        protocol = replace(protocol, every_row=scores_every_row(test, labels, options.score_at, notices))
        steps, labels = scored_steps(test, labels, every_row=protocol.every_row)
        problem = Problem(train, scale, test, steps)
    ask(notices, layout.confirmed)
    notices[:] = [found for found in notices if not is_confirmed(found, layout.confirmed)]
    return Dataset(
        table_name(source),
        problem,
        layout,
        labels,
        rows=int(coverage.spans["rows"].sum()),
        noticed=tuple(notices),
        outages=outages,
        trusted=(*trusted, *limited, LIMIT_SIGNAL, RULE_SIGNAL),
        description=describe(source, options, inferred, layout, options.cap or scale.cap, notices),
        protocol=protocol,
        row_weights=weights,
    )


def _settled_fleet(readings: Readings, layout: Layout, options: Options) -> tuple[Fleet, Layout, _Outages]:
    """Where the readings answer what the words leave open, the fleet is made again with that answer."""
    coverage, told = readings.coverage, list(readings.coverage.notices)
    described = infer_logs(coverage, layout, options)
    found = _training_fleet(readings, described, options)
    if renewing := words_that_renew(coverage.notices, found[0]):
        coverage.notices[:] = [*told, notice("words-renew", words=renewing)]
        layout = layout.but(event_words=layout.event_words | dict.fromkeys(renewing, "replacement"))
        described = infer_logs(coverage, layout, options)
        found = _training_fleet(readings, described, options)

    still = None if "looks-idle" in options.confirm or options.for_alerts else Stillness.of(*found[:2])
    if still and (settled := still.settled(found[0], described)):
        coverage.tell(notice("still-rows", sensors=still.sensors, rows=len(still.steps), rule=still.rule))
        return _training_fleet(readings, settled, options)
    coverage.notices.extend([still.question()] if still else [])
    return found


@dataclass(frozen=True)
class _Lives:
    """A partition's lives as the logs cut them, and with their endings. `times` counts each one's distinct times."""

    whole: list[LifeRows]
    ended: list[LifeRows]
    times: list[int]
    outages: _Outages


def _training_fleet(readings: Readings, layout: Layout, options: Options) -> tuple[Fleet, Layout, _Outages]:
    """Two passes: the lives settle what a first row means and how rows are averaged, and then the steps are made."""
    coverage, partitions = readings.coverage, readings.partitions()
    found = list(readings.map(_lives, layout, partitions, signals=timeline_signals(layout)))
    lives = [life for part in found for life in part.ended]
    if not lives:
        if layout.fails_when:
            raise InputError(f"{readings.source}: every unit starts with {layout.fails_when}. Check --fails-when.")
        raise InputError(f"{readings.source}: no unit is running on any row. Check --running-when and --broken-when.")
    coverage.notices[:] = crossings.worth_telling(coverage.notices, lives)
    for warning in endings.log_warnings(coverage, [life for part in found for life in part.whole], layout):
        coverage.tell(warning)
    layout = with_first_row(coverage, lives, layout, options)
    times = np.array([count for part in found for count in part.times])
    layout = with_step(coverage, lives, times, layout, options)
    layout = with_all_extremes(layout, layout.step * times.sum() / (sum(life.last - life.first for life in lives) or 1))
    fleets = readings.map(_steps, layout, partitions, [part.ended for part in found])
    train, layout = with_telling_extremes(in_order([fleet for fleet in fleets if fleet is not None]), layout)
    return train, layout, [outage for part in found for outage in part.outages]


def _lives(records: Records, layout: Layout) -> _Lives:
    records = without_faulty_rows(records, layout)
    whole, outages = list[LifeRows](), _Outages()
    for timeline in timelines(records, layout):
        whole += endings.lives_of(timeline, records, layout)
        outages += timeline.outages(*records.time[[timeline.rows.start, timeline.rows.stop - 1]].tolist())
    ended = ended_lives(records, whole, layout)
    times = [int(np.count_nonzero(np.diff(records.time[life.rows]))) + 1 for life in ended]
    return _Lives(whole, ended, times, outages)


def _steps(records: Records, layout: Layout, lives: list[LifeRows]) -> Fleet | None:
    records = without_faulty_rows(records, layout)
    check_restarts(records, lives, layout)
    return build_fleet(records, ages.with_ages(records, lives, layout), layout) if lives else None


def _limit(signals: list[str], layout: Layout) -> Limit | None:
    """What --fails-when says, where it is about the sensors."""
    if layout.has_limit_signal:
        return Limit(LIMIT_SIGNAL, 1.0, rising=True)
    threshold = layout.fails_when and parse_limit(layout.fails_when)
    if not isinstance(threshold, Threshold) or (signal := signals[0]) not in layout.sensors:
        return None
    return Limit(signal, threshold.limit - layout.offsets.get(signal, 0), threshold.rising)
