"""What to do about each unit. Only the policy orders a replacement; the lesser actions go by the risk alone."""

from dataclasses import dataclass

import numpy as np

from rulfront.metrics import Scale
from rulfront.policy.comparison import Follow
from rulfront.policy.stopping import break_even_value
from rulfront.survival.curves import Curve
from rulfront.worklist.model.file import Card, LoadedModel

ACTIONS = ("failed", "replace", "plan", "inspect", "monitor", "keep running")
# A job is planned where the chance of failing within the horizon exceeds a sound unit's by this much.
_LIKELY = 0.1
# A unit stands out if at some horizon its chance is this many times the fleet's, and at least this.
_STANDS_OUT = 5
_WORTH_A_LOOK = 0.01
# With no policy, a unit is replaced only for a chance of failing before the next reading of at least this, and of this
# many times a sound unit's: a wide interval alone is no reason.
_IMMINENT = 0.025
_TIMES_SOUND = 3


@dataclass(frozen=True)
class Forecasts:
    """For the steps of a work list. `low` is the low end of the range, and `chance` is for the list's horizon.

    A step is `alarmed` if the plant's own rule has held since the last list.
    """

    age: np.ndarray
    age_known: np.ndarray
    curves: Curve
    low: np.ndarray
    chance: np.ndarray
    has_failed: np.ndarray
    alarmed: np.ndarray
    # The age that a unit gains in one unit of time.
    pace: np.ndarray | float = 1.0

    @property
    def rul(self) -> np.ndarray:
        return self.curves.rul


def followed(model: LoadedModel) -> Follow | None:
    """A policy that does not say follows the model."""
    return None if model.card.policy is None else Follow(model.card.policy.get("follow", Follow.MODEL))


def actions(model: LoadedModel, steps: Forecasts, horizon: float) -> np.ndarray:
    """Each step's position in ACTIONS."""
    card, scale, follow = model.card, Scale(model.card.cap), followed(model)
    cannot_wait = _cannot_wait(model, steps)
    stands_out = standing_out(model, steps.curves, horizon)
    is_critical = steps.rul <= scale.critical
    plan = cannot_wait | is_critical | (steps.chance >= model.calibration.sound_chance(horizon) + _LIKELY)
    monitor = steps.rul <= scale.degrading
    if follow is None:
        replace = cannot_wait
    elif follow == Follow.RUN_TO_FAILURE:
        replace = np.zeros(len(steps.rul), bool)
        plan &= stands_out | is_critical
        monitor = replace
    else:
        replace = steps.age + steps.pace * card.notice_needed > age_limit(model)
        plan |= steps.age + steps.pace * horizon >= age_limit(model)
    if follow == Follow.MODEL:
        replace |= _is_past_the_rule(card, steps)
    elif follow == Follow.FIXED_AGE:
        # An unknown age is at least the record's length. Beyond that, the forecast has to stand in for it.
        replace |= ~steps.age_known & cannot_wait
        monitor |= ~steps.age_known
    return np.select([steps.has_failed, replace, plan, stands_out, monitor], range(5), 5)


def standing_out(model: LoadedModel, curves: Curve, horizon: float) -> np.ndarray:
    """At any time up to the horizon, as a short warning is lost in the chance of a long time."""
    times = np.append(curves.horizons[curves.horizons < horizon], horizon)
    usual = 1 - model.calibration.usual.at(times)
    return (1 - curves.at(times) >= np.maximum(_STANDS_OUT * usual, _WORTH_A_LOOK)).any(axis=1)


def age_limit(model: LoadedModel) -> float:
    """The age at which the policy replaces a unit, whatever it reads."""
    policy = model.card.policy or {}
    return float(policy.get("fixed_age" if followed(model) == Follow.FIXED_AGE else "age_limit") or np.inf)


def is_of_age(card: Card, age: np.ndarray) -> np.ndarray:
    """Whether waiting for the next list would take a unit past the best fixed age, if there is one."""
    fixed_age = card.policy and card.policy.get("fixed_age")
    return age + card.notice_needed > (fixed_age or np.inf)


def _is_past_the_rule(card: Card, steps: Forecasts) -> np.ndarray:
    """A model that was saved with a threshold on the RUL, and no value of life, was costed by that threshold."""
    assert card.policy is not None
    if "life_value" not in card.policy:
        return steps.rul <= card.policy["threshold"]
    at_stake = card.policy["failure_cost"] - card.policy["replacement_cost"]
    by_risk = break_even_value(steps.curves, card.notice_needed, at_stake) > (card.policy["life_value"] or np.inf)
    return by_risk | (steps.alarmed & card.policy["heeds_alarm"])


def _cannot_wait(model: LoadedModel, steps: Forecasts) -> np.ndarray:
    """Waiting for one more list could leave less than the lead time."""
    notice_needed = model.card.notice_needed
    least = np.clip(_TIMES_SOUND * model.calibration.sound_chance(notice_needed), _IMMINENT, 0.5)
    return (steps.low <= notice_needed) & (1 - steps.curves.survival(notice_needed) >= least)
