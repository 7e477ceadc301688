"""Ask for work, do it and cancel it.

Lists are made one at a time, and so are models, in a lane of their own. Work that waits for another machine runs
beside the lists, so that a slow source or channel holds up nothing else.
"""

import logging
from collections.abc import Callable
from importlib import import_module
from typing import TypeAlias

from django.db import transaction
from django.db.models import F

from rulfront.errors import InputError
from rulfront.server.models import UNFINISHED, Fleet, Status, TaskKind, TrainedModel, TroubleKind, Work
from rulfront.server.runtime import disk, troubles
from rulfront.server.web.wording import reworded

LISTS, TRAINING = "lists", "training"
IN_TURN = {LISTS: (TaskKind.FORECAST, TaskKind.CHECK, TaskKind.UPKEEP), TRAINING: (TaskKind.TRAIN,)}
BESIDE = {LISTS: (TaskKind.COLLECT, TaskKind.NOTIFY, TaskKind.TEST_MESSAGE), TRAINING: ()}
# While any of these is unfinished, the list may be about to change.
ON_THE_LIST = (TaskKind.COLLECT, TaskKind.CHECK, TaskKind.FORECAST)
# Work that has been cut off this often may itself be the cause, by want of memory say.
MOST_STARTS = 3
_KEPT = 20
# Imported only when needed, as the web server should load no torch.
_DOERS = {
    TaskKind.CHECK: ("data.audit", "check"),
    TaskKind.FORECAST: ("lists.forecasting", "forecast"),
    TaskKind.COLLECT: ("data.collection", "collect"),
    TaskKind.TRAIN: ("training.task", "train"),
    TaskKind.NOTIFY: ("jobs.notifications", "notify"),
    TaskKind.TEST_MESSAGE: ("jobs.notifications", "send_test"),
    TaskKind.UPKEEP: ("runtime.upkeep", "keep_up"),
}
# It takes what is being done, and the share of all that is finished.
StatusCallback: TypeAlias = Callable[[str, float], None]


@transaction.atomic
def ask(fleet: Fleet, errand: str, model: TrainedModel | None = None) -> Work:
    """The same work is not queued twice. The lock keeps a waiting one from starting before the caller commits."""
    waiting = fleet.work_set.select_for_update().filter(errand=errand, model=model, status=Status.WAITING).first()
    return waiting or fleet.work_set.create(errand=errand, model=model)


def ask_after_change(fleet: Fleet) -> None:
    if fleet.in_use_id:
        ask(fleet, TaskKind.FORECAST)
    if not fleet.in_use_id or fleet.audited().get("life_table"):
        ask(fleet, TaskKind.CHECK)


def cancel(asked: Work) -> bool:
    """Whether it was still unfinished. Work that runs in turn is cut off, and the rest stops at its next step."""
    if asked.errand == TaskKind.FORECAST:
        raise InputError("The work list must follow the data and the model, so making it cannot be cancelled.")
    return bool(Work.objects.filter(pk=asked.pk, status__in=UNFINISHED).update(status=Status.CANCELLED, text=""))


def ready(errands: tuple[str, ...]) -> list[Work]:
    """What can start now. A list waits for its fleet's collection, as half of that could mislead it."""
    unfinished = list(Work.objects.filter(status__in=UNFINISHED))
    running = {(one.fleet_id, one.errand) for one in unfinished if one.status == Status.RUNNING}
    collecting = {one.fleet_id for one in unfinished if one.errand == TaskKind.COLLECT}

    def is_ready(one: Work) -> bool:
        if one.errand == TaskKind.COLLECT and (one.fleet_id, TaskKind.FORECAST) in running:
            return False
        is_early = one.errand in (TaskKind.FORECAST, TaskKind.CHECK) and one.fleet_id in collecting
        return one.status == Status.WAITING and (one.fleet_id, one.errand) not in running and not is_early

    found = [one for one in unfinished if one.errand in errands and is_ready(one)]
    return [] if found and disk.is_low() else found


def start(asked: Work) -> bool:
    """Whether it was still waiting, and is now the caller's to perform."""
    waiting = Work.objects.filter(pk=asked.pk, status=Status.WAITING)
    return bool(waiting.update(status=Status.RUNNING, starts=F("starts") + 1))


def perform(number: int) -> None:
    asked, running = Work.objects.get(pk=number), Work.objects.filter(pk=number, status=Status.RUNNING)
    module, function = _DOERS[TaskKind(asked.errand)]

    def tell(text: str, share: float) -> None:
        if not running.update(text=text, share=share):
            raise InputError("It was cancelled.")

    try:
        getattr(import_module(f"rulfront.server.{module}"), function)(asked, tell)
    except Exception as error:
        if disk.is_the_cause(error) and disk.is_low():
            running.update(status=Status.WAITING, starts=0, text="", share=None)
        else:
            _end(asked, _why(asked, error))
    else:
        _end(asked)
    old = asked.fleet.work_set.filter(model=None, errand=asked.errand).exclude(status__in=UNFINISHED).order_by("-id")
    Work.objects.filter(pk__in=list(old[_KEPT:].values_list("id", flat=True))).delete()


def perform_all(fleet: Fleet) -> None:
    """Here and now, where no worker runs."""
    while found := [one for one in ready(tuple(TaskKind)) if one.fleet_id == fleet.id]:
        if start(found[0]):
            perform(found[0].id)


@transaction.atomic
def recover(lane: str) -> None:
    """Before a lane's one worker starts: whatever was running there was cut off, and is resumed or marked failed."""
    for asked in Work.objects.select_for_update().filter(
        status=Status.RUNNING, errand__in=IN_TURN[lane] + BESIDE[lane]
    ):
        if asked.starts >= MOST_STARTS:
            _end(asked, f"It was cut off {asked.starts} times. Is there enough memory?")
        else:
            Work.objects.filter(pk=asked.pk).update(status=Status.WAITING)


def _why(asked: Work, error: Exception) -> str:
    if disk.is_the_cause(error):
        return disk.FULL
    if isinstance(error, InputError):
        return reworded(error)
    logging.getLogger(__name__).exception("%s failed.", asked.get_errand_display())
    return f"rulfront met a fault of its own ({type(error).__name__}). The server's log has the details."


@transaction.atomic
def _end(asked: Work, failure: str = "") -> None:
    status = Status.FAILED if failure else Status.FINISHED
    if not Work.objects.filter(pk=asked.pk, status=Status.RUNNING).update(status=status, text=failure):
        return
    kind = TroubleKind.LIST if asked.errand == TaskKind.FORECAST else TroubleKind.WORK
    if not failure:
        troubles.clear(asked.fleet, kind, asked.errand)
    elif kind == TroubleKind.LIST:
        troubles.raise_one(asked.fleet, kind, asked.errand, failure)
    else:
        troubles.raise_one(asked.fleet, kind, asked.errand, f"{asked.get_errand_display()}: {failure}")
