"""A study folder. Every file in it is replaced in one step, so any crash leaves it whole."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from rulfront.array_files import Damaged, check_format, read_arrays, write_arrays
from rulfront.errors import InputError
from rulfront.features.usual import Usual
from rulfront.files import PARTIAL, PathLike, write_atomic
from rulfront.study import migrations
from rulfront.study.manifest import FORMAT, Manifest
from rulfront.study.records import Run, SimulatedOutcomes, Steps, run_file

MANIFEST = "study.json"
REPORT = "report.html"
_LOCK = ".lock"
_EARLIER = "earlier {}"


@dataclass(frozen=True)
class Study:
    """A study on disk. It can be passed wherever a path to one is expected."""

    path: Path
    manifest: Manifest = field(repr=False)
    # By the version of their files, as one command scores a data set's runs many times over.
    _light_runs: dict[object, Run | None] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __fspath__(self) -> str:
        return str(self.path)

    @staticmethod
    def open(path: PathLike) -> "Study":
        file = Path(path) / MANIFEST
        if not file.is_file():
            raise InputError(
                f"{Path(path)}: this is not a study, as it has no {MANIFEST}. Make one with `rulfront run`."
            )
        try:
            content = json.loads(file.read_bytes())
            check_format(file, content["format"], FORMAT)
            return Study(Path(path), migrations.read_manifest(content))
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise Damaged(f"{file}: damaged, or not written by rulfront. Restore it, or use another folder.") from error

    @property
    def is_format_1(self) -> bool:
        """Whether it began in format 1, whose runs were read and trained in another way. It takes no new ones."""
        return self.manifest.format == 1

    def save_manifest(self) -> None:
        content = self.manifest.model_dump(mode="json")
        write_atomic(self.path / MANIFEST, json.dumps(content, indent=2, ensure_ascii=False) + "\n")

    def save_run(self, run: Run) -> None:
        write_arrays(self._run_path(run.dataset, run.method, run.seed), *run_file(run))

    def run(self, dataset: str, method: str, seed: int) -> Run | None:
        """A stored run, or None if it has not finished."""
        path = self._run_path(dataset, method, seed)
        if not path.exists():
            return None
        return migrations.read_run(self.manifest, *self._read(path, remade=method in self.manifest.methods))

    def runs(self, dataset: str) -> dict[str, list[Run | None]]:
        """Each method's and yardstick's runs in order of seed, without their models' arrays."""
        seeds = {name: self.manifest.seeds(name) for name in [*self.manifest.methods, *self.manifest.yardsticks]}

        def light(name: str, seed: int) -> Run | None:
            version = _version(self._run_path(dataset, name, seed))
            if version not in self._light_runs:
                run = self.run(dataset, name, seed)
                self._light_runs[version] = run and run.light()
            return self._light_runs[version]

        return {name: [light(name, seed) for seed in own] for name, own in seeds.items()}

    def runs_of(self, method: str) -> list[Run | None]:
        return [self.run(name, method, seed) for name in self.manifest.datasets for seed in self.manifest.seeds(method)]

    def remove_runs(self, method: str) -> None:
        for dataset, seed in product(self.manifest.datasets, self.manifest.seeds(method)):
            self._run_path(dataset, method, seed).unlink(missing_ok=True)

    def missing_runs(self, dataset: str) -> int:
        planned = [(method, seed) for method in self.manifest.methods for seed in self.manifest.seeds(method)]
        return sum(not self._run_path(dataset, *run).exists() for run in planned)

    def failures(self) -> list[str]:
        """A sentence for each failed run."""
        runs = (run for name in self.manifest.datasets for runs in self.runs(name).values() for run in runs)
        return [f"{run} failed: {run.failure}." for run in runs if run and run.failure]

    def save_steps(self, dataset: str, split: str, steps: Steps) -> None:
        arrays = {name: value for name, value in vars(steps).items() if name != "ids"}
        write_arrays(self._labels_path(dataset, split), arrays, {"ids": steps.ids})

    def steps(self, dataset: str, split: str) -> Steps:
        arrays, about = self._read(self._labels_path(dataset, split))
        return migrations.read_steps(self.manifest, dataset, arrays, about["ids"])

    def save_usual_readings(self, dataset: str, usual: Usual) -> None:
        write_arrays(self._labels_path(dataset, "readings"), usual.to_arrays(""), {})

    def usual_readings(self, dataset: str) -> Usual:
        """What the training units' readings were like, for a model to compare others with. Not in format 1."""
        return Usual.from_arrays(self._read(self._labels_path(dataset, "readings"))[0], "")

    def save_simulated_outcomes(self, dataset: str, outcomes: SimulatedOutcomes) -> None:
        write_arrays(self._labels_path(dataset, "imagined"), vars(outcomes), {})

    def simulated_outcomes(self, dataset: str) -> SimulatedOutcomes:
        """Only for a data set that is unscored."""
        return SimulatedOutcomes(**self._read(self._labels_path(dataset, "imagined"))[0])

    def notes(self, name: str) -> dict[str, Any]:
        """What later commands recorded: "references" for hypervolume, "decisions" from `select`, "signals" and
        "robustness"."""
        path = self.path / f"{name}.json"
        try:
            return dict(json.loads(path.read_bytes())) if path.exists() else {}
        except (OSError, ValueError, TypeError) as error:
            raise Damaged(f"{path}: damaged. Restore it, or delete it to have it made again.") from error

    def save_note(self, name: str, key: str, value: object) -> None:
        """The latest goes last."""
        with self.turn(name):
            earlier = {other: noted for other, noted in self.notes(name).items() if other != key}
            write_atomic(self.path / f"{name}.json", json.dumps(earlier | {key: value}, indent=2) + "\n")

    @contextmanager
    def turn(self, name: str) -> Iterator[None]:
        """Wait until no other command is rewriting this part of the study."""
        try:
            lock = FileLock(self.path / f".{name}{_LOCK}").acquire()
        except OSError as error:
            raise InputError(f"{self.path}: cannot write here ({error.strerror}).") from error
        with lock:
            yield

    def _read(self, path: Path, *, remade: bool = True) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        """`remade` says that `run` writes such a file again if it is damaged."""
        try:
            return read_arrays(path)
        except Damaged as error:
            if self.is_format_1 or not remade:
                raise Damaged(f"{error} Restore it, or run the study again in a new folder.") from error
            raise Damaged(f"{error} Repeat the `rulfront run` command to make it again.") from error

    def _run_path(self, dataset: str, method: str, seed: int) -> Path:
        return self.path / "runs" / slug(dataset) / f"{slug(method)}-{seed}.safetensors"

    def _labels_path(self, dataset: str, split: str) -> Path:
        return self.path / "labels" / f"{slug(dataset)}-{split}.safetensors"


@contextmanager
def claim(path: PathLike, wanted: Manifest) -> Iterator[Study]:
    """Create or extend the study at `path`, and keep other writers out until the block ends."""
    folder = Path(path)
    # Checked before the lock file is made too, so that a refusal leaves the folder untouched.
    _merged(folder, wanted)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / _LOCK, timeout=0)
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder}: another `rulfront run` is using this study. Wait for it to end.") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot write here ({error.strerror}). Choose another folder with -o.") from error
    try:
        study = Study(folder, _merged(folder, wanted))
        if (folder / MANIFEST).exists():
            before = Study.open(folder)
            for method in _mended(before, wanted):
                before.remove_runs(method)
            for method in _outgrown(before, wanted):
                for run in filter(None, before.runs_of(method)):
                    before.save_run(replace(run, method=_EARLIER.format(method)))
                before.remove_runs(method)
        for leftover in folder.glob(f"runs/*/.*{PARTIAL}"):
            leftover.unlink()
        study.save_manifest()
        yield study
    finally:
        lock.release()


def slug(name: str) -> str:
    """A safe file name that differs for different names, on any file system."""
    return (
        f"{re.sub(r'[^A-Za-z0-9]+', '-', name).strip('-')[:40] or 'x'}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
    )


def _mended(study: Study, wanted: Manifest) -> list[str]:
    """The user's methods that were edited while all their runs had failed. They start afresh, as nothing is lost."""
    edited = [
        name
        for name, entry in study.manifest.methods.items()
        if name in wanted.methods and entry.has_own_code and entry.settings != wanted.methods[name].settings
    ]
    return [name for name in edited if all(run is None or run.failure for run in study.runs_of(name))]


def _outgrown(study: Study, wanted: Manifest) -> list[str]:
    """The methods of an earlier version that need more runs. They start afresh, and their runs become a yardstick."""
    return [
        name
        for name, entry in study.manifest.methods.items()
        if name in wanted.methods
        and entry.is_earlier_version
        and (wanted.methods[name].seeds > entry.seeds or any(run is None or run.retry for run in study.runs_of(name)))
    ]


def _merged(folder: Path, wanted: Manifest) -> Manifest:
    if not (folder / MANIFEST).exists():
        if folder.is_file() or any(p.name != _LOCK and p.suffix != PARTIAL for p in folder.glob("*")):
            raise InputError(
                f"{folder}: this holds something other than a study. Choose a new or empty folder with -o."
            )
        return wanted
    study = Study.open(folder)
    if study.is_format_1:
        raise InputError(
            f"{folder}: this study began in format 1, which read and trained in another way, so new runs cannot join "
            "it. Use a new folder with -o. `front`, `report`, `select` and `score` still work on this one."
        )
    outgrown = _outgrown(study, wanted)
    restarted = {*_mended(study, wanted), *outgrown}
    kept = {name: entry for name, entry in study.manifest.methods.items() if name not in restarted}
    yardsticks = [*study.manifest.yardsticks, *map(_EARLIER.format, outgrown)]
    old = study.manifest.model_copy(update={"methods": kept, "yardsticks": yardsticks})
    if differences := old.differences(wanted):
        raise InputError(
            f"{folder}: these runs cannot join the study, because {'; '.join(differences)}. Repeat the study's own "
            "data and settings, give a changed model a new name, or choose another folder with -o."
        )
    methods = dict(old.methods)
    for name, entry in wanted.methods.items():
        methods[name] = entry if name not in methods or entry.seeds > methods[name].seeds else methods[name]
    # A weight counts as declared only while no result has been seen.
    declared = old.declared_rmse_weight if any(folder.glob("runs/*/*.safetensors")) else wanted.declared_rmse_weight
    update: dict[str, Any] = {"methods": methods, "declared_rmse_weight": declared}
    if not old.networks:
        update |= {"backbone": wanted.backbone, "epochs": wanted.epochs, "protocol": wanted.protocol}
    return old.model_copy(update=update)


def _version(path: Path) -> tuple[object, ...]:
    """It differs once the file has been written again."""
    if not path.exists():
        return (path,)
    status = path.stat()
    return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
