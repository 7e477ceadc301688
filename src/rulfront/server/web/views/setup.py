"""Set-up: how the tables are read, the audit, and the costs. They are one form, so no part is dropped."""

from dataclasses import dataclass
from typing import Any

from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import F
from django.forms import Form
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect

from rulfront.errors import InputError
from rulfront.server.data.snapshot import Snapshot
from rulfront.server.folder import current
from rulfront.server.models import UNFINISHED, Audit, Fleet, Holds, Role, Survey, TaskKind
from rulfront.server.runtime import work
from rulfront.server.training import deployment
from rulfront.server.web import guard, messages
from rulfront.server.web.description_form import DescribeForm
from rulfront.server.web.forms import CostsForm, FleetForm, UploadForm
from rulfront.server.web.rendering import url
from rulfront.server.web.setup_path import steps_of
from rulfront.server.web.views.common import acts, fleet_page, shows
from rulfront.server.web.wording import AS_IT_STANDS

_BATCHES_A_PAGE = 10


@dataclass(frozen=True)
class Forms:
    """There are no `costs` until the tables have said what unit time is counted in."""

    name: FleetForm
    describe: DescribeForm
    costs: CostsForm | None

    @staticmethod
    def of(fleet: Fleet, data: QueryDict | None = None) -> "Forms":
        found = fleet.audited()
        costs = CostsForm(data, instance=fleet, found=found) if "clock" in found else None
        return Forms(FleetForm(data, instance=fleet), DescribeForm(data, fleet=fleet, found=found), costs)

    @property
    def all(self) -> list[Form]:
        return [self.name, self.describe, *filter(None, [self.costs])]


@shows()
def page(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    return _page(request, fleet)


def _page(request: HttpRequest, fleet: Fleet, **refused: Form) -> HttpResponse:
    audit, forms = Audit.objects.filter(fleet=fleet).first(), Forms.of(fleet)
    found = audit.found if audit and fleet.counted_batches().filter(holds=Holds.READINGS).exists() else {}
    steps = steps_of(fleet, found)
    upload = {"holds": Holds.EVENTS if steps[0].is_done and not steps[1].is_done and found else Holds.READINGS}
    return fleet_page(
        request,
        "setup.html",
        fleet,
        "set-up",
        found=found,
        steps=steps,
        is_stale=audit is not None and audit.stamp != Snapshot.of(fleet).stamp,
        batches=Paginator(
            fleet.batch_set.order_by(F("withdrawn_at").desc(nulls_first=True), "-id"), _BATCHES_A_PAGE
        ).get_page(request.GET.get("page")),
        has_alerts=Survey.objects.filter(fleet=fleet, alerts__isnull=False).exists(),
        limit=current().config.upload_limit_mb,
        is_empty=_is_empty(fleet),
        upload=UploadForm(initial=upload | messages.typed_into(request, url("upload", fleet.id))),
        terms_in_use=_terms_in_use(fleet),
        as_it_stands=AS_IT_STANDS,
        seen=guard.seen(forms.all),
        **vars(forms) | refused,
    )


def _terms_in_use(fleet: Fleet) -> dict[str, Any] | None:
    """Those of the model in use, if they are not the form's."""
    asked = fleet.in_use.asked if fleet.in_use else {}
    differs = asked and any(asked[name] != getattr(fleet, name) for name in (*deployment.COSTS, "rule"))
    return asked if differs else None


@acts(Role.ADMINISTRATOR, back="set-up")
def save(request: HttpRequest, fleet: Fleet, wants_costs: bool = False) -> HttpResponse | None:
    """The costs may be left as they are, however incomplete, unless it is their button that `wants_costs`."""
    edited: dict[str, Any] = {}
    try:
        with transaction.atomic():
            locked = fleet.locked()
            edit = guard.Edit(request, Forms.of(locked).all)
            forms = Forms.of(locked, edit.data)
            edited = {name: form for name, form in vars(forms).items() if form and edit.touches(form)}
            if wants_costs and forms.costs:
                edited["costs"] = forms.costs
            edit.refuse_if_stale()
            if wants_costs and not forms.costs:
                raise InputError("The tables must be read first, as they say what unit time is counted in.")
            if any(form.errors for form in edited.values()):
                raise InputError("Nothing was saved. The fields that are marked below say why.")
            said = _saved(locked, fleet, edited, str(request.user))
    except InputError as error:
        messages.refuse(request, error)
        return _page(request, Fleet.objects.get(pk=fleet.pk), **edited)
    messages.confirm(request, " ".join(["Saved.", *said]))
    is_ready = wants_costs and not fleet.in_use_id and "describe" not in edited
    return redirect("models", fleet.id) if is_ready else None


def _saved(fleet: Fleet, before: Fleet, edited: dict[str, Any], who: str) -> list[str]:
    """The forms have put their fields into `fleet`. Gives what there is to say."""
    said, was_read = [], Audit.objects.filter(fleet=fleet, stamp=Snapshot.of(before).stamp).exists()
    if fleet.name != before.name and before.name in current().config.sources:
        fleet.source_name = before.name
    if describe := edited.get("describe"):
        fleet.roles, fleet.options = describe.roles, describe.options
        said += ["The model in use reads its columns as it was trained to."] * bool(fleet.in_use_id)
    if costs := edited.get("costs"):
        fleet.time_unit = costs.clock.time_unit
        # Longer records must not turn the hours that were typed into days.
        fleet.options = fleet.options | ({"time_unit": fleet.time_unit} if costs.clock.dated else {})
    fleet.save()
    if describe or not edited or fleet.audited().get("life_table"):
        work.ask(fleet, TaskKind.CHECK)
    elif was_read:
        Audit.objects.filter(fleet=fleet).update(stamp=Snapshot.of(fleet).stamp)
    if fleet.in_use_id and (describe or fleet.live != before.live):
        work.ask(fleet, TaskKind.FORECAST)
    if costs and deployment.ask_to_reprice(fleet, who):
        said.append("The model's rule is being set for these costs. The list follows once that is done.")
    if fleet.in_use_id and fleet.rule != before.rule:
        said.append("The alarm rule counts from the next training on.")
    return said


@acts(Role.PLANNER, back="set-up")
def check(request: HttpRequest, fleet: Fleet) -> None:
    work.ask(fleet, TaskKind.CHECK)


@acts(Role.ADMINISTRATOR, back="set-up")
def remove(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    with transaction.atomic():
        is_busy = fleet.locked().work_set.filter(status__in=UNFINISHED).exclude(errand=TaskKind.UPKEEP).exists()
        if is_busy or not _is_empty(fleet):
            raise InputError("Only a fleet with no tables, no model and no work in progress can be removed.")
        fleet.delete()
    return redirect("fleets")


def _is_empty(fleet: Fleet) -> bool:
    return not (fleet.batch_set.filter(withdrawn_at=None).exists() or fleet.models.exclude(verdict="").exists())
