"""A model's calibrated curves at some of a fleet's steps."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from rulfront.features.scan import LifeState, Scan
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.histories import history_at
from rulfront.predictors.blend import leaves
from rulfront.predictors.built_in import FeatureModel
from rulfront.predictors.contract import prefixed, under
from rulfront.survival.calibration import SHAPES, Evidence, shaped
from rulfront.survival.curves import Curve
from rulfront.worklist.model.file import LoadedModel


def has_state(model: LoadedModel) -> bool:
    """A user's own `Predictor` has none, and must be shown whole lives."""
    return all(isinstance(leaf, FeatureModel) for member in model.predictors for _, leaf in leaves(member))


def forecast(model: LoadedModel, scan: Scan, before: LifeState, steps: np.ndarray) -> tuple[Curve, LifeState]:
    """The curves at the sorted `steps`, and the state of every bank after the scan."""
    fleet, pool, after = scan.fleet, model.calibration.pool, LifeState()
    shares = defaultdict[int, float](float)
    for member in model.members:
        for weight, leaf in leaves(member, 1 / len(model.members)):
            shares[id(leaf)] += weight
    rul = np.zeros(len(steps))
    hazards = np.zeros((len(model.curves), SHAPES, len(steps), len(pool.horizons) - 1 if pool else 0), np.float32)
    for leaf, found in _forecasts(model, fleet, before, after, steps):
        rul += shares[id(leaf)] * found.rul
        for position, runs in enumerate(model.curves):
            if pool and any(run is leaf for run in runs):
                hazards[position] += np.array(shaped(found.hazards(pool.horizons).astype(np.float32))) / len(runs)

    age, known = fleet.age[steps], scan.age_known(steps)
    history = history_at(age, scan.elapsed[steps], known, model.card.cap)
    sources = hazards.reshape(len(model.curves) * SHAPES, *hazards.shape[2:])
    return model.calibration.curves(Evidence(rul, history, np.where(known, age, np.nan), sources)), after


def _forecasts(
    model: LoadedModel, fleet: Fleet, before: LifeState, after: LifeState, steps: np.ndarray
) -> Iterator[tuple[Any, Any]]:
    """Each predictor with its forecast. Those that read the same features share a pass, whose state goes in `after`."""
    groups = defaultdict[Hashable, dict[int, Any]](dict)
    for member in model.predictors:
        for _, leaf in leaves(member):
            groups[leaf.bank.key if isinstance(leaf, FeatureModel) else id(leaf)][id(leaf)] = leaf
    for number, group in enumerate(groups.values()):
        first = next(iter(group.values()))
        if not isinstance(first, FeatureModel):
            yield first, first.predict(fleet, steps)
            continue
        scan = Scan(fleet, under(f"{number}.", before))
        features = first.bank.features(scan, steps)
        after |= prefixed(f"{number}.", scan.after)
        for leaf in group.values():
            yield leaf, leaf.forecast(features)
