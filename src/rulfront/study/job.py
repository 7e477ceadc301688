"""One run, as a worker does it. It gets a Problem, so it never has the test labels."""

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from rulfront.errors import CannotBeSaved, Diverged
from rulfront.fleet.fleet import Fleet, life_groups
from rulfront.fleet.histories import fleet_histories
from rulfront.fleet.problem import Problem
from rulfront.phrases import listing
from rulfront.predictors.age import FittedAge
from rulfront.predictors.built_in import fit_on
from rulfront.predictors.contract import Fitted, Forecaster, Predictor, Saved, Trained
from rulfront.predictors.renamed import unwrapped
from rulfront.study.fold import Fold
from rulfront.study.records import Run
from rulfront.survival.curves import Curve

# torch's generator is process-wide, so a worker with several threads must still train one run at a time.
_TURN = threading.Lock()


@dataclass(frozen=True)
class PlannedRun:
    dataset: str
    predictor: Predictor
    seed: int
    refit: bool = False

    def failed(self, reason: str, *, retry: bool) -> Run:
        return Run(self.dataset, self.predictor.name, self.seed, 0.0, reason, retry)


def work(fold: Fold, job: PlannedRun) -> Run:
    with _TURN, _repeatable():
        if getattr(unwrapped(job.predictor), "needs_autograd", False):
            _warm_up()
        start = fold.training.clock()
        try:
            run, fitted = _fitted_and_judged(fold, job)
            final = fit_on(fold.all_training, unwrapped(job.predictor)) if job.refit else fitted
            run = _tested(run, fold.problem, final)
            seconds = fold.training.clock() - start
            return replace(run, seconds=seconds, model=_saved(fitted), final=_saved(final) if job.refit else None)
        except Diverged as error:
            run = job.failed(f"it diverged ({error})", retry=False)
        except Exception as error:  # A user's method can raise anything, and the other runs must go on.
            run = job.failed(f"{type(error).__name__}: {error}", retry=True)
        return replace(run, seconds=fold.training.clock() - start)


def _fitted_and_judged(fold: Fold, job: PlannedRun) -> tuple[Run, Forecaster]:
    cap = fold.training.cap
    fitted = fit_on(fold.training, unwrapped(job.predictor))
    held_out, log_hazards = _held_out(fold, fitted)
    cuts = fold.recent_records if isinstance(fitted, Fitted) else []
    run = Run(
        job.dataset,
        job.predictor.name,
        job.seed,
        seconds=0.0,
        units=fold.split.units,
        rules=fitted.rules if isinstance(fitted, Trained) else (0.0,),
        held_out=held_out,
        log_hazards=log_hazards,
        recent=np.array([_ruls(fitted, pieces) for pieces in cuts], np.float32),
        recent_history=np.array([fleet_histories(pieces, cap) for pieces in cuts], np.int8),
        curves=dict(fitted.curves) if isinstance(fitted, Trained) else {},
        parameters=getattr(fitted, "parameters", None),
    )
    return run, fitted


def _tested(run: Run, problem: Problem, fitted: Forecaster) -> Run:
    if problem.test is None:
        return replace(run, test=np.empty((1, 0), np.float32))
    lives = _ruls(fitted, problem.test, problem.shown_test_steps) if run.seed == 1 else None
    return replace(run, test=_ruls(fitted, problem.test, problem.test_steps), test_lives=lives)


def _ruls(fitted: Forecaster, fleet: Fleet, steps: np.ndarray | None = None) -> np.ndarray:
    """[rules, steps]"""
    return _finite(
        fitted.ruls_by_rule(fleet, steps) if isinstance(fitted, Trained) else fitted.predict(fleet, steps).rul
    )


def _held_out(fold: Fold, fitted: Forecaster) -> tuple[np.ndarray, np.ndarray | None]:
    """The RULs [rules, steps], and the log hazards [steps, intervals] of a saved predictor that gives curves."""
    fleet = fold.split.held_out
    # The law of age joins every calibration as it is.
    if not isinstance(fitted, Fitted) or isinstance(fitted, FittedAge):
        return _ruls(fitted, fleet), None
    plain, log_hazards = [], []
    for lives in map(fleet.take, life_groups(fleet)):
        forecast = fitted.predict(lives)
        plain.append(forecast.rul)
        if isinstance(forecast, Curve):
            log_hazards.append(np.log(forecast.hazards(fold.horizons)).astype(np.float16))
    has_rules = isinstance(fitted, Trained) and len(fitted.rules) > 1
    found = _ruls(fitted, fleet) if has_rules else _finite(np.concatenate(plain))
    return found, np.concatenate(log_hazards) if log_hazards else None


def _finite(ruls: np.ndarray) -> np.ndarray:
    if not np.isfinite(ruls).all():
        raise Diverged("some predictions are not finite")
    return np.atleast_2d(ruls).astype(np.float32)


@cache
def _warm_up() -> None:
    """torch loads much on a process's first step, which must not count against the method that happens to take it."""
    import torch

    weight = torch.ones(1, requires_grad=True)
    weight.square().sum().backward()
    torch.optim.AdamW([weight]).step()


def _saved(fitted: Forecaster) -> Saved | None:
    if not isinstance(fitted, Fitted):
        return None
    try:
        saved = Saved.of(fitted)
    except CannotBeSaved:
        return None
    # What cannot be stored must fail this run, and not the study.
    json.dumps(saved.about)
    if wrong := [name for name, values in saved.arrays.items() if np.asarray(values).dtype.kind not in "biuf"]:
        raise TypeError(f"its state's {listing(wrong)} must hold plain numbers")
    return saved


@contextmanager
def _repeatable() -> Iterator[None]:
    """One thread, as sums round differently when split. The caller's generators and settings are put back after."""
    with ThreadpoolController().limit(limits=1), _repeatable_torch() if "torch" in sys.modules else nullcontext():
        yield


@contextmanager
def _repeatable_torch() -> Iterator[None]:
    """A worker that trains no network is spared loading torch."""
    import torch

    with ExitStack() as restore:
        restore.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(1)
        restore.callback(torch.set_default_dtype, torch.get_default_dtype())
        torch.set_default_dtype(torch.float32)
        # `cudnn.flags` would do this, but it fails where the caller has set `fp32_precision`.
        for name, value in {"deterministic": True, "benchmark": False}.items():
            restore.callback(setattr, torch.backends.cudnn, name, getattr(torch.backends.cudnn, name))
            setattr(torch.backends.cudnn, name, value)
        gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
        with torch.random.fork_rng(devices=gpus), torch.enable_grad():
            yield
