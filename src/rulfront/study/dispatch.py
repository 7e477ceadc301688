"""Do a study's runs: in this process, on local workers, or on a Dask cluster."""

from collections import defaultdict, deque
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, suppress
from multiprocessing.connection import wait as wait_for_any
from queue import Empty, SimpleQueue
from typing import Any, TypeAlias

from dask.system import CPU_COUNT

from rulfront.errors import InputError
from rulfront.executors import SCHEDULER_LOST, Cluster
from rulfront.fleet.problem import Problem
from rulfront.study.fold import Fold
from rulfront.study.job import PlannedRun, work
from rulfront.study.local_worker import LocalWorker, sealed, sealed_work
from rulfront.study.records import Run

# It yields the runs as they finish, and returns those whose workers died.
_Runs: TypeAlias = Generator[Run, None, list[PlannedRun]]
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
    for suspect in (yield from runs(planned, min(workers or CPU_COUNT, len(planned)))):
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


def _on_workers(count: int, problems: Mapping[str, Problem], planned: Sequence[PlannedRun]) -> _Runs:
    stacks, killed = Stacks(planned), []
    under_way: dict[Any, tuple[LocalWorker, PlannedRun]] = {}
    with ExitStack() as cleanup:

        def new_worker() -> LocalWorker:
            worker = LocalWorker()
            cleanup.callback(worker.stop)
            return worker

        def start_next(worker: LocalWorker) -> None:
            if run := stacks.next_for(worker):
                under_way[worker.connection] = worker, run
                worker.begin(problems[run.dataset], run)

        for worker in [new_worker() for _ in range(count)]:
            start_next(worker)
        while under_way:
            worker, run = under_way.pop(wait_for_any(list(under_way))[0])
            finished = worker.result()
            start_next(worker if finished else new_worker())
            if finished:
                yield finished
            else:
                killed.append(run)
    return killed


def _on_cluster(cluster: Cluster, problems: Mapping[str, Problem], planned: Sequence[PlannedRun]) -> _Runs:
    """It is given all the runs at once, as it may grow to meet them."""
    from distributed import KilledWorker

    held = {name: cluster.hold(problems[name]) for name in {run.dataset for run in planned}}
    under_way, done, killed = {}, SimpleQueue[Any](), []
    for turn, ((dataset, seed), stack) in enumerate(_by_fold(planned).items()):
        fold = cluster.submit(Fold, held[dataset], seed, priority=-turn)
        for run in stack:
            future = cluster.submit(sealed_work, fold, sealed(run), priority=-turn)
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
        elif error := future.exception():
            yield run.failed(f"{type(error).__name__}: {error}", retry=True)
        else:
            yield future.result()
        future.release()
    return killed
