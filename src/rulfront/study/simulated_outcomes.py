"""With no failures to calibrate on, the outcomes that `degradation` itself expects have to stand in for them."""

import numpy as np

from rulfront.fleet.conditions import spaced
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import cut_up, fleet_histories
from rulfront.ingest.dataset import Dataset
from rulfront.predictors.degradation import FittedDegradation
from rulfront.predictors.degradation_fit import Degradation
from rulfront.study.folder import Study
from rulfront.study.records import SimulatedOutcomes

_STEPS, _DRAWS = 400, 40


def simulate_outcomes(study: Study, dataset: Dataset) -> SimulatedOutcomes:
    """Each run's forecasts for its held-out units, whole and in pieces, with outcomes drawn from them."""
    cap, rng, parts = dataset.problem.scale.cap, np.random.default_rng(0), []
    for seed in study.manifest.seeds(Degradation.name):
        run = study.run(dataset.name, Degradation.name, seed)
        if run is None or run.model is None:
            continue
        fitted, held_out = FittedDegradation.restore(run.model), dataset.train.take(run.units)
        # The units have not yet come near the limit, where forecasts matter most. So they also meet nearer limits.
        for share in (1.0, 0.75, 0.5, 0.25):
            nearer = fitted.with_limit_at(share)
            for fleet in (held_out, cut_up(held_out, cap, rng, hide_age=0.5)):
                parts.append(_outcomes(nearer, fleet, cap, rng))
    return (
        SimulatedOutcomes(*map(np.concatenate, zip(*parts, strict=True)))
        if parts
        else SimulatedOutcomes(*np.empty((3, 0)))
    )


def _outcomes(
    fitted: FittedDegradation, fleet: Fleet, cap: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    steps = spaced(np.arange(len(fleet.age)), _STEPS)
    curve = fitted.predict(fleet, steps)
    in_service = np.flatnonzero(curve.surviving[:, 0] > 0.5)
    levels = (np.arange(_DRAWS) + rng.uniform(size=(len(in_service), _DRAWS))) / _DRAWS
    remaining = [
        np.interp(-level, -curve.surviving[step], curve.horizons, right=2 * cap)
        for step, level in zip(in_service, levels, strict=True)
    ]
    predicted, history = curve.rul[in_service], fleet_histories(fleet, cap)[steps[in_service]]
    return np.repeat(predicted, _DRAWS), np.ravel(remaining), np.repeat(history, _DRAWS)
