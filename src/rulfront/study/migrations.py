"""The files of a format-1 study, upgraded to the current format as they are read.

Nothing is rewritten. So a kill or a full disk loses nothing, readers need no lock, and a read-only folder opens.
"""

from dataclasses import asdict
from typing import Any

import numpy as np

from rulfront.notices import notice
from rulfront.predictors.contract import Saved, under
from rulfront.study.manifest import Manifest
from rulfront.study.records import Run, Steps, run_from_file
from rulfront.survival.lifetimes import is_incident_cohort

# The decision rule of each row of a distribution head's predictions. The file does not say.
_RULES = (0.0, 0.5, 0.8, 0.9, 0.97, 0.99, 1.0)


def read_manifest(content: dict[str, Any]) -> Manifest:
    if content["format"] == 1:
        content["yardsticks"] = ["age alone", "boosted trees"]
        for entry in content["datasets"].values():
            entry["notices"] = [asdict(notice("format-1", text=text)) for text in entry["warnings"]]
    return Manifest.model_validate(content)


def read_run(manifest: Manifest, arrays: dict[str, np.ndarray], about: dict[str, Any]) -> Run:
    if manifest.format > 1:
        return run_from_file(arrays, about)
    fields = {name: about[name] for name in ("dataset", "method", "seed", "seconds", "failure", "retry")}
    if about["failure"]:
        return Run(**fields)
    distribution = len(arrays["held_out"]) > 1
    if entry := manifest.methods.get(about["method"]):
        weights = {key: values for key, values in arrays.items() if key.startswith(("encoder.", "network."))}
        cap = manifest.datasets[about["dataset"]].cap
        network = {"backbone": entry.backbone, "distribution": distribution, "cap": cap, "nasa_weight": 0.0}
        fields["model"] = Saved("network/1", network, weights)
    fields |= {name: arrays[name] for name in ("units", "held_out", "test")}
    return Run(**fields, rules=_RULES if distribution else _RULES[:1], curves=under("curve.", arrays))


def read_steps(manifest: Manifest, dataset: str, arrays: dict[str, np.ndarray], ids: list[str]) -> Steps:
    if manifest.format > 1:
        return Steps(ids, **arrays)
    layout = manifest.datasets[dataset].layout
    # Lives from a log were named asset#1, asset#2 and so on.
    assets = ids if layout.log is None else [name.rpartition("#")[0] for name in ids]
    # Ages on a clock counted from a unit's first row, whether it was new or not.
    first_rows = np.searchsorted(arrays["unit"], np.arange(len(ids)))
    presumed_new = layout.clock & (arrays["age"][first_rows] == 0)
    were_new = is_incident_cohort(arrays["rul"][first_rows][presumed_new], arrays["failed"][presumed_new])
    return Steps(ids, **arrays, asset=np.unique(assets, return_inverse=True)[1], age_known=~presumed_new | were_new)
