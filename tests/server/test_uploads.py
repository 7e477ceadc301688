"""Uploads are judged before they count, from the first one on, and the set-up leads to a list."""

import pandas as pd
import plant
import pytest
from agreement import assert_unchanged, present
from application import Api, next_day
from serving import TOKENS

READINGS = "pump,date,vibration\nP-1,2026-01-01,1.5\nP-1,2026-01-02,1.6\nP-2,2026-01-01,1.4\nP-2,2026-01-02,1.7\n"


def set_up(app, fleet=1):
    return app.person("administrator").open(f"/fleets/{fleet}/set-up")


@pytest.mark.parametrize("holds", ["failures", "replacements", "events", "alarms", "assets"])
def test_readings_are_refused_as_anything_else(app, holds):
    assert "it holds readings, not" in app.person().upload(holds, {"day.csv": next_day(app.api)}).messages
    assert app.db.Batch.objects.count() == 8


def test_readings_that_first_came_as_failures_are_not_stored_twice(app):
    fleet, planner = app.new_fleet(), app.person()
    planner.upload("failures", {"rows.csv": READINGS}, fleet)
    assert "was sent as failures" in planner.upload("readings", {"rows.csv": READINGS}, fleet).messages


def test_an_entry_for_a_unit_with_no_readings_is_pointed_out(app):
    assert "P-999" in app.person().upload("events", {"log.csv": "pump,date,event\nP-999,2026-06-29,failure"}).messages


def test_names_must_differ_in_more_than_case(app):
    administrator = app.person("administrator")
    assert "Another fleet" in administrator.open("/fleets").press("Add the fleet", name="COOLING pumps").messages
    assert "Someone has this name" in administrator.open("/settings").press(
        "Add the person", **{"user-username": "Viewer"}
    )


def test_alarms_are_refused_as_failures(app):
    tables, fleet, planner = plant.plant()[0], app.new_fleet(), app.person()
    planner.upload("alarms", {"alarms.csv": tables["alarms"][:20]}, fleet)
    assert (
        "it holds alarms, not failures"
        in planner.upload("failures", {"more.csv": tables["alarms"][20:]}, fleet).messages
    )
    assert "Stored" in planner.upload("failures", {"log.csv": tables["failures"]}, fleet).messages


def test_a_batch_that_would_end_many_lives_is_shown_first(app):
    before, planner = present(app.api), app.person()
    alarms = next_day(app.api, 0)[["pump", "date"]].assign(code="E4")
    answer = app.api.send("failures", alarms, "alarms.csv")
    assert answer.status_code == 202 == app.api.send("failures", alarms).status_code
    planner.open("/").press("Update now")
    app.work()
    page = planner.open("/")
    assert (
        "alarms.csv does not count yet" in page
        and "It would end 30 of the 30 lives" in page
        and "and close 3 jobs" in page
    )
    assert app.health() == (200, "warning: A batch waits to be accepted")
    assert_unchanged(before, present(app.api))
    page.press("Accept alarms.csv")
    app.work()
    assert not app.api.items("jobs?show=open")
    set_up(app).press("Withdraw alarms.csv")
    app.work()
    assert_unchanged(before, present(app.api))


def test_the_usual_logs_are_not_held_back_and_strange_readings_are(app):
    from rulfront.server.data.batch_files import stored

    whole_log = pd.DataFrame(
        {name: cells.to_pandas() for name, cells in stored(app.db.Batch.objects.get(pk=2)).cells.items()}
    )
    a_week = "".join(f"P-10{number},2026-06-2{number},failure\n" for number in range(5, 9))
    a_quarter = next_day(app.api, 90)[["pump", "date"]][:15].assign(event="replacement")
    for log in (whole_log[::-1], f"pump,date,event\n{a_week}", a_quarter):
        assert app.api.send("events", log).status_code == 201
    day = next_day(app.api)
    assert "add 30 new units" in app.api.send("readings", day.assign(pump="X" + day["pump"])).json()["held"]
    assert "move the list on by" in app.api.send("readings", day[:1].assign(date="2026-12-01")).json()["held"]


def test_a_refusal_beside_a_good_file_stays_until_it_is_read(app):
    day, planner = next_day(app.api), app.person()
    page = planner.upload("readings", {"good.csv": day, "bad.csv": day.assign(date="soon")})
    app.work()
    assert "Stored good.csv" in page.reload().messages and "bad.csv, line 2" in page.reload().messages
    assert page.reload().press("Dismiss").messages == ""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (READINGS + "P-2,2062-01-03,1.8", "line 6, column 'date'"),
        (READINGS + ",2026-01-03,1.8", "line 6, column 'pump'"),
        (READINGS + "P-2,,1.8", "line 6, column 'date'"),
        ("pump,date,event\nP-1,2026-01-01,failure\nP-2,2026-01-05,replacement", "this is a log"),
        ("pump,date,event,cost\n" + "P-1,2026-01-01,failure,900\nP-1,2026-02-05,replacement,80\n" * 2, "this is a log"),
    ],
    ids=range(5),
)
def test_the_first_upload_is_judged_too(app, text, cause):
    fleet, planner = app.new_fleet(), app.person()
    assert cause in planner.upload("readings", {"first.csv": text}, fleet).messages
    assert "Stored" in planner.upload("readings", {"real.csv": READINGS}, fleet).messages


def test_the_set_up_says_what_is_next_and_no_step_is_an_error(app):
    tables, fleet = plant.plant()[0], app.new_fleet()
    log = (
        tables["failures"]
        .rename(columns={"machine": "Functional location"})
        .assign(order=range(len(tables["failures"])))
    )
    steps = {
        "Readings": lambda: app.person().upload("readings", {"r.csv": tables["data"]}, fleet),
        "How lives ended": lambda: app.person().upload("failures", {"f.csv": log}, fleet, ids="functional location"),
        "Costs": lambda: set_up(app, fleet).press("Save the costs", failure_cost=10, replacement_cost=1),
        "Train": lambda: None,
    }
    for step, take in steps.items():
        page = set_up(app, fleet)
        assert f"Next: {step}." in page and not page.soup.select(".flash.error")
        take()
        app.work()
    assert Api(TOKENS["planner"], fleet).get("batches")["count"] == 2


def test_roles_costs_and_the_name_are_saved_together_whichever_button_is_pressed(app):
    for button, role, cost in (("Save the costs", "ignore", 50_000), ("Save and read again", "sensor", 60_000)):
        set_up(app).press(button, **{"role:pressure": role}, failure_cost=cost, name=f"Pumps {cost}")
        fleet = app.db.Fleet.objects.get()
        assert (fleet.roles, fleet.failure_cost, fleet.name) == ({"pressure": role}, cost, f"Pumps {cost}")


def test_a_stale_set_up_keeps_both_peoples_changes(app):
    stale = set_up(app)
    set_up(app).press("Save the costs", lead_time=5)
    refused = stale.press("Save the costs", currency="CHF")
    assert "“Lead time, in days” to 5" in refused.messages and app.db.Fleet.objects.get().currency == "EUR"
    refused.press("Save the costs")
    assert app.db.Fleet.objects.filter(lead_time=5, currency="CHF").exists()


def test_a_rule_on_no_signal_is_refused_at_once(app):
    page = set_up(app).press("Save the costs", rule="vibraton>5", **{"role:pressure": "ignore"})
    assert "There is no signal 'vibraton'" in page and page.value("role:pressure") == "ignore"
    assert "counts from the next training" in page.press("Save the costs", rule="Vibration>5").messages


def test_new_costs_set_the_rule_again_with_no_training(app):
    def runs(model):
        return {
            path.name: path.stat().st_mtime_ns
            for path in (app.folder / "models" / str(model)).rglob("runs/*/*.safetensors")
        }

    tables, fleet = plant.plant()[0], app.new_fleet()
    for holds, name in (("readings", "data"), ("failures", "failures")):
        app.person().upload(holds, {f"{name}.csv": tables[name]}, fleet)
    app.work()
    set_up(app, fleet).press("Save the costs", failure_cost=10, replacement_cost=1, lead_time=1, every=4)
    first, api = app.trained(fleet, replay_from="2024-06-10"), Api(TOKENS["planner"], fleet)
    page = set_up(app, fleet).press("Save the costs", lead_time=3)
    assert "The list does not go by these" in page and "a lead time of 1 day," in page
    app.work()
    second = api.get()["model"]
    assert second != first and api.get("work-list")["summary"]["lead_time"] == 3 and runs(second) == runs(first)
    assert "does not go by these" not in set_up(app, fleet)
    assert "The replay" in app.person().open(f"/fleets/{fleet}/models/{second}")

    page = (
        app.person("administrator").open(f"/fleets/{fleet}/models/{first}").press("Go back to this model", despite="on")
    )
    assert f"This one is still model {second}" in page and not page.soup.select(".working button")
    work = app.db.Work.objects.filter(status="waiting").get()
    work.delete()
    app.tick()
    assert api.get("work-list")["model"] == first and "a lead time of 1 day," in set_up(app, fleet)


def test_the_api_says_when_a_word_stood_for_a_reading(app):
    rows = next_day(app.api).to_dict("records")
    answer = app.api("post", "readings", rows=[rows[0] | {"vibration": "high"}, *rows[1:]]).json()
    assert "taken as missing: high" in " ".join(answer["notices"])


def test_assets_that_are_sent_again_win(app):
    right = next_day(app.api)[["pump"]].assign(site="north")
    statuses = [
        app.api.send("assets", table).status_code for table in (right, right.assign(site="x"), right, right, right[:3])
    ]
    assert statuses == [201, 201, 201, 200, 202]
