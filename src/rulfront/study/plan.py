"""Which runs a study consists of, and the manifest that records them."""

import hashlib
import platform
from collections.abc import Sequence
from importlib.metadata import version

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.splitters import fold_count
from rulfront.methods.method import Method, named
from rulfront.phrases import listing
from rulfront.predictors.neural.backbones import BACKBONES, Architecture, Backbone, as_architecture
from rulfront.predictors.neural.predictor import NetworkPredictor
from rulfront.readers.audit import Audit
from rulfront.readers.dataset import Dataset
from rulfront.store.manifest import YARDSTICKS, DatasetEntry, MethodEntry

MAX_STEPS = 2_000_000
MAX_SEEDS = 100
MethodLike = str | Method | tuple[str | Method, str | Backbone]


def candidates(
    methods: Sequence[MethodLike], backbone: str | Backbone, epochs: int | None, device: str
) -> list[NetworkPredictor]:
    if epochs is not None and epochs < 1:
        raise InputError(f"--epochs must be 1 or more, not {epochs}.")
    found: dict[str, NetworkPredictor] = {}
    for item in methods:
        choice, own = item if isinstance(item, tuple) else (item, None)
        network = as_architecture(own or backbone)
        if BACKBONES.get(network.name, network) is not network:
            raise InputError(f"'{network.name}' is the name of a built-in backbone. Give yours another.")
        for method in named(choice) if isinstance(choice, str) else [choice]:
            name = f"{method.name}+{network.name}" if own else method.name
            if not name.strip() or name in YARDSTICKS or (name in found and not isinstance(choice, str)):
                raise InputError(f"The method name '{name}' is empty or taken. Give each method its own.")
            found.setdefault(name, NetworkPredictor(name, method, network, epochs or network.recipe.epochs, device))
    if not found:
        raise InputError("No method was given. Pass --methods, such as baseline,gaba.")
    return list(found.values())


def method_entry(predictor: NetworkPredictor, seeds: int) -> MethodEntry:
    return MethodEntry(backbone=predictor.backbone.name, seeds=seeds, settings=predictor.settings())


def dataset_entry(dataset: Dataset, audit: Audit) -> DatasetEntry:
    train, test = dataset.train, dataset.test
    if train.lengths.sum() > MAX_STEPS:
        raise InputError(
            f"{dataset.name}: {train.lengths.sum():,} steps are over the limit of {MAX_STEPS:,} for training. Use "
            "fewer units, or average their rows over longer periods."
        )
    return DatasetEntry(
        hashes={
            "training units": train.digest(),
            "test units": test.digest() if test else "",
            "test labels": hashlib.sha256(np.asarray(dataset.test_rul, float).tobytes()).hexdigest(),
        },
        cap=dataset.problem.scale.cap,
        layout=dataset.layout,
        units=len(train),
        failed=int(train.failed.sum()),
        test_units=len(test) if test else 0,
        folds=fold_count(train, dataset.name),
        simulated=dataset.simulated,
        benchmark=dataset.benchmark,
        warnings=list(audit.warnings),
    )


def protocol(datasets: Sequence[Dataset], backbone: Architecture) -> list[str]:
    lines = [
        "Seed k holds out fold k of the training units, and every method gets the same folds. Normalisation and "
        "features are fitted on each run's own training units.",
        "Validation pools every step of every held-out life, each unit weighing the same; its NASA score is a mean per "
        "unit.",
    ]
    if running := [dataset.name for dataset in datasets if not dataset.train.failed.all()]:
        lines.append(f"In {listing(running)}, known labels are weighted to make up for the units still running.")
    if any(dataset.test for dataset in datasets):
        lines.append("Every test unit is scored against its capped label. Test labels reach nothing but that score.")
    if backbone.recipe.book:
        lines.append("Training stops early on the held-out fold, so validation figures are slightly optimistic.")
    if backbone.window is None:
        lines.append(
            "The models use each unit's age and how it ran when new, which needs records that start at installation. "
            "Published models that see only a window have neither."
        )
    return lines


def versions() -> dict[str, str]:
    libraries = ("rulfront", "torch", "numpy", "scipy", "pandas", "scikit-learn", "distributed")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}
