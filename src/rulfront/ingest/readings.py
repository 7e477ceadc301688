"""Stored readings, worked on a partition at a time."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from rulfront.errors import InputError
from rulfront.executors import Executor
from rulfront.ingest.coverage import Coverage, coverages
from rulfront.ingest.layout import Layout
from rulfront.ingest.logs.assets import with_assets
from rulfront.ingest.parsing import Parsing, clock_times, parse
from rulfront.ingest.records import sort_records
from rulfront.ingest.store import TIME, Store
from rulfront.notices import Notice, summed, superseded
from rulfront.tables.header import key
from rulfront.tables.read import TableLike

_Result = TypeVar("_Result")
# A store that lasts for one command goes to disk only past this size.
HELD_BYTES = 384 * 2**20


@dataclass(frozen=True)
class Partition:
    """Some assets, by their keys, and the store that has their rows."""

    store: Store
    keys: list[str]


@dataclass(frozen=True)
class Readings:
    store: Store
    coverage: Coverage
    executor: Executor

    @property
    def source(self) -> str:
        return self.store.segments[-1].origin.source

    def partitions(self) -> list[Partition]:
        return [Partition(self.store, keys) for keys in self.coverage.partitions()]

    def map(
        self,
        work: Callable[..., _Result],
        layout: Layout,
        partitions: Sequence[Partition],
        *beside: Iterable[Any],
        signals: Sequence[str] | None = None,
    ) -> Iterator[_Result]:
        """`work(records, layout, ...)` for each partition, with its item of each of the lists `beside`.

        Only the `signals` that are named are read, if any are. What the partitions notice joins the coverage's notices.
        """
        # Whether a row is corrected depends on all its cells.
        signals = None if self.store.segments[-1].origin.corrects else signals
        unwanted = set() if signals is None else set(map(key, layout.table_sensors)) - set(map(key, signals))
        unwanted -= {key(name) for name in (layout.age, layout.installed) if name}
        columns = [name for name in self.coverage.columns if key(name) not in unwanted]
        tables = (partition.store.read(partition.keys, columns) for partition in partitions)
        facts, noticed = replace(self.coverage, notices=[]), []
        for result, notices in self.executor.map(
            partial(_work_on, work, layout, facts), zip(tables, *beside, strict=True)
        ):
            noticed.append(notices)
            yield result
        self.coverage.notices[:] = superseded(self.coverage.notices, summed(noticed))
        if layout.duplicates is None:
            _refuse_clashes(self.coverage)


def _refuse_clashes(coverage: Coverage) -> None:
    if any(found.code == "repeated-hour" for found in coverage.notices):
        return
    for found in (found for found in coverage.notices if found.code == "duplicate-rows"):
        if (clashes := found.values["clashes"]) > max(0.05 * coverage.spans["rows"].sum(), 3):
            # So many are no corrections, whatever was to be asked about some of them.
            coverage.notices.clear()
            raise InputError(
                f"{found.subject}: this row and {clashes - 1:,} more repeat a unit and time with other readings. Check "
                "--unit and --time; if the counter restarts after a repair, give each life its own id. If a meter "
                "was changed, pass --order-by '(rows)'. If the rows are corrections, pass --duplicates last."
            )


def _work_on(
    work: Callable[..., _Result], layout: Layout, coverage: Coverage, item: tuple[Any, ...]
) -> tuple[_Result, list[Notice]]:
    table, *beside = item
    table = with_assets(replace(table, decimal=layout.decimal), layout.unit, layout.assets)
    records = sort_records(table, clock_times(table.cells[TIME], layout), layout, coverage.asset_of, coverage.tags)
    return work(replace(records, as_of=coverage.as_of, running_on=coverage.running_on), layout, *beside), table.notices


@contextmanager
def read_readings(source: TableLike, parsing: Parsing, executor: Executor) -> Iterator[Readings]:
    """In a store that lasts as long as the block."""
    with tempfile.TemporaryDirectory(prefix="rulfront-") as folder:
        parsed = parse(source, parsing, Path(folder), executor, HELD_BYTES)
        store = Store(parsed.segments)
        coverage = Coverage.joined(coverages(store, parsing.layout)).resolved(store, parsing.layout)
        notices = [*parsed.notices, *coverage.notices]
        yield Readings(
            store, replace(coverage, as_of=parsing.as_of, running_on=parsed.running_on, notices=notices), executor
        )


def timeline_signals(layout: Layout) -> list[str]:
    """The signals that say where lives end, and when units run."""
    return [*layout.running_signals, *layout.limit_signals]
