"""Models: training, the evidence on each, and which is in use."""

from typing import Any

from django.db import transaction
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from rulfront.phrases import counted, span
from rulfront.policy.comparison import Follow
from rulfront.report import replay_words
from rulfront.server.clock import Clock
from rulfront.server.folder import current
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.models import Adoption, Audit, Fleet, Role, TrainedModel, Verdict
from rulfront.server.training import deployment, model_files
from rulfront.server.web import guard, messages
from rulfront.server.web.forms import TrainForm
from rulfront.server.web.rendering import url, when
from rulfront.server.web.views.common import SANDBOX, acts, fleet_page, shows, valid
from rulfront.server.web.wording import reworded
from rulfront.study.folder import REPORT

_FILES = {
    "front": (model_files.FRONT, "image/svg+xml"),
    "report": (f"{model_files.STUDY}/{REPORT}", "text/html"),
    "replay": (f"{model_files.REPLAY}/{REPORT}", "text/html"),
    "download": (model_files.MODEL, "application/octet-stream"),
}


@shows()
def page(request: HttpRequest, fleet: Fleet) -> HttpResponse:
    trainings = {one.model_id: one for one in fleet.work_set.exclude(model=None)}
    rows = [(model, trainings[model.id], _rule_of(model)) for model in fleet.models.defer("asked").order_by("-id")]
    adoptions = Adoption.objects.filter(model__fleet=fleet).order_by("-id")[:10]
    context = {
        "rows": rows,
        "adoptions": adoptions,
        "obstacle": deployment.obstacle(fleet),
        "form": TrainForm(initial=messages.typed_into(request, url("train", fleet.id))),
    }
    return fleet_page(request, "models.html", fleet, "models", **context)


@acts(Role.ADMINISTRATOR, back="models")
def train(request: HttpRequest, fleet: Fleet) -> None:
    asked = valid(TrainForm(request.POST))
    if asked["replay_from"] and not deployment.obstacle(fleet):
        Clock(**Audit.objects.get(fleet=fleet).found["clock"]).parse(asked["replay_from"])
    deployment.ask_to_train(fleet, str(request.user), **asked)


@shows()
def one(request: HttpRequest, fleet: Fleet, number: int) -> HttpResponse:
    model = get_object_or_404(fleet.models.exclude(verdict=""), pk=number)
    findings = model_files.findings_of(number)
    rival = fleet.in_use if fleet.in_use_id not in (None, number) and model_files.is_whole(fleet.in_use_id) else None
    replay, columns = findings["replay"], [_facts(one) for one in filter(None, [model, rival])]
    return fleet_page(
        request,
        "model.html",
        fleet,
        "models",
        model=model,
        rival=rival,
        findings=findings,
        reasons=verdict_reasons(model),
        facts=[(heading, [column[heading] for column in columns]) for heading in columns[0]],
        changes=_changes(fleet, findings) if rival else None,
        grids=[replay_words.outcomes_grid(replay), replay_words.money_grid(replay)] if replay else [],
        calibration=replay and replay_words.calibration_line(replay),
        has_front=(current().model(number) / model_files.FRONT).exists(),
        was_in_use=model.adoption_set.exists(),
    )


@acts(Role.ADMINISTRATOR, back="models")
def use(request: HttpRequest, fleet: Fleet, number: int) -> HttpResponse:
    model = get_object_or_404(fleet.models, pk=number)
    with transaction.atomic():
        in_use = fleet.locked().in_use_id
        guard.refuse_if_changed(request, in_use, f"Model {in_use} was put in use")
        deployment.put_in_use(model, str(request.user), despite_the_evidence="despite" in request.POST)
    messages.confirm(request, f"Model {number} is in use.")
    return redirect("work-list", fleet.id)


@shows()
def file(request: HttpRequest, fleet: Fleet, number: int, part: str) -> HttpResponse:
    get_object_or_404(fleet.models.exclude(verdict=""), pk=number)
    if part not in _FILES or not (path := current().model(number) / _FILES[part][0]).exists():
        raise Http404
    saved = {"as_attachment": True, "filename": f"model-{number}"} if part == "download" else {}
    headers = {"Content-Security-Policy": SANDBOX}
    return FileResponse(path.open("rb"), content_type=_FILES[part][1], headers=headers, **saved)


def verdict_reasons(model: TrainedModel) -> list[str]:
    findings = model_files.findings_of(model.id)
    if findings["replay"] is None:
        if model.verdict == Verdict.HELD_OUT:
            return [findings["explanation"][1], findings["no_replay"]]
        return [reworded(findings["no_replay"]), _policy(findings) + "."]
    lines = replay_words.verdict_lines(findings["replay"])
    if model.verdict != findings["replay"]["verdict"]:
        return [f"The replay went well, but on all the data no rule was shown to pay. {_policy(findings)}.", lines[0]]
    policy = findings["policy"]
    if model.verdict == Verdict.USE_IT and replay_words.lacks_ages(findings["replay"]) and policy["fixed_age"]:
        age = span(policy["fixed_age"], findings["clock"]["time_unit"])
        known = f"By now enough ages are known: on held-out units, this model costs {policy['saving'][0]:.0%} less"
        lines.insert(1, f"{known} than replacing at the best fixed age, of {age}.")
    return lines


def _rule_of(model: TrainedModel) -> str:
    try:
        return _policy(model_files.findings_of(model.id)) if model.verdict else ""
    except model_files.DamagedModel:
        return "Its files are missing or damaged"


def _policy(findings: dict[str, Any]) -> str:
    policy, time_unit = findings["policy"], findings["clock"]["time_unit"]
    if policy is None:
        return "It replaces a unit that nears its limit"
    if policy["follow"] == Follow.MODEL:
        return f"It replaces a unit about {span(policy['threshold'], time_unit)} before it would fail"
    if policy["follow"] == Follow.FIXED_AGE:
        return f"It replaces at the age of {span(policy['fixed_age'], time_unit)}, whatever the sensors say"
    return "It runs every unit to failure, and opens no job"


def _facts(model: TrainedModel) -> dict[str, str]:
    findings, asked = model_files.findings_of(model.id), model.asked
    time_unit, error = findings["clock"]["time_unit"], findings["validation"].get("rmse")
    saving, low, high = (findings["policy"] or {}).get("saving", (0, 0, 0))
    return {
        "Verdict": model.get_verdict_display(),
        "Rule": _policy(findings),
        "Saving on held-out units": f"{saving:.0%} ({low:.0%} to {high:.0%})" if saving else "None shown",
        "Typical error": "Not known" if error is None else span(error, time_unit),
        "Looks ahead": span(findings["cap"], time_unit),
        "Judged on": f"{counted(findings['failures'], 'unit')} with one failure or more",
        "Failure, and planned replacement": f"{asked['failure_cost']:,.12g} and {asked['replacement_cost']:,.12g} "
        + asked["currency"],
        "Lead time": span(asked["lead_time"], time_unit),
        "Time between lists": span(asked["every"], time_unit) if asked["every"] else "At every reading",
        "Method": findings["method"],
        "Made": f"{when(model.made_at)} by {model.made_by}"
        + (f", from model {asked['study_of']}" if "study_of" in asked else ""),
    }


def _changes(fleet: Fleet, findings: dict[str, Any]) -> dict[str, list[str]] | None:
    """The units that this model marked when it was trained and the list in use does not, and the reverse."""
    if (state := FleetState.of(fleet)) is None:
        return None
    own = {" ".join(filter(None, name)) for name in findings["today"]["marked"]}
    in_use = {" ".join(filter(None, [row.unit, row.component])) for row in state.rows if row.action == "replace"}
    return {"both": sorted(own & in_use), "added": sorted(own - in_use), "dropped": sorted(in_use - own)}
