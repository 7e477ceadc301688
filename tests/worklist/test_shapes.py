"""Simulated plants of each shape, from their records to the lists for fresh units, whose futures are known."""

from dataclasses import replace
from functools import cache

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import rulfront
from rulfront import Fleet, Unit
from rulfront.datasets.calendar import DAY_ZERO, dated_table
from rulfront.datasets.shapes import SHAPES, few_lives, sparse
from rulfront.worklist.actions import ACTIONS

QUICK = {"methods": ["age", "trees"], "workers": 0, "quiet": True}
COSTS = {"failure_cost": 10, "replacement_cost": 1}

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def study_of(tmp_path_factory):
    return cache(
        lambda name, seed=200: rulfront.run(SHAPES[name].plant(seed), tmp_path_factory.mktemp("plant"), **QUICK)
    )


def listed(model, fleet, **options):
    """Each step of a unit in service, with the time that it really has `left`."""
    work = model.predict(fleet.unlabelled(), history=True, **options)
    ends = work["unit"].map(dict(zip(fleet.ids, fleet.origins + fleet.ends, strict=True)))
    return work.assign(left=ends - work["time"]).query("left > 0")


def cost_rate(fleet, work, every=1):
    marked = work[(work["action"] == "replace") & (work["time"] % every == 0)]
    thrown_away = marked.groupby("unit")["left"].max()
    return (len(thrown_away) + 10 * (len(fleet) - len(thrown_away))) / (fleet.ends.sum() - thrown_away.sum())


@pytest.mark.parametrize("name", ["short warning", "weather", "pulled when worn", "two faults"])
def test_the_list_takes_most_of_the_saving_and_tells_a_doomed_unit_so(name, study_of):
    model = rulfront.select(study_of(name), **COSTS)
    fresh, gives_warning = SHAPES[name].fresh(50, 200)
    work = listed(model, fresh, horizon=7)
    idle, best = (np.where(caught, 1, 10).sum() / fresh.ends.sum() for caught in (gives_warning & False, gives_warning))
    assert (idle - cost_rate(fresh, work)) / (idle - best) > 0.85
    doomed = work[work["unit"].isin(fresh.ids[gives_warning]) & (work["left"] == 1)]
    assert doomed["p_fail"].median() > 0.7 and doomed["health"].eq("critical").mean() > 0.8
    assert work["p_fail"].sum() / (work["left"] <= 7).sum() == pytest.approx(1, abs=0.4)


def test_the_rule_is_set_for_the_time_between_lists_and_for_the_costs_with_no_new_training(study_of):
    fresh, _ = SHAPES["weather"].fresh(60, 201)

    def warning(**options):
        model = rulfront.select(study_of("weather"), **COSTS | options)
        return model.to_dict()["policy"]["threshold"], listed(model, fresh)

    (_, daily), (_, monthly) = warning(), warning(every=25)
    assert cost_rate(fresh, monthly, 25) < 0.8 * cost_rate(fresh, daily, 25)
    assert warning(failure_cost=1.1)[0] < warning(failure_cost=1000)[0]


def test_the_export_allows_for_the_weather_as_the_model_does(study_of, tmp_path):
    model, (fresh, _) = rulfront.select(study_of("weather")), SHAPES["weather"].fresh(1, 201)
    model.export(tmp_path / "model.onnx")
    unit = fresh.units[0].until(fresh.ends[0] - 12)
    found = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(
        None, {"readings": unit.readings, "age": unit.age}
    )
    expected = model.predict(fresh.with_units([unit])).loc[0, ["rul", "rul_low", "rul_high"]].to_numpy(float)
    assert np.ravel(found) == pytest.approx(expected, abs=0.02) and expected[0] < 40


def test_one_wild_row_neither_condemns_a_sound_unit_nor_clears_a_failing_one(study_of):
    model = rulfront.select(study_of("weather"), **COSTS, every=7)
    fleet, _ = SHAPES["weather"].fresh(12, 202)

    def actions(left, heat, rows):
        """With this heat on the `rows`, which count back from the day with so much life `left`."""
        known = fleet.with_units([unit.until(unit.life - left) for unit in fleet.units if unit.life > 200])
        readings = known.readings.copy()
        readings[known.lasts[:, None] - rows, 0] = heat
        return set(model.predict(known.but(readings=readings))["action"])

    assert actions(100, 999, [0]) == {"inspect"} and actions(100, 999, [1]) == {"monitor"}
    assert actions(3, -100, [0]) == {"replace"} == actions(100, 999, [0, 1, 2])


def test_a_fault_that_the_whole_fleet_shares_keeps_its_alerts(study_of):
    model = rulfront.select(study_of("weather"), **COSTS, every=7)
    fleet, _ = SHAPES["weather"].fresh(12, 202)
    sound = fleet.with_units([unit.until(unit.life - 100) for unit in fleet.units if unit.life > 200])
    readings = sound.readings.copy()
    readings[sound.lasts[:, None] - np.arange(20), 0] -= np.linspace(12, 0, 20)
    for known, is_shared in ((sound, False), (sound.but(readings=readings), True)):
        listed = model.predict(known)
        assert ((listed["action"] == "inspect").mean() > 0.5) == is_shared
        assert ("Look for one cause" in " ".join(listed.attrs["notices"])) == is_shared


def test_costs_never_quiet_a_unit_that_stands_out(study_of):
    fresh, _ = SHAPES["short warning"].fresh(20, 203)
    plain, thrifty = (
        listed(rulfront.select(study_of("short warning"), **costs), fresh).set_index(["unit", "time"])
        for costs in ({}, {"failure_cost": 1.001, "replacement_cost": 1})
    )
    urgent = plain.index[(plain["action"].map(ACTIONS.index) <= ACTIONS.index("inspect")) & (plain["left"] < 3)]
    assert len(urgent) > 20 and thrifty.loc[urgent, "action"].isin(["plan", "inspect"]).all()
    assert "replace" not in set(thrifty["action"]) and (thrifty["action"] == "keep running").mean() > 0.95


def test_pulls_for_wear_are_failures_averted_and_the_plant_is_a_rival(study_of):
    shape = SHAPES["pulled when worn"]
    policy = rulfront.select(study_of("pulled when worn"), **COSTS).to_dict()["policy"]
    costs = {name: row["cost"][0] for name, row in policy["policies"].items()}
    mean_life = shape.fresh(500, 0)[0].ends.mean()
    assert costs["run to failure"] == pytest.approx(10 / mean_life, rel=0.25) and policy["failures_averted"] > 50
    assert costs["this model's rule"] < costs["what the plant did"] < costs["run to failure"] / 2
    others = rulfront.select(study_of("weather"), **COSTS).to_dict()["policy"]
    assert others["failures_averted"] == 0 and "what the plant did" not in others["policies"]


def test_a_replay_counts_the_plants_pulls_for_wear_against_running_to_failure(tmp_path):
    table = dated_table(replace(SHAPES["pulled when worn"], days=730).plant(204))
    start = DAY_ZERO + pd.Timedelta(days=365)
    found = rulfront.backtest(table, tmp_path, start=start, every=7, age="age", **COSTS, **QUICK).to_dict()
    later = table[table["date"] > start].groupby("unit")[["date", "failed"]].max()
    pulled = ((later["date"] < table["date"].max()) & (later["failed"] == 0)).sum()
    assert 0.7 * pulled < found["failures_averted"] <= pulled and found["observed_failures"] == later["failed"].sum()
    spent = {name: totals["cost"] for name, totals in found["policies"].items()}
    assert spent["model"] < spent["what the plant did"] < spent["run to failure"] / 2


def test_of_twenty_plants_with_noise_for_sensors_hardly_one_claims_a_saving_or_loses_by_the_lists(tmp_path):
    claims, ratios = 0, []
    for seed in range(20):
        name = "noise" if seed % 2 else "noise, wearing out"
        model = rulfront.select(rulfront.run(SHAPES[name].plant(300 + seed), tmp_path / str(seed), **QUICK), **COSTS)
        claims += model.to_dict()["policy"]["saving"][0] > 0
        fresh, _ = SHAPES[name].fresh(40, 300 + seed)
        marks = listed(model, fresh).query("action == 'replace'").groupby("unit")["left"].max()
        # The sensors know nothing, so pulls at these ages are costed by the law itself. A short life hides its pull.
        ages = (pd.Series(fresh.ends, fresh.ids) - marks).dropna().to_numpy()
        lives = (700 if seed % 2 else 450) * np.random.default_rng(0).weibull(1 if seed % 2 else 3, 50_000)
        pulls = np.resize(
            ages if len(ages) > len(fresh) / 2 else np.append(ages, [np.inf] * (40 - len(ages))), len(lives)
        )
        rates = [
            np.where(lives <= at, 10, 1).sum() / np.minimum(lives, at).sum()
            for at in (pulls, np.inf, *range(50, 500, 5))
        ]
        ratios.append(rates[0] / min(rates[1:]))
    assert claims <= 1 and np.mean(ratios) <= 1.03


def test_a_young_fleet_follows_its_law_beyond_the_ages_on_record(study_of):
    stated = []
    for seed in (200, 201, 202):
        readings = np.random.default_rng(0).normal((10, 50, 6), size=(360, 3))
        old = Fleet([Unit("old", np.arange(1.0, 361), readings)], SHAPES["young"].sensors)
        stated.append(rulfront.select(study_of("young", seed)).predict(old, horizon=30)["p_fail"][0])
    assert np.mean(stated) == pytest.approx(-np.expm1((360 / 3000) ** 0.6 - (390 / 3000) ** 0.6), rel=0.3)


def test_two_rows_a_unit_give_the_failures_that_the_law_does(tmp_path):
    model = rulfront.select(rulfront.run(sparse(1650, 200)[0], tmp_path, **QUICK), **COSTS)
    fresh, lives = sparse(5000, 201)
    running = fresh.take(np.flatnonzero(~fresh.failed))
    work = model.predict(running, horizon=5)
    expected, low, high = work.attrs["summary"]["failures"]
    assert (
        expected == pytest.approx((lives[~fresh.failed] <= running.ends + 5).sum(), rel=0.25) and low < expected < high
    )
    young = running.ids[running.ends < 22]
    assert len(young) > 100 and "replace" not in set(work.set_index("unit")["action"][young])


def test_few_lives_with_many_idle_sensors_are_forecast_about_as_well_as_by_age(tmp_path):
    ratios = []
    for seed in range(200, 204):
        study = rulfront.run(few_lives(10, seed, 0), tmp_path / str(seed), **QUICK | {"methods": ["age", "forest"]})
        fresh = few_lives(60, seed + 500, 0)
        models = rulfront.select(study), rulfront.select(study, method="age")
        lists = [listed(model, fresh) for model in models]
        own, by_age = (
            rulfront.rmse(work["left"].clip(upper=models[0].to_dict()["cap"]), work["rul"]) for work in lists
        )
        ratios.append(own / by_age)
    assert np.mean(ratios) < 1.03


def test_the_list_does_not_lose_to_the_plants_alarm(tmp_path):
    table = dated_table(SHAPES["fading pressure"].plant(205))
    model = rulfront.select(rulfront.run(table, tmp_path, age="age", rule="pressure<15", **QUICK), **COSTS)
    fresh, _ = SHAPES["fading pressure"].fresh(40, 205)
    rows = dated_table(fresh)
    work = model.predict(rows.drop(columns="failed"), history=True)
    work = work.assign(left=work.groupby("unit").cumcount(ascending=False), time=0).query("left > 0")
    alarm = rows.assign(left=rows.groupby("unit").cumcount(ascending=False), time=0).query("left > 0")
    alarm["action"] = np.where(alarm["pressure"] < 15, "replace", "keep running")
    assert cost_rate(fresh, work) <= 1.01 * cost_rate(fresh, alarm)


def test_each_failing_ims_bearing_is_at_least_inspect_a_day_before_its_end(shared, tmp_path):
    bearings = []
    for test, channel, failing in ((1, "a_", (3, 4)), (2, "", (1,))):
        wide = pd.read_csv(shared / "condition" / f"ims_test{test}.csv", index_col=0, parse_dates=True)
        for number in range(1, 5):
            own = wide.filter(regex=f"^B{number}_{channel}").rename(columns=lambda name: name.rpartition("_")[2])
            ends = (own.index == own.index[-1]) & (number in failing)
            bearings.append(own.rename_axis("time").reset_index().assign(unit=f"{test}-{number}", failed=ends))
    model = rulfront.select(rulfront.run(pd.concat(bearings), tmp_path, **QUICK), **COSTS)
    for rows in bearings:
        days = 1 if rows["failed"].any() else 3
        (action,) = model.predict(rows[rows["time"] <= rows["time"].max() - pd.Timedelta(days=days)])["action"]
        assert action in ("replace", "plan", "inspect") if rows["failed"].any() else action != "replace"
