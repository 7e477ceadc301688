"""The addresses that a channel in the administrator's file stands for, each of which can fail by itself."""

import copy
import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import apprise

from rulfront.server.folder import current

# Apprise waits four seconds for an answer, and a message that arrives after that would be sent again.
_PATIENCE = 60


@dataclass(frozen=True)
class Address:
    """`digest` is what is stored of it. It holds no secret, and so outlives a new password."""

    service: Any
    url: str
    digest: str

    def room(self, title: str) -> int:
        """For the body of one message. Some services have no title, and put it in the body."""
        return int(self.service.body_maxlen - (len(title) + 10) * (self.service.title_maxlen <= 0))

    def send(self, title: str, body: str) -> bool:
        return bool(apprise.Apprise([self.service]).notify(body, title, body_format=apprise.NotifyFormat.TEXT))


def addresses_of(channel: str) -> list[Address]:
    """Empty if the file has no such channel, or a malformed one."""
    services = apprise.Apprise()
    if not services.add(current().config.notifications.get(channel, "")):
        return []
    for service in services:
        service.socket_read_timeout = max(service.socket_read_timeout, _PATIENCE)
        service.overflow_mode = apprise.OverflowMode.SPLIT
    found, seen = [], Counter[str]()
    for one in (one for service in services for one in _by_recipient(service)):
        # Two addresses may differ only in what is masked, and are then told apart by their order.
        masked = one.url(privacy=True).partition("?")[0]
        seen[masked] += 1
        found.append(
            Address(one, one.url(), hashlib.sha256(repr((channel, masked, seen[masked])).encode()).hexdigest())
        )
    return found


def _by_recipient(service: Any) -> Iterator[Any]:
    recipients = getattr(service, "targets", None)
    if not isinstance(recipients, list) or len(recipients) < 2:
        yield service
        return
    for number, recipient in enumerate(recipients):
        alone = copy.copy(service)
        alone.targets = [recipient]
        # Copies of a mail go with its first recipient's.
        if number and hasattr(alone, "cc"):
            alone.cc, alone.bcc = set(), set()
        yield alone
