"""A candidate's calibrated curves for the held-out units. Each asset's are calibrated on other assets."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rulfront.policy.candidates import HeldOut
from rulfront.survival.brier import ipc_weights
from rulfront.survival.calibration import Calibration, Evidence, Pool, shaped, sources_of
from rulfront.survival.curves import Curve
from rulfront.survival.life_table import LifeTable
from rulfront.survival.pooling import Tally, Weights

# A method's curves are served only if they account for this share of the failures at some horizon.
_WORTH_SERVING = 0.05
# The quantile of the fleet's chances that stands for a unit in good health.
_SOUND = 0.1
_STEPS_FOR_USUAL = 20_000


@dataclass(frozen=True)
class HeldOutRisk:
    """From the `rul` [steps] of a candidate, and the curves of the `methods` named."""

    held: HeldOut
    rul: np.ndarray
    methods: tuple[str, ...]

    @cached_property
    def tally(self) -> Tally:
        held, rows = self.held, self.held.sample
        seen = held.outcomes_at(rows, self.rul[rows], held.history[rows])
        return Tally.of(
            seen, held.steps.unit[rows], len(held.folds), self._sources(rows), held.fine_horizons, held.horizons
        )

    @cached_property
    def weights(self) -> Weights:
        """From all the assets."""
        return self.tally.fit()

    def log_scores(self, horizon: float = np.inf) -> np.ndarray:
        """[assets]: parts of the log score of the intervals that begin within this horizon. Less is better."""
        by_fold = np.array([self.tally.log_likelihood(weights.values) for weights in self._weights_by_fold])
        within = by_fold[:, self.held.horizons[:-1] < horizon].sum(axis=1)
        return -within[self.held.folds, np.arange(len(self.held.folds))]

    def curves(self, rows: np.ndarray) -> Curve:
        held, sources = self.held, self._sources(rows)
        surviving = np.empty((len(rows), len(held.fine_horizons)))
        for fold, weights in enumerate(self._weights_by_fold):
            own = held.fold_of(rows) == fold
            pool = Pool(held.age_law, held.horizons, weights.values)
            surviving[own] = pool.curves(sources[:, own], held.fine_horizons).surviving
        return Curve.with_mean(held.fine_horizons, surviving)

    def without_idle_methods(self) -> "HeldOutRisk":
        expected = self.weights.values * self.tally.exposure()
        shares = expected / np.maximum(expected.sum(axis=1, keepdims=True), 1e-300)
        by_method = [part.sum(axis=1).max() for part in np.split(shares[:, 2:], len(self.methods) or 1, axis=1)]
        methods = tuple(name for name, share in zip(self.methods, by_method, strict=False) if share >= _WORTH_SERVING)
        return self if methods == self.methods else replace(self, methods=methods)

    def calibration(self, name: str, trust: float) -> Calibration:
        """For the candidate of this name, whose RUL gets this share of `trust`, and its curve the rest."""
        held = self.held
        by_tables = Calibration.by_tables(*held.outcomes(name), held.fine_horizons, held.step)
        rows = held.sample[:: len(held.sample) // _STEPS_FOR_USUAL + 1]
        curves = self.curves(rows)
        curves = replace(curves, rul=trust * self.rul[rows] + (1 - trust) * curves.rul)
        seen = held.outcomes_at(rows, curves.rul, held.history[rows])
        sound = np.quantile(curves.surviving, 1 - _SOUND, axis=0, weights=seen.weight, method="inverted_cdf")
        calibration = replace(
            by_tables,
            sound=Curve.with_mean(held.fine_horizons, sound[None]),
            failures=held.real_failures,
            oldest=float(held.lives.end[held.steps.age_known].max(initial=0)),
            pool=Pool(held.age_law, held.horizons, self.weights.values, trust),
        )
        # Each known label stands for the like ones that censoring hid.
        elapsed = held.steps.age[rows] - held.lives.entry[held.steps.unit[rows]]
        weight = seen.weight * ipc_weights(elapsed, seen.remaining, seen.failed, held.lives, held.cap)
        return calibration.with_tested_ranges(curves, replace(seen, weight=weight))

    @cached_property
    def _weights_by_fold(self) -> list[Weights]:
        return [self.tally.fit(others) for others in self.held.training_assets]

    @cached_property
    def _tables_by_fold(self) -> list[LifeTable]:
        held, rows = self.held, self.held.sample
        seen = held.outcomes_at(rows, self.rul[rows], held.history[rows])
        return [LifeTable.fit(seen.take(others[seen.asset]), held.fine_horizons) for others in held.training_assets]

    def _sources(self, rows: np.ndarray) -> np.ndarray:
        held, rul = self.held, self.rul[rows]
        surviving = np.empty((len(rows), len(held.fine_horizons)))
        for fold, table in enumerate(self._tables_by_fold):
            own = held.fold_of(rows) == fold
            surviving[own] = table.curves(rul[own]).surviving
        hazards = [shaped(np.exp(held.log_hazards(method)[rows].astype(np.float32))) for method in self.methods]
        stacked = np.reshape(hazards, (-1, len(rows), len(held.horizons) - 1))
        evidence = Evidence(rul, held.history[rows], held.known_age(rows), stacked)
        return sources_of(evidence, Curve(held.fine_horizons, surviving, rul), held.age_law, held.horizons)


def own_risk(held: HeldOut, name: str) -> HeldOutRisk:
    """With the curves that are the candidate's own, by which it is judged."""
    return HeldOutRisk(held, held.track(name), held.curve_methods(name, alone=True))


def served_risk(held: HeldOut, name: str, *, alone: bool) -> HeldOutRisk:
    """With those of `trees` too, unless the candidate is to stand `alone`."""
    return HeldOutRisk(held, held.track(name), held.curve_methods(name, alone=alone)).without_idle_methods()
