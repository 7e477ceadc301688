"""Ask for a model, and put one in use."""

from dataclasses import asdict

from django.db import transaction

from rulfront.errors import InputError
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.models import UNFINISHED, Adoption, Audit, Fleet, TaskKind, TrainedModel, TroubleKind
from rulfront.server.runtime import troubles, work
from rulfront.server.training import model_files

# What a rule is set by. A model can be given others without being trained again.
COSTS = ("failure_cost", "replacement_cost", "currency", "lead_time", "every")
_TERMS = ("name", *COSTS, "time_unit", "rule")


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
def ask_to_reprice(fleet: Fleet, who: str) -> TrainedModel | None:
    """A model from the study of the one in use, with its rule set for the fleet's costs. None if it has those."""
    fleet = fleet.locked()
    costs = {name: getattr(fleet, name) for name in COSTS}
    for unfinished in fleet.work_set.filter(errand=TaskKind.TRAIN, status__in=UNFINISHED):
        if "study_of" in unfinished.model.asked:
            if costs.items() <= unfinished.model.asked.items():
                return unfinished.model
            work.cancel(unfinished)
    if fleet.in_use is None or costs.items() <= fleet.in_use.asked.items():
        return None
    model = fleet.models.create(asked=fleet.in_use.asked | costs | {"study_of": fleet.in_use_id}, made_by=who)
    work.ask(fleet, TaskKind.TRAIN, model)
    return model


@transaction.atomic
def take_over(model: TrainedModel) -> None:
    """A repriced model follows the one that it came from, unless its verdict is one that nobody has accepted."""
    fleet = model.fleet.locked()
    if fleet.in_use_id != model.asked["study_of"]:
        return
    if model.is_shown_to_pay or model.verdict == fleet.in_use.verdict:
        put_in_use(model, model.made_by, despite_the_evidence=True)
    else:
        text = (
            f"At the new costs the verdict is “{model.get_verdict_display()}”, so the list still goes by the old ones. "
            f"Read model {model.id}, under Models, and put it in use if you agree."
        )
        troubles.raise_one(fleet, TroubleKind.COSTS, "", text)


@transaction.atomic
def put_in_use(model: TrainedModel, who: str, *, despite_the_evidence: bool = False) -> None:
    fleet = model.fleet.locked()
    if not model.verdict:
        raise InputError("This model's training has not finished.")
    if not (model.is_shown_to_pay or despite_the_evidence):
        raise InputError(f"The verdict is “{model.get_verdict_display()}”. Tick the box to use the model all the same.")
    if not model_files.is_whole(model.id):
        raise model_files.DamagedModel(model.id)
    if (
        fleet.in_use_id
        and model_files.is_whole(fleet.in_use_id)
        and _counts_time_by(model.id) != _counts_time_by(fleet.in_use_id)
    ):
        raise InputError("This model counts time in another way than the fleet's jobs do. Give it a fleet of its own.")
    fleet.in_use = model
    fleet.save(update_fields=["in_use"])
    Adoption.objects.create(model=model, made_by=who)
    troubles.clear(fleet, TroubleKind.COSTS, "")
    work.ask(fleet, TaskKind.FORECAST)


def _counts_time_by(number: int) -> tuple[str, bool]:
    findings = model_files.findings_of(number)
    return "dates" if findings["clock"]["dated"] else findings["time"], findings["clock"]["zoned"]
