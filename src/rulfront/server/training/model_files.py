"""A trained model's files. They never change once it has a verdict, so what is read of them is kept."""

import json
from functools import lru_cache
from typing import Any

import pandas as pd

from rulfront.array_files import read_arrays, write_arrays
from rulfront.files import write_atomic
from rulfront.ingest.layout import Layout
from rulfront.server.folder import current
from rulfront.worklist.likeness import PastLives
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.model.public import load_model, loaded

MODEL, STUDY, REPLAY, FRONT = "model", "study", "replay", "front.svg"
_FINDINGS, _PAST = "findings.json", "past-lives"


def model_of(number: int) -> LoadedModel:
    return loaded(load_model(current().model(number) / MODEL))


@lru_cache(16)
def layout_of(number: int) -> Layout:
    return model_of(number).card.layout


@lru_cache(64)
def findings_of(number: int) -> dict[str, Any]:
    return dict(json.loads((current().model(number) / _FINDINGS).read_text()))


@lru_cache(16)
def past_lives_of(number: int) -> PastLives:
    arrays, about = read_arrays(current().model(number) / _PAST)
    return PastLives(pd.DataFrame(about["moments"]), arrays["states"])


def save_findings(number: int, findings: dict[str, Any]) -> None:
    write_atomic(current().model(number) / _FINDINGS, json.dumps(findings, allow_nan=False))


def save_past_lives(number: int, past: PastLives) -> None:
    write_arrays(current().model(number) / _PAST, {"states": past.states}, {"moments": past.moments.to_dict("list")})
