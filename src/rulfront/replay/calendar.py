"""The dates of a replay, and the refusals where a table cannot be replayed from the one asked for."""

import math
import re
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from rulfront.errors import InputError
from rulfront.executors import Executor
from rulfront.fleet.cap import rounded
from rulfront.fleet.splitters import FEWEST_FAILURES, failing_assets
from rulfront.fleet.weights import usual_step
from rulfront.ingest.as_of import Moment, NoCalendar, NothingYet
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.from_table import read_dataset
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.options import Options
from rulfront.tables.read import TableLike, source_name

_MOST_LISTS = 2000


def first_training_set(table: TableLike, options: Options, start: Moment, executor: Executor) -> Dataset:
    """The fleet as it was known at the start. The whole table is looked at only for a refusal, or its time unit."""
    read = partial(read_dataset, table, executor=executor)
    try:
        dataset = read(options, start)
        if dataset.layout.date_unit not in (None, "days") and options.time_unit is None:
            # A short past would be counted in hours, and the user's spans are in the unit that `check` shows.
            unit: Any = read(options).layout.date_unit
            dataset = read(replace(options, time_unit=unit), start)
        if (failures := failing_assets(dataset.train)) >= FEWEST_FAILURES:
            return dataset
    except NothingYet:
        failures = 0
    except InputError:
        if not (layout := read(options).layout).clock:
            raise NoCalendar(source_name(table), layout.time) from None
        raise
    whole = read(options)
    if not whole.layout.clock:
        raise NoCalendar(source_name(table), whole.layout.time)
    raise InputError(
        f"By {start}, {failures} of the assets had failed, and a model needs {FEWEST_FAILURES}. {_earliest(whole)}"
    )


def _earliest(whole: Dataset) -> str:
    firsts: dict[str, float] = {}
    for unit, origin in zip(whole.train.units, whole.train.last_origins.tolist(), strict=True):
        if unit.failed:
            firsts.setdefault(unit.asset or unit.id, origin + unit.end)
    if len(firsts) < FEWEST_FAILURES:
        return f"The whole table has only {len(firsts)}, so no date will do. Check how the end of life is described."
    time, layout = sorted(firsts.values())[FEWEST_FAILURES - 1], whole.layout
    if layout.date_unit in ("days", "weeks"):
        day = PER_DAY[layout.date_unit]
        time = math.ceil(time / day - 1e-7) * day
    return f"The earliest date that would do is --from '{label(time, layout)}'. A later one gives a better model."


def usual_interval(dataset: Dataset, horizon: float) -> float:
    """A week, or a quarter of the horizon on a clock that counts; but at most the horizon, and at least a step."""
    layout, fleet = dataset.layout, dataset.train
    usual = 7 * PER_DAY[layout.date_unit] if layout.date_unit else horizon / 4
    if not layout.date_unit or usual > horizon:
        usual = max(math.floor(horizon / 4), 1) if horizon >= 1 else rounded(max(horizon, 1e-9))
    return max(usual, float(f"{usual_step(fleet.age, fleet.lengths):.6g}"))


def list_dates(start: float, end: float, every: float, layout: Layout) -> np.ndarray:
    """Each lies before the end, so that something follows it."""
    count = math.ceil((end - start) / every - 1e-7)
    if count < 2:
        raise InputError(
            f"The readings end at {label(end, layout)}, which leaves no room for two lists, {every:g} "
            f"{layout.time_unit} apart. Give an earlier --from, or a shorter --every."
        )
    if count > _MOST_LISTS:
        raise InputError(f"That makes {count:,} lists, over the limit of {_MOST_LISTS:,}. Give a longer --every.")
    return start + every * np.arange(count)


def training_dates(dates: np.ndarray, retrain: float | None) -> list[float]:
    """The first date, and each that lies at least `retrain` after the last training."""
    chosen = [float(dates[0])]
    for date in dates.tolist():
        if retrain is not None and date - chosen[-1] >= retrain * (1 - 1e-7):
            chosen.append(date)
    return chosen


def label(time: float, layout: Layout) -> str:
    """As --as-of takes it."""
    shown = layout.shown_time(np.array([time]))[0]
    return str(shown) if layout.date_unit else f"{shown:.15g}"


def file_label(time: float, layout: Layout) -> str:
    return re.sub(r"[^\w.-]+", "-", label(time, layout))
