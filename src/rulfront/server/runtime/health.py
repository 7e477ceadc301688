"""What /healthz says. It needs no sign-in, so it names kinds of trouble, and no fleet or file."""

from dataclasses import dataclass
from datetime import timedelta

from django.db import DatabaseError, InterfaceError
from django.utils import timezone

from rulfront.server.folder import current
from rulfront.server.models import Batch, Status, TaskKind, Trouble, Work
from rulfront.server.runtime import disk

_LONG_WAIT = timedelta(hours=1)
# No list is late for the time that the server was down.
_STARTED = timezone.now()


@dataclass(frozen=True)
class Health:
    """With any of the `faults`, the lists cannot be trusted. The `warnings` need a person, and stop nothing else."""

    faults: list[str]
    warnings: list[str]

    @staticmethod
    def now() -> "Health":
        faults = ["The disk is full"] * disk.is_low()
        try:
            standing = list(Trouble.objects.filter(is_dismissed=False).only("kind"))
            is_held = Batch.objects.filter(withdrawn_at=None).exclude(held="").exists()
            waiting = Work.objects.filter(errand=TaskKind.FORECAST, status=Status.WAITING)
            long_ago = timezone.now() - _LONG_WAIT
            is_late = long_ago > _STARTED and waiting.filter(made_at__lt=long_ago).exists()
        except (DatabaseError, InterfaceError):
            return Health([*faults, "The database does not answer"], [])
        faults += [one.get_kind_display() for one in standing if one.is_grave]
        faults += ["A list has waited for over an hour"] * is_late
        warnings = [one.get_kind_display() for one in standing if not one.is_grave]
        warnings += ["A batch waits to be accepted"] * is_held + ["This restored copy is paused"] * current().is_paused
        return Health(sorted(set(faults)), sorted(set(warnings)))

    def __str__(self) -> str:
        lines = [*(f"fault: {text}" for text in self.faults), *(f"warning: {text}" for text in self.warnings)]
        return "\n".join(lines) or "ok"
