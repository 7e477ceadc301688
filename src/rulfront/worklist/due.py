"""By when each replacement should be made, and by when it must be ordered for that."""

import numpy as np

from rulfront.ingest.layout import Layout
from rulfront.policy.comparison import Follow
from rulfront.worklist.actions import ACTIONS, Forecasts, age_limit, followed
from rulfront.worklist.model.file import LoadedModel


def time_to_due(model: LoadedModel, steps: Forecasts, action: np.ndarray, in_sight: np.ndarray) -> np.ndarray:
    """For each step; NaN where no replacement is in view. `in_sight` marks the forecasts that are short of the cap."""
    card, follow, policy = model.card, followed(model), model.card.policy or {}
    wait = np.where(in_sight & (steps.low < card.cap), steps.low, np.nan)
    if follow == Follow.RUN_TO_FAILURE:
        wait = np.full(len(wait), np.nan)
    elif follow == Follow.FIXED_AGE:
        by_age = (policy["fixed_age"] - steps.age) / steps.pace
        wait = np.where(steps.age_known, by_age, np.fmin(wait, by_age))
    elif follow == Follow.MODEL:
        median = steps.curves.quantile(0.5)
        by_wear = np.where(median < 0.999 * card.cap, median - max(policy["threshold"] - card.lead_time, 0), np.inf)
        wait = np.nan_to_num(np.minimum(by_wear, (age_limit(model) - steps.age) / steps.pace), posinf=np.nan)
    # What is not to be ordered now can wait for the next list. What is, is due when it arrives, if it lasts so long.
    wait = np.maximum(wait, card.lead_time + card.every)
    wait = np.where(action == ACTIONS.index("replace"), np.minimum(card.lead_time, steps.rul), wait)
    return np.where(steps.has_failed, np.nan, wait)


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
