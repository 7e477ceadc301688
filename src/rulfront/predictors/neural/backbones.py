"""Backbones: what the network reads, its trunk, and the recipe that trains it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from rulfront.errors import InputError
from rulfront.phrases import listing

if TYPE_CHECKING:
    from torch import nn

USUAL_WINDOW = 30


@dataclass(frozen=True)
class Recipe:
    """Training settings for AdamW. The defaults are those of `life`, chosen on validation folds.

    `rate` is the peak learning rate, and `decay` the weight decay. Each training life gets `variants` noisy copies,
    unless the backbone has a window. Plainly, there is one learning-rate cycle, with short epochs that draw every life
    equally. `book` gives the book's full passes, warm-up, halving on a plateau, weight averaging and early stopping.
    The RUL loss is divided by the square of `loss_scale`: 1 leaves it in cycles, and 125 puts it in shares of the cap.
    """

    epochs: int = 30
    batch: int = 256
    rate: float = 5e-3
    decay: float = 0.1
    variants: int = 8
    book: bool = False
    loss_scale: float = 1.0

    def __post_init__(self) -> None:
        counts = self.epochs, self.batch, self.variants
        if not all(isinstance(count, int) for count in counts) or min(self.epochs, self.batch, self.variants + 1) < 1:
            raise InputError(f"epochs and batch are whole numbers from 1, and variants from 0; not {listing(counts)}.")
        if not all(isinstance(value, int | float) for value in (self.rate, self.decay)) or not (
            0 < self.rate < np.inf and 0 <= self.decay < np.inf
        ):
            raise InputError(f"rate is a number above 0, and decay 0 or more; not {self.rate} and {self.decay}.")
        if not isinstance(self.loss_scale, int | float) or not 1e-3 <= self.loss_scale <= 1e6:
            raise InputError(f"loss_scale is a number of cycles, such as 1 or 125; not {self.loss_scale}.")

    def rul_factor(self, is_likelihood: bool) -> float:
        """What the RUL loss is multiplied by. A likelihood has no unit."""
        return 1.0 if is_likelihood else self.loss_scale**-2.0


@dataclass(frozen=True)
class Backbone:
    """A trunk under the RUL and health heads.

    `trunk(inputs)` builds a module whose output is [batch, width]. With a `window`, its input is the last that many
    steps of normalised settings and sensors, [batch, window, inputs]. Without, it is the summary of the whole history
    that `life` uses, [batch, inputs].
    """

    name: str
    trunk: Callable[[int], "nn.Module"]
    width: int
    window: int | None = None
    recipe: Recipe = field(default=Recipe(), kw_only=True)


@dataclass(frozen=True)
class Architecture(Backbone):
    """A backbone with the parts that users do not set. `trunk_name` stands for a built-in trunk in study.json."""

    rul_head: tuple[int, ...] = field(default=(), kw_only=True)
    health_head: tuple[int, ...] = field(default=(), kw_only=True)
    trunk_name: str = field(default="", kw_only=True)

    @property
    def is_life(self) -> bool:
        return self.trunk is _life_trunk


# The built-in trunks load torch only when they are built, as a trained `life` network forecasts without it.
def _life_trunk(inputs: int) -> "nn.Module":
    from torch import nn

    return nn.Sequential(nn.Linear(inputs, 96), nn.SiLU(), nn.Linear(96, 96), nn.SiLU())


def _window_trunk(inputs: int) -> "nn.Module":
    from rulfront.predictors.neural.window import WindowTrunk

    return WindowTrunk(inputs)


def _cnn_trunk(inputs: int) -> "nn.Module":
    from rulfront.predictors.neural.usual_trunks import CnnTrunk

    return CnnTrunk(inputs)


def _lstm_trunk(inputs: int) -> "nn.Module":
    from rulfront.predictors.neural.usual_trunks import LstmTrunk

    return LstmTrunk(inputs)


LIFE = Architecture("life", _life_trunk, 96, trunk_name="_life_trunk()")
WINDOW = Architecture(
    "window",
    _window_trunk,
    32,
    window=30,
    recipe=Recipe(epochs=500, rate=1e-3, decay=1e-4, variants=0, book=True),
    rul_head=(64, 32, 16),
    health_head=(32, 16),
    trunk_name="WindowTrunk()",
)
# Tuned on validation folds of FD001 and FD002.
_BRIEF = Recipe(epochs=15, rate=4e-3)
CNN = Architecture("window-cnn", _cnn_trunk, 100, window=USUAL_WINDOW, recipe=_BRIEF, trunk_name="CnnTrunk()")
LSTM = Architecture("window-lstm", _lstm_trunk, 64, window=USUAL_WINDOW, recipe=_BRIEF, trunk_name="LstmTrunk()")
BACKBONES = {backbone.name: backbone for backbone in (LIFE, WINDOW, CNN, LSTM)}


def as_architecture(backbone: str | Backbone) -> Architecture:
    if isinstance(backbone, Architecture):
        return backbone
    if isinstance(backbone, Backbone):
        return Architecture(backbone.name, backbone.trunk, backbone.width, backbone.window, recipe=backbone.recipe)
    if backbone.lower() not in BACKBONES:
        raise InputError(
            f"'{backbone}' is not a built-in backbone; those are {listing(BACKBONES)}. A backbone of your own is given "
            "from Python, as `backbone=`."
        )
    return BACKBONES[backbone.lower()]
