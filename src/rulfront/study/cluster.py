"""Execute jobs on Dask: local worker processes, or an existing cluster."""

import logging
import signal
import sys
import threading
import types
import warnings
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

import dask
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster
from distributed.protocol import pickle

from rulfront.errors import InputError
from rulfront.fleet.problem import Problem
from rulfront.study.job import PlannedRun, work
from rulfront.study.records import Run
from rulfront.study.stacks import Stacks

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
    # A run that kills its worker is reported at once, and not passed on to kill the others.
    "distributed.scheduler.allowed-failures": 0,
    # Dask has workers hand freed memory straight back to the system, and every working array is then paged in anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 128 * 2**20,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
}
_POLL_SECONDS = 2
_LOST = "The Dask scheduler was lost. Repeat the command to resume the study."
_KILLED = "its worker died, and again when it ran alone. It may have run out of memory"


def execute(
    problems: Mapping[str, Problem],
    jobs: Sequence[PlannedRun],
    workers: int | None,
    scheduler: str | None,
    say: Callable[[str], None],
) -> Generator[Run, None, None]:
    """Yield each job's run as it finishes. Workers need no disk: data goes to them, and runs come back, over Dask."""
    if workers == 0 and scheduler is None:
        yield from (work(problems[job.dataset], job) for job in jobs)
        return
    count = min(workers or CPU_COUNT, len(jobs))
    with _remote(scheduler) if scheduler else _local(count) as client:
        dispatcher = _Dispatcher(client, problems, say)
        # Another's cluster is given all the jobs at once, as it may grow to meet them.
        suspects = yield from dispatcher.runs(jobs, [None] * len(jobs) if scheduler else range(count))
        # Dask blames a death on every job that the worker held. Alone, only the guilty one fails again.
        for job in (yield from dispatcher.runs(suspects, [None])):
            yield job.failed(_KILLED, retry=True)


@dataclass
class _Dispatcher:
    client: Client
    problems: Mapping[str, Problem]
    say: Callable[[str], None]
    _data: dict[str, Future] = field(default_factory=dict)

    @property
    def _is_local(self) -> bool:
        return self.client.cluster is not None

    def runs(self, jobs: Sequence[PlannedRun], lanes: Sequence[int | None]) -> Generator[Run, None, list[PlannedRun]]:
        """Yield the runs, and return the jobs whose workers died.

        Each lane has one job under way at a time. It is the number of the local worker to prefer, or None for any.
        """
        stacks, done, killed = Stacks(jobs), SimpleQueue[Future](), []
        under_way: dict[Future, tuple[int, PlannedRun]] = {}

        def start_next(lane: int) -> None:
            if job := stacks.next_for(lane):
                future = self._submit(job, lanes[lane])
                under_way[future] = lane, job
                future.add_done_callback(done.put)

        for lane in range(len(lanes)):
            start_next(lane)
        while under_way:
            future = self._next_done(done)
            lane, job = under_way.pop(future)
            if future.cancelled():
                raise InputError(_LOST)
            start_next(lane)
            try:
                run = future.result()
            except KilledWorker:
                killed.append(job)
                continue
            except CancelledError as error:
                raise InputError(_LOST) from error
            except Exception as error:  # The scheduler or the worker could not load the job.
                run = job.failed(f"{type(error).__name__}: {error}", retry=True)
            future.release()
            yield run
        return killed

    def _submit(self, job: PlannedRun, worker: int | None) -> Future:
        if job.dataset not in self._data or self._data[job.dataset].status == "error":
            # As a task, not scattered data: the scheduler then keeps a copy, which outlives any worker.
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._data[job.dataset] = self.client.submit(_hold, self.problems[job.dataset], pure=False)
        # A worker that is being restarted has no address, or one that leads nowhere. Any other will then do.
        address = None if worker is None else self.client.cluster.workers[worker].worker_address
        place = {"workers": [address], "allow_other_workers": True} if address else {}
        # As bytes, which no scheduler opens. One in this process would rebuild the user's own classes in their place.
        sealed = pickle.dumps(job)
        return self.client.submit(_work, self._data[job.dataset], sealed, pure=False, fifo_timeout="0ms", **place)

    def _next_done(self, done: SimpleQueue[Future]) -> Future:
        has_said = False
        while True:
            with suppress(Empty):
                return done.get(timeout=_POLL_SECONDS)
            # If the scheduler is lost, the futures will say so.
            with suppress(OSError):
                if not has_said and self.client.status == "running" and not self.client.nthreads():
                    remote = f"the Dask scheduler at {self.client.scheduler.address} has none"
                    self.say(f"Waiting for workers: {'one died, and is starting again' if self._is_local else remote}.")
                    has_said = True


def _work(problem: Problem, sealed_job: bytes) -> Run:
    return work(problem, pickle.loads(sealed_job))


def _hold(problem: Problem) -> Problem:
    return problem


@contextmanager
def _remote(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}. Start one, or check --scheduler.") from error
    # It would log a lost scheduler as a traceback, and that gets a message of its own here.
    logger = logging.getLogger("distributed.client")
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL)
        yield stack.enter_context(client)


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
