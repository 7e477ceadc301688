"""Each policy's running cost per unit of time in service, and the work list's saving on each of the others.

A total cannot compare policies: pulling every unit on the first day is cheap, and leaves none in service. Nor can
the backlog, which is cleared once. So a rate leaves the backlog's lives out, and what is left is what the policy would
go on costing. Ranges come from weighing the assets at random (a Bayesian bootstrap).
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rulfront.replay.ledger import Ledger
from rulfront.survival.evidence import Estimate

MODEL = "model"
RULE = "rule"
FIXED_AGE = "fixed age"
RUN_TO_FAILURE = "run to failure"
# Its own pulls for wear. Its other replacements are common to every policy.
PLANT = "what the plant did"
# The rule again, acted on at the reading that meets it and not at the next list.
RULE_AT_ONCE = "rule at once"
_DRAWS = 2000
_DRAWS_AT_ONCE = 100
# Weighing cannot show a kind of event that the period lacks, so each draw adds about this many misses (Jeffreys).
_UNSEEN_MISSES = 0.5


@dataclass(frozen=True)
class Rates:
    """Misses and pulls per unit of time in service: as they were, and then in each draw."""

    misses: np.ndarray
    pulls: np.ndarray

    def cost(self, failure: float, replacement: float) -> np.ndarray:
        return failure * self.misses + replacement * self.pulls


def running_rates(ledgers: Mapping[str, Ledger]) -> dict[str, Rates]:
    """Policies that did the same get the same draws."""
    rng = np.random.default_rng(0)
    tallies = np.array([_by_asset(ledger) for ledger in ledgers.values()])
    draws = [tallies.sum(axis=2, keepdims=True)]
    for _ in range(_DRAWS // _DRAWS_AT_ONCE):
        draws.append(tallies @ rng.exponential(size=(tallies.shape[2], _DRAWS_AT_ONCE)))
    rates: dict[str, Rates] = {}
    for name, (misses, pulls, time) in zip(ledgers, np.concatenate(draws, axis=2), strict=True):
        misses[1:] += rng.gamma(_UNSEEN_MISSES, size=_DRAWS)
        same = next((other for other in rates if acted_alike(ledgers[name], ledgers[other])), None)
        rates[name] = rates[same] if same else Rates(misses / time, pulls / time)
    return rates


def acted_alike(one: Ledger, other: Ledger) -> bool:
    return np.array_equal(one.warning, other.warning, equal_nan=True)


def rate_with_backlog(ledger: Ledger, failure: float, replacement: float) -> float:
    return float(ledger.cost(failure, replacement).sum() / max(ledger.in_service.sum(), ledger.period.margin))


def with_range(draws: np.ndarray) -> list[float]:
    """[value, low, high] at 95%, from the value and its draws."""
    return list(Estimate.of(draws[0], draws[1:]))


def _by_asset(ledger: Ledger) -> np.ndarray:
    """[misses, pulls and time in service, assets]"""
    period = ledger.period
    asset, _ = pd.factorize(ledger.lives["unit"])
    # Where the backlog is the whole fleet, nothing else is left to judge the policy by.
    kept = ~ledger.backlog if ledger.in_service[~ledger.backlog].sum() > 0 else np.ones(len(asset), bool)
    # Units that crossed the rule after the last list are on none, though their time in service counts.
    whole_period = (period.end - period.start) / (period.dates[-1] - period.start) if ledger.by_lists else 1
    parts = ledger.missed, whole_period * ledger.pulled, np.maximum(ledger.in_service, period.margin)
    return np.array([np.bincount(asset, kept * part) for part in parts])
