"""Logs of failures, replacements and work orders, made into one log for each component."""

from collections import defaultdict

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.ingest.as_of import not_after
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.ids import matched, natural
from rulfront.ingest.layout import COMPONENT, Layout, Log
from rulfront.ingest.logs import pairing
from rulfront.ingest.logs.orders import as_orders, read_orders, spellings
from rulfront.ingest.options import Options
from rulfront.ingest.renaming import new_names
from rulfront.notices import Notice, notice
from rulfront.tables.header import spelling

_MOST_COMPONENTS = 30
# A log has stopped if, at its usual rate, this many entries are due, and its longest pause has passed twice over.
_DUE = 20
_OF_A_FAILURE = ("failure", "broken", "restored")
_AS_ORDERS = {"broken": "failure"}


def logs_by_component(layout: Layout, assets: list[str]) -> dict[str | None, Log]:
    """With the ids spelled as in `assets`. The key is None where lives are those of whole machines."""
    logs = dict[str | None, Log](layout.component_logs.items()) or {None: layout.log or {}}
    names = list({name for log in logs.values() for name in log})
    present = dict(zip(names, new_names(names, layout.rename), strict=True))
    meant = matched(present.values(), assets)
    return {part: {meant[present[name]]: entries for name, entries in log.items()} for part, log in logs.items()}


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
    seen = orders[orders["seen"]]
    if options.event and "events" in options.logs and (seen["kind"] == "failure").any() and not options.recorded:
        raise InputError(
            "Give only one of --event and a log of failures. Beside a flag, --events may have other kinds."
        )
    if len(options.logs) > 1:
        usual_record = float(np.median(coverage.by_asset["last"] - coverage.by_asset["first"]))
        window = pairing.usual_window(seen, usual_record, layout)
        layout = layout.but(repair_window=window if options.repair_window is None else options.repair_window)
    follow_up = pairing.follow_up_window(seen, layout) if options.follow_up is None else options.follow_up
    layout = layout.but(follow_up=follow_up)
    layout = _with_orders(orders, coverage, layout, components)
    if never_failed := [part for part in components if not _ever_failed(layout.component_logs[part])]:
        coverage.tell(notice("components-never-failed", components=never_failed))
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
        (asset, part or "", time, _AS_ORDERS.get(kind, kind), True)
        for part, log in logs_by_component(layout, coverage.assets).items()
        for asset, entries in log.items()
        for time, kind in entries
        if layout.logs and time < speaks_from[kind in _OF_A_FAILURE]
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
    times = orders["time"] if "events" in options.logs else orders["time"][orders["kind"].isin(_OF_A_FAILURE) == failed]
    # A remembered failure may have taken the time of its repair.
    return float(times.to_numpy().min(initial=np.inf)) - pairing.early(layout) * failed if layout.date_unit else -np.inf


def _until(log: Log, time: float) -> Log:
    return {
        asset: [entry for entry in entries if not_after(np.array(entry[0]), time)] for asset, entries in log.items()
    }


def _ever_failed(log: Log) -> bool:
    return any(kind in ("failure", "broken") for entries in log.values() for _, kind in entries)


def _with_orders(orders: pd.DataFrame, coverage: Coverage, layout: Layout, components: list[str]) -> Layout:
    orders, logs, repairs, follow_ups = orders[orders["seen"]], {}, 0, 0
    if (longest := pairing.longest_outage(orders, coverage.by_asset["last"], layout)) is not None:
        layout = layout.but(longest_outage=max(longest, layout.longest_outage or 0))
    parts, is_read = orders["component"].map(spelling), set(coverage.assets)
    for component in components or [""]:
        own = orders[parts.isin(["", spelling(component)])]
        times = defaultdict[str, dict[str, set[float]]](lambda: defaultdict(set))
        for asset, time, kind in zip(own["asset"], own["time"].tolist(), own["kind"], strict=True):
            times[asset][kind].add(time)
        log = logs[component] = Log()
        for asset in sorted(times):
            log[asset], paired, followed = pairing.timeline_of(times[asset], layout)
            repairs += paired * (asset in is_read)
            follow_ups += followed * (asset in is_read)
    if repairs and len(layout.logs) > 1:
        found = {"repairs": repairs, "window": layout.repair_window, "time_unit": layout.time_unit}
        coverage.tell(notice("one-repair", **found))
    if follow_ups:
        window = max(layout.follow_up, layout.longest_outage or 0)
        coverage.tell(notice("follow-ups", count=follow_ups, window=window, time_unit=layout.time_unit))
    coverage.notices.extend(_stopped(orders, coverage, layout))
    layout = layout.but(log_until=coverage.now)
    return layout.but(log={}, component_logs=logs) if components else layout.but(log=logs[""])


def _stopped(orders: pd.DataFrame, coverage: Coverage, layout: Layout) -> list[Notice]:
    """Logs that were exported long before the readings. Their rate is by the time that units were being read."""
    spans = coverage.by_asset
    times = np.sort(orders["time"][orders["asset"].isin(spans.index) & (orders["time"] >= coverage.first)].to_numpy())
    # A flag says for itself when units failed, and a log of first failures must run out.
    if not (layout.clock and len(times)) or layout.event or layout.status or not orders["asset"].duplicated().any():
        return []
    last = max(times[-1], orders["time"].max())
    watched = (spans["last"].clip(upper=last) - spans["first"]).clip(lower=0).sum()
    due = len(times) / max(watched, 1e-300) * ((spans["last"] - spans["first"]).sum() - watched)
    if due < _DUE or coverage.last - last < max(2 * np.diff(times).max(initial=0), times[0] - coverage.first):
        return []
    return [notice("log-stops", last=layout.shown_time(np.array([last])).tolist()[0], expected=float(due))]
