"""The web application on Backblaze's 16,033 drives, driven over HTTP as people and programs would.

Usage: server.py DRIVES.parquet FOLDER

A FOLDER that it made before keeps its first model, which saves most of the time. The ten users run on the same cores.
"""

import io
import random
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from common import table, timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from serving import PASSWORD, Program, Server, Visitor

USERS, SECONDS, LAST_DAY = 10, 30, pd.Timestamp("2018-09-20")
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


def browse(server, person, units, pause):
    """Ten users open the work list, search it and open a unit, each `pause` seconds after their last page came."""
    end = time.monotonic() + SECONDS

    def user(number):
        own, rng, found = Visitor(server), random.Random(number), []
        own.cookies.update(person.cookies)
        while time.monotonic() < end:
            unit = rng.choice(units)
            lists = [
                "/fleets/1/",
                f"/fleets/1/?show=all&page={rng.randint(1, 400)}",
                f"/fleets/1/?show=all&q={unit[:5]}",
            ]
            for kind, path in (("list", rng.choice(lists)), ("unit", f"/fleets/1/unit?id={unit}")):
                time.sleep(rng.uniform(0, 2 * pause))
                seconds, answer = timed(own.get, path)
                assert answer.status_code == 200
                found.append((kind, 1000 * seconds))
        return found

    with ThreadPoolExecutor(USERS) as pool:
        found = pd.DataFrame([one for own in pool.map(user, range(USERS)) for one in own], columns=["kind", "ms"])
    by_kind = found.groupby("kind")["ms"]
    return [len(found), *(f"{np.quantile(by_kind.get_group(kind), 0.95):.0f}" for kind in ("list", "unit"))]


def next_day(program, drives):
    """The seconds from sending a day's readings as CSV until the API gives the list of that day."""
    day = pd.Timestamp(program.get("work-list").json()["as_of"]) + pd.Timedelta(days=1)
    text, start = drives[drives["date"] == day].to_csv(index=False), time.perf_counter()
    assert program.post("batches", files={"file": (f"{day:%F}.csv", text)}, data={"holds": "readings"}).ok
    assert program.settled(1800)["error"] is None
    assert pd.Timestamp(program.get("work-list").json()["as_of"]) == day
    return time.perf_counter() - start


if __name__ == "__main__":
    drives = read_drives(sys.argv[1])
    with Server(Path(sys.argv[2]).resolve()) as server:
        memory = Memory(server)
        if "/welcome/" in server.log:
            set_up(server, drives, memory)
        person = server.person("administrator")
        program = program_of(server)
        print(program.get("work-list").json()["summary"], flush=True)
        days = [["Alone", next_day(program, drives), memory.taken()]]
        units = [
            row["unit"]
            for offset in range(0, 13_000, 1000)
            for row in program.get(f"work-list?offset={offset}").json()["items"]
        ]
        pages = [["Idle", pause, *browse(server, person, units, pause), memory.taken()] for pause in (1, 0)]
        person.submit("/fleets/1/models/train", **TRAINING)
        time.sleep(SECONDS)
        pages += [["Training", pause, *browse(server, person, units, pause), memory.taken()] for pause in (1, 0)]
        days.append(["While a model trains", next_day(program, drives), memory.taken()])
        activity = person.get("/fleets/1/activity").text
        assert "Training" in activity
        person.submit(re.search(r'action="([^"]+/cancel)"', activity)[1])
        table("Pages", ["Server", "Mean pause, s", "Pages", "Work list, p95 ms", "Unit, p95 ms", "GB"], pages)
        table("A day's readings", ["When", "Seconds", "GB"], days)
