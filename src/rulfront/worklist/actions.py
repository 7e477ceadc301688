"""What to do about each unit. The actions follow the policy that was costed, whichever won."""

from dataclasses import dataclass

import numpy as np

from rulfront.metrics import Scale
from rulfront.policy.comparison import Follow
from rulfront.survival.history import History
from rulfront.worklist.model.file import Card, LoadedModel

ACTIONS = ("failed", "replace", "plan", "monitor", "keep running")
# Chances of failing within the horizon: that from which to plan, and the least that is worth watching.
_LIKELY, _WORTH_WATCHING = 0.1, 0.01
# A unit stands out if its chance is this many times that of the fleet.
_STANDS_OUT = 5
# With no policy, a unit is replaced only for a chance of failing before the next reading of at least this, and of this
# many times a healthy unit's: a wide interval alone is no reason.
_IMMINENT, _TIMES_HEALTHY = 0.025, 3


@dataclass(frozen=True)
class Forecasts:
    """For the steps of a work list. `crossed` is whether the policy's threshold has been reached so far."""

    age: np.ndarray
    history: np.ndarray
    rul: np.ndarray
    crossed: np.ndarray
    low: np.ndarray
    chance: np.ndarray
    has_failed: np.ndarray


def followed(model: LoadedModel) -> Follow | None:
    """Format 1 always followed the model's rule."""
    return None if model.card.policy is None else Follow(model.card.policy.get("follow", Follow.MODEL))


def crossing_threshold(model: LoadedModel) -> float:
    """The rule that was costed orders a replacement at the first RUL this low, so a unit cannot recover from it."""
    remembers = model.card.policy and followed(model) == Follow.MODEL and model.card.format > 1
    return float(model.card.policy["threshold"]) if model.card.policy and remembers else -np.inf


def actions(model: LoadedModel, steps: Forecasts, horizon: float) -> np.ndarray:
    """Each step's position in ACTIONS."""
    card, scale, follow = model.card, Scale(model.card.cap), followed(model)
    notice_needed = card.notice_needed
    plan = (steps.rul <= scale.critical) | (steps.chance >= _LIKELY)
    stands_out = standing_out(model, steps.chance, horizon)
    monitor = (steps.rul <= scale.degrading) | stands_out
    if card.policy is None:
        replace = _cannot_wait(model, steps, notice_needed)
    elif follow == Follow.MODEL:
        replace = steps.crossed | (steps.rul <= card.policy["threshold"])
    elif follow == Follow.FIXED_AGE:
        replace = is_of_age(card, steps.age)
        # An unknown age is at least the record's length. Beyond that, the forecast has to stand in for it.
        ageless = steps.history >= History.AGELESS_GLIMPSE
        replace |= ageless & _cannot_wait(model, steps, notice_needed)
        monitor |= ageless
        plan |= steps.age + horizon >= card.policy["fixed_age"]
    else:
        replace = plan = np.zeros(len(steps.rul), bool)
        monitor = stands_out
    return np.select([steps.has_failed, replace, plan, monitor], range(4), 4)


def standing_out(model: LoadedModel, chance: np.ndarray, horizon: float) -> np.ndarray:
    return chance >= max(_STANDS_OUT * model.calibration.usual_chance(horizon), _WORTH_WATCHING)


def is_of_age(card: Card, age: np.ndarray) -> np.ndarray:
    """Whether waiting for the next list would take a unit past the best fixed age, if there is one."""
    fixed_age = card.policy and card.policy.get("fixed_age")
    return age + card.notice_needed > (fixed_age or np.inf)


def _cannot_wait(model: LoadedModel, steps: Forecasts, notice_needed: float) -> np.ndarray:
    """Waiting for one more reading could leave less than the lead time."""
    could_fail = steps.low <= notice_needed
    if model.card.format == 1:
        return could_fail
    chance = model.calibration.failure_chance(steps.rul, steps.history, notice_needed)
    healthy = model.calibration.failure_chance(np.full(len(chance), model.card.cap), steps.history, notice_needed)
    return could_fail & (chance >= np.clip(_TIMES_HEALTHY * healthy, _IMMINENT, 0.5))
