"""From the rows of each life to a fleet."""

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet
from rulfront.ingest.ids import natural
from rulfront.ingest.layout import COMPONENT, Layout
from rulfront.ingest.lives.repeats import Repeats
from rulfront.ingest.lives.wear import Wear
from rulfront.ingest.records import LifeRows, Records, level_codes
from rulfront.notices import notice

MAX_STEPS = 100_000
# Readings beyond this are taken for infinite.
_WILDEST = 1e18
# A tag may come this share of a step early, and still join the row that it was meant for.
_EARLY = 0.1


def build_fleet(records: Records, lives: list[LifeRows], layout: Layout) -> Fleet:
    """Gather each life's rows, averaging those that share a time or a step. Its sensors end with the extremes."""
    lengths = np.array([life.rows.stop - life.rows.start for life in lives])
    owner, starts = np.repeat(np.arange(len(lives)), lengths), np.cumsum(lengths) - lengths
    rows = np.arange(len(owner)) + np.repeat([life.rows.start for life in lives] - starts, lengths)
    origins, failures = np.array([(life.origin, life.failure) for life in lives], float).T
    paused, failure_ages = np.empty((len(rows), 0)), failures - origins
    if wear := Wear.of(records, layout):
        paused = (wear.paused[rows] - wear.paused[rows[starts]][owner])[:, None]
        failure_ages -= np.array(list(map(wear.at_failure, lives)))
        # A life that is listed although it never ran keeps its first row.
        kept = wear.running[rows]
        kept[starts] |= np.bincount(owner, kept) == 0
        rows, owner, paused = rows[kept], owner[kept], paused[kept]
        starts = np.searchsorted(owner, np.arange(len(lives)))
    age = np.maximum(records.time[rows] - origins[owner] - paused.sum(axis=1), 0)
    firsts = _first_rows(age, age[starts][owner], owner, layout, long=records.tags is not None)
    bounds = np.searchsorted(owner[firsts], np.arange(len(lives) + 1))
    names = [*layout.setting_names, *layout.table_sensors]
    if np.diff(bounds).max() > MAX_STEPS:
        raise InputError(
            f"{records.table.source}: this is over the limit of {MAX_STEPS:,} steps a unit. "
            f"The longest is unit {lives[np.diff(bounds).argmax()].id}. Check --unit, or summarise."
        )

    # Filled a column at a time.
    values = np.full((len(names) + len(layout.extremes), len(firsts)), np.nan, np.float32).T
    repeats = Repeats(records, rows, [owner], layout, none=records.tags is not None)
    for position, name in enumerate(names):
        if layout.component_logs and name.startswith(f"{COMPONENT}="):
            values[:, position] = np.array([name == f"{COMPONENT}={life.component}" for life in lives])[owner[firsts]]
        elif records.tag(name) is None:
            column = repeats.resolved(_channel(records, layout, name).take(rows))
            values[:, position] = means = _means(column, firsts)
            for extreme, place in _extremes_of(name, layout):
                values[:, place] = np.abs(extreme.reduceat(column, firsts) - means)
    repeats.report()
    if records.tags:
        _spread_tags(records, rows, firsts, layout, values)

    lasts, split = np.append(firsts[1:], len(age)) - 1, len(layout.setting_names)
    age = age[lasts]
    return Fleet.from_columns(
        sensors=(*layout.table_sensors, *layout.extremes),
        settings=layout.setting_names,
        age=age,
        pauses=paused[lasts],
        readings=np.ascontiguousarray(values[:, split:]),
        setting_values=np.ascontiguousarray(values[:, :split]),
        offsets=bounds,
        ids=np.array([life.id for life in lives], object),
        assets=np.array([life.asset for life in lives], object),
        components=np.array([life.component for life in lives], object),
        origins=origins.copy(),
        age_known=np.array([life.age_known for life in lives]),
        failure_ages=np.maximum(failure_ages, age[bounds[1:] - 1]),
    )


def in_order(parts: list[Fleet]) -> Fleet:
    """Of their assets, so that no result depends on the partitions."""
    fleet = Fleet.concatenate(parts)
    parts.clear()
    order = sorted(range(len(fleet)), key=lambda life: natural(fleet.assets[life]))
    return fleet if order == sorted(order) else fleet.take(order)


def step_numbers(elapsed: np.ndarray, step: float) -> np.ndarray:
    # The nudge keeps a row that lies on a boundary from changing steps with rounding.
    return np.floor(elapsed / step + 1e-6)


def _first_rows(age: np.ndarray, entry: np.ndarray, owner: np.ndarray, layout: Layout, *, long: bool) -> np.ndarray:
    """The positions at which a new step begins."""
    step = age
    if layout.step:
        step = step_numbers(age - entry, layout.step)
    elif long and layout.tag_step:
        step = np.floor((age - entry) / layout.tag_step + _EARLY)
    return np.flatnonzero(np.append(True, (np.diff(step) != 0) | (np.diff(owner) != 0)))


def _channel(records: Records, layout: Layout, name: str) -> np.ndarray:
    if name not in (*layout.sensors, *layout.settings):
        column, level = next((c, v) for c, values in layout.categories.items() for v in values if f"{c}={v}" == name)
        codes, levels = level_codes(records.table, records.table.require(column))
        return np.where(codes < 0, np.nan, codes == (levels.index(level) if level in levels else -2))[records.order]
    values = _finite(records, records.numbers(name, readings=True), name)
    return values - layout.offsets[name] if name in layout.offsets else values


def _finite(records: Records, values: np.ndarray, column: str | None) -> np.ndarray:
    wild = (values > _WILDEST) | (values < -_WILDEST)
    if not wild.any():
        return values
    place = records.table.where(records.order[wild.argmax()], column)
    records.table.notices.append(notice("infinite-readings", place, readings=int(wild.sum())))
    return np.where(wild, np.nan, values)


def _spread_tags(records: Records, rows: np.ndarray, firsts: np.ndarray, layout: Layout, values: np.ndarray) -> None:
    """Write each tag's mean at each step into its column of `values`, in one pass however many tags there are."""
    assert records.tags is not None
    tags, readings = records.tags, _finite(records, records.tags.value, layout.value)
    # Rows of one asset and time lie together, so such a moment's number and the tag's make a key.
    moment = np.cumsum(np.append(0, (np.diff(records.time) != 0) | (np.diff(records.owner) != 0)))
    keys = moment * len(tags.names) + tags.code
    if not np.diff(np.sort(keys, kind="stable")).all():
        by_tag = np.argsort(tags.code, kind="stable")
        repeats = Repeats(records, by_tag, [tags.code[by_tag], records.owner[by_tag]], layout)
        readings = repeats.resolved(readings[by_tag])[np.argsort(by_tag)]
        repeats.report()

    column_of = np.full(len(tags.names), -1)
    names = [*layout.setting_names, *layout.table_sensors]
    for position, name in enumerate(names):
        if (tag := tags.position(name)) is not None:
            column_of[tag] = position
    offsets = np.array([layout.offsets.get(name, 0.0) for name in names])
    step = np.repeat(np.arange(len(firsts)), np.diff(np.append(firsts, len(rows))))
    column, readings = column_of[tags.code[rows]], readings[rows]
    used = (column >= 0) & ~np.isnan(readings)
    cell, distinct = pd.factorize((step * values.shape[1] + column)[used])
    means = np.bincount(cell, readings[used]) / np.bincount(cell)
    steps, columns = np.divmod(distinct, values.shape[1])
    values[steps, columns] = means - offsets[columns]
    for extreme in (np.fmax, np.fmin) if layout.extremes else ():
        place_of = np.array([dict(_extremes_of(name, layout)).get(extreme, -1) for name in names])[columns]
        furthest = means.copy()
        extreme.at(furthest, cell, readings[used])
        values[steps[place_of >= 0], place_of[place_of >= 0]] = np.abs(furthest - means)[place_of >= 0]


def _extremes_of(name: str, layout: Layout) -> list[tuple[np.ufunc, int]]:
    """Those that are kept of this sensor, each with its place after the settings and the table's sensors."""
    kept = [*((np.fmax, sensor) for sensor in layout.peaks), *((np.fmin, sensor) for sensor in layout.dips)]
    first = len(layout.setting_names) + len(layout.table_sensors)
    return [(extreme, first + position) for position, (extreme, sensor) in enumerate(kept) if sensor == name]


def _means(column: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    if len(firsts) == len(column):
        return column
    present = ~np.isnan(column)
    counts = np.add.reduceat(present.astype(int), firsts)
    return np.where(counts > 0, np.add.reduceat(np.where(present, column, 0), firsts) / np.maximum(counts, 1), np.nan)
