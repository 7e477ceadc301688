"""Kills, cancelling, backups and moving the database."""

import os
import re
import signal
import socket
import threading
import zipfile
from contextlib import suppress

import pandas as pd
import pytest
import requests
from serving import TOKENS, Server, days_readings
from support import cli, wait_for


@pytest.fixture(scope="module")
def server(tmp_path_factory, new_database):
    with Server.from_fixture(tmp_path_factory.mktemp("kills") / "plant", new_database()) as running:
        yield running


class Sender(threading.Thread):
    """Sends a batch and a note, over and over, and keeps the numbers of those that were acknowledged."""

    def __init__(self, server):
        super().__init__()
        self.api, self.batches, self.events, self.stopping = server.program(), [], [], threading.Event()
        self.row = days_readings(self.api)[0] | {"date": "2026-01-01"}
        self.start()

    def run(self):
        with suppress(requests.RequestException):
            while not self.stopping.is_set():
                name = os.urandom(4).hex()
                self.batches.append(self.api.post("readings", json={"rows": [self.row | {"pump": name}]}).json()["id"])
                note = {"unit": "P-101", "kind": "note", "time": "2026-01-01", "note": name}
                self.events.append(self.api.post("events", json={"events": [note]}).json()[0]["id"])

    def has_sent(self, count):
        wait_for(lambda: len(self.events) >= count)
        return set(self.batches), set(self.events)


def holds(api, batches, events):
    """Every batch is whole too, as its unit is on the list."""
    assert api.settled()["error"] is None
    stored = [one for one in api.items("batches") if one["rows"] == 1 and one["holds"] == "readings"]
    assert batches <= {one["id"] for one in stored} and events <= {one["id"] for one in api.items("events")}
    assert sum(not row["unit"].startswith("P-") for row in api.items("work-list")) == len(stored)


def test_a_killed_server_loses_nothing_that_it_acknowledged(server):
    sender = Sender(server)
    with socket.create_connection(("127.0.0.1", int(server.address.rpartition(":")[2]))) as half_sent:
        head = (
            f"POST /api/v1/fleets/1/readings HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {TOKENS['planner']}"
        )
        half_sent.sendall(f'{head}\r\nContent-Length: 9999\r\n\r\n{{"name": "half", "rows": ['.encode())
        sender.has_sent(4)
        wait_for(lambda: "Reading the batches" in server.person("viewer").get("/fleets/1/activity").text)
        server.stop(signal.SIGKILL)
    sender.join()
    api = server.start().program()
    holds(api, set(sender.batches), set(sender.events))
    assert "half" not in [batch["name"] for batch in api.items("batches")]


def test_a_forecast_whose_worker_is_killed_is_made_again(server):
    api, viewer = server.program(), server.person("viewer")
    readings = days_readings(api)
    api.post("readings", json={"rows": readings})
    wait_for(lambda: "Reading the batches" in viewer.get("/fleets/1/activity").text, pause=0.01)
    server.workers("lists")[0].kill()
    assert api.settled()["error"] is None and api.get("work-list").json()["as_of"].startswith(readings[0]["date"])
    assert len(list((server.folder / "forecasts" / "1").iterdir())) == api.get("forecasts").json()["count"]
    open_jobs = pd.DataFrame(api.items("jobs?show=open"))
    assert open_jobs["unit"].is_unique and len(open_jobs) >= 3


def test_a_backup_under_load_restores_whole(server, tmp_path, new_database):
    sender = Sender(server)
    before = sender.has_sent(2)
    assert cli("backup", server.folder, "-o", tmp_path / "backup.zip").returncode == 0
    assert len(sender.has_sent(3)[1]) > len(before[1])
    sender.stopping.set()
    sender.join()
    assert cli("restore", tmp_path / "backup.zip", tmp_path / "copy").returncode == 0
    assert "database =" not in (tmp_path / "copy" / "server.toml").read_text()
    (tmp_path / "copy" / "paused").unlink()
    with Server(tmp_path / "copy", new_database()) as copy:
        api, viewer = copy.program(), copy.person("viewer")
        holds(api, *before)
        assert all(api.items(f"forecasts/{one['id']}") for one in api.items("forecasts"))
        assert api.items("jobs")[:7] == server.program().items("jobs")[:7]
        assert "Use it" in viewer.read("/fleets/1/models/1") and viewer.get("/fleets/1/models/1/replay").ok
        assert api.post("readings", json={"rows": days_readings(api)}).status_code == 201


def test_a_training_outlives_kills_and_can_be_cancelled(server):
    administrator, runs = server.person("administrator"), server.folder / "models" / "2" / "study" / "runs"
    administrator.submit("/fleets/1/models/train")
    assert "already being trained" in administrator.read(administrator.submit("/fleets/1/models/train"))
    finished = {}
    for kill in (lambda: server.workers("training")[0].kill(), lambda: server.stop(signal.SIGKILL) or server.start()):
        wait_for(lambda: len(list(runs.glob("*/*.safetensors"))) > len(finished))  # noqa: B023
        kill()
        finished = {path: path.stat().st_mtime_ns for path in runs.glob("*/*.safetensors")} | finished
    wait_for(lambda: len(list(runs.glob("*/*.safetensors"))) > len(finished))
    assert {path: path.stat().st_mtime_ns for path in finished} == finished

    (worker,), activity = server.workers("training"), administrator.get("/fleets/1/activity").text
    cancel = re.search(r'(?s)<b>Making a model.</b>.*?action="([^"]+/cancel)"', activity)[1]
    assert "Only an administrator" in server.person("planner").read(server.person("planner").submit(cancel))
    administrator.submit(cancel)
    wait_for(lambda: not worker.is_running(), 30)
    assert (
        "Model 2 cancelled" in administrator.read("/fleets/1/models") and server.program().get("").json()["model"] == 1
    )


def test_backup_and_restore_leave_other_files_alone(tmp_path):
    folder = Server.from_fixture(tmp_path / "plant").folder
    (tmp_path / "mine.zip").write_text("mine")
    assert "is left alone" in cli("backup", folder, "-o", tmp_path / "mine.zip").stderr
    assert "cannot be restored" in cli("restore", tmp_path / "mine.zip", tmp_path / "new").stderr
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as other:
        other.writestr("a", "b")
    assert "is left alone" in cli("restore", tmp_path / "other.zip", folder).stderr
    (folder / "rulfront.sqlite3").unlink()
    assert "its database is empty" in cli("serve", folder, "--port", 0).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine.zip", "other.zip", "plant"]
