"""Two ways to keep labels from what they judge: folds by asset, and a cut in calendar time."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet

FOLDS = 5
FEWEST_FAILURES = 3
FEWEST_PATHS = 3


@dataclass(frozen=True)
class Split:
    """`units` are the positions in the whole fleet of the `held_out` units."""

    train: Fleet
    held_out: Fleet
    units: np.ndarray


class Splitter(Protocol):
    def split(self, fleet: Fleet) -> Split: ...


@dataclass(frozen=True)
class AssetFold:
    """Seeds double as folds: seed k holds out fold k, and every method gets the same folds."""

    seed: int

    def split(self, fleet: Fleet) -> Split:
        held = held_out(fleet, self.seed)
        units = np.flatnonzero(held)
        return Split(fleet.take(np.flatnonzero(~held)), fleet.take(units), units)


@dataclass(frozen=True)
class CalendarCut:
    """Train on what was known at `time`, and judge the units then in service by their whole records."""

    time: float

    def split(self, fleet: Fleet) -> Split:
        in_service = [unit.age[0] <= self.time - unit.origin < unit.end for unit in fleet.units]
        units = np.flatnonzero(in_service)
        return Split(fleet.as_of(self.time), fleet.take(units), units)


def failing_assets(fleet: Fleet) -> int:
    return len({unit.asset or unit.id for unit in fleet.units if unit.failed})


def asset_numbers(fleet: Fleet) -> np.ndarray:
    """[units]: the assets, numbered from 0 in order of appearance."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(unit.asset or unit.id, len(numbers)) for unit in fleet.units])


def rests_on_limit(fleet: Fleet) -> bool:
    """Whether too few units have failed to learn from, and a stated limit has to stand in for failures."""
    return fleet.limit is not None and failing_assets(fleet) < FEWEST_FAILURES


def fold_count(fleet: Fleet, name: str = "the fleet") -> int:
    if rests_on_limit(fleet):
        assets = asset_numbers(fleet).max() + 1
        if assets < FEWEST_PATHS:
            raise InputError(
                f"{name}: it takes the readings of {FEWEST_PATHS} units to learn how they wear. Add units."
            )
        return int(min(FOLDS, assets))
    failing = failing_assets(fleet)
    if failing < FEWEST_FAILURES:
        raise InputError(
            f"{name}: {failing} of the assets failed, and at least {FEWEST_FAILURES} are needed, so that each run "
            "learns from two failures and is judged on another. Add failures, or check how the end of life is "
            "described. If a life ends when a sensor reaches a limit, --fails-when 'COL>NUMBER' needs no failure."
        )
    return min(FOLDS, failing)


def held_out(fleet: Fleet, seed: int) -> np.ndarray:
    """Which units the run with this seed (from 1) holds out. Each round of folds uses a new shuffle.

    An asset's lives stay together, and assets are dealt out so that the folds get equal numbers of failures.
    """
    folds = fold_count(fleet)
    shuffle, fold = divmod(seed - 1, folds)
    asset = asset_numbers(fleet)
    return dealt_out(np.bincount(asset, fleet.failed), folds, np.random.default_rng(shuffle))[asset] == fold


def dealt_out(failures: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """[assets]: the fold of each, given how many `failures` it has."""
    order = rng.permutation(len(failures))
    dealt, load = np.empty(len(failures), int), np.zeros((2, folds))
    for asset in order[np.argsort(-failures[order].astype(float), kind="stable")]:
        # To the fold with the fewest failures, then the fewest assets. One without failures goes by assets alone.
        dealt[asset] = np.lexsort(load if failures[asset] else load[:1])[0]
        load[:, dealt[asset]] += (1, failures[asset])
    return dealt
