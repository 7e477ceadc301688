"""From a fleet to the inputs of a backbone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from rulfront.features.health_index import fit_indices, project
from rulfront.features.history import elapsed
from rulfront.features.loads import loads
from rulfront.features.normaliser import Normalised, Normaliser
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import LATE_START
from rulfront.memo import Memo
from rulfront.metrics import CAP
from rulfront.predictors.neural.backbones import Architecture

# Pieces of about 100,000 steps.
_REMEMBERED = 12
# In cycles. Nine steps in ten of every C-MAPSS subset are younger, and the network's age input is sized for them.
_USUAL_OLD_AGE = 300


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
    """`projections` [conditions, sensors, p] gives health indices, or for a windowed backbone picks p sensors.

    `age_scale` shrinks the ages of a fleet that is old beside its cap, and `longest` is its longest record in cycles.
    `loads` are the positions of the settings whose history is summarised beside the indices'.
    """

    KIND: ClassVar[str] = "network/3"
    # Whether wild readings are compressed. If not, they are clipped.
    COMPRESSES: ClassVar[bool] = True

    backbone: Architecture
    cycle: float
    normaliser: Normaliser
    projections: np.ndarray
    age_scale: float = 1.0
    longest: float = np.inf
    loads: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    # In a study, every method of a fold asks for the same held-out inputs.
    memo: Memo[Inputs] | None = field(default=None, kw_only=True, repr=False)

    @classmethod
    def fit(cls, fleet: Fleet, backbone: Architecture, cycle: float) -> Self:
        normaliser = Normaliser.fit(fleet)
        conditions = len(normaliser.places)
        if backbone.window is None:
            projections = fit_indices(normaliser.apply(fleet, compress=cls.COMPRESSES), fleet.lengths, conditions)
        else:
            chosen = np.isin(fleet.sensors, fleet.window_sensors or fleet.sensors)
            projections = np.tile(np.eye(len(chosen), dtype=np.float32)[:, chosen], (conditions, 1, 1))
        age = fleet.stacked("age") / cycle
        age_scale = max(float(np.quantile(age, 0.9)) / _USUAL_OLD_AGE, 1.0)
        longest = float(elapsed(age, fleet.lengths).max())
        return cls(
            backbone, cycle, normaliser, projections, age_scale, longest, cls.loads_of(fleet), memo=Memo(_REMEMBERED)
        )

    @staticmethod
    def loads_of(fleet: Fleet) -> np.ndarray:
        return np.flatnonzero(loads(fleet))

    @classmethod
    def restore(cls, arrays: Mapping[str, np.ndarray], backbone: Architecture, cycle: float) -> Self:
        normaliser, ages = Normaliser.from_arrays(arrays, "encoder."), arrays["encoder.ages"]
        positions = arrays.get("encoder.loads", np.empty(0, int))
        age_scale, longest = ages.tolist()
        return cls(backbone, cycle, normaliser, arrays["encoder.projections"], age_scale, longest, loads=positions)

    def arrays(self) -> dict[str, np.ndarray]:
        own = {"encoder.projections": self.projections, "encoder.ages": np.array([self.age_scale, self.longest])}
        return self.normaliser.to_arrays("encoder.") | own | {"encoder.loads": self.loads}

    @property
    def width(self) -> int:
        """The number of input columns."""
        count = self.projections.shape[2]
        if self.backbone.window is not None:
            return len(self.normaliser.held) + count
        one_row = np.zeros((1, count + len(self.loads)), np.float32)
        return self.summarise(one_row, np.zeros(1), np.ones(1, int), np.ones(1, bool)).shape[1]

    def inputs(self, fleet: Fleet) -> Inputs:
        if self.memo is None:
            return self.encode(fleet)
        return self.memo.get(fleet.digest(), lambda: self.encode(fleet))

    def normalised(self, fleet: Fleet) -> Normalised:
        return self.normaliser.apply(fleet, compress=self.COMPRESSES)

    def signals(self, steps: Normalised) -> np.ndarray:
        """[n, p + loads]: what a backbone without a window summarises."""
        return np.column_stack([project(steps, self.projections), steps.settings[:, self.loads]])

    def encode(self, fleet: Fleet, steps: Normalised | None = None) -> Inputs:
        """`steps` saves normalising again, where the caller has done it."""
        steps, lengths = steps or self.normalised(fleet), fleet.lengths
        if self.backbone.window is None:
            values = self.summarise(self.signals(steps), fleet.stacked("age") / self.cycle, lengths, fleet.age_known)
        else:
            values = np.c_[steps.settings, project(steps, self.projections)]
        first = torch.from_numpy(np.repeat(np.cumsum(lengths) - lengths, lengths))
        return Inputs(torch.from_numpy(values), first, self.backbone.window)

    def summarise(self, indices: np.ndarray, age: np.ndarray, lengths: np.ndarray, age_known: np.ndarray) -> np.ndarray:
        """[n, width]: each step's history and age, for units of these `lengths`."""
        known = np.repeat(age_known, lengths).astype(float)
        ages = self.age_inputs(age, elapsed(age, lengths), known, np.log)
        return np.column_stack([self.backbone.features(indices, age, lengths), np.array(ages, np.float32).T])

    def age_inputs(self, age: Any, record: Any, known: Any, log: Callable[[Any], Any]) -> list[Any]:
        """For arrays or tensors: the age, the record's length, how much of the start it misses, and whether that is
        unknown. `known` is 1 or 0."""
        missed = ((age - record) / (LATE_START * CAP)).clip(max=1)
        return [
            known * (age / self.age_scale - 100) / 70,
            log((record.clip(max=self.longest) + 1) / 80),
            known * missed + (1 - known),
            1 - known,
        ]


class ClippingEncoder(Encoder):
    """For saved networks that were trained on clipped readings, and on no load."""

    KIND = "network/2"
    COMPRESSES = False

    @staticmethod
    def loads_of(fleet: Fleet) -> np.ndarray:
        return np.empty(0, int)
