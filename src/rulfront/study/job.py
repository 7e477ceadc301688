"""One run, as a worker does it. It gets a Problem, so it never has the test labels."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from rulfront.fleet.fleet import Problem
from rulfront.metrics import NASA_WEIGHTS
from rulfront.predictors import yardsticks
from rulfront.predictors.neural.fit import Diverged, fit, predict
from rulfront.predictors.neural.fold import Fold, prepare
from rulfront.store.manifest import YARDSTICKS
from rulfront.store.records import Run
from rulfront.study.plan import Candidate

# torch's generator is process-wide, so a worker with several threads must still train one run at a time.
_TURN = threading.Lock()
_folds: dict[tuple[object, ...], Fold] = {}


@dataclass(frozen=True)
class Job:
    """`token` is the same for jobs with the same data and backbones, whose folds can be shared."""

    token: str
    dataset: str
    candidate: Candidate
    seed: int
    device: str

    def failed(self, reason: str, *, retry: bool, seconds: float = 0.0) -> Run:
        return Run(self.dataset, self.candidate.name, self.seed, seconds, reason, retry)


def work(problem: Problem, job: Job) -> Run:
    with _TURN, _repeatable():
        start = time.perf_counter()
        try:
            fold = _fold(problem, job)
            arrays = _trained(fold, job) if job.candidate.method else _yardstick(fold, problem, job.candidate.name)
        except Diverged as error:
            return job.failed(f"it diverged ({error})", retry=False, seconds=time.perf_counter() - start)
        except Exception as error:  # A user's method can raise anything, and the other runs must go on.
            return job.failed(f"{type(error).__name__}: {error}", retry=True, seconds=time.perf_counter() - start)
        for split in ("held_out", "test"):
            arrays[split] = (np.atleast_2d(arrays[split]) * problem.scale.cycle).astype(np.float32)
        arrays["units"] = fold.units
        return Run(job.dataset, job.candidate.name, job.seed, time.perf_counter() - start, arrays=arrays)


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


def _fold(problem: Problem, job: Job) -> Fold:
    """Jobs arrive fold by fold, so remembering the last three is enough to prepare each once."""
    key = (job.token, job.dataset, job.seed, job.candidate.backbone.name)
    if key not in _folds:
        for old in list(_folds)[:-2]:
            del _folds[old]
        _folds[key] = prepare(problem, job.seed, job.candidate.backbone)
    return _folds[key]


def _trained(fold: Fold, job: Job) -> dict[str, np.ndarray]:
    assert job.candidate.method is not None
    device = ("cuda" if torch.cuda.is_available() else "cpu") if job.device == "auto" else job.device
    network, curves = fit(fold, job.candidate.method, job.candidate.epochs, torch.device(device))
    rules = NASA_WEIGHTS if network.distribution else (0.0,)
    return {
        "held_out": predict(network, fold.validation.inputs, None, rules),
        "test": np.empty(0) if fold.test is None else predict(network, fold.test, fold.test_steps, rules),
        **{f"curve.{name}": values for name, values in curves.items()},
        **{f"network.{name}": values.cpu().numpy() for name, values in network.state_dict().items()},
        **fold.encoder.arrays(),
    }


def _yardstick(fold: Fold, problem: Problem, name: str) -> dict[str, np.ndarray]:
    if name == YARDSTICKS[0]:
        test_ages = problem.test.stacked("age")[problem.test_steps] if problem.test else np.empty(0)
        ages = problem.train.take(fold.units).stacked("age"), test_ages
        held_out, test = (yardsticks.by_age(fold.fleet, age, problem.scale.cycle) for age in ages)
    else:
        held_out, test = yardsticks.by_trees(fold)
    return {"held_out": held_out, "test": test}
