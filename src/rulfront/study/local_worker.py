"""A child process that trains runs. It is reached through a pipe and opens no port, so no other account can use it."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from rulfront.environment import keeping_environment
from rulfront.fleet.problem import Problem
from rulfront.study.fold import Fold
from rulfront.study.job import PlannedRun, work
from rulfront.study.records import Run

_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    # Otherwise each large working array goes back to the system, and is paged in anew.
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
}


class LocalWorker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.connection, childs_end = context.Pipe()
        self._process = context.Process(target=_serve, args=[childs_end])
        self._at: tuple[str, int] | None = None
        with keeping_environment(), _without_main(), _ignoring_interrupts():
            os.environ.update(_ENVIRONMENT)
            self._process.start()
        childs_end.close()

    def begin(self, problem: Problem, run: PlannedRun) -> None:
        """The worker keeps its fold for as long as its runs are of that."""
        fold = None if self._at == (run.dataset, run.seed) else Fold(problem, run.seed)
        self._at = run.dataset, run.seed
        # If it has died, `result` will say so.
        with suppress(OSError):
            self.connection.send((fold, sealed(run)))

    def result(self) -> Run | None:
        """None if the process has died."""
        with suppress(EOFError, OSError):
            return self.connection.recv()
        return None

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.connection.close()


def sealed(run: PlannedRun) -> tuple[Run, bytes]:
    """The run as bytes, which only the worker opens; and what to report if it cannot."""
    return run.failed("", retry=True), cloudpickle.dumps(run)


def sealed_work(fold: Fold, run: tuple[Run, bytes]) -> Run:
    failed, content = run
    try:
        planned = cloudpickle.loads(content)
    except Exception as error:  # A user's class can raise anything.
        return replace(failed, failure=f"{type(error).__name__}: {error}")
    return work(fold, planned)


def _serve(connection: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    fold: Any = None
    with suppress(EOFError, OSError):
        while True:
            new_fold, run = connection.recv()
            fold = new_fold or fold
            connection.send(sealed_work(fold, run))


def _end_with_parent() -> None:
    parent: Any = multiprocessing.parent_process()
    parent.join()
    os._exit(0)


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    """Workers started in this block inherit it, so Ctrl-C reaches only the parent, which then stops them."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def _without_main() -> Iterator[None]:
    """Keep new workers from importing the user's script again, so that it needs no `__main__` guard.

    What they need from it travels by value with the runs.
    """
    main = vars(sys.modules["__main__"])
    saved: dict[str, Any] = {name: main.pop(name) for name in ("__file__", "__spec__") if name in main}
    main["__spec__"] = None
    try:
        yield
    finally:
        main.update(saved)
