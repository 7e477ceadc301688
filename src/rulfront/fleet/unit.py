"""One life, as users give it and are shown it."""

from dataclasses import dataclass, field, replace

import numpy as np

from rulfront.errors import InputError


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
