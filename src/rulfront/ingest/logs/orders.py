"""The rows of the logs as work orders: whose, when, of which component, and of what kind."""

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
from rulfront.tables.header import key, spelling
from rulfront.tables.table import Table

# `seen` is false for the entries that lie in the future.
_COLUMNS = {"asset": object, "component": object, "time": float, "kind": object, "seen": bool}
_MOST_TRIED, _MOST_STATUSES = 200, 12
_OF_A_TIMELINE = ("failure", "replacement", "repair", "restored", "retired")
_SAYS_FAILED = re.compile(r"(is|has)?(breakdown|failed|failure|censored|suspended|status|state)(indicator|flag|ind)?")
_WHOLE_MACHINE = {"all", "all components", "all parts", "whole machine", "machine", "complete", *numbers.MISSING}
_BETWEEN_PARTS = r"\s*[,;/+&]\s*|\s+and\s+"


def as_orders(rows: Sequence[tuple[str, str, float, str, bool]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def read_orders(
    coverage: Coverage, layout: Layout, options: Options, *, by_component: bool
) -> tuple[pd.DataFrame, Layout]:
    """Every entry that bears on a timeline, and the layout with the words as they were read."""
    frames, known = {}, {**layout.event_words, **words.given_words(options.event_words)}
    layout = layout.but(event_words=known)
    for option in options.logs:
        try:
            entries = read_entries(getattr(options, option), coverage, layout)
        except NoRows:
            coverage.tell(notice("empty-log", f"--{option}"))
            continue
        if option == "failures" and (flag := _failure_flag(entries)):
            entries = _only_flagged(entries, flag, known)
        entries = _without_cancelled(entries)
        status = _status_column(entries)
        column = _kind_column(entries, option, known, layout.component)
        progress = _progress(entries, None if status == column else status, known)
        kinds, read = _kinds(
            entries, column, option, known, progress, of_parts=by_component or option == "replacements"
        )
        entries = replace(entries, others=[name for name in entries.others if name not in (column, status)])
        known |= read
        if status and status != column:
            kinds = _done_only(entries, kinds, status, progress)
        if (
            column is None
            and len(entries.time) > max(10, coverage.spans["rows"].sum() / 2)
            and option != "replacements"
        ):
            _refuse_readings(entries, coverage, option)
        parts = _components(entries, kinds, layout) if by_component else _whole_machines(entries)
        columns = {"asset": entries.assets, "component": parts, "time": entries.time, "kind": kinds}
        # A log may have been exported later than the readings. --events is taken as it is, and ages have no future.
        seen = True if option == "events" or not layout.clock else _before_last_reading(entries, coverage, layout)
        frames[option] = pd.DataFrame(columns).assign(seen=seen)[np.isin(kinds, _OF_A_TIMELINE)]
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
    kinds = [logged["asset"], logged["component"].map(spelling), logged["kind"]]
    logged_times, rows = {kind: times.to_numpy() for kind, times in logged["time"].groupby(kinds)}, []
    for entry in entries:
        asset, component, time = meant[entry.asset], entry.component if by_component else "", entry.time * day
        others = logged_times.get((asset, spelling(component), entry.kind), np.empty(0))
        if not (np.abs(others - time) <= same_day).any():
            seen = entry.is_known or not layout.clock or bool(not_after(np.array(time), coverage.now))
            rows.append((asset, component, time, entry.kind, seen))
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


def _failure_flag(entries: Entries) -> str | None:
    """A log of failures may list other events too, with a column that says which were failures."""
    table = entries.table
    flags = (name for name in entries.others if _SAYS_FAILED.fullmatch(key(name)) and words.is_flag(table, name))
    return next((name for name in flags if {*words.column_words(table, name)[1]} - words.ALIVE), None)


def _only_flagged(entries: Entries, flag: str, known: Mapping[str, EventKind]) -> Entries:
    """The flag settles what they are, so any column of kinds is left unread."""
    table = entries.table
    kinds, (codes, cells) = words.flag_words(table, flag, known), words.column_words(table, flag)
    failed = np.array([kinds.get(cell) == "failure" for cell in cells])[codes] != words.says_the_opposite(table, flag)
    unread = [flag, *filter(None, map(table.find, KINDS))]
    others = [name for name in entries.others if name not in unread]
    return replace(entries.keep(failed), others=others)


def _without_cancelled(entries: Entries) -> Entries:
    """By a column that says only that."""
    flag = entries.table.find("cancelled", "canceled", "is cancelled", "deleted", "void")
    if flag is None or not len(entries.time):
        return entries
    codes, cells = words.column_words(entries.table, flag)
    kept = entries.keep(~np.isin(cells, list(words.YES))[codes])
    return replace(kept, others=[name for name in entries.others if name != flag])


def _status_column(entries: Entries) -> str | None:
    """By its name, or by its words: of those that were done and those that were not."""
    if (named := entries.table.find(*STATUSES)) in entries.others:
        return named
    for column in entries.others if len(entries.time) else ():
        cells = words.column_words(entries.table, column)[1]
        progress = [words.progress_of(cell, {}) for cell in cells[: _MOST_STATUSES + 1] if cell]
        if len(cells) <= _MOST_STATUSES and None not in progress and "done" in progress and len(set(progress)) > 1:
            return column
    return None


def _refuse_readings(entries: Entries, coverage: Coverage, option: str) -> None:
    if any(coverage.has(name) and entries.table.kind(name) == "number" for name in entries.others):
        raise InputError(
            f"{entries.table.source}: it has the sensors' columns and about as many rows, so it is a table of "
            f"readings, and each row would be a failure. Give --{option} a log with one row for each."
        )


def _kind_column(entries: Entries, option: str, known: Mapping[str, EventKind], component: str | None) -> str | None:
    """A log of failures or of replacements needs none, and there such a name may head a column of components."""
    table = entries.table
    named = [column for name in KINDS if (column := table.find(name)) in entries.others]
    named = [column for column in named if column and column != table.find(component or "")]
    for column in [*named, *entries.others] if len(table) else ():
        codes, cells = words.column_words(table, column)
        # Under another heading, only the mention of work that ends no life shows that the words are kinds.
        speaks = column in named or "none" in map(words.kind_of_order, cells)
        is_known = [
            known.get(cell) in _OF_A_TIMELINE or (cell in known and column != table.find(*STATUSES)) for cell in cells
        ]
        understood = np.array([speaks and words.is_about_work(cell) for cell in cells]) | is_known
        if understood[codes].mean() > (0 if option == "events" and (column in named or any(is_known)) else 0.5):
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


def _progress(entries: Entries, status: str | None, known: Mapping[str, EventKind]) -> np.ndarray:
    """[entries]: as `words.progress_of` says."""
    if status is None or not len(entries.time):
        return np.full(len(entries.time), "done", object)
    codes, cells = words.column_words(entries.table, status)
    return np.array([words.progress_of(cell, known) for cell in cells], object)[codes]


def _kinds(
    entries: Entries,
    column: str | None,
    option: str,
    known: Mapping[str, EventKind],
    progress: np.ndarray,
    *,
    of_parts: bool,
) -> tuple[np.ndarray, dict[str, EventKind]]:
    """Each entry's kind, and that of each word. Planned work that was not carried out need not be understood."""
    usual: EventKind = "replacement" if option == "replacements" else "failure"
    if column is None:
        return np.full(len(entries.time), usual, object), {}
    codes, cells = words.column_words(entries.table, column)
    guessed = {cell: words.kind_of_order(cell, of_parts=of_parts) for cell in cells}
    if option == "failures":
        # A 0 there says only that nothing failed.
        guessed |= {cell: "none" for cell in cells if cell in words.NO}
    if option != "events":
        guessed[""] = usual
    if "restored" in [*guessed.values(), *map(known.get, cells)]:
        # A log that says when units came back into service has another word for what put them out of it.
        guessed["repair"] = "repair"
    is_plan = np.array([guessed[cell] is None and words.is_about_work(cell) for cell in cells])[codes]
    matters = (progress != "cancelled") & ~(is_plan & np.isin(progress, ["open", "waiting"]))
    may_renew = {
        cell: list(zip(entries.assets[rows].tolist(), entries.time[rows].tolist(), strict=True))
        for code, cell in enumerate(cells[:_MOST_TRIED])
        if cell not in known and guessed[cell] is None and words.kind_of_order(cell, of_parts=True)
        for rows in [np.flatnonzero(matters & (codes == code))[:_MOST_TRIED]]
    }
    table = entries.table.keep(matters)
    read = words.read_words(table, column, known, guessed, may_renew=may_renew) if matters.any() else {}
    kinds = np.array([read.get(cell) or guessed[cell] or "replacement" for cell in cells], object)[codes]
    kinds[matters & np.array([cell not in read for cell in cells])[codes]] = "none"
    others = [cell for cell in read if read[cell] in ("none", "replacement") and cell not in (*known, *words.NO)]
    if option == "failures" and others:
        # The column may give the cause, such as "lubrication", and not the kind of work.
        answers = {"event_words": {cell: read[cell] for cell in others}}
        entries.table.tell(notice("not-failures", entries.table.source, column=column, words=others, answers=answers))
    return kinds, {word: kind for word, kind in read.items() if word and word not in words.NO}


def _done_only(entries: Entries, kinds: np.ndarray, status: str, progress: np.ndarray) -> np.ndarray:
    """A cancelled order counts for nothing. Nor does work that is still to do, but a failure has happened."""
    table, is_work = entries.table, ~np.isin(kinds, ["none", "failure"])
    undone = ((progress == "cancelled") & (kinds != "none")) | (is_work & np.isin(progress, ["open", "waiting"]))
    if undone.any():
        found = {"column": status, "count": int(undone.sum()), "words": _words_of(table, status, undone)}
        table.tell(notice("orders-not-done", table.source, **found))
    if unknown := _words_of(table, status, is_work & pd.isna(progress)):
        answers = {"event_words": dict.fromkeys(unknown, "done or none")}
        table.tell(notice("unknown-statuses", f"{table.source}, column '{status}'", words=unknown, answers=answers))
    return np.where(undone, "none", kinds)


def _words_of(table: Table, column: str, rows: np.ndarray) -> list[str]:
    codes, cells = words.column_words(table, column)
    return sorted({cells[code] for code in np.unique(codes[rows])})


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
