"""The list that `watch` gives: each unit's action, deviation, since when and why."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.features.normal_fit import Watching
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.weights import usual_step
from rulfront.ingest.as_of import LEAST_PAUSE, RECORD, on_layouts_clock
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.monitoring.reasons import alert_reasons, ratios
from rulfront.monitoring.replay import Epoch, epochs
from rulfront.notices import Notice, notice
from rulfront.phrases import listing

ACTIONS = ("inspect", "monitor", "keep running", "failed")
COLUMNS = ["unit", "time", "action", "deviation", "since", "reasons"]
DEFAULT_RATE = Watching.per_year
_MOST_TRACED, _TRACE_POINTS = 6, 120
_LEARNING = "too few readings yet to know what is normal"
# In usual steps, and in the sds of a residual.
_SILENT, _FLEET_WIDE = 10, 8


@dataclass(frozen=True)
class _Steps:
    """By step, as in `Deviations`. `why` and `unread` are in words, at the steps that are shown."""

    deviation: np.ndarray
    since: np.ndarray
    is_stopped: np.ndarray
    why: np.ndarray
    unread: np.ndarray


def alert_list(
    dataset: Dataset, rate: float, *, history: bool, as_of: float | None
) -> tuple[pd.DataFrame, list[Notice]]:
    """`rate` is that of false alerts for one unit in a year. The frame's `attrs` hold the summary."""
    if not 0 < rate <= 12:
        raise InputError(f"--false-alerts is for one unit in a year, over 0 and at most 12; not {rate:g}.")
    fleet, layout = dataset.train, dataset.layout
    machines = fleet.machines
    times, step, owner = fleet.times(), usual_step(fleet.age, fleet.lengths), fleet.owner
    _refuse_stray_future(dataset, times)
    # Records that end together are on one clock, whatever it is called.
    with_peers = layout.clock or np.mean(times[fleet.lasts] == times.max()) > 0.5
    is_wanted = np.full(len(times), history)
    is_wanted[fleet.lasts] = True

    watching = Watching(len(layout.table_sensors), layout.day, rate, not layout.running_when, roughness=True)
    steps, notices = _followed(fleet, watching, is_wanted, with_peers=bool(with_peers))
    judged = np.maximum.accumulate(np.where(np.isfinite(steps.deviation), np.arange(len(times)), -1))
    is_known, in_alert = judged >= fleet.firsts[owner], np.isfinite(steps.since)
    deviation = np.where(is_known, steps.deviation[judged], np.nan)
    why = np.where(in_alert, steps.why[judged], np.where(is_known, steps.unread, _LEARNING))
    action = np.select([in_alert, why != ""], ACTIONS[:2], ACTIONS[2]).astype(object)
    why = _with(why, steps.is_stopped, "stopped")

    now = _present(layout, times.max(), step) if as_of is None else as_of
    is_silent = fleet.lasts[layout.clock & ~fleet.failed & (now - times[fleet.lasts] > _SILENT * step)]
    last_of_asset = pd.Series(times[fleet.lasts]).groupby(machines).transform("max").to_numpy()
    is_current = times[fleet.lasts] == last_of_asset
    is_silent = np.intersect1d(is_silent, fleet.lasts[is_current])
    why[is_silent] = _with(why[is_silent], np.ones(len(is_silent), bool), "no recent reading")
    action[is_silent] = np.where(in_alert[is_silent], "inspect", "monitor")
    summary = _track_record(fleet, steps.since, times) | {"time_unit": layout.time_unit, "false_alerts": rate}
    action[fleet.lasts[fleet.failed & is_current & (not history)]] = "failed"

    rank = pd.Index(ACTIONS).get_indexer(action[fleet.lasts])
    place = np.lexsort((-np.nan_to_num(deviation[fleet.lasts]), rank)).argsort()
    place_of_machine = pd.Series(np.where(is_current, place, -1)).groupby(machines).transform("max").to_numpy()
    shown = np.arange(len(times)) if history else fleet.lasts[is_current]
    shown = shown[np.lexsort((times[shown], place_of_machine[owner[shown]]))]
    since = pd.Series(layout.shown_time(np.nan_to_num(steps.since[shown]))).where(in_alert[shown])
    columns = (
        machines[owner[shown]],
        layout.shown_time(times[shown]),
        action[shown],
        deviation[shown],
        since,
        why[shown],
    )
    frame = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
    latest = action[fleet.lasts[is_current]]
    frame.attrs["summary"] = summary | {
        "dataset": dataset.name,
        "simulated": dataset.simulated,
        "as_of": layout.shown_time(np.array([now])).tolist()[0] if layout.clock else None,
        "feed_stopped": bool(layout.clock and now - times.max() > _SILENT * step > 0),
        "rate_is_by_year": layout.day is not None,
        "actions": {name: int((latest == name).sum()) for name in ACTIONS},
    }
    in_front = fleet.lasts[is_current & (action[fleet.lasts] == "inspect")]
    frame.attrs["traces"] = {
        machines[life]: _trace(layout, times[fleet.steps_of([life])], steps.deviation[fleet.steps_of([life])])
        for life in sorted(owner[in_front], key=place.__getitem__)[:_MOST_TRACED]
    }
    return frame, notices


def _trace(layout: Layout, times: np.ndarray, deviation: np.ndarray) -> list[list[Any]]:
    """[time, deviation], with the highest of each stretch of steps."""
    times, deviation = times[np.isfinite(deviation)], deviation[np.isfinite(deviation)]
    starts = np.unique(np.linspace(0, len(times) - 1, _TRACE_POINTS).astype(int))
    highest = np.maximum.reduceat(deviation, starts).round(3)
    return list(map(list, zip(layout.shown_time(times[starts]).tolist(), highest.tolist(), strict=True)))


def _present(layout: Layout, newest: float, step: float) -> float:
    """Today, if a live feed has stopped. Otherwise the time of the newest reading."""
    if not layout.date_unit:
        return newest
    today, day = on_layouts_clock("now", layout, ""), PER_DAY[layout.date_unit]
    return today if max(_SILENT * step, LEAST_PAUSE * day) < today - newest <= RECORD * day else newest


def _refuse_stray_future(dataset: Dataset, times: np.ndarray) -> None:
    """A few readings dated after today are mistyped, and would make every other unit look silent."""
    fleet, layout = dataset.train, dataset.layout
    if not layout.date_unit:
        return
    latest_allowed = on_layouts_clock("now", layout, "") + 2 * PER_DAY[layout.date_unit]
    if np.quantile(times, 0.99) < latest_allowed < times.max():
        unit, time = fleet.machines[fleet.owner[times.argmax()]], layout.shown_time(times.max(keepdims=True))[0]
        raise InputError(f"{dataset.name}: {unit} has a reading in the future, at {time}. Correct it, or pass --as-of.")


def _with(texts: np.ndarray, where: np.ndarray, addition: str) -> np.ndarray:
    texts = texts.astype(object)
    texts[where] = [f"{text}; {addition}" if text else addition for text in texts[where]]
    return texts


def _followed(fleet: Fleet, asked: Watching, is_wanted: np.ndarray, *, with_peers: bool) -> tuple[_Steps, list[Notice]]:
    count, times, names = len(is_wanted), fleet.times(), [*fleet.settings, *fleet.sensors]
    unknown, blank = np.full(count, np.nan), np.full(count, "", object)
    steps = _Steps(unknown, unknown.copy(), np.zeros(count, bool), blank, blank.copy())
    epoch: Epoch | None = None
    for epoch in epochs(fleet, times, asked, with_peers=with_peers):
        found, new, own = epoch.found, epoch.new, epoch.so_far[epoch.new]
        steps.deviation[own] = found.deviation[new]
        steps.since[own] = found.since[new] + (0 if with_peers else times[own] - fleet.age[own])
        steps.is_stopped[own] = found.is_stopped[new]
        # A wanted step that cannot be judged shows the reasons of the last one that could.
        is_shown = is_wanted[own] | np.append(np.isnan(found.deviation[new])[1:], True)
        explained = np.flatnonzero(is_shown & np.isfinite(found.since[new]) & np.isfinite(found.deviation[new]))
        for position, ratio in zip(explained, ratios(epoch.normal, found.scores[explained]), strict=True):
            steps.why[own[position]] = alert_reasons(epoch.normal, ratio, found.shift[position], names)
        unread = found.unread[new] & ~found.is_stopped[new, None] & (epoch.normal.stale_after < 1e5)
        for position in np.flatnonzero(is_wanted[own] & unread.any(axis=1)):
            steps.unread[own[position]] = (
                f"no usable readings of {listing(np.array(names)[: unread.shape[1]][unread[position]], 4)}"
            )
    if epoch is None:
        return steps, []
    normal = epoch.normal
    has_moved = (np.abs(epoch.found.common) > _FLEET_WIDE) & ~normal.given_sensors & ~normal.roughness
    moved = [names[channel] for channel in normal.channel[has_moved]]
    causes = [names[channel] for channel in np.flatnonzero(normal.cause) if channel >= len(fleet.settings)]
    unwatched = np.setdiff1d(np.flatnonzero(~normal.cause), normal.channel)
    meters = [names[channel] for channel in unwatched if channel >= len(fleet.settings)]
    named = {"causes": causes, "meters": meters, "fleet-wide": moved}
    return steps, [notice(code, sensors=sensors) for code, sensors in named.items() if sensors]


def _track_record(fleet: Fleet, since: np.ndarray, times: np.ndarray) -> dict[str, Any]:
    """A failure was warned of if the life was in alert before its last reading, and until then."""
    in_alert = np.isfinite(since)
    begins = in_alert & ~np.append(False, in_alert[:-1])
    begins[fleet.firsts] = in_alert[fleet.firsts]
    raised_at = times[np.maximum.accumulate(np.where(begins, np.arange(len(times)), 0))[fleet.lasts]]
    warning = fleet.last_origins + fleet.ends - raised_at
    warned = fleet.failed & in_alert[fleet.lasts] & (warning > 0)
    return {
        "failures": int(fleet.failed.sum()),
        "warned": int(warned.sum()),
        "warning_time": np.quantile(warning[warned], [0.5, 0, 1]).tolist() if warned.any() else None,
        "alerts": int(begins.sum()),
        "passed": int(begins.sum() - in_alert[fleet.lasts].sum()),
    }
