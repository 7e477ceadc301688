"""Backbones: what the network reads, its trunk, and the recipe that trains it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from torch import nn

from rulfront.errors import InputError
from rulfront.features.history import history_features
from rulfront.phrases import listing
from rulfront.predictors.neural.window import WindowTrunk


@dataclass(frozen=True)
class Recipe:
    """Training settings. The defaults are those of `life`, chosen on validation folds."""

    epochs: int = 30
    batch: int = 256
    rate: float = 5e-3
    decay: float = 0.1
    # Extra variants of each training life; see augment.py.
    variants: int = 8
    # False: one learning-rate cycle, with short epochs that draw every life equally. True: the book's full passes,
    # warm-up, halving on a plateau, weight averaging and early stopping.
    book: bool = False


@dataclass(frozen=True)
class Backbone:
    """A trunk under the RUL and health heads.

    `trunk(inputs)` builds a module whose output is [batch, width]. With a `window`, its input is the last that many
    steps of normalised settings and sensors, [batch, window, inputs]. Without, it is the summary of the whole history
    that `life` uses, [batch, inputs].
    """

    name: str
    trunk: Callable[[int], nn.Module]
    width: int
    window: int | None = None


@dataclass(frozen=True)
class Architecture(Backbone):
    """A backbone with the parts that users do not set. `trunk_name` stands for a built-in trunk in study.json."""

    recipe: Recipe = field(default=Recipe(), kw_only=True)
    rul_head: tuple[int, ...] = field(default=(), kw_only=True)
    health_head: tuple[int, ...] = field(default=(), kw_only=True)
    trunk_name: str = field(default="", kw_only=True)
    features: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] = field(default=history_features, kw_only=True)


def _life_trunk(inputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 96), nn.SiLU(), nn.Linear(96, 96), nn.SiLU())


LIFE = Architecture("life", _life_trunk, 96, trunk_name="_life_trunk()")
WINDOW = Architecture(
    "window",
    WindowTrunk,
    32,
    window=30,
    recipe=Recipe(epochs=500, rate=1e-3, decay=1e-4, variants=0, book=True),
    rul_head=(64, 32, 16),
    health_head=(32, 16),
    trunk_name="WindowTrunk()",
)
BACKBONES = {backbone.name: backbone for backbone in (LIFE, WINDOW)}


def as_architecture(backbone: str | Backbone) -> Architecture:
    if isinstance(backbone, Architecture):
        return backbone
    if isinstance(backbone, Backbone):
        return Architecture(backbone.name, backbone.trunk, backbone.width, backbone.window)
    if backbone.lower() not in BACKBONES:
        raise InputError(
            f"'{backbone}' is not a built-in backbone; those are {listing(BACKBONES)}. A backbone of your own is given "
            "from Python, as `backbone=`."
        )
    return BACKBONES[backbone.lower()]
