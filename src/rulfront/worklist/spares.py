"""How many units will fail within the horizon, and how many spares the list will use."""

from typing import Any

import numpy as np

from rulfront.policy.comparison import Follow
from rulfront.worklist.actions import ACTIONS, followed
from rulfront.worklist.due import wears_to_threshold
from rulfront.worklist.model.file import LoadedModel
from rulfront.worklist.outlook import Outlook

_DRAWS = 4000
# All chances err together, as they rest on the same past failures: their log-odds by this over the root of that count.
_SHARED_ERROR = 1.0


def chance_of_spare(
    model: LoadedModel, outlook: Outlook, chance: np.ndarray, action: np.ndarray, wait: np.ndarray, horizon: float
) -> np.ndarray:
    """That a unit fails within the horizon, or is replaced in it under the policy."""
    card = model.card
    if wears_to_threshold(model) and card.policy:
        chance = np.maximum(chance, outlook.chance(min(horizon + life_given_up(model), 0.99 * card.cap)))
    elif followed(model) == Follow.MODEL and card.policy:
        # Where failures are rare, most of the units that the rule will mark look like any other today.
        newly_marked = card.policy.get("false_pull_rate", 0) * max(horizon - card.lead_time, 0)
        chance = 1 - (1 - chance) * np.exp(-newly_marked)
    certain = (action == ACTIONS.index("replace")) | ((followed(model) == Follow.FIXED_AGE) & (wait <= horizon))
    return np.where(certain, 1.0, chance)


def life_given_up(model: LoadedModel) -> float:
    """How long before it would fail a unit is replaced, under a rule for wear-out."""
    card = model.card
    if not (wears_to_threshold(model) and card.policy):
        return 0.0
    return float(max(card.policy["threshold"] - card.lead_time - max(card.usual_step, card.every) / 2, 0))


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
        found[name] = [expected, low, high]
    return found


def count_range(chances: np.ndarray, past_failures: int, level: float) -> list[float]:
    rng, chances = np.random.default_rng(0), chances.clip(1e-12, 1 - 1e-12)
    # Units with nearly the same chance are drawn together.
    _, group, units = np.unique(np.round(_log_odds(chances), 1), return_inverse=True, return_counts=True)
    odds = _log_odds(np.bincount(group, chances) / units)
    error = _SHARED_ERROR / np.sqrt(max(past_failures, 1)) * rng.normal(size=(_DRAWS, 1))
    totals = rng.binomial(units, 1 / (1 + np.exp(-odds - error))).sum(axis=1)
    return [float(chances.sum()), *_narrowest(np.sort(totals), level)]


def _log_odds(chances: np.ndarray) -> np.ndarray:
    return np.log(chances / (1 - chances))


def _narrowest(ordered: np.ndarray, level: float) -> list[int]:
    """Whole numbers that span this share of the draws. With equal tails, a small count's range would span far more."""
    spanned = int(np.ceil(level * len(ordered)))
    lows, highs = ordered[: len(ordered) - spanned + 1], ordered[spanned - 1 :]
    narrowest = np.flatnonzero(highs - lows == (highs - lows).min())
    middle = narrowest[len(narrowest) // 2]
    return [int(lows[middle]), int(highs[middle])]
