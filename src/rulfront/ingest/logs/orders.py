"""The rows of the logs as work orders: whose, when, of which component, and whether it had failed."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rulfront.errors import InputError, NoRows
from rulfront.ingest import words
from rulfront.ingest.as_of import not_after
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.ids import matched, natural
from rulfront.ingest.layout import PER_DAY, EventKind, Layout
from rulfront.ingest.logs.entries import Entries, read_entries
from rulfront.ingest.names import COMPONENTS, KINDS, STATUSES
from rulfront.ingest.options import Options, Recorded
from rulfront.notices import notice
from rulfront.phrases import listing
from rulfront.tables import numbers
from rulfront.tables.header import spelling

# `seen` is false for the entries that lie in the future.
_COLUMNS = {"asset": object, "component": object, "time": float, "failed": bool, "seen": bool}
_WHOLE_MACHINE = {"all", "all components", "all parts", "whole machine", "machine", "complete", *numbers.MISSING}
_BETWEEN_PARTS = r"\s*[,;/+&]\s*|\s+and\s+"


def as_orders(rows: list[tuple[str, str, float, bool, bool]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def read_orders(
    coverage: Coverage, layout: Layout, options: Options, *, by_component: bool
) -> tuple[pd.DataFrame, Layout]:
    """Every entry that ends a life, and the layout with the words as they were read."""
    frames, known = {}, {**layout.event_words, **words.given_words(options.event_words)}
    for option in options.logs:
        try:
            entries = read_entries(getattr(options, option), coverage, layout)
        except NoRows:
            coverage.tell(notice("empty-log", f"--{option}"))
            continue
        column = _kind_column(entries, option, known, layout.component)
        kinds, read = _kinds(entries, column, option, known)
        status = entries.table.find(*STATUSES)
        entries = replace(entries, others=[name for name in entries.others if name not in (column, status)])
        known |= read
        if column is None:
            _mention_unread_words(entries)
        if status:
            kinds = _done_only(entries, kinds, status)
        parts = _components(entries, kinds, layout) if by_component else _whole_machines(entries)
        columns = {"asset": entries.assets, "component": parts, "time": entries.time, "failed": kinds == "failure"}
        # A log may have been exported later than the readings. --events is taken as it is.
        seen = True if option == "events" else _before_last_reading(entries, coverage, layout)
        frames[option] = pd.DataFrame(columns).assign(seen=seen)[kinds != "none"]
    orders = pd.concat([as_orders([]), *frames.values()], keys=["", *frames], names=["log", None]).reset_index("log")
    orders = _one_component_each(orders, list(layout.component_logs))
    named = [set(own.map(spelling)) - {""} for _, own in orders.groupby("log")["component"]]
    if sum(map(bool, named)) > 1 and not set.intersection(*filter(None, named)) and not layout.component_logs:
        coverage.tell(notice("components-differ", components=spellings(orders["component"])))
    orders = orders.drop(columns="log")
    if options.recorded:
        recorded = _recorded(options.recorded, orders, coverage, layout, by_component=by_component)
        orders = pd.concat([orders, recorded], ignore_index=True)
    return orders, layout.but(event_words=known)


def _recorded(
    entries: Sequence[Recorded], logged: pd.DataFrame, coverage: Coverage, layout: Layout, *, by_component: bool
) -> pd.DataFrame:
    """Without those that a log has too, within a day: a later export usually repeats what was entered by hand."""
    day = PER_DAY[layout.date_unit or "days"]
    same_day, meant = day if layout.date_unit else 0, matched({entry.asset for entry in entries}, coverage.assets)
    kinds = [logged["asset"], logged["component"].map(spelling), logged["failed"]]
    logged_times, rows = {kind: times.to_numpy() for kind, times in logged["time"].groupby(kinds)}, []
    for entry in entries:
        asset, component, time = meant[entry.asset], entry.component if by_component else "", entry.time * day
        others = logged_times.get((asset, spelling(component), entry.failed), np.empty(0))
        if not (np.abs(others - time) <= same_day).any():
            seen = not layout.clock or bool(not_after(np.array(time), coverage.now))
            rows.append((asset, component, time, entry.failed, seen))
    return as_orders(rows)


def spellings(names: pd.Series) -> list[str]:
    """The commonest spelling of each name."""
    spelled: dict[str, str] = {}
    for name in (
        names[names != ""].sort_values().value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    ):
        spelled.setdefault(spelling(name), name)
    return sorted(spelled.values(), key=natural)


def _before_last_reading(entries: Entries, coverage: Coverage, layout: Layout) -> np.ndarray:
    future = ~not_after(entries.time - entries.late, coverage.now)
    if ahead := int((future & np.isin(entries.assets, coverage.assets)).sum()):
        shown = str(layout.shown_time(np.array([coverage.now]))[0])
        entries.table.tell(notice("log-ahead", entries.table.source, entries=ahead, last=shown))
    return ~future


def _kind_column(entries: Entries, option: str, known: Mapping[str, EventKind], component: str | None) -> str | None:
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
            f"{table.source}: name the column that says 'failure' or 'replacement' as 'event', or say what its "
            "words mean, as --event-words 'WORD=failure'. If every row is a failure, give the file as --failures."
        )
    if not named:
        table.tell(notice("log-of-failures", table.source))
    return named[0] if named else None


def _kinds(
    entries: Entries, column: str | None, option: str, known: Mapping[str, EventKind]
) -> tuple[np.ndarray, dict[str, EventKind]]:
    """Each entry's kind, and that of each word."""
    usual: EventKind = "replacement" if option == "replacements" else "failure"
    if column is None:
        return np.full(len(entries.time), usual, object), {}
    codes, cells = words.column_words(entries.table, column)
    guessed = {cell: words.kind_of_order(cell) for cell in cells}
    if option == "failures":
        # A 0 there says only that nothing failed.
        guessed |= {cell: "none" for cell in cells if cell in words.NO}
    if option != "events":
        guessed[""] = usual
    read = words.read_words(entries.table, column, known, guessed)
    kinds = np.array([read[cell] for cell in cells], object)[codes]
    dropped = [cell for cell in cells if read[cell] != "failure" and cell not in known and cell not in words.NO]
    if option == "failures" and dropped:
        # The column may give the cause, such as "lubrication", and not the kind of work.
        entries.table.tell(notice("not-failures", entries.table.source, column=column, words=dropped))
    return kinds, {word: kind for word, kind in read.items() if word and word not in words.NO}


def _mention_unread_words(entries: Entries) -> None:
    """Inspections under a heading of an unusual name would each end a life."""
    for column in entries.others:
        codes, cells = words.column_words(entries.table, column)
        kinds = np.array([words.kind_of_order(cell) for cell in cells], object)
        if "none" in kinds and pd.notna(kinds[codes]).mean() > 0.5:
            example = cells[list(kinds).index("none")]
            entries.table.tell(notice("words-unread", entries.table.source, column=column, word=example))


def _done_only(entries: Entries, kinds: np.ndarray, status: str) -> np.ndarray:
    """A cancelled order ends no life. Nor does a replacement that is still to do, but a failure has happened."""
    codes, cells = words.column_words(entries.table, status)
    cancelled, waiting = (np.array(list(map(test, cells)))[codes] for test in (words.is_cancelled, words.is_waiting))
    undone = (cancelled & (kinds != "none")) | (waiting & (kinds == "replacement"))
    if undone.any():
        found = {
            "column": status,
            "count": int(undone.sum()),
            "words": sorted(set(np.array(cells)[codes][undone].tolist())),
        }
        entries.table.tell(notice("orders-not-done", entries.table.source, **found))
    return np.where(undone, "none", kinds)


def _components(entries: Entries, kinds: np.ndarray, layout: Layout) -> np.ndarray:
    """A replacement that names none renews them all."""
    table, given = entries.table, layout.component
    column = table.find(*filter(None, [given]), *COMPONENTS)
    if column is None and len(entries.others) != 1:
        choice = f"Pass --component with one of {listing(entries.others)}" if entries.others else "Add one"
        raise InputError(f"{table.source}: which column names the component? {choice}.")
    column = column or entries.others[0]
    parts = table.text(column)
    parts = parts.mask(parts.map(spelling).isin(_WHOLE_MACHINE), "")
    if column != table.find(given or ""):
        table.tell(notice("component-column", table.source, column=column, components=spellings(parts)))
    table.refuse(
        (parts == "").to_numpy() & (kinds == "failure"), column, "names no component. Name the one that failed"
    )
    return parts.to_numpy(object)


def _one_component_each(orders: pd.DataFrame, known: list[str]) -> pd.DataFrame:
    """An order for "bearing, seal" is one for each, where one of them also stands alone somewhere."""
    pieces = {name: re.split(_BETWEEN_PARTS, name) for name in orders["component"].unique()}
    alone = {spelling(name) for name in [*pieces, *known]} - {""}
    lists = {name: own if alone & set(map(spelling, own)) else [name] for name, own in pieces.items()}
    return orders.assign(component=orders["component"].map(lists)).explode("component", ignore_index=True)


def _whole_machines(entries: Entries) -> np.ndarray:
    column = entries.table.find(*COMPONENTS)
    if column and len(spellings(entries.table.text(column))) > 1:
        entries.table.tell(notice("components-unused", entries.table.source, column=column))
    return np.full(len(entries.time), "", object)
