"""Which runs a study consists of, and the manifest that records them."""

import hashlib
import platform
from collections.abc import Sequence
from dataclasses import astuple
from importlib.metadata import version

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.laws import weibull_intervals
from rulfront.fleet.lifetimes import Lives, ages_mostly_known
from rulfront.fleet.splitters import FEWEST_FAILURES, fold_count, rests_on_limit
from rulfront.fleet.weights import is_field_data
from rulfront.methods.method import DEFAULTS, Method, named
from rulfront.notices import warnings_among
from rulfront.phrases import listing
from rulfront.predictors.age import AgeCurve
from rulfront.predictors.blend import Blend
from rulfront.predictors.contract import Predictor
from rulfront.predictors.degradation_fit import Degradation
from rulfront.predictors.forest import Forest
from rulfront.predictors.kernel import KernelRidge
from rulfront.predictors.neural.backbones import BACKBONES, Architecture, Backbone, as_architecture
from rulfront.predictors.neural.predictor import NetworkPredictor
from rulfront.predictors.similarity import Similarity
from rulfront.predictors.trees import HazardTrees
from rulfront.predictors.yardsticks import AgeAlone, BoostedTrees
from rulfront.readers.audit import Audit
from rulfront.readers.dataset import Dataset
from rulfront.store.manifest import DatasetEntry, MethodEntry

MAX_STEPS = 5_000_000
MAX_SEEDS = 100
# Past this many steps, comparing each with every example takes as long as all the networks together.
LARGE = 1_000_000
MethodLike = str | Method | tuple[str | Method, str | Backbone]
_BLENDED: tuple[Predictor, ...] = (AgeCurve(), Forest(), KernelRidge(), Similarity(), Degradation())
OTHER_PREDICTORS = {other.name: other for other in (_BLENDED[0], HazardTrees(), *_BLENDED[1:], Blend(_BLENDED))}
YARDSTICKS: tuple[Predictor, ...] = (AgeAlone(), BoostedTrees())


def default_methods(study_format: int, datasets: Sequence[Dataset] = ()) -> list[str]:
    if study_format == 1:
        return list(DEFAULTS)
    return [Degradation.name] if is_unscored(datasets) else [*DEFAULTS, *without_networks(datasets)]


def without_networks(datasets: Sequence[Dataset]) -> list[str]:
    """The other default methods."""
    large = any(dataset.train.lengths.sum() > LARGE for dataset in datasets)
    return [name for name in OTHER_PREDICTORS if not (large and name in (KernelRidge.name, Similarity.name))]


def is_unscored(datasets: Sequence[Dataset]) -> bool:
    return any(rests_on_limit(dataset.train) for dataset in datasets)


def check_entrants(datasets: Sequence[Dataset], entrants: Sequence[Predictor], study_format: int) -> None:
    """Refuse the methods that this study cannot take."""
    newer = [entrant.name for entrant in entrants if not isinstance(entrant, NetworkPredictor)]
    if study_format == 1 and newer:
        raise InputError(f"This study has format 1, which cannot take {listing(newer)}. Use a new folder.")
    if not is_unscored(datasets):
        return
    names = listing(dataset.name for dataset in datasets if rests_on_limit(dataset.train))
    if len(datasets) > 1:
        raise InputError(f"{names}: too few units have failed to compare methods. Give it a study of its own.")
    if others := [entrant.name for entrant in entrants if entrant.name != Degradation.name]:
        raise InputError(
            f"{names}: at least {FEWEST_FAILURES} failures are needed for {listing(others)}. Leave out --methods, and "
            "`degradation` will forecast from the limit alone."
        )


def predictors(
    methods: Sequence[MethodLike], backbone: str | Backbone, epochs: int | None, device: str
) -> list[Predictor]:
    if epochs is not None and epochs < 1:
        raise InputError(f"--epochs must be 1 or more, not {epochs}.")
    found: dict[str, Predictor] = {}
    for item in methods:
        by_name = isinstance(item[0] if isinstance(item, tuple) else item, str)
        for predictor in _meant_by(item, backbone, epochs, device):
            name = predictor.name
            if not name.strip() or name in (y.name for y in YARDSTICKS) or (name in found and not by_name):
                raise InputError(f"The method name '{name}' is empty or taken. Give each method its own.")
            found.setdefault(name, predictor)
    if not found:
        raise InputError("No method was given. Pass --methods, such as baseline,gaba.")
    return list(found.values())


def _meant_by(item: MethodLike, backbone: str | Backbone, epochs: int | None, device: str) -> list[Predictor]:
    if isinstance(item, str) and item.strip().lower() in OTHER_PREDICTORS:
        return [OTHER_PREDICTORS[item.strip().lower()]]
    choice, own = item if isinstance(item, tuple) else (item, None)
    network = as_architecture(own or backbone)
    if BACKBONES.get(network.name, network) is not network:
        raise InputError(f"'{network.name}' is the name of a built-in backbone. Give yours another.")
    methods = named(choice, others=() if own else tuple(OTHER_PREDICTORS)) if isinstance(choice, str) else [choice]
    suffix, epochs = f"+{network.name}" if own else "", epochs or network.recipe.epochs
    return [NetworkPredictor(method.name + suffix, method, network, epochs, device) for method in methods]


def method_entry(predictor: Predictor, seeds: int) -> MethodEntry:
    backbone = predictor.backbone.name if isinstance(predictor, NetworkPredictor) else None
    return MethodEntry(backbone=backbone, seeds=seeds, settings=dict(predictor.settings()))


def dataset_entry(dataset: Dataset, audit: Audit) -> DatasetEntry:
    train, test = dataset.train, dataset.test
    if train.lengths.sum() > MAX_STEPS:
        raise InputError(
            f"{dataset.name}: {train.lengths.sum():,} steps are over the limit of {MAX_STEPS:,} for training. Use "
            "fewer units, or average their rows over longer periods."
        )
    folds, unscored = fold_count(train, dataset.name), rests_on_limit(train)
    has_ages = ages_mostly_known(train.age_known, train.failed) and not unscored
    return DatasetEntry(
        hashes={
            "training units": train.digest(),
            "test units": test.digest() if test else "",
            "test labels": hashlib.sha256(np.asarray(dataset.test_rul, float).tobytes()).hexdigest(),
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
        weibull=weibull_intervals(Lives.of(train).take(train.age_known)) if has_ages else None,
        unscored=unscored,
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
    if partial := [d.name for d in datasets if is_field_data(d.train)]:
        lines.append(
            f"The records of {listing(partial)} do not show whole lives, so time in service is weighed instead."
        )
    if any(dataset.test for dataset in datasets):
        lines.append("Every test unit is scored against its capped label. Test labels reach nothing but that score.")
    if backbone.recipe.book:
        lines.append("Training stops early on a fifth of each run's own training units, which it does not learn from.")
    if backbone.window is None:
        lines.append(
            "The models use each unit's age and how it ran when new, where its record shows them. "
            "Published models that see only a window have neither."
        )
    return lines


def versions() -> dict[str, str]:
    libraries = ("rulfront", "torch", "numpy", "scipy", "pandas", "scikit-learn", "distributed")
    return {"python": platform.python_version()} | {name: version(name) for name in libraries}
