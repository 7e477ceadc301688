"""Units and fleets."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rulfront.errors import InputError
from rulfront.metrics import Scale


@dataclass(frozen=True, eq=False)
class Unit:
    """One life: `readings` [steps, sensors] and `settings` [steps, settings] at increasing `age`. NaN is missing.

    `life` is the age at failure, or None for a unit still running. `asset` groups the lives of one machine, and
    `origin` is the time at age 0 on the user's own clock. Where `age_known` is false, `age` is only a clock: the unit
    had been in service for an unknown time before its first row. Where a machine has several lives at once, `component`
    says whose this is.
    """

    id: str
    age: np.ndarray
    readings: np.ndarray
    settings: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    life: float | None = None
    asset: str | None = None
    origin: float = 0.0
    age_known: bool = field(default=True, kw_only=True)
    component: str | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        age = np.asarray(self.age, dtype=float)
        readings, settings = np.asarray(self.readings, np.float32), np.asarray(self.settings, np.float32)
        settings = settings if settings.size else np.empty((len(age), 0), np.float32)
        if not (readings.ndim == settings.ndim == 2 and 0 < len(age) == len(readings) == len(settings)):
            raise InputError(f"Unit {self.id}: give one row of readings, and of settings if any, for each age.")
        if not (age[0] >= 0 and np.isfinite(age[-1]) and (age[1:] > age[:-1]).all()):
            raise InputError(f"Unit {self.id}: ages must be finite, 0 or more, and increasing.")
        if self.life is not None and not age[-1] <= self.life < np.inf:
            raise InputError(f"Unit {self.id}: its life of {self.life:g} ends before its last row, at {age[-1]:g}.")
        for name, value in {"id": str(self.id), "age": age, "readings": readings, "settings": settings}.items():
            object.__setattr__(self, name, value)

    def __len__(self) -> int:
        return len(self.age)

    @property
    def failed(self) -> bool:
        return self.life is not None

    @property
    def end(self) -> float:
        """The age at failure, or the last age seen."""
        return float(self.age[-1] if self.life is None else self.life)

    @property
    def remaining(self) -> np.ndarray:
        """The RUL at each step; a lower bound on it for a unit still running."""
        return self.end - self.age

    def until(self, age: float) -> "Unit":
        """The unit as it was known at `age`."""
        seen = self.age <= age
        life = self.life if self.end <= age else None
        return replace(self, age=self.age[seen], readings=self.readings[seen], settings=self.settings[seen], life=life)


@dataclass(frozen=True)
class Limit:
    """A life ends at the first reading of `sensor` that has risen, or else fallen, to `value`."""

    sensor: str
    value: float
    rising: bool


@dataclass(frozen=True, eq=False)
class Fleet:
    """Units of unequal length with the same named sensors and settings.

    `window_sensors` are a benchmark's customary inputs for windowed networks; None means all. `limit` is what the user
    has said of how lives end.
    """

    units: Sequence[Unit]
    sensors: Sequence[str]
    settings: Sequence[str] = ()
    window_sensors: tuple[str, ...] | None = field(default=None, kw_only=True)
    limit: Limit | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        for name in ("units", "sensors", "settings"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if not self.units or len({unit.id for unit in self.units}) < len(self.units):
            raise InputError("A fleet needs at least one unit, and a different id for each.")
        for unit in self.units:
            if (unit.readings.shape[1], unit.settings.shape[1]) != (len(self.sensors), len(self.settings)):
                raise InputError(f"Unit {unit.id}: its columns do not match the fleet's sensors and settings.")

    def __len__(self) -> int:
        return len(self.units)

    def __repr__(self) -> str:
        return f"Fleet({len(self)} units, {int(self.failed.sum())} failed, {len(self.sensors)} sensors)"

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.array([len(unit) for unit in self.units])

    @property
    def ends(self) -> np.ndarray:
        return np.array([unit.end for unit in self.units])

    @property
    def entries(self) -> np.ndarray:
        """Each unit's age at its first row."""
        return np.array([unit.age[0] for unit in self.units])

    @property
    def age_known(self) -> np.ndarray:
        return np.array([unit.age_known for unit in self.units])

    @property
    def failed(self) -> np.ndarray:
        return np.array([unit.failed for unit in self.units])

    def take(self, indices: Iterable[int]) -> "Fleet":
        return replace(self, units=[self.units[i] for i in indices])

    def as_of(self, time: float) -> "Fleet":
        """The fleet as it was known at `time` on the user's own clock: no later row, unit or failure."""
        # The margin keeps a row that lies on the date from being lost to rounding.
        ages = time + 1e-12 * abs(time) - np.array([unit.origin for unit in self.units])
        seen = [unit.until(age) for unit, age in zip(self.units, ages, strict=True) if unit.age[0] <= age]
        return replace(self, units=seen)

    def stacked(self, name: str) -> np.ndarray:
        """The units' `age`, `readings`, `settings` or `remaining`, end to end."""
        return np.concatenate([getattr(unit, name) for unit in self.units])

    def digest(self) -> str:
        """A hash of the units' records and endings."""
        names = [self.sensors, self.settings, [(u.id, u.asset, u.end, u.failed, len(u)) for u in self.units]]
        if not self.age_known.all():
            names.append(self.age_known.tolist())
        digest = hashlib.sha256(json.dumps(names).encode())
        for unit in self.units:
            for array in (unit.age, unit.settings, unit.readings):
                digest.update(array.tobytes())
        return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a run may see of a data set. The test units in it carry no labels."""

    train: Fleet
    scale: Scale
    test: Fleet | None = None
    # Which steps of the stacked test units get a prediction.
    test_steps: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    def __post_init__(self) -> None:
        if not 0 < self.scale.cap < np.inf:
            raise InputError(f"--cap must be a positive number, not {self.scale.cap:g}.")
        if self.test is not None and self.test.failed.any():
            raise ValueError("Test units must not carry their lives: those are the labels.")


def last_steps(fleet: Fleet) -> np.ndarray:
    """The position of each unit's last step among the stacked steps."""
    return np.cumsum(fleet.lengths) - 1


def in_pieces(fleet: Fleet, steps: np.ndarray | None, size: int = 100_000) -> Iterator[tuple[Fleet, np.ndarray]]:
    """Groups of whole units of about `size` rows, each with the positions in it of the sorted `steps`, or of all."""
    ends = np.cumsum(fleet.lengths)
    starts = ends - fleet.lengths
    for units in np.split(np.arange(len(fleet)), np.flatnonzero(np.diff(starts // size)) + 1):
        start, stop = starts[units[0]], ends[units[-1]]
        wanted = np.arange(start, stop) if steps is None else steps[slice(*np.searchsorted(steps, [start, stop]))]
        if len(wanted):
            yield fleet if len(units) == len(fleet) else fleet.take(units), wanted - start
