"""Pages for what went wrong. None needs the database or says more than a stranger may know."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string


def problem(request: HttpRequest, status: int, title: str, text: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": text}, status=status)
    return HttpResponse(render_to_string("problem.html", {"title": title, "text": text}), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "It is malformed or too large, or the server does not know itself by this address: see `public_url`."
    return problem(request, 400, "The request cannot be read", text)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 403, "Not allowed", str(exception))


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return problem(request, 403, "The form has expired", "Nothing was changed. Go back, load the page again and retry.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return problem(request, 404, "Not found", "There is nothing at this address.")


def fault(request: HttpRequest) -> HttpResponse:
    return problem(request, 500, "Something went wrong", "This is a fault of rulfront's. The server's log has details.")
