"""The jobs that save most, where only so many can be done."""

import numpy as np
import pandas as pd

from rulfront.ingest.ids import matched
from rulfront.ingest.logs.assets import Assets, mean_costs
from rulfront.ingest.names import COSTS
from rulfront.notices import Notice, notice
from rulfront.policy.comparison import Follow
from rulfront.worklist.model.file import Card


def best_jobs(frame: pd.DataFrame, count: int, card: Card, assets: Assets) -> tuple[pd.DataFrame, list[Notice]]:
    """A job saves the cost of a failure times its chance within the horizon, less the cost of the replacement."""
    running = frame[frame["action"] != "failed"]
    # A quiet unit needs a look before it needs a job.
    known = running[~running["quiet"] | (running["action"] == "replace")]
    usual = (card.policy["failure_cost"], card.policy["replacement_cost"]) if card.policy else mean_costs(assets)
    if usual is None:
        jobs = known.assign(saving=np.nan).sort_values("p_fail", ascending=False, kind="stable").head(count)
        found = [notice("jobs-without-costs")]
    else:
        failure, replacement = (
            _own_costs(known["unit"], assets.get(name, {}), cost) for name, cost in zip(COSTS, usual, strict=True)
        )
        jobs = known.assign(saving=known["p_fail"] * failure - replacement)
        jobs = jobs.sort_values("saving", ascending=False, kind="stable").head(count)
        paying = int((jobs["saving"] > 0).sum())
        found = [notice("jobs-that-do-not-pay", paying=paying, jobs=len(jobs))] if paying < len(jobs) else []
        if card.policy and card.policy.get("follow", Follow.MODEL) != Follow.MODEL:
            found.append(notice("jobs-unproven"))
    left = running.drop(jobs.index)
    for code, units in (
        ("jobs-left-over", left[left["action"] == "replace"]),
        ("quiet-left-over", left[left["quiet"]]),
    ):
        if len(units):
            names = (units["unit"] + ("/" + units["component"]).where(units["component"] != "", "")).tolist()
            found.append(notice(code, count=len(units), units=names))
    return jobs.reset_index(drop=True), found


def _own_costs(units: pd.Series, costs: dict[str, float | str], usual: float) -> np.ndarray:
    listed = matched(units, costs)
    return np.array([costs.get(listed[unit], usual) for unit in units], float)
