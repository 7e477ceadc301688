"""Settings: people, API tokens, and each fleet's schedule and notifications."""

from typing import Any

from axes.utils import reset as lift_lockout
from django.contrib.auth import update_session_auth_hash
from django.db import IntegrityError, transaction
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from rulfront.errors import InputError
from rulfront.phrases import listing
from rulfront.server.conflicts import Conflict
from rulfront.server.data.sources import source_file
from rulfront.server.folder import current
from rulfront.server.models import Fleet, Role, TaskKind, Token, TroubleKind, User
from rulfront.server.runtime import work
from rulfront.server.runtime.schedule import next_run
from rulfront.server.web import access, guard, messages
from rulfront.server.web.forms import ScheduleForm
from rulfront.server.web.people_forms import NewUserForm, PersonForm, TokenForm, limit_to
from rulfront.server.web.views.common import acts, shows, valid


@shows(Role.ADMINISTRATOR)
def page(request: HttpRequest) -> HttpResponse:
    return _page(request)


def _page(request: HttpRequest, schedule: ScheduleForm | None = None, **refused: Any) -> HttpResponse:
    """A form that was refused takes the place of the fresh one."""
    people = [PersonForm(user=user) for user in User.objects.order_by("username")]
    schedules = [ScheduleForm(instance=fleet) for fleet in Fleet.objects.all()]
    context = {
        "people": people,
        "people_seen": guard.seen(people),
        "tokens": Token.objects.select_related("owner").order_by("-id"),
        "schedules": [
            (
                schedule if schedule and schedule.prefix == form.prefix else form,
                guard.seen([form]),
                source_file(form.instance),
            )
            for form in schedules
        ],
        "new_user": NewUserForm(prefix="user"),
        "new_token": TokenForm(user=request.user),
        "secret": None,
        "config": current().config,
    }
    return render(request, "settings.html", context | refused)


@acts(Role.ADMINISTRATOR, back="settings")
def add_user(request: HttpRequest) -> HttpResponse | None:
    if not (form := NewUserForm(request.POST, prefix="user")).is_valid():
        messages.refuse(request, "Nobody was added. The form, under People, says why.")
        return _page(request, new_user=form)
    try:
        with transaction.atomic():
            user = form.save()
    except IntegrityError:
        raise Conflict(f"Someone has just added {form.instance}.") from None
    messages.confirm(request, f"{user} can now sign in.")
    return None


@acts(Role.ADMINISTRATOR, back="settings")
def change_people(request: HttpRequest) -> HttpResponse | None:
    try:
        with transaction.atomic():
            users = list(User.objects.select_for_update().order_by("username"))
            edit = guard.Edit(request, [PersonForm(user=user) for user in users])
            forms = [PersonForm(edit.data, user=user) for user in users]
            edit.refuse_if_stale()
            changed = [_change(form, edit) for form in forms if edit.touches(form)]
            _require_an_administrator()
    except InputError as error:
        messages.refuse(request, error)
        return _page(request, people=forms)
    for user in changed:
        if user == request.user and user.is_active:
            update_session_auth_hash(request, user)
    messages.confirm(request, f"Saved {listing(changed)}." if changed else "Nothing had been changed.")
    return None


def _change(form: PersonForm, edit: guard.Edit) -> User:
    user, asked = form.user, valid(form)
    if user.is_active and not asked["is_active"]:
        access.end_access(user)
    user.role, user.is_active = asked["role"], asked["is_active"]
    if asked["password"]:
        user.set_password(asked["password"])
        lift_lockout(username=user.username)
    user.save()
    if form["fleets"].html_name in edit.changed:
        limit_to(user, asked["fleets"])
    return user


@acts(Role.ADMINISTRATOR, back="settings")
@transaction.atomic
def remove_user(request: HttpRequest, number: int) -> None:
    """What they did stays on file, under their name."""
    user = next((user for user in User.objects.select_for_update().order_by("username") if user.id == number), None)
    if user is None:
        raise Conflict("That person had already been removed.")
    access.end_access(user)
    user.delete()
    _require_an_administrator()
    messages.confirm(request, f"{user} is removed, with their sessions and tokens.")


def _require_an_administrator() -> None:
    if not User.objects.filter(role=Role.ADMINISTRATOR, is_active=True).exists():
        raise InputError("That is the only administrator. Make another first.")


@acts(Role.ADMINISTRATOR, back="settings")
def add_token(request: HttpRequest) -> HttpResponse:
    """The secret is in this answer alone."""
    if not (form := TokenForm(request.POST, user=request.user)).is_valid():
        messages.refuse(request, "No token was made. The form, under API tokens, says why.")
        return _page(request, new_token=form)
    response = _page(request, secret=access.new_token(**form.cleaned_data, who=str(request.user)))
    response["Cache-Control"] = "no-store"
    return response


@acts(Role.ADMINISTRATOR, back="settings")
def revoke_token(request: HttpRequest, number: int) -> None:
    token = get_object_or_404(Token, pk=number)
    if not Token.objects.filter(pk=number, revoked_at=None).update(revoked_at=timezone.now()):
        raise Conflict(f"The token {token.name} had already been revoked.")
    messages.confirm(request, f"The token {token.name} no longer works.")


@acts(Role.ADMINISTRATOR, back="settings")
def schedule(request: HttpRequest, fleet: Fleet) -> HttpResponse | None:
    """The button for a test message saves the form too, and so tests what is ticked."""
    try:
        with transaction.atomic():
            fleet = fleet.locked()
            edit = guard.Edit(request, [ScheduleForm(instance=fleet)])
            form = ScheduleForm(edit.data, instance=fleet)
            edit.refuse_if_stale()
            channels = valid(form)["channels"]
            fleet.next_run = next_run(fleet, timezone.now())
            fleet.save()
            _subscribe(fleet, channels)
    except InputError as error:
        messages.refuse(request, error)
        return _page(request, schedule=form)
    messages.confirm(request, f"Saved the schedule of {fleet.name}.")
    if "test" in request.POST:
        if not channels:
            raise InputError("No test message was sent, as no address is ticked.")
        work.ask(fleet, TaskKind.TEST_MESSAGE)
        messages.confirm(request, "A test message is on its way. If it fails, this page says so when loaded again.")
    return None


def _subscribe(fleet: Fleet, channels: list[str]) -> None:
    fleet.subscription_set.exclude(channel__in=channels).delete()
    fleet.trouble_set.filter(kind=TroubleKind.CHANNEL).exclude(subject__in=channels).delete()
    # The jobs that are open already are no news.
    last_job = fleet.job_set.aggregate(last=Max("id"))["last"] or 0
    for channel in channels:
        fleet.subscription_set.get_or_create(channel=channel, defaults={"told_of": last_job})
