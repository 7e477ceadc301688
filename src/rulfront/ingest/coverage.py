"""What the readings cover: which assets, from when to when, and with which signals."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np
import pandas as pd
import pyarrow as pa

from rulfront.errors import InputError
from rulfront.ingest.ids import loose_id, merged_ids, natural
from rulfront.ingest.layout import COMPONENT, PER_DAY, Layout
from rulfront.ingest.parsing import clock_times
from rulfront.ingest.store import TIME, Segment, Store, partitions
from rulfront.ingest.tags import tag_columns
from rulfront.notices import Notice, summed
from rulfront.phrases import listing
from rulfront.tables.dates import are_whole
from rulfront.tables.header import key
from rulfront.tables.table import Table

_OF_AN_ID = {"key": "first", "rows": "sum", "first": "min", "last": "max"}


@dataclass(frozen=True)
class Coverage:
    """`spans` has a row for each id as it is spelled: its `key` in the store, its `rows`, and their `first` and `last`
    times on the layout's clock. `asset_of` has the asset that each id stands for.

    Readings that were cut have the time `as_of` which they were, and the keys that are `running_on` past that.
    """

    spans: pd.DataFrame
    columns: list[str]
    tags: list[str]
    whole_days: bool
    asset_of: dict[str, str] = field(default_factory=dict)
    as_of: float | None = None
    running_on: frozenset[str] = frozenset()
    notices: list[Notice] = field(default_factory=list)

    @staticmethod
    def joined(parts: Iterable["Coverage"]) -> "Coverage":
        """Its ids are not yet resolved."""
        return reduce(Coverage._with, parts)

    def _with(self, other: "Coverage") -> "Coverage":
        return Coverage(
            spans=pd.concat([self.spans, other.spans]).groupby(level=0).agg(_OF_AN_ID),
            columns=list(dict.fromkeys([*self.columns, *other.columns])),
            tags=list(dict.fromkeys([*self.tags, *other.tags])),
            whole_days=self.whole_days and other.whole_days,
        )

    def resolved(self, store: Store, layout: Layout) -> "Coverage":
        """With `asset_of`. Only the rows of the ids that are spelled in several ways are read for it."""
        asset_of, notices = {name: name for name in self.spans.index.tolist()}, []
        for keys in self.partitions(self.respelled):
            table = store.read(keys, [layout.unit])
            codes, names = table.codes(layout.unit)
            meant = merged_ids(table, codes, list(names), table.cells[TIME].to_numpy())
            asset_of |= dict(zip(names, meant, strict=True))
            notices.append(table.notices)
        return replace(self, asset_of=asset_of, notices=summed(notices))

    @property
    def respelled(self) -> pd.Series:
        return self.spans["key"][self.spans["key"].duplicated()]

    def partitions(self, keys: Sequence[str] | pd.Series | None = None) -> list[list[str]]:
        rows = self.spans.set_index("key")["rows"]
        return list(partitions(rows if keys is None else rows[rows.index.isin(keys)], len(self.columns)))

    @cached_property
    def by_asset(self) -> pd.DataFrame:
        spans = self.spans.groupby(self.spans.index.map(self.asset_of)).agg(_OF_AN_ID)
        return spans.loc[sorted(spans.index.tolist(), key=natural)]

    @cached_property
    def assets(self) -> list[str]:
        return self.by_asset.index.tolist()

    @property
    def first(self) -> float:
        return float(self.spans["first"].min())

    @property
    def last(self) -> float:
        return float(self.spans["last"].max())

    @property
    def now(self) -> float:
        """What comes after this is the future."""
        return self.last if self.as_of is None else self.as_of

    def has(self, name: str) -> bool:
        return key(name) in self._signals

    @cached_property
    def _signals(self) -> set[str]:
        return set(map(key, [*self.columns, *self.tags]))

    def tell(self, found: Notice) -> None:
        if found not in self.notices:
            self.notices.append(found)

    def require_columns(self, layout: Layout, assets: Iterable[str], source: str) -> None:
        """Refuse readings that lack what the model reads, unless the table of assets has it."""
        conditions = [name for name in layout.categories if not (layout.component_logs and name == COMPONENT)]
        running = layout.running_signals
        timeline = [layout.age, layout.installed, layout.status, *(name.partition("=")[0] for name in running)]
        needed = filter(None, dict.fromkeys([*layout.settings, *conditions, *layout.table_sensors, *timeline]))
        if missing := [name for name in needed if not self.has(name) and key(name) not in map(key, assets)]:
            what = "column or tag" if self.tags else "column"
            where = "the table of assets" if all(name in layout.assets for name in missing) else "the table"
            names = listing((f"'{name}'" for name in missing), 30)
            raise InputError(f"{source}: the model needs the {what} {names}. Add it to {where}.")


def coverages(store: Store, layout: Layout) -> Iterator[Coverage]:
    """Of each segment that has rows."""
    return filter(None, (_of_segment(segment, layout) for segment in store.segments))


def _of_segment(segment: Segment, layout: Layout) -> Coverage | None:
    columns = segment.columns
    names = Table("", dict.fromkeys(columns, pa.chunked_array([], pa.string())), np.empty(0))
    tag, _ = tag_columns(names, layout)
    rows = segment.read(None, [layout.unit, *filter(None, [tag])])
    if not len(rows):
        return None
    table = Table("", {name: rows[name] for name in rows.column_names}, np.arange(len(rows)))
    codes, ids = table.codes(layout.unit)
    time = clock_times(rows[TIME], layout)
    spans = pd.Series(time).groupby(codes).agg(rows="size", first="min", last="max")
    ids = ids.to_numpy(object)[spans.index]
    spans = spans.set_axis(ids).assign(key=list(map(loose_id, ids)))
    whole_days = bool(layout.date_unit) and are_whole(time / PER_DAY[layout.date_unit or "days"])
    return Coverage(spans, columns, table.codes(tag)[1].tolist() if tag else [], whole_days)
