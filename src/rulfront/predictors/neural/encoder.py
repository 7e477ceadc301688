"""From a fleet to the inputs of a backbone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor

from rulfront.features.health_index import fit_indices, project
from rulfront.features.normaliser import Normalised, Normaliser
from rulfront.fleet.fleet import Fleet
from rulfront.memo import Memo
from rulfront.predictors.neural.backbones import Architecture

# Pieces of about 100,000 steps.
_REMEMBERED = 12


@dataclass(frozen=True)
class Inputs:
    """One input for each stacked step. Windows are cut when asked for, so no step is stored twice."""

    values: Tensor
    first: Tensor
    window: int | None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, steps: Tensor) -> Tensor:
        if self.window is None:
            return self.values.index_select(0, steps)
        # A history shorter than the window repeats its first row.
        back = torch.arange(1 - self.window, 1, device=steps.device)
        return self.values[torch.maximum(steps[:, None] + back, self.first[steps, None])]

    def to(self, device: torch.device) -> "Inputs":
        return Inputs(self.values.to(device), self.first.to(device), self.window)


@dataclass(frozen=True)
class Encoder:
    """`projections` [conditions, sensors, p] gives health indices, or for a windowed backbone picks p sensors."""

    KIND: ClassVar[str] = "network/1"

    backbone: Architecture
    cycle: float
    normaliser: Normaliser
    projections: np.ndarray
    # In a study, every method of a fold asks for the same held-out inputs.
    memo: Memo[Inputs] | None = field(default=None, kw_only=True, repr=False)

    @staticmethod
    def fit(fleet: Fleet, backbone: Architecture, cycle: float) -> "Encoder":
        normaliser = Normaliser.fit(fleet)
        conditions = len(normaliser.places)
        if backbone.window is None:
            projections = fit_indices(normaliser.apply(fleet), fleet.lengths, conditions)
        else:
            chosen = np.isin(fleet.sensors, fleet.window_sensors or fleet.sensors)
            projections = np.tile(np.eye(len(chosen), dtype=np.float32)[:, chosen], (conditions, 1, 1))
        return Encoder(backbone, cycle, normaliser, projections, memo=Memo(_REMEMBERED))

    @staticmethod
    def restore(arrays: Mapping[str, np.ndarray], backbone: Architecture, cycle: float) -> "Encoder":
        return Encoder(backbone, cycle, Normaliser.from_arrays(arrays, "encoder."), arrays["encoder.projections"])

    def arrays(self) -> dict[str, np.ndarray]:
        return self.normaliser.to_arrays("encoder.") | {"encoder.projections": self.projections}

    @property
    def width(self) -> int:
        """The number of input columns."""
        count = self.projections.shape[2]
        if self.backbone.window is not None:
            return len(self.normaliser.held) + count
        return self.backbone.features(np.zeros((1, count), np.float32), np.zeros(1), np.ones(1, int)).shape[1]

    def inputs(self, fleet: Fleet) -> Inputs:
        if self.memo is None:
            return self.encode(fleet)
        return self.memo.get(fleet.digest(), lambda: self.encode(fleet))

    def encode(self, fleet: Fleet, steps: Normalised | None = None) -> Inputs:
        """`steps` saves normalising again, where the caller has done it."""
        steps, lengths = steps or self.normaliser.apply(fleet), fleet.lengths
        values = project(steps, self.projections)
        if self.backbone.window is None:
            values = self.backbone.features(values, fleet.stacked("age") / self.cycle, lengths)
        else:
            values = np.c_[steps.settings, values]
        first = torch.from_numpy(np.repeat(np.cumsum(lengths) - lengths, lengths))
        return Inputs(torch.from_numpy(values), first, self.backbone.window)
