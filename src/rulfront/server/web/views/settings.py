"""Settings: people, API tokens, and each fleet's schedule and notifications."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.db import transaction
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone

from rulfront.errors import InputError
from rulfront.server.folder import current
from rulfront.server.models import Fleet, Role, TaskKind, Token, User
from rulfront.server.runtime import work
from rulfront.server.runtime.schedule import next_run
from rulfront.server.web import access
from rulfront.server.web.forms import NewUserForm, ScheduleForm, TokenForm, UserChangeForm
from rulfront.server.web.views.common import acts, shows, valid


@shows(Role.ADMINISTRATOR)
def page(request: HttpRequest) -> HttpResponse:
    return _page(request)


def _page(request: HttpRequest, **given: Any) -> HttpResponse:
    context = {
        "users": User.objects.order_by("username"),
        "tokens": Token.objects.order_by("-id"),
        "schedules": [ScheduleForm(instance=fleet) for fleet in Fleet.objects.all()],
        "new_user": NewUserForm(prefix="user"),
        "new_token": TokenForm(prefix="token"),
        "secret": None,
        "config": current().config,
    }
    return render(request, "settings.html", context | given)


@acts(Role.ADMINISTRATOR, back="settings")
def add_user(request: HttpRequest) -> HttpResponse | None:
    if not (form := NewUserForm(request.POST, prefix="user")).is_valid():
        messages.error(request, "Nobody was added. The form, under People, says why.")
        return _page(request, new_user=form)
    messages.success(request, f"{form.save()} can now sign in.")
    return None


@acts(Role.ADMINISTRATOR, back="settings")
def change_user(request: HttpRequest, number: int) -> None:
    asked = valid(UserChangeForm(request.POST))
    with transaction.atomic():
        administrators = list(User.objects.select_for_update().filter(role=Role.ADMINISTRATOR, is_active=True))
        user = get_object_or_404(User, pk=number)
        if administrators == [user] and not (asked["is_active"] and asked["role"] == Role.ADMINISTRATOR):
            raise InputError(f"{user} is the only administrator. Make another first.")
        user.role, user.is_active = asked["role"], asked["is_active"]
        if asked["password"]:
            user.set_password(asked["password"])
        user.save()
    if user == request.user:
        update_session_auth_hash(request, user)
    messages.success(request, f"Saved {user}.")


@acts(Role.ADMINISTRATOR, back="settings")
def add_token(request: HttpRequest) -> HttpResponse:
    """The secret is in this answer alone."""
    secret = access.new_token(**valid(TokenForm(request.POST, prefix="token")), who=str(request.user))
    response = _page(request, secret=secret)
    response["Cache-Control"] = "no-store"
    return response


@acts(Role.ADMINISTRATOR, back="settings")
def revoke_token(request: HttpRequest, number: int) -> None:
    token = get_object_or_404(Token, pk=number)
    Token.objects.filter(pk=number, revoked_at=None).update(revoked_at=timezone.now())
    messages.success(request, f"The token {token.name} no longer works.")


@acts(Role.ADMINISTRATOR, back="settings")
def schedule(request: HttpRequest, fleet: Fleet) -> None:
    with transaction.atomic():
        fleet = fleet.locked()
        channels = valid(ScheduleForm(request.POST, instance=fleet))["channels"]
        fleet.next_run = next_run(fleet, timezone.now())
        fleet.save()
        fleet.subscription_set.exclude(channel__in=channels).delete()
        # The jobs that are open already are no news.
        last_job = fleet.job_set.aggregate(last=Max("id"))["last"] or 0
        for channel in channels:
            fleet.subscription_set.get_or_create(channel=channel, defaults={"told_of": last_job})
    messages.success(request, f"Saved the schedule of {fleet.name}.")


@acts(Role.ADMINISTRATOR, back="settings")
def test_message(request: HttpRequest, fleet: Fleet) -> None:
    work.ask(fleet, TaskKind.TEST_MESSAGE)
    messages.success(request, "A test message is on its way. If it fails, this page says so when loaded again.")
