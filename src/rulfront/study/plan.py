"""Which runs a study consists of, and the manifest that records them."""

import hashlib
import inspect
import platform
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
from torch import nn

from rulfront.errors import InputError
from rulfront.fleet.splitters import fold_count
from rulfront.methods.method import Method, named
from rulfront.phrases import listing
from rulfront.predictors.neural.backbones import BACKBONES, Backbone, as_backbone
from rulfront.readers.audit import Audit
from rulfront.readers.dataset import Dataset
from rulfront.store.manifest import YARDSTICKS, DatasetEntry, MethodEntry

MAX_STEPS = 2_000_000
MAX_SEEDS = 100
MethodLike = str | Method | tuple[str | Method, str | Backbone]


@dataclass(frozen=True)
class Candidate:
    """A method on a backbone. With no method, it is the yardstick called `name`."""

    name: str
    method: Method | None
    backbone: Backbone
    epochs: int

    def entry(self, seeds: int) -> MethodEntry:
        assert self.method is not None
        settings = asdict(self.backbone._recipe) | {
            "epochs": self.epochs,
            "window": self.backbone.window,
            f"the loss of {self.name}": _described(self.method.loss),
            f"the balancer of {self.name}": _described(self.method.balancer),
            f"the trunk of {self.backbone.name}": _described(self.backbone.trunk),
        }
        return MethodEntry(backbone=self.backbone.name, seeds=seeds, settings=settings)


def candidates(methods: Sequence[MethodLike], backbone: str | Backbone, epochs: int | None) -> list[Candidate]:
    if epochs is not None and epochs < 1:
        raise InputError(f"--epochs must be 1 or more, not {epochs}.")
    found: dict[str, Candidate] = {}
    for item in methods:
        choice, own = item if isinstance(item, tuple) else (item, None)
        network = as_backbone(own or backbone)
        if BACKBONES.get(network.name, network) is not network:
            raise InputError(f"'{network.name}' is the name of a built-in backbone. Give yours another.")
        for method in named(choice) if isinstance(choice, str) else [choice]:
            name = f"{method.name}+{network.name}" if own else method.name
            if not name.strip() or name in YARDSTICKS or (name in found and not isinstance(choice, str)):
                raise InputError(f"The method name '{name}' is empty or taken. Give each method its own.")
            found.setdefault(name, Candidate(name, method, network, epochs or network._recipe.epochs))
    if not found:
        raise InputError("No method was given. Pass --methods, such as baseline,gaba.")
    return list(found.values())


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


def protocol(datasets: Sequence[Dataset], backbone: Backbone) -> list[str]:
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
    if backbone._recipe.book:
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


def _described(thing: Any) -> str:
    """A name and settings that stay the same from one process to the next. A user's code adds a hash of its source."""
    if thing is None:
        return "censored likelihood"
    kind = thing if inspect.isroutine(thing) or inspect.isclass(thing) else type(thing)
    values = dict(vars(thing)) if kind is not thing and hasattr(thing, "__dict__") else {}
    values |= getattr(thing, "keywords", {}) | dict(enumerate(getattr(thing, "args", ())))
    if inspect.isfunction(thing):
        values |= inspect.getclosurevars(thing).nonlocals
    plain = (bool, int, float, str)
    shown = [f"{k}={v}" for k, v in values.items() if isinstance(v, plain) and not str(k).startswith("_")]
    if isinstance(thing, nn.Module):
        shown.remove(f"training={thing.training}")
    if not (kind.__module__ or "").startswith(("rulfront.", "torch.", "functools")):
        try:
            shown.append(f"source={hashlib.sha256(inspect.getsource(kind).encode()).hexdigest()[:8]}")
        except (OSError, TypeError):
            shown.append("source unknown")
    return f"{kind.__name__}({', '.join(shown)})"
