"""By when each replacement should be made, and by when it must be ordered for that."""

import numpy as np

from rulfront.ingest.layout import Layout
from rulfront.policy.comparison import Follow
from rulfront.survival.history import History
from rulfront.worklist.actions import ACTIONS, Forecasts, followed
from rulfront.worklist.model.file import LoadedModel


def time_to_due(model: LoadedModel, steps: Forecasts, action: np.ndarray, in_sight: np.ndarray) -> np.ndarray:
    """For each step; NaN where no replacement is in view. `in_sight` marks the forecasts that are short of the cap."""
    card, follow, policy = model.card, followed(model), model.card.policy or {}
    wait = np.where(in_sight & (steps.low < card.cap), steps.low, np.nan)
    if follow == Follow.RUN_TO_FAILURE:
        wait = np.full(len(wait), np.nan)
    elif follow == Follow.FIXED_AGE:
        by_age = policy["fixed_age"] - steps.age
        wait = np.where(steps.history >= History.AGELESS_GLIMPSE, np.fmin(wait, by_age), by_age)
    elif wears_to_threshold(model):
        wait = np.where(in_sight, steps.rul - max(policy["threshold"] - card.lead_time, 0), np.nan)
    # What is not to be ordered now can wait for the next list. What is, is due when it arrives, if it lasts so long.
    wait = np.maximum(wait, card.lead_time + (card.every or card.usual_step))
    wait = np.where(action == ACTIONS.index("replace"), np.minimum(card.lead_time, steps.rul), wait)
    return np.where(steps.has_failed, np.nan, wait)


def wears_to_threshold(model: LoadedModel) -> bool:
    """Whether units can be expected to reach the model's threshold at the pace of the clock."""
    return followed(model) == Follow.MODEL and (model.card.policy or {}).get("basis", "long run") == "long run"


def due_columns(now: np.ndarray, wait: np.ndarray, lead_time: float, layout: Layout) -> dict[str, np.ndarray]:
    """`due` and `order_by` on the table's own clock. With dates, the wait to order is in whole days or hours."""
    if layout.date_unit is None:
        return {"due": now + wait, "order_by": now + wait - lead_time}
    grain = 1 / 7 if layout.date_unit == "weeks" else 1
    order_by = now + np.floor((wait - lead_time) / grain + 1e-9) * grain
    columns, dated = {}, np.isfinite(wait)
    for name, time in (("due", np.maximum(order_by + lead_time, now)), ("order_by", order_by)):
        columns[name] = np.full(len(now), None, object)
        columns[name][dated] = layout.shown_time(time[dated])
    return columns
