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
from rulfront.server.clock import Clock
from rulfront.server.conflicts import Conflict
from rulfront.server.data import batches
from rulfront.server.jobs import events, moves
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.models import STILL_OPEN, Batch, Event, Fleet, Forecast, Holds, Job, Role, Token
from rulfront.server.training import model_files
from rulfront.server.web.access import token_of
from rulfront.server.web.views.errors import bad_request, unavailable
from rulfront.server.web.wording import reworded

_READING = ("GET", "HEAD")
_REFUSALS = dict.fromkeys((400, 401, 403, 404, 409, 422, 503, 507), Refusal)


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
    status = 409 if isinstance(error, Conflict) else 422
    return unavailable(request, error) or api.create_response(request, {"detail": reworded(error)}, status=status)


@api.exception_handler(SuspiciousOperation)
@api.exception_handler(MultiPartParserError)
def _unreadable(request: HttpRequest, error: Exception) -> HttpResponse:
    return bad_request(request, error)


def _gives(answer: Any, *statuses: int) -> dict[int, Any]:
    return {**dict.fromkeys(statuses or (200,), answer), **_REFUSALS}


def _fleet(request: HttpRequest, number: int) -> Fleet:
    return get_object_or_404(request.auth.visible_fleets(), pk=number)


def _state(fleet: Fleet) -> FleetState:
    if (state := FleetState.of(fleet)) is not None:
        return state
    if fleet.forecast_set.exists():
        raise HttpError(503, "The files of the last list are lost, and it is being made again. Try again shortly.")
    raise HttpError(404, "This fleet has no work list yet. Put a model in use.")


def _clock(fleet: Fleet) -> Clock:
    """Of a fleet that has jobs or events. Those can be read while its list is being made again."""
    state = FleetState.of(fleet)
    return state.clock if state else Clock.of(model_files.layout_of(fleet.in_use_id))


def _stored(batch: Batch, is_new: bool) -> Any:
    return Status(202 if batch.held else 201 if is_new else 200, answers.batch(batch))


def _paged(rows: Any, paging: Paging, written: Callable[[Any], Any]) -> dict[str, Any]:
    return {"count": rows.count(), "items": list(map(written, rows[paging.rows]))}


@api.get("/fleets", response=_gives(Page[schemas.FleetOut]))
def list_fleets(request: HttpRequest, paging: Query[Paging]) -> Any:
    return _paged(request.auth.visible_fleets().order_by("id"), paging, answers.fleet)


@api.get("/fleets/{int:fleet}", response=_gives(schemas.FleetOut))
def get_fleet(request: HttpRequest, fleet: int) -> Any:
    return answers.fleet(_fleet(request, fleet))


@api.post("/fleets/{int:fleet}/readings", response=_gives(schemas.BatchOut, 200, 201, 202))
def send_readings(request: HttpRequest, fleet: int, readings: schemas.Readings) -> Any:
    """Store rows as a batch, and forecast. The answer is 200 if they were stored before. One bad row refuses all."""
    table = answers.as_table(readings)
    return _stored(*batches.take(_fleet(request, fleet), Holds.READINGS, table, str(request.auth)))


@api.post("/fleets/{int:fleet}/batches", response=_gives(schemas.BatchOut, 200, 201, 202))
def send_file(request: HttpRequest, fleet: int, file: File[UploadedFile], holds: Form[Holds]) -> Any:
    """Store a table of any kind, in any format that the command reads."""
    return _stored(*batches.take_file(_fleet(request, fleet), holds, file.name, file, str(request.auth)))


@api.get("/fleets/{int:fleet}/batches", response=_gives(Page[schemas.BatchOut]))
def list_batches(request: HttpRequest, fleet: int, paging: Query[Paging]) -> Any:
    return _paged(_fleet(request, fleet).batch_set.all(), paging, answers.batch)


@api.post("/fleets/{int:fleet}/batches/{int:number}/accept", response=_gives(schemas.BatchOut))
def accept_batch(request: HttpRequest, fleet: int, number: int) -> Any:
    """Let a batch count that was held back, with 202, as it would change a lot."""
    batches.accept(batch := get_object_or_404(Batch, fleet=_fleet(request, fleet), pk=number))
    return answers.batch(batch)


@api.delete("/fleets/{int:fleet}/batches/{int:number}", response=_gives(schemas.BatchOut))
def withdraw_batch(request: HttpRequest, fleet: int, number: int) -> Any:
    batches.withdraw(batch := get_object_or_404(Batch, fleet=_fleet(request, fleet), pk=number), str(request.auth))
    return answers.batch(batch)


@api.post("/fleets/{int:fleet}/events", response=_gives(list[schemas.EventOut], 200, 201))
def send_events(request: HttpRequest, fleet: int, given: schemas.Events) -> Any:
    """Record failures, replacements, retirements and notes, all or none. One that was sent before is stored once."""
    own, recorded = _fleet(request, fleet), []
    latest = _state(own).latest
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
    own = _fleet(request, fleet)
    clock = own.event_set.exists() and _clock(own)
    return _paged(own.event_set.all(), paging, lambda event: answers.event(event, clock))


@api.delete("/fleets/{int:fleet}/events/{int:number}", response=_gives(schemas.EventOut))
def withdraw_event(request: HttpRequest, fleet: int, number: int) -> Any:
    events.withdraw(event := get_object_or_404(Event, fleet=_fleet(request, fleet), pk=number), str(request.auth))
    return answers.event(event, _clock(event.fleet))


@api.get("/fleets/{int:fleet}/work-list", response=_gives(schemas.WorkListOut))
def get_work_list(request: HttpRequest, fleet: int, paging: Query[Paging]) -> Any:
    """The latest, with all that has been recorded since, and each unit's job."""
    return answers.work_list(_state(_fleet(request, fleet)), paging)


@api.get("/fleets/{int:fleet}/forecasts", response=_gives(Page[schemas.ForecastOut]))
def list_forecasts(request: HttpRequest, fleet: int, paging: Query[Paging]) -> Any:
    return _paged(_fleet(request, fleet).forecast_set.order_by("id"), paging, answers.forecast)


@api.get("/fleets/{int:fleet}/forecasts/{int:number}", response=_gives(schemas.WorkListOut))
def get_forecast(request: HttpRequest, fleet: int, number: int, paging: Query[Paging]) -> Any:
    """A work list as it was stored."""
    return answers.stored_list(get_object_or_404(Forecast, fleet=_fleet(request, fleet), pk=number), paging)


@api.get("/fleets/{int:fleet}/jobs", response=_gives(Page[schemas.JobOut]))
def list_jobs(request: HttpRequest, fleet: int, paging: Query[Paging], show: Literal["all", "open"] = "all") -> Any:
    own = _fleet(request, fleet)
    found = own.job_set.filter(state__in=STILL_OPEN) if show == "open" else own.job_set.all()
    clock = found.exists() and _clock(own)
    return _paged(found, paging, lambda job: answers.job(job, clock))


@api.get("/fleets/{int:fleet}/jobs/{int:number}", response=_gives(schemas.JobOut))
def get_job(request: HttpRequest, fleet: int, number: int) -> Any:
    job = get_object_or_404(Job, fleet=_fleet(request, fleet), pk=number)
    return answers.job(job, _clock(job.fleet))


@api.patch("/fleets/{int:fleet}/jobs/{int:number}", response=_gives(schemas.JobOut))
def move_job(request: HttpRequest, fleet: int, number: int, move: schemas.Move) -> Any:
    """Marking it done records the replacement, and opening it again withdraws that. With no state, it adds a note."""
    job = get_object_or_404(Job, fleet=_fleet(request, fleet), pk=number)
    latest = _state(job.fleet).latest
    time = None if move.time is None else latest.clock.parse(move.time)
    moved = moves.move(job, move.state or moves.NOTE, move.version, str(request.auth), latest, time, move.note)
    return answers.job(moved, latest.clock)
