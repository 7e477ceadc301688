"""Jobs, and the events and decisions from which their states follow."""

from typing import Any, ClassVar

from django.db import models
from django.db.models import Q
from django.utils import timezone

from rulfront.server.models.fleets import Entry, Fleet


class State(models.TextChoices):
    OPEN = "open"
    PLANNED = "planned"
    DONE = "done"
    DISMISSED = "dismissed"
    FAILED: Any = "failed", "Failed first"


STILL_OPEN = (State.OPEN, State.PLANNED)


class ClosedBy(models.TextChoices):
    DECISION = "decision"
    EVENT = "event"
    TABLES = "tables"
    #: It was opened by mistake, or another job speaks for its life.
    LIST = "list"


class Job(models.Model):
    """It is for the life that `began` then and had a reading at `read_at`."""

    fleet = models.ForeignKey(Fleet, models.CASCADE)
    unit = models.TextField()
    component = models.TextField(blank=True)
    began = models.FloatField()
    read_at = models.FloatField()
    opened_at = models.DateTimeField(default=timezone.now)

    # What the lists found. First, the date, the reading and the wall time of the first advice to replace.
    marked = models.FloatField(null=True)
    marked_read_at = models.FloatField(null=True)
    marked_at = models.DateTimeField(null=True)
    # How and when the tables end its life, where no event does so.
    tables_say = models.CharField(max_length=10, choices=State, blank=True)
    tables_end = models.FloatField(null=True)
    # When a list took back the advice that opened it, with no newer reading.
    retracted_at = models.DateTimeField(null=True)
    # When a person last acted on it, and last opened it again.
    touched_at = models.DateTimeField(null=True)
    reopened_at = models.DateTimeField(null=True)

    # What follows from the above, its decisions and its unit's events. Only `jobs.book` writes these.
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    closed_by = models.CharField(max_length=10, choices=ClosedBy, blank=True)
    planned_for = models.FloatField(null=True)
    planned_by = models.TextField(blank=True)
    note = models.TextField(blank=True)
    # Whoever changes a job must name the version that they saw.
    version = models.IntegerField(default=1)
    changed_by = models.TextField()
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)
        indexes: ClassVar = [
            models.Index(fields=["fleet", "state"]),
            models.Index(fields=["fleet", "unit"]),
        ]
        constraints: ClassVar = [
            models.UniqueConstraint(
                fields=["fleet", "unit", "component"], condition=Q(state__in=STILL_OPEN), name="one_open_job"
            )
        ]


class Decision(Entry):
    """To plan a job for a `time`, to call its plan off, or to dismiss it. With no `state`, it is only a note."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="decisions")
    state = models.CharField(max_length=10, choices=State, blank=True)
    time = models.FloatField(null=True)
    note = models.TextField(blank=True)
    # Whether the advice was already to replace.
    was_marked = models.BooleanField(default=False)


class JobStep(models.Model):
    """A line of a job's history. `time` is when it was planned for, or when its life ended."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="steps")
    state = models.CharField(max_length=10, choices=State)
    time = models.FloatField(null=True)
    note = models.TextField(blank=True)
    made_by = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)


class Kind(models.TextChoices):
    FAILURE = "failure"
    REPLACEMENT = "replacement"
    RETIREMENT = "retirement"
    NOTE = "note"


class Event(Entry):
    """`job` is the one that it was recorded for. A retirement is of the whole unit, and names no component."""

    unit = models.TextField()
    component = models.TextField(blank=True)
    kind = models.CharField(max_length=12, choices=Kind)
    time = models.FloatField()
    note = models.TextField(blank=True)
    job = models.ForeignKey(Job, models.PROTECT, null=True)

    class Meta(Entry.Meta):
        indexes: ClassVar = [models.Index(fields=["fleet", "unit"])]


class Finding(models.TextChoices):
    NOTHING: Any = "nothing", "Nothing found"
    FAULT: Any = "fault", "Fault found"


class Inspection(Entry):
    """Of a unit whose alert had this `deviation` at its reading of `read_at`, a time as `rulfront watch` writes it."""

    unit = models.TextField()
    finding = models.CharField(max_length=10, choices=Finding)
    note = models.TextField(blank=True)
    deviation = models.FloatField()
    read_at = models.JSONField()
