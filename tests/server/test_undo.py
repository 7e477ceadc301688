"""Withdrawing gives back what was there, and two people cannot undo each other."""

import pandas as pd
import pyarrow as pa
import pytest
from agreement import assert_agreement, assert_unchanged, present
from application import next_day

TODAY = "2026-06-29T00:00"


def job_page(person, number):
    return person.open(f"/fleets/1/jobs/{number}")


@pytest.mark.parametrize("button", ["It is done", "Dismiss it"])
def test_opening_a_job_again_gives_back_its_plan_even_after_later_readings(app, button):
    planner = app.person()
    job_page(planner, 7).press(button, done=TODAY)
    app.api.send("readings", next_day(app.api, P_104=12.5))
    app.work()
    assert "Job 7 is planned for 2026-07-02" in job_page(planner, 7).press("Open it again").messages
    app.work()
    assert [job["id"] for job in app.api.items("jobs?show=open")] == [4, 6, 7]
    assert_agreement(app.api, planner)


def test_a_wrong_log_and_wrong_readings_leave_no_trace(app):
    before = present(app.api)
    log = app.api.send("events", "pump,date,event\nP-104,2026-06-27,failure\nP-118,2026-06-29,replacement").json()
    wrong = app.api.send(
        "readings", next_day(app.api, 0, P_101=9.0, P_115=1.1).query("pump in ('P-101', 'P-115')")
    ).json()
    later = app.api.send("readings", next_day(app.api, 1, P_101=12.0)).json()
    app.work()
    assert [app.api.get(f"jobs/{number}")["state"] for number in (4, 7)] == ["done", "failed"]
    assert app.api.row("P-101")["job_state"] == "open"
    for batch in (log, wrong, later):
        app.api("delete", f"batches/{batch['id']}")
    app.work()
    assert_unchanged(before, present(app.api))


def test_withdrawing_right_data_and_sending_it_again_keeps_every_job(app):
    from rulfront.server.data.batch_files import stored

    before = present(app.api)
    for batch in app.db.Batch.objects.filter(pk__in=[2, 6, 8]):
        app.api("delete", f"batches/{batch.id}")
    app.work()
    assert present(app.api)[2] != before[2]
    for batch in app.db.Batch.objects.filter(pk__in=[2, 6, 8]):
        rows = pa.table(stored(batch).cells).to_pandas()
        answer = app.api.send(batch.holds, rows)
        if answer.status_code == 202:
            app.api("post", f"batches/{answer.json()['id']}/accept")
    app.work()
    assert_unchanged(before, present(app.api))


@pytest.mark.parametrize("button", ["Dismiss it", "Add the note"])
@pytest.mark.parametrize("job", [4, 7])
def test_what_was_done_with_the_job_of_a_life_that_never_was_changes_nothing(app, job, button):
    before = app.api.get(f"jobs/{job}")
    (event,) = app.api.record(before["unit"], "replacement", "2026-06-26").json()
    app.work()
    job_page(app.person(), 8).press(button, note="The same pump")
    app.api("delete", f"events/{event['id']}")
    app.work()
    row = app.api.row(before["unit"])
    assert (row["action"], row["job"], row["planned_for"]) == ("replace", job, before["planned_for"])


def test_the_jobs_of_a_wrong_batch_go_with_it_though_right_readings_have_followed(app):
    right, days = next_day(app.api, 5), [next_day(app.api, day).assign(vibration=12.5) for day in range(1, 5)]
    wrong = app.api.send("readings", pd.concat(days)).json()
    app.work()
    app.api.send("readings", right)
    app.work()
    assert len(app.api.items("jobs?show=open")) == 30
    app.api("delete", f"batches/{wrong['id']}")
    app.work()
    assert [job["id"] for job in app.api.items("jobs?show=open")] == [4, 6, 7]


def test_a_job_outlives_the_readings_that_it_was_opened_on(app):
    app.api.send("readings", next_day(app.api))
    for batch in (1, 3, 4, 5, 7, 8):
        app.api("delete", f"batches/{batch}")
    app.work()
    assert (app.api.row("P-104")["job"], app.api.get("jobs/7")["state"]) == (7, "planned")


def test_a_plan_for_long_after_the_due_date_is_marked_and_takes_no_place(app):
    assert "long after it is due" not in app.person().open("/")
    app.api.move(4, "planned", time="2026-12-01")
    page = app.person().open("/fleets/1/").press("Set", capacity=2)
    assert (
        "Job 4 planned for 2026-12-01 by planner token (API) long after" in page.text.partition("these do not fit")[2]
    )


def test_what_ends_a_later_life_leaves_an_earlier_job_as_it_was(app):
    before = app.api.get("jobs/2")
    assert (before["unit"], before["state"]) == ("P-130", "failed")
    app.api.record("P-130", "replacement", TODAY)
    app.work()
    assert app.api.get("jobs/2") == before


def test_a_note_leaves_the_plan_alone_and_history_keeps_its_dates(app):
    planner = app.person()
    assert "Planned for 2026-07-02" in job_page(planner, 7).press("Add the note", note="The crane is booked")
    assert app.api.move(7, "planned", note="by a program").json()["planned_for"] == "2026-07-02 00:00:00"
    job_page(planner, 7).press("Plan it", planned="2026-07-05T08:00")
    page = job_page(planner, 7)
    assert "planned for 2026-07-02 planner The crane is booked" in page and "planned for 2026-07-05 planner" in page


def test_the_second_to_record_one_replacement_is_told(app):
    first, second = app.person(), app.person("administrator")
    stale = second.open("/fleets/1/unit?id=P-118")
    job_page(first, 4).press("It is done", done="2026-06-29T08:00")
    refused = stale.press("Record it", kind="replacement", time="2026-06-29T10:00", note="Fitted by Kim")
    assert "A replacement was recorded by planner" in refused.messages
    assert (refused.value("note"), refused.value("kind")) == ("Fitted by Kim", "replacement")
    assert "was already recorded, by planner" in refused.press("Record it").messages
    assert app.api.record("P-118", "replacement", "2026-06-29 11:00").status_code == 200
    assert sum(event["unit"] == "P-118" for event in app.api.items("events")) == 1
    job_page(first, 4).press("Open it again")
    app.work()
    assert app.api.get("jobs/4")["state"] == "open"


def test_a_job_is_not_opened_again_while_another_entry_ends_its_life(app):
    app.api.record("P-118", "failure", TODAY)
    app.api.record("P-118", "replacement", "2026-07-01")
    assert "A replacement recorded by" in job_page(app.person(), 4).press("Open it again").messages
    assert not any(event["withdrawn_at"] for event in app.api.items("events"))
    assert_agreement(app.api, app.person())


def test_to_withdraw_from_a_stale_page_says_who_was_first(app):
    first, second = app.person(), app.person("administrator")
    for path, button in (
        ("unit?id=P-101", "Withdraw the note of 2026-06-29"),
        ("set-up", "Withdraw simulated-readings-2026-06-29.csv"),
    ):
        stale = second.open(f"/fleets/1/{path}")
        first.open(f"/fleets/1/{path}").press(button)
        assert "was already withdrawn, by planner" in stale.press(button).messages


def test_times_that_cannot_be_right_are_refused_and_nothing_typed_is_lost(app, time_machine):
    time_machine.move_to("2026-06-30 12:00+00:00")
    planner, before = app.person(), present(app.api)
    for button, typed, cause in (
        ("Plan it", {"planned": "2025-07-01T08:00"}, "has passed"),
        ("It is done", {"done": "2026-07-01T08:00"}, "is in the future"),
    ):
        page = job_page(planner, 4).press(button, note="Mine", **typed)
        assert cause in page.messages and all(
            page.value(name) == text for name, text in (typed | {"note": "Mine"}).items()
        )
    page = planner.open("/fleets/1/unit?id=P-101").press(
        "Record it", kind="failure", time="2016-06-01T00:00", note="Mine"
    )
    assert "before this unit's readings begin" in page.messages and page.reload().value("note") == "Mine"
    assert_unchanged(before, present(app.api))


def test_a_double_click_is_one_click(app):
    planner = app.person()
    page = planner.open("/fleets/1/")
    answers = [page.press("Plan job 4") for _ in range(2)]
    assert not any(answer.soup.select(".flash.error") for answer in answers)
    assert app.api.get("jobs/4")["version"] == 2 and "Job 4 is planned" in answers[0].messages


def test_capacity_from_a_stale_page_is_refused(app):
    stale = app.person().open("/fleets/1/")
    app.person("administrator").open("/fleets/1/").press("Set", capacity=1)
    page = stale.press("Set", capacity=2)
    assert "were set to 1" in page.messages and page.value("capacity") == "2" and "do not fit" in page


def test_every_form_is_guarded_and_its_address_opens_a_page(app):
    administrator, checked = app.person("administrator"), set()
    for path in (
        "/settings",
        "/fleets",
        *(f"/fleets/1/{tab}" for tab in ("", "jobs/4", "unit?id=P-101", "set-up", "models")),
    ):
        for form in administrator.open(path).soup.select("main form[method=post]"):
            assert form.find(attrs={"name": "page"}), form["action"]
            assert form["action"] in checked or administrator.open(form["action"]).status == 200
            checked.add(form["action"])
    assert len(checked) > 20 and administrator.open("/sign-out").status == 200
