"""From data sets to a finished study, for `run` and for each date on which a backtest trains."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from rulfront.datasets.sources import check
from rulfront.errors import InputError
from rulfront.executors import Cluster, Executor
from rulfront.files import PathLike
from rulfront.ingest.dataset import Dataset
from rulfront.notices import notice, remarks, warnings_among
from rulfront.predictors.contract import Predictor
from rulfront.predictors.neural.backbones import Backbone, Recipe, as_architecture
from rulfront.predictors.renamed import unwrapped
from rulfront.progress import ProgressCallback
from rulfront.study import plan
from rulfront.study.folder import MANIFEST, Study, claim
from rulfront.study.importance import note_signals
from rulfront.study.manifest import FORMAT, Manifest
from rulfront.study.methods import MethodLike, NetworkOptions, predictors_for
from rulfront.study.runner import complete
from rulfront.study.variations import Grid

# Each worker takes GPU memory for a context of its own. With two, one can prepare examples while the other trains.
_SHARING_A_GPU = 2


@dataclass(frozen=True)
class TrainingOptions:
    """How to train. It is checked before any data is read, so that a mistyped name is refused at once."""

    methods: Sequence[MethodLike] | None = None
    seeds: int = 5
    epochs: int | None = None
    backbone: str | Backbone = "life"
    workers: int | None = None
    scheduler: str | None = None
    device: str = "auto"
    recipe: Recipe | None = None
    grid: Grid | None = None
    refit: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.seeds <= plan.MAX_SEEDS or (self.workers or 0) < 0:
            raise InputError(f"--seeds must be from 1 to {plan.MAX_SEEDS}, and --workers 0 or more.")
        if self.device not in ("auto", "cpu", "cuda"):
            raise InputError(f"--device is auto, cpu or cuda, not '{self.device}'.")
        if self.device == "cuda" and self.scheduler is None and not torch.cuda.is_available():
            raise InputError("--device cuda was given, but PyTorch finds no GPU. Use --device cpu.")
        self.predictors(plan.default_methods())

    @property
    def names(self) -> Sequence[MethodLike] | None:
        return self.methods.split(",") if isinstance(self.methods, str) else self.methods

    @property
    def own(self) -> list[object]:
        """The user's models and backbones, without which their saved runs do not load."""
        items = [item[1] if isinstance(item, tuple) else item for item in self.names or ()]
        return [item for item in (*items, self.backbone) if not isinstance(item, str)]

    def predictors(self, defaults: Sequence[str]) -> list[Predictor]:
        options = NetworkOptions(self.backbone, self.recipe, self.epochs, self.device)
        return predictors_for(defaults if self.names is None else self.names, options, self.grid)

    def workers_for(self, predictors: Sequence[Predictor]) -> int | None:
        """None is one for each core."""
        devices = (getattr(unwrapped(predictor), "trains_on", None) for predictor in predictors)
        on_gpu = any(device is not None and device.type == "cuda" for device in devices)
        return _SHARING_A_GPU if self.workers is None and on_gpu else self.workers


@contextmanager
def trained(
    folder: PathLike,
    datasets: Sequence[Dataset],
    training: TrainingOptions,
    executor: Executor,
    progress: ProgressCallback,
    declared_weight: float | None = None,
    arguments: list[str] | None = None,
) -> Iterator[Study]:
    """The study with all its runs, while it is still claimed. `arguments` would repeat it on the command line."""
    design, entries = as_architecture(training.backbone), {}
    begun = Study.open(folder).manifest.methods if Path(folder, MANIFEST).exists() else ()
    predictors = training.predictors(plan.default_methods(datasets, begun))
    plan.check_methods(datasets, predictors)
    for dataset in datasets:
        audit = check(dataset)
        audit.refuse_training()
        entries[dataset.name] = plan.dataset_entry(dataset, audit)
        for found in (*remarks(audit.noticed), *audit.overview(), *warnings_among(audit.noticed)):
            progress(found)
    wanted = Manifest(
        format=FORMAT,
        datasets=entries,
        methods={predictor.name: plan.method_entry(predictor, training.seeds) for predictor in predictors},
        yardsticks=[],
        backbone=design.name,
        epochs=training.epochs,
        declared_rmse_weight=declared_weight,
        arguments=arguments,
        protocol=plan.protocol(datasets, refit=training.refit),
        refit=training.refit,
        versions=plan.versions(),
    )
    with claim(folder, wanted) as study:
        if declared_weight not in (None, study.manifest.declared_rmse_weight):
            progress(notice("weight-too-late"))
        if changed := [name for name, version in wanted.versions.items() if study.manifest.versions[name] != version]:
            progress(notice("other-versions", libraries=changed))
        if unchecked := study.manifest.unchecked_code(wanted):
            progress(notice("unchecked-code", methods=unchecked))
        workers = training.workers_for(predictors)
        cluster = executor if isinstance(executor, Cluster) else None
        complete(study, datasets, predictors, training.seeds, workers=workers, cluster=cluster, progress=progress)
        if not plan.is_unscored(datasets):
            for dataset in datasets:
                note_signals(study, dataset, [predictor.name for predictor in predictors], training.own)
        yield study
