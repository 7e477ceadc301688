"""The content of study.json."""

from itertools import product
from typing import Any, Final, Literal, Self

from pydantic import BaseModel, model_validator

from rulfront.fleet.protocol import Protocol
from rulfront.ingest.layout import Layout
from rulfront.metrics import Scale
from rulfront.notices import Notice
from rulfront.phrases import listing
from rulfront.predictors.contract import AGE, CODE, HISTORY, WINDOW

FORMAT: Final = 2
_EARLIER_BALANCERS = ("Uncertainty()", "GradNorm(alpha=1.5, rate=0.025)")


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
    protocol: Protocol = Protocol()

    @property
    def scale(self) -> Scale:
        return Scale(self.cap)

    @property
    def scoring_options(self) -> dict[str, Any]:
        early, late = self.protocol.constants(self.scale)
        cap = self.cap if self.protocol.capped else "none"
        fixed = f"{early:g},{late:g}" if self.protocol.nasa else "in proportion to the cap"
        return {"the cap": cap, "--nasa": fixed, "--weight": self.protocol.weight}


class MethodEntry(BaseModel):
    # None for a predictor that is no network.
    backbone: str | None
    seeds: int
    # Everything that decides how it trains; a study refuses to mix runs that differ in it.
    settings: dict[str, Any]
    # What it sees of a unit: "window", "history" and "age".
    inputs: list[str] = []
    # Whether it is the user's own estimator, module or predictor.
    own: bool = False

    @property
    def is_earlier_version(self) -> bool:
        """Whether it is no longer trained in the way that its runs were."""
        has_earlier_balancer = any(value in _EARLIER_BALANCERS for value in self.settings.values())
        return ("nearness" in self.settings or has_earlier_balancer) and not self.has_own_code

    @property
    def has_own_code(self) -> bool:
        return any(key.startswith(CODE) for key in self.settings)


class Manifest(BaseModel):
    format: Literal[1, 2]
    datasets: dict[str, DatasetEntry]
    methods: dict[str, MethodEntry]
    # Simple models that older studies trained beside the methods. Their stored runs are shown, and no more are made.
    yardsticks: list[str]
    backbone: str
    epochs: int | None
    declared_rmse_weight: float | None
    # The DATA arguments and table options, or None where the data came from Python.
    arguments: list[str] | None
    protocol: list[str]
    versions: dict[str, str]
    # Whether each run is trained again on all the training units, for the test units and for `select`.
    refit: bool = False

    @model_validator(mode="after")
    def _complete(self) -> Self:
        """Fill in the inputs that follow from the settings. Older studies recorded none, and said the wrong ones."""
        for name, entry in self.methods.items():
            if entry.backbone and entry.settings.get("window"):
                entry.settings["variants"] = 0
            if entry.backbone:
                entry.settings.setdefault("loss_scale", 1.0)
            if not entry.inputs:
                whole = [AGE] if name == AGE and entry.backbone is None else [HISTORY, AGE]
                entry.inputs = [WINDOW] if entry.settings.get("window") else whole
        self.protocol = [line for line in self.protocol if not line.startswith("The models use each unit's age")]
        return self

    def seeds(self, method: str) -> range:
        entries = self.methods.values() if method in self.yardsticks else [self.methods[method]]
        return range(1, max(entry.seeds for entry in entries) + 1)

    @property
    def unscored(self) -> bool:
        return any(entry.unscored for entry in self.datasets.values())

    @property
    def networks(self) -> set[str]:
        return {name for name, entry in self.methods.items() if entry.backbone is not None}

    def unchecked_code(self, new: "Manifest") -> list[str]:
        """The methods of the user's own whose stored runs were made with no hash of their code."""
        shared = [name for name in new.methods if name in self.methods]
        return [name for name in shared if _codes(new.methods[name]).keys() - _codes(self.methods[name]).keys()]

    def differences(self, new: "Manifest") -> list[str]:
        """Why runs of `new` cannot join this study."""
        if set(self.datasets) != set(new.datasets):
            return [f"the data is {listing(new.datasets)}, and the study's is {listing(self.datasets)}"]
        found = _changes({"--refit": self.refit}, {"--refit": new.refit})
        for name, old in self.datasets.items():
            entry = new.datasets[name]
            found += [f"{name}'s {part} have changed" for part in old.hashes if old.hashes[part] != entry.hashes[part]]
            found += _changes(*(one.scoring_options for one in (old, entry)))
            found += _changes(*({k: getattr(e.layout, k) for k in ("sensors", "settings")} for e in (old, entry)))
        both_train = self.networks and new.networks
        settings = _changes({"the backbone": self.backbone}, {"the backbone": new.backbone}) if both_train else []
        for name in self.methods.keys() & new.methods.keys() if not settings else ():
            if not self.methods[name].is_earlier_version:
                settings += _changes(self.methods[name].settings, new.methods[name].settings)
        # One backbone may serve methods that are added at different times.
        for old_entry, new_entry in product(self.methods.values(), new.methods.values()):
            old_codes, new_codes = _codes(old_entry), _codes(new_entry)
            settings += _changes({key: old_codes[key] for key in old_codes if key in new_codes}, new_codes)
        if both_train and not settings and not self.networks & new.networks:
            settings = _changes({"epochs": self.epochs or "the default"}, {"epochs": new.epochs or "the default"})
        return list(dict.fromkeys(found + settings))


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    return [
        f"{key} has changed" if key.startswith(CODE) else f"{key} is {new.get(key)}, and the study has {old[key]}"
        for key in old
        if old[key] != new.get(key)
    ]


def _codes(entry: MethodEntry) -> dict[str, Any]:
    """The hashes of the user's code. Variations of one estimator or module differ in theirs, under one key."""
    return {key: value for key, value in entry.settings.items() if key.startswith(CODE) and not entry.own}
