"""A lane's worker process: its one argument is the lane. The server starts it, and starts it again."""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

import django
import filelock
import psutil

from rulfront.server.folder import current

_POLL = 0.3
# Python seldom gives memory back, so a worker that has grown past this makes way for a new one.
_MOST_IDLE_BYTES = 2**30


def main(lane: str) -> None:
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    django.setup()
    from django.core.management import call_command
    from django_tasks.signals import task_finished, task_started

    from rulfront.server.runtime import work

    if lane == work.TRAINING and hasattr(os, "nice"):
        os.nice(10)
    if lane == work.LISTS:
        # Now, so that no list waits for it.
        import rulfront.server.lists.forecasting  # noqa: F401
    running: set[int] = set()

    def started(task_result: object, **_: object) -> None:
        running.update(task_result.args)  # type: ignore[attr-defined]

    def finished(**_: object) -> None:
        running.clear()
        if psutil.Process().memory_info().rss > _MOST_IDLE_BYTES or lane == work.TRAINING:
            signal.raise_signal(signal.SIGTERM)

    task_started.connect(started)
    task_finished.connect(finished)
    threading.Thread(target=_end_if_cancelled, args=[running], daemon=True).start()
    with filelock.FileLock(current().lock(lane)):
        work.recover(lane)
        call_command("db_worker", queue_name=lane, interval=_POLL, startup_delay=False, verbosity=0)


def _end_with_the_server() -> None:
    """The server holds the other end of this pipe, so it closes however the server ends."""
    os.read(sys.stdin.fileno(), 1)
    _end()


def _end_if_cancelled(running: set[int]) -> None:
    from django.db import DatabaseError, connection

    from rulfront.server.models import Status, Work

    while True:
        time.sleep(_POLL)
        try:
            if running and Work.objects.filter(pk__in=running.copy(), status=Status.CANCELLED).exists():
                _end()
        except DatabaseError:
            connection.close()


def _end() -> None:
    """At once, as all that a worker writes is written in one step."""
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(0)


if __name__ == "__main__":
    main(sys.argv[1])
