"""Fleets unlike the sample: counted in cycles, with no failure yet, and with sensors that are noise."""

import re

import numpy as np
import pytest
from serving import TOKENS, Program, Server
from support import as_table, dated

from rulfront.datasets import simulators
from rulfront.datasets.calendar import in_service

COSTS = {"failure_cost": 10, "replacement_cost": 1, "lead_time": 3, "every": 0}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server.from_fixture(tmp_path_factory.mktemp("others") / "plant") as running:
        yield running


def trained(server, name, table, costs=COSTS, methods=None, **described):
    """The fleet's number, its model's address, and what the model's page says."""
    person = server.person("administrator")
    fleet = int(re.search(r"\d+", person.submit("/fleets/new", name=name).headers["Location"])[0])
    person.upload(fleet, "readings", "rows.csv", table.to_csv(index=False))
    person.submit(f"/fleets/{fleet}/set-up/describe", **described)
    person.wait(fleet)
    nameless = table.head(2).assign(unit=["one", ""]).to_csv(index=False)
    assert "more.csv, line 3, column 'unit'" in person.upload(fleet, "readings", "more.csv", nameless)
    assert "Saved" in person.read(person.submit(f"/fleets/{fleet}/set-up/costs", **costs))
    # Few methods, for the time that it takes.
    ask = f"deployment.ask_to_train(models.Fleet.objects.get(pk={fleet}), 'a test', methods={methods})"
    number = server.in_django(
        f"from rulfront.server import models; from rulfront.server.training import deployment; print({ask}.id)"
    ).strip()
    person.wait(fleet)
    return fleet, f"/fleets/{fleet}/models/{number}", person.read(f"/fleets/{fleet}/models/{number}")


def in_use(server, fleet, model, **fields):
    person, api = server.person("administrator"), Program(server, TOKENS["planner"], fleet)
    person.submit(f"{model}/use", **fields)
    assert api.settled()["error"] is None
    unit = api.items("work-list")[0]["unit"]
    pages = ("", "?show=all", f"unit?id={unit}", "outlook", "track-record", "models", "set-up")
    said = {page: person.read(f"/fleets/{fleet}/{page}") for page in pages}
    assert not re.search(r"\s--[a-z]|\bnan\b|\b1970\b", " ".join(said.values()))
    return api, said


def test_a_fleet_counted_in_cycles(server):
    fleet = simulators.flat_then_fast(50, 3).fleet
    running = [unit.until(unit.end - left) for unit, left in zip(fleet.units[40:], range(2, 62, 6), strict=True)]
    table = as_table(fleet.with_units([*fleet.units[:40], *running]))
    number, model, said = trained(server, "Cycles", table, methods=["age", "trees"])
    assert "Pays on held-out units" in said and "no calendar to replay" in said
    api, pages = in_use(server, number, model)
    assert "cycles" in pages["outlook"] and "With no calendar" in pages["track-record"]

    job, last = api.items("jobs?show=open")[0], running[0].end
    assert job["unit"] == running[0].id
    assert api.patch(f"jobs/{job['id']}", json={"state": "done", "version": 1, "time": last}).ok
    rest = as_table(fleet.with_units(fleet.units[41:42]))
    assert api.post("readings", json={"rows": rest[rest["cycle"] > running[1].end].to_dict("records")}).ok
    assert api.settled()["error"] is None
    states = {one["unit"]: one["state"] for one in api.items("jobs")}
    assert (states[running[0].id], states[running[1].id]) == ("done", "failed")
    assert "and 1 came" in server.person("viewer").read(f"/fleets/{number}/track-record")


@pytest.mark.slow
def test_a_fleet_with_a_limit_and_no_failure_is_not_yet_shown(server):
    fleet = simulators.drift_to_limit(20, 0).fleet
    table = as_table(fleet.with_units([unit.until(90) for unit in fleet.units if unit.life > 90]))
    number, model, said = trained(server, "Limit", table.drop(columns="failed"), fails_when="wear>=10")
    assert "Not yet shown" in said and "no forecast can be tested against failures" in said
    assert "no evidence yet" in in_use(server, number, model, despite="on")[1][""]


def test_a_model_of_noise_is_not_recommended(server):
    table = dated(in_service(simulators.flat_then_fast(300, 5).fleet, 30, 500, 5))
    table[["temperature", "vibration"]] = np.random.default_rng(0).normal(size=(len(table), 2)).round(3)
    person, costs = server.person("administrator"), COSTS | {"every": 28}
    number, model, said = trained(server, "Noise", table.drop(columns="hours"), costs, methods=["age", "trees"])
    assert re.search(r"Model \d+ (Not yet shown|Do not use it)", said) and "The replay" in said
    assert "Tick the box" in person.read(person.submit(f"{model}/use"))
    assert Program(server, TOKENS["planner"], number).get("").json()["model"] is None
