"""A lane's worker process. Its arguments are the server's process and the lane. The server starts it again."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import django
import filelock
import psutil
from django.db import DatabaseError, connection

from rulfront.server.folder import current

_POLL = 0.3
# Python seldom gives memory back, so a worker that has grown past this makes way for a new one.
_MOST_IDLE_BYTES = 2**30


def main(server: psutil.Process, lane: str) -> None:
    threading.Thread(target=_end_with, args=[server], daemon=True).start()
    django.setup()
    with filelock.FileLock(current().lock(lane)):
        Worker(lane).run()


class Worker:
    def __init__(self, lane: str) -> None:
        from rulfront.server.runtime import work

        self._work, self._lane = work, lane
        self._running: set[int] = set()
        self._starting = threading.Lock()
        if lane == work.TRAINING and hasattr(os, "nice"):
            os.nice(10)
        if lane == work.LISTS:
            # Now, so that no list waits for it.
            import rulfront.server.lists.forecasting  # noqa: F401

    def run(self) -> None:
        while not _tried(lambda: self._work.recover(self._lane)):
            time.sleep(10 * _POLL)
        threading.Thread(target=_repeat, args=[self._watch], daemon=True).start()
        _repeat(self._take_turn)

    def _take_turn(self) -> None:
        while started := self._start(self._work.IN_TURN[self._lane]):
            self._perform(started)
            with self._starting:
                is_spent = self._lane == self._work.TRAINING or psutil.Process().memory_info().rss > _MOST_IDLE_BYTES
                if is_spent and not self._running:
                    _end()

    def _watch(self) -> None:
        from rulfront.server.models import Status, Work

        cancelled = Work.objects.filter(pk__in=self._running.copy(), status=Status.CANCELLED)
        if self._running and cancelled.filter(errand__in=self._work.IN_TURN[self._lane]).exists():
            _end()
        while (errands := self._work.BESIDE[self._lane]) and (started := self._start(errands)):
            threading.Thread(target=self._perform, args=[started], daemon=True).start()

    def _start(self, errands: tuple[str, ...]) -> int | None:
        with self._starting:
            started = next((one.id for one in self._work.ready(errands) if self._work.start(one)), None)
            if started:
                self._running.add(started)
            return started

    def _perform(self, number: int) -> None:
        """If its end cannot be noted, it would seem to run for ever. The next worker takes it up."""
        try:
            self._work.perform(number)
        except BaseException as error:
            logging.getLogger(__name__).warning("A worker stops, and its work is resumed: %r", error)
            _end()
        self._running.discard(number)
        if threading.current_thread() is not threading.main_thread():
            connection.close()


def _repeat(step: Callable[[], None]) -> None:
    while True:
        _tried(step)
        time.sleep(_POLL)


def _tried(step: Callable[[], None]) -> bool:
    """The database may be away for a while, or have no room."""
    try:
        step()
    except (DatabaseError, django.db.InterfaceError):
        connection.close()
        return False
    return True


def _end_with(server: psutil.Process) -> None:
    """However the server ends. A thread that waited on a pipe instead could stop NumPy from loading on Windows."""
    with suppress(psutil.NoSuchProcess):
        while server.is_running() and server.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL)
    _end()


def kill_children(process: psutil.Process) -> None:
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            child.kill()


def _end() -> None:
    """At once, as all that a worker writes is written in one step."""
    kill_children(psutil.Process())
    os._exit(0)


if __name__ == "__main__":
    with suppress(psutil.NoSuchProcess):
        main(psutil.Process(int(sys.argv[1])), sys.argv[2])
