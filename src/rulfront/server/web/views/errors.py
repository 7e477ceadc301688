"""Pages for what went wrong. None needs the database or says more than a stranger may know."""

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from rulfront.array_files import Damaged
from rulfront.errors import CannotWrite
from rulfront.server.runtime import disk


def problem(request: HttpRequest, status: int, title: str, text: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": text}, status=status)
    return HttpResponse(render_to_string("problem.html", {"title": title, "text": text}), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
        text = f"The request is over the limit of {limit} MB for JSON or a form. Split it, or send the rows as a file."
    elif isinstance(exception, TooManyFieldsSent):
        text = f"The request is over the limit of {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields."
    elif isinstance(exception, TooManyFilesSent):
        text = f"The request is over the limit of {settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files. Send fewer at once."
    else:
        text = "The request is malformed, or the server does not know itself by this address: see `public_url`."
    return problem(request, 400, "The request cannot be read", text)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 403, "Not allowed", str(exception))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return problem(request, 403, "The form has expired", "Nothing was changed. Go back, load the page again and retry.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 404, "Not found", "There is nothing at this address.")


def unavailable(request: HttpRequest, error: Exception) -> HttpResponse | None:
    """If the error is one of the disk's, or of a stored file's."""
    if disk.is_the_cause(error):
        return problem(request, 507, "The disk is full", disk.FULL)
    if isinstance(error, Damaged | CannotWrite):
        return problem(request, 503, "The server's files are at fault", str(error))
    return None


def fault(request: HttpRequest) -> HttpResponse:
    if disk.is_low():
        return problem(request, 507, "The disk is full", disk.FULL)
    return problem(request, 500, "Something went wrong", "This is a fault of rulfront's. The server's log has details.")
