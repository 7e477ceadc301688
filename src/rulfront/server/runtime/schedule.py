"""The work that the clock asks for: collections, lists that have aged, retries and the daily upkeep."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.utils import timezone

from rulfront.server.folder import current
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.models import UNFINISHED, Fleet, Schedule, TaskKind, TroubleKind
from rulfront.server.runtime import troubles, work

_DAY = timedelta(days=1)
_RETRIED = {
    TroubleKind.LIST: TaskKind.FORECAST,
    TroubleKind.CHANNEL: TaskKind.NOTIFY,
    TroubleKind.SOURCE: TaskKind.COLLECT,
}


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
    for fleet in Fleet.objects.all():
        unfinished = set(fleet.work_set.filter(status__in=UNFINISHED).values_list("errand", flat=True))
        for errand in _due(fleet):
            if errand not in unfinished:
                work.ask(fleet, errand)
        if fleet.next_run and fleet.next_run <= timezone.now() and not current().is_paused:
            _collect(fleet)


@transaction.atomic
def _collect(fleet: Fleet) -> None:
    """Runs that were missed while the server was down are made up by one."""
    fleet = fleet.locked()
    fleet.next_run = next_run(fleet, timezone.now())
    fleet.save(update_fields=["next_run"])
    work.ask(fleet, TaskKind.COLLECT)


def _due(fleet: Fleet) -> Iterator[str]:
    standing = list(fleet.trouble_set.filter(kind__in=list(_RETRIED)))
    if not current().is_paused:
        yield from {_RETRIED[one.kind] for one in standing if troubles.retries_now(one)}
    if fleet.in_use_id and not any(one.kind == TroubleKind.LIST for one in standing) and _is_out_of_date(fleet):
        yield TaskKind.FORECAST
    if not fleet.work_set.filter(errand=TaskKind.UPKEEP, made_at__gt=timezone.now() - _DAY).exists():
        yield TaskKind.UPKEEP


def _is_out_of_date(fleet: Fleet) -> bool:
    """This also loads each new list, before anyone asks for it."""
    state = FleetState.of(fleet)
    if state is None or state.latest.forecast.model_id != fleet.in_use_id:
        return True
    stops_at, has_stopped = state.latest.about["stops_at"], state.latest.summary.get("feed_stopped")
    if stops_at is not None and not has_stopped and state.clock.now() > stops_at:
        return True
    if has_stopped:
        return bool(timezone.now() - state.latest.forecast.made_at > _DAY)
    return bool(fleet.live and state.latest.overdue_age is not None)
