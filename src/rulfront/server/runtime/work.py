"""Ask for work, watch it and cancel it. Training has a lane of its own, so that lists are made while it runs."""

import logging
from collections.abc import Callable
from importlib import import_module
from typing import TypeAlias

from django.db import transaction
from django.db.models import F
from django_tasks import task
from django_tasks_db.models import DBTaskResult

from rulfront.errors import InputError
from rulfront.server.models import UNFINISHED, Fleet, Status, TaskKind, TrainedModel, Work
from rulfront.server.web.wording import reworded

LISTS, TRAINING = "lists", "training"
# Work that has been cut off this often may itself be the cause, by want of memory say.
_MOST_STARTS = 3
_KEPT = 200
# Imported only when needed, as the web server should load no torch.
_DOERS = {
    TaskKind.CHECK: ("data.audit", "check"),
    TaskKind.FORECAST: ("lists.forecasting", "forecast"),
    TaskKind.COLLECT: ("data.collection", "collect"),
    TaskKind.TRAIN: ("training.task", "train"),
    TaskKind.TEST_MESSAGE: ("jobs.notifications", "send_test"),
}
# It takes what is being done, and the share of all that is finished.
StatusCallback: TypeAlias = Callable[[str, float], None]


def lane_of(errand: str) -> str:
    return TRAINING if errand == TaskKind.TRAIN else LISTS


@transaction.atomic
def ask(fleet: Fleet, errand: str, model: TrainedModel | None = None) -> Work:
    """The same work is not queued twice. The lock keeps a waiting one from starting before the caller commits."""
    waiting = fleet.work_set.select_for_update().filter(errand=errand, model=model, status=Status.WAITING).first()
    if waiting:
        return waiting
    asked = fleet.work_set.create(errand=errand, model=model)
    perform.using(queue_name=lane_of(errand)).enqueue(asked.id)
    return asked


def ask_after_change(fleet: Fleet) -> None:
    if fleet.in_use_id:
        ask(fleet, TaskKind.FORECAST)
    if not fleet.in_use_id or fleet.audited().get("life_table"):
        ask(fleet, TaskKind.CHECK)


def cancel(asked: Work) -> None:
    """A worker that is at it sees this, and ends its process."""
    Work.objects.filter(pk=asked.pk, status__in=UNFINISHED).update(status=Status.CANCELLED, text="")


@task(queue_name=LISTS)
def perform(number: int) -> None:
    if not Work.objects.filter(pk=number, status=Status.WAITING).update(status=Status.RUNNING, starts=F("starts") + 1):
        return
    asked, running = Work.objects.get(pk=number), Work.objects.filter(pk=number, status=Status.RUNNING)
    module, function = _DOERS[TaskKind(asked.errand)]

    def tell(text: str, share: float) -> None:
        running.update(text=text, share=share)

    try:
        getattr(import_module(f"rulfront.server.{module}"), function)(asked, tell)
    except InputError as error:
        running.update(status=Status.FAILED, text=reworded(error))
    except Exception as error:
        logging.getLogger(__name__).exception("%s failed.", asked.get_errand_display())
        text = f"rulfront met a fault of its own ({type(error).__name__}). The server's log has the details."
        running.update(status=Status.FAILED, text=text)
    else:
        running.update(status=Status.FINISHED, text="")
    old = asked.fleet.work_set.filter(model=None).exclude(status__in=UNFINISHED).order_by("-id")[_KEPT:]
    Work.objects.filter(pk__in=list(old.values_list("id", flat=True))).delete()


@transaction.atomic
def recover(lane: str) -> None:
    """Before a lane's one worker starts: whatever was running there was cut off, and is resumed or marked failed."""
    DBTaskResult.objects.filter(queue_name=lane).delete()
    for asked in Work.objects.select_for_update().filter(status__in=UNFINISHED):
        if lane_of(asked.errand) != lane:
            continue
        if asked.starts >= _MOST_STARTS:
            asked.status, asked.text = Status.FAILED, f"It was cut off {asked.starts} times. Is there enough memory?"
        else:
            asked.status = Status.WAITING
            perform.using(queue_name=lane).enqueue(asked.id)
        asked.save()
