"""Folds by asset, which keep labels from what they judge."""

from dataclasses import dataclass

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet
from rulfront.survival.folds import stratified_folds

FOLDS = 5
FEWEST_FAILURES = 3
FEWEST_PATHS = 3


@dataclass(frozen=True)
class Split:
    """`units` are the positions in the whole fleet of the `held_out` units."""

    train: Fleet
    held_out: Fleet
    units: np.ndarray


@dataclass(frozen=True)
class AssetFold:
    """Seeds double as folds: seed k holds out fold k, and every method gets the same folds."""

    seed: int

    def split(self, fleet: Fleet) -> Split:
        held = held_out(fleet, self.seed)
        units = np.flatnonzero(held)
        return Split(fleet.take(np.flatnonzero(~held)), fleet.take(units), units)


def failing_assets(fleet: Fleet) -> int:
    return len(np.unique(asset_numbers(fleet)[fleet.failed]))


def asset_numbers(fleet: Fleet) -> np.ndarray:
    """[units]: the assets, numbered from 0 in order of appearance."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(machine, len(numbers)) for machine in fleet.machines])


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
    return stratified_folds(np.bincount(asset, fleet.failed), folds, np.random.default_rng(shuffle))[asset] == fold
