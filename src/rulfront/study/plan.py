"""Which runs a study consists of, and the manifest that records them."""

import hashlib
import json
import platform
from collections.abc import Collection, Sequence
from dataclasses import astuple
from importlib.metadata import version

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.problem import MAX_STEPS
from rulfront.fleet.splitters import FEWEST_FAILURES, fold_count, rests_on_limit
from rulfront.fleet.weights import is_field_data
from rulfront.ingest.audit.summary import Audit
from rulfront.ingest.dataset import Dataset
from rulfront.methods.method import DEFAULTS
from rulfront.notices import warnings_among
from rulfront.phrases import listing
from rulfront.predictors.contract import Predictor, checked_inputs
from rulfront.predictors.degradation_fit import Degradation
from rulfront.predictors.estimator import Estimator
from rulfront.predictors.fingerprint import fingerprint
from rulfront.predictors.kernel import KernelRidge
from rulfront.predictors.neural.own_module import TorchModel
from rulfront.predictors.neural.predictor import NetworkPredictor
from rulfront.predictors.renamed import unwrapped
from rulfront.predictors.similarity import Similarity
from rulfront.predictors.user_predictor import UserPredictor
from rulfront.predictors.wear import WearRegression
from rulfront.study.manifest import DatasetEntry, MethodEntry
from rulfront.study.methods import OTHER_PREDICTORS
from rulfront.survival.lifetimes import ages_mostly_known
from rulfront.survival.parametric import weibull_intervals

MAX_SEEDS = 100
# Past this many steps, comparing each with every example takes as long as all the networks together.
LARGE, _SLOW_TO_FORECAST = 1_000_000, (KernelRidge.name, Similarity.name)
# On the validation folds of six measured fleets, these blend to within 1% of the RMSE of all the methods.
_WORTH_THEIR_TIME = ("survival", "age", "trees", "forest", "degradation", "blend")


def default_methods(datasets: Sequence[Dataset] = (), begun: Collection[str] = ()) -> list[str]:
    """The benchmarks compare the book's methods. Any other fleet gets those that earn their time, and those of the
    others that its study has already `begun`."""
    if is_unscored(datasets):
        return [Degradation.name]
    if datasets and all(dataset.layout.life_table for dataset in datasets):
        return ["age", "weibull"] if any(dataset.train.settings for dataset in datasets) else ["age"]
    large = any(len(dataset.train.age) > LARGE for dataset in datasets)
    every = [name for name in (*DEFAULTS, *OTHER_PREDICTORS) if not (large and name in _SLOW_TO_FORECAST)]
    if all(dataset.built_in for dataset in datasets):
        return every
    # It takes little time, but it learns from whole lives.
    whole = [] if any(is_field_data(dataset.train) for dataset in datasets) else [WearRegression.name]
    return [name for name in every if name in (*_WORTH_THEIR_TIME, *whole, *begun)]


def quick_methods(dataset: Dataset) -> list[str]:
    """For a replay, which may train many times, and for the server."""
    if len(dataset.train.age) > LARGE and not dataset.layout.life_table:
        return ["age", "trees"]
    return [name for name in default_methods([dataset]) if name not in DEFAULTS]


def is_unscored(datasets: Sequence[Dataset]) -> bool:
    return any(rests_on_limit(dataset.train) for dataset in datasets)


def check_methods(datasets: Sequence[Dataset], methods: Sequence[Predictor]) -> None:
    """Refuse the methods that this study cannot take."""
    if not is_unscored(datasets):
        return
    names = listing(dataset.name for dataset in datasets if rests_on_limit(dataset.train))
    if len(datasets) > 1:
        raise InputError(f"{names}: too few units have failed to compare methods. Give it a study of its own.")
    if others := [method.name for method in methods if method.name != Degradation.name]:
        raise InputError(
            f"{names}: at least {FEWEST_FAILURES} failures are needed for {listing(others)}. Leave out --methods, and "
            "`degradation` will forecast from the limit alone."
        )


def method_entry(method: Predictor, seeds: int) -> MethodEntry:
    predictor = unwrapped(method)
    # As study.json will give them back, so that a tuple or a NaN does not seem to have changed.
    settings = json.loads(json.dumps(method.settings(), default=_plain), parse_constant=str)
    inputs = getattr(predictor.predictor, "inputs", ()) if isinstance(predictor, UserPredictor) else ()
    return MethodEntry(
        backbone=predictor.backbone.name if isinstance(predictor, NetworkPredictor) else None,
        seeds=seeds,
        settings=settings,
        inputs=checked_inputs(inputs),
        own=isinstance(predictor, UserPredictor | Estimator | TorchModel),
    )


def _plain(value: object) -> object:
    return (
        value.tolist() if isinstance(value, np.generic | np.ndarray) else getattr(value, "__name__", fingerprint(value))
    )


def dataset_entry(dataset: Dataset, audit: Audit) -> DatasetEntry:
    train, test = dataset.train, dataset.test
    if len(train.age) > MAX_STEPS:
        raise InputError(
            f"{dataset.name}: {len(train.age):,} steps are over the limit of {MAX_STEPS:,} for training. Use "
            "fewer units, or average their rows over longer periods."
        )
    folds, unscored = fold_count(train, dataset.name), rests_on_limit(train)
    has_ages = ages_mostly_known(train.age_known, train.failed) and not unscored
    labels = [dataset.test_rul] if dataset.row_weights is None else [dataset.test_rul, dataset.row_weights]
    return DatasetEntry(
        hashes={
            "training units": train.digest(),
            "test units": test.digest() if test else "",
            "test labels": hashlib.sha256(np.concatenate(labels, dtype=float).tobytes()).hexdigest(),
            "limits": str(astuple(train.limit)) if train.limit else "",
        },
        cap=dataset.problem.scale.cap,
        layout=dataset.layout,
        units=len(train),
        failed=int(train.failed.sum()),
        test_units=len(test) if test else 0,
        folds=folds,
        simulated=dataset.simulated,
        benchmark=dataset.benchmark,
        notices=warnings_among(audit.noticed),
        weibull=weibull_intervals(train.lives.take(train.age_known)) if has_ages else None,
        unscored=unscored,
        protocol=dataset.protocol,
    )


def protocol(datasets: Sequence[Dataset], *, refit: bool) -> list[str]:
    lines = [
        "Seed k holds out fold k of the training units, and every method gets the same folds. Normalisation and "
        "features are fitted on each run's own training units.",
        "Validation pools every step of every held-out life, each unit weighing the same; its NASA score is a mean per "
        "unit.",
    ]
    if running := [dataset.name for dataset in datasets if not dataset.train.failed.all()]:
        lines.append(f"In {listing(running)}, known labels are weighted to make up for the units still running.")
    if partial := [d.name for d in datasets if is_field_data(d.train)]:
        lines.append(
            f"The records of {listing(partial)} do not show whole lives, so time in service is weighed instead."
        )
    if refit:
        lines.append("After its fold is scored, each run is trained again on all the training units.")
    if any(dataset.test for dataset in datasets):
        lines.append("Test labels reach nothing but the test scores.")
    return lines


def versions() -> dict[str, str]:
    libraries = ("rulfront", "torch", "numpy", "scipy", "pandas", "scikit-learn", "distributed")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}
