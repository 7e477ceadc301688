"""A trained model's files. They never change once it has a verdict, so what is read of them is kept."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from rulfront.array_files import Damaged, read_arrays, write_arrays
from rulfront.files import write_atomic
from rulfront.ingest.layout import Layout
from rulfront.server.folder import current
from rulfront.worklist.likeness import PastLives
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.model.public import load_model, loaded

MODEL, STUDY, REPLAY, FRONT = "model", "study", "replay", "front.svg"
_FINDINGS, PAST = "findings.json", "past-lives"


class DamagedModel(Damaged):
    def __init__(self, number: int) -> None:
        super().__init__(
            f"The files of model {number} are missing or damaged. Copy models/{number} from a backup, or train a new "
            "model and put it in use."
        )


@contextmanager
def _reading(number: int) -> Iterator[Path]:
    try:
        yield current().model(number)
    except (OSError, ValueError) as error:
        raise DamagedModel(number) from error


def model_of(number: int) -> LoadedModel:
    with _reading(number) as folder:
        return loaded(load_model(folder / MODEL))


@lru_cache(16)
def layout_of(number: int) -> Layout:
    return model_of(number).card.layout


@lru_cache(64)
def findings_of(number: int) -> dict[str, Any]:
    with _reading(number) as folder:
        return dict(json.loads((folder / _FINDINGS).read_text()))


@lru_cache(16)
def past_lives_of(number: int) -> PastLives:
    with _reading(number) as folder:
        arrays, about = read_arrays(folder / PAST)
    return PastLives(pd.DataFrame(about["moments"]), arrays["states"])


def is_whole(number: int) -> bool:
    try:
        for read in _KEPT:
            read(number)
    except DamagedModel:
        return False
    return True


def forget() -> None:
    for read in _KEPT:
        read.cache_clear()


_KEPT = (layout_of, findings_of, past_lives_of)


def save_findings(number: int, findings: dict[str, Any]) -> None:
    write_atomic(current().model(number) / _FINDINGS, json.dumps(findings, allow_nan=False))


def save_past_lives(number: int, past: PastLives) -> None:
    write_arrays(current().model(number) / PAST, {"states": past.states}, {"moments": past.moments.to_dict("list")})
