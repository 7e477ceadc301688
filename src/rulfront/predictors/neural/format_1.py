"""The inputs of a format-1 network."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from rulfront.features.normaliser import Normaliser
from rulfront.predictors.neural.backbones import Architecture
from rulfront.predictors.neural.encoder import ClippingEncoder


class ReleasedEncoder(ClippingEncoder):
    """It takes every age for known, and has no input for a late start."""

    KIND = "network/1"

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray], backbone: Architecture, cycle: float) -> Self:
        return cls(backbone, cycle, Normaliser.from_arrays(arrays, "encoder."), arrays["encoder.projections"])

    def arrays(self) -> dict[str, np.ndarray]:
        return self.normaliser.to_arrays("encoder.") | {"encoder.projections": self.projections}

    def age_inputs(self, age: Any, record: Any, known: Any, log: Callable[[Any], Any]) -> list[Any]:
        return [(age - 100) / 70, log((record + 1) / 80)]
