"""What each replacement policy costs, as rows of text."""

from typing import Any

from rulfront.analysis.grid import Grid
from rulfront.phrases import number, singular

_FOLLOWED = {"model": "this model's rule", "fixed age": "best fixed age", "run to failure": "run to failure"}
# The model is chosen anew for each group of units that judges it, so this row is not one model's.
_SHOWN_AS = {_FOLLOWED["model"]: "following the forecasts"}


def policy_grid(policy: dict[str, Any]) -> Grid:
    def cell(values: list[float], shown: Any = number) -> str:
        value, low, high = map(shown, values)
        return value if low == high else f"{value} ({low} to {high})"

    policies = dict(policy["policies"])
    if policy["fixed_age"] is None:
        del policies["best fixed age"]
    rows = [
        [
            _SHOWN_AS.get(name, name),
            cell(row["cost"], _cost),
            cell(row["failures"], "{:.1%}".format),
            cell(row["life_lost"], "{:,.1f}".format),
        ]
        for name, row in policies.items()
    ]
    note = (
        f"A failure costs {policy['failure_cost']:,g} and a planned replacement {policy['replacement_cost']:,g}, and "
        "the table is in that currency. In "
        "brackets are 95% intervals over units. For following the forecasts, each group of units is judged with the "
        "rule that the other units chose and, where the costs chose the model, with their choice of model, which "
        "may be another candidate."
    )
    note += (
        " No fixed age is shown to help." if policy["fixed_age"] is None else " The fixed age is judged with hindsight."
    )
    if policy.get("basis") == "period seen":
        note += " Failures and life thrown away count only what the records show, as a mean over all units."
    unit = policy.get("time_unit", "units of time")
    header = ["Policy", f"Cost per {singular(unit)} in service", "Lives that fail", f"Life thrown away, {unit}"]
    followed = _FOLLOWED[policy.get("follow", "model")]
    return Grid(header, rows, [name == followed for name in policies], note)


def _cost(value: float) -> str:
    return f"{value:.3g}" if value < 1 else number(value)
