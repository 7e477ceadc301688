"""Set-up: the tables, how they are read, the audit, and the costs."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from rulfront.errors import InputError
from rulfront.phrases import counted
from rulfront.server.data import batches
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.folder import current
from rulfront.server.models import UNFINISHED, Audit, Batch, Fleet, Role, Survey, TaskKind
from rulfront.server.runtime import work
from rulfront.server.web.description_form import DescribeForm
from rulfront.server.web.forms import CostsForm, UploadForm
from rulfront.server.web.views.common import acts, fleet_page, shows, valid
from rulfront.server.web.wording import reworded

_BATCHES_A_PAGE = 10


@shows()
def page(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    return _page(request, fleet)


def _page(request: HttpRequest, fleet: Fleet, **forms: Any) -> HttpResponse:
    audit = Audit.objects.filter(fleet=fleet).first()
    found = audit.found if audit else {}
    blank = {
        "upload": UploadForm(),
        "describe": DescribeForm(fleet=fleet, found=found),
        "costs": CostsForm(instance=fleet, found=found) if "clock" in found else None,
    }
    return fleet_page(
        request,
        "setup.html",
        fleet,
        "set-up",
        found=found,
        is_stale=audit is not None and audit.stamp != Snapshot.of(fleet).stamp,
        batches=Paginator(fleet.batch_set.order_by("-id"), _BATCHES_A_PAGE).get_page(request.GET.get("page")),
        has_alerts=Survey.objects.filter(fleet=fleet, alerts__isnull=False).exists(),
        limit=current().config.upload_limit_mb,
        is_empty=_is_empty(fleet),
        **blank | forms,
    )


@acts(Role.PLANNER, back="set-up")
def upload(request: HttpRequest, fleet: Fleet) -> None:
    holds = valid(UploadForm(request.POST))["holds"]
    if not request.FILES.getlist("files"):
        raise InputError("Choose a file first.")
    for file in request.FILES.getlist("files"):
        try:
            batch, is_new = batches.take_file(fleet, holds, file.name, file, str(request.user))
        except InputError as error:
            messages.error(request, f"{reworded(error)} Nothing of this file was stored.")
        else:
            stored = f"Stored {batch.name}: {counted(batch.rows, 'row')}."
            messages.success(request, stored if is_new else f"These rows were already stored, from {batch.name}.")


@acts(Role.PLANNER, back="set-up")
def withdraw(request: HttpRequest, fleet: Fleet, number: int) -> None:
    batches.withdraw(batch := get_object_or_404(Batch, fleet=fleet, pk=number), str(request.user))
    messages.success(request, f"Withdrew {batch.name}. Upload it again to bring it back.")


@acts(Role.ADMINISTRATOR, back="set-up")
def describe(request: HttpRequest, fleet: Fleet) -> HttpResponse | None:
    form = DescribeForm(request.POST, fleet=fleet, found=fleet.audited())
    if not form.is_valid():
        messages.error(request, "Nothing was saved. The form, under step 3, says why.")
        return _page(request, fleet, describe=form)
    with transaction.atomic():
        Fleet.objects.filter(pk=fleet.pk).update(roles=form.roles, options=form.options)
        work.ask(fleet, TaskKind.CHECK)
    messages.success(
        request, "Saved." + " The model in use reads its columns as it was trained to." * bool(fleet.in_use_id)
    )
    return None


@acts(Role.PLANNER, back="set-up")
def check(request: HttpRequest, fleet: Fleet) -> None:
    work.ask(fleet, TaskKind.CHECK)


@acts(Role.ADMINISTRATOR, back="set-up")
def costs(request: HttpRequest, fleet: Fleet) -> HttpResponse | None:
    if "clock" not in (found := fleet.audited()):
        raise InputError("The tables must be read first, as they say what unit time is counted in.")
    with transaction.atomic():
        form = CostsForm(request.POST, instance=fleet.locked(), found=found)
        if form.is_valid():
            fleet = form.instance
            fleet.time_unit = form.clock.time_unit
            if form.clock.dated:
                # Longer records must not turn the hours that were typed into days.
                was_current = fleet.audit.stamp == Snapshot.of(fleet).stamp
                fleet.options |= {"time_unit": fleet.time_unit}
                Audit.objects.filter(fleet=fleet).update(stamp=Snapshot.of(fleet).stamp if was_current else "")
            fleet.save()
            if found.get("life_table"):
                work.ask(fleet, TaskKind.CHECK)
            if "live" in form.changed_data and fleet.in_use_id:
                work.ask(fleet, TaskKind.FORECAST)
    if form.errors:
        messages.error(request, "The costs were not saved. The form, under step 4, says why.")
        return _page(request, fleet, costs=form)
    messages.success(request, "Saved. Costs and lead time hold for the models that are trained from now on.")
    return None if fleet.in_use_id else redirect("models", fleet.id)


@acts(Role.ADMINISTRATOR, back="set-up")
def remove(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    with transaction.atomic():
        if not _is_empty(fleet.locked()) or fleet.work_set.filter(status__in=UNFINISHED).exists():
            raise InputError("Only a fleet with no tables, no model and no work in progress can be removed.")
        fleet.delete()
    return redirect("fleets")


def _is_empty(fleet: Fleet) -> bool:
    return not (fleet.batch_set.filter(withdrawn_at=None).exists() or fleet.models.exclude(verdict="").exists())
