"""When each fleet next collects its data and makes its list."""

from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.utils import timezone

from rulfront.server.folder import current
from rulfront.server.models import Fleet, Schedule, TaskKind
from rulfront.server.runtime import work


def next_run(fleet: Fleet, after: datetime) -> datetime | None:
    """Days are counted on the plant's wall clock, so the hour stays the same in summer."""
    if fleet.schedule == Schedule.OFF:
        return None
    local = after.astimezone(current().config.time_zone).replace(minute=0, second=0, microsecond=0)
    if fleet.schedule == Schedule.HOURLY:
        return local.astimezone(UTC) + timedelta(hours=1)
    days = (local.replace(hour=fleet.hour, fold=0) + timedelta(days=ahead) for ahead in range(8))
    runs = (day.astimezone(UTC) for day in days if fleet.schedule == Schedule.DAILY or day.weekday() == fleet.weekday)
    return next(run for run in runs if run > after)


def start_what_is_due() -> None:
    """Runs that were missed while the server was down are made up by one."""
    for due in Fleet.objects.filter(next_run__lte=timezone.now()):
        with transaction.atomic():
            fleet = due.locked()
            fleet.next_run = next_run(fleet, timezone.now())
            fleet.save(update_fields=["next_run"])
            work.ask(fleet, TaskKind.COLLECT)
