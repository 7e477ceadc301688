"""One run, as a worker does it. It gets a Problem, so it never has the test labels."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from rulfront.errors import Diverged
from rulfront.fleet.fleet import Fleet, Problem
from rulfront.fleet.splitters import AssetFold
from rulfront.predictors.contract import Fitted, Forecaster, Predictor, Saved, Trained
from rulfront.store.records import Run

# torch's generator is process-wide, so a worker with several threads must still train one run at a time.
_TURN = threading.Lock()


@dataclass(frozen=True)
class Job:
    dataset: str
    predictor: Predictor
    seed: int

    def failed(self, reason: str, *, retry: bool) -> Run:
        return Run(self.dataset, self.predictor.name, self.seed, 0.0, reason, retry)


def work(problem: Problem, job: Job) -> Run:
    with _TURN, _repeatable():
        start = time.perf_counter()
        try:
            run = _fitted_and_judged(problem, job)
        except Diverged as error:
            run = job.failed(f"it diverged ({error})", retry=False)
        except Exception as error:  # A user's method can raise anything, and the other runs must go on.
            run = job.failed(f"{type(error).__name__}: {error}", retry=True)
        return replace(run, seconds=time.perf_counter() - start)


def _fitted_and_judged(problem: Problem, job: Job) -> Run:
    split = AssetFold(job.seed).split(problem.train)
    fitted = job.predictor.fit(split.train, problem.scale.cap, np.random.default_rng(job.seed))
    by_rule: dict[float, Forecaster] = {0.0: fitted}
    if isinstance(fitted, Trained):
        by_rule = {rule: fitted.with_rule(rule) for rule in fitted.rules}

    def ruls(fleet: Fleet, steps: np.ndarray | None = None) -> np.ndarray:
        return np.array([forecaster.predict(fleet, steps).rul for forecaster in by_rule.values()], np.float32)

    return Run(
        job.dataset,
        job.predictor.name,
        job.seed,
        seconds=0.0,
        units=split.units,
        rules=tuple(by_rule),
        held_out=ruls(split.held_out),
        test=np.empty((1, 0), np.float32) if problem.test is None else ruls(problem.test, problem.test_steps),
        curves=dict(fitted.curves) if isinstance(fitted, Trained) else {},
        model=Saved.of(fitted) if isinstance(fitted, Fitted) else None,
    )


@contextmanager
def _repeatable() -> Iterator[None]:
    """One thread, as sums round differently when split; and the caller's generator and threads as they were."""
    import sklearn.ensemble  # noqa: F401  Its thread pool must be loaded before it can be limited.

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with (
            ThreadpoolController().limit(limits=1),
            torch.random.fork_rng(devices=[]),
            torch.backends.cudnn.flags(enabled=True, deterministic=True),
        ):
            yield
    finally:
        torch.set_num_threads(threads)
