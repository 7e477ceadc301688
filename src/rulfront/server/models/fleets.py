"""Fleets and their tables."""

import uuid
from typing import Any, ClassVar

from django.db import models
from django.db.models import Q
from django.utils import timezone


class Schedule(models.TextChoices):
    OFF = "off"
    HOURLY: Any = "hourly", "Every hour"
    DAILY: Any = "daily", "Every day"
    WEEKLY: Any = "weekly", "Every week"


class Fleet(models.Model):
    """`roles` are the columns' roles as people chose them, and `options` all that the library is told of the tables."""

    name = models.CharField(max_length=100, unique=True)
    # The name under which the administrator's file had its source when it was renamed.
    source_name = models.CharField(max_length=100, blank=True)
    # For each kind of log: the time of the earliest entry that its source gave last time.
    source_starts = models.JSONField(default=dict)
    simulated = models.BooleanField(default=False)
    roles = models.JSONField(default=dict)
    options = models.JSONField(default=dict)
    failure_cost = models.FloatField(null=True)
    replacement_cost = models.FloatField(null=True)
    currency = models.CharField(max_length=12, blank=True)
    # These two are in `time_unit`, which is fixed once they are given.
    lead_time = models.FloatField(default=0)
    every = models.FloatField(default=0)
    time_unit = models.TextField(blank=True)
    rule = models.CharField(max_length=300, blank=True)
    # Whether lists are always made as of today, and not only once the feed has stopped.
    live = models.BooleanField(default=False)
    capacity = models.PositiveIntegerField(null=True)
    in_use = models.ForeignKey("TrainedModel", models.PROTECT, null=True, related_name="+")
    schedule = models.CharField(max_length=10, choices=Schedule, default=Schedule.OFF)
    weekday = models.IntegerField(default=0)
    hour = models.IntegerField(default=6)
    next_run = models.DateTimeField(null=True)
    # Drawn anew with each change to its list, events or jobs. A count would repeat after a rollback.
    revision = models.CharField(max_length=32, blank=True)

    class Meta:
        ordering = ("name",)

    def audited(self) -> dict[str, Any]:
        """What the last audit found, if there was one."""
        return Audit.objects.filter(fleet=self).values_list("found", flat=True).first() or {}

    def locked(self) -> Any:
        """The fleet as it is now. Until the transaction ends, nobody else can change its data, jobs or model."""
        return Fleet.objects.select_for_update().get(pk=self.pk)

    def revise(self) -> None:
        self.revision = uuid.uuid4().hex
        self.save(update_fields=["revision"])

    def counted_batches(self) -> Any:
        return self.batch_set.filter(withdrawn_at=None, held="")


class Audit(models.Model):
    """The last reading of the set-up's tables, with `stamp` saying of which data and options."""

    fleet = models.OneToOneField(Fleet, models.CASCADE)
    stamp = models.TextField()
    found = models.JSONField()


class Survey(models.Model):
    """What the tables show with no model: the `alerts` of `rulfront watch`, or the page of `rulfront life`."""

    fleet = models.OneToOneField(Fleet, models.CASCADE)
    alerts = models.JSONField(null=True)
    life_page = models.TextField(blank=True)
    made_at = models.DateTimeField(default=timezone.now)


class Holds(models.TextChoices):
    READINGS = "readings"
    FAILURES = "failures"
    REPLACEMENTS = "replacements"
    EVENTS: Any = "events", "Work orders"
    ASSETS = "assets"
    ALARMS = "alarms"


class Entry(models.Model):
    """Something that was sent or typed. It is never changed or deleted, but can be withdrawn."""

    fleet = models.ForeignKey(Fleet, models.CASCADE)
    made_by = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)
    withdrawn_by = models.TextField(blank=True)
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True
        ordering = ("id",)

    def withdraw(self, who: str) -> None:
        self.withdrawn_by = who
        self.withdrawn_at = timezone.now()
        self.save()


class Batch(Entry):
    """`digest` is of the cells as they came, and `file` is the hash and the name of their Parquet file."""

    holds = models.CharField(max_length=12, choices=Holds)
    name = models.TextField()
    digest = models.CharField(max_length=64)
    file = models.CharField(max_length=64)
    rows = models.IntegerField()
    # The moment of its earliest reading, where a model could say.
    first = models.FloatField(null=True)
    # What its cells prove.
    day_first = models.BooleanField(null=True)
    decimal = models.CharField(max_length=1, blank=True)
    notices = models.JSONField(default=list)
    # What it would change, if that is so much that it does not count until someone accepts it.
    held = models.TextField(blank=True)

    class Meta(Entry.Meta):
        constraints: ClassVar = [
            models.UniqueConstraint(
                fields=["fleet", "holds", "digest"], condition=Q(withdrawn_at=None), name="sent_once"
            )
        ]
