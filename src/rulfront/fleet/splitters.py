"""Seeds double as folds: seed k holds out fold k, and every method gets the same folds."""

import numpy as np

from rulfront.errors import InputError
from rulfront.fleet.fleet import Fleet

FOLDS = 5
FEWEST_FAILURES = 3


def failing_assets(fleet: Fleet) -> int:
    return len({unit.asset or unit.id for unit in fleet.units if unit.failed})


def fold_count(fleet: Fleet, name: str = "the fleet") -> int:
    failing = failing_assets(fleet)
    if failing < FEWEST_FAILURES:
        raise InputError(
            f"{name}: {failing} of the assets failed, and at least {FEWEST_FAILURES} are needed, so that each run "
            "learns from two failures and is judged on another. Add failures, "
            "or check how the end of life is described."
        )
    return min(FOLDS, failing)


def held_out(fleet: Fleet, seed: int) -> np.ndarray:
    """Which units the run with this seed (from 1) holds out. Each round of folds uses a new shuffle.

    An asset's lives stay together, and assets are dealt out so that the folds get equal numbers of failures.
    """
    folds = fold_count(fleet)
    shuffle, fold = divmod(seed - 1, folds)
    index: dict[str, int] = {}
    asset = np.array([index.setdefault(unit.asset or unit.id, len(index)) for unit in fleet.units])
    failures = np.bincount(asset, fleet.failed)
    order = np.random.default_rng(shuffle).permutation(len(index))
    dealt, load = np.empty(len(index), int), np.zeros((2, folds))
    for candidate in order[np.argsort(-failures[order], kind="stable")]:
        dealt[candidate] = np.lexsort(load if failures[candidate] else load[:1])[0]
        load[:, dealt[candidate]] += (1, failures[candidate])
    return dealt[asset] == fold
