"""How many units will fail within the horizon, and how many spares the list will use."""

import math
from typing import Any

import numpy as np

from rulfront.policy.comparison import Follow
from rulfront.survival.curves import Curve
from rulfront.worklist.actions import ACTIONS, age_limit, followed
from rulfront.worklist.model.file import LoadedModel

_DRAWS = 4000
# All chances err together, as they rest on the same past failures: their log-odds by this over the root of that count.
_SHARED_ERROR = 1.0


def chance_of_spare(
    model: LoadedModel, curves: Curve, chance: np.ndarray, action: np.ndarray, age: np.ndarray, horizon: float
) -> np.ndarray:
    """That a unit fails within the horizon, which has this `chance`, or is replaced in it under the policy."""
    card = model.card
    if followed(model) == Follow.MODEL and card.policy:
        chance = np.maximum(chance, 1 - curves.survival(horizon + life_given_up(model)))
    if followed(model) == Follow.MODEL and card.policy and card.policy.get("basis") == "period seen":
        # Where failures are rare, most of the units that the rule will mark look like any other today.
        newly_marked = card.policy.get("false_pull_rate", 0) * max(horizon - card.lead_time, 0)
        chance = 1 - (1 - chance) * np.exp(-newly_marked)
    return np.where((action == ACTIONS.index("replace")) | (age + horizon >= age_limit(model)), 1.0, chance)


def life_given_up(model: LoadedModel) -> float:
    """How long before it would fail the model's rule usually has a unit replaced."""
    card = model.card
    if followed(model) != Follow.MODEL or card.policy is None:
        return 0.0
    return float(max(card.policy["threshold"] - card.lead_time, 0))


def counts(
    failing: np.ndarray, spare: np.ndarray, quiet: np.ndarray, past_failures: int, level: float
) -> dict[str, Any]:
    """From each unit's two chances. Each count is [expected, low, high]."""
    found: dict[str, Any] = {"units": len(failing)}
    for name, chances in (("failures", failing), ("spares", spare)):
        expected, low, high = count_range(chances, past_failures, level)
        if quiet.any():
            # They may all be out of service.
            _, low, _ = count_range(chances[~quiet], past_failures, level)
        found[name] = [expected, min(low, math.floor(expected)), max(high, math.ceil(expected))]
    return found


def count_range(chances: np.ndarray, past_failures: int, level: float) -> list[float]:
    rng, chances = np.random.default_rng(0), chances.clip(1e-12, 1 - 1e-12)
    # Units with nearly the same chance are drawn together.
    _, group, units = np.unique(np.round(_log_odds(chances), 1), return_inverse=True, return_counts=True)
    odds = _log_odds(np.bincount(group, chances) / units)
    error = _SHARED_ERROR / np.sqrt(max(past_failures, 1)) * rng.normal(size=(_DRAWS, 1))
    totals = rng.binomial(units, 1 / (1 + np.exp(-odds - error))).sum(axis=1)
    return [round(float(chances.sum()), 6), *_narrowest(np.sort(totals), level)]


def _log_odds(chances: np.ndarray) -> np.ndarray:
    return np.log(chances / (1 - chances))


def _narrowest(ordered: np.ndarray, level: float) -> list[int]:
    """Whole numbers that span this share of the draws. With equal tails, a small count's range would span far more."""
    spanned = int(np.ceil(level * len(ordered)))
    lows, highs = ordered[: len(ordered) - spanned + 1], ordered[spanned - 1 :]
    narrowest = np.flatnonzero(highs - lows == (highs - lows).min())
    middle = narrowest[len(narrowest) // 2]
    return [int(lows[middle]), int(highs[middle])]
