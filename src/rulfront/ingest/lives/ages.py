"""Each life's real age: from a column of ages or of installation times, by presumption, or unknown."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.ingest import meters
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.records import LifeRows, Records, times
from rulfront.notices import notice
from rulfront.survival.lifetimes import is_incident_cohort
from rulfront.tables import dates

# Names of a time column that is a unit's own age, wherever it starts.
AGES = ("age", "age days", "age hours", "age cycles", "power on hours", "operating hours", "running hours", "run hours")
# Units age by their own meters if this share of them run this far off the fleet's pace, overall or for a while.
_UNEVEN_SHARE, _UNEVEN_PACE = 0.02, 0.1


def age_pace(records: Records, column: str, given: float | None) -> tuple[float, float | None]:
    """How much the age column grows in one unit of time, over the whole fleet.

    If units differ in that, also the fastest that a meter can run.
    """
    age = _ages(records, column)
    rows = np.flatnonzero(np.isfinite(age))
    growth, passed = np.diff(age[rows]), np.diff(records.time[rows])
    same_asset = np.diff(np.searchsorted(records.bounds, rows, side="right")) == 0
    steady = same_asset & (growth >= 0) & ~np.roll(same_asset & (growth < 0), 1)
    fastest = meters.fastest_pace(growth[steady], passed[steady])
    steady &= (growth <= 0) | (growth / fastest <= passed) | (passed == 0)
    if not (growth[steady].sum() > 0 and passed[steady].sum() > 0):
        if given:
            return given, None
        raise InputError(
            f"{records.table.source}: '{column}' does not grow along a unit's rows, so it cannot be its age at each. "
            "Give the time of installation with --installed instead."
        )
    pace = given or float(f"{growth[steady].sum() / passed[steady].sum():.3g}")
    asset = np.searchsorted(records.bounds, rows[1:][steady], side="right")
    # An age in whole years, say, ticks too seldom to give a unit a pace of its own.
    ticks = np.bincount(asset, growth[steady] > 0)
    ticking = (ticks >= 5) & (ticks >= np.bincount(asset, passed[steady] > 0) / 4)
    if not ticking.any():
        return pace, None
    by_asset = pd.Series(growth[steady] - pace * passed[steady]).groupby(asset).cumsum().groupby(asset)
    drift = (by_asset.max() - by_asset.min()).reindex(range(len(ticks))).to_numpy()
    total = np.maximum(pace * np.bincount(asset, passed[steady]), np.bincount(asset, growth[steady]))
    tick = np.median(growth[steady & (growth > 0)])
    return pace, fastest if np.mean((drift > _UNEVEN_PACE * total + tick)[ticking]) >= _UNEVEN_SHARE else None


def with_ages(records: Records, lives: list[LifeRows], layout: Layout) -> list[LifeRows]:
    """The lives with their origins as the layout describes them. One that the log began keeps that origin."""
    if layout.age:
        origins = _origins_by_age(records, lives, layout.age, layout.age_pace)
    elif layout.installed:
        origins = _origins_by_installation(records, lives, layout.installed, layout)
    elif layout.first_row == "unknown":
        origins = np.full(len(lives), np.nan)
    else:
        return lives
    aged = []
    for life, origin in zip(lives, origins.tolist(), strict=True):
        if life.logged:
            aged.append(life)
        else:
            aged.append(replace(life, age_known=False) if np.isnan(origin) else replace(life, origin=origin))
    return aged


def judge_first_rows(coverage: Coverage, lives: list[LifeRows], layout: Layout) -> Layout:
    """On a clock with no ages, decide by the failures whether units were new at their first rows."""
    first_lives = [life for life in lives if not life.logged]
    ends = [life.last if life.failure is None else life.failure for life in first_lives]
    watched = np.array(ends) - [life.origin for life in first_lives]
    failed = np.array([life.failure is not None for life in first_lives], bool)
    if not first_lives and layout.logs != ("events",):
        # Logs that reach back for all give no reason to think that a unit which they lack is new.
        return layout.but(first_row="unknown")
    if not first_lives or is_incident_cohort(watched, failed):
        if first_lives:
            coverage.tell(notice("presumed-new", layout.time))
        return layout.but(first_row="presumed new", began=coverage.first)
    return layout.but(first_row="unknown")


def doubtful_ages(lives: list[LifeRows], layout: Layout) -> np.ndarray:
    """[lives], of a whole new table: a record that was presumed to start at installation may be only its last weeks."""
    if layout.first_row != "presumed new" or not lives:
        return np.zeros(len(lives), bool)
    first, last = np.array([(life.first, life.last) for life in lives]).T
    begins, shortest = first.min(), layout.shortest_presumed
    opening = (first <= begins + shortest / 10) & (begins > layout.began + shortest / 10)
    # Some unit has to come first. It takes several together, or a fairly short record, to show that the table was cut.
    cut_short = opening & (opening.mean() >= 1 / 3) & ((opening.sum() > 1) | (last - first < 2 * shortest))
    return (cut_short | (last - first < shortest)) & ~np.array([life.logged for life in lives])


def _ages(records: Records, column: str) -> np.ndarray:
    age = records.numbers(column)
    records.refuse((age < 0) | np.isinf(age), column, "is no age. Correct it or empty it")
    return age


def _origins_by_age(records: Records, lives: list[LifeRows], column: str, pace: float) -> np.ndarray:
    """From each life's first age on record, so that later rows change nothing. NaN where it has none."""
    age, origins = _ages(records, column), np.full(len(lives), np.nan)
    for position, life in enumerate(lives):
        rows = life.rows.start + np.flatnonzero(np.isfinite(age[life.rows]))
        if life.logged or not len(rows):
            continue
        origins[position] = min(records.time[rows[0]] - age[rows[0]] / pace, records.time[life.rows.start])
    return origins


def _origins_by_installation(records: Records, lives: list[LifeRows], column: str, layout: Layout) -> np.ndarray:
    """From the first filled cell of each life. Naming the time column thus says that units are new at first."""
    table, column = records.table, records.table.require(column)
    filled = (table.text(column) != "").to_numpy()
    installed = np.full(len(table), np.nan)
    if filled.any():
        installed[filled] = times(table.keep(filled), column, layout)
    if layout.date_unit and records.time.min() > 0:
        unset = dates.are_placeholders(installed / PER_DAY[layout.date_unit])
        if unset.any():
            table.tell(notice("placeholder-dates", column, units=len(set(records.owner[unset[records.order]]))))
        installed[unset] = np.nan
    installed, origins = installed[records.order], np.full(len(lives), np.nan)
    for position, life in enumerate(lives):
        rows = life.rows.start + np.flatnonzero(np.isfinite(installed[life.rows]))
        if life.logged or not len(rows):
            continue
        origins[position] = installed[rows[0]]
        if origins[position] > records.time[life.rows.start]:
            place = table.where(records.order[rows[0]], column)
            raise InputError(f"{place}: unit {life.id} has readings from before it was installed. Check the dates.")
        changes = installed[rows] != origins[position]
        if column != table.find(layout.time) and changes.any():
            place = table.where(records.order[rows[changes.argmax()]], column)
            raise InputError(
                f"{place}: unit {life.id} is installed again here. Give each life its own id, or list the "
                "replacements in --events."
            )
    return origins
