"""Work for the workers, messages to channels, and what has gone wrong."""

from typing import Any, ClassVar

from django.db import models
from django.utils import timezone

from rulfront.server.models.fleets import Fleet
from rulfront.server.models.jobs import Job
from rulfront.server.models.lists import TrainedModel


class Subscription(models.Model):
    """A fleet's jobs go to the addresses of this name in the administrator's file.

    Those up to the number `told_of` are no news, unless their advice has risen `since`.
    """

    fleet = models.ForeignKey(Fleet, models.CASCADE)
    channel = models.TextField()
    told_of = models.BigIntegerField()
    since = models.DateTimeField(default=timezone.now)


class Delivery(models.Model):
    """An address, by its hash, was told of a job, and `to_replace` says with which advice."""

    job = models.ForeignKey(Job, models.CASCADE)
    address = models.CharField(max_length=64)
    to_replace = models.BooleanField()
    made_at = models.DateTimeField(default=timezone.now)


class TaskKind(models.TextChoices):
    CHECK: Any = "check", "Reading the tables"
    FORECAST: Any = "forecast", "Making the work list"
    COLLECT: Any = "collect", "Collecting new data"
    TRAIN: Any = "train", "Making a model"
    NOTIFY: Any = "notify", "Announcing jobs"
    TEST_MESSAGE: Any = "message", "Sending a test message"
    UPKEEP: Any = "upkeep", "Checking the stored data"


class Status(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.WAITING, Status.RUNNING)


class Work(models.Model):
    """Something for a worker to do. These rows are the queue, and what people see of it."""

    fleet = models.ForeignKey(Fleet, models.CASCADE)
    errand = models.CharField(max_length=10, choices=TaskKind)
    model = models.ForeignKey(TrainedModel, models.CASCADE, null=True)
    status = models.CharField(max_length=10, choices=Status, default=Status.WAITING)
    # What it is doing, or why it failed.
    text = models.TextField(blank=True)
    share = models.FloatField(null=True)
    starts = models.IntegerField(default=0)
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)
        indexes: ClassVar = [models.Index(fields=["fleet", "status"])]


class TroubleKind(models.TextChoices):
    """Each label heads its banner, and stands in /healthz."""

    LIST: Any = "list", "The work list could not be made"
    DAMAGE: Any = "damage", "Stored data is damaged"
    LOST_LIST: Any = "lost list", "A past list is lost"
    INBOX: Any = "inbox", "A file in the inbox was refused"
    SOURCE: Any = "source", "A source could not be read"
    CHANNEL: Any = "channel", "A message could not be sent"
    COSTS: Any = "costs", "New costs are not in use"
    WORK: Any = "work", "Some work failed"


class Trouble(models.Model):
    """It stands until its cause is gone. `subject` tells those of a kind apart."""

    fleet = models.ForeignKey(Fleet, models.CASCADE)
    kind = models.CharField(max_length=10, choices=TroubleKind)
    subject = models.TextField(blank=True)
    text = models.TextField()
    since = models.DateTimeField(default=timezone.now)
    last_seen = models.DateTimeField(default=timezone.now)
    is_dismissed = models.BooleanField(default=False)

    class Meta:
        ordering = ("id",)

    @property
    def is_grave(self) -> bool:
        """Then the list cannot be trusted, and nobody can dismiss it."""
        return self.kind in (TroubleKind.LIST, TroubleKind.DAMAGE)
