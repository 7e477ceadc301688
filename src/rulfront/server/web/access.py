"""Who may reach what. A view that names no role is for administrators, so forgetting one opens nothing."""

import hashlib
import secrets
from collections.abc import Callable
from typing import Any, TypeVar

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest, PermissionDenied, SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django_htmx.http import HttpResponseClientRedirect

from rulfront.server.models import Invitation, Role, Token, User
from rulfront.server.web.views.errors import bad_request, unavailable

ANYONE = 0
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'self'"
)
_View = TypeVar("_View", bound=Callable[..., Any])


def open_to(role: int) -> Callable[[_View], _View]:
    def mark(view: _View) -> _View:
        view.least_role = role  # type: ignore[attr-defined]
        return view

    return mark


class Gate:
    """The middleware that every view lies behind."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        response.setdefault("Content-Security-Policy", _POLICY)
        response.setdefault("Cache-Control", "private, no-cache")
        return response

    def process_view(self, request: HttpRequest, view: Any, *_: object) -> HttpResponse | None:
        if request.resolver_match.namespace == "api":
            # It answers in JSON, and does its own checks.
            return None
        role = getattr(view, "least_role", Role.ADMINISTRATOR)
        if role != ANYONE and not request.user.is_authenticated:
            if "HX-Request" in request.headers:
                return HttpResponseClientRedirect(reverse("sign-in"))
            return redirect_to_login(request.get_full_path() if request.method == "GET" else "/")
        if role != ANYONE and request.user.role < role:
            raise PermissionDenied(f"That takes the role of {Role(role).label.lower()}. Ask an administrator.")
        if any("\0" in value for value in request.GET.values()):
            raise BadRequest
        try:
            # The form is read here, as Django would log one that is over a limit as a fault.
            request.POST  # noqa: B018
        except SuspiciousOperation as error:
            return bad_request(request, error)
        return None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        return unavailable(request, error)


def digest(secret: str) -> str:
    """A secret of ours is long and random, so a plain hash is enough."""
    return hashlib.sha256(secret.encode()).hexdigest()


def new_invitation(*, wanted: bool) -> str | None:
    """The secret of a link, if one is wanted or there is no administrator. Earlier links stop working."""
    Invitation.objects.all().delete()
    if not wanted and User.objects.filter(role=Role.ADMINISTRATOR, is_active=True).exists():
        return None
    Invitation.objects.create(digest=digest(secret := secrets.token_urlsafe(32)))
    return secret


def new_token(name: str, role: int, owner: User, who: str) -> str:
    secret = f"rf_{secrets.token_urlsafe(32)}"
    Token.objects.create(name=name, role=role, owner=owner, digest=digest(secret), made_by=who)
    return secret


def token_of(request: HttpRequest) -> Token | None:
    """With no higher a role than its owner now has."""
    scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
    live = Token.objects.select_related("owner").filter(revoked_at=None, owner__is_active=True)
    if scheme.lower() != "bearer" or (token := live.filter(digest=digest(secret.strip())).first()) is None:
        return None
    token.role = min(token.role, token.owner.role)
    return token


def end_access(user: User) -> None:
    """Their sessions and tokens end for good. The caller saves them."""
    user.times_switched_off += 1
    user.token_set.filter(revoked_at=None).update(revoked_at=timezone.now())
