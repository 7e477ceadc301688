"""Tell each of a fleet's channels of every new job, once. Their addresses come from the administrator's file alone."""

import apprise

from rulfront.errors import InputError
from rulfront.phrases import counted, listing
from rulfront.server.folder import current
from rulfront.server.lists.latest import Latest
from rulfront.server.models import STILL_OPEN, Fleet, Job, Subscription, Work
from rulfront.server.runtime.work import StatusCallback

_MOST_NAMED = 30


def tell_of_new_jobs(fleet: Fleet) -> None:
    """A message that fails is tried again with the next list. So is one that a kill cuts off, which may then repeat."""
    latest = None
    for subscription in fleet.subscription_set.all():
        jobs = list(fleet.job_set.filter(id__gt=subscription.told_of, state__in=STILL_OPEN))
        if not jobs:
            continue
        latest = latest or Latest(fleet.forecast_set.latest("id"))
        lines = [_line(job, latest) for job in jobs[:_MOST_NAMED]]
        if rest := jobs[_MOST_NAMED:]:
            lines.append(f"And {len(rest):,} more, up to job {rest[-1].id}.")
        if not latest.forecast.model.is_shown_to_pay:
            lines.append(f"The verdict on this model is “{latest.forecast.model.get_verdict_display()}”.")
        if address := current().config.public_url:
            lines.append(f"{str(address).rstrip('/')}/fleets/{fleet.id}/")
        if _sent(subscription, f"{_name(fleet)}: {counted(len(jobs), 'new job')}", "\n".join(lines)):
            Subscription.objects.filter(pk=subscription.pk).update(told_of=jobs[-1].id)


def send_test(work: Work, _: StatusCallback) -> None:
    title, subscriptions = f"{_name(work.fleet)}: a test", work.fleet.subscription_set.all()
    if failed := [one.channel for one in subscriptions if not _sent(one, title, "New jobs will be announced here.")]:
        raise InputError(f"The message did not reach {listing(failed)}. Check the address in server.toml.")


def _name(fleet: Fleet) -> str:
    return str(fleet.name) + " (simulated)" * fleet.simulated


def _line(job: Job, latest: Latest) -> str:
    row, name = latest.by_name.get((job.unit, job.component)), " ".join(filter(None, [job.unit, job.component]))
    if row is None:
        return f"Job {job.id}: {name}."
    due, why = row.shown.get("Due"), row.shown.get("Why")
    return f"Job {job.id}: {name}, {row.action}" + (f", due {due}." if due else ".") + (f" {why}." if why else "")


def _sent(subscription: Subscription, title: str, body: str) -> bool:
    sender, address = apprise.Apprise(), current().config.notifications.get(subscription.channel)
    if address is None or not sender.add(address):
        error = "server.toml has no valid address of this name."
    else:
        sent = sender.notify(body, title, body_format=apprise.NotifyFormat.TEXT)
        error = "" if sent else "The last message could not be sent. It is tried again with the next list."
    Subscription.objects.filter(pk=subscription.pk).update(error=error)
    return not error
