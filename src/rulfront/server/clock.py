"""A fleet's own clock. A moment is days since 1970, or the table's own count.

Timestamps that name a zone are kept in UTC and shown in the plant's. Those that name none are the plant's wall time.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from rulfront.errors import InputError
from rulfront.ingest.as_of import on_clock
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.report.work_view import shown_moment
from rulfront.server.folder import current
from rulfront.tables.dates import ZONE

_EPOCH = datetime(1970, 1, 1)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Clock:
    """`shared` says that all units count the same time, and not each its own age."""

    time_unit: str
    dated: bool
    shared: bool
    zoned: bool

    @staticmethod
    def of(layout: Layout) -> "Clock":
        return Clock(layout.time_unit, layout.date_unit is not None, layout.clock, layout.zoned)

    @property
    def pace(self) -> float:
        """How many of the library's time units pass while a moment grows by 1."""
        return PER_DAY[self.time_unit] if self.dated else 1.0

    def now(self) -> float:
        return self.moment_of(datetime.now(UTC).replace(microsecond=0))

    def parse(self, text: str | float) -> float:
        if not self.dated:
            return on_clock(text, dated=False, day_first=None)
        moment = on_clock(text, dated=True, day_first=None)
        if not 0 < moment < 60_000:
            raise InputError(f"'{text}' is no date between 1970 and 2134. Write it as 2024-01-31 14:30.")
        zone = UTC if re.search(ZONE, str(text).strip().upper()) else current().config.time_zone
        return self.moment_of(_stamp(moment).replace(tzinfo=zone))

    def wall_time(self, moment: float) -> datetime:
        if not self.zoned:
            return _stamp(moment)
        return _stamp(moment).replace(tzinfo=UTC).astimezone(current().config.time_zone).replace(tzinfo=None)

    def shown(self, moment: float | None) -> str:
        dated = moment is not None and self.dated
        return shown_moment(str(self.wall_time(moment or 0)) if dated else moment, self.time_unit)

    def exact(self, moment: float | None) -> str | float | None:
        """As the API gives it, and as the library takes it for a date."""
        if moment is None or not self.dated:
            return moment
        return _stamp(moment).replace(tzinfo=UTC if self.zoned else None).isoformat(" ")

    def for_input(self, moment: float) -> str:
        """A browser's field holds whole minutes. Rounding up keeps a reading at that moment in the old life."""
        if not self.dated:
            return f"{moment:.15g}"
        return (self.wall_time(moment) + timedelta(seconds=59)).strftime("%Y-%m-%dT%H:%M")

    def start_of_day(self, moment: float) -> float:
        """On the plant's wall clock. A count has no days."""
        return self.parse(f"{self.wall_time(moment):%Y-%m-%d}") if self.dated else moment

    def for_chart(self, moment: float) -> float:
        return (self.wall_time(moment) - _EPOCH).total_seconds() * 1000 if self.dated else moment

    def moment_of(self, stamp: datetime) -> float:
        zone = UTC if self.zoned else current().config.time_zone
        return (stamp.astimezone(zone).replace(tzinfo=None) - _EPOCH) / _DAY


def _stamp(moment: float) -> datetime:
    return _EPOCH + timedelta(seconds=round(moment * 86_400))
