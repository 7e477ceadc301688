"""A year unattended, and random sequences of what two people might do, on a plant with components and a time zone."""

import copy
import os
import random
import re
from collections import Counter

import pandas as pd
import pytest
import soak
import time_machine
from agreement import assert_agreement, assert_unchanged, present
from application import Api, Application
from serving import TOKENS, Listener
from soak import at

pytestmark = pytest.mark.slow
IN_BERLIN = f'time_zone = "{soak.ZONE}"'


@pytest.fixture(scope="module")
def berlin(scratch):
    """Its folder, the plant as it then stood, its fleet's number, and those of the model in use and another."""
    plant = soak.Plant(12, seed=0)
    with time_machine.travel(at(0, 4)):
        app = Application(scratch, IN_BERLIN)
        fleet, administrator = soak.set_up(app, plant), app.person("administrator")
        first = app.db.Fleet.objects.get(pk=fleet).in_use_id
        administrator.open(f"/fleets/{fleet}/set-up").press("Save the costs", lead_time=25)
        app.work()
        second = app.db.Fleet.objects.get(pk=fleet).in_use_id
        use(administrator, fleet, first)
        app.work()
    assert first != second
    return app.copy_to(scratch / "berlin"), plant, fleet, (first, second)


def use(administrator, fleet, model):
    page = administrator.open(f"/fleets/{fleet}/models/{model}")
    assert f"Model {model} is in use" in page.press("Go back to this model", despite="on").messages


def test_a_year_with_faults_loses_no_job_and_keeps_true_books(scratch, berlin):
    folder, plant, fleet, _ = berlin
    plant = copy.deepcopy(plant)
    with time_machine.travel(at(0, 4)) as clock, Listener() as listener:
        app = Application(scratch, f'{IN_BERLIN}\n[notifications]\nPlanners = "{listener.address("all")}"', folder)
        soak.scheduled(app, fleet, "weekly")
        year = soak.Year(app, plant, fleet, clock, listener)
        old_jobs = {job["id"] for job in year.api.items("jobs")}
        for day in range(365):
            year.live(day)
            throw_in_faults(year, day)
            if day % 91 == 3:
                assert_agreement(year.api, app.person(), fleet)

        jobs = {job["id"]: job for job in year.api.items("jobs")}
        told = Counter(re.match(r"Job (\d+): [^,]+, (now )?", line).groups() for line in listener.lines("all"))
        assert set(told.values()) == {1} and len(told) > 40
        assert {int(number) for number, has_risen in told if not has_risen} == year.seen_open - old_jobs
        assert year.seen_open <= set(jobs) and len(year.api.items("forecasts")) <= 100 + 53
        assert app.health() == (200, "warning: A past list is lost")
        check_the_books(app, fleet, plant, jobs)


def throw_in_faults(year, day):
    app, api = year.app, year.api
    if day == 20:
        (year.inbox / "readings" / "holiday.xlsx").write_bytes(b"no workbook")
        os.utime(year.inbox / "readings" / "holiday.xlsx", (0, 0))
    elif day == 22:
        assert "holiday.xlsx" not in app.person().open(f"/fleets/{year.fleet}/").press(
            "Dismiss: A file in the inbox was refused"
        )
    elif day in (48, 50):
        # Over one Monday, so that no job has come and gone meanwhile.
        assert (app.health()[1] == "warning: A message could not be sent") == (day == 50)
        year.listener.down ^= {"all"}
    elif day == 92:
        before = present(api)
        row = next(row for row in api.items("work-list") if row["job_state"] == "planned")
        (event,) = api.record(row["unit"], "failure", at(day, 9).isoformat(), component=row["component"]).json()
        app.work()
        api("delete", f"events/{event['id']}")
        app.work()
        assert present(api)[2] == before[2]
        year.read_the_list(day)
    elif day == 100:
        typo = api.send("failures", f"machine,time,component\nM-01,{at(day, 4).isoformat()},bearng").json()
        assert "Is 'bearing' meant?" in typo["held"] and api("delete", f"batches/{typo['id']}").status_code == 200
    elif day == 120:
        year.lose(f"forecasts/{year.fleet}/{app.db.Forecast.objects.filter(on_record=True).last().name}")
    elif day == 150:
        year.lose("derived")
    elif day == 180:
        batch = app.db.Batch.objects.filter(holds="readings").last()
        (app.folder / "batches" / f"{batch.file}.parquet").write_bytes(b"cut short")
    elif day == 183:
        assert app.health()[0] == 503
        (taken,) = (year.inbox / "readings" / "taken").glob("*-175.csv")
        assert api.send("readings", taken.read_bytes()).status_code == 200
    elif day in (218, 235):
        assert api.get("work-list")["summary"]["feed_stopped"] == (day == 235)
        year.feed_is_cut = day == 218


def check_the_books(app, fleet, plant, jobs):
    from rulfront.server.lists.latest import Latest

    record = Latest.of(app.db.Fleet.objects.get(pk=fleet)).about["track_record"]
    failed = [life for life in plant.lives if life.failed and at(0, 0) < life.failed < at(364, 0)]

    def outcome(life):
        warning = (life.failed - life.marked) / pd.Timedelta(days=1) if life.marked else 0
        return "missed" if warning < soak.LEAD_TIME else "caught" if warning <= record["window"] else "marked too early"

    ours = sorted(
        (life.machine, life.part, life.failed.tz_convert("UTC").day_of_year, outcome(life)) for life in failed
    )
    theirs = [
        (one["unit"], one["component"], pd.Timestamp(one["failed"], unit="D").day_of_year, one["outcome"])
        for one in record["failures"]
    ]
    assert sorted(theirs) == ours and {"caught", "missed"} <= {one[-1] for one in ours}
    assert record["observed_failures"] == len(failed)
    assert f"{record['caught']} of {len(failed)}" in app.person().open(f"/fleets/{fleet}/track-record")
    replaced = len(plant.lives) - len(plant.in_service) - sum(life.failed is not None for life in plant.lives)
    assert sum(job["state"] == "done" for job in jobs.values()) == replaced > 15
    assert sum(job["state"] == "failed" for job in jobs.values()) >= sum(life.marked is not None for life in failed)


ACTIONS = ("upload", "correct", "log_a_failure", "record", "move", "withdraw", "change_the_model")


class Team:
    """Each action gives what takes it back, or None if it was refused or cannot be."""

    def __init__(self, app, berlin, clock, seed):
        _, plant, self.fleet, self.models = berlin
        self.app, self.api, self.clock = app, Api(TOKENS["planner"], self.fleet), clock
        self.plant, self.rng, self.day = copy.deepcopy(plant), random.Random(seed), -1
        self.people = {name: app.person(name) for name in ("planner", "administrator")}
        # A list as of now would move with the clock, whatever is taken back.
        app.db.Fleet.objects.filter(pk=self.fleet).update(live=False)
        self.page("planner", "").press("Update now")

    def step(self, name, *, undo):
        """Half the time, people go on before the list has been made again. Says whether the action was taken back."""
        if name == "upload":
            self.clock.move_to(at(self.day + 3, 12))
        if undo:
            self.app.work()
        before, day = present(self.api), self.day
        taking_back = getattr(self, name)()
        assert_agreement(self.api, self.people["planner"], self.fleet)
        if self.rng.random() < 0.5:
            self.settle()
        if not (undo and taking_back):
            return False
        taking_back()
        self.day = day
        assert_agreement(self.api, self.people["administrator"], self.fleet)
        self.settle()
        assert_unchanged(before, present(self.api))
        return True

    def settle(self):
        self.app.work()
        assert self.api.get()["error"] is None
        assert_agreement(self.api, self.people["planner"], self.fleet)

    def part(self):
        """Of few machines, so that actions meet."""
        return self.rng.choice(self.plant.machines[:3]), self.rng.choice(list(soak.PARTS))

    def page(self, who, path):
        return self.people[who].open(f"/fleets/{self.fleet}/{path}")

    def sent(self, holds, table):
        answer = self.api.send(holds, table)
        assert answer.status_code in (200, 201), answer.text
        return (lambda: self.api("delete", f"batches/{answer.json()['id']}")) if answer.status_code == 201 else None

    def readings(self, days):
        rows = pd.concat(
            [self.plant.readings(0).assign(time=at(day, 5).isoformat()) for day in days], ignore_index=True
        )
        for machine, part in (self.part() for _ in range(self.rng.randrange(4))):
            rows.loc[rows["machine"] == machine, soak.PARTS[part]] = self.rng.choice([23.0, 28.0])
        return rows

    def upload(self):
        self.day += 3
        return self.sent("readings", self.readings(range(self.day - 2, self.day + 1)))

    def correct(self):
        return self.sent("readings", self.readings([self.day - 1, self.day]))

    def log_a_failure(self):
        (machine, part), time = self.part(), at(self.day - self.rng.randrange(5), 4).isoformat()
        return self.sent("failures", pd.DataFrame({"machine": [machine], "time": time, "component": part}))

    def record(self):
        page = self.page(self.rng.choice(list(self.people)), "unit?id={}&component={}".format(*self.part()))
        kind = self.rng.choice(["failure", "replacement", "replacement", "retirement", "note"])
        page = page.press("Record it", kind=kind, time=f"{at(self.day - self.rng.randrange(4), 11):%FT%R}", note="seen")
        if "is recorded" in page.messages:
            number = self.app.db.Event.objects.last().id
            return lambda: self.api("delete", f"events/{number}")

    def move(self):
        jobs = self.api.items("jobs?show=open")
        job = self.rng.choice([job for job in jobs if job["unit"] in self.plant.machines[:3]] or jobs)
        (who, other), path = self.rng.sample(list(self.people), 2), f"jobs/{job['id']}"
        button, stale = self.rng.choice(["Plan it", "It is done", "Dismiss it"]), self.page(other, path)
        if self.page(who, path).press(button, planned=f"{at(self.day + 9, 8):%FT%R}").soup.select(".error [role]"):
            return None
        assert "after you opened the page" in stale.press("Dismiss it").messages
        if button != "Plan it":
            return lambda: self.page(other, path).press("Open it again")
        return (lambda: self.page(other, path).press("Call the plan off")) if job["state"] == "open" else None

    def withdraw(self):
        """Anything but the tables of the past."""
        entries = [("events", one) for one in self.api.items("events")]
        entries += [("batches", one) for one in self.api.items("batches")[2:]]
        if in_force := [f"{route}/{one['id']}" for route, one in entries if not one["withdrawn_at"]]:
            assert self.api("delete", self.rng.choice(in_force)).status_code == 200

    def change_the_model(self):
        now, administrator = self.api.get()["model"], self.people["administrator"]
        use(administrator, self.fleet, sum(self.models) - now)
        return lambda: use(administrator, self.fleet, now)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 1))))
def test_whatever_two_people_do_all_agrees_and_all_can_be_taken_back(scratch, berlin, seed):
    """For a longer search, set SEEDS."""
    with time_machine.travel(at(0, 4.5)) as clock:
        team = Team(Application(scratch, IN_BERLIN, berlin[0]), berlin, clock, seed)
        steps = [(name, undo) for name in (*ACTIONS, "record", "move") for undo in (False, True)] * 2
        team.rng.shuffle(steps)
        undone = {name for name, undo in steps if team.step(name, undo=undo)}
    assert undone == set(ACTIONS) - {"withdraw"}
