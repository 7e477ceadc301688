"""What a model keeps of each life, so that a work list costs only what its new steps cost."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from rulfront.errors import InputError
from rulfront.executors import THREADS, Executor
from rulfront.features import glitches
from rulfront.features.normaliser import repeats
from rulfront.features.scan import LifeState, Scan
from rulfront.fleet.fleet import BY_STEP, Fleet, life_groups, offsets_of
from rulfront.fleet.histories import history_at
from rulfront.monitoring.reasons import ratios
from rulfront.phrases import listing
from rulfront.predictors.contract import prefixed, under
from rulfront.survival.horizons import ROUNDING
from rulfront.worklist.alerts import unread
from rulfront.worklist.forecasting import forecast
from rulfront.worklist.model.file import Card, LoadedModel
from rulfront.worklist.outline import in_outline, is_looked_back_on

_TEXTS = ("ids", "assets", "components")
_LEVEL_LOOKING_BACK = 0.9


class Detail(Enum):
    """Which steps get a forecast."""

    LATEST = auto()
    LOOKING_BACK = auto()
    EVERY_STEP = auto()


@dataclass(frozen=True)
class LifeStates:
    """`fleet` has each life's outline, or with `Detail.EVERY_STEP` all of it.

    By step: its `number` in the life, its `rul` or NaN, whether a reading `jumped` or it is `alarmed`, and which of the
    sensors that the model relies on are long `unread`; when looking back its `range`, and at every step its `survival`.
    By life: the latest `survival`, each recurrence's state, and for how many steps each sensor `repeats` its value.
    A step is `in alert` as by `watch`, and a life's `alert` has each residual's latest deviation and shift.
    """

    fleet: Fleet
    by_step: dict[str, np.ndarray]
    by_life: LifeState

    @staticmethod
    def concatenate(parts: Sequence["LifeStates"]) -> "LifeStates":
        if len(parts) == 1:
            return parts[0]
        by_step = {name: np.concatenate([part.by_step[name] for part in parts]) for name in parts[0].by_step}
        by_life = {name: np.concatenate([part.by_life[name] for part in parts]) for name in parts[0].by_life}
        return LifeStates(Fleet.concatenate([part.fleet for part in parts]), by_step, by_life)

    def take(self, lives: np.ndarray | slice) -> "LifeStates":
        steps = self.fleet.steps_of(lives)
        by_step = {name: values[steps] for name, values in self.by_step.items()}
        return LifeStates(
            self.fleet.take(lives), by_step, {name: values[lives] for name, values in self.by_life.items()}
        )

    def named(self, ids: Sequence[str] | np.ndarray) -> "LifeStates":
        """The lives with these ids, in this order."""
        position = dict(zip(self.fleet.ids, range(len(self.fleet)), strict=True))
        lives = np.array([position[name] for name in ids], int)
        return self if np.array_equal(lives, np.arange(len(self.fleet))) else self.take(lives)

    def outlines(self, lives: np.ndarray) -> Fleet:
        some = self.take(lives)
        numbers = some.by_step["number"]
        return some.fleet.keep(np.flatnonzero(in_outline(numbers, numbers[some.fleet.lasts][some.fleet.owner] + 1)))

    def to_file(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        columns = self.fleet.__getstate__()
        about = {name: columns.pop(name).tolist() for name in _TEXTS}
        about |= {"sensors": self.fleet.sensors, "settings": self.fleet.settings}
        arrays = {name: values for name, values in columns.items() if isinstance(values, np.ndarray)}
        return prefixed("fleet.", arrays) | prefixed("step.", self.by_step) | prefixed("life.", self.by_life), about

    @staticmethod
    def from_file(arrays: Mapping[str, np.ndarray], about: Mapping[str, Any]) -> "LifeStates":
        columns: dict[str, Any] = {name: np.array(about[name], object) for name in _TEXTS}
        columns |= {name: tuple(about[name]) for name in ("sensors", "settings")}
        fleet = Fleet.from_columns(**columns, **under("fleet.", arrays))
        return LifeStates(fleet, under("step.", arrays), under("life.", arrays))


def advanced(
    model: LoadedModel,
    fleets: Iterable[Fleet],
    detail: Detail = Detail.LATEST,
    executor: Executor = THREADS,
    before: LifeStates | None = None,
) -> list[LifeStates]:
    """The states of whole lives; or of lives that go on from those `before`, each from its last step there."""

    def groups() -> Iterable[tuple[Fleet, LifeStates | None]]:
        for fleet in fleets:
            aligned, earlier = _aligned(fleet, model), before and before.named(fleet.ids)
            for lives in life_groups(aligned):
                yield aligned.take(lives), earlier and earlier.take(lives)

    work = partial(_advance, model, detail)
    # A user's own model may not bear being called from several threads, and torch has threads of its own.
    if not model.is_plain:
        return list(map(work, groups()))
    with threadpool_limits(1, "blas"):
        return list(executor.map(work, groups()))


def _advance(model: LoadedModel, detail: Detail, group: tuple[Fleet, LifeStates | None]) -> LifeStates:
    fleet, before = group
    carried, owner = before.by_life if before else {}, fleet.owner
    scan = Scan(fleet, under("readings.", carried))
    lengths = scan.numbers[fleet.lasts] + 1
    wanted = {
        Detail.LATEST: scan.numbers == lengths[owner] - 1,
        Detail.LOOKING_BACK: is_looked_back_on(scan.numbers, lengths[owner]),
        Detail.EVERY_STEP: np.ones(len(owner), bool),
    }[detail]
    steps = np.flatnonzero(wanted)
    in_doubt = glitches.in_doubt(scan, model.usual.jump_limits)
    # A burst or a run of alarms is a warning in itself.
    in_doubt[:, len(model.card.layout.table_sensors) :] = False
    believed = fleet.but(readings=np.where(in_doubt, np.nan, fleet.readings)) if in_doubt.any() else fleet
    curves, banks = forecast(model, scan.over(believed), under("bank.", carried), steps)
    by_step = {"number": scan.numbers.astype(np.int32), "unread": unread(scan, model.card)}
    by_step["jumped"] = in_doubt.any(axis=1)
    by_step["alarmed"] = _alarmed(scan, model.card)
    by_step["rul"] = np.full(len(owner), np.nan)
    by_step["rul"][steps] = curves.rul
    if detail == Detail.EVERY_STEP:
        by_step["survival"] = curves.surviving
    elif detail == Detail.LOOKING_BACK:
        known = scan.age_known(steps)
        history = history_at(fleet.age[steps], scan.elapsed[steps], known, model.card.cap)
        ranges = model.calibration.interval(
            curves, history, np.where(known, fleet.age[steps], np.nan), _LEVEL_LOOKING_BACK
        )
        by_step["range"] = np.full((len(owner), 2), np.nan, np.float32)
        by_step["range"][steps] = np.transpose(ranges)
    by_life = {"repeats": repeats(scan)[fleet.lasts], "survival": curves.surviving[np.searchsorted(steps, fleet.lasts)]}
    by_step["in alert"] = np.zeros(len(owner), bool)
    if normal := model.usual.normal:
        found = normal.follow(scan, fleet.lasts)
        by_step["in alert"] = np.isfinite(found.since)
        by_life["alert"] = np.stack([ratios(normal, found.scores), found.shift], axis=1).astype(np.float32)
    by_life |= prefixed("readings.", scan.after) | prefixed("bank.", banks)

    columns = {name: getattr(fleet, name) for name in BY_STEP} | by_step
    kept = np.arange(len(owner))
    if before:
        earlier = {name: getattr(before.fleet, name) for name in BY_STEP} | before.by_step
        columns = {name: np.concatenate([earlier[name], values]) for name, values in columns.items()}
        owner = np.concatenate([before.fleet.owner, owner])
        # A life's first new step takes the place of its last earlier one.
        kept = np.delete(np.arange(len(owner)), before.fleet.lasts)
        kept = kept[np.argsort(owner[kept], kind="stable")]
    if detail != Detail.EVERY_STEP:
        kept = kept[in_outline(columns["number"], lengths[owner])[kept]]
    columns = {name: values.take(kept, axis=0) for name, values in columns.items()}
    outline = fleet.but(offsets=offsets_of(np.bincount(owner[kept])), **{name: columns.pop(name) for name in BY_STEP})
    return LifeStates(outline, columns, by_life)


def _alarmed(scan: Scan, card: Card) -> np.ndarray:
    """[steps]: whether the plant's own rule held at any reading since the list before."""
    fleet = scan.fleet
    if card.layout.rule is None:
        return np.zeros(len(fleet.age), bool)
    held_at = scan.filled("last alarm", np.where(fleet.readings[:, -1:] == 1, fleet.age[:, None], np.nan))
    return fleet.age - held_at[:, 0] < card.every * (1 - ROUNDING)


def _aligned(fleet: Fleet, model: LoadedModel) -> Fleet:
    """The fleet with the model's own channels, in its order."""
    sensors, settings = model.card.layout.sensors, model.card.layout.setting_names
    # A Fleet that no table gave lacks the derived sensors.
    if derived := [name for name in sensors[len(model.card.layout.table_sensors) :] if name not in fleet.sensors]:
        absent = np.full((len(fleet.age), len(derived)), np.nan, np.float32)
        fleet = fleet.but(sensors=(*fleet.sensors, *derived), readings=np.column_stack([fleet.readings, absent]))
    if missing := [f"'{name}'" for name in (*settings, *sensors) if name not in {*fleet.settings, *fleet.sensors}]:
        raise InputError(f"The model needs the column {listing(missing, 30)}, which this data lacks.")
    return fleet.with_channels(sensors, settings)
