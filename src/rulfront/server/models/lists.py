"""Trained models, and the lists that they made."""

from typing import Any

from django.db import models
from django.utils import timezone

from rulfront.server.models.fleets import Fleet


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
    # The hashes of its files, by name. The lists of format 1 have none.
    digests = models.JSONField(default=dict)
