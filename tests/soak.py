"""A simulated plant with components, in Berlin, and a year of its life with the application on a moved clock."""

import os
import shutil
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from application import Api
from serving import TOKENS

ZONE = "Europe/Berlin"
# A Monday. The clocks change twice in the year that follows.
FIRST_DAY, DAYS_BEFORE = pd.Timestamp("2027-02-01"), 420
PARTS = {"bearing": "vibration", "seal": "leakage"}
LEAD_TIME = 3
COSTS = {"failure_cost": 10, "replacement_cost": 1, "lead_time": LEAD_TIME, "every": 7}


def at(day, hour):
    return (FIRST_DAY + pd.Timedelta(days=day, hours=hour)).tz_localize(ZONE)


@dataclass
class Life:
    """Days count from the first. `warning` is for how many of its last it shows its wear."""

    machine: str
    part: str
    fails_on: int
    warning: int
    marked: pd.Timestamp | None = None
    failed: pd.Timestamp | None = None


class Plant:
    """Machines are read at 05:00 and fail at 14:00. `lives` are its own books."""

    def __init__(self, machines, seed):
        self._rng, self.lives, self.in_service = np.random.default_rng(seed), [], {}
        self.machines = [f"M-{number:02}" for number in range(1, machines + 1)]
        for machine in self.machines:
            for part in PARTS:
                self.renew(machine, part, -DAYS_BEFORE - int(self._rng.integers(60)))

    def renew(self, machine, part, day):
        warning = int(self._rng.choice([30, 0], p=[0.9, 0.1]))
        self.lives.append(Life(machine, part, day + int(self._rng.integers(90, 200)), warning))
        self.in_service[machine, part] = self.lives[-1]

    def readings(self, day):
        rows = pd.DataFrame({"machine": self.machines, "time": at(day, 5).isoformat()})
        for part, sensor in PARTS.items():
            lives = [self.in_service[machine, part] for machine in self.machines]
            wear = [max(life.warning - (life.fails_on - day), 0) / 3 for life in lives]
            rows[sensor] = self._rng.normal(np.add(wear, 20), 0.5).round(2)
        return rows

    def failures(self, day):
        failing = [life for life in self.in_service.values() if life.fails_on == day]
        for life in failing:
            life.failed = at(day, 14)
            self.renew(life.machine, life.part, day)
        rows = [(life.machine, life.failed.isoformat(), life.part) for life in failing]
        return pd.DataFrame(rows, columns=["machine", "time", "component"])


def set_up(app, plant):
    """Its past is uploaded, and a model is put in use. The clock must stand before 05:00 on the first day."""
    days = [(plant.readings(day), plant.failures(day)) for day in range(-DAYS_BEFORE, 0)]
    fleet, administrator = app.new_fleet("Berlin"), app.person("administrator")
    for holds, tables in zip(("readings", "failures"), zip(*days, strict=True), strict=True):
        administrator.upload(holds, {f"{holds}.csv": pd.concat(tables)}, fleet)
    app.work()
    administrator.open(f"/fleets/{fleet}/set-up").press("Save and read again", by_component="on")
    app.work()
    administrator.open(f"/fleets/{fleet}/set-up").press("Save the costs", **COSTS)
    app.trained(fleet)
    return fleet


class Year:
    """The feed fills the inbox each morning. On Mondays the planners book two in three of the jobs to order."""

    def __init__(self, app, plant, fleet, clock, listener):
        self.app, self.plant, self.fleet, self.clock, self.listener = app, plant, fleet, clock, listener
        self.api, self.inbox = Api(TOKENS["planner"], fleet), app.folder / "inbox" / str(fleet)
        self.booked, self.seen_open, self.feed_is_cut, self._delayed = {}, set(), False, []
        # For each day, what the morning's collection and list took.
        self.seconds, self._last_read = {}, None

    def live(self, day):
        self.clock.move_to(at(day, 5.5))
        self.deliver("readings", f"{day:03}.csv", self.plant.readings(day))
        self.clock.move_to(at(day, 6.01))
        start = time.process_time()
        self.app.tick()
        self.seconds[day] = time.process_time() - start
        if self.api.get()["forecast"] != self._last_read:
            self.read_the_list(day, is_monday=day % 7 == 0)
        self.clock.move_to(at(day, 10))
        self._carry_out(day)
        if len(failures := self.plant.failures(day)):
            self.deliver("failures", f"{day:03}.csv", failures)

    def deliver(self, holds, name, table):
        self._delayed.append((self.inbox / holds / name, table))
        while self._delayed and not self.feed_is_cut:
            path, table = self._delayed.pop(0)
            table.to_csv(path, index=False)
            os.utime(path, (0, 0))

    def read_the_list(self, day, *, is_monday=False):
        listed = self.api.get("work-list?limit=1000")
        self._last_read = listed["id"]
        for row in listed["items"]:
            life = self.plant.in_service[row["unit"], row["component"]]
            if row["job_state"] in ("open", "planned"):
                self.seen_open.add(row["job"])
            if row["action"] != "replace":
                continue
            # The list may not know yet that the life which it speaks of has failed.
            earlier = [
                one for one in self.plant.lives if (one.machine, one.part) == (life.machine, life.part) and one.failed
            ]
            if earlier and earlier[-1].failed > pd.Timestamp(row["time"]):
                life = earlier[-1]
            life.marked = life.marked or pd.Timestamp(listed["as_of"])
            if is_monday and row["job_state"] == "open" and row["job"] % 3 and not life.failed:
                assert self.api.move(row["job"], "planned", time=at(day + LEAD_TIME, 10).isoformat()).status_code == 200
                self.booked.setdefault(day + LEAD_TIME, []).append((row["job"], life))

    def _carry_out(self, day):
        for job, life in self.booked.pop(day, []):
            if not life.failed:
                assert self.api.move(job, "done", time=at(day, 10).isoformat()).status_code == 200
                self.plant.renew(life.machine, life.part, day)
        if self.app.db.Work.objects.filter(status="waiting").exists():
            self.app.work()
            self.read_the_list(day)

    def lose(self, part):
        shutil.rmtree(self.app.folder / part)
        self.app.restart()


def scheduled(app, fleet, schedule):
    page = app.person("administrator").open("/settings")
    form = page.soup.find("form", action=f"/fleets/{fleet}/schedule")
    for other in page.soup("form"):
        if other is not form:
            other.decompose()
    return page.press(
        "Save the schedule", **{f"fleet{fleet}-schedule": schedule, f"fleet{fleet}-channels": ["Planners"]}
    )
