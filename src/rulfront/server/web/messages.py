"""What a form came to. A message stays on the page that first shows it, however often that is loaded again.

It is read once its reader dismisses it, goes to another page, or sends another form.
"""

import hashlib
from datetime import timedelta
from typing import Any

from django.db import DatabaseError
from django.http import HttpRequest
from django.utils import timezone

from rulfront.errors import InputError
from rulfront.server.models import Message
from rulfront.server.web.wording import reworded

# A confirmation that is older than this would be taken for news.
_FRESH = timedelta(hours=1)
_NOT_KEPT = ("csrfmiddlewaretoken", "password")


def confirm(request: HttpRequest, text: str) -> None:
    _own(request).get_or_create(reader=_reader(request), text=text, is_refusal=False)


def refuse(request: HttpRequest, why: InputError | str) -> None:
    """What was typed is kept with it, for the form to show again."""
    request.was_refused = True
    typed = {name: value for name, value in request.POST.items() if not any(word in name for word in _NOT_KEPT)}
    _own(request).get_or_create(
        reader=_reader(request),
        text=reworded(why).replace("\0", ""),
        is_refusal=True,
        defaults={"form": request.path, "typed": {k: v.replace("\0", "") for k, v in typed.items() if "\0" not in k}},
    )


def to_show(request: HttpRequest) -> list[Message]:
    if not hasattr(request, "shown_messages"):
        here, own = request.get_full_path(), list(_own(request))
        request.shown_messages = [one for one in own if not one.shown_on or (one.shown_on == here and _lasts(one))]
        # With no room to note that they were shown, they are only shown again.
        try:
            if own:
                _own(request).exclude(pk__in=[one.pk for one in request.shown_messages]).exclude(shown_on="").delete()
                _own(request).filter(pk__in=[one.pk for one in request.shown_messages]).update(shown_on=here)
        except DatabaseError:
            pass
    return list(request.shown_messages)


def typed_into(request: HttpRequest, form: str) -> dict[str, str]:
    """The fields of the form at this address, if it has just been refused."""
    return next((dict(one.typed) for one in to_show(request) if one.form == form), {})


def mark_read(request: HttpRequest) -> None:
    _own(request).exclude(shown_on="").delete()


def has_any(request: HttpRequest) -> bool:
    return bool(_own(request).exists())


def _lasts(message: Message) -> bool:
    return bool(message.is_refusal or timezone.now() - message.made_at < _FRESH)


def _reader(request: HttpRequest) -> str:
    return hashlib.sha256(str(request.session.session_key).encode()).hexdigest()


def _own(request: HttpRequest) -> Any:
    return Message.objects.filter(reader=_reader(request))
