"""Execute jobs on Dask: local worker processes, or an existing cluster."""

import logging
import signal
import sys
import threading
import types
import warnings
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, as_completed

from rulfront.errors import InputError
from rulfront.fleet.fleet import Problem
from rulfront.store.records import Run
from rulfront.study.job import Job, work

_LOOPBACK = "127.0.0.1"
_SETTINGS = {
    # The sampling profiler and frequent polls take a share of the cores that the runs need.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.work-stealing-interval": "200ms",
    "distributed.scheduler.unknown-task-duration": "5s",
    "distributed.logging.distributed": "critical",
}


def execute(
    problems: Mapping[str, Problem], jobs: Sequence[Job], workers: int | None, scheduler: str | None
) -> Generator[Run, None, None]:
    """Yield each job's run as it finishes. Workers need no disk: data goes to them, and runs come back, over Dask."""
    if workers == 0 and scheduler is None:
        yield from (work(problems[job.dataset], job) for job in jobs)
        return
    with _remote(scheduler) if scheduler else _local(min(workers or CPU_COUNT, len(jobs))) as client:
        # As a task, not scattered data: the scheduler then keeps a copy, which outlives any worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            data = {name: client.submit(_hold, problems[name], pure=False) for name in {job.dataset for job in jobs}}
        pending = {
            client.submit(work, data[job.dataset], job, pure=False, priority=-position): job
            for position, job in enumerate(jobs)
        }
        for future in as_completed(list(pending), loop=client.loop):
            job = pending.pop(future)
            try:
                yield future.result()
            except CancelledError as error:
                raise InputError("The Dask scheduler was lost. Repeat the command to resume the study.") from error
            except Exception as error:  # The job killed several workers in turn, or they could not load it.
                yield job.failed(f"{type(error).__name__}: {error}", retry=True)
            future.release()


def _hold(problem: Problem) -> Problem:
    return problem


@contextmanager
def _remote(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Start one, or check --scheduler.") from error
    with client:
        yield client


@contextmanager
def _local(workers: int) -> Iterator[Client]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        stack.enter_context(_without_main())
        with _ignoring_interrupts():
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=0,
                host=_LOOPBACK,
                dashboard_address=f"{_LOOPBACK}:0",
                worker_dashboard_address=None,
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            )
        yield stack.enter_context(Client(stack.enter_context(cluster), set_as_default=False))


@contextmanager
def _ignoring_interrupts() -> Iterator[None]:
    """Workers started in this block inherit it, so Ctrl-C reaches only the client, which then closes them in order."""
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

    What they need from it travels by value with the jobs.
    """
    main: types.ModuleType = sys.modules["__main__"]
    saved: dict[str, object] = {name: vars(main).pop(name) for name in ("__file__", "__spec__") if name in vars(main)}
    main.__spec__ = None
    try:
        yield
    finally:
        vars(main).update(saved)
