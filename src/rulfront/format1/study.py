"""A format-1 study.json and its labels, in today's terms. The folder itself stays in format 1."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from rulfront.ingest.layout import Layout
from rulfront.notices import notice
from rulfront.survival.lifetimes import is_incident_cohort

_YARDSTICKS = ["age alone", "boosted trees"]
# All that joining new runs to a study can change.
_CHANGEABLE = ("methods", "declared_rmse_weight")
_LABELS = ("unit", "age", "rul", "weight", "origin", "failed")


def upgraded_manifest(content: Mapping[str, Any]) -> dict[str, Any]:
    datasets = {}
    for name, entry in content["datasets"].items():
        notices = [asdict(notice("format-1", text=text)) for text in entry["warnings"]]
        datasets[name] = {key: value for key, value in entry.items() if key != "warnings"} | {"notices": notices}
    return {**content, "datasets": datasets, "yardsticks": _YARDSTICKS}


def updated_manifest(stored: Mapping[str, Any], current: Mapping[str, Any]) -> dict[str, Any]:
    return {**stored, **{key: current[key] for key in _CHANGEABLE}}


def labels_file(fields: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {name: fields[name] for name in _LABELS}


def upgraded_labels(arrays: Mapping[str, np.ndarray], ids: list[str], layout: Layout) -> dict[str, np.ndarray]:
    """Lives from a log were named asset#1, asset#2 and so on. Ages on a clock counted from a unit's first row."""
    assets = ids if layout.log is None else [name.rpartition("#")[0] for name in ids]
    firsts = np.searchsorted(arrays["unit"], np.arange(len(ids)))
    presumed = layout.clock & (arrays["age"][firsts] == 0)
    were_new = is_incident_cohort(arrays["rul"][firsts][presumed], arrays["failed"][presumed])
    return {**arrays, "asset": np.unique(assets, return_inverse=True)[1], "age_known": ~presumed | were_new}
