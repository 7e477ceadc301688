"""Folds of assets, stratified by failures."""

import numpy as np


def stratified_folds(failures: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """[assets]: the fold of each, given how many `failures` it has."""
    order = rng.permutation(len(failures))
    fold = np.empty(len(failures), int)
    load = np.zeros((2, folds))
    for asset in order[np.argsort(-failures[order].astype(float), kind="stable")]:
        # To the fold with the fewest failures, then the fewest assets. One without failures goes by assets alone.
        fold[asset] = np.lexsort(load if failures[asset] else load[:1])[0]
        load[:, fold[asset]] += (1, failures[asset])
    return fold
