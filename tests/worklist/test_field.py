"""From a field table to a work list, on fleets whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import as_table, dated

import rulfront
from rulfront.datasets import simulators

QUICK = {"methods": ["age", "trees"], "workers": 0, "quiet": True}
COSTS = {"failure_cost": 10, "replacement_cost": 1, "lead_time": 2}
pytestmark = pytest.mark.slow


def ahead(simulated, day):
    """The units in service `day` days into their records, and how long each really has left."""
    left = simulated.lives - simulated.fleet.entries - day
    units = [unit.until(unit.age[0] + day) for unit, rul in zip(simulated.fleet.units, left, strict=True) if rul > 0]
    return simulated.fleet.with_units(units), pd.Series(left[left > 0], [unit.id for unit in units])


@pytest.fixture(scope="module")
def rare_study(tmp_path_factory):
    table = dated(simulators.rare_failures(1500, 0, watched=120).fleet)
    return rulfront.run(table, tmp_path_factory.mktemp("rare") / "study", age="hours", time="date", **QUICK)


def test_rare_failures_that_give_warning(rare_study, tmp_path):
    rulfront.select(rare_study, tmp_path / "model", **COSTS)
    model = rulfront.load_model(tmp_path / "model")
    decision = model.to_dict()
    assert decision["method"] == "trees" and "log score" in repr(model) and decision["cap"] <= 120
    assert decision["policy"]["follow"] == "model" and decision["policy"]["saving"][1] > 0
    fleet, left = ahead(simulators.rare_failures(8000, 1, watched=60), 60)
    work = model.predict(dated(fleet), horizon=30).set_index("unit")
    marked = work.index[work["action"] == "replace"]
    assert work["p_fail"].sum() == pytest.approx((left <= 30).sum(), rel=0.4)
    assert 0 < len(marked) < 0.02 * len(work) and (left[marked] <= 60).mean() > 0.5
    assert list(work.index[: len(marked)]) == list(marked) and (work["warnings"] != "").mean() < 0.05

    page = (rare_study.path / "report.html").read_text(encoding="utf-8")
    for caution in ("Failures are rare", "hold only for the period seen"):
        assert caution in " ".join(decision["warnings"]) and caution in " ".join(work.attrs["notices"])
        assert caution in page[: page.index('id="front"')]


def test_noise_saves_nothing_and_nothing_is_replaced(tmp_path):
    study = rulfront.run(simulators.noise(1500, 0, watched=120).fleet, tmp_path / "study", **QUICK)
    fleet, _ = ahead(simulators.noise(1500, 1, watched=60), 60)
    for choice in (COSTS, COSTS | {"method": "trees"}):
        model = rulfront.select(study, **choice)
        policy = model.to_dict()["policy"]
        assert (policy["follow"], policy["threshold"], policy["fixed_age"]) == ("run to failure", None, None)
        assert policy["saving"] == [0, 0, 0] and repr(model).startswith("Run the units to failure")
        work = model.predict(fleet, horizon=30)
        assert not work["action"].isin(["replace", "plan"]).any()
        assert work["p_fail"].mean() == pytest.approx(30 / 5000, rel=0.4)
    found = rulfront.analyse(study).to_dict()["datasets"]["fleet"]
    assert found["methods"]["trees"]["rmse"] == pytest.approx(found["methods"]["age"]["rmse"], rel=0.05)
    unpriced = rulfront.select(study)
    assert "better than age alone" in repr(unpriced) and "replace" not in set(unpriced.predict(fleet)["action"])


def test_when_a_fixed_age_wins_the_work_list_follows_it(tmp_path):
    study = rulfront.run(simulators.late_entry(150, 0).fleet, tmp_path / "study", **QUICK | {"methods": ["age"]})
    model = rulfront.select(study, **COSTS)
    policy, work = model.to_dict()["policy"], model.predict(ahead(simulators.late_entry(100, 1), 10)[0])
    assert policy["follow"] == "fixed age" and 100 < policy["fixed_age"] < 160
    assert ((work["action"] == "replace") == (work["time"] + 3 > policy["fixed_age"])).all()
    assert "the actions follow that age" in " ".join(work.attrs["notices"])
    old = (fleet := simulators.simulate(300, 2)).with_units([u.until(240) for u in fleet.units if len(u) > 241])
    assert "older than nine tenths" in " ".join(model.predict(old).attrs["notices"])
    assert "older than nine tenths" not in " ".join(work.attrs["notices"])
    assert "B10 life" in repr(model) and "The risk rises with age" in repr(rulfront.analyse(study))


@pytest.mark.parametrize("ages", ["given", "not given"])
def test_units_given_only_their_last_weeks_are_not_called_healthy(ages, tmp_path):
    whole = simulators.simulate(40, seed=1)
    recent = whole.with_units([simulators.since(u.until(u.life - 15), u.life - 44) for u in whole.units])
    table, options = dated(simulators.simulate(60)), {"age": "hours"} if ages == "given" else {"ignore": ["hours"]}
    study = rulfront.run(
        table, tmp_path, time="date", methods=["baseline"], epochs=12, workers=0, quiet=True, **options
    )
    work = rulfront.select(study).predict(dated(recent))
    assert (work["rul_low"].le(15) & work["rul_high"].ge(15)).mean() >= 0.8
    assert (work["rul_high"] - work["rul_low"]).median() < 125 / 3 and "keep running" not in set(work["action"])
    assert work["warnings"].str.contains("mid-life" if ages == "given" else "age unknown").all()


def test_too_little_evidence_is_said_before_training_and_at_every_later_step(tmp_path, capsys):
    table = as_table(simulators.simulate(7))
    model = rulfront.select(rulfront.run(table, tmp_path, methods=["age"], workers=0), **COSTS)
    printed = capsys.readouterr().err
    assert printed.index("cannot show that a model saves money") < printed.index("runs to do")
    assert "cannot show that a model saves money" in " ".join(model.predict(table).attrs["notices"])


def test_without_costs_a_long_lead_time_still_orders_in_time(study):
    fleet, model = simulators.simulate(60, seed=2), rulfront.select(study, method="baseline", lead_time=40)
    steps = model.predict(fleet.with_units([replace(unit, life=None) for unit in fleet.units]), history=True)
    ordered = steps[steps["action"] == "replace"].groupby("unit")["time"].min()[[unit.id for unit in fleet.units]]
    assert np.mean(ordered + 40 >= fleet.ends) < 0.2


@pytest.mark.parametrize("method", ["baseline", "survival"])
def test_a_network_does_not_learn_that_everything_fails_when_the_records_stop(method, tmp_path):
    def with_meter(simulated):
        units = [replace(u, readings=np.c_[u.readings, u.age], age_known=False) for u in simulated.fleet.units]
        return rulfront.Fleet(units, [*simulated.fleet.sensors, "meter"])

    study = rulfront.run(with_meter(simulators.noise(1500, 3, watched=120)), tmp_path, **QUICK | {"methods": [method]})
    model = rulfront.select(study)
    for watched in (120, 240):
        work = model.predict(with_meter(simulators.noise(500, 4, watched=watched)), horizon=30)
        assert work["p_fail"].mean() < 3 * 30 / 5000 and work["rul"].median() > 0.9 * model.to_dict()["cap"]


def test_a_fleet_that_looks_far_sicker_than_in_training_draws_a_warning(rare_study):
    model, table = rulfront.select(rare_study), dated(simulators.rare_failures(300, 5, watched=60).fleet)
    days = (table["date"] - table["date"].min()).dt.days
    drifted = table.assign(errors=days**2 // 50, vibration=table["vibration"] + days / 10)
    said = ["probably drifted" in " ".join(model.predict(rows).attrs["notices"]) for rows in (table, drifted)]
    assert said == [False, True]
