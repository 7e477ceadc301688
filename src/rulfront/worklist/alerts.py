"""Warnings, by unit, that its readings are unlike those the model learned from."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rulfront.features.scan import Scan
from rulfront.features.usual import Usual
from rulfront.fleet.fleet import Fleet, life_groups
from rulfront.fleet.histories import LATE_START
from rulfront.ingest.current import Current
from rulfront.metrics import Scale
from rulfront.phrases import listing
from rulfront.worklist.model.file import Card, LoadedModel

_OUTSIDE = "far outside training (other units of measure?)"
_RECENT_ROWS = 10
_SHORT_CYCLES = 20
_BEYOND_SEEN, _BEYOND_RANGE = 1.5, 0.25
# In shares of the cap.
_LONG_UNREAD = 0.25
# A feed is quiet after this share of the cap, kept within these numbers of usual steps.
_QUIET_SHARE, _QUIET_STEPS = 0.05, (3, 10)
# And long silent after this many times that.
_LONG_SILENT = 5


def last_seen(fleet: Fleet, current: Current) -> np.ndarray:
    """[units]: the time of each one's last row, even if it stood idle on that."""
    read_at = fleet.times(fleet.lasts)
    return np.array([current.last_seen[name] for name in fleet.ids]) if current.last_seen else read_at


def silences(fleet: Fleet, current: Current) -> np.ndarray:
    """[units]: the time from each one's last row to the date, or else to the latest row of all."""
    seen_at = last_seen(fleet, current)
    return np.maximum((seen_at.max() if current.as_of is None else current.as_of) - seen_at, 0)


def quiet_after(card: Card) -> float:
    fewest, most = _QUIET_STEPS
    return float(np.clip(_QUIET_SHARE * card.cap, fewest * card.usual_step, most * card.usual_step))


def is_quiet(silence: np.ndarray, card: Card) -> np.ndarray:
    return silence > quiet_after(card)


def is_long_silent(silence: np.ndarray, card: Card) -> np.ndarray:
    """While the others report. Such a unit has more likely left than kept running unread."""
    return is_quiet((silence - silence.min()) / _LONG_SILENT, card)


@dataclass(frozen=True)
class UnitFlags:
    """By unit. `doubts` are the reader's, by id."""

    quiet: np.ndarray
    silent: np.ndarray
    idle: np.ndarray
    jumped: np.ndarray
    unread: np.ndarray  # [units, sensors relied on]
    repeats: np.ndarray  # [units, sensors]
    doubts: Mapping[str, str]


def unit_warnings(model: LoadedModel, fleet: Fleet, flags: UnitFlags) -> tuple[np.ndarray, np.ndarray]:
    """One text for each unit, and whether its readings are too suspect for it to be called healthy."""
    card, found = model.card, [list[str]() for _ in range(len(fleet))]

    def warn(text: str, raised: np.ndarray) -> None:
        for position in np.flatnonzero(raised).tolist():
            found[position].append(text)

    warn("no recent reading", flags.quiet)
    warn("long silent (still in service?)", flags.silent)
    warn("idle now", flags.idle & ~fleet.failed)
    warn("a sudden jump, not counted until the next reading bears it out", flags.jumped & ~fleet.failed)
    for sensor, is_unread in zip(card.relies_on, flags.unread.T, strict=True):
        warn(f"no forecast without recent readings of {sensor}", is_unread & ~fleet.failed)
    doubted = np.array([name in flags.doubts for name in fleet.ids], bool)
    for position in np.flatnonzero(doubted).tolist():
        found[position].append(flags.doubts[fleet.ids[position]])

    age, normaliser = fleet.age[fleet.lasts], model.usual.normaliser
    by_group = (_recent_faults(fleet.take(lives), model.usual, card) for lives in life_groups(fleet))
    strange, absent, outside = map(np.concatenate, zip(*by_group, strict=True))
    warn("already failed", fleet.failed)
    if not card.layout.life_table:
        warn("short history", age - fleet.entries < _SHORT_CYCLES * Scale(card.cap).cycle)
        starts_late = fleet.age_known & (fleet.entries > LATE_START * card.cap)
        warn("history starts in mid-life", card.trained_from_new & starts_late)
    warn("age unknown", card.trained_with_ages & ~fleet.age_known)
    warn("older than any training unit", card.trained_with_ages & (age > card.oldest))
    warn("unseen operating condition", strange)

    # A sensor that is not used may have stood still throughout training.
    used = normaliser.scale.any(axis=0)
    matters = np.full(len(fleet.settings), len(normaliser.places) > 1 or len(normaliser.trend) > 0)
    stuck = (flags.repeats >= np.maximum(1.5 * normaliser.steady, _RECENT_ROWS)) & used
    # A counter may stay at one value for as long as a record lasts.
    stuck &= np.isin(fleet.sensors, card.layout.table_sensors)
    stuck &= normaliser.steady * card.usual_step < card.cap / 2
    is_frozen = stuck.any(axis=1) & ((flags.repeats >= _RECENT_ROWS) | ~used)[:, : len(card.layout.table_sensors)].all(
        axis=1
    )
    warn("every reading is frozen", is_frozen)
    by_channel = [
        ("missing", (*fleet.settings, *fleet.sensors), absent & np.r_[matters, used]),
        ("stuck", fleet.sensors, stuck),
        (_OUTSIDE, fleet.sensors, outside),
    ]
    for text, names, raised in by_channel:
        for position in np.flatnonzero(raised.any(axis=1)).tolist():
            channels = (names[channel] for channel in np.flatnonzero(raised[position]).tolist())
            found[position].append(f"{text}: {listing(channels, 4)}")
    return np.array(list(map("; ".join, found)), object), doubted | outside.any(axis=1) | is_frozen


def unread(scan: Scan, card: Card) -> np.ndarray:
    """[steps, sensors relied on]: where each has long had no reading, or none yet."""
    fleet, age = scan.fleet, scan.fleet.age[:, None]
    missing = np.isnan(fleet.readings[:, [fleet.sensors.index(sensor) for sensor in card.relies_on]])
    read_at = scan.filled("last read", np.where(missing, np.nan, age))
    return ~(age - read_at <= max(_LONG_UNREAD * card.cap, 3 * card.usual_step))


def latest_rows(fleet: Fleet, count: int) -> Fleet:
    """A setting that is missing among them is carried forward from earlier rows, so those are then kept too."""
    owner = fleet.owner
    is_latest = fleet.lasts[owner] - np.arange(len(owner)) < count
    lacks_setting = np.bincount(owner[is_latest], np.isnan(fleet.setting_values[is_latest]).any(axis=1)) > 0
    return fleet.keep(np.flatnonzero(is_latest | lacks_setting[owner]))


def _recent_faults(whole: Fleet, usual: Usual, card: Card) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In each unit's last rows: an unseen condition [units], absent channels, and sensors far outside training."""
    normaliser, fleet = usual.normaliser, latest_rows(whole, _RECENT_ROWS)
    settings, z, condition = normaliser.unclipped(Scan(fleet))
    recent = np.maximum(fleet.lasts[:, None] - np.arange(_RECENT_ROWS), fleet.firsts[:, None])
    strange = normaliser.strange(settings, condition)[recent].any(axis=1)
    for column, values in card.layout.categories.items():
        one_hot = [fleet.settings.index(f"{column}={value}") for value in values]
        strange |= fleet.setting_values[fleet.lasts][:, one_hot].sum(axis=1) == 0
    absent = np.isnan(np.c_[fleet.setting_values, fleet.readings][recent]).all(axis=1)
    # A sensor with few levels, or one that soars before a failure, often leaves the bulk in training too.
    low = np.minimum(normaliser.bounds[0], _BEYOND_SEEN * usual.seen[0])
    high = np.maximum(normaliser.bounds[1], _BEYOND_SEEN * usual.seen[1])
    # A larger unit of measure leaves a sensor near 0, which may be only a few spreads away, but on every row.
    margin, latest = _BEYOND_RANGE * (usual.seen[1] - usual.seen[0]), z[recent]
    is_elsewhere = (margin > 0) & ((latest < usual.seen[0] - margin) | (latest > usual.seen[1] + margin)).all(axis=1)
    return strange, absent, ((z < low) | (z > high))[recent].any(axis=1) | is_elsewhere
