"""Logs of failures, replacements and work orders, made into one log for each component."""

from bisect import bisect_left, bisect_right
from itertools import pairwise

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.fleet.cap import rounded
from rulfront.ingest.as_of import not_after
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.ids import matched, natural
from rulfront.ingest.layout import COMPONENT, PER_DAY, Layout, Log
from rulfront.ingest.logs.orders import as_orders, read_orders, spellings
from rulfront.ingest.options import Options
from rulfront.notices import Notice, notice
from rulfront.tables.header import spelling

_MOST_COMPONENTS = 30
# By default, the two entries of one repair lie within this share of the usual time between repairs, and within a week.
_REPAIR_SHARE, _REPAIR_DAYS = 0.1, 7
_PART = ["asset", "component"]
# A failure within this share of the mean time between entries may be a second order for the one before.
_ECHO_SHARE = 0.03


def logs_by_component(layout: Layout, assets: list[str]) -> dict[str | None, Log]:
    """With the ids spelled as in `assets`. The key is None where lives are those of whole machines."""
    logs = dict[str | None, Log](layout.component_logs.items()) or {None: layout.log or {}}
    meant = matched({name for log in logs.values() for name in log}, assets)
    return {part: {meant[name]: entries for name, entries in log.items()} for part, log in logs.items()}


def infer_logs(coverage: Coverage, layout: Layout, options: Options) -> Layout:
    by_component = options.by_component or options.component is not None
    if by_component and not options.logs:
        raise InputError("--by-component needs a log that names components: --failures, --replacements or --events.")
    if not (options.logs or options.recorded):
        return layout
    layout = layout.but(component=options.component, logs=options.logs)
    orders, layout = read_orders(coverage, layout, options, by_component=by_component)
    components = spellings(orders["component"]) if by_component else []
    if by_component and not 0 < len(components) <= _MOST_COMPONENTS:
        raise InputError(
            f"The logs name {len(components):,} components, and 1 to {_MOST_COMPONENTS} are read. Check --component."
        )
    if components:
        layout = layout.but(categories=layout.categories | {COMPONENT: tuple(components)})
    if len(options.logs) > 1:
        window = _usual_window(orders, coverage, layout) if options.repair_window is None else options.repair_window
        layout = layout.but(repair_window=window)
    layout = _with_orders(orders, coverage, layout, components)
    if never_failed := [part for part in components if not _ever_failed(layout.component_logs[part])]:
        coverage.tell(notice("components-never-failed", components=never_failed))
    coverage.notices.extend(_echoes(coverage, layout))
    return layout


def with_newer_logs(coverage: Coverage, layout: Layout, options: Options) -> Layout:
    """The layout with the logs that `options` give. The training entries stand in for what those lack."""
    if coverage.as_of is not None and layout.log is not None:
        by_component = {part: _until(log, coverage.as_of) for part, log in layout.component_logs.items()}
        layout = layout.but(log=_until(layout.log, coverage.as_of), component_logs=by_component)
    components, notices = list(layout.component_logs), coverage.notices
    lacking = [name for name in layout.logs if name not in options.logs and "events" not in options.logs]
    if layout.log is not None and not (options.logs or layout.logs):
        notices.append(notice("training-log"))
    elif lacking:
        stale = layout.log_until is not None and coverage.now > layout.log_until
        notices.append(notice("stale-log" if stale else "remembered-log", options=[f"--{name}" for name in lacking]))
    if not (options.logs or options.recorded):
        return layout
    orders, layout = read_orders(coverage, layout, options, by_component=bool(components))
    if later := sorted(set(orders["asset"][~orders["seen"]]) & set(coverage.assets), key=natural):
        notices.append(notice("repaired-after-readings", count=len(later), units=later))
    speaks_from = {failed: _speaks_from(orders, layout, options, failed=failed) for failed in (True, False)}
    remembered = [
        (asset, part or "", time, failed, True)
        for part, log in logs_by_component(layout, coverage.assets).items()
        for asset, entries in log.items()
        for time, failed in entries
        if layout.logs and time < speaks_from[failed]
    ]
    orders = pd.concat([orders, as_orders(remembered)])
    if unknown := [name for name in spellings(orders["component"]) if spelling(name) not in map(spelling, components)]:
        notices.append(notice("unknown-components", components=unknown))
    return _with_orders(orders, coverage, layout, components)


def without_remembered_logs(layout: Layout, options: Options) -> Layout:
    """For a caller who holds the whole logs, so that an entry that was corrected since training does not live on."""
    if not set(layout.logs) <= set(options.logs):
        return layout
    return layout.but(log={} if layout.logs else None, component_logs={part: {} for part in layout.component_logs})


def _speaks_from(orders: pd.DataFrame, layout: Layout, options: Options, *, failed: bool) -> float:
    """The time from which the newer logs replace the remembered failures, or replacements.

    That is their first entry, as they may hold only the last months. Without dates they may be of other units.
    """
    if not {"events", "failures" if failed else "replacements"} & set(options.logs):
        return np.inf
    times = orders["time"] if "events" in options.logs else orders["time"][orders["failed"] == failed]
    # A remembered failure may have taken the time of its repair.
    return float(times.to_numpy().min(initial=np.inf)) - _early(layout) * failed if layout.date_unit else -np.inf


def _until(log: Log, time: float) -> Log:
    return {
        asset: [entry for entry in entries if not_after(np.array(entry[0]), time)] for asset, entries in log.items()
    }


def _ever_failed(log: Log) -> bool:
    return any(failed for entries in log.values() for _, failed in entries)


def _echoes(coverage: Coverage, layout: Layout) -> list[Notice]:
    """Failures that follow a failure at once. By chance, three times as many would follow only a little later."""
    pairs = [
        (asset, later - earlier, failed and failed_again)
        for log in logs_by_component(layout, coverage.assets).values()
        for asset in coverage.assets
        for (earlier, failed), (later, failed_again) in pairwise(log.get(asset, []))
    ]
    if not pairs:
        return []
    window = _ECHO_SHARE * float(np.mean([gap for _, gap, _ in pairs]))
    soon = [asset for asset, gap, both in pairs if both and gap <= window]
    if len(soon) <= sum(both and window < gap <= 4 * window for _, gap, both in pairs):
        return []
    found = {"count": len(soon), "units": list(dict.fromkeys(soon)), "window": window}
    return [notice("failures-repeated", time_unit=layout.time_unit, **found)]


def _usual_window(orders: pd.DataFrame, coverage: Coverage, layout: Layout) -> float:
    distinct = orders[orders["seen"]].drop_duplicates().sort_values("time")
    gaps = distinct.groupby([*_PART, "failed"])["time"].diff().dropna()
    spans = coverage.by_asset["last"] - coverage.by_asset["first"]
    window = _REPAIR_SHARE * float(gaps.median() if len(gaps) else np.median(spans))
    if layout.date_unit:
        window = min(window, _REPAIR_DAYS * PER_DAY[layout.date_unit])
    return rounded(window) if window > 0 else 0.0


def _with_orders(orders: pd.DataFrame, coverage: Coverage, layout: Layout, components: list[str]) -> Layout:
    orders, logs, repairs = orders[orders["seen"]], {}, 0
    parts = orders["component"].map(spelling)
    for component in components or [""]:
        own = orders[parts.isin(["", spelling(component)])]
        times: dict[str, tuple[set[float], set[float]]] = {}
        for asset, time, failed in zip(own["asset"], own["time"].tolist(), own["failed"].tolist(), strict=True):
            times.setdefault(asset, (set(), set()))[failed].add(time)
        log = {asset: _paired(*both, _early(layout), layout.repair_window) for asset, both in sorted(times.items())}
        repairs += sum(sum(map(len, times[asset])) - len(log[asset]) for asset in coverage.assets if asset in log)
        logs[component] = log
    if repairs and len(layout.logs) > 1:
        found = {"repairs": repairs, "window": layout.repair_window, "time_unit": layout.time_unit}
        coverage.tell(notice("one-repair", **found))
    layout = layout.but(log_until=coverage.now)
    return layout.but(log={}, component_logs=logs) if components else layout.but(log=logs[""])


def _early(layout: Layout) -> float:
    """A replacement is logged before its failure only for want of a time of day."""
    return min(layout.repair_window, PER_DAY[layout.date_unit] if layout.date_unit else 0)


def _paired(replacements: set[float], failures: set[float], early: float, late: float) -> list[tuple[float, bool]]:
    """One part's entries. Each failure takes in the nearest replacement, and the life ends with the earlier."""
    ordered, ends, spare = sorted(replacements), {}, set(replacements)
    pairs = [
        (abs(time - failure), failure, time)
        for failure in failures
        for time in ordered[bisect_left(ordered, failure - early) : bisect_right(ordered, failure + late * (1 + 1e-9))]
    ]
    for _, failure, time in sorted(pairs):
        if failure not in ends and time in spare:
            ends[failure] = min(failure, time)
            spare.remove(time)
    return sorted([*((ends.get(failure, failure), True) for failure in failures), *((time, False) for time in spare)])
