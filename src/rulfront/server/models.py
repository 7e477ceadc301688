"""What the database holds. Times on a fleet's own clock are moments: days since 1970, or the table's own count."""

from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.db import models
from django.db.models import Q
from django.utils import timezone


class Role(models.IntegerChoices):
    """Each may do all that the ones before it may."""

    VIEWER = 1
    PLANNER = 2
    ADMINISTRATOR = 3


class User(AbstractBaseUser):
    username = models.CharField("name", max_length=100, unique=True)
    role = models.IntegerField(choices=Role, default=Role.VIEWER)
    is_active = models.BooleanField(default=True)

    USERNAME_FIELD = "username"
    objects = BaseUserManager()


class Invitation(models.Model):
    """The hash of a link that creates one administrator."""

    digest = models.CharField(max_length=64, unique=True)


class Token(models.Model):
    name = models.CharField(max_length=100)
    role = models.IntegerField(choices=Role.choices[:2], default=Role.VIEWER)
    digest = models.CharField(max_length=64, unique=True)
    made_by = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"{self.name} (API)"


class Schedule(models.TextChoices):
    OFF = "off"
    HOURLY: Any = "hourly", "Every hour"
    DAILY: Any = "daily", "Every day"
    WEEKLY: Any = "weekly", "Every week"


class Fleet(models.Model):
    """`roles` are the columns' roles as people chose them, and `options` all that the library is told of the tables."""

    name = models.CharField(max_length=100, unique=True)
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
    # Whether lists are made as of today, and not of the last reading.
    live = models.BooleanField(default=False)
    capacity = models.PositiveIntegerField(null=True)
    in_use = models.ForeignKey("TrainedModel", models.PROTECT, null=True, related_name="+")
    schedule = models.CharField(max_length=10, choices=Schedule, default=Schedule.OFF)
    weekday = models.IntegerField(default=0)
    hour = models.IntegerField(default=6)
    next_run = models.DateTimeField(null=True)

    class Meta:
        ordering = ("name",)

    def audited(self) -> dict[str, Any]:
        """What the last audit found, if there was one."""
        return Audit.objects.filter(fleet=self).values_list("found", flat=True).first() or {}

    def locked(self) -> Any:
        """The fleet as it is now. Until the transaction ends, nobody else can change its data, jobs or model."""
        return Fleet.objects.select_for_update().get(pk=self.pk)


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
        self.withdrawn_by, self.withdrawn_at = who, timezone.now()
        self.save()


class Batch(Entry):
    """`digest` is of the cells as they came, and `file` names their Parquet file."""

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

    class Meta(Entry.Meta):
        constraints: ClassVar = [
            models.UniqueConstraint(
                fields=["fleet", "holds", "digest"], condition=Q(withdrawn_at=None), name="sent_once"
            )
        ]


class Verdict(models.TextChoices):
    USE_IT: Any = "use it", "Use it"
    HELD_OUT: Any = "held out", "Pays on held-out units"
    NOT_YET_SHOWN: Any = "not yet shown", "Not yet shown"
    DO_NOT_USE_IT: Any = "do not use it", "Do not use it"


class TrainedModel(models.Model):
    """`asked` fixes its data, options and terms, so that a resumed training is the same one. No verdict, no model."""

    fleet = models.ForeignKey(Fleet, models.CASCADE, related_name="models")
    asked = models.JSONField()
    made_by = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)
    verdict = models.CharField(max_length=20, choices=Verdict, blank=True)

    @property
    def is_shown_to_pay(self) -> bool:
        return self.verdict in (Verdict.USE_IT, Verdict.HELD_OUT)


class Adoption(models.Model):
    """A model was put in use."""

    model = models.ForeignKey(TrainedModel, models.CASCADE)
    made_by = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)


class Forecast(models.Model):
    """A stored work list. `progress` orders lists by what they knew, and those `on_record` are scored."""

    fleet = models.ForeignKey(Fleet, models.CASCADE)
    model = models.ForeignKey(TrainedModel, models.PROTECT)
    name = models.CharField(max_length=32, unique=True)
    progress = models.FloatField()
    on_record = models.BooleanField()
    made_at = models.DateTimeField(default=timezone.now)


class State(models.TextChoices):
    OPEN = "open"
    PLANNED = "planned"
    DONE = "done"
    DISMISSED = "dismissed"
    FAILED: Any = "failed", "Failed first"


STILL_OPEN = (State.OPEN, State.PLANNED)


class Job(models.Model):
    """It is for the life that `began` then and had a reading at `read_at`. `marked` is its first date to replace."""

    fleet = models.ForeignKey(Fleet, models.CASCADE)
    unit = models.TextField()
    component = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    began = models.FloatField()
    read_at = models.FloatField()
    marked = models.FloatField(null=True)
    planned_for = models.FloatField(null=True)
    # Whether the logs closed it, and so can open it again if they are corrected.
    closed_by_data = models.BooleanField(default=False)
    # Whoever changes a job must name the version that they saw.
    version = models.IntegerField(default=1)
    opened_at = models.DateTimeField(default=timezone.now)
    changed_by = models.TextField()
    changed_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)
        indexes: ClassVar = [models.Index(fields=["fleet", "state"]), models.Index(fields=["fleet", "unit"])]
        constraints: ClassVar = [
            models.UniqueConstraint(
                fields=["fleet", "unit", "component"], condition=Q(state__in=STILL_OPEN), name="one_open_job"
            )
        ]


class JobStep(models.Model):
    job = models.ForeignKey(Job, models.CASCADE, related_name="steps")
    state = models.CharField(max_length=10, choices=State)
    note = models.TextField(blank=True)
    made_by = models.TextField()
    made_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)


class Kind(models.TextChoices):
    FAILURE = "failure"
    REPLACEMENT = "replacement"
    NOTE = "note"


class Event(Entry):
    """`job` is the one that it closed."""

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


class Subscription(models.Model):
    """A fleet's jobs go to the address of this name in the administrator's file. It has had those up to `told_of`."""

    fleet = models.ForeignKey(Fleet, models.CASCADE)
    channel = models.TextField()
    told_of = models.BigIntegerField()
    error = models.TextField(blank=True)


class TaskKind(models.TextChoices):
    CHECK: Any = "check", "Reading the tables"
    FORECAST: Any = "forecast", "Making the work list"
    COLLECT: Any = "collect", "Collecting new data"
    TRAIN: Any = "train", "Training"
    TEST_MESSAGE: Any = "message", "Sending a test message"


class Status(models.TextChoices):
    WAITING = "waiting"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (Status.WAITING, Status.RUNNING)


class Work(models.Model):
    """Something for a worker to do, as people see it. The queue holds only its number."""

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
