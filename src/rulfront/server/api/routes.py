"""The API's routes. A token may do what its role may; a person who is signed in may only read."""

import functools
from collections.abc import Callable
from typing import Any, Literal

from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import SuspiciousOperation
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from django.shortcuts import get_object_or_404
from ninja import File, Form, NinjaAPI, Query, Status, Swagger, UploadedFile
from ninja.errors import HttpError
from ninja.security import HttpBearer

from rulfront.errors import InputError
from rulfront.server.api import answers, schemas
from rulfront.server.api.schemas import Page, Paging, Refusal
from rulfront.server.data import batches
from rulfront.server.jobs import events, lifecycle
from rulfront.server.lists.latest import Latest
from rulfront.server.models import STILL_OPEN, Batch, Event, Fleet, Forecast, Holds, Job, Role, Token
from rulfront.server.web.access import token_of
from rulfront.server.web.views.errors import bad_request
from rulfront.server.web.wording import reworded

_READING = ("GET", "HEAD")
_REFUSALS = dict.fromkeys((400, 401, 403, 404, 409, 422), Refusal)


class BearerToken(HttpBearer):
    def __call__(self, request: HttpRequest) -> Any:
        if request.method in _READING and request.user.is_authenticated and "Authorization" not in request.headers:
            return request.user
        return super().__call__(request)

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        found = token_of(request)
        if found and request.method not in _READING and found.role < Role.PLANNER:
            raise HttpError(403, "This token may only read.")
        return found


def _signed_in_or_with_a_token(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    @functools.wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if request.user.is_authenticated or token_of(request):
            return view(request, **arguments)
        return redirect_to_login(request.path)

    return guarded


api = NinjaAPI(
    title="rulfront",
    version="1",
    urls_namespace="api",
    auth=BearerToken(),
    docs=Swagger(settings={"validatorUrl": None}),
    docs_decorator=_signed_in_or_with_a_token,
)


@api.exception_handler(InputError)
def _refused(request: HttpRequest, error: InputError) -> HttpResponse:
    status = 409 if isinstance(error, lifecycle.Conflict) else 422
    return api.create_response(request, {"detail": reworded(error)}, status=status)


@api.exception_handler(SuspiciousOperation)
@api.exception_handler(MultiPartParserError)
def _unreadable(request: HttpRequest, error: Exception) -> HttpResponse:
    return bad_request(request, error)


def _gives(answer: Any, *statuses: int) -> dict[int, Any]:
    return {**dict.fromkeys(statuses or (200,), answer), **_REFUSALS}


def _fleet(number: int) -> Fleet:
    return get_object_or_404(Fleet, pk=number)


def _latest(fleet: Fleet) -> Latest:
    if (latest := Latest.of(fleet)) is None:
        raise HttpError(404, "This fleet has no work list yet. Put a model in use.")
    return latest


def _paged(rows: Any, paging: Paging, written: Callable[[Any], Any]) -> dict[str, Any]:
    return {"count": rows.count(), "items": list(map(written, rows[paging.rows]))}


@api.get("/fleets", response=_gives(Page[schemas.FleetOut]))
def list_fleets(request: HttpRequest, paging: Query[Paging]) -> Any:
    return _paged(Fleet.objects.order_by("id"), paging, answers.fleet)


@api.get("/fleets/{int:fleet}", response=_gives(schemas.FleetOut))
def get_fleet(request: HttpRequest, fleet: int) -> Any:
    return answers.fleet(_fleet(fleet))


@api.post("/fleets/{int:fleet}/readings", response=_gives(schemas.BatchOut, 200, 201))
def send_readings(request: HttpRequest, fleet: int, readings: schemas.Readings) -> Any:
    """Store rows as a batch, and forecast. The answer is 200 if they were stored before. One bad row refuses all."""
    table = answers.as_table(readings)
    batch, is_new = batches.take(_fleet(fleet), Holds.READINGS, table, str(request.auth))
    return Status(201 if is_new else 200, answers.batch(batch))


@api.post("/fleets/{int:fleet}/batches", response=_gives(schemas.BatchOut, 200, 201))
def send_file(request: HttpRequest, fleet: int, file: File[UploadedFile], holds: Form[Holds]) -> Any:
    """Store a table of any kind, in any format that the command reads."""
    batch, is_new = batches.take_file(_fleet(fleet), holds, file.name, file, str(request.auth))
    return Status(201 if is_new else 200, answers.batch(batch))


@api.get("/fleets/{int:fleet}/batches", response=_gives(Page[schemas.BatchOut]))
def list_batches(request: HttpRequest, fleet: int, paging: Query[Paging]) -> Any:
    return _paged(_fleet(fleet).batch_set.all(), paging, answers.batch)


@api.delete("/fleets/{int:fleet}/batches/{int:number}", response=_gives(schemas.BatchOut))
def withdraw_batch(request: HttpRequest, fleet: int, number: int) -> Any:
    batches.withdraw(batch := get_object_or_404(Batch, fleet=_fleet(fleet), pk=number), str(request.auth))
    return answers.batch(batch)


@api.post("/fleets/{int:fleet}/events", response=_gives(list[schemas.EventOut], 200, 201))
def send_events(request: HttpRequest, fleet: int, given: schemas.Events) -> Any:
    """Record failures, replacements and notes, all or none. One that was sent before is stored once."""
    own, recorded = _fleet(fleet), []
    latest = _latest(own)
    with transaction.atomic():
        for number, event in enumerate(given.events, 1):
            try:
                what = str(event.unit), event.component, event.kind, latest.clock.parse(event.time), event.note
                recorded.append(events.record(own, latest, *what, str(request.auth)))
            except InputError as error:
                raise InputError(f"Event {number}: {error}") from None
    status = 201 if any(is_new for _, is_new in recorded) else 200
    return Status(status, [answers.event(event, latest.clock) for event, _ in recorded])


@api.get("/fleets/{int:fleet}/events", response=_gives(Page[schemas.EventOut]))
def list_events(request: HttpRequest, fleet: int, paging: Query[Paging]) -> Any:
    own = _fleet(fleet)
    return _paged(own.event_set.all(), paging, lambda event: answers.event(event, _latest(own).clock))


@api.delete("/fleets/{int:fleet}/events/{int:number}", response=_gives(schemas.EventOut))
def withdraw_event(request: HttpRequest, fleet: int, number: int) -> Any:
    events.withdraw(event := get_object_or_404(Event, fleet=_fleet(fleet), pk=number), str(request.auth))
    return answers.event(event, _latest(event.fleet).clock)


@api.get("/fleets/{int:fleet}/work-list", response=_gives(schemas.WorkListOut))
def get_work_list(request: HttpRequest, fleet: int, paging: Query[Paging]) -> Any:
    """The latest. To page through a list that cannot change meanwhile, ask for it by its number under forecasts."""
    return answers.work_list(_latest(_fleet(fleet)).forecast, paging)


@api.get("/fleets/{int:fleet}/forecasts", response=_gives(Page[schemas.ForecastOut]))
def list_forecasts(request: HttpRequest, fleet: int, paging: Query[Paging]) -> Any:
    return _paged(_fleet(fleet).forecast_set.order_by("id"), paging, answers.forecast)


@api.get("/fleets/{int:fleet}/forecasts/{int:number}", response=_gives(schemas.WorkListOut))
def get_forecast(request: HttpRequest, fleet: int, number: int, paging: Query[Paging]) -> Any:
    """A work list as it was stored."""
    return answers.work_list(get_object_or_404(Forecast, fleet=_fleet(fleet), pk=number), paging)


@api.get("/fleets/{int:fleet}/jobs", response=_gives(Page[schemas.JobOut]))
def list_jobs(request: HttpRequest, fleet: int, paging: Query[Paging], show: Literal["all", "open"] = "all") -> Any:
    own = _fleet(fleet)
    found = own.job_set.filter(state__in=STILL_OPEN) if show == "open" else own.job_set.all()
    clock = found.exists() and _latest(own).clock
    return _paged(found, paging, lambda job: answers.job(job, clock))


@api.get("/fleets/{int:fleet}/jobs/{int:number}", response=_gives(schemas.JobOut))
def get_job(request: HttpRequest, fleet: int, number: int) -> Any:
    job = get_object_or_404(Job, fleet=_fleet(fleet), pk=number)
    return answers.job(job, _latest(job.fleet).clock)


@api.patch("/fleets/{int:fleet}/jobs/{int:number}", response=_gives(schemas.JobOut))
def move_job(request: HttpRequest, fleet: int, number: int, move: schemas.Move) -> Any:
    """Marking it done records the replacement, and opening it again withdraws that."""
    job = get_object_or_404(Job, fleet=_fleet(fleet), pk=number)
    clock = _latest(job.fleet).clock
    time = None if move.time is None else clock.parse(move.time)
    return answers.job(lifecycle.move(job, move.state, move.version, str(request.auth), clock, time, move.note), clock)
