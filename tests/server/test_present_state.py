"""Every page, count, export and route changes at the moment that something is recorded, before any new list."""

import re

import numpy as np
import pandas as pd
import pumps
import pytest
from agreement import assert_agreement, assert_unchanged, exported, present
from application import Api, next_day, words
from serving import TOKENS

TODAY = "2026-06-29T00:00"


def unit_page(person, unit):
    return person.open(f"/fleets/1/unit?id={unit}")


@pytest.mark.parametrize("time", ["2026-06-27T12:00", TODAY, "2026-07-01T09:00"])
@pytest.mark.parametrize("kind", ["replacement", "failure", "retirement"])
def test_an_ending_counts_at_once_and_its_withdrawal_too(app, kind, time):
    planner, before = app.person(), present(app.api)
    spares = app.api.get("work-list")["summary"]["spares"][0]
    page = unit_page(planner, "P-104").press("Record it", kind=kind, time=time)
    assert "It closes job 7" in page.messages
    for has_a_new_list in (False, True):
        assert_agreement(app.api, planner)
        if time >= TODAY or not has_a_new_list:
            assert "2 jobs to order" in planner.open("/") and "2 to replace" in planner.open("/")
            assert app.api.get("work-list")["summary"]["spares"][0] == pytest.approx(spares - 1, abs=0.01)
        app.work()
    if time >= TODAY:
        latest = app.api.items(f"forecasts/{app.api.get()['forecast']}")
        assert sum(row["action"] == "replace" for row in latest) == 2

    page.reload().press(f"Withdraw the {kind} of {time[:10]}")
    for _ in range(2):
        assert_agreement(app.api, planner)
        assert_unchanged(before, present(app.api))
        app.work()
    assert "Planned for 2026-07-02, by planner" in planner.open("/fleets/1/jobs/7")


def test_a_retired_unit_leaves_every_list_and_count_and_can_come_back(app):
    planner = app.person()
    for days in range(1, 13):
        app.api.send("readings", next_day(app.api, days, P_118=None))
    app.work()
    assert "retire it on its page" in planner.open("/") and app.api.row("P-118")["quiet"]
    assert "It was retired on" in unit_page(planner, "P-118").press(
        "Record it", kind="retirement", time="2026-07-01T00:00"
    )
    for _ in range(2):
        assert app.api.row("P-118") is None and app.api.get("jobs/4")["state"] == "dismissed"
        assert app.api.get("work-list")["summary"]["units"] == 29
        assert "P-118" in planner.open("/fleets/1/?show=retired")
        app.work()
    assert "Readings have stopped" not in planner.open("/")
    assert app.api.record("P-118", "replacement", "2026-07-11").status_code == 201
    app.api.send("readings", next_day(app.api, P_118=1.1))
    app.work()
    assert app.api.row("P-118")["time"] == "2026-07-12" and "Retired" not in planner.open("/")


def test_a_replaced_unit_whose_feed_never_comes_back_turns_silent(app):
    planner = app.person()
    app.api.move(4, "done", time=TODAY)
    for days, is_silent in ((1, False), (10, True)):
        app.api.send("readings", next_day(app.api, days, P_118=None))
        app.work()
        assert app.api.row("P-118")["quiet"] == is_silent
        assert (
            "P-118" in words(planner.open("/fleets/1/?show=silent").soup.main.select_one(".lines, .empty"))
        ) == is_silent
        assert_agreement(app.api, planner)
    assert "has had no reading since" in unit_page(planner, "P-118")


def test_a_dismissed_job_is_marked_and_linked_and_orders_nothing(app):
    planner = app.person()
    planner.open("/fleets/1/jobs/4").press("Dismiss it", note="It was only the sensor")
    line = planner.open("/fleets/1/?show=all&q=P-118").soup.select_one(".lines > li")
    assert "monitor" in words(line) and "Job 4 dismissed by planner" in words(line) and not line.select(".pill.replace")
    row = app.api.row("P-118")
    assert (row["action"], row["advice"], row["due"], row["note"]) == (
        "monitor",
        "replace",
        None,
        "It was only the sensor",
    )
    assert_agreement(app.api, planner)


def test_a_failure_is_not_shown_as_a_success(app):
    app.api.record("P-118", "failure", TODAY)
    line = app.person().open("/fleets/1/?show=all&q=P-118").soup.select_one(".lines > li")
    assert line.select(".pill.failed") and not line.select(".pill.done")


def test_exports_and_prints_have_the_jobs_and_say_what_they_show(app):
    planner = app.person()
    app.api.move(6, "dismissed")
    assert planner.client.get("/fleets/1/export/csv").content.startswith(b"\xef\xbb\xbfunit,")
    assert planner.client.get("/fleets/1/export/jobs").content.startswith(b"\xef\xbb\xbfjob,")
    assert exported(planner, "jobs")["state"].tolist()[:3] == ["open", "planned", "dismissed"]
    sheet = exported(planner, "xlsx").set_index("Unit").loc["P-104"]
    assert sheet[["Job", "Its state", "Planned for", "Note"]].tolist() == [
        7,
        "planned",
        pd.Timestamp("2026-07-02"),
        "With the night shift.",
    ]
    page = planner.open("/fleets/1/?print=1&q=P-104")
    assert (
        "only those that match “P-104”" in page
        and "Job 7 planned for 2026-07-02 by planner “With the night shift.”" in page
    )


def test_the_verdict_stands_on_every_page_that_the_model_speaks_on(app):
    app.db.TrainedModel.objects.update(verdict="do not use it")
    app.restart()
    for path in ("", "outlook", "track-record"):
        banner = app.person().open(f"/fleets/1/{path}").soup.select_one(".flash.error")
        assert "Do not use it" in words(banner) and banner.a["href"] == "/fleets/1/models/1"


def test_in_time_means_the_same_in_the_track_record_as_in_the_replay(app):
    from rulfront.server.training.model_files import findings_of

    window = findings_of(1)["replay"]["terms"]["window"]
    assert window != 3 + 7 + 30 and f"to {window:.0f} days before the failure" in app.person().open(
        "/fleets/1/track-record"
    )


def test_a_quarter_is_the_sum_of_its_months(app):
    rows = {
        words(row.th): [float(words(cell).split()[0]) for cell in row("td")]
        for row in app.person().open("/fleets/1/outlook").soup.select("tbody tr")
    }
    (quarter,) = [own for label, own in rows.items() if label.startswith("Q3 2026, 1 Jul to")]
    months = [
        own[0] for label, own in rows.items() if label in ("Jul 2026", "Aug 2026") or re.fullmatch(r"1–\d+ Sep", label)
    ]
    assert len(months) == 3 and quarter[0] == pytest.approx(sum(months), abs=0.6)


def test_a_reason_says_that_its_figure_is_a_mean_and_the_band_leaves_out_worn_units(app):
    from rulfront.server.lists.latest import Latest

    assert "vibration high (5-day mean" in app.api.row("P-118")["reasons"]
    latest = Latest.of(app.db.Fleet.objects.get())
    column = latest.sensors.index("vibration")
    readings = pd.Series(latest.arrays["readings"][:, column])
    assert latest.arrays["band"][1, column] < min(readings.quantile(0.95), readings.median() + 1)


def test_where_ids_are_serial_numbers_a_replaced_unit_is_not_awaited(app):
    rows, fleet = pumps.TABLE.drop(columns="age"), app.new_fleet()
    rows = rows[rows["date"] < pumps.START]
    ends = rows[rows["failed"] == 1][["unit", "date"]]
    log = ends.assign(event=np.resize(["failure", "failure", "replacement"], len(ends)))
    for holds, table in (("readings", rows.drop(columns="failed")), ("events", log)):
        app.person().upload(holds, {f"{holds}.csv": table}, fleet)
    app.work()
    app.person("administrator").open(f"/fleets/{fleet}/set-up").press(
        "Save the costs", failure_cost=10, replacement_cost=1
    )
    app.trained(fleet, methods=["age"])
    listed = Api(TOKENS["planner"], fleet).get("work-list?limit=1000")
    replaced = set(log["unit"][log["event"] == "replacement"].astype(str))
    assert (
        len(replaced) > 5 and not replaced & {row["unit"] for row in listed["items"]} and not listed["summary"]["quiet"]
    )
