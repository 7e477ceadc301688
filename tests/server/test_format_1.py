"""A server's folder and backup of format 1 open whole.

server-1-a-week-on.zip has the saved plant's database after more work with that release, and what its API then answered.
"""

import json
import zipfile

import pytest
from serving import FIXTURE, Listener, Program, Server
from support import cli, wait_for

A_WEEK_ON = FIXTURE.with_name("server-1-a-week-on.zip")
# Puts the SQLite file's rows into a PostgreSQL database with the tables of format 1.
INTO_POSTGRES = """
from django.core.management import call_command
from rulfront.server.folder import SQLITE, current
from rulfront.server.runtime.database import copy_rows, sqlite_beside
call_command("migrate", "server", "0001", verbosity=0)
with sqlite_beside(current().path / SQLITE) as alias:
    copy_rows(alias, "default")
(current().path / SQLITE).unlink()
"""


def assert_whole(server, answers):
    api = server.program()
    # The list that was waiting is made first.
    assert api.settled()["forecast"] == len(answers["forecasts"]) + 1
    for name in ("jobs", "events", "batches", "forecasts"):
        # A job that is closed no longer shows the date that it had.
        kept = [one | {"planned_for": None} if one.get("state") == "failed" else one for one in answers[name]]
        assert [
            {key: now[key] for key in then} for now, then in zip(api.items(name), kept, strict=name != "forecasts")
        ] == kept
    for job, state, note, who in answers["steps"]:
        history = server.person("viewer").read(f"/fleets/1/jobs/{job}").partition("History")[2]
        assert all(text in history for text in (state, note, who))
    assert Program(server, "rf_test-left").get("").status_code == 401


@pytest.mark.parametrize("is_on_postgresql", [False, True])
def test_jobs_plans_and_history_come_through(tmp_path, request, is_on_postgresql):
    database = request.getfixturevalue("new_postgres")() if is_on_postgresql else None
    with Listener() as listener, zipfile.ZipFile(A_WEEK_ON) as later:
        server = Server.from_fixture(
            tmp_path / "plant", database, f'[notifications]\nPlanners = "{listener.address("all")}"'
        )
        later.extract("rulfront.sqlite3", server.folder)
        answers = json.loads(later.read("answers.json"))
        if is_on_postgresql:
            server.in_django(INTO_POSTGRES)
            # As the manual says to, before an upgrade; but with the new release already installed.
            assert cli("backup", server.folder, "-o", tmp_path / "backup.zip").returncode == 0
            assert cli("restore", tmp_path / "backup.zip", tmp_path / "copy").returncode == 0
            with Server(tmp_path / "copy") as copy:
                assert_whole(copy, answers)
        with server:
            assert_whole(server, answers)
            api, planner = server.program(), server.person("planner")
            assert "1 job to order this week" in planner.read("/") and "1 to replace" in planner.read("/")
            before, latest = api.items("jobs"), api.settled()["forecast"]
            planner.submit("/fleets/1/refresh")
            assert api.settled()["forecast"] == latest + 1 and api.items("jobs") == before
            wait_for(lambda: listener.lines("all"))
            assert [line[:6] for line in listener.lines("all")] == ["Job 7:"]
            assert api.delete("events/5").ok and api.get("jobs/4").json()["planned_for"] == "2026-07-03 00:00:00"
            assert (
                api.patch("jobs/6", json={"state": "open", "version": before[5]["version"]}).json()["state"] == "open"
            )
