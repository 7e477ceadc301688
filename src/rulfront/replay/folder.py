"""A replay's folder: what it was made from, and each study, model and list as it is finished."""

import hashlib
import io
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import filelock
import pandas as pd
from pydantic import BaseModel, ValidationError

from rulfront.array_files import check_format
from rulfront.errors import InputError
from rulfront.files import PARTIAL, PathLike, write_atomic
from rulfront.phrases import listing

FORMAT = 2
_MEANT_WHEN_EMPTY = ("settings", "sensors", "conditions", "day_first")
_PLAN, _LOCK = "backtest.json", ".lock"


class Plan(BaseModel):
    """The studies depend on `training`, and the models and lists on `listing` too."""

    kind: Literal["backtest"] = "backtest"
    format: int = FORMAT
    training: dict[str, Any]
    listing: dict[str, Any] = {}


@dataclass(frozen=True)
class ReplayFolder:
    """Its parts are named by a label for their date."""

    path: Path
    training: dict[str, Any]

    def study(self, label: str, rule: str | None) -> Path:
        """The models may use the alarm `rule`. Format 1 trained in another way, in a folder named by the date alone."""
        return self.path / "studies" / f"{label}-{hashlib.sha256(str(rule).encode()).hexdigest()[:6]}"

    def model(self, label: str) -> Path:
        return self.path / "steps" / f"{label}.model"

    def stored_list(self, label: str) -> pd.DataFrame | None:
        try:
            return pd.read_parquet(self.path / "steps" / f"{label}.parquet")
        except (OSError, ValueError):
            return None

    def store_list(self, label: str, frame: pd.DataFrame) -> None:
        content = io.BytesIO()
        frame.to_parquet(content)
        write_atomic(self.path / "steps" / f"{label}.parquet", content.getvalue())

    def settle(self, wanted: dict[str, Any]) -> None:
        """Record what the models and lists are made with. Any that were made otherwise go, and the studies stay."""
        plan = Plan(training=self.training, listing=wanted)
        # The lists of format 1 did not depend on the rule.
        as_format_1 = Plan(format=1, training=self.training, listing=wanted | {"rule": None})
        if _saved_plan(self.path) not in (plan, as_format_1):
            shutil.rmtree(self.path / "steps", ignore_errors=True)
            write_atomic(self.path / _PLAN, plan.model_dump_json(indent=2) + "\n")


@contextmanager
def claim_replay(path: PathLike, training: dict[str, Any]) -> Iterator[ReplayFolder]:
    """A folder that is new, empty or this same replay's, for this process alone."""
    path = Path(path)
    if (saved := _saved_plan(path)) and (
        others := [key for key in training if saved.training.get(key) != training[key]]
    ):
        raise InputError(f"{path} holds a backtest that differs in its {listing(others)}. Choose a new folder.")
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(path / _LOCK).acquire(timeout=0)
    except filelock.Timeout:
        raise InputError(f"{path}: another backtest is running there. Wait for it, or choose a new folder.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot write ({error.strerror}). Choose another folder.") from error
    with lock:
        yield ReplayFolder(path, training)


def _saved_plan(path: Path) -> Plan | None:
    """None for a folder that is new or empty."""
    if not path.exists() or (path.is_dir() and all(f.name.endswith((_LOCK, PARTIAL)) for f in path.iterdir())):
        return None
    try:
        plan = Plan.model_validate_json((path / _PLAN).read_bytes())
    except (OSError, ValidationError):
        raise InputError(f"{path}: this exists and is no backtest, so it is left alone. Choose a new folder.") from None
    check_format(path, plan.format, FORMAT)
    if plan.format == 1:
        # It also lists the options that were not set.
        options = plan.training.get("options", {}).items()
        unset = {name: ("None",) if name in _MEANT_WHEN_EMPTY else ("None", "False", "()", "[]") for name, _ in options}
        plan.training["options"] = {name: value for name, value in options if value not in unset[name]}
    return plan
