from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rulfront.cli.options import EarlyCost, Json, LateCost, Weight
from rulfront.cli.output import notice, say, say_grid, say_json, warn


def select(
    study: Annotated[Path, Argument(help="The study folder.")],
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    dataset: Annotated[str | None, Option(help="The data set, where the study has several.")] = None,
    method: Annotated[str | None, Option(help="Choose by name, such as gaba or survival:0.9.")] = None,
    rmse_weight: Weight = None,
    late_cost: LateCost = None,
    early_cost: EarlyCost = None,
    failure_cost: Annotated[float | None, Option(help="The whole cost of a failure.")] = None,
    replacement_cost: Annotated[float | None, Option(help="The cost of a planned replacement.")] = None,
    lead_time: Annotated[float, Option(help="The time from ordering a replacement to making it.")] = 0.0,
    every: Annotated[float, Option(help="The time between work lists. Default: one after each reading.")] = 0.0,
    as_json: Json = False,
) -> None:
    """Choose a model by the held-out units, calibrate it and save it."""
    from rulfront.analysis.policy_grid import policy_grid
    from rulfront.workflows import select

    model = select.select(
        study,
        output,
        dataset=dataset,
        method=method,
        rmse_weight=rmse_weight,
        late_cost=late_cost,
        early_cost=early_cost,
        failure_cost=failure_cost,
        replacement_cost=replacement_cost,
        lead_time=lead_time,
        every=every,
    )
    decision = model.to_dict()
    if as_json:
        say_json(decision)
    else:
        say(*decision["explanation"], "")
        if decision["policy"]:
            say_grid(policy_grid(decision["policy"]))
    warn(decision["warnings"])
    notice(f"Wrote {output}.")
