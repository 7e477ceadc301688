from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rulfront.cli.options import Json
from rulfront.cli.output import say, say_json, warn
from rulfront.phrases import listing, number

if TYPE_CHECKING:
    from rulfront.analysis.placing import Placement


def place(
    source: Annotated[str | None, Argument(help="A study, or a results or predictions table.")] = None,
    rmse: Annotated[float | None, Option(help="The model's RMSE, in place of a source.")] = None,
    nasa: Annotated[float | None, Option(help="The model's NASA score, in place of a source.")] = None,
    against: Annotated[str, Option(metavar="REFERENCE", help="book, measured, published, or any source.")] = "book",
    dataset: Annotated[str | None, Option(help="The data set, where there are several.")] = None,
    method: Annotated[str | None, Option(help="The source's method to place, where there are several.")] = None,
    cap: Annotated[str | None, Option(metavar="N|none", help="The cap on the model's labels.")] = None,
    inputs: Annotated[
        str | None, Option(metavar="A,B", help="What the model sees: window, history, age. It then meets its equals.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Place a model among reference results."""
    from rulfront.analysis import placing

    placed = placing.place(
        source, rmse=rmse, nasa=nasa, against=against, dataset=dataset, method=method, cap=cap, inputs=inputs or ()
    )
    if as_json:
        say_json(asdict(placed))
    else:
        say(
            *_on_the_front(placed, against),
            *(
                [f"Placed among those that see no more: {listing(placed.among, 200)}."]
                if inputs and placed.among
                else []
            ),
            *(
                f"{name} has no NASA score. Its RMSE of {number(value)} is "
                f"{'lower' if value < placed.rmse else 'no lower'} than yours."
                for name, value in placed.rmse_only.items()
            ),
            *(f"Standing of {name}: {text}." for name, text in placed.standing.items()),
            "These are point estimates. For evidence, give both models' predictions to `rulfront front`.",
        )
    warn(placed.warnings)


def _on_the_front(placed: "Placement", against: str) -> list[str]:
    if placed.on_front is None or placed.nasa is None:
        return [f"RMSE {number(placed.rmse)}. None of these figures has a NASA score, so there is no front."]
    weights = "RMSE weights {:.3f} to {:.3f}".format(*placed.rmse_weights) if placed.rmse_weights else "no weight"
    standing = (
        f"on the front of {against}, selected by {weights}" if placed.on_front else f"behind the front of {against}"
    )
    return [
        f"RMSE {number(placed.rmse)}, NASA score {number(placed.nasa)} (lower is better on both): {standing}.",
        f"Dominated by: {listing(placed.dominators, 200) or 'none'}.",
        f"Dominates: {listing(placed.dominated, 200) or 'none'}.",
    ]
