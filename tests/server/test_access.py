"""Every route as a stranger and as each role, the rules of signing in, and the API under Schemathesis."""

import json
import re

import hypothesis
import pytest
import requests
import schemathesis
from serving import PASSWORD, ROLES, TOKENS, Program, Server, Visitor
from support import cli

ANYONE, VIEWER, PLANNER, ADMINISTRATOR = range(4)
# The least role for each route, and its method. Numbers are filled in below.
PAGES = {
    ANYONE: "healthz sign-in",
    VIEWER: "/ charts.js password fleets F/ F/export/csv F/jobs/4 F/unit?id=P-101 F/outlook F/track-record F/models "
    "F/models/1 F/models/1/report F/set-up F/activity fleets/999/lives api/v1/docs api/v1/openapi.json",
    ADMINISTRATOR: "settings",
}
FORMS = {
    VIEWER: "messages/dismiss",
    PLANNER: "F/capacity F/refresh F/jobs/4/move F/events F/events/999/withdraw F/set-up/upload F/set-up/check "
    "F/set-up/batches/999/withdraw F/activity/999/cancel F/inspections F/inspections/999/withdraw "
    "F/set-up/batches/999/accept F/troubles/9/dismiss",
    ADMINISTRATOR: "F/models/train F/models/999/use F/set-up/describe F/set-up/costs F/set-up/remove F/schedule "
    "settings/users settings/people settings/users/9/remove settings/tokens settings/tokens/999/revoke fleets/new "
    "settings/resume",
}
TESTED_APART = ["sign-out", "welcome/x", "api/v1/"]
# Not valid for any form, so that a walk changes nothing.
NONSENSE = {"role": 1, "capacity": "x", "replay_from": "x", "cap": "x"}


def paths(table):
    return [(role, "/" + p.replace("F/", "fleets/1/").lstrip("/")) for role, own in table.items() for p in own.split()]


@pytest.fixture(scope="module")
def server(tmp_path_factory, new_database):
    with Server.from_fixture(tmp_path_factory.mktemp("access") / "plant", new_database()) as running:
        yield running


def test_the_walk_covers_every_route_and_no_migration_is_lacking(server):
    walked = [path.partition("?")[0] for _, path in paths(PAGES) + paths(FORMS)] + [f"/{p}" for p in TESTED_APART]
    program = f"""
import json
from django.core.management import call_command
from django.urls import get_resolver, resolve
def routes(resolver, before=""):
    for one in resolver.url_patterns:
        whole = before + str(one.pattern)
        yield from routes(one, whole) if hasattr(one, "url_patterns") else [whole]
call_command("makemigrations", check=True, dry_run=True, verbosity=0)
print(json.dumps(sorted(set(routes(get_resolver())) - {{resolve(path).route for path in {walked}}})))"""
    rest = json.loads(server.in_django(program))
    assert rest and all(route.startswith("api/v1/fleets") for route in rest)
    in_schema = server.program().get("/api/v1/openapi.json").json()["paths"]
    assert {"/" + re.sub(r"<int:(\w+)>", r"{\1}", route) for route in rest} == set(in_schema)


@pytest.mark.parametrize("role", [ANYONE, VIEWER, PLANNER, ADMINISTRATOR])
def test_each_role_reaches_its_own_routes_and_no_others(server, role):
    visitor = server.person(ROLES[role - 1]) if role else Visitor(server)
    answers = [(needed, path, visitor.get(path)) for needed, path in paths(PAGES)]
    answers += [(needed, path, visitor.submit(path, **NONSENSE)) for needed, path in paths(FORMS)]
    for needed, path, answer in answers:
        sent_to_sign_in = answer.headers.get("Location", "").startswith("/sign-in")
        if role >= needed:
            assert answer.status_code in ((404,) if "999" in path else (200, 302)) and not sent_to_sign_in, path
        else:
            assert answer.status_code == 403 if role else sent_to_sign_in, path
    for needed, path in paths(FORMS):
        assert visitor.get(path).status_code == (403 if 0 < role < needed else 302), path
        assert visitor.post(path).status_code == (403 if role else 302), f"{path} took a form with no CSRF token"


def test_the_api_needs_a_token_whose_role_allows_it(server):
    operations = server.program().get("/api/v1/openapi.json").json()["paths"]
    callers = {
        "stranger": Visitor(server),
        "forged": Program(server, "rf_x"),
        "session": server.person("administrator"),
    }
    for path, methods in operations.items():
        for method in methods:
            address = path.format(fleet=1, number=1 if method == "get" else 999)
            found = {
                name: caller.request(method, address).status_code
                for name, caller in (callers | {role: server.program(role) for role in TOKENS}).items()
            }
            if method == "get":
                assert found == {"stranger": 401, "forged": 401, "session": 200, "viewer": 200, "planner": 200}, path
            else:
                assert found.pop("planner") in (404, 422)
                assert found == {"stranger": 401, "forged": 401, "session": 401, "viewer": 403}, path
    assert server.program().get("/fleets/1/").status_code == 302


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(server):
    administrator = server.person("administrator")
    page = administrator.submit("/settings/tokens", **{"token-name": "historian", "token-role": 1}).text
    secret, revoke = re.search(r"rf_[\w-]+", page)[0], re.search(r'action="([^"]+/revoke)"', page)[1]
    assert Program(server, secret).get("").ok and secret not in administrator.get("/settings").text
    assert secret not in server.in_django(
        "from rulfront.server.models import Token; print(list(Token.objects.values()))"
    )
    administrator.submit(revoke)
    assert Program(server, secret).get("").status_code == 401


def test_people_are_added_locked_out_and_signed_out(server):
    administrator, guesser, person = server.person("administrator"), Visitor(server), Visitor(server)
    fields = {"user-username": "fitter", "user-role": 2, "user-password1": PASSWORD, "user-password2": PASSWORD}
    weak = fields | {"user-password1": "password123", "user-password2": "password123"}
    assert "too common" in administrator.read(administrator.submit("/settings/users", **weak))
    assert "fitter can now sign in" in administrator.read(administrator.submit("/settings/users", **fields))
    assert person.sign_in("fitter").is_redirect and person.get("/fleets").status_code == 200
    assert [guesser.sign_in("fitter", "wrong").status_code for _ in range(5)] == [200] * 4 + [429]
    assert guesser.sign_in("fitter").status_code == 429
    leaver = Visitor(server)
    assert (
        leaver.sign_in("viewer").is_redirect and leaver.submit("/sign-out").is_redirect and leaver.get("/").is_redirect
    )
    assert leaver.get("/fleets").headers["Location"].startswith("/sign-in")


def test_a_form_leads_back_only_to_this_server_and_odd_addresses_are_no_fault(server):
    planner = server.person("planner")
    for back in ("//elsewhere.invalid/", "http://elsewhere.invalid/", "/\\elsewhere.invalid", "work-list", "/a\nb"):
        assert planner.submit("/fleets/1/capacity", back=back).headers["Location"] == "/fleets/1/"
    odd = [
        "?q=%00",
        "?page=" + "9" * 30,
        "?show=x&page=x",
        "unit?id=%00",
        "unit",
        "jobs/" + "9" * 30,
        "models/1/secret",
    ]
    assert [planner.get(f"/fleets/1/{path}").status_code for path in odd] == [400, 200, 200, 400, 404, 404, 404]
    assert planner.get("/fleets", headers={"Host": "elsewhere.invalid"}).status_code == 400
    assert planner.get("/welcome/anything").status_code == 404 and "/welcome/" not in server.log


@pytest.fixture(scope="module")
def schema(server):
    return schemathesis.openapi.from_dict(server.program().get("/api/v1/openapi.json").json())


def test_schemathesis_finds_no_server_error(server, schema):
    token, session, statuses = {"Authorization": f"Bearer {TOKENS['planner']}"}, requests.Session(), set()
    session.trust_env = False
    for result in schema.get_all_operations():
        for mode in schemathesis.GenerationMode:

            @hypothesis.settings(max_examples=12, suppress_health_check=list(hypothesis.HealthCheck))
            @hypothesis.given(result.ok().as_strategy(generation_mode=mode), hypothesis.strategies.integers(0, 3))
            def call(case, luck):
                # Most numbers name nothing, and would reach no further than a 404.
                if luck and isinstance(case.path_parameters, dict):
                    real = {"fleet": 1} | ({} if case.method == "DELETE" else {"number": 4})
                    case.path_parameters |= {name: real[name] for name in real if name in case.path_parameters}
                answer = case.call(server.address, session=session, headers=token)
                case.validate_response(answer, checks=[schemathesis.checks.not_a_server_error])
                statuses.add(answer.status_code)

            try:
                call()
            except (hypothesis.errors.Unsatisfiable, schemathesis.core.control.SkipTest):
                assert mode == schemathesis.GenerationMode.NEGATIVE
    assert {200, 404, 422} <= statuses


def test_a_folder_that_is_not_a_servers_or_is_newer_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "no server's folder" in cli("serve", tmp_path).stderr and len(list(tmp_path.iterdir())) == 1
    for text, message in (
        ("format = 2", "Upgrade rulfront"),
        ('format = 1\ntime_zone = "Mars"', "'time_zone' is wrong"),
        ('format = 1\nproxy = "gateway"', "'proxy' is wrong"),
    ):
        (tmp_path / "server.toml").write_text(text)
        assert message in cli("serve", tmp_path).stderr
