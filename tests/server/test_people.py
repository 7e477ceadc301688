"""Access ends when a person goes, and the settings cannot be undone from a stale page."""

import re

import pytest
from application import Api, Person, client
from serving import PASSWORD, TOKENS


@pytest.fixture
def kim(app):
    """A second administrator, who is signed in and has made a token."""
    user = app.db.User.objects.create(username="kim", role=3)
    person = Person(user)
    page = person.open("/settings").press("Make the token", **{"token-name": "kims", "token-role": 2})
    return f"user{user.id}", person, Api(re.search(r"rf_[\w-]+", page.text)[0])


def settings(app):
    return app.person("administrator").open("/settings")


def is_signed_in(person):
    return not person.open("/fleets").path.startswith("/sign-in")


def sign_in(name, password):
    return client().post("/sign-in", {"username": name, "password": password}).status_code


@pytest.mark.parametrize("is_removed", [False, True])
def test_sessions_and_tokens_end_with_their_person_for_good(app, kim, is_removed):
    prefix, person, api = kim
    assert api.move(4, "planned").status_code == 200
    page = (
        settings(app).press("Remove kim")
        if is_removed
        else settings(app).press("Save the people", **{f"{prefix}-is_active": []})
    )
    if not is_removed:
        assert api("get").status_code == 401
        page.press("Save the people", **{f"{prefix}-is_active": ["on"]})
    assert api("get").status_code == 401 and not is_signed_in(person)
    assert app.api.get("jobs/4")["changed_by"] == "kims (API)"


def test_a_token_can_do_no_more_than_its_owner_now_can(app, kim):
    prefix, _, api = kim
    settings(app).press("Save the people", **{f"{prefix}-role": 1})
    assert api.move(4, "planned").status_code == 403


def test_an_older_settings_tab_switches_nobody_on_again(app, kim):
    prefix, stale = kim[0], settings(app)
    settings(app).press("Save the people", **{f"{prefix}-is_active": []})
    refused = stale.press("Save the people", **{f"{prefix}-role": 2})
    assert "Someone changed “kim can sign in” to no" in refused.messages
    assert app.db.User.objects.filter(username="kim", role=3, is_active=False).exists()
    refused.press("Save the people")
    assert app.db.User.objects.filter(username="kim", role=2, is_active=False).exists()


def test_all_rows_are_saved_together_but_never_the_last_administrator(app):
    off = {user.username: f"user{user.id}-is_active" for user in app.db.User.objects.all()}
    refused = settings(app).press("Save the people", **{name: [] for name in off.values()})
    assert "only administrator" in refused.messages and app.db.User.objects.filter(is_active=True).count() == 3
    refused.press("Save the people", **{off["administrator"]: ["on"]})
    assert [user.username for user in app.db.User.objects.filter(is_active=True)] == ["administrator"]
    assert "only administrator" in settings(app).press("Remove administrator").messages


def test_a_person_and_their_token_can_be_limited_to_some_fleets(app):
    other, planner = app.new_fleet("Secret fleet"), app.db.User.objects.get(username="planner")
    settings(app).press("Save the people", **{f"user{planner.id}-fleets": ["all", "1"]})
    page = settings(app).press("Make the token", **{"token-name": "t", "token-role": 2, "token-owner": planner.id})
    token, person = re.search(r"rf_[\w-]+", page.text)[0], app.person()
    assert person.open("/").path == "/fleets/1/" and "Secret" not in person.open("/fleets")
    for path in ("", "set-up", "activity", "export/csv", "refresh"):
        assert person.open(f"/fleets/{other}/{path}").status == 404
    assert person.client.get(f"/api/v1/fleets/{other}/batches").status_code == 404
    assert [Api(token, fleet)("get").status_code for fleet in (1, other)] == [200, 404]
    assert Api(token).client.get("/api/v1/fleets").json()["count"] == 1 and Api(TOKENS["viewer"], other).get()
    settings(app).press("Save the people", **{f"user{planner.id}-fleets": ["all", "1"]})
    assert Api(token, other).get()


def test_forms_that_are_sent_twice_make_one_token_and_one_person(app):
    page = settings(app)
    person = {"user-username": "sam", "user-password1": PASSWORD, "user-password2": PASSWORD}
    first, reloaded = (page.press("Make the token", **{"token-name": "once"}) for _ in range(2))
    assert "rf_" in first and "rf_" not in reloaded and "was not done a second time" in reloaded.messages
    assert [page.press("Add the person", **person).messages for _ in range(2)] == ["sam can now sign in."] * 2
    assert app.db.Token.objects.filter(name="once").count() == app.db.User.objects.filter(username="sam").count() == 1


def test_a_lockout_ends_after_five_minutes_or_with_a_new_password(app, time_machine):
    time_machine.move_to("2027-01-04 09:00+00:00")
    for is_waited_out in (True, False):
        assert [sign_in("viewer", "wrong") for _ in range(5)][-1] == 429
        time_machine.shift(240)
        assert sign_in("viewer", PASSWORD) == 429
        if is_waited_out:
            time_machine.shift(70)
        else:
            settings(app).press(
                "Save the people", **{f"user{app.db.User.objects.get(username='viewer').id}-password": PASSWORD}
            )
        assert sign_in("viewer", PASSWORD) == 302


def test_the_password_page_has_no_markup_for_words(app):
    assert "<" not in app.person().open("/password").text
