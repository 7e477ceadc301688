"""The test units of a user's tables, with their labels and weights."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.executors import Executor
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.weights import usual_step
from rulfront.ingest.derived import (
    with_limit_signal,
    with_rule,
)
from rulfront.ingest.layout import Layout
from rulfront.ingest.lives import ages, endings
from rulfront.ingest.lives.steps import build_fleet, in_order
from rulfront.ingest.options import Options
from rulfront.ingest.parsing import Parsing
from rulfront.ingest.readings import read_readings
from rulfront.ingest.records import Records
from rulfront.notices import Notice, notice
from rulfront.tables.header import key
from rulfront.tables.read import read_table


def read_test_units(
    options: Options, layout: Layout, notices: list[Notice], executor: Executor
) -> tuple[Fleet | None, np.ndarray, np.ndarray | None]:
    """The test units, with nothing of their endings, the label of each one's last row, and each step's weight."""
    if options.test is None or options.test_rul is None:
        return None, np.empty(0), None
    if layout.component_logs or layout.alarms:
        raise InputError("--test takes one life a unit and no log, so it cannot go with --by-component or --alarms.")
    layout, column = layout.but(log=None, event=None, rul=None, status=None), options.test_rul
    if key(column) in map(key, layout.sensors):
        raise InputError(
            f"Column '{column}' holds the test labels, and cannot be a sensor too. Pass --ignore '{column}'."
        )
    with read_readings(
        options.test, Parsing(layout, also=[column, *filter(None, [options.weight])]), executor
    ) as readings:
        readings.coverage.require_columns(layout, layout.assets, readings.source)
        is_listed = not readings.coverage.has(column)
        if is_listed and not Path(column).is_file():
            raise InputError(f"{readings.source}: there is no column '{column}', and no such file. Add or rename one.")
        if options.weight and not readings.coverage.has(options.weight):
            raise InputError(f"{readings.source}: there is no column '{options.weight}'. Check --weight.")
        read = partial(_test_units, None if is_listed else column, options.weight)
        parts = list(readings.map(read, layout, readings.partitions()))
    notices.extend(readings.coverage.notices)
    fleet = in_order([part.fleet for part in parts])
    units = pd.concat([part.units for part in parts]).loc[fleet.ids]
    weights = np.concatenate(units["weights"].tolist()) if options.weight else None
    doubtful = ages.doubtful_ages(units["life"].tolist(), layout)
    fleet = fleet.but(age_known=fleet.age_known & ~doubtful)
    if not is_listed:
        return fleet, units["label"].to_numpy(), weights
    listed = read_table(column)
    if len(listed) != len(fleet) or len(listed.columns) > 1:
        raise InputError(f"{listed.source}: give one RUL a line for the {len(fleet)} test units, in order of id.")
    if not units["row"].is_monotonic_increasing:
        notices.append(notice("test-labels-by-id", listed.source))
    return fleet, listed.numbers(listed.columns[0], required=True), weights


def scores_every_row(test: Fleet, last_labels: np.ndarray, score_at: str | None, notices: list[Notice]) -> bool:
    """At the last row of a whole life, any model that says "now" is right."""
    ran_to_failure = bool(np.mean(last_labels <= usual_step(test.age, test.lengths)) > 0.5)
    if ran_to_failure and score_at != "every":
        notices.append(notice("scored-at-failure") if score_at else notice("scored-at-every-row", rows=len(test.age)))
    return score_at == "every" if score_at else ran_to_failure


class _TestUnits(NamedTuple):
    """`units` has, by id, the `life`, its first `row` in the file, its `label`, and its steps' `weights`."""

    fleet: Fleet
    units: pd.DataFrame


def _test_units(column: str | None, weight: str | None, records: Records, layout: Layout) -> _TestUnits:
    lives = ages.with_ages(records, endings.whole_lives(records, layout), layout)
    fleet = with_rule(with_limit_signal(build_fleet(records, lives, layout), layout), layout)
    is_last = np.diff(records.owner, append=-1) != 0
    units = pd.DataFrame({"life": lives, "row": records.table.rows[records.order[records.bounds[:-1]]]}, fleet.ids)
    if column is not None:
        labels = records.numbers(column)
        bad = is_last & ~(np.isfinite(labels) & (labels >= 0))
        records.refuse(bad, column, "is no RUL. Each test unit needs one, 0 or more, on its last row")
        units["label"] = labels[is_last]
    if weight is not None:
        cells = records.numbers(weight)
        records.refuse(~(np.isfinite(cells) & (cells > 0)), weight, "is not a positive weight")
        alone = layout.but(sensors=(weight,), settings=(), categories={}, peaks=(), dips=(), offsets={})
        by_step = build_fleet(records, lives, alone).readings[:, 0].astype(float)
        units["weights"] = pd.Series(np.split(by_step, fleet.firsts[1:]), fleet.ids, object)
    return _TestUnits(fleet, units)
