"""Follow a fleet from one work list to the next, advancing each life's state by its new rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.executors import Executor
from rulfront.ingest.anchors import can_be_anchored
from rulfront.ingest.bookmark import Bookmark
from rulfront.ingest.coverage import Coverage, coverages
from rulfront.ingest.current import LatestLives, Resumption
from rulfront.ingest.layout import Layout
from rulfront.ingest.options import Options
from rulfront.ingest.readings import Readings
from rulfront.ingest.store import Store
from rulfront.predictors.contract import prefixed, under
from rulfront.worklist.forecasting import has_state
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.states import Detail, LifeStates, advanced


def states_of(
    model: LoadedModel, lives: LatestLives, detail: Detail, executor: Executor, before: LifeStates | None = None
) -> LifeStates:
    parts = advanced(model, lives.whole(), detail, executor) + advanced(
        model, lives.continued(), detail, executor, before
    )
    states = LifeStates.concatenate(parts).named(lives.ids)
    lives.raise_doubts(states.fleet)
    return states


@dataclass
class Tracker:
    """`place` is where the last list left the readings and the lives, if there was one to go on from."""

    model: LoadedModel
    layout: Layout
    detail: Detail
    place: tuple[Bookmark, LifeStates] | None = None

    def coverage(self, store: Store, arrived: Store) -> Coverage:
        """Of the whole `store`, of which the rows that have `arrived` are new since the last list."""
        parts = (
            [self.place[0].coverage, *coverages(arrived, self.layout)] if self.place else coverages(store, self.layout)
        )
        return Coverage.joined(parts).resolved(store, self.layout)

    def advance(self, readings: Readings, arrived: Store, options: Options) -> tuple[LatestLives, LifeStates]:
        resumption, before = None, None
        if self.place and has_state(self.model) and can_be_anchored(self.layout):
            bookmark, before = self.place
            resumption = Resumption(bookmark, before.fleet, arrived)
        lives = LatestLives(readings, self.layout, options, resumption, keeps_place=True)
        states = states_of(self.model, lives, self.detail, readings.executor, before)
        self.place = lives.bookmark(), states
        return lives, states

    def to_file(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        assert self.place is not None
        (of_reading, bookmark), (of_lives, states) = (part.to_file() for part in self.place)
        return prefixed("bookmark.", of_reading) | prefixed("states.", of_lives), {
            "bookmark": bookmark,
            "states": states,
        }

    def restore(self, arrays: dict[str, np.ndarray], about: dict[str, Any]) -> None:
        bookmark = Bookmark.from_file(under("bookmark.", arrays), about["bookmark"])
        self.place = bookmark, LifeStates.from_file(under("states.", arrays), about["states"])
