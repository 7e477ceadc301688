"""A fleet that many predictors read in turn."""

from dataclasses import fields
from functools import cached_property
from typing import Self

import numpy as np

from rulfront.fleet.fleet import Fleet


class SealedFleet(Fleet):
    """Nothing will change its units, so what each predictor would work out from them is worked out once."""

    @classmethod
    def of(cls, fleet: Fleet) -> Self:
        return cls(**{field.name: getattr(fleet, field.name) for field in fields(fleet)})

    def digest(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        return super().digest()


class StackedFleet(SealedFleet):
    """It keeps a second copy of its rows, so it is for a piece of a fleet, and for predictors that only read them."""

    def stacked(self, name: str) -> np.ndarray:
        if name not in self._stacks:
            self._stacks[name] = super().stacked(name)
            self._stacks[name].flags.writeable = False
        return self._stacks[name]

    @cached_property
    def _stacks(self) -> dict[str, np.ndarray]:
        return {}
