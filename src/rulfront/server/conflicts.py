"""Every write names what its author saw, and is refused if that has changed."""

from datetime import datetime

from django.utils import timezone

from rulfront.errors import InputError


class Conflict(InputError):
    """Someone else was first."""


def refuse_if_changed(saw: object, now: object, change: str) -> None:
    """`change` is the start of a sentence that says what has happened since."""
    if saw != now:
        raise Conflict(f"{change}, after you opened the page. Nothing was changed: look at it again first.")


def by_whom(who: str, when: datetime) -> str:
    return f"by {who} at {timezone.localtime(when):%H:%M on %Y-%m-%d}"
