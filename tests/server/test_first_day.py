"""A fleet with readings alone, and one with a life table alone."""

import re

import numpy as np
import pandas as pd
import pytest
from serving import TOKENS, Program, Server

from rulfront.datasets.healthy import healthy_fleet


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server.from_fixture(tmp_path_factory.mktemp("first") / "plant") as running:
        yield running


def new_fleet(person, name):
    return int(re.search(r"\d+", person.submit("/fleets/new", name=name).headers["Location"])[0])


def test_readings_alone_give_alerts_which_nothing_found_quiets_until_they_worsen(server):
    person, rows = server.person("administrator"), healthy_fleet("weather", 201, 200)
    fleet, day = new_fleet(person, "Readings"), (rows["date"] - rows["date"].min()).dt.days
    rows.loc[(rows["unit"] == "M03") & (rows["power"] > 0), "pressure"] += 1.0 * (day > 140) + 3.0 * (day > 180)

    def after(days):
        person.upload(fleet, "readings", f"{days}.csv", rows[day.isin(days)].to_csv(index=False))
        person.wait(fleet)
        return person.read(f"/fleets/{fleet}/")

    def record(**finding):
        deviation = re.search(r'name="deviation" value="([^"]+)"', person.get(f"/fleets/{fleet}/").text)[1]
        return person.read(person.submit(f"/fleets/{fleet}/inspections", unit="M03", deviation=deviation, **finding))

    said = after(range(165))
    assert (
        "1 unit to inspect" in said and "pressure is" in said and "The alerts" in person.read(f"/fleets/{fleet}/set-up")
    )
    assert "No unit to inspect" in record(finding="nothing", note="<b>fine</b>")
    assert "1 unit to inspect" in person.read(person.submit(f"/fleets/{fleet}/inspections/1/withdraw"))
    record(finding="nothing")
    assert "Set aside until they worsen" in after(range(165, 175))
    said = after(range(175, 200))
    assert "1 unit to inspect" in said and "worse" in said


def test_a_life_table_alone_gives_its_page_and_jobs(server):
    rng, person = np.random.default_rng(0), server.person("administrator")
    life, seen = 100 * rng.weibull(3, 300), rng.uniform(10, 110, 300)
    rows = pd.DataFrame({"id": np.arange(300), "months": np.minimum(life, seen).round(1), "failed": life <= seen})
    fleet = new_fleet(person, "Lives")
    person.upload(fleet, "readings", "lives.csv", rows.to_csv(index=False))
    person.wait(fleet)
    assert "failures in the next year" in person.read(f"/fleets/{fleet}/lives")
    person.submit(f"/fleets/{fleet}/set-up/costs", failure_cost=10, replacement_cost=1, lead_time=1, every=1)
    person.submit(f"/fleets/{fleet}/models/train")
    person.wait(fleet)
    assert re.search(r"Replace at \d\d", person.read(f"/fleets/{fleet}/lives"))

    model = re.search(rf"/fleets/{fleet}/models/\d+", person.get(f"/fleets/{fleet}/models").text)[0]
    person.submit(f"{model}/use", despite="on")
    api = Program(server, TOKENS["planner"], fleet)
    assert api.settled()["error"] is None
    oldest = rows[~rows["failed"]].nlargest(1, "months")
    unit = str(oldest["id"].item())
    assert unit in {job["unit"] for job in api.items("jobs?show=open")}
    for page in ("", f"unit?id={unit}", "outlook", "track-record", "set-up", model.partition(f"{fleet}/")[2]):
        assert not re.search(r"\s--[a-z]|\bnan\b|\(no sensor\)|\(age\)", person.read(f"/fleets/{fleet}/{page}")), page

    # A newer table takes the place of the older.
    rows.loc[oldest.index, "failed"] = True
    person.upload(fleet, "readings", "newer.csv", rows.to_csv(index=False))
    assert api.settled()["error"] is None
    assert {job["state"] for job in api.items("jobs") if job["unit"] == unit} == {"failed"}
    assert "From 300 lives" in person.read(f"/fleets/{fleet}/lives")
