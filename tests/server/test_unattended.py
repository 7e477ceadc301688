"""A bad file, a locked source, a failing channel, a lost folder or a full disk harms only itself, and shows."""

import io
import os
import re
import shutil
import sqlite3
import threading
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from agreement import assert_agreement, assert_unchanged, present
from application import Application, as_bytes, next_day
from serving import Listener

from rulfront.errors import InputError
from rulfront.server.runtime.backup import back_up, restore

SOURCES = '[sources]\n"Cooling pumps" = "pumps.toml"'


def update(app):
    app.person().open("/fleets/1/").press("Update now")
    app.work()
    return app.person().open("/fleets/1/")


def drop(app, name, content, time=0):
    path = app.folder / "inbox" / "1" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(content))
    os.utime(path, (time, time))
    return path


def locked_zip():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("day.csv", "pump,date")
    flagged = bytearray(content.getvalue())
    flagged[flagged.index(b"PK\x01\x02") + 8] |= 1
    return bytes(flagged)


def test_a_bad_file_in_the_inbox_is_refused_whatever_the_cause(app, monkeypatch):
    from rulfront.server.data import batches

    def uploaded(fleet, holds, name, content, real=batches.uploaded):
        if name == "b.csv":
            raise GeneratorExit
        return real(fleet, holds, name, content)

    monkeypatch.setattr(batches, "uploaded", uploaded)
    for name, content in (("a.zip", locked_zip()), ("b.csv", "x"), ("c.csv", next_day(app.api))):
        drop(app, f"readings/{name}", content)
    page = update(app)
    assert (
        "a.zip: the archive has a password" in page
        and "b.csv: It could not be read" in page
        and "As of 2026-06-30" in page
    )
    assert len(list(app.folder.glob("inbox/1/readings/refused/*.why.txt"))) == 2
    assert app.health() == (200, "warning: A file in the inbox was refused") and "a.zip" in update(app)
    assert "b.csv" not in update(app).press("Dismiss: A file in the inbox was refused") and app.health()[1] == "ok"


def test_a_file_that_keeps_ending_the_worker_is_refused(app):
    path = drop(app, "readings/huge.csv", next_day(app.api))
    (path.parents[1] / ".reading").write_bytes(bytes(path))
    app.db.Work.objects.create(fleet_id=1, errand="collect", starts=2)
    app.work()
    assert "huge.csv: It stopped the reader" in app.person().open("/") and not path.exists()


def test_files_at_the_top_of_the_inbox_or_dated_ahead_are_not_ignored(app, monkeypatch):
    monkeypatch.setattr("rulfront.server.data.inbox._SETTLING", 0.05)
    drop(app, "top.csv", next_day(app.api))
    drop(app, "Readings/july/ahead.csv", next_day(app.api, 2), 2**32)
    drop(app, "strange.csv", "a,b\n1,2")
    assert "strange.csv: Its columns do not say what it holds" in update(app)
    assert [batch["name"] for batch in app.api.items("batches")[8:]] == ["ahead.csv", "top.csv"]


class Historian:
    def __init__(self, app, **kinds):
        app.restart(SOURCES)
        self.app = app
        lines = (
            f'[{key}]\nurl = "sqlite:///plant.db"\nquery = "select * from {table}"' for key, table in kinds.items()
        )
        (app.folder / "pumps.toml").write_text("\n".join(lines))

    def holds(self, name, table):
        with closing(sqlite3.connect(self.app.folder / "plant.db")) as database:
            table.to_sql(name, database, index=False, if_exists="replace")
        return update(self.app)


def test_a_log_in_a_source_counts_as_it_now_stands(app):
    def failed(*entries):
        source.holds("log", pd.DataFrame(entries, columns=["pump", "date"]))
        history = (app.person().open(f"/fleets/1/unit?id={unit}").text for unit in ("P-101", "P-102"))
        return [re.findall(r"2026-06-(\d\d) failure", text) for text in history]

    source, old = Historian(app, failures="log"), ("P-102", "2026-06-02")
    assert failed(("P-101", "2026-06-20")) == [["20"], []]
    assert failed(("P-101", "2026-06-24")) == [["24"], []]
    assert failed(("P-101", "2026-06-20"), old) == [["20"], ["02"]]
    assert failed(old) == [[], ["02"]]
    # The source now gives only its last weeks.
    assert failed(("P-101", "2026-06-25")) == [["25"], ["02"]]
    both = ("P-101", "2026-06-25"), ("P-102", "2026-06-27")
    assert failed(*both) == [["25"], ["27", "02"]]
    assert failed(("P-101", "2026-06-26"), ("P-102", "2062-06-27")) == [["25"], ["27", "02"]]
    count = app.db.Batch.objects.count()
    app.api("delete", f"batches/{count}")
    assert failed(*both) == [["25"], ["02"]] and app.db.Batch.objects.count() == count


def test_a_sources_batch_stays_held_back_when_one_of_its_rows_goes(app):
    source, everyone = Historian(app, failures="log"), next_day(app.api, 0)[["pump", "date"]]
    for log in (everyone, everyone[1:]):
        assert f"It would end {len(log)} of the 30" in source.holds("log", log)
        assert (
            len(app.api.items("jobs?show=open")) == 3
            and app.db.Batch.objects.filter(holds="failures", withdrawn_at=None).count() == 1
        )


def test_a_retry_that_is_cancelled_waits_its_turn(app):
    from rulfront.server.runtime import schedule

    long_ago = {"since": "2020-01-01 00:00Z", "last_seen": "2020-01-01 00:00Z"}
    app.db.Trouble.objects.create(fleet_id=1, kind="source", text="Locked.", **long_ago)
    for expected in (1, 0):
        schedule.start_what_is_due()
        assert app.db.Work.objects.filter(errand="collect", status="waiting").update(status="cancelled") == expected


def test_addresses_are_told_apart_by_all_but_their_secrets(app):
    from rulfront.server.jobs.channels import addresses_of

    def digests(addresses):
        app.restart(f'[notifications]\nPlanners = "{addresses}"')
        return [address.digest for address in addresses_of("Planners")]

    assert len(set(digests("ntfy://127.0.0.1/planners, ntfy://127.0.0.1/managers"))) == 2
    assert digests("json://me:old@127.0.0.1/") == digests("json://me:newer@127.0.0.1/") != digests("json://127.0.0.1/x")


def test_a_reading_in_a_source_can_be_changed_and_changed_back_and_its_fleet_renamed(app):
    source, day = Historian(app, data="readings"), next_day(app.api)
    source.holds("readings", day)
    right = present(app.api)
    app.person("administrator").open("/fleets/1/set-up").press("Save the name", name="North pumps")
    source.holds("readings", day.assign(vibration=9.0))
    assert present(app.api)[1] != right[1]
    for _ in range(2):
        source.holds("readings", day)
    assert_unchanged(right, present(app.api))
    assert app.db.Batch.objects.count() == 8 + 3


def test_a_source_that_never_answers_holds_up_no_list(app, monkeypatch):
    from rulfront.server.data import batches

    Historian(app, failures="log")
    app.restart(f"source_timeout_s = 1\n{SOURCES}")
    ended, opened = threading.Event(), batches.opened
    monkeypatch.setattr(batches, "opened", lambda *given: ended.wait() if given[1] == "failures" else opened(*given))
    drop(app, "readings/day.csv", next_day(app.api))
    page = update(app)
    ended.set()
    assert "gave no answer in 1 second" in page and "As of 2026-06-30" in page
    assert app.health() == (200, "warning: A source could not be read")


@pytest.fixture
def listener():
    with Listener() as listening:
        yield listening


def subscribe(app, address, button="Save the schedule"):
    app.restart(f'[notifications]\nPlanners = "{address}"')
    app.person("administrator").open("/settings").press(button, **{"fleet1-channels": ["Planners"]})
    app.work()


def wear_out(app, days=4, **levels):
    levels = levels or {f"P_{number}": 12.5 for number in range(101, 131)}
    app.api.send("readings", pd.concat(next_day(app.api, day, **levels) for day in range(1, days + 1)))
    app.work()


def test_thirty_jobs_fit_a_channel_with_a_length_limit(app, listener, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 500)
    subscribe(app, listener.address("short"))
    wear_out(app)
    assert max(len(body["message"]) for body in listener.received["short"]) <= 500
    assert sorted(int(line.split()[1][:-1]) for line in listener.lines("short")) == list(range(8, 35))


def test_each_address_is_told_once_though_one_is_slow_and_one_fails(app, listener, time_machine):
    time_machine.move_to("2027-01-04 09:00+00:00")
    subscribe(app, f"{listener.address('slow')}, {listener.address('broken')}", "Save, and send a test message")
    assert [len(listener.received[path]) for path in ("slow", "broken")] == [1, 1]
    listener.down, listener.slow = {"broken"}, {"slow": 4.5}
    wear_out(app, P_101=12.5)
    listener.slow = {}
    assert "has not reached 1 of the 2 addresses of Planners" in update(app)
    listener.down = set()
    app.person("administrator").open("/settings").press("Save, and send a test message")
    app.work()
    assert app.health() == (200, "warning: A message could not be sent") and not listener.lines("broken")
    time_machine.shift(90)
    app.tick()
    assert (
        len(listener.lines("slow")) == 1
        and listener.lines("broken") == listener.lines("slow")
        and app.health()[1] == "ok"
    )


def test_a_rise_from_plan_to_replace_is_told_and_opens_a_dismissed_job_again(app, listener):
    subscribe(app, listener.address("all"))
    for level in np.arange(2.0, 12, 0.5):
        wear_out(app, 2, P_101=level)
        if (row := app.api.row("P-101"))["advice"] == "replace":
            break
        if row["job_state"] == "open":
            app.api.move(row["job"], "dismissed")
    update(app)
    told = [line.partition(", ")[2].partition(",")[0] for line in listener.lines("all") if "P-101" in line]
    assert told == ["plan", "now replace"] and row["job_state"] == "open"
    assert "has risen from plan to replace" in app.person().open(f"/fleets/1/jobs/{row['job']}")


def test_a_restored_copy_sends_nothing_until_it_is_told_to(app, listener, scratch, tmp_path, monkeypatch):
    subscribe(app, listener.address("all"))
    app.db.Fleet.objects.update(schedule="daily", next_run="2020-01-01 00:00Z")
    back_up(app.folder, tmp_path / "backup.zip")
    (tmp_path / "copy").mkdir()
    monkeypatch.chdir(tmp_path / "copy")
    restore(tmp_path / "backup.zip", ".")
    assert "server.toml" in os.listdir()  # noqa: PTH208
    copy = Application(scratch, f'[notifications]\nPlanners = "{listener.address("all")}"', tmp_path / "copy")
    wear_out(copy, P_101=12.5)
    copy.tick()
    assert not listener.lines("all") and copy.db.Fleet.objects.get().next_run.year == 2020
    assert "is paused" in copy.person().open("/") and copy.health() == (200, "warning: This restored copy is paused")
    copy.person("administrator").open("/").press("Resume")
    copy.tick()
    assert len(listener.lines("all")) == 1 and copy.db.Fleet.objects.get().next_run.year > 2020


def flip_a_bit(path, position):
    content = bytearray(path.read_bytes())
    content[position % len(content)] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("harm", ["latest", "on record", "all", "flipped", "derived"])
def test_what_can_be_made_again_is(app, tmp_path, harm):
    before, lists = (
        present(app.api),
        [app.folder / "forecasts" / "1" / one.name for one in app.db.Forecast.objects.order_by("id")],
    )
    if harm == "flipped":
        flip_a_bit(lists[-1] / "list.parquet", 900)
    elif harm == "derived":
        for path in app.folder.glob("derived/1/*/*.parquet"):
            flip_a_bit(path, path.stat().st_size // 2)
    else:
        shutil.rmtree({"latest": lists[-1], "on record": lists[2], "all": lists[0].parent}[harm])
    app.restart()
    for path in ("", "outlook", "track-record", "jobs/4", "unit?id=P-101", "export/csv", "models/1", "set-up"):
        assert app.person().open(f"/fleets/1/{path}").status == 200
    assert app.api("get", "work-list").status_code == (200 if harm in ("on record", "derived") else 503)
    assert len(app.api.items("jobs")) == len(app.api.items("forecasts")) == 7
    assert bool(back_up(app.folder, tmp_path / "backup.zip")) == (harm != "derived")
    app.tick()
    assert_agreement(app.api, app.person())
    app.api.record("P-101", "failure", "2026-06-20")
    app.work()
    app.api("delete", "events/5")
    app.work()
    assert_unchanged(before, present(app.api))
    assert app.health() == (200, "warning: A past list is lost" if harm in ("on record", "all") else "ok")


def test_no_flipped_bit_in_a_batch_is_ever_read(app):
    from rulfront.server.data.batch_files import stored

    batch = app.db.Batch.objects.get(pk=8)
    for position in np.random.default_rng(0).integers(10**6, size=100):
        flip_a_bit(path := app.folder / "batches" / f"{batch.file}.parquet", position)
        with pytest.raises(InputError, match=batch.name):
            stored(batch)
        flip_a_bit(path, position)


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_damaged_batch_is_named_and_never_backed_up_and_its_rows_mend_it(app, tmp_path, is_deleted):
    day = next_day(app.api)
    app.api.send("readings", day, "tuesday.csv")
    app.work()
    before, path = present(app.api), app.folder / "batches" / f"{app.db.Batch.objects.last().file}.parquet"
    path.unlink() if is_deleted else path.write_bytes(path.read_bytes()[:-9])
    assert "The stored copy of tuesday.csv (batch 9) is missing or damaged" in update(app)
    assert app.health() == (503, "fault: Stored data is damaged") and app.api.get()["error"] is None
    with pytest.raises(InputError, match=r"batch 9 \(tuesday.csv\)"):
        back_up(app.folder, tmp_path / "backup.zip")
    shutil.rmtree(app.folder / "derived")
    app.restart()
    update(app)
    assert "tuesday.csv" in app.api.get()["error"] and not list(tmp_path.iterdir())
    assert app.api.send("readings", day).status_code == 200
    app.work()
    assert app.health()[1] == "ok" and back_up(app.folder, tmp_path / "backup.zip") == []
    assert_unchanged(before, present(app.api))


def test_a_damaged_model_is_named_and_the_jobs_go_on(app):
    shutil.rmtree(app.folder / "models" / "1")
    app.restart()
    assert "The files of model 1 are missing or damaged" in update(app) and app.health()[0] == 503
    statuses = [
        app.person().open(f"/fleets/1/{path}").status for path in ("unit?id=P-101", "models", "set-up", "models/1")
    ]
    assert statuses == [200, 200, 200, 503] and app.api.move(4, "planned").status_code == 200


def test_a_feed_that_stops_shows_by_the_clock_and_old_records_do_not(app, time_machine):
    app.tick()
    assert not app.api.get("work-list")["summary"]["feed_stopped"] and "days old" in app.person().open("/")
    time_machine.move_to("2026-06-30 06:00+00:00")
    app.db.Batch.objects.update(made_at="2026-06-29 06:00Z")
    update(app)
    for date, has_stopped in (("2026-07-07", False), ("2026-07-10", True), ("2027-01-10", True)):
        time_machine.move_to(f"{date} 06:00+00:00")
        app.tick()
        assert ("The feed has stopped" in app.person().open("/")) == has_stopped
        assert app.api.get("work-list")["as_of"].startswith(date if has_stopped else "2026-06-29")


def test_old_lists_are_thinned_but_not_those_on_record(app):
    latest = app.db.Forecast.objects.last()
    for number in range(110):
        name = f"{number:032}"
        shutil.copytree(app.folder / "forecasts" / "1" / latest.name, app.folder / "forecasts" / "1" / name)
        app.db.Forecast.objects.create(fleet_id=1, model_id=1, name=name, progress=latest.progress, on_record=False)
    app.tick()
    assert [one["id"] for one in app.api.items("forecasts")] == [*range(1, 7), *range(18, 118)]
    assert len(list(app.folder.glob("forecasts/1/*"))) == 106 and len(list(app.folder.glob("forecasts/1/*/units"))) == 2
