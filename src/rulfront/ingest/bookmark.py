"""Where the reading of a fleet stopped, and which assets' pasts have changed since."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rulfront.ingest.coverage import Coverage
from rulfront.ingest.ids import loose_id
from rulfront.ingest.layout import Layout
from rulfront.ingest.logs.alarms import Alarms
from rulfront.ingest.logs.assets import Assets
from rulfront.ingest.logs.events import logs_by_component
from rulfront.ingest.store import Segment

_OF_AN_ENTRY = {"asset": "str", "what": "str", "time": float}


@dataclass(frozen=True)
class Bookmark:
    """What had been read: the readings' `coverage` and `anchors`, the `entries` of the logs, and the `assets`."""

    coverage: Coverage
    anchors: Segment
    entries: pd.DataFrame
    assets: Assets

    @cached_property
    def last_of(self) -> dict[str, float]:
        """The time of each id's last reading."""
        return dict(zip(self.coverage.spans.index.tolist(), self.coverage.spans["last"].tolist(), strict=True))

    def reached_by(self, arrived: Coverage) -> set[str]:
        """The keys for which some of these rows are no later than what had been read."""
        is_late = arrived.spans["first"] <= self.coverage.spans["last"].reindex(arrived.spans.index)
        return set(arrived.spans["key"][is_late].tolist())

    def rewritten_by(self, entries: pd.DataFrame) -> set[str]:
        """The keys for which an entry has come or gone, at a time that the readings had reached."""
        changed = pd.concat([self.entries, entries]).drop_duplicates(keep=False)
        last = changed["asset"].map(self.last_of).astype(float)
        return set(map(loose_id, changed["asset"][changed["time"] <= last + 1e-9 * (1 + last.abs())].tolist()))

    def to_file(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        coverage = self.coverage
        parts = {
            "spans": coverage.spans.to_parquet(),
            "entries": self.entries.to_parquet(),
            "anchors": self.anchors.as_parquet(),
        }
        about = {"columns": coverage.columns, "tags": coverage.tags, "whole_days": coverage.whole_days}
        return {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}, {
            "coverage": about,
            "assets": self.assets,
        }

    @staticmethod
    def from_file(arrays: Mapping[str, np.ndarray], about: Mapping[str, Any]) -> "Bookmark":
        spans, entries = (pd.read_parquet(io.BytesIO(arrays[name].tobytes())) for name in ("spans", "entries"))
        return Bookmark(
            Coverage(spans, **about["coverage"]), Segment.open(arrays["anchors"].tobytes()), entries, about["assets"]
        )


def entries_of(coverage: Coverage, layout: Layout, alarms: Alarms | None) -> pd.DataFrame:
    """Every failure, replacement and alarm, as its asset, what it was, and its time."""
    rows = [
        (asset, f"{kind} of {component}", time)
        for component, log in logs_by_component(layout, coverage.assets).items()
        for asset, own in log.items()
        for time, kind in own
    ]
    if alarms is not None:
        rows += zip(*(alarms.raised[name].tolist() for name in ("asset", "code", "time")), strict=True)
    return pd.DataFrame(rows, columns=list(_OF_AN_ENTRY)).astype(_OF_AN_ENTRY).drop_duplicates()
