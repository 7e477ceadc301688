"""Warnings, by unit, that its readings are unlike those the model learned from."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rulfront.features.normaliser import repeats
from rulfront.features.usual import Usual
from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.fleet.histories import LATE_START
from rulfront.fleet.unit import Unit
from rulfront.metrics import Scale
from rulfront.phrases import listing
from rulfront.worklist.model.file import Card, LoadedModel

_OUTSIDE = "far outside training (other units of measure?)"
_RECENT_ROWS = 10
_SHORT_CYCLES = 20
_BEYOND_SEEN = 1.5
# In shares of the cap.
_LONG_UNREAD = 0.25
# A feed is quiet after this share of the cap, kept within these numbers of usual steps.
_QUIET_SHARE, _QUIET_STEPS = 0.05, (3, 10)


def silences(fleet: Fleet, as_of: float | None) -> np.ndarray:
    """[units]: the time from each one's last reading to the date, or else to the latest reading of all."""
    last_seen = np.array([unit.origin + unit.age[-1] for unit in fleet.units])
    return np.maximum((last_seen.max() if as_of is None else as_of) - last_seen, 0)


def is_quiet(silence: np.ndarray, card: Card) -> np.ndarray:
    fewest, most = _QUIET_STEPS
    return silence > np.clip(_QUIET_SHARE * card.cap, fewest * card.usual_step, most * card.usual_step)


def unit_warnings(
    model: LoadedModel, fleet: Fleet, quiet: np.ndarray, recovered: np.ndarray, doubts: Mapping[str, str]
) -> tuple[np.ndarray, np.ndarray]:
    """One text for each unit, and whether its readings are too suspect for it to be called healthy.

    `recovered` marks those that crossed the policy's threshold and are now above it. `doubts` are the reader's, by id.
    """
    card, texts, suspect = model.card, [], []
    by_record = {"no recent reading": quiet, "crossed the threshold earlier": recovered & ~fleet.failed}
    for sensor, blind in zip(card.relies_on, unread(fleet, card)[fleet.lasts].T, strict=True):
        by_record[f"no forecast without recent readings of {sensor}"] = blind & ~fleet.failed
    by_readings = [found for units, _ in in_pieces(fleet, None) for found in _about_readings(units, model.usual, card)]
    for position, (unit, found) in enumerate(zip(fleet.units, by_readings, strict=True)):
        own = [text for text, raised in by_record.items() if raised[position]]
        texts.append("; ".join(filter(None, [*own, doubts.get(unit.id), *found])))
        suspect.append(unit.id in doubts or (card.format > 1 and any(text.startswith(_OUTSIDE) for text in found)))
    return np.array(texts, object), np.array(suspect)


def unread(fleet: Fleet, card: Card) -> np.ndarray:
    """[steps, sensors relied on]: where each has long had no reading, or none yet."""
    columns = [list(fleet.sensors).index(sensor) for sensor in card.relies_on]
    if not columns:
        return np.zeros((len(fleet.age), 0), bool)
    longest, by_unit = max(_LONG_UNREAD * card.cap, 3 * card.usual_step), []
    for unit in fleet.units:
        missing = np.isnan(unit.readings.take(columns, axis=1))
        if missing.any():
            read_at = np.maximum.accumulate(np.where(missing, -np.inf, unit.age[:, None]))
            missing = unit.age[:, None] - read_at > longest
        by_unit.append(missing)
    return np.concatenate(by_unit)


def latest_rows(unit: Unit, count: int) -> Unit:
    """A setting that is missing among them is carried forward from earlier rows, so those are then kept too."""
    rows = slice(None) if np.isnan(unit.settings[-count:]).any() else slice(-count, None)
    return replace(unit, age=unit.age[rows], readings=unit.readings[rows], settings=unit.settings[rows])


def _about_readings(whole: Fleet, usual: Usual, card: Card) -> list[list[str]]:
    normaliser, cycle = usual.normaliser, Scale(card.cap).cycle
    stuck_from = np.maximum(1.5 * normaliser.steady, _RECENT_ROWS)
    # A sensor that is not used may have stood still throughout training.
    used = normaliser.scale.any(axis=0)
    needed = int(np.ceil(stuck_from[used].max(initial=_RECENT_ROWS)))
    fleet = whole.with_units([latest_rows(unit, needed) for unit in whole.units])
    settings, condition = normaliser.locate(fleet)
    last = fleet.lasts
    recent = np.maximum(last[:, None] - np.arange(_RECENT_ROWS), (last - fleet.lengths + 1)[:, None])
    raw = normaliser.apply(fleet).raw[recent]
    # A sensor with few levels, or one that soars before a failure, often leaves the bulk in training too.
    low, high = normaliser.bounds
    outside = (raw < np.minimum(low, _BEYOND_SEEN * usual.seen[0])) | (
        raw > np.maximum(high, _BEYOND_SEEN * usual.seen[1])
    )
    strange = normaliser.strange(settings, condition)[recent].any(axis=1)
    for column, values in card.layout.categories.items():
        one_hot = [list(fleet.settings).index(f"{column}={value}") for value in values]
        strange |= fleet.setting_values[last][:, one_hot].sum(axis=1) == 0
    absent = np.isnan(np.c_[fleet.setting_values, fleet.readings][recent]).all(axis=1)
    matters = np.full(len(fleet.settings), len(normaliser.places) > 1 or len(normaliser.trend) > 0)
    stuck = (repeats(fleet)[last] >= stuck_from) & used
    # A counter may stay at one value for as long as a record lasts.
    stuck &= ~np.isin(fleet.sensors, list(card.layout.alarms.values()))
    stuck &= (normaliser.steady * card.usual_step < card.cap / 2) | (card.format == 1)
    by_channel = [
        ("missing", (*fleet.settings, *fleet.sensors), absent & np.r_[matters, used]),
        ("stuck", fleet.sensors, stuck),
        (_OUTSIDE, fleet.sensors, outside.any(axis=1)),
    ]
    result = []
    for i, unit in enumerate(whole.units):
        flags = {
            "already failed": unit.failed,
            "short history": unit.age[-1] - unit.age[0] < _SHORT_CYCLES * cycle,
            "history starts in mid-life": card.trained_from_new
            and unit.age_known
            and unit.age[0] > LATE_START * card.cap,
            "age unknown": card.trained_with_ages and not unit.age_known,
            "older than any training unit": card.trained_with_ages and unit.age[-1] > card.oldest,
            "unseen operating condition": strange[i],
        }
        found = [text for text, raised in flags.items() if raised]
        result.append(found)
    for text, names, mask in by_channel:
        for i in np.flatnonzero(mask.any(axis=1)).tolist():
            result[i].append(f"{text}: {listing((names[j] for j in np.flatnonzero(mask[i]).tolist()), 4)}")
    return result
