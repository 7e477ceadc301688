"""Tell each address of each job once, and once more if its advice rises from plan to replace."""

from collections.abc import Iterator

from django.db.models import Q

from rulfront.errors import InputError
from rulfront.phrases import counted, listing
from rulfront.server.folder import current
from rulfront.server.jobs.channels import Address, addresses_of
from rulfront.server.jobs.following import SAME_ADVICE
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.models import STILL_OPEN, Delivery, Fleet, Job, Subscription, TroubleKind, Work
from rulfront.server.runtime import troubles
from rulfront.server.runtime.work import StatusCallback

_MOST_NAMED = 100


def notify(work: Work, _: StatusCallback) -> None:
    """A message that fails is tried again. So is one that a kill cuts off, which may then repeat."""
    fleet, problems, served = work.fleet, {}, set[str]()
    if current().is_paused:
        return
    for subscription in fleet.subscription_set.order_by("id"):
        addresses = addresses_of(subscription.channel)
        failed = [one for one in addresses if one.url not in served and not _told(fleet, subscription, one)]
        served |= {one.url for one in addresses}
        if not addresses:
            problems[subscription.channel] = f"server.toml has no valid address called {subscription.channel}."
        elif failed:
            which = "" if len(failed) == len(addresses) else f"{len(failed)} of the {len(addresses)} addresses of "
            problems[subscription.channel] = (
                f"News of jobs has not reached {which}{subscription.channel}. It is tried again until it does."
            )
    troubles.set_all(fleet, TroubleKind.CHANNEL, problems)


def send_test(work: Work, _: StatusCallback) -> None:
    title, failed = f"{_name(work.fleet)}: a test", []
    for subscription in work.fleet.subscription_set.all():
        sent = [
            address.send(title, "New jobs will be announced here.") for address in addresses_of(subscription.channel)
        ]
        if not (sent and all(sent)):
            failed.append(subscription.channel)
    if failed:
        raise InputError(f"The message did not reach {listing(failed)}. Check the address in server.toml.")


def _told(fleet: Fleet, subscription: Subscription, address: Address) -> bool:
    """Whether the address has now had all its news. Each message is noted as soon as it is sent."""
    news = _news(fleet, subscription, address)
    if not news or (state := FleetState.of(fleet)) is None:
        return True
    footer = _footer(fleet, state)
    room = address.room(_title(fleet, len(news), len(news))) - len(footer)
    for message in _packed(_lines(news, state), room):
        jobs = [job for _, own in message for job in own]
        title = _title(fleet, sum(not news[job] for job in jobs), sum(news[job] for job in jobs))
        if not address.send(title, "\n".join(line for line, _ in message) + footer):
            return False
        deliveries = (Delivery(job=job, address=address.digest, to_replace=job.marked is not None) for job in jobs)
        Delivery.objects.bulk_create(deliveries, 500)
    return True


def _news(fleet: Fleet, subscription: Subscription, address: Address) -> dict[Job, bool]:
    """The jobs to tell of, each with whether it is a known one whose advice has risen."""
    recent = fleet.job_set.filter(Q(id__gt=subscription.told_of) | Q(marked_at__gt=subscription.since))
    delivered = Delivery.objects.filter(job__fleet=fleet, job__state__in=STILL_OPEN, address=address.digest)
    last = {delivery.job_id: delivery for delivery in delivered.order_by("id")}
    news = {}
    for job in recent.filter(state__in=STILL_OPEN):
        if (told := last.get(job.id)) is None:
            news[job] = job.id <= subscription.told_of
        elif job.marked_at and not (told.to_replace and job.marked_at < told.made_at + SAME_ADVICE):
            news[job] = True
    return news


def _lines(news: dict[Job, bool], state: FleetState) -> list[tuple[str, list[Job]]]:
    """Each with the jobs that it tells of."""
    jobs = sorted(news, key=lambda job: job.marked is None)
    lines = [(_line(job, state, has_risen=news[job]), [job]) for job in jobs[:_MOST_NAMED]]
    if rest := jobs[_MOST_NAMED:]:
        lines.append((f"And {len(rest):,} more, on the work list.", rest))
    return lines


def _line(job: Job, state: FleetState, *, has_risen: bool) -> str:
    row, name = state.by_name.get((job.unit, job.component)), " ".join(filter(None, [job.unit, job.component]))
    if row is None:
        return f"Job {job.id}: {name}."
    due, why = row.shown.get("Due"), row.shown.get("Why")
    advice = f"now {row.action}" if has_risen else row.action
    return f"Job {job.id}: {name}, {advice}" + (f", due {due}." if due else ".") + (f" {why}." if why else "")


def _packed(lines: list[tuple[str, list[Job]]], room: int) -> Iterator[list[tuple[str, list[Job]]]]:
    message, used = list[tuple[str, list[Job]]](), 0
    for line in lines:
        if message and used + len(line[0]) > room:
            yield message
            message, used = [], 0
        message.append(line)
        used += len(line[0]) + 1
    yield message


def _title(fleet: Fleet, new: int, risen: int) -> str:
    parts = [counted(new, "new job")] * bool(new) + [f"{counted(risen, 'job')} now to replace"] * bool(risen)
    return f"{_name(fleet)}: {listing(parts)}"


def _footer(fleet: Fleet, state: FleetState) -> str:
    lines, model = [], state.latest.forecast.model
    if not model.is_shown_to_pay:
        lines.append(f"The verdict on this model is “{model.get_verdict_display()}”.")
    if address := current().config.public_url:
        lines.append(f"{str(address).rstrip('/')}/fleets/{fleet.id}/")
    return "".join(f"\n{line}" for line in lines)


def _name(fleet: Fleet) -> str:
    return str(fleet.name) + " (simulated)" * fleet.simulated
