"""What every template can use. They escape all text."""

from datetime import datetime
from typing import Any
from urllib.parse import urlencode

import jinja2
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django_htmx.jinja import htmx_script

from rulfront import phrases
from rulfront.server.folder import current
from rulfront.server.models import Role, State
from rulfront.server.runtime import disk
from rulfront.server.web import messages
from rulfront.server.web.wording import reworded


def environment(**options: Any) -> jinja2.Environment:
    options |= {"undefined": jinja2.StrictUndefined, "trim_blocks": True}
    made = jinja2.Environment(**options)
    made.globals.update(url=url, unit_url=unit_url, static=static, htmx_script=htmx_script)
    made.globals.update(messages=messages.to_show, typed_into=messages.typed_into, disk=disk, folder=current)
    made.globals.update(Role=Role, State=State, counted=phrases.counted, span=phrases.span, listing=phrases.listing)
    made.filters.update(when=when, reworded=reworded, rough=phrases.rough, grouped="{:,}".format)
    made.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return made


def url(name: str, *arguments: object, **query: object) -> str:
    asked = urlencode({key: value for key, value in query.items() if value})
    return str(reverse(name, args=arguments)) + (f"?{asked}" if asked else "")


def unit_url(fleet: int, unit: str, component: str) -> str:
    """An id may hold any character, so it is no part of the path."""
    return url("unit", fleet, id=unit, component=component)


def when(stamp: datetime) -> str:
    return f"{timezone.localtime(stamp):%Y-%m-%d %H:%M}"
