"""The steps from an empty fleet to its first work list, and which of them comes next."""

from typing import Any, NamedTuple

from rulfront.server.models import UNFINISHED, Fleet, Holds, TaskKind
from rulfront.server.web.rendering import url


class Step(NamedTuple):
    title: str
    is_done: bool
    advice: str
    address: str


def steps_of(fleet: Fleet, found: dict[str, Any]) -> list[Step]:
    """`found` is what the last audit found."""
    set_up, models = url("set-up", fleet.id), url("models", fleet.id)
    has_readings = fleet.counted_batches().filter(holds=Holds.READINGS).exists()
    codes = {question["code"] for question in found.get("asked", [])}
    is_read = has_readings and bool(found)
    trained = fleet.models.exclude(verdict="").order_by("id").last()
    is_training = fleet.work_set.filter(errand=TaskKind.TRAIN, status__in=UNFINISHED).exists()
    return [
        Step("Readings", has_readings, "Upload the readings, or a life table.", f"{set_up}#tables"),
        Step(
            "How lives ended",
            is_read and "which-failed" not in codes and not found.get("lacks_failures"),
            "Upload a log of failures or of work orders. If a column of the readings says which units failed, or a "
            "limit does, say so under step 3 below. Until then, readings give alerts.",
            f"{set_up}#tables",
        ),
        Step("Questions", is_read and "error" not in found, "Answer what the tables leave open.", f"{set_up}#columns"),
        Step("Costs", bool(fleet.time_unit), "Enter the costs and the lead time.", f"{set_up}#costs"),
        Step("Train", trained is not None, "A model is being trained." if is_training else "Train a model.", models),
        Step(
            "Work list",
            fleet.in_use_id is not None,
            "Read the model's verdict, and put it in use.",
            url("model", fleet.id, trained.id) if trained else models,
        ),
    ]
