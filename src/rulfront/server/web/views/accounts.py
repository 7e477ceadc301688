"""Signing in, the first administrator, and passwords."""

from django.contrib.auth import login, logout, update_session_auth_hash
from django.contrib.auth.views import LoginView
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from rulfront.server.models import Invitation, Role
from rulfront.server.web import messages
from rulfront.server.web.access import ANYONE, digest, open_to
from rulfront.server.web.people_forms import NewAdministratorForm, PasswordForm, SignInForm
from rulfront.server.web.views.errors import problem

_SIGN_IN = {"title": "Sign in", "button": "Sign in", "text": ""}
sign_in = open_to(ANYONE)(
    LoginView.as_view(template_name="account.html", form_class=SignInForm, extra_context=_SIGN_IN)
)


@open_to(Role.VIEWER)
def sign_out(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        logout(request)
    return redirect("home" if request.user.is_authenticated else "sign-in")


def locked_out(request: HttpRequest, *_: object) -> HttpResponse:
    return problem(request, 429, "Too many attempts", "Wait five minutes, and then try again.")


@open_to(ANYONE)
def welcome(request: HttpRequest, secret: str) -> HttpResponse:
    invitation, form = Invitation.objects.filter(digest=digest(secret)), NewAdministratorForm(request.POST or None)
    if not invitation.exists():
        text = "It has been used, or the server has restarted since. `rulfront serve --admin-link` prints another."
        return problem(request, 404, "This link no longer works", text)
    if form.is_valid():
        with transaction.atomic():
            used, _ = invitation.delete()
            if used:
                form.instance.role = Role.ADMINISTRATOR
                login(request, form.save(), "django.contrib.auth.backends.ModelBackend")
        return redirect("home")
    words = {"title": "Welcome", "text": "Create the administrator's account.", "button": "Create the account"}
    return render(request, "account.html", {"form": form, **words})


@open_to(Role.VIEWER)
def password(request: HttpRequest) -> HttpResponse:
    form = PasswordForm(request.user, request.POST or None)
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.confirm(request, "Your password is changed.")
        return redirect("home")
    return render(request, "account.html", {"form": form, "title": "Your password", "text": "", "button": "Change it"})
