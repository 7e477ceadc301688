"""Rows that share a unit and a time: copies, further readings, or corrections."""

import numpy as np
import pandas as pd

from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.ingest.records import Records
from rulfront.notices import notice
from rulfront.tables.zones import look_like_a_repeated_hour

# Two readings of one moment disagree if they differ by this many of the signal's usual changes.
_DISAGREE = 10


class Repeats:
    """Among these sorted `rows`, those that share their time and each of their `keys` with the one before."""

    def __init__(
        self, records: Records, rows: np.ndarray, keys: list[np.ndarray], layout: Layout, *, none: bool = False
    ) -> None:
        self._records, self._rows, self._layout, self._series = records, rows, layout, keys[0] if records.tags else None
        is_repeat = np.append(False, np.logical_and.reduce([np.diff(key) == 0 for key in (records.time[rows], *keys)]))
        is_repeat &= not none
        self._repeats = np.flatnonzero(is_repeat)
        self._shared = np.union1d(self._repeats - 1, self._repeats)
        self._moment = np.cumsum(~is_repeat[self._shared])
        self._clashes, self._disagrees = np.zeros((2, len(self._shared)), bool)

    def resolved(self, values: np.ndarray) -> np.ndarray:
        """A signal's values at the rows, with NaN for those that a later one corrects. The rest are to be averaged."""
        if not len(self._repeats):
            return values
        table, shared, values = self._records.table, self._shared, values.astype(float)
        if self._layout.duplicates == "last" or table.later_files_correct:
            sent = (
                shared if self._layout.duplicates == "last" else table.file_of[self._records.order[self._rows[shared]]]
            )
            latest = pd.Series(np.where(np.isnan(values[shared]), -1, sent)).groupby(self._moment).transform("max")
            values[shared[sent < latest]] = np.nan
        first = pd.Series(values[shared]).groupby(self._moment).transform("first").to_numpy()
        apart = np.abs(values[shared] - first)
        if (apart > 0).any():
            changes = pd.Series(values).diff().abs()
            changes[self._repeats] = np.nan
            series = np.zeros(len(values), int) if self._series is None else self._series
            usual = changes.where(changes > 0).groupby(series).transform("median").fillna(0).to_numpy()[shared]
            self._clashes |= apart > 0
            self._disagrees |= apart > _DISAGREE * usual
        return values

    def report(self) -> None:
        records, layout = self._records, self._layout
        if not len(self._repeats) or layout.duplicates:
            return
        rows, table = self._rows[self._shared], records.table
        place = table.where(records.order[self._rows[self._repeats[0]]])
        table.notices.append(notice("duplicate-rows", place, rows=len(self._repeats), clashes=int(self._clashes.sum())))
        clashing = rows[self._clashes]
        if not len(clashing):
            return
        days = records.time[clashing] / PER_DAY[layout.date_unit or "days"]
        if layout.date_unit and not layout.zoned and look_like_a_repeated_hour(days):
            time = layout.shown_time(records.time[clashing[:1]]).tolist()[0]
            place, answers = table.where(records.order[clashing[0]]), {"timezone": "Europe/Berlin"}
            table.tell(notice("repeated-hour", place, time=time, answers=answers))
        elif len(disagreeing := rows[self._disagrees]):
            place, answers = table.where(records.order[disagreeing[0]]), {"duplicates": "last"}
            table.tell(notice("rows-disagree", place, count=len(disagreeing), answers=answers))
