"""What to know about a data set before training on it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.conditions import cluster, spaced, standardise, wild
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.lifetimes import Lifetimes
from rulfront.fleet.splitters import FEWEST_FAILURES, FOLDS, failing_assets
from rulfront.metrics import Scale
from rulfront.phrases import counted, listing
from rulfront.readers.dataset import Dataset
from rulfront.readers.leaks import find_leaks
from rulfront.readers.sources import Data, load


@dataclass(frozen=True)
class Audit:
    """`lifetimes` is the shortest, median and longest life among the failed units. `leaks` maps column to reason."""

    name: str
    rows: int
    units: int
    failed: int
    censored: int
    lifetimes: tuple[float, ...]
    sensors: tuple[str, ...]
    conditions: int
    cap: float
    time_unit: str
    leaks: dict[str, str]
    notices: tuple[str, ...]
    warnings: tuple[str, ...]

    def summary(self) -> list[str]:
        scale = Scale(self.cap)
        lives = "Failed lives: shortest {:.4g}, median {:.4g}, longest {:.4g}. ".format(*self.lifetimes or (0,) * 3)
        return [
            f"{self.name}: {counted(self.rows, 'row')}, {counted(self.units, 'unit')} ({self.failed:,} failed, "
            f"{self.censored:,} still running), {counted(self.conditions, 'operating condition')}.",
            f"{lives if self.lifetimes else ''}Times are in {self.time_unit}.",
            f"Sensors: {listing(self.sensors, 12)}.",
            f"RUL cap {scale.cap:g}; degrading at {scale.degrading:.4g} or less, critical at {scale.critical:.4g}; "
            f"NASA constants {scale.early:.4g} early and {scale.late:.4g} late.",
        ]

    def refuse_leaks(self) -> None:
        if self.leaks:
            raise InputError(f"{self.name}: " + " ".join(_leak_message(*leak) for leak in self.leaks.items()))


def check(data: Data, **options: Any) -> Audit:
    """Audit a data set. The arguments are those of `load`."""
    dataset = load(data, **options)
    fleet = dataset.train
    sample = fleet.take(spaced(np.arange(len(fleet)), max(20, int(200_000 / fleet.lengths.mean()))))
    lives = fleet.ends[fleet.failed]
    leaks = {}
    for channel, reason in find_leaks(fleet).items():
        column = next((c for c in dataset.layout.categories if channel.startswith(f"{c}=")), channel)
        if column not in dataset.trusted:
            leaks[column] = reason
    warnings = [
        *dataset.warnings,
        *(_leak_message(*leak) for leak in leaks.items()),
        *_failures(fleet),
        *_unseen_lives(fleet),
        *_gaps(fleet),
        *_wild_readings(sample),
        *_late_starts(dataset),
        *_shared_units(dataset),
    ]
    dead, sparse = _sensor_faults(fleet)
    return Audit(
        name=dataset.name,
        rows=dataset.rows,
        units=len(fleet),
        failed=len(lives),
        censored=len(fleet) - len(lives),
        lifetimes=tuple(np.quantile(lives, [0, 0.5, 1]).tolist()) if len(lives) else (),
        sensors=tuple(fleet.sensors),
        conditions=int(cluster(sample.stacked("settings"), sample.stacked("readings")).max()) + 1,
        cap=dataset.problem.scale.cap,
        time_unit=dataset.layout.time_unit,
        leaks=leaks,
        # A benchmark's constant channels are part of it, and nothing for the user to mend.
        notices=(*dataset.notices, *(dead if dataset.benchmark else [])),
        warnings=(*warnings, *sparse, *([] if dataset.benchmark else dead)),
    )


def _leak_message(column: str, reason: str) -> str:
    return (
        f"Column '{column}' leaks the answer: {reason}. Drop it with --ignore '{column}', or pass --trust "
        f"'{column}' if it is really known before a unit fails."
    )


def _failures(fleet: Fleet) -> list[str]:
    failing = failing_assets(fleet)
    if failing < FEWEST_FAILURES:
        return [f"Too few failures to train on: {counted(failing, 'asset')} failed, and {FEWEST_FAILURES} are needed."]
    if failing < FOLDS:
        return [f"Only {failing} assets failed, so there are {failing} folds, not {FOLDS}, and every figure is rough."]
    return [f"Only {failing} assets failed: expect wide intervals and few clear differences."] if failing < 20 else []


def _unseen_lives(fleet: Fleet) -> list[str]:
    unseen = Lifetimes.estimate(fleet.ends, fleet.failed).unseen
    if unseen < 0.15:
        return []
    return [
        f"About {unseen:.0%} of lives outlast the longest record ({fleet.ends.max():.4g}). No unit shows how those "
        "end, so validation figures are probably optimistic."
    ]


def _gaps(fleet: Fleet) -> list[str]:
    steps = [np.diff(unit.age) for unit in fleet.units]
    if not any(map(len, steps)):
        return ["Every unit has one row, so no history can be learned. Check --unit."]
    usual = np.median(np.concatenate(steps))
    gaps = np.array([step.max(initial=0) for step in steps])
    if gaps.max() <= 5 * usual:
        return []
    return [
        f"Gaps of more than five times the usual step of {usual:.4g} "
        f"occur in {counted(int((gaps > 5 * usual).sum()), 'unit')}; "
        f"the longest is {gaps.max():.4g}, in unit {fleet.units[int(gaps.argmax())].id}."
    ]


def _sensor_faults(fleet: Fleet) -> tuple[list[str], list[str]]:
    missing = sum(np.isnan(unit.readings).sum(axis=0) for unit in fleet.units) / fleet.lengths.sum()
    low = np.fmin.reduce([np.fmin.reduce(unit.readings) for unit in fleet.units])
    high = np.fmax.reduce([np.fmax.reduce(unit.readings) for unit in fleet.units])
    dead = [name for name, varies in zip(fleet.sensors, high > low, strict=True) if not varies]
    sparse = [f"{name} ({share:.0%})" for name, share in zip(fleet.sensors, missing, strict=True) if share > 0.5]
    rest = " No sensor is left, so a model can learn from age alone." * (len(dead) == len(fleet.sensors))
    return (
        [f"Dead sensors, which never change: {listing(dead)}.{rest}"] if dead else [],
        [f"Mostly missing sensors, filled from the past: {listing(sparse)}."] if sparse else [],
    )


def _wild_readings(fleet: Fleet) -> list[str]:
    found = [
        f"{name} ({max(values, key=abs):.4g})"
        for name, column in zip(fleet.sensors, fleet.stacked("readings").T, strict=True)
        if len(values := column[wild(column)])
    ]
    if not found:
        return []
    return [f"Wild readings, far from all the rest: {listing(found)}. If they are error codes, empty those cells."]


def _late_starts(dataset: Dataset) -> list[str]:
    """Models compare a unit with how it ran when new, which a record begun in mid-life does not show."""
    fleet = dataset.train
    if not fleet.failed.any():
        return []
    life = np.median(fleet.ends[fleet.failed])
    late = np.array([unit.age[0] > 0.15 * life for unit in fleet.units])
    evidence = "their first age is over 15% of a typical life"
    if not late.any() and len(fleet) >= 10:
        # Without ages, such records show as failures that come early and were already worn on their first rows.
        firsts, lasts = (
            np.array([standardise(u.readings[s])[0] for u in fleet.units]) for s in (np.s_[:10], np.s_[-10:])
        )
        change = (lasts - firsts)[fleet.failed]
        direction = np.median(change, axis=0) * standardise(change)[1] ** 2
        wear = (firsts - np.median(firsts, axis=0)) @ direction / max(np.median(change @ direction), 1e-300)
        late = fleet.failed & ((fleet.ends < 0.4 * life) | ((wear > 0.3) & (fleet.ends < 0.6 * life)))
        evidence = "they failed unusually soon after their first row"
    if not late.any():
        return []
    return [
        f"The records of {counted(int(late.sum()), 'unit')} may start in mid-life ({evidence}): "
        f"{listing((unit.id for unit in fleet.take(np.flatnonzero(late)).units), 5)}. "
        "Expect less accuracy for such units."
    ]


def _shared_units(dataset: Dataset) -> list[str]:
    starts = {unit.readings[:5].tobytes() for unit in dataset.train.units}
    shared = [u.id for u in (dataset.test.units if dataset.test else ()) if u.readings[:5].tobytes() in starts]
    return (
        [f"Test units {listing(shared)} repeat training units' readings, which flatters the test score."]
        if shared
        else []
    )
