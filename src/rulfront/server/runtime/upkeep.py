"""A fleet's daily round: check all that is stored, thin old lists, and clear out what has served its turn."""

from datetime import timedelta

from django.contrib.sessions.models import Session
from django.utils import timezone

from rulfront.phrases import listing
from rulfront.server.data import batch_files
from rulfront.server.lists import list_files, list_history, tracking
from rulfront.server.models import Fleet, Message, Receipt, TaskKind, TroubleKind, Work
from rulfront.server.runtime import integrity, troubles, work
from rulfront.server.training import model_files

_RECENT_LISTS = 100
_REMEMBERED = timedelta(days=30)


def keep_up(asked: Work, tell: work.StatusCallback) -> None:
    fleet = asked.fleet
    # A bit can flip in a file that nobody wrote to, so all that was checked before is checked again.
    batch_files.digest_while.cache_clear()
    model_files.forget()
    tracking.check_again(fleet)
    integrity.look_for_damage(fleet)
    _thin_lists(fleet)
    _look_for_lost_lists(fleet)
    long_ago = timezone.now() - _REMEMBERED
    Session.objects.filter(expire_date__lt=timezone.now()).delete()
    for model in (Message, Receipt):
        model.objects.filter(made_at__lt=long_ago).delete()
    fleet.trouble_set.filter(kind__in=[TroubleKind.INBOX, TroubleKind.WORK], is_dismissed=True).delete()


def _thin_lists(fleet: Fleet) -> None:
    """Kept are the latest, those that the track record scores, and of the others on record one a week."""
    lists = list(fleet.forecast_set.order_by("-id").only("made_at", "on_record"))
    on_record = [one for one in lists if one.on_record]
    by_week = {one.made_at.isocalendar()[:2]: one for one in on_record}
    kept = {one.id for one in [*lists[:_RECENT_LISTS], *on_record[: list_history.MOST_SCORED], *by_week.values()]}
    for one in lists:
        if one.id not in kept:
            one.delete()
    list_files.prune(fleet)


def _look_for_lost_lists(fleet: Fleet) -> None:
    """The latest is made again. An earlier one cannot be, as it was made from what was known then."""
    lists = list(fleet.forecast_set.order_by("id"))
    lost = [one for one in lists if not list_files.is_whole(one)]
    if lost:
        list_history.HELD.pop(fleet.id, None)
    if lists and (lists[-1] in lost or not list_files.has_part(lists[-1], list_files.UNITS)):
        work.ask(fleet, TaskKind.FORECAST)
    days = [f"{timezone.localtime(one.made_at):%Y-%m-%d}" for one in lost if one.on_record]
    text = f"The track record goes on without the list of {listing(dict.fromkeys(days))}."
    troubles.set_all(fleet, TroubleKind.LOST_LIST, {"": text} if days else {})
