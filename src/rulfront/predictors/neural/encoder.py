"""From a fleet to the inputs of a backbone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from rulfront.features.health_index import fit_indices, project
from rulfront.features.history import CONTRASTS, history_features
from rulfront.features.loads import loads
from rulfront.features.normaliser import Normaliser
from rulfront.features.scan import Scan, key_of
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import LATE_START
from rulfront.metrics import CAP
from rulfront.predictors.neural.backbones import Architecture

# In cycles. Nine steps in ten of every C-MAPSS subset are younger, and the network's age input is sized for them.
_USUAL_OLD_AGE = 300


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

    @classmethod
    def fit(cls, fleet: Fleet, backbone: Architecture, cycle: float) -> Self:
        normaliser, scan = Normaliser.fit(fleet), Scan(fleet)
        conditions = len(normaliser.places)
        if backbone.window is None:
            projections = fit_indices(normaliser.apply(scan, compress=cls.COMPRESSES), fleet.lengths, conditions)
        else:
            chosen = np.isin(fleet.sensors, fleet.window_sensors or fleet.sensors)
            projections = np.tile(np.eye(len(chosen), dtype=np.float32)[:, chosen], (conditions, 1, 1))
        age = fleet.age / cycle
        age_scale = max(float(np.quantile(age, 0.9)) / _USUAL_OLD_AGE, 1.0)
        longest = float(scan.elapsed.max() / cycle)
        return cls(backbone, cycle, normaliser, projections, age_scale, longest, cls.loads_of(fleet))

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
        one = np.ones(1)
        return len(CONTRASTS) * (count + len(self.loads)) + len(self.age_inputs(one, one, one, np.log))

    @property
    def key(self) -> tuple[object, ...]:
        return self.KIND, self.backbone.window, key_of(self.arrays())

    def features(self, scan: Scan, steps: np.ndarray) -> np.ndarray:
        """[steps, width], or with a window [steps, window, width]."""
        signals = self.signals(scan)
        if self.backbone.window is None:
            return self.summarise(scan, signals, steps)
        return scan.windows("window", signals, self.backbone.window, steps)

    def signals(self, scan: Scan) -> np.ndarray:
        """At every step: the indices and the loads, or for a windowed backbone the settings and its sensors."""
        steps = self.normaliser.apply(scan, compress=self.COMPRESSES)
        projected = project(steps, self.projections)
        if self.backbone.window is None:
            return np.column_stack([projected, steps.settings[:, self.loads]])
        return np.column_stack([steps.settings, projected])

    def encode(self, fleet: Fleet, signals: np.ndarray) -> Inputs:
        """Every step of whole lives, for training."""
        values = signals if self.backbone.window else self.summarise(Scan(fleet), signals, np.arange(len(signals)))
        return Inputs(values, np.repeat(fleet.firsts, fleet.lengths), self.backbone.window)

    def summarise(self, scan: Scan, signals: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """[steps, width]: each step's history and age."""
        age = scan.fleet.age[steps] / self.cycle
        record = scan.elapsed[steps] / self.cycle
        ages = self.age_inputs(age, record, scan.age_known(steps).astype(float), np.log)
        return np.column_stack([history_features(scan, signals, self.cycle, steps), np.array(ages, np.float32).T])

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
