"""Two simple predictors that a trained network has to beat to be worth having. Both give RUL in cycles."""

import numpy as np

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.lifetimes import Lifetimes, validation_weights
from rulfront.metrics import CAP
from rulfront.predictors.neural.fold import Fold


def by_age(fleet: Fleet, age: np.ndarray, cycle: float) -> np.ndarray:
    """The mean capped RUL of the lives that reached each age, with every life weighing the same overall."""
    lifetimes = Lifetimes.estimate(fleet.ends, fleet.failed)
    order = np.argsort(lifetimes.lives)
    lives = lifetimes.lives[order] / cycle
    weights = lifetimes.mass[order] / np.maximum(lives, 1e-9)
    mass, total = (np.r_[np.cumsum(values[::-1])[::-1], 0] for values in (weights, weights * lives))
    alive, capped = np.searchsorted(lives, age / cycle), np.searchsorted(lives, age / cycle + CAP)
    rul = total[alive] - total[capped] - age / cycle * (mass[alive] - mass[capped]) + CAP * mass[capped]
    return np.clip(rul / np.maximum(mass[alive], 1e-300), 0, CAP)


def by_trees(fold: Fold) -> tuple[np.ndarray, np.ndarray]:
    """Gradient-boosted trees on the history features of the steps with known labels: held-out and test predictions."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    weights = validation_weights(fold.fleet, CAP * fold.encoder.cycle)
    known = np.flatnonzero(weights)
    known = known[:: 1 + len(known) // 30_000]
    trees = HistGradientBoostingRegressor(
        learning_rate=0.06,
        max_iter=150,
        max_leaf_nodes=24,
        min_samples_leaf=int(np.clip(len(known) // 200, 5, 100)),
        max_features=0.3,
        max_bins=63,
        early_stopping=False,
        random_state=fold.seed,
    ).fit(fold.train.inputs.values.numpy()[known], fold.train.rul[known], weights[known] / weights[known].mean())
    held = trees.predict(fold.validation.inputs.values.numpy())
    test = np.empty(0) if fold.test is None else trees.predict(fold.test.values.numpy()[fold.test_steps])
    return held.clip(0, CAP), test.clip(0, CAP)
