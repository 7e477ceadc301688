"""Whether the readings are still coming in, so that an old list is never taken for today's."""

from dataclasses import replace

import numpy as np

from rulfront.ingest.as_of import LEAST_PAUSE, RECORD, on_layouts_clock
from rulfront.ingest.current import Current
from rulfront.ingest.layout import PER_DAY, Layout
from rulfront.notices import notice
from rulfront.worklist.alerts import quiet_after
from rulfront.worklist.model.file import Card

# A date this near is today's.
_TODAY = 7


def stopping_pause(card: Card) -> float:
    """A dated feed has stopped once its newest reading is older than this."""
    return max(quiet_after(card), card.every, LEAST_PAUSE * PER_DAY[card.layout.date_unit or "days"])


def as_of_today(current: Current, newest: float, card: Card, layout: Layout) -> Current:
    """A list for today from a feed that has stopped is made as of today, and says so."""
    if not layout.date_unit:
        return current
    day, today = PER_DAY[layout.date_unit], on_layouts_clock("now", layout, "")
    date = today if current.as_of is None else current.as_of
    pause, last = date - newest, layout.shown_time(np.array([newest])).tolist()[0]
    if current.as_of is None and pause > RECORD * day:
        return replace(current, notices=[*current.notices, notice("old-readings", last=last)])
    if pause <= stopping_pause(card) or abs(date - today) > _TODAY * day:
        return current
    return with_stopped_feed(replace(current, as_of=date), newest, layout)


def with_stopped_feed(current: Current, newest: float, layout: Layout) -> Current:
    last = layout.shown_time(np.array([newest])).tolist()[0]
    return replace(current, feed_stopped=True, notices=[notice("feed-stopped", last=last), *current.notices])
