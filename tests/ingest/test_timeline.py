"""A unit's timeline, however it is written down."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from support import current_fleet

from rulfront import InputError, check, load

DAY_ZERO = pd.Timestamp("2024-01-01")
HOURS_A_DAY = 24


@dataclass
class Plant:
    """`rows` has each unit's state on each day. `lives` has (unit, hours run, failed), and `log` the work orders."""

    rows: pd.DataFrame
    log: pd.DataFrame
    lives: list
    rename: dict
    outages: list


def random_plant(seed):
    rng, rows, log, lives, rename, outages = np.random.default_rng(seed), [], [], [], {}, []
    for number in range(8):
        unit, states = f"P{number}", []
        while len(states) < 150:
            spell = ["running"] * rng.integers(15, 50)
            stop = rng.integers(3, len(spell) - 6)
            spell[stop:stop] = ["idle"] * rng.integers(0, 6)
            states += spell + ["broken"] * rng.integers(1, 9)
        states = states[: rng.integers(100, 140) if number < 2 else 150]
        renamed_on = rng.integers(20, 90) if number % 3 == 0 else 0
        names = [f"OLD-{unit}" if day < renamed_on else unit for day in range(len(states))]
        rename |= {f"OLD-{unit}": unit} if renamed_on else {}

        swapped_on, meter, run = rng.integers(30, 100), 0.0, 0
        for day, (name, state, before) in enumerate(zip(names, states, ["running", *states], strict=False)):
            meter = 0 if day == swapped_on and number % 2 and before == states[day - 2] == "running" else meter
            if state == "broken" != before:
                log.append((name, day, "breakdown"))
                lives.append((unit, run, True))
                outages.append(0)
            if before == "broken" != state:
                log.append((name, day, "back in service"))
                run = 0
            if state == "running" and rng.random() < 0.02:
                log.append((name, day, "repair"))
            if state == "broken":
                outages[-1] += 1
            speed = 1500 + rng.normal() if state == "running" else 0
            rows.append((name, day, state, meter, speed, rng.normal() if state == "running" else 999))
            meter += HOURS_A_DAY * (state == "running")
            run += state == "running"
        if states[-1] != "broken":
            lives.append((unit, run - 1, False))
        if number < 2:
            log.append((unit, len(states) - 1, "sold"))
            rows += [(unit, len(states) + day, "sold", meter, 0, 999) for day in range(3)]
    frames = (
        pd.DataFrame(rows, columns=["unit", "date", "state", "run_hours", "speed", "heat"]),
        pd.DataFrame(log, columns=["unit", "date", "type"]),
    )
    dated = (frame.assign(date=DAY_ZERO + pd.to_timedelta(frame["date"], "D")) for frame in frames)
    return Plant(*dated, lives, rename, outages)


def spellings(plant):
    """The table and the options, for each way of writing the timeline."""
    bare, sales = plant.rows.drop(columns="state"), plant.log[plant.log["type"] == "sold"]
    flagged = bare.assign(failed=(plant.rows["state"] == "broken").astype(int))
    return {
        "status": (plant.rows, {"status": "state"}),
        "flags": (flagged, {"event": "failed", "events": sales, "running_when": "speed>100"}),
        "logs": (bare, {"events": plant.log, "running_when": "speed>100"}),
    }


@pytest.mark.parametrize("seed", range(8))
def test_flags_a_status_and_logs_give_the_same_lives(seed):
    plant = random_plant(seed)
    for table, options in spellings(plant).values():
        for ages in ({"installed": "date", "ignore": ["run_hours"]}, {"age": "run_hours", "age_pace": HOURS_A_DAY}):
            data = load(table.sample(frac=1, random_state=0), time="date", rename=plant.rename, **options, **ages)
            fleet = data.train
            assert list(zip(fleet.assets, fleet.failed, strict=True)) == [(unit, end) for unit, _, end in plant.lives]
            assert fleet.ends == pytest.approx([run for _, run, _ in plant.lives])
            assert fleet.channels()[:, [*fleet.settings, *fleet.sensors].index("heat")].max() < 10
            assert len(data.outages) == len(plant.outages)


@pytest.mark.parametrize("seed", range(3))
def test_a_list_has_the_broken_units_as_failed_and_lacks_the_retired(seed):
    plant = random_plant(seed)
    for table, options in spellings(plant).values():
        layout = load(table, time="date", rename=plant.rename, ignore=["run_hours"], **options).layout
        for day in (60, 95, 149):
            date = DAY_ZERO + pd.Timedelta(days=day)
            known = plant.rows[plant.rows["date"] <= date].replace({"unit": plant.rename})
            states = known.groupby("unit")["state"].last()[lambda states: states != "sold"]
            fleet = current_fleet(table, layout, options.get("events"), as_of=date).fleet
            assert dict(zip(fleet.ids, fleet.failed, strict=True)) == (states == "broken").to_dict()


def test_the_audit_gives_availability_and_the_mean_times():
    states = ["ok"] * 10 + ["down"] * 2 + ["ok"] * 5 + ["standby"] * 7 + ["ok"] * 5 + ["down"] * 4 + ["ok"] * 5
    frame = pd.DataFrame({"unit": "a", "date": pd.date_range("2024-01-01", periods=len(states)), "state": states})
    audit = check(frame.assign(x=np.sin(frame.index)), status="state", broken_when=["down"])
    assert (audit.machines, audit.units, audit.outages, audit.lifetimes) == (1, 3, 2, (10, 10, 10))
    assert (audit.mtbf, audit.mttr, audit.availability) == pytest.approx((24 / 2, 3, 24 / 30))
    assert "availability is 80.0%" in " ".join(audit.summary())


def with_states(states, **columns):
    frame = pd.DataFrame({"unit": "a", "date": pd.date_range("2024-01-01", periods=len(states)), **columns})
    return frame.assign(x=np.sin(frame.index), state=states)


def test_a_unit_is_broken_until_it_runs_and_an_unclear_status_is_asked_about():
    frame = with_states(["run"] * 9 + ["down", "standby", "No data", "down"] + ["run"] * 9 + ["tripped"] * 3)
    for options in ({}, {"broken_when": ["down"]}):
        with pytest.raises(InputError, match="whose 'state' is tripped"):
            check(frame, status="state", **options)
    audit = check(frame, status="state", broken_when=["down", "tripped"])
    assert (audit.outages, audit.mttr, audit.lifetimes) == (2, 4, (9, 9, 9))
    with pytest.raises(InputError, match="is 0 and 1"):
        check(with_states([1] * 9 + [0] * 3), status="state")


def test_a_flag_that_is_never_false_clears_where_it_is_empty():
    marks = [None] * 9 + ["X"] * 2 + [None] * 9 + ["X"] * 5 + [None] * 4
    audit = check(with_states(marks), event="state")
    assert (audit.units, audit.lifetimes) == (3, (9, 9, 9))


def test_a_few_returns_to_service_leave_no_other_unit_broken():
    frame = pd.concat([with_states(["ok"] * 60, unit=name) for name in "abcde"]).drop(columns="state")
    log = pd.DataFrame({"unit": list("abcdea"), "date": ["2024-01-20"] * 5 + ["2024-01-23"]})
    audit = check(frame, events=log.assign(type=["failure"] * 5 + ["back in service"]))
    assert (audit.units, audit.failed, audit.outages) == (10, 5, 1)


def test_each_unit_ages_by_its_own_meter():
    rows = [
        (f"P{hours}", DAY_ZERO + pd.Timedelta(days=day), 480 + hours * day, np.sin(day), 480 + hours * day == 1200)
        for hours in (6, 8, 12, 24)
        for day in range(720 // hours + 1)
    ]
    data = load(pd.DataFrame(rows, columns=["unit", "date", "meter", "x", "failed"]), age="meter")
    assert data.train.ends * data.layout.age_pace == pytest.approx([1200] * 4)
    assert data.train.times(data.train.lasts) - data.train.times(data.train.firsts) == pytest.approx([120, 90, 60, 30])


def test_the_real_handpumps_have_24_outages(shared):
    options = {"unit": "site_barcode", "time": "local_date"}
    for ending in ({"status": "currently_failed", "broken_when": ["TRUE"]}, {"event": "currently_failed"}):
        audit = check(shared / "condition" / "handpumps.csv", **options, **ending)
        assert (audit.machines, audit.outages, audit.failed) == (40, 24, 23)


@pytest.mark.parametrize(("name", "sensors", "rows"), [("ims_test1.csv", 16, 2156), ("ims_test2.csv", 8, 982)])
def test_the_real_bearings_are_four_units_without_the_stopped_rig(shared, name, sensors, rows):
    fleet = load(shared / "condition" / name, unit_pattern=r"^(B\d)_", all_failed=True, step=0).train
    assert fleet.ids.tolist() == ["B1", "B2", "B3", "B4"] and fleet.lengths.tolist() == [rows] * 4
    assert len(fleet.sensors) + len(fleet.settings) == sensors
