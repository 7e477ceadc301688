"""Do a study's runs: in this process, on local workers, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections import defaultdict, deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias

import cloudpickle
import loky
import psutil

from rulfront.errors import InputError
from rulfront.executors import SCHEDULER_LOST, Cluster
from rulfront.fleet.problem import Problem
from rulfront.study.fold import Fold
from rulfront.study.job import PlannedRun, work
from rulfront.study.records import Run

# It yields the runs as they finish, and returns those whose workers died.
_Runs: TypeAlias = Generator[Run, None, list[PlannedRun]]
_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
    # Otherwise each large working array goes back to the system, and is paged in anew.
    "MALLOC_TRIM_THRESHOLD_": str(64 * 2**20),
    "MALLOC_MMAP_THRESHOLD_": str(32 * 2**20),
}
_KILLED = "its worker died, and again when it ran alone. It may have run out of memory"


def execute(
    problems: Mapping[str, Problem], planned: Sequence[PlannedRun], workers: int | None, cluster: Cluster | None
) -> Generator[Run, None, None]:
    """Yield each run as it finishes. `workers` is one for each core if None, and 0 trains in this process."""
    if workers == 0 and cluster is None:
        for (dataset, seed), stack in _by_fold(planned).items():
            fold = Fold(problems[dataset], seed)
            yield from (work(fold, run) for run in stack)
        return

    def runs(some: Sequence[PlannedRun], count: int) -> _Runs:
        return _on_cluster(cluster, problems, some) if cluster else _on_workers(count, problems, some)

    # A run may have died for another's fault. Alone, only the guilty one dies again.
    for suspect in (yield from runs(planned, min(workers or loky.cpu_count(), len(planned)))):
        if (yield from runs([suspect], 1)):
            yield suspect.failed(_KILLED, retry=True)


def _by_fold(planned: Sequence[PlannedRun]) -> dict[tuple[str, int], deque[PlannedRun]]:
    stacks = defaultdict[tuple[str, int], deque[PlannedRun]](deque)
    for run in planned:
        stacks[run.dataset, run.seed].append(run)
    return stacks


class Stacks:
    """A stack is the runs of one fold. A worker that keeps to it prepares their shared examples only once."""

    def __init__(self, planned: Sequence[PlannedRun]) -> None:
        self._stacks = list(_by_fold(planned).values())
        self._untouched = deque(self._stacks)
        self._of_worker: dict[object, deque[PlannedRun]] = {}

    def next_for(self, worker: object) -> PlannedRun | None:
        """The next of the worker's own stack, or else of a new one, or else of the tallest that another has begun."""
        if not self._of_worker.get(worker):
            self._of_worker[worker] = self._untouched.popleft() if self._untouched else max(self._stacks, key=len)
        stack = self._of_worker[worker]
        return stack.popleft() if stack else None


class _LocalWorker:
    """A child process, reached through pipes. It opens no port, so no other account can give it work."""

    # In the child: the fold that it is at.
    fold: Fold

    def __init__(self) -> None:
        self._process: Any = None
        self._at: tuple[str, int] | None = None

    def submit(self, problem: Problem, run: PlannedRun) -> Future[Run]:
        if self._process is None:
            with _ignoring_interrupts():
                self._process = loky.ProcessPoolExecutor(1, env=_ENVIRONMENT)
                self._process.submit(_end_with_parent, os.getpid())
        fold = None if self._at == (run.dataset, run.seed) else Fold(problem, run.seed)
        self._at = run.dataset, run.seed
        return self._process.submit(_LocalWorker._work, fold, cloudpickle.dumps(run))

    def stop(self) -> None:
        """The next run starts another process."""
        if self._process:
            self._process.shutdown(kill_workers=True)
        self._process = self._at = None

    @staticmethod
    def _work(fold: Fold | None, sealed: bytes) -> Run:
        _LocalWorker.fold = fold or _LocalWorker.fold
        return _unsealed_work(_LocalWorker.fold, sealed)


def _on_workers(count: int, problems: Mapping[str, Problem], planned: Sequence[PlannedRun]) -> _Runs:
    stacks, killed = Stacks(planned), []
    under_way: dict[Future[Run], tuple[_LocalWorker, PlannedRun]] = {}

    def start_next(worker: _LocalWorker) -> None:
        if run := stacks.next_for(worker):
            under_way[worker.submit(problems[run.dataset], run)] = worker, run

    with ExitStack() as cleanup:
        for worker in (_LocalWorker() for _ in range(count)):
            cleanup.callback(worker.stop)
            start_next(worker)
        while under_way:
            future = wait(under_way, return_when=FIRST_COMPLETED).done.pop()
            worker, run = under_way.pop(future)
            if died := isinstance(future.exception(), loky.BrokenProcessPool):
                killed.append(run)
                worker.stop()
            start_next(worker)
            if not died:
                yield _outcome(run, future)
    return killed


def _on_cluster(cluster: Cluster, problems: Mapping[str, Problem], planned: Sequence[PlannedRun]) -> _Runs:
    """It is given all the runs at once, as it may grow to meet them."""
    from distributed import KilledWorker

    held = {name: cluster.hold(problems[name]) for name in {run.dataset for run in planned}}
    under_way, done, killed = {}, SimpleQueue[Any](), []
    for turn, ((dataset, seed), stack) in enumerate(_by_fold(planned).items()):
        fold = cluster.submit(Fold, held[dataset], seed, priority=-turn)
        for run in stack:
            # As bytes, which the scheduler does not open: it may lack the user's own classes.
            future = cluster.submit(_unsealed_work, fold, cloudpickle.dumps(run), priority=-turn)
            under_way[future] = run
            future.add_done_callback(done.put)

    def finished() -> bool:
        with suppress(Empty):
            done.put(done.get(timeout=2))
        return not done.empty()

    while under_way:
        cluster.wait(finished)
        run = under_way.pop(future := done.get())
        if future.cancelled():
            raise InputError(SCHEDULER_LOST)
        if isinstance(future.exception(), KilledWorker):
            killed.append(run)
        else:
            yield _outcome(run, future)
        future.release()
    return killed


def _outcome(run: PlannedRun, future: Any) -> Run:
    if error := future.exception():
        # The worker could not load the run.
        return run.failed(f"{type(error).__name__}: {error}", retry=True)
    return future.result()


def _unsealed_work(fold: Fold, sealed: bytes) -> Run:
    return work(fold, cloudpickle.loads(sealed))


def _end_with_parent(pid: int) -> None:
    def watch() -> None:
        with suppress(psutil.Error):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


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
