"""What has gone wrong with a fleet. Each trouble shows on its pages and in /healthz until its cause is gone."""

from collections.abc import Mapping
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from rulfront.server.models import Fleet, Trouble

# What keeps failing is tried again after as long as it has failed for, within these limits.
_SOONEST, _LATEST = timedelta(minutes=1), timedelta(hours=1)


def raise_one(fleet: Fleet, kind: str, subject: str, text: str) -> None:
    """One that was dismissed shows again if it says something else."""
    same = fleet.trouble_set.filter(kind=kind, subject=subject)
    with transaction.atomic():
        same.exclude(text=text).update(is_dismissed=False)
        if not same.update(text=text, last_seen=timezone.now()):
            fleet.trouble_set.create(kind=kind, subject=subject, text=text)


def clear(fleet: Fleet, kind: str, subject: str) -> None:
    fleet.trouble_set.filter(kind=kind, subject=subject).delete()


def set_all(fleet: Fleet, kind: str, texts: Mapping[str, str]) -> None:
    """These, by subject, are now all of their kind."""
    fleet.trouble_set.filter(kind=kind).exclude(subject__in=list(texts)).delete()
    for subject, text in texts.items():
        raise_one(fleet, kind, subject, text)


def retries_now(trouble: Trouble) -> bool:
    """If so, the next pause begins here, however this try ends."""
    pause = min(max(trouble.last_seen - trouble.since, _SOONEST), _LATEST)
    is_due = timezone.now() >= trouble.last_seen + pause
    return is_due and bool(Trouble.objects.filter(pk=trouble.pk).update(last_seen=timezone.now()))
