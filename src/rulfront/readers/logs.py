"""Logs of failures, replacements and work orders, made into one log for each component."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.fleet.cap import rounded
from rulfront.notices import notice
from rulfront.phrases import listing
from rulfront.readers import words
from rulfront.readers.entries import Entries, read_entries
from rulfront.readers.ids import matched, natural
from rulfront.readers.layout import COMPONENT, PER_DAY, Kind, Layout, Log
from rulfront.readers.names import COMPONENTS, KINDS
from rulfront.readers.options import Options
from rulfront.readers.records import Records
from rulfront.tables.header import spelling

_MOST_COMPONENTS = 30
# By default, the two entries of one repair lie within this share of the usual time between repairs, and within a week.
_REPAIR_SHARE, _REPAIR_DAYS = 0.1, 7
_PART = ["asset", "component"]
# Format 1 read any planned work as a replacement.
_RELEASED_PLANNED = ("planned", "preventive", "preventative", "scheduled")


def logs_by_component(layout: Layout, assets: list[str]) -> dict[str | None, Log]:
    """With the ids spelled as in `assets`. The key is None where lives are those of whole machines."""
    logs = dict[str | None, Log](layout.component_logs.items()) or {None: layout.log or {}}
    meant = matched({name for log in logs.values() for name in log}, assets)
    return {part: {meant[name]: entries for name, entries in log.items()} for part, log in logs.items()}


def infer_logs(records: Records, layout: Layout, options: Options, *, as_released: bool) -> Layout:
    by_component = options.by_component or options.component is not None
    if not options.logs:
        if by_component:
            raise InputError(
                "--by-component needs a log that names components: --failures, --replacements or --events."
            )
        return layout
    layout = layout.but(component=options.component, logs=options.logs)
    orders, layout = _orders(records, layout, options, by_component=by_component, as_released=as_released)
    components = _spellings(orders["component"]) if by_component else []
    if by_component and not 0 < len(components) <= _MOST_COMPONENTS:
        raise InputError(
            f"The logs name {len(components):,} components, and 1 to {_MOST_COMPONENTS} are read. Check --component."
        )
    if components:
        layout = layout.but(categories=layout.categories | {COMPONENT: tuple(components)})
    if len(options.logs) > 1:
        window = _usual_window(orders, records, layout) if options.repair_window is None else options.repair_window
        layout = layout.but(repair_window=window)
    return _with_orders(orders, records, layout, components)


def with_newer_logs(records: Records, layout: Layout, options: Options) -> Layout:
    """The layout with the logs that `options` give. For any that they lack, the training entries stand in."""
    components, notices = list(layout.component_logs), records.table.notices
    lacking = [name for name in layout.logs if name not in options.logs and "events" not in options.logs]
    if layout.log is not None and not (options.logs or layout.logs):
        notices.append(notice("training-log"))
    elif lacking:
        stale = layout.log_until is not None and records.time.max() > layout.log_until
        notices.append(notice("stale-log" if stale else "remembered-log", options=[f"--{name}" for name in lacking]))
    if not options.logs:
        return layout
    orders, layout = _orders(records, layout, options, by_component=bool(components), as_released=False)
    if lacking:
        remembered = [
            (asset, part or "", time, failed, True)
            for part, log in logs_by_component(layout, records.assets).items()
            for asset, entries in log.items()
            for time, failed in entries
            if ("failures" if failed else "replacements") not in options.logs
        ]
        orders = pd.concat([orders, pd.DataFrame(remembered, columns=orders.columns)]) if remembered else orders
    if unknown := [name for name in _spellings(orders["component"]) if spelling(name) not in map(spelling, components)]:
        notices.append(notice("unknown-components", components=unknown))
    return _with_orders(orders, records, layout, components)


def _orders(
    records: Records, layout: Layout, options: Options, *, by_component: bool, as_released: bool
) -> tuple[pd.DataFrame, Layout]:
    """Every entry that ends a life, and the layout with the words as they were read."""
    frames, known = [], {**layout.event_words, **words.given_words(options.event_words)}
    for option in options.logs:
        entries = read_entries(getattr(options, option), records, layout)
        column = _kind_column(entries, option, known, layout.component)
        kinds, read = _kinds(entries, column, option, known, as_released=as_released)
        entries = replace(entries, others=[name for name in entries.others if name != column])
        known |= read
        parts = _components(entries, kinds, layout.component) if by_component else _whole_machines(entries)
        # A log may have been exported later than the readings. --events is taken as it is.
        future = (entries.time - entries.late > records.time.max() + 1e-13 * abs(records.time.max())) & (
            option != "events"
        )
        if ahead := int((future & np.isin(entries.assets, records.assets)).sum()):
            last = str(layout.shown_time(records.time.max(keepdims=True))[0])
            entries.table.tell(notice("log-ahead", entries.table.source, entries=ahead, last=last))
        columns = {"asset": entries.assets, "component": parts, "time": entries.time, "failed": kinds == "failure"}
        frames.append(pd.DataFrame(columns).assign(seen=~future)[kinds != "none"])
    return pd.concat(frames, ignore_index=True), layout.but(event_words=known)


def _kind_column(entries: Entries, option: str, known: Mapping[str, Kind], component: str | None) -> str | None:
    """A log of failures or of replacements needs none, and there such a name may head a column of components."""
    table = entries.table
    named = [column for name in KINDS if (column := table.find(name)) and column != table.find(component or "")]
    for column in [*named, *(entries.others if known else [])]:
        codes, cells = words.column_words(table, column)
        understood = np.array(
            [cell in known or (column in named and bool(words.kind_of_order(cell))) for cell in cells]
        )
        if understood[codes].mean() > (0 if option == "events" else 0.5):
            return column
    if option != "events":
        return None
    if not named and [
        name for name in entries.others if name != table.find(*([component] if component else COMPONENTS))
    ]:
        raise InputError(
            f"{table.source}: name the column that says 'failure' or 'replacement' as 'event'. If every row is a "
            "failure, give the file as --failures."
        )
    if not named:
        table.tell(notice("log-of-failures", table.source))
    return named[0] if named else None


def _kinds(
    entries: Entries, column: str | None, option: str, known: Mapping[str, Kind], *, as_released: bool
) -> tuple[np.ndarray, dict[str, Kind]]:
    """Each entry's kind, and that of each word."""
    usual: Kind = "replacement" if option == "replacements" else "failure"
    if column is None:
        return np.full(len(entries.time), usual, object), {}
    codes, cells = words.column_words(entries.table, column)
    guessed = {cell: words.kind_of_order(cell) for cell in cells}
    if as_released:
        guessed |= {cell: "replacement" for cell in cells if cell.startswith(_RELEASED_PLANNED)}
    if option == "failures":
        # A 0 there says only that nothing failed.
        guessed |= {cell: "none" for cell in cells if cell in words.NO}
    if option != "events":
        guessed[""] = usual
    read = words.read_words(entries.table, column, known, guessed)
    kinds = np.array([read[cell] for cell in cells], object)[codes]
    return kinds, {word: kind for word, kind in read.items() if word and word not in words.NO}


def _components(entries: Entries, kinds: np.ndarray, given: str | None) -> np.ndarray:
    """A replacement that names none renews them all."""
    table = entries.table
    column = table.find(*filter(None, [given]), *COMPONENTS)
    if column is None and len(entries.others) != 1:
        choice = f"Pass --component with one of {listing(entries.others)}" if entries.others else "Add one"
        raise InputError(f"{table.source}: which column names the component? {choice}.")
    column = column or entries.others[0]
    if column != table.find(given or ""):
        table.tell(notice("component-column", table.source, column=column))
    parts = table.text(column).to_numpy(object)
    table.refuse((parts == "") & (kinds == "failure"), column, "is empty. Name the component that failed")
    return parts


def _whole_machines(entries: Entries) -> np.ndarray:
    column = entries.table.find(*COMPONENTS)
    if column and len(_spellings(entries.table.text(column))) > 1:
        entries.table.tell(notice("components-unused", entries.table.source, column=column))
    return np.full(len(entries.time), "", object)


def _spellings(names: pd.Series) -> list[str]:
    """The commonest spelling of each name."""
    spelled: dict[str, str] = {}
    for name in (
        names[names != ""].sort_values().value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    ):
        spelled.setdefault(spelling(name), name)
    return sorted(spelled.values(), key=natural)


def _usual_window(orders: pd.DataFrame, records: Records, layout: Layout) -> float:
    distinct = orders[orders["seen"]].drop_duplicates().sort_values("time")
    gaps = distinct.groupby([*_PART, "failed"])["time"].diff().dropna()
    spans = records.time[records.bounds[1:] - 1] - records.time[records.bounds[:-1]]
    window = _REPAIR_SHARE * float(gaps.median() if len(gaps) else np.median(spans))
    if layout.date_unit:
        window = min(window, _REPAIR_DAYS * PER_DAY[layout.date_unit])
    return rounded(window) if window > 0 else 0.0


def _with_orders(orders: pd.DataFrame, records: Records, layout: Layout, components: list[str]) -> Layout:
    orders, logs, repairs = orders[orders["seen"]], {}, 0
    parts = orders["component"].map(spelling)
    # A replacement is logged before its failure only for want of a time of day.
    early = min(layout.repair_window, PER_DAY[layout.date_unit] if layout.date_unit else 0)
    for component in components or [""]:
        own = orders[parts.isin(["", spelling(component)])]
        times: dict[str, tuple[set[float], set[float]]] = {}
        for asset, time, failed in zip(own["asset"], own["time"].tolist(), own["failed"].tolist(), strict=True):
            times.setdefault(asset, (set(), set()))[failed].add(time)
        log = {asset: _paired(*both, early, layout.repair_window) for asset, both in sorted(times.items())}
        repairs += sum(sum(map(len, times[asset])) - len(log[asset]) for asset in records.assets if asset in log)
        logs[component] = log
    if repairs and len(layout.logs) > 1:
        found = {"repairs": repairs, "window": layout.repair_window, "time_unit": layout.time_unit}
        records.table.tell(notice("one-repair", **found))
    layout = layout.but(log_until=float(records.time.max()))
    return layout.but(log={}, component_logs=logs) if components else layout.but(log=logs[""])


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
