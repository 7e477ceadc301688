"""Ask for a model, and put one in use."""

from dataclasses import asdict

from django.db import transaction

from rulfront.errors import InputError
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.models import UNFINISHED, Adoption, Audit, Fleet, TaskKind, TrainedModel
from rulfront.server.runtime import work
from rulfront.server.training import model_files

_TERMS = ("name", "failure_cost", "replacement_cost", "currency", "lead_time", "every", "time_unit", "rule")


def obstacle(fleet: Fleet) -> str:
    """Why no training can start, if there is a reason."""
    audit = Audit.objects.filter(fleet=fleet).first()
    if audit is None:
        return "Upload the fleet's tables first."
    if audit.found.get("lacks_failures"):
        return "A model needs failures to learn from. Once there are some, upload their log."
    if "error" in audit.found:
        return "The tables cannot be used as they are read now."
    return "" if fleet.time_unit else "Enter the costs and the lead time first."


@transaction.atomic
def ask_to_train(
    fleet: Fleet, who: str, *, thorough: bool = False, replay_from: str = "", methods: list[str] | None = None
) -> TrainedModel:
    """By default it tries the methods that need no network, and if `thorough` all that the command would."""
    fleet = fleet.locked()
    if reason := obstacle(fleet):
        raise InputError(f"{reason} That is done under Set-up.")
    if fleet.work_set.filter(errand=TaskKind.TRAIN, status__in=UNFINISHED).exists():
        raise InputError("A model is already being trained for this fleet. Wait for it, or cancel it.")
    asked = {name: getattr(fleet, name) for name in _TERMS}
    asked |= {
        "holdings": asdict(Snapshot.of(fleet)),
        "thorough": thorough,
        "replay_from": replay_from,
        "methods": methods,
    }
    model = fleet.models.create(asked=asked, made_by=who)
    work.ask(fleet, TaskKind.TRAIN, model)
    return model


@transaction.atomic
def put_in_use(model: TrainedModel, who: str, *, despite_the_evidence: bool = False) -> None:
    fleet = model.fleet.locked()
    if not model.verdict:
        raise InputError("This model's training has not finished.")
    if not (model.is_shown_to_pay or despite_the_evidence):
        raise InputError(f"The verdict is “{model.get_verdict_display()}”. Tick the box to use the model all the same.")
    if fleet.in_use_id and _counts_time_by(model.id) != _counts_time_by(fleet.in_use_id):
        raise InputError("This model counts time in another way than the fleet's jobs do. Give it a fleet of its own.")
    fleet.in_use = model
    fleet.save(update_fields=["in_use"])
    Adoption.objects.create(model=model, made_by=who)
    work.ask(fleet, TaskKind.FORECAST)


def _counts_time_by(number: int) -> tuple[str, bool]:
    findings = model_files.findings_of(number)
    return "dates" if findings["clock"]["dated"] else findings["time"], findings["clock"]["zoned"]
