"""Each asset's latest life, to forecast. From a bookmark on, only the rows that have arrived since are read.

An asset is read again from its first row if a late or corrected row, or a log's entry, has changed its past.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet
from rulfront.ingest.anchors import anchor_rows
from rulfront.ingest.bookmark import Bookmark, entries_of
from rulfront.ingest.coverage import Coverage, coverages
from rulfront.ingest.derived import with_limit_signal, with_rule
from rulfront.ingest.doubts.fleet import doubts_about
from rulfront.ingest.ids import loose_id, natural
from rulfront.ingest.layout import Layout
from rulfront.ingest.lives import ages, crossings, endings
from rulfront.ingest.lives.cutting import ended_lives, latest_lives, without_faulty_rows
from rulfront.ingest.lives.restarts import check_restarts
from rulfront.ingest.lives.steps import build_fleet
from rulfront.ingest.logs.alarms import Alarms, read_alarms, unlike_training, unread_alarms, with_alarms
from rulfront.ingest.logs.assets import Assets, read_assets
from rulfront.ingest.logs.events import with_newer_logs
from rulfront.ingest.options import Options
from rulfront.ingest.readings import Partition, Readings, timeline_signals
from rulfront.ingest.records import LifeRows, Records
from rulfront.ingest.store import KEY, TIME, Segment, Store
from rulfront.notices import Notice, notice
from rulfront.tables.header import key
from rulfront.tables.read import joined
from rulfront.tables.table import Table


@dataclass(frozen=True)
class Current:
    """What goes with the units to forecast: the table of `assets` in force, and the date on the fleet's clock.

    By id, `doubts` say why a unit's readings may mislead, and `last_seen` has the time of its last row, idle or not.
    """

    notices: list[Notice]
    assets: Assets
    as_of: float | None = None
    doubts: Mapping[str, str] = field(default_factory=dict)
    last_seen: Mapping[str, float] = field(default_factory=dict)
    confirmed: Collection[str] = ()
    feed_stopped: bool = False


@dataclass(frozen=True)
class Resumption:
    """Where reading stopped, the lives as they were `known` then, and the rows that have `arrived` since."""

    bookmark: Bookmark
    known: Fleet
    arrived: Store


@dataclass(frozen=True)
class _Found:
    """A partition's lives: all of them with their ages, the `latest`, and if a place is kept all as they `ended`."""

    aged: list[LifeRows]
    latest: list[LifeRows]
    doubts: dict[str, str]
    ended: list[LifeRows]
    anchors: Table | None


def with_newer_options(layout: Layout, options: Options) -> Layout:
    """Of a model's layout, what the options for a newer table can change."""
    day_first = layout.day_first if options.day_first is None else options.day_first
    added = {"missing": options.missing, "log_time": options.log_time, "confirmed": options.confirm}
    added["trusted"] = [name for name in layout.sensors if key(name) in map(key, options.trust)]
    return layout.but(
        day_first=day_first,
        rename={**layout.rename, **(options.rename or {})},
        duplicates=options.duplicates or layout.duplicates,
        timezone=layout.timezone or (options.timezone if layout.zoned else None),
        **{name: tuple(dict.fromkeys([*getattr(layout, name), *more])) for name, more in added.items()},
    )


def with_newer_files(readings: Readings, layout: Layout, options: Options) -> tuple[Layout, Alarms | None]:
    """The layout with the assets and logs that go with these readings, and their alarms."""
    coverage, alarms = readings.coverage, None
    assets = layout.assets if options.assets is None else read_assets(options.assets, layout, coverage.notices)
    coverage.require_columns(layout, assets, readings.source)
    layout = with_newer_logs(coverage, layout.but(assets=assets), options)
    if options.alarms is not None and layout.alarms:
        alarms = read_alarms(options.alarms, coverage, layout)
    return layout, alarms


class LatestLives:
    """`ids` are those of the lives to forecast, in order. With `keeps_place`, there is a `bookmark` to go on from."""

    def __init__(
        self,
        readings: Readings,
        layout: Layout,
        options: Options,
        resumption: Resumption | None = None,
        *,
        keeps_place: bool = False,
    ) -> None:
        self._readings, self._resumption, self._keeps_place = readings, resumption, keeps_place
        self._layout, self._alarms = with_newer_files(readings, layout, options)
        self._entries = entries_of(readings.coverage, self._layout, self._alarms) if keeps_place else pd.DataFrame()
        self._tell_of_files(options)

        self._whole, self._recent = self._read(self._stale_keys())
        if resumption and (changed := self._changed_keys(resumption)):
            self._whole, self._recent = self._read(self._stale_keys() | changed)
        found = [part for _, part in (*self._whole, *self._recent)]
        latest = sorted((life for part in found for life in part.latest), key=lambda life: natural(life.asset))
        if not latest:
            raise InputError(
                f"{readings.source}: every asset was retired, or replaced after its last reading. Add newer readings."
            )
        self.ids = [life.id for life in latest]
        self.ended = sorted((life for part in found for life in part.ended), key=lambda life: natural(life.asset))
        doubts = {name: doubt for part in found for name, doubt in part.doubts.items()}
        if self._alarms is not None:
            doubts = unread_alarms(self._alarms, latest) | doubts
        last_seen = (
            {life.id: life.last for life in latest} if self._layout.has_idle_rows or self._layout.own_meter else {}
        )
        self.current = Current(
            readings.coverage.notices,
            self._layout.assets,
            readings.coverage.as_of,
            doubts,
            last_seen,
            self._layout.confirmed,
        )

    def whole(self) -> Iterator[Fleet]:
        """The lives that have no state to go on from, from their first steps."""
        new = [
            (partition, [life for life in part.latest if not self._goes_on(life)]) for partition, part in self._recent
        ]
        return self._fleets([*((partition, part.latest) for partition, part in self._whole), *new])

    def continued(self) -> Iterator[Fleet]:
        """The others, each from the last step that was known of it."""
        if self._resumption is None:
            return
        known = self._resumption.known
        last_age = dict(zip(known.ids, known.age[known.lasts].tolist(), strict=True))
        for fleet in self._fleets(
            [(partition, list(filter(self._goes_on, part.latest))) for partition, part in self._recent]
        ):
            since = np.array([last_age[name] for name in fleet.ids])
            yield fleet.keep(np.flatnonzero(fleet.age >= since[fleet.owner]))

    def raise_doubts(self, fleet: Fleet) -> None:
        """Among the notices, now that the `fleet` of these lives has been made."""
        coverage = self._readings.coverage
        coverage.notices.extend(doubts_about(fleet, coverage, self._layout))

    def bookmark(self) -> Bookmark:
        anchors = [part.anchors for _, part in (*self._whole, *self._recent) if part.anchors is not None]
        segment = Segment.of(joined(self._readings.source, anchors))
        return Bookmark(self._readings.coverage, segment, self._entries, self._layout.assets)

    def _tell_of_files(self, options: Options) -> None:
        coverage, layout = self._readings.coverage, self._layout
        if options.day_first is not None:
            coverage.notices[:] = [found for found in coverage.notices if found.code != "date-order-assumed"]
        if self._alarms is not None:
            coverage.notices.extend(unlike_training(self._alarms, coverage, layout))
        elif layout.alarms or options.alarms is not None:
            coverage.tell(notice("alarms-lacking" if layout.alarms else "alarms-unused"))
        self._replaced = endings.replaced_since(coverage, layout)
        if self._replaced:
            coverage.tell(notice("replaced-since", assets=self._replaced))

    def _stale_keys(self) -> set[str]:
        coverage, resumption = self._readings.coverage, self._resumption
        if resumption is None or resumption.bookmark.assets != self._layout.assets:
            return set(coverage.spans["key"].tolist())
        late = [resumption.bookmark.reached_by(part) for part in coverages(resumption.arrived, self._layout)]
        return set(coverage.respelled.tolist()).union(*late, resumption.bookmark.rewritten_by(self._entries))

    def _read(self, stale: set[str]) -> tuple[list[tuple[Partition, _Found]], list[tuple[Partition, _Found]]]:
        """The stale assets from the whole store, and the others from their anchors and their new rows."""
        readings, layout = self._readings, self._layout
        whole, recent = [Partition(readings.store, keys) for keys in readings.coverage.partitions(list(stale))], []
        if self._resumption is not None:
            store = Store([self._resumption.bookmark.anchors, *self._resumption.arrived.segments])
            coverage = Coverage.joined(coverages(store, layout))
            recent = [
                Partition(store, keys)
                for keys in coverage.partitions(list(set(coverage.spans["key"].tolist()) - stale))
            ]
        work = partial(_find_lives, readings.coverage.columns if self._keeps_place else None)
        signals = None if self._keeps_place else timeline_signals(layout)
        found = list(readings.map(work, layout, [*whole, *recent], signals=signals))

        aged = [life for part in found for life in part.aged]
        # A part's last life has the last word.
        doubtful = dict(zip(map(_part_name, aged), ages.doubtful_ages(aged, layout).tolist(), strict=True))
        replaced = set(self._replaced)
        for part in found:
            lives = (life for life in part.latest if life.id not in replaced)
            part.latest[:] = [replace(life, age_known=False) if doubtful.get(life.id) else life for life in lives]
        pairs = list(zip([*whole, *recent], found, strict=True))
        return pairs[: len(whole)], pairs[len(whole) :]

    def _goes_on(self, life: LifeRows) -> bool:
        """Whether it began before the bookmark."""
        assert self._resumption is not None
        return life.first <= self._resumption.bookmark.last_of.get(life.asset, -np.inf)

    def _changed_keys(self, resumption: Resumption) -> set[str]:
        """Of the lives that would go on, but were not known, or had another age."""
        known = set(zip(resumption.known.ids, resumption.known.origins, resumption.known.age_known, strict=True))
        going_on = (life for _, part in self._recent for life in part.latest if self._goes_on(life))
        return {loose_id(life.asset) for life in going_on if (life.id, life.origin, life.age_known) not in known}

    def _fleets(self, wanted: list[tuple[Partition, list[LifeRows]]]) -> Iterator[Fleet]:
        wanted = [(partition, lives) for partition, lives in wanted if lives]
        partitions, lives = [partition for partition, _ in wanted], [lives for _, lives in wanted]
        return self._readings.map(partial(_steps, self._alarms), self._layout, partitions, lives)


def _part_name(life: LifeRows) -> str:
    return endings.part_name(life.asset, life.component)


def _find_lives(anchor_columns: list[str] | None, records: Records, layout: Layout) -> _Found:
    whole = endings.whole_lives(records, layout)
    aged = ages.with_ages(records, whole, layout)
    latest, doubts = latest_lives(records, aged, layout), {}
    if crossings.has_limit(records, layout):
        doubts = crossings.doubts_about(records, latest, layout)
    if anchor_columns is None:
        return _Found(aged, latest, doubts, [], None)

    table = records.table
    is_anchor = np.zeros(len(table), bool)
    is_anchor[records.order[anchor_rows(records, whole, layout)]] = True
    anchors = replace(table, cells={name: table.cells[name] for name in (KEY, TIME, *anchor_columns)}, notices=[])
    # The audit has said what there is to say of the lives that are over.
    unheard = without_faulty_rows(replace(records, table=replace(table, notices=[])), layout)
    whole = whole if len(unheard.time) == len(records.time) else endings.whole_lives(unheard, layout)
    return _Found(aged, latest, doubts, ended_lives(unheard, whole, layout), anchors.keep(is_anchor))


def _steps(alarms: Alarms | None, records: Records, layout: Layout, lives: list[LifeRows]) -> Fleet:
    check_restarts(records, lives, layout)
    fleet = with_alarms(build_fleet(records, lives, layout), alarms, layout)
    return with_rule(with_limit_signal(fleet, layout), layout)
