"""The web application, driven over HTTP as people and programs would, for faster.py."""

import io
import re
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
from common import table, timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import PASSWORD, Program, Visitor

LAST_DAY = pd.Timestamp("2018-09-20")
TRAINING = {"replay_from": "2018-08-01"}


class Memory(threading.Thread):
    """The most that the server and all its processes held at one time."""

    def __init__(self, server):
        super().__init__(daemon=True)
        self.root, self.most = psutil.Process(server.process.pid), 0.0
        self.start()

    def run(self):
        while True:
            with suppress(psutil.Error):
                family = [self.root, *self.root.children(recursive=True)]
                self.most = max(self.most, sum(process.memory_info().rss for process in family) / 1e9)
            time.sleep(0.2)

    def taken(self):
        most, self.most = self.most, 0.0
        return most


def read_drives(path):
    return pd.read_parquet(path).assign(date=lambda rows: pd.to_datetime(rows["date"]))


def new_fleet(server, name):
    """The administrator who made it, on a new server."""
    first = Visitor(server)
    first.submit(server.invitation, username="administrator", password1=PASSWORD, password2=PASSWORD)
    first.submit("/fleets/new", name=name)
    return first


def program_of(server):
    page = server.person("administrator").submit("/settings/tokens", **{"token-name": "t", "token-role": 2})
    return Program(server, re.search(r"rf_[\w-]+", page.text)[0])


def set_up(server, drives, memory):
    first = new_fleet(server, "Drives")
    content = io.BytesIO()
    drives[drives["date"] <= LAST_DAY].to_parquet(content)
    steps = [["Upload", timed(first.upload, 1, "readings", "drives.parquet", content.getvalue())[0], memory.taken()]]
    steps.append(["Audit", timed(first.wait)[0], memory.taken()])
    first.submit("/fleets/1/set-up/costs", failure_cost=10, replacement_cost=1, lead_time=0, every=7)
    first.submit("/fleets/1/models/train", **TRAINING)
    steps.append(["Training and replay", timed(first.wait, 1, 7200)[0], memory.taken()])
    first.submit("/fleets/1/models/1/use", despite="on")
    steps.append(["First list", timed(first.wait, 1, 1800)[0], memory.taken()])
    table("Setting up", ["Step", "Seconds", "GB"], steps)


def next_day(program, drives):
    """The seconds from sending a day's readings as CSV until the API gives the list of that day."""
    day = pd.Timestamp(program.get("work-list").json()["as_of"]) + pd.Timedelta(days=1)
    text, start = drives[drives["date"] == day].to_csv(index=False), time.perf_counter()
    assert program.post("batches", files={"file": (f"{day:%F}.csv", text)}, data={"holds": "readings"}).ok
    assert program.settled(1800)["error"] is None
    assert pd.Timestamp(program.get("work-list").json()["as_of"]) == day
    return time.perf_counter() - start
