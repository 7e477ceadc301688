"""A year unattended, and random sequences of what two people might do, on a plant with components and a time zone."""

import copy
import os
import re
from collections import Counter

import pandas as pd
import pytest
import soak
import time_machine
from agreement import assert_agreement, assert_unchanged, present
from application import Api, Application
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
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


PEOPLE = st.sampled_from(["planner", "administrator"])
PARTS = st.tuples(st.sampled_from(["M-01", "M-02", "M-03"]), st.sampled_from(list(soak.PARTS)))
NUMBERS = st.integers(0, 50)


class Team(RuleBasedStateMachine):
    """With `undo`, an action is taken back again, and with `settle` the list is made before anyone goes on."""

    def __init__(self, scratch, berlin, clock, done):
        super().__init__()
        folder, plant, self.fleet, self.models = berlin
        self.plant, self.clock, self.done, self.day = copy.deepcopy(plant), clock, done, -1
        clock.move_to(at(0, 4.5))
        self.app, self.api = Application(scratch, IN_BERLIN, folder), Api(TOKENS["planner"], self.fleet)
        self.app.db.Fleet.objects.filter(pk=self.fleet).update(live=False)
        self.people = {name: self.app.person(name) for name in ("planner", "administrator")}
        self.upload(worn=[("M-01", "bearing"), ("M-02", "seal")], undo=False, settle=True)

    def act(self, name, action, undo, settle):
        """`action` gives what takes it back, or None if it was refused."""
        if undo:
            self.app.work()
        before = present(self.api) if undo else None
        taking_back = action()
        self.done[name] += taking_back is not None
        if settle:
            self.app.work()
        if undo and taking_back:
            self.all_agree()
            taking_back()
            self.all_agree()
            self.app.work()
            assert_unchanged(before, present(self.api))
            self.done["undone"] += 1

    def page(self, who, path):
        return self.people[who].open(f"/fleets/{self.fleet}/{path}")

    def sent(self, holds, table):
        answer = self.api.send(holds, table)
        assert answer.status_code in (200, 201), answer.text
        return (lambda: self.api("delete", f"batches/{answer.json()['id']}")) if answer.status_code == 201 else None

    def readings(self, worn):
        rows = self.plant.readings(self.day)
        for machine, part in worn:
            rows.loc[rows["machine"] == machine, soak.PARTS[part]] = 28.0
        return rows

    @rule(worn=st.lists(PARTS, max_size=2), undo=st.booleans(), settle=st.booleans())
    def upload(self, worn, undo, settle):
        if not undo:
            self.clock.move_to(at(self.day + 3, 12))
        days, self.day = range(self.day + 1, self.day + 4), self.day + 3

        def send():
            tables = [self.readings(worn).assign(time=at(day, 5).isoformat()) for day in days]
            return self.sent("readings", pd.concat(tables[: 1 if undo else None]))

        self.act("upload", send, undo, settle)
        self.day -= 3 * undo

    @rule(worn=st.lists(PARTS, max_size=2), undo=st.booleans(), settle=st.booleans())
    def correct(self, worn, undo, settle):
        self.act("correction", lambda: self.sent("readings", self.readings(worn)), undo, settle)

    @rule(part=PARTS, days_ago=st.integers(0, 4), undo=st.booleans(), settle=st.booleans())
    def log_a_failure(self, part, days_ago, undo, settle):
        table = pd.DataFrame(
            [(part[0], at(self.day - days_ago, 4).isoformat(), part[1])], columns=["machine", "time", "component"]
        )
        self.act("log", lambda: self.sent("failures", table), undo, settle)

    @rule(
        who=PEOPLE,
        part=PARTS,
        kind=st.sampled_from(["failure", "replacement", "retirement", "note"]),
        days_ago=st.integers(0, 3),
        undo=st.booleans(),
        settle=st.booleans(),
    )
    def record(self, who, part, kind, days_ago, undo, settle):
        def action():
            page = self.page(who, f"unit?id={part[0]}&component={part[1]}")
            page = page.press("Record it", kind=kind, time=f"{at(self.day - days_ago, 11):%FT%R}", note="seen")
            number = self.app.db.Event.objects.last().id
            return (lambda: self.api("delete", f"events/{number}")) if "is recorded" in page.messages else None

        self.act("event", action, undo, settle)

    @rule(
        who=PEOPLE,
        number=NUMBERS,
        button=st.sampled_from(["Plan it", "It is done", "Dismiss it"]),
        undo=st.booleans(),
        settle=st.booleans(),
    )
    def move(self, who, number, button, undo, settle):
        self.app.work() if undo else None
        if not (jobs := self.api.items("jobs?show=open")):
            return
        job = jobs[number % len(jobs)]
        path, other = f"jobs/{job['id']}", "planner" if who == "administrator" else "administrator"

        def action():
            stale = self.page(other, path)
            if (
                self.page(who, path)
                .press(button, planned=f"{at(self.day + 9, 8):%FT%R}")
                .soup.select(".flash.error [role]")
            ):
                return None
            assert "after you opened the page" in stale.press("Dismiss it").messages
            return lambda: self.page(other, path).press("Call the plan off" if button == "Plan it" else "Open it again")

        self.act("move", action, undo and (button != "Plan it" or job["state"] == "open"), settle)

    @rule(number=NUMBERS, what=st.sampled_from(["events", "batches"]), settle=st.booleans())
    def withdraw(self, number, what, settle):
        entries = [one for one in self.api.items(what)[2 * (what == "batches") :] if not one["withdrawn_at"]]
        if entries:
            self.act(
                "withdrawal",
                lambda: self.api("delete", f"{what}/{entries[number % len(entries)]['id']}"),
                False,
                settle,
            )

    @rule(undo=st.booleans(), settle=st.booleans())
    def change_the_model(self, undo, settle):
        now, administrator = self.api.get()["model"], self.people["administrator"]

        def action():
            use(administrator, self.fleet, sum(self.models) - now)
            return lambda: use(administrator, self.fleet, now)

        self.act("model", action, undo, settle)

    @invariant()
    def all_agree(self):
        assert_agreement(self.api, self.people["planner"], self.fleet)
        assert self.api.get()["error"] is None


def test_whatever_two_people_do_all_agrees_and_all_can_be_taken_back(scratch, berlin):
    done = Counter()
    limits = settings(
        max_examples=3,
        stateful_step_count=20,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    with time_machine.travel(at(0, 4)) as clock:
        run_state_machine_as_test(lambda: Team(scratch, berlin, clock, done), settings=limits)
    assert set(+done) == {"upload", "correction", "log", "event", "move", "withdrawal", "model", "undone"}
