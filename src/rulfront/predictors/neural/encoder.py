"""From a fleet to the inputs of a backbone."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from rulfront.features.health_index import fit_indices, project
from rulfront.features.history import elapsed
from rulfront.features.loads import loads
from rulfront.features.normaliser import Normalised, Normaliser
from rulfront.fleet.fleet import Fleet, in_pieces
from rulfront.fleet.histories import LATE_START
from rulfront.memo import Memo
from rulfront.metrics import CAP
from rulfront.predictors.neural.backbones import Architecture

# Pieces of about 100,000 steps.
_REMEMBERED = 12
# In cycles. Nine steps in ten of every C-MAPSS subset are younger, and the network's age input is sized for them.
_USUAL_OLD_AGE = 300
# A network's work on this many steps fits the processor's cache.
_BATCH, _WINDOW_BATCH = 512, 256


@dataclass(frozen=True)
class Inputs:
    """One input for each stacked step. Windows are cut when asked for, so no step is stored twice."""

    values: np.ndarray
    first: np.ndarray
    window: int | None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, steps: np.ndarray) -> np.ndarray:
        if self.window is None:
            return self.values.take(steps, axis=0)
        # A history shorter than the window repeats its first row.
        back = np.arange(1 - self.window, 1)
        return self.values.take(np.maximum(steps[:, None] + back, self.first[steps, None]), axis=0)

    def batches(self, steps: np.ndarray) -> Iterator[np.ndarray]:
        size = _BATCH if self.window is None else _WINDOW_BATCH
        return (self[steps[start : start + size]] for start in range(0, len(steps), size))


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
    memo: Memo[tuple[Inputs, np.ndarray]] | None = field(default=None, kw_only=True, repr=False)

    @classmethod
    def fit(cls, fleet: Fleet, backbone: Architecture, cycle: float) -> Self:
        normaliser = Normaliser.fit(fleet)
        conditions = len(normaliser.places)
        if backbone.window is None:
            projections = fit_indices(normaliser.apply(fleet, compress=cls.COMPRESSES), fleet.lengths, conditions)
        else:
            chosen = np.isin(fleet.sensors, fleet.window_sensors or fleet.sensors)
            projections = np.tile(np.eye(len(chosen), dtype=np.float32)[:, chosen], (conditions, 1, 1))
        age = fleet.age / cycle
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

    def batches(self, fleet: Fleet, steps: np.ndarray | None) -> Iterator[np.ndarray]:
        """The inputs at the sorted `steps`, or at all, a few at a time."""
        for inputs, wanted in self.pieces(fleet, steps):
            yield from inputs.batches(wanted)

    def pieces(self, fleet: Fleet, steps: np.ndarray | None) -> Iterator[tuple[Inputs, np.ndarray]]:
        """For a few units at a time: inputs, and the positions among them of those wanted."""
        for units, wanted in in_pieces(fleet, steps):
            if self.memo is None:
                yield self._at(units, wanted)
            else:
                yield self.memo.get((units.digest(), wanted.tobytes()), partial(self._at, units, wanted))

    def _at(self, fleet: Fleet, steps: np.ndarray) -> tuple[Inputs, np.ndarray]:
        if self.backbone.window is not None:
            return self.encode(fleet), steps
        signals, age = self.signals(self.normalised(fleet)), fleet.age / self.cycle
        values, positions = self.summarise(signals, age, fleet.lengths, fleet.age_known, steps), np.arange(len(steps))
        return Inputs(values, positions, None), positions

    def normalised(self, fleet: Fleet) -> Normalised:
        return self.normaliser.apply(fleet, compress=self.COMPRESSES)

    def signals(self, steps: Normalised) -> np.ndarray:
        """[n, p + loads]: what a backbone without a window summarises."""
        return np.column_stack([project(steps, self.projections), steps.settings[:, self.loads]])

    def encode(self, fleet: Fleet, steps: Normalised | None = None) -> Inputs:
        """`steps` saves normalising again, where the caller has done it."""
        steps, lengths = steps or self.normalised(fleet), fleet.lengths
        if self.backbone.window is None:
            values = self.summarise(self.signals(steps), fleet.age / self.cycle, lengths, fleet.age_known)
        else:
            values = np.c_[steps.settings, project(steps, self.projections)]
        return Inputs(values, np.repeat(np.cumsum(lengths) - lengths, lengths), self.backbone.window)

    def summarise(
        self,
        indices: np.ndarray,
        age: np.ndarray,
        lengths: np.ndarray,
        age_known: np.ndarray,
        steps: np.ndarray | slice = slice(None),
    ) -> np.ndarray:
        """[steps, width]: each step's history and age, for units of these `lengths`."""
        known = np.repeat(age_known, lengths)[steps].astype(float)
        ages = self.age_inputs(age[steps], elapsed(age, lengths)[steps], known, np.log)
        return np.column_stack([self.backbone.features(indices, age, lengths, steps), np.array(ages, np.float32).T])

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
