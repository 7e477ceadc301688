"""Whether the readings are still coming in, so that an old list is never taken for today's."""

from dataclasses import replace

import numpy as np

from rulfront.ingest.as_of import LEAST_PAUSE, RECORD, on_layouts_clock
from rulfront.ingest.current import Current
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.notices import notice
from rulfront.worklist.alerts import is_quiet
from rulfront.worklist.model.file import Card

# A date this near is today's.
_TODAY = 7


def as_of_today(current: Current, newest: float, card: Card, layout: Layout) -> Current:
    """A list for today from a feed that has stopped is made as of today, and says so."""
    if not layout.date_unit:
        return current
    day, today = PER_DAY[layout.date_unit], on_layouts_clock("now", layout, "")
    date = today if current.as_of is None else current.as_of
    pause, last = date - newest, layout.shown_time(np.array([newest])).tolist()[0]
    if current.as_of is None and pause > RECORD * day:
        return replace(current, notices=[*current.notices, notice("old-readings", last=last)])
    has_stopped = is_quiet(np.array(pause), card) and pause > max(card.every, LEAST_PAUSE * day)
    if not has_stopped or abs(date - today) > _TODAY * day:
        return current
    return replace(
        current, as_of=date, feed_stopped=True, notices=[notice("feed-stopped", last=last), *current.notices]
    )
