"""The guard on every form: against being sent twice, and against a page that has gone stale."""

import hashlib
import json
import secrets
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import BadRequest
from django.forms import BoundField, Form
from django.http import HttpRequest, QueryDict
from django.middleware.csrf import get_token
from django.utils.crypto import salted_hmac
from markupsafe import Markup

from rulfront.phrases import listing
from rulfront.server import conflicts

_HIDDEN = Markup(
    '<input type="hidden" name="csrfmiddlewaretoken" value="{}"><input type="hidden" name="page" value="{}">'
    '<input type="hidden" name="back" value="{}">'
)
_SENDING: "weakref.WeakValueDictionary[str, Any]" = weakref.WeakValueDictionary()
_FINDING = threading.Lock()


def context(request: HttpRequest) -> dict[str, Any]:
    """`guard` has the hidden fields of every form: the page that it was on, by a mark of its own and by its address."""
    back = request.get_full_path() if request.method == "GET" else request.POST.get("back", "")
    if asked_from := request.headers.get("HX-Current-URL"):
        back = urlsplit(asked_from)._replace(scheme="", netloc="", fragment="").geturl()
    return {"guard": _HIDDEN.format(get_token(request), secrets.token_urlsafe(12), back)}


@contextmanager
def sending(request: HttpRequest) -> Iterator[str | None]:
    """The hash of a form as it was filled in on one page. The second click of two waits here for the first to end."""
    if "page" not in request.POST:
        yield None
        return
    files = [hashlib.file_digest(file.file, "sha256").hexdigest() for file in request.FILES.getlist("files")]
    for file in request.FILES.getlist("files"):
        file.seek(0)
    fields = json.dumps([request.user.pk, request.path, sorted(request.POST.lists()), files])
    digest = salted_hmac("receipt", fields, algorithm="sha256").hexdigest()
    with _FINDING:
        turn = _SENDING.setdefault(digest, threading.Semaphore())
    with turn:
        yield digest


def refuse_if_changed(request: HttpRequest, now: object, change: str) -> None:
    """For a form whose field `saw` has the one fact that it depends on."""
    conflicts.refuse_if_changed(request.POST.get("saw", str(now)), str(now), change)


class Edit:
    """What someone changed in some forms, laid over what those `forms` hold now. The field `saw` is their `seen`.

    So a field that was left alone can never undo another person's change.
    """

    def __init__(self, request: HttpRequest, forms: Sequence[Form]) -> None:
        self._fields = {field.html_name: field for form in forms for field in form}
        self._now = _values(forms)
        self._saw = {name: value for name, value in _seen_by(request, self._now).items() if name in self._now}
        typed = {name: _normal(self._fields[name], request.POST.getlist(name)) for name in self._saw}
        self.changed = {name for name in typed if typed[name] != self._saw[name]}
        self.data = QueryDict(mutable=True)
        for name, value in self._now.items():
            self.data.setlist(name, typed[name] if name in self.changed else value)

    def touches(self, form: Form) -> bool:
        return any(field.html_name in self.changed for field in form)

    def refuse_if_stale(self) -> None:
        if theirs := [name for name in self._saw if self._saw[name] != self._now[name]]:
            changes = listing((f"“{self._fields[name].label}” to {self._shown(name)}" for name in theirs), 5)
            raise conflicts.Conflict(
                f"Someone changed {changes} after you opened the page. Nothing was saved. The page now has their "
                "changes and yours: look at it, and save again."
            )

    def _shown(self, name: str) -> str:
        field, values = self._fields[name], self._now[name]
        if field.widget_type == "checkbox":
            return "yes" if values else "no"
        labels = {str(value): str(label) for value, label in getattr(field.field, "choices", ())}
        return listing(labels.get(value, value) for value in values) or "nothing"


def seen(forms: Sequence[Form]) -> str:
    """Of unbound forms."""
    return json.dumps(_values(forms))


def _values(forms: Sequence[Form]) -> dict[str, list[str]]:
    return {field.html_name: _normal(field, field.value()) for form in forms for field in form}


def _normal(field: BoundField, value: Any) -> list[str]:
    """As a browser would send it."""
    values = [str(one) for one in (value if isinstance(value, list | tuple) else [value]) if one not in (None, "")]
    if field.widget_type == "checkbox":
        return ["on"] * (values not in ([], ["False"]))
    return sorted(values)


def _seen_by(request: HttpRequest, now: dict[str, list[str]]) -> dict[str, Any]:
    """A form that does not say what it saw changes only the fields that it has."""
    if "saw" not in request.POST:
        return {name: value for name, value in now.items() if name in request.POST}
    try:
        return dict(json.loads(request.POST["saw"]))
    except (ValueError, TypeError) as error:
        raise BadRequest from error
