"""The content of study.json."""

from typing import Any, Literal

from pydantic import BaseModel

from rulfront.metrics import Scale
from rulfront.notices import Notice
from rulfront.phrases import listing
from rulfront.readers.layout import Layout

FORMAT = 2


class DatasetEntry(BaseModel):
    hashes: dict[str, str]
    cap: float
    layout: Layout
    units: int
    failed: int
    test_units: int
    folds: int
    simulated: bool
    benchmark: bool
    # The audit's warnings.
    notices: list[Notice]
    # The fleet's Weibull shape, scale and B10 life, each as [value, low, high]; None without ages, or a fit.
    weibull: dict[str, list[float | None]] | None = None
    # Whether too few units failed to score anything, so that the study rests on the limit in `layout.fails_when`.
    unscored: bool = False

    @property
    def scale(self) -> Scale:
        return Scale(self.cap)


class MethodEntry(BaseModel):
    # None for a predictor that is no network.
    backbone: str | None
    seeds: int
    # Everything that decides how it trains; a study refuses to mix runs that differ in it.
    settings: dict[str, Any]


class Manifest(BaseModel):
    format: Literal[1, 2]
    datasets: dict[str, DatasetEntry]
    methods: dict[str, MethodEntry]
    yardsticks: list[str]
    backbone: str
    epochs: int | None
    declared_rmse_weight: float | None
    # The DATA arguments and table options, or None where the data came from Python.
    arguments: list[str] | None
    protocol: list[str]
    versions: dict[str, str]

    def seeds(self, method: str) -> range:
        entries = self.methods.values() if method in self.yardsticks else [self.methods[method]]
        return range(1, max(entry.seeds for entry in entries) + 1)

    @property
    def unscored(self) -> bool:
        return any(entry.unscored for entry in self.datasets.values())

    @property
    def networks(self) -> set[str]:
        return {name for name, entry in self.methods.items() if entry.backbone is not None}

    def differences(self, new: "Manifest") -> list[str]:
        """Why runs of `new` cannot join this study."""
        if set(self.datasets) != set(new.datasets):
            return [f"the data is {listing(new.datasets)}, and the study's is {listing(self.datasets)}"]
        found = []
        for name, old in self.datasets.items():
            entry = new.datasets[name]
            found += [f"{name}'s {part} have changed" for part in old.hashes if old.hashes[part] != entry.hashes[part]]
            found += _changes({"the cap": old.cap}, {"the cap": entry.cap})
            found += _changes(*({k: getattr(e.layout, k) for k in ("sensors", "settings")} for e in (old, entry)))
        both_train = self.networks and new.networks
        settings = _changes({"the backbone": self.backbone}, {"the backbone": new.backbone}) if both_train else []
        for name in self.methods.keys() & new.methods.keys() if not settings else ():
            settings += _changes(self.methods[name].settings, new.methods[name].settings)
        if both_train and not settings and not self.networks & new.networks:
            settings = _changes({"epochs": self.epochs or "the default"}, {"epochs": new.epochs or "the default"})
        return list(dict.fromkeys(found + settings))


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [f"{key} is {new.get(key)}, and the study has {old[key]}" for key in old if old[key] != new.get(key)]
