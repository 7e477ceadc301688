"""Read any SOURCE: a study, a table, or one of the references that ship with the package."""

import json
import os
from dataclasses import replace
from itertools import chain
from pathlib import Path

import pandas as pd

from rulfront.analysis import from_predictions, from_results, keys
from rulfront.analysis.from_study import read_study
from rulfront.analysis.request import Request
from rulfront.analysis.source import Source
from rulfront.analysis.trackers import with_methods_named
from rulfront.analysis.wide_results import as_long
from rulfront.study.folder import MANIFEST, Study
from rulfront.tables.read import TableLike, read_table

_FOLDER = Path(__file__).parent / "references"
BOOK_SETS = ("FD002", "FD004")
_REFERENCES = {
    "book": (
        "The figures are the mean of FD002 and FD004 over five seeds, from the book Gradient-Aware Multi-Task Learning "
        "for Predictive Maintenance (book-ai.org).",
        [
            "The book's figures are reported, not reproduced. Its earlier edition, from which the AMNL row comes, "
            "chose checkpoints on the test set."
        ],
    ),
    "measured": (
        "The figures are rulfront's own on the C-MAPSS test units. cnn and lstm see a window of 30 cycles, age sees "
        "only the age, and the others use both the age and the whole history of each unit.",
        [],
    ),
    "published": (
        "The figures are those of FFVE (doi 10.1016/j.aei.2023.102316, with its erratum of 2024), STAR (doi "
        "10.3390/s24030824), DKAMFormer (doi 10.1109/JAS.2025.125126) and RGPD (arXiv 2507.09766), on the C-MAPSS test "
        "units against capped labels. For N-CMAPSS DS02, `place` knows the book's RMSE and those of Arias Chao et al. "
        "(doi 10.1016/j.ress.2021.107961).",
        ["The published figures are reported, not reproduced, and their protocols differ."],
    ),
}


def read_source(source: TableLike, request: Request) -> Source:
    if isinstance(source, str) and source in _REFERENCES:
        line, warnings = _REFERENCES[source]
        read = _published(request) if source == "published" else read_source(_FOLDER / f"{source}.csv", request)
        return replace(read, name=source, protocol=[line], warnings=[*read.warnings, *warnings])
    if isinstance(source, str | os.PathLike) and (Path(source).is_dir() or Path(source).name == MANIFEST):
        return read_study(Study.open(source if Path(source).is_dir() else Path(source).parent), request)
    labels = (*from_predictions.TRUE, *from_predictions.PREDICTED)
    objectives = [from_results.ALIASES.get(goal.name, (goal.name,)) for goal in request.objectives]
    table = read_table(source, [*keys.METHOD, *keys.DATASET, *labels, *chain(*objectives)])
    if table.find(*labels):
        named = with_methods_named(table, request.method, []) if request.method else table
        read = from_predictions.read_predictions(named, request)
    else:
        named = with_methods_named(as_long(table, objectives), request.method, objectives)
        read = from_results.read_results(named, request)
    return replace(read, inputs=keys.inputs(named), validated=keys.has_validation(named))


def _published(request: Request) -> Source:
    """Some papers give no NASA score, so they have no place on a front."""
    rows = pd.read_csv(_FOLDER / "published.csv")
    partial = rows[rows["nasa"].isna()]
    rmse_only = {
        str(name): dict(zip(own["method"], own["rmse"], strict=True)) for name, own in partial.groupby("dataset")
    }
    standing = dict(zip(rows["method"], rows["standing"], strict=True))
    protocols = {
        str(name): {"cap": str(own["cap"].iloc[0]), "unit count": str(own["n_units"].iloc[0])}
        for name, own in partial.groupby("dataset")
    }
    source = read_source(rows.dropna(), request)
    return replace(source, standing=standing, rmse_only=rmse_only, rmse_only_protocols=protocols)


def benchmark_reference(subset: str) -> list[float] | None:
    """The hypervolume reference point that every study of a C-MAPSS subset's test units shares."""
    point: list[float] | None = json.loads((_FOLDER / "reference_points.json").read_bytes()).get(subset)
    return point
