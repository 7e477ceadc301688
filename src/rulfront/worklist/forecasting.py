"""A model's RUL at some of a fleet's steps, and where it has fallen to the policy's threshold."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rulfront.features.scan import LifeState, Scan
from rulfront.fleet.fleet import Fleet
from rulfront.predictors.blend import leaves
from rulfront.predictors.built_in import FeatureModel
from rulfront.predictors.contract import prefixed, under
from rulfront.worklist.model.file import LoadedModel


@dataclass(frozen=True)
class Ruls:
    """`rul` [steps] is NaN where it was not needed. `state` has that of every bank."""

    rul: np.ndarray
    state: LifeState


def has_state(model: LoadedModel) -> bool:
    """A user's own `Predictor` has none, and must be shown whole lives."""
    return all(isinstance(leaf, FeatureModel) for member in model.members for _, leaf in leaves(member))


def forecast(
    model: LoadedModel, fleet: Fleet, before: LifeState, wanted: np.ndarray, threshold: float = -np.inf
) -> Ruls:
    """The mean over the model's members, at the steps that are `wanted` [steps] or where it is at most `threshold`.

    No term of the mean is negative. So a step is dropped once the terms so far exceed the threshold, and a healthy
    step costs only a term or two.
    """
    steps = np.flatnonzero(wanted | (threshold >= 0))
    totals, after = np.zeros(len(steps)), LifeState()
    for number, terms in enumerate(_terms_by_bank(model)):
        first, features = terms[0][1], None
        if isinstance(first, FeatureModel):
            scan = Scan(fleet, under(f"{number}.", before))
            features = first.bank.features(scan, steps)
            after |= prefixed(f"{number}.", scan.after)
        for weight, leaf in terms:
            if len(steps):
                totals += weight * (leaf.predict(fleet, steps) if features is None else leaf.forecast(features)).rul
            needed = wanted[steps] | (totals <= threshold)
            steps, totals = steps[needed], totals[needed]
            features = None if features is None else features[needed]
    rul = np.full(len(fleet.age), np.nan)
    rul[steps] = totals
    return Ruls(rul, after)


def _terms_by_bank(model: LoadedModel) -> list[list[tuple[float, Any]]]:
    """The weights and predictors of the mean, grouped by the features that they read. The heaviest come first."""
    groups = defaultdict[Hashable, list[tuple[float, Any]]](list)
    terms = [leaf for member in model.members for leaf in leaves(member, 1 / len(model.members))]
    for weight, leaf in sorted(terms, key=lambda term: -term[0]):
        groups[leaf.bank.key if isinstance(leaf, FeatureModel) else id(leaf)].append((weight, leaf))
    return list(groups.values())
