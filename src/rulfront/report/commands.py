"""The commands that repeat a study and its choice of model."""

import shlex
from typing import Any

from rulfront.study.folder import Study
from rulfront.study.manifest import Manifest


def commands(study: Study, dataset: str) -> list[str] | None:
    """None where the study was made from things that no command can name."""
    manifest, folder = study.manifest, study.path.resolve().name
    if manifest.arguments is None or not _all_have_names(manifest):
        return None
    if study.is_format_1:
        # Its own folder takes no new runs.
        folder += "-again"
    options = {
        "output": folder,
        "methods": ",".join(manifest.methods),
        "seeds": max(entry.seeds for entry in manifest.methods.values()),
        "backbone": manifest.backbone,
        "epochs": manifest.epochs,
        "rmse_weight": manifest.declared_rmse_weight,
    }
    robustness = ["--robustness"] if study.notes("robustness") else []
    found = [["rulfront", "run", *manifest.arguments, *_flags(options), *robustness]]
    if decision := study.notes("decisions").get(dataset):
        chosen = {"output": "model", "dataset": dataset if len(manifest.datasets) > 1 else None}
        chosen |= _selection_options(decision)
        found.append(["rulfront", "select", folder, *_flags(chosen)])
    return list(map(shlex.join, found))


def _all_have_names(manifest: Manifest) -> bool:
    for name, entry in manifest.methods.items():
        if entry.has_own_code or (entry.backbone and "+" in name.split()[0]):
            return False
    return manifest.backbone in ("life", "window", "window-cnn", "window-lstm")


def _selection_options(decision: dict[str, Any]) -> dict[str, Any]:
    """Earlier releases did not record them. Naming the method then gives the same model."""
    costs = {key: (decision["policy"] or {}).get(key) for key in ("failure_cost", "replacement_cost")}
    options = decision.get("wishes") or {"method": decision["method"], "lead_time": decision.get("lead_time"), **costs}
    return {key: value for key, value in options.items() if value or key not in ("lead_time", "every")}


def _flags(options: dict[str, Any]) -> list[str]:
    flags = []
    for name, value in options.items():
        if value is not None:
            flag = "-o" if name == "output" else f"--{name.replace('_', '-')}"
            flags += [flag, f"{value:.12g}" if isinstance(value, float) else str(value)]
    return flags
