"""A fleet's lives, as columns and offsets."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.unit import Unit
from rulfront.survival.lifetimes import Lives

BY_STEP = ("age", "readings", "setting_values", "pauses")
BY_LIFE = ("ids", "assets", "components", "origins", "age_known", "failure_ages")
_OF_THE_WHOLE = ("sensors", "settings", "window_sensors", "limit")


@dataclass(frozen=True)
class Limit:
    """A life ends at the first reading of `sensor` that has risen, or else fallen, to `value`."""

    sensor: str
    value: float
    rising: bool


class Fleet:
    """Units of unequal length with the same named sensors and settings.

    The units' steps lie end to end, and life i has those from `offsets[i]` to `offsets[i + 1]`. `window_sensors` are a
    benchmark's customary inputs for windowed networks; None means all. `limit` is what the user has said of how lives
    end. The other columns are those of `Unit`, with NaN as the failure age of a unit still running.
    """

    age: np.ndarray  # [steps]
    readings: np.ndarray  # [steps, sensors]
    setting_values: np.ndarray  # [steps, settings]
    # The time on the clock, since the life's first step, that added no age. It has no column if all of it did.
    pauses: np.ndarray  # [steps, 1 or 0]
    offsets: np.ndarray  # [lives + 1]
    ids: np.ndarray  # [lives], as are the rest
    assets: np.ndarray
    components: np.ndarray
    origins: np.ndarray
    age_known: np.ndarray
    failure_ages: np.ndarray

    def __init__(
        self,
        units: Sequence[Unit],
        sensors: Sequence[str],
        settings: Sequence[str] = (),
        *,
        window_sensors: tuple[str, ...] | None = None,
        limit: Limit | None = None,
    ) -> None:
        units = list(units)
        self.sensors = tuple(sensors)
        self.settings = tuple(settings)
        self.window_sensors = window_sensors
        self.limit = limit
        if not units or len({unit.id for unit in units}) < len(units):
            raise InputError("A fleet needs at least one unit, and a different id for each.")
        for unit in units:
            if (unit.readings.shape[1], unit.settings.shape[1]) != (len(self.sensors), len(self.settings)):
                raise InputError(f"Unit {unit.id}: its columns do not match the fleet's sensors and settings.")
        self.age = np.concatenate([unit.age for unit in units])
        self.readings = np.concatenate([unit.readings for unit in units])
        self.setting_values = np.concatenate([unit.settings for unit in units])
        self.pauses = np.empty((len(self.age), 0))
        self.offsets = offsets_of([len(unit) for unit in units])
        self.ids = np.array([unit.id for unit in units], object)
        self.assets = np.array([unit.asset for unit in units], object)
        self.components = np.array([unit.component for unit in units], object)
        self.origins = np.array([unit.origin for unit in units], float)
        self.age_known = np.array([unit.age_known for unit in units], bool)
        self.failure_ages = np.array([unit.life for unit in units], float)

    @staticmethod
    def from_columns(**columns: Any) -> "Fleet":
        """Nothing is checked or copied."""
        fleet = object.__new__(Fleet)
        vars(fleet).update({"window_sensors": None, "limit": None} | columns)
        return fleet

    @staticmethod
    def concatenate(parts: Sequence["Fleet"]) -> "Fleet":
        if len(parts) == 1:
            return parts[0]
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in (*BY_STEP, *BY_LIFE)}
        return parts[0].but(offsets=offsets_of(np.concatenate([part.lengths for part in parts])), **columns)

    def but(self, **changes: Any) -> "Fleet":
        """With some columns replaced. The others are shared."""
        return Fleet.from_columns(**self.__getstate__() | changes)

    def with_units(self, units: Sequence[Unit]) -> "Fleet":
        return Fleet(units, self.sensors, self.settings, window_sensors=self.window_sensors, limit=self.limit)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*BY_STEP, "offsets", *BY_LIFE, *_OF_THE_WHOLE)}

    def __len__(self) -> int:
        return len(self.ids)

    def __repr__(self) -> str:
        return f"Fleet({len(self)} units, {int(self.failed.sum())} failed, {len(self.sensors)} sensors)"

    @cached_property
    def units(self) -> tuple[Unit, ...]:
        """Views of the columns."""
        return tuple(map(self.unit, range(len(self))))

    def unit(self, position: int) -> Unit:
        steps = slice(self.offsets[position], self.offsets[position + 1])
        failure_age = float(self.failure_ages[position])
        return Unit(
            id=self.ids[position],
            age=self.age[steps],
            readings=self.readings[steps],
            settings=self.setting_values[steps],
            life=None if np.isnan(failure_age) else failure_age,
            asset=self.assets[position],
            origin=float(self.origins[position]),
            age_known=bool(self.age_known[position]),
            component=self.components[position],
        )

    def stacked(self, name: str) -> np.ndarray:
        """A copy of the units' `age`, `readings`, `settings` or `remaining`, end to end."""
        return np.array(getattr(self, "setting_values" if name == "settings" else name))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def firsts(self) -> np.ndarray:
        """[lives]: the position of each one's first step."""
        return self.offsets[:-1]

    @property
    def lasts(self) -> np.ndarray:
        return self.offsets[1:] - 1

    @property
    def machines(self) -> np.ndarray:
        """[units]: the name of each unit's asset, or else its own id."""
        return np.array([asset or name for asset, name in zip(self.assets, self.ids, strict=True)], object)

    @property
    def owner(self) -> np.ndarray:
        """[steps]: the position of each one's life."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def failed(self) -> np.ndarray:
        return ~np.isnan(self.failure_ages)

    @property
    def entries(self) -> np.ndarray:
        """[lives]: the age at the first step."""
        return self.age[self.firsts]

    @property
    def ends(self) -> np.ndarray:
        """[lives]: the age at failure, or the last age seen."""
        return np.where(self.failed, self.failure_ages, self.age[self.lasts])

    @property
    def remaining(self) -> np.ndarray:
        """[steps]: the RUL; a lower bound on it for a unit still running."""
        return np.repeat(self.ends, self.lengths) - self.age

    def times(self, steps: np.ndarray | None = None) -> np.ndarray:
        """Of these steps, or of all, on the user's own clock."""
        steps = np.arange(len(self.age)) if steps is None else steps
        origins = self.origins[np.searchsorted(self.offsets, steps, "right") - 1]
        return origins + self.age[steps] + self.pauses[steps].sum(axis=1)

    @property
    def last_origins(self) -> np.ndarray:
        """[lives]: what to add to an age to put it on the clock, from the last step on."""
        return self.origins + self.pauses[self.lasts].sum(axis=1)

    @property
    def lives(self) -> Lives:
        return Lives(self.entries, self.ends, self.failed)

    def channels(self, steps: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[steps, settings + sensors]"""
        return np.column_stack([self.setting_values[steps], self.readings[steps]])

    def steps_of(self, lives: Sequence[int] | np.ndarray | slice) -> np.ndarray | slice:
        lengths = self.lengths[lives]
        if isinstance(lives, slice):
            first = self.offsets[lives.start or 0]
            return slice(first, first + lengths.sum())
        return np.arange(lengths.sum()) + np.repeat(self.firsts[lives] - offsets_of(lengths)[:-1], lengths)

    @property
    def list_names(self) -> dict[str, np.ndarray]:
        """[lives] each: the unit and the component, as a work list names them."""
        is_part = self.components.astype(bool)
        return {"unit": np.where(is_part, self.assets, self.ids), "component": np.where(is_part, self.components, "")}

    def take(self, lives: Sequence[int] | np.ndarray | slice) -> "Fleet":
        """The lives at these positions. A slice of them shares its steps with this fleet."""
        return self._subset(lives, self.steps_of(lives), offsets_of(self.lengths[lives]))

    def keep(self, steps: np.ndarray) -> "Fleet":
        """Only the steps at these sorted positions, and the lives that have any of them."""
        lengths = np.diff(np.searchsorted(steps, self.offsets))
        return self._subset(lengths > 0, steps, offsets_of(lengths[lengths > 0]))

    def _subset(self, lives: Any, steps: Any, offsets: np.ndarray) -> "Fleet":
        by_life = {name: getattr(self, name)[lives] for name in BY_LIFE}
        by_step = {name: getattr(self, name)[steps] for name in BY_STEP}
        return self.but(offsets=offsets, **by_life, **by_step)

    def unlabelled(self) -> "Fleet":
        return self.but(failure_ages=np.full(len(self), np.nan))

    def with_channels(self, sensors: Sequence[str], settings: Sequence[str]) -> "Fleet":
        """With these columns, whether they are sensors or settings here."""
        if (self.sensors, self.settings) == (tuple(sensors), tuple(settings)):
            return self
        names = [*self.settings, *self.sensors]
        values = self.channels()
        return self.but(
            sensors=tuple(sensors),
            settings=tuple(settings),
            readings=values.take([names.index(name) for name in sensors], axis=1),
            setting_values=values.take(np.array([names.index(name) for name in settings], int), axis=1),
        )

    def with_sensors(self, positions: np.ndarray | None) -> "Fleet":
        """With only the sensors at these positions. None is all of them."""
        if positions is None:
            return self
        return self.but(sensors=tuple(self.sensors[i] for i in positions), readings=self.readings[:, positions])

    def digest(self) -> str:
        """A hash of the units' records and endings. Studies store it, so it must not change."""
        by_life = self.ids, self.assets, self.ends, self.failed, self.lengths
        names = [self.sensors, self.settings, list(zip(*(column.tolist() for column in by_life), strict=True))]
        if not self.age_known.all():
            names.append(self.age_known.tolist())
        digest = hashlib.sha256(json.dumps(names).encode())
        for start, stop in pairwise(self.offsets.tolist()):
            for column in (self.age, self.setting_values, self.readings):
                digest.update(column[start:stop].tobytes())
        return digest.hexdigest()


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(lengths, dtype=np.int64))


def life_groups(fleet: Fleet, cells: int = 400_000) -> list[slice]:
    """Runs of whole lives with about this many readings, so that work on one fits the processor's cache."""
    steps = cells // (len(fleet.sensors) + len(fleet.settings) + 4) + 1
    cuts = np.flatnonzero(np.diff(fleet.firsts // steps)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(fleet)])]


def in_pieces(fleet: Fleet, steps: np.ndarray | None) -> Iterator[tuple[Fleet, np.ndarray]]:
    """The groups of lives that have any of the sorted `steps`, each with their positions in it. None is every step."""
    for lives in life_groups(fleet):
        start, stop = fleet.offsets[[lives.start, lives.stop]]
        wanted = np.arange(start, stop) if steps is None else steps[slice(*np.searchsorted(steps, [start, stop]))]
        if len(wanted):
            yield fleet.take(lives), wanted - start
