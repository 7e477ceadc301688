"""A paired bootstrap: every candidate meets the same draw of seeds, and of units."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Sample:
    """One data set's `shares` [m, seeds, units, k], which sum over units to each run's scores; NaN where it is missing.

    Pooled folds count as one seed. `folds` [runs, units] then says how far each unit moves with each run.
    """

    shares: np.ndarray
    folds: np.ndarray | None = None

    def deviations(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        """[draws, m, k]: how far the scores move in each redrawing."""
        candidates, _, units, objectives = self.shares.shape
        unit_counts = _counts(units, draws, rng)
        if self.folds is not None:
            unit_counts += (_counts(len(self.folds), draws, rng) - 1) @ self.folds
        ran = np.isfinite(self.shares).all(axis=(2, 3))
        moved = np.empty((draws, candidates, objectives))
        # Candidates are paired by seed only if they ran the same seeds.
        for seeds in np.unique(ran, axis=0):
            alike = (ran == seeds).all(axis=1)
            shares = self.shares[alike][:, seeds]
            by_seed = np.tensordot(unit_counts, shares - shares.mean(axis=2, keepdims=True), (1, 2)) + shares.sum(
                axis=2
            )
            seed_weights = _counts(seeds.sum(), draws, rng) / seeds.sum()
            moved[:, alike] = np.einsum("dmsk,ds->dmk", by_seed, seed_weights) - shares.sum(axis=2).mean(axis=1)
        return moved


def _counts(items: int, draws: int, rng: np.random.Generator) -> np.ndarray:
    """[draws, items]: how often each item comes up when as many are drawn with replacement."""
    return rng.multinomial(items, np.full(items, 1 / items), draws).astype(float)
