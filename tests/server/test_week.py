"""A team's week on the saved folder of format 1: batches, jobs, events, the schedule and notifications."""

import io
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import openpyxl
import pandas as pd
import pytest
from serving import Listener, Server, days_readings, tomorrow
from support import HOSTILE, wait_for

import rulfront

COUNTS = {"batches": 8, "events": 4, "jobs": 7, "forecasts": 6}


@pytest.fixture(scope="module")
def messages():
    with Listener() as listener:
        yield listener


@pytest.fixture(scope="module")
def server(tmp_path_factory, new_database, messages):
    folder = tmp_path_factory.mktemp("week") / "plant"
    settings = f"""time_zone = "Asia/Kolkata"\nupload_limit_mb = 1\n[sources]\n"Cooling pumps" = "pumps.toml"
[notifications]\nPlanners = "{messages.address("all")}" """
    made = Server.from_fixture(folder, new_database(), settings)
    (folder / "pumps.toml").write_text('[data]\nurl = "sqlite:///historian.db"\nquery = "select * from readings"')
    with closing(sqlite3.connect(folder / "historian.db")) as historian:
        historian.execute("create table readings (pump, date, vibration, temperature, pressure)")
    messages.received.clear()
    with made as running:
        yield running


@pytest.fixture
def api(server):
    program = server.program()
    program.settled()
    return program


def row_of(api, unit):
    return next((row for row in api.items("work-list") if row["unit"] == unit), None)


def test_the_folder_of_format_1_opens_whole(server, api):
    assert {name: api.get(name).json()["count"] for name in ("batches", "events", "jobs", "forecasts")} == COUNTS
    assert [job["unit"] for job in api.get("jobs?show=open").json()["items"]] == ["P-118", "P-115", "P-104"]
    assert all(len(api.items(f"forecasts/{one['id']}")) >= 28 for one in api.items("forecasts"))
    viewer = server.person("viewer")
    assert "3 jobs to order this week" in viewer.read("/") and "With the night shift." in viewer.read(
        "/fleets/1/jobs/7"
    )
    assert "The seal was checked." in viewer.read("/fleets/1/unit?id=P-101")
    assert "5 lists since" in viewer.read("/fleets/1/track-record") and "Use it" in viewer.read("/fleets/1/models/1")
    before = api.items("work-list")
    server.person("planner").submit("/fleets/1/refresh")
    assert api.settled()["forecast"] == COUNTS["forecasts"] + 1
    assert [row["rul"] for row in api.items("work-list")] == pytest.approx([row["rul"] for row in before])


@pytest.mark.parametrize(
    ("holds", "name", "content", "message"),
    [
        (
            "readings",
            "day.csv",
            "{head}\nP-101,{day},1,50,6\nP-102,{day},1..2,50,6",
            "day.csv, line 3, column 'vibration'",
        ),
        ("readings", "day.csv", "{head}\nP-101,31st,1,50,6", "day.csv, line 2, column 'date'"),
        ("readings", "day.csv", "{head}\n,{day},1,50,6", "day.csv, line 2, column 'pump'"),
        ("readings", "day.csv", "{head}\nP-101,2099-01-01,1,50,6", "is in the future"),
        ("readings", "day.csv", "{head}\nP-101,03/04/2026,1,50,6", "or month/day. Set “Order of dates” in the set-up"),
        ("readings", "day.csv", "{head}\nP-101,{day} 00:00+01:00,1,50,6", "names a time zone"),
        ("readings", "day.csv", "pump,date,vibration\nP-101,{day},1", "also needs 'pressure' and 'temperature'"),
        ("readings", "day.xlsx", "{head}", "day.xlsx"),
        ("readings", "model.pkl", "{head}", "model.pkl: this is no table"),
        ("readings", "big.csv", "{head}" + "\nP-101,{day},1,50,6" * 60_000, "over the limit of 1 MB"),
        (
            "events",
            "log.csv",
            "pump,date,event\nP-101,{day},failure\nP-102,{day},ZM03",
            "log.csv, line 3, column 'event'",
        ),
        ("events", "log.csv", "pump,date,type\nP-101,{day},failure", "its columns are not those of"),
    ],
    ids=range(12),
)
def test_a_bad_upload_is_named_and_changes_nothing(server, api, holds, name, content, message):
    before = api.get("batches").json(), api.get("").json(), sorted((server.folder / "batches").iterdir())
    text = content.format(head="pump,date,vibration,temperature,pressure", day=tomorrow(api))
    said = server.person("planner").upload(1, holds, name, text)
    assert message in said and "Nothing of this file was stored" in said and "--" not in said and "upload." not in said
    assert (api.get("batches").json(), api.get("").json(), sorted((server.folder / "batches").iterdir())) == before


def test_a_request_that_is_too_large_is_refused_with_the_limit(server, api):
    before = api.get("batches").json()
    text = "x" * 20 * 2**20
    planner = server.person("planner")
    for answer, limit in (
        (api.post("readings", json={"rows": [{"pump": text}]}), "20 MB"),
        (planner.submit("/fleets/1/events", note=text), "20 MB"),
        (planner.submit("/fleets/1/events", note=["x"] * 5001), "5,000 fields"),
        (planner.submit("/fleets/1/set-up/upload", [("files", ("day.csv", "x"))] * 101), "100 files"),
    ):
        assert answer.status_code == 400
        assert f"over the limit of {limit}" in answer.text and "malformed" not in answer.text
    assert api.get("batches").json() == before


def test_the_notices_of_the_api_name_no_flags(api):
    """The first lists were stored in the command's words."""
    for one in api.items("forecasts"):
        notices = " ".join(api.get(f"forecasts/{one['id']}").json()["notices"])
        assert "“Words in the logs”" in notices and "--" not in notices


def test_a_batch_is_stored_once_read_however_it_is_spelled_and_can_be_withdrawn(server, api):
    before, readings = api.get("work-list").json(), days_readings(api)
    with ThreadPoolExecutor(3) as pool:
        sent = list(pool.map(lambda _: server.program().post("readings", json={"rows": readings}), range(3)))
    assert sorted(answer.status_code for answer in sent) == [200, 200, 201] and len({a.json()["id"] for a in sent}) == 1
    api.settled()
    by_json = api.get("work-list").json()
    assert by_json["as_of"] > before["as_of"]
    assert api.delete(f"batches/{sent[0].json()['id']}").json()["withdrawn_at"] and api.settled()["error"] is None
    assert api.get("work-list").json()["items"] == before["items"]

    frame = pd.DataFrame(readings).rename(columns=str.upper)
    frame["DATE"] = pd.to_datetime(frame["DATE"]).dt.strftime("%d %b %Y")
    text = "Pump export\n\n" + frame[frame.columns[::-1]].to_csv(sep=";", decimal=",", index=False)
    assert "Stored export.CSV" in server.person("planner").upload(1, "readings", "export.CSV", text.encode("utf-16"))
    api.settled()
    assert api.get("work-list").json()["items"] == by_json["items"]
    bad = api.post("readings", json={"rows": [*readings, readings[0] | {"pressure": "6x"}]})
    assert bad.status_code == 422 and f"row {len(readings) + 1}, column 'pressure'" in bad.json()["detail"]


def test_the_list_is_the_librarys_own_for_the_same_tables(server, api, tmp_path):
    """The library is given the recorded events as rows of its log, and makes every forecast anew."""
    (tmp_path / "model").write_bytes(server.person("viewer").get("/fleets/1/models/1/download").content)
    tables = [pd.read_parquet(path).drop(columns="(row in the file)") for path in (server.folder / "batches").iterdir()]
    tables = [one.rename(columns=str.lower).assign(date=lambda rows: pd.to_datetime(rows["date"])) for one in tables]
    readings = pd.concat([one for one in tables if "vibration" in one]).drop_duplicates()
    recorded = [(e["unit"], pd.Timestamp(e["time"]), e["kind"]) for e in api.items("events") if e["kind"] != "note"]
    log = pd.concat(
        [*(one for one in tables if "event" in one), pd.DataFrame(recorded, columns=["pump", "date", "event"])]
    )
    served = api.get("work-list").json()
    expected = rulfront.load_model(tmp_path / "model").predict(readings, events=log, as_of=served["as_of"])
    got = pd.DataFrame(served["items"])
    assert got[["unit", "action", "reasons"]].values.tolist() == expected[["unit", "action", "reasons"]].values.tolist()
    assert got["rul"].tolist() == pytest.approx(expected["rul"].tolist())


def test_a_later_batch_corrects_an_earlier_one_until_it_is_withdrawn(api):
    def listed_after(answer):
        assert answer.ok and api.settled()["error"] is None
        return api.items("work-list")

    before, right = api.items("work-list"), days_readings(api)
    wrong = api.post("readings", json={"rows": [row | {"vibration": 25.5} for row in right]})
    of_wrong, correction = listed_after(wrong), api.post("readings", json={"rows": right})
    corrected = listed_after(correction)
    assert corrected != of_wrong and listed_after(api.delete(f"batches/{wrong.json()['id']}")) == corrected
    undone = listed_after(api.delete(f"batches/{correction.json()['id']}"))
    assert [row["rul"] for row in undone] == pytest.approx([row["rul"] for row in before], rel=1e-5)


def test_rows_sent_again_after_a_correction_count_again(api):
    def sent(rows):
        batch = api.post("readings", json={"rows": rows}).json()["id"]
        assert api.settled()["error"] is None
        return batch, {row["unit"]: row["rul"] for row in api.items("work-list")}

    right = days_readings(api)
    first, _ = sent(right[:5])
    others, _ = sent(right[5:])
    assert sent(right[:5])[0] == first
    _, listed = sent(right[5:])
    wrong, of_wrong = sent([row | {"vibration": 9.0} for row in right[:5]])
    again, put_right = sent(right[:5])
    assert again > wrong and put_right == pytest.approx(listed) and of_wrong != pytest.approx(listed)
    assert sent(right[:5])[0] == again
    for batch in (first, others, wrong, again):
        assert api.delete(f"batches/{batch}").ok
    api.settled()


def test_a_job_is_planned_done_and_corrected(server, api):
    job, as_of = api.get("jobs/4").json(), str(pd.Timestamp(api.get("work-list").json()["as_of"]))
    planned = api.patch("jobs/4", json={"state": "planned", "version": job["version"], "time": as_of}).json()
    assert (planned["planned_for"], planned["changed_by"]) == (as_of, "planner token (API)")
    for time, cause in ((None, "Say when"), ("2099-01-01", "in the future"), ("2001-01-01", "before this life")):
        assert cause in api.patch("jobs/4", json={"state": "done", "version": planned["version"], "time": time}).text
    two_days_ago = str(pd.Timestamp(as_of) - pd.Timedelta(days=2))
    done = api.patch("jobs/4", json={"state": "done", "version": planned["version"], "time": two_days_ago}).json()
    api.settled()
    assert api.items("events")[-1] | {"made_at": 0, "id": 0} == {
        **{"unit": job["unit"], "component": "", "kind": "replacement", "time": two_days_ago, "note": "", "job": 4},
        **{"made_by": "planner token (API)", "made_at": 0, "id": 0, "withdrawn_at": None},
    }
    assert "Age: 2 days" in server.person("viewer").read(f"/fleets/1/unit?id={job['unit']}")

    # It still reads worn, so the list opens a job for the new life. That one gives way.
    (for_new_life,) = [one["id"] for one in api.items("jobs?show=open") if one["unit"] == job["unit"]]
    again = api.patch("jobs/4", json={"state": "open", "version": done["version"]}).json()
    assert api.patch("jobs/4", json={"state": "open", "version": again["version"]}).ok and again["state"] == "planned"
    api.settled()
    assert api.get(f"jobs/{for_new_life}").json()["state"] == "dismissed"
    assert api.items("events")[-1]["withdrawn_at"] and row_of(api, job["unit"])["action"] == "replace"
    assert [one["id"] for one in api.items("jobs?show=open") if one["unit"] == job["unit"]] == [4]


def test_two_people_on_one_job_do_not_undo_each_other(server, api):
    version, people = (
        api.get("jobs/6").json()["version"],
        [server.person(name) for name in ("planner", "administrator")],
    )
    moves = [{"state": "dismissed", "note": "not worn"}, {"state": "planned", "note": "on Friday"}]
    with ThreadPoolExecutor(2) as pool:
        answers = list(pool.map(lambda p, m: p.submit("/fleets/1/jobs/6/move", version=version, **m), people, moves))
    loser = [answer.headers["Location"] for answer in answers].index("/fleets/1/jobs/6")
    page = people[loser].get("/fleets/1/jobs/6").text
    assert f"by {('planner', 'administrator')[1 - loser]} at" in page and f'value="{moves[loser]["note"]}"' in page
    job = api.get("jobs/6").json()
    assert (job["state"], job["version"]) == (moves[1 - loser]["state"], version + 1)
    assert api.patch("jobs/6", json={"state": "open", "version": version}).status_code == 409

    api.patch("jobs/6", json={"state": "dismissed", "version": job["version"]})
    people[0].submit("/fleets/1/refresh")
    api.settled()
    assert job["unit"] not in [one["unit"] for one in api.items("jobs?show=open")]


@pytest.mark.parametrize("days_ago", [0, 2])
def test_a_failure_in_a_log_closes_its_job_until_the_log_is_withdrawn(api, days_ago):
    """With readings after it, a new life begins, which reads worn and gets a job of its own."""
    job, as_of = api.get("jobs/7").json(), pd.Timestamp(api.get("work-list").json()["as_of"])
    text = f"pump,date,event\n{job['unit'].lower()},{as_of - pd.Timedelta(days=days_ago):%F},breakdown"
    batch = api.post("batches", files={"file": ("late.csv", text)}, data={"holds": "events"}).json()
    api.settled()
    assert api.get("jobs/7").json()["state"] == "failed"
    assert row_of(api, job["unit"])["action"] == ("replace" if days_ago else "failed")
    api.delete(f"batches/{batch['id']}")
    api.settled()
    assert [one["id"] for one in api.items("jobs?show=open") if one["unit"] == job["unit"]] == [7]


def test_events_are_taken_all_or_none_and_once(api):
    as_of, count = api.get("work-list").json()["as_of"], api.get("events").json()["count"]
    failure = {"unit": "p-104", "kind": "failure", "time": as_of}
    refused = api.post("events", json={"events": [failure, failure | {"unit": "P-999"}]})
    assert "Event 2: There is no unit 'P-999'" in refused.text and api.get("jobs/7").json()["state"] == "planned"
    first, again = (api.post("events", json={"events": [failure]}) for _ in range(2))
    assert (first.status_code, again.status_code, api.get("events").json()["count"]) == (201, 200, count + 1)
    assert first.json()[0]["job"] == 7 and api.get("jobs/7").json()["state"] == "failed"
    api.delete(f"events/{first.json()[0]['id']}")
    assert api.settled()["error"] is None and api.get("jobs/7").json()["state"] == "planned"


def test_the_schedule_reads_its_inbox_and_source_and_tells_of_each_job_once(server, api, messages):
    administrator, inbox = server.person("administrator"), server.folder / "inbox" / "1" / "readings"
    form = {"fleet1-schedule": "weekly", "fleet1-weekday": 0, "fleet1-hour": 6, "fleet1-channels": "Planners"}
    next_run = administrator.read(administrator.submit("/fleets/1/schedule", **form)).partition("next run is at ")[2][
        :16
    ]
    assert (pd.Timestamp(next_run).day_name(), next_run[-5:]) == ("Monday", "06:00")

    worn = [row | {"pump": "N-1", "vibration": 28.0} for row in days_readings(api)[:1]]
    history = [worn[0] | {"date": str(pd.Timestamp(worn[0]["date"]) - pd.Timedelta(days=n))[:10]} for n in range(30)]
    with closing(sqlite3.connect(server.folder / "historian.db")) as historian:
        pd.DataFrame(history).to_sql("readings", historian, index=False, if_exists="append")
    inbox.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(days_readings(api)).to_csv(inbox / "good.csv", index=False)
    (inbox / "bad.csv").write_text("pump,date,vibration,temperature,pressure\nP-101,soon,1,2,3")
    for name in ("good.csv", "bad.csv"):
        os.utime(inbox / name, (0, 0))
    count, messages.down = api.get("batches").json()["count"], {"all"}
    server.in_django("from rulfront.server.models import *; Fleet.objects.update(next_run='2020-01-01 00:00Z')")
    wait_for(lambda: api.get("batches").json()["count"] == count + 2, pause=0.3)
    api.settled()
    wait_for(lambda: "could not be sent" in administrator.read("/"), pause=0.3)
    assert "bad.csv, line 2" in administrator.read("/") and "has not reached" in administrator.read("/settings")
    assert "line 2" in next((inbox / "refused").glob("*.why.txt")).read_text() and len(list(inbox.glob("taken/*"))) == 1

    messages.down = set()
    for _ in range(2):
        administrator.submit("/fleets/1/refresh")
        api.settled()
    (job,) = [one for one in api.items("jobs?show=open") if one["unit"] == "N-1"]
    wait_for(lambda: "could not be sent" not in administrator.read("/"), pause=0.3)
    assert sum(line.startswith(f"Job {job['id']}: N-1") for line in messages.lines("all")) == 1
    assert api.get("batches").json()["count"] == count + 2


def test_jobs_that_have_waited_say_so(server, api):
    job, viewer = api.get("jobs/4").json(), server.person("viewer")
    assert "Job 4 open waiting since" in viewer.read("/fleets/1/") and "overdue" not in viewer.read("/fleets/1/")
    today = api.get("work-list").json()["as_of"]
    api.patch("jobs/4", json={"state": "planned", "version": job["version"], "time": today})
    api.post("readings", json={"rows": days_readings(api)})
    api.settled()
    assert f"for {today} by planner token (API) overdue" in viewer.read("/fleets/1/")


def test_only_so_many_jobs_fit(server, api):
    planner = server.person("planner")
    said = planner.read(planner.submit("/fleets/1/capacity", capacity=1))
    assert said.partition("To order this week")[2].partition("these do not fit")[0].count("Close…") == 1
    fits = pd.read_csv(io.BytesIO(planner.get("/fleets/1/export/jobs").content))["fits"]
    assert (fits == "yes").sum() == 1 and (fits == "no").any()
    assert "do not fit" not in planner.read(planner.submit("/fleets/1/capacity", capacity=""))


def test_markup_and_formulas_stay_text(server, api):
    planner, template = server.person("planner"), days_readings(api)[0] | {"vibration": 29.0}
    days = pd.date_range(end=api.get("work-list").json()["as_of"], periods=30).strftime("%F")
    rows = pd.DataFrame([template | {"pump": name, "date": day} for name in HOSTILE for day in days])
    assert "Stored <img src=x>=1+1.csv" in planner.upload(
        1, "readings", "../<img src=x>=1+1.csv", rows.to_csv(index=False)
    )
    api.settled()
    jobs = {job["unit"]: job for job in api.items("jobs") if job["unit"] in HOSTILE}
    assert set(jobs) == set(HOSTILE)
    for name, job in jobs.items():
        api.patch(f"jobs/{job['id']}", json={"state": "planned", "version": 1, "note": name})
        api.post("events", json={"events": [{"unit": name, "kind": "note", "time": days[0], "note": name}]})
        for page in (planner.get("/fleets/1/unit", params={"id": name}), planner.get(f"/fleets/1/jobs/{job['id']}")):
            assert planner.read(page).count(name) >= 2 and "<img" not in page.text
    for path in ("", "?show=all", "?q=" + HOSTILE[0], "set-up", "track-record"):
        assert "<img" not in planner.get(f"/fleets/1/{path}").text
    exported = pd.read_csv(io.BytesIO(planner.get("/fleets/1/export/jobs").content))
    assert ((exported["unit"] == "'=1+1") & (exported["note"] == "'=1+1")).sum() == 1
    assert "\n'=1+1," in planner.get("/fleets/1/export/csv").text
    sheet = openpyxl.load_workbook(io.BytesIO(planner.get("/fleets/1/export/xlsx").content))["Work list"]
    assert [cell.data_type for row in sheet for cell in row if cell.value == "=1+1"] == ["s", "s"]
