"""Maps over partitions of a fleet: on this machine's cores, or on a Dask cluster where a scheduler is named."""

import logging
import os
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from operator import attrgetter
from typing import Any, Protocol, TypeVar

from rulfront.errors import InputError
from rulfront.notices import notice
from rulfront.progress import ProgressCallback, silent

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
# More would wait on memory, and each holds a partition of its own.
_MOST_THREADS = 4
_POLL_SECONDS = 2
SCHEDULER_LOST = "The Dask scheduler was lost. Repeat the command: finished runs and lists are kept."


class Executor(Protocol):
    def map(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        """In order. Only a few items are drawn ahead of the results, so they need not all fit in memory."""


class Threads:
    """Arrow, NumPy and the compiled loops let other threads run."""

    def map(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        items = iter(items)
        first = list(islice(items, 2))
        if len(first) < 2:
            yield from map(work, first)
            return
        threads = min(os.cpu_count() or 1, _MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            futures = (pool.submit(work, item) for item in chain(_drained(first), items))
            yield from (future.result() for future in _drawn_ahead(futures, threads))


THREADS = Threads()


@dataclass(frozen=True)
class Cluster:
    """Workers need no disk: data goes to them, and results come back, over Dask. It repeats a dead worker's tasks."""

    client: Any
    progress: ProgressCallback

    def map(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        from distributed import KilledWorker

        held = self.hold(work)
        futures = (self.submit(_call, held, _Opaque(item)) for item in items)
        try:
            yield from map(self.result, _drawn_ahead(futures, len(self.client.nthreads()) + 1))
        except KilledWorker as error:
            raise InputError("A part of the fleet killed every worker that took it. Give them more memory.") from error

    def submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Data goes in the task, and is not scattered: the scheduler then keeps a copy, which outlives any worker."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(function, *arguments, pure=False, **options)

    def hold(self, value: object) -> Any:
        """A future that tasks can take in its place, so that it travels only once."""
        return self.submit(attrgetter("item"), _Opaque(value))

    def result(self, future: Any) -> Any:
        self.wait(lambda: _is_done(future))
        try:
            return future.result()
        except CancelledError as error:
            raise InputError(SCHEDULER_LOST) from error

    def wait(self, has_arrived: Callable[[], bool]) -> None:
        """`has_arrived` waits a little each time. If the cluster has no workers, that is said once."""
        has_said = False
        while not has_arrived():
            # If the scheduler is lost, the futures will say so.
            with suppress(OSError):
                if not has_said and self.client.status == "running" and not self.client.nthreads():
                    self.progress(notice("waiting-for-workers", self.client.scheduler.address))
                    has_said = True


@contextmanager
def executor_for(scheduler: str | None, progress: ProgressCallback = silent) -> Iterator[Threads | Cluster]:
    if scheduler is None:
        yield THREADS
        return
    from distributed import Client

    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Start one, or check --scheduler.") from error
    # It would log a lost scheduler as a traceback, and that gets a message of its own here.
    logger = logging.getLogger("distributed.client")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with client:
            yield Cluster(client, progress)
    finally:
        logger.setLevel(level)


@dataclass(frozen=True)
class _Opaque:
    """Dask would look inside a tuple or a list for tasks."""

    item: Any


def _call(work: Callable[[Any], Any], opaque: _Opaque) -> Any:
    return work(opaque.item)


def _is_done(future: Any) -> bool:
    with suppress(TimeoutError, CancelledError):
        future.exception(timeout=_POLL_SECONDS)
    return bool(future.done())


def _drained(items: list[_Item]) -> Iterator[_Item]:
    """The list lets go of each as it is given."""
    while items:
        yield items.pop(0)


def _drawn_ahead(items: Iterator[_Item], count: int) -> Iterator[_Item]:
    waiting = deque(islice(items, count - 1))
    for item in items:
        waiting.append(item)
        yield waiting.popleft()
    yield from waiting
