from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from released import FIXTURES
from support import as_table, current_fleet, dated

from rulfront import InputError, check, load
from rulfront.datasets import simulators

LATE = simulators.late_entry(90, 0).fleet
LATE = LATE.with_units([replace(unit, origin=-unit.age[0]) for unit in LATE.units])


@pytest.fixture
def table():
    return dated(LATE)


def codes(data, **options):
    return {found.code for found in check(data, **options).noticed}


def assert_real_ages(fleet, atol=1e-6):
    assert fleet.age_known.all() and (fleet.failed == LATE.failed).all()
    np.testing.assert_allclose(fleet.stacked("age"), LATE.stacked("age"), atol=atol)


def test_a_time_column_named_age_is_the_age():
    assert check(FIXTURES / "late" / "late-entry.csv").lifetimes == (91, 130, 161)


def test_any_time_column_can_be_named_as_the_age():
    table = as_table(LATE).rename(columns={"cycle": "smart_9_raw"})
    assert_real_ages(load(table, age="SMART 9 raw").train)
    assert_real_ages(load(table, age="smart_9_raw", time="smart_9_raw").train)
    assert {"shared-clock", "ages-unknown"} <= codes(table, time="smart_9_raw")


@pytest.mark.parametrize("per_day", [24, 1, 1 / 365.25])
def test_an_age_in_any_unit_is_converted_and_is_no_sensor(table, per_day):
    data = load(table.assign(hours=table["hours"] / 24 * per_day), age="hours")
    assert_real_ages(data.train, atol=0.3)
    assert data.layout.time == "date" and "hours" not in data.train.sensors
    assert_real_ages(current_fleet(table.assign(hours=table["hours"] / 24 * per_day), data.layout).fleet, atol=0.3)


def test_an_installation_date_on_any_one_row_gives_the_age(table):
    installed = (table["date"] - pd.to_timedelta(table.pop("hours"), unit="h")).dt.strftime("%d.%m.%Y")
    assert_real_ages(load(table.assign(fitted=installed), installed="fitted").train)
    once = installed.where(~table["unit"].duplicated(keep="last"), "")
    assert_real_ages(load(table.assign(fitted=once), installed="fitted").train)


def test_a_unit_with_no_age_is_unknown_and_not_new(table):
    table["hours"] = table["hours"].mask(table["unit"] == LATE.units[0].id)
    assert load(table, age="hours").train.age_known.tolist() == [False] + [True] * 89
    assert "some-ages-unknown" in codes(table, age="hours")


def test_without_ages_the_failures_decide_whether_units_were_new(table):
    assert [n.subject for n in check(table, time="date").noticed if n.code == "looks-like-age"] == ["hours"]
    table = table.drop(columns="hours")
    assert not load(table).train.age_known.any() and "ages-unknown" in codes(table)
    assert load(table, installed="date").train.age_known.all()
    from_new = dated(simulators.simulate(30)).drop(columns="hours")
    assert load(from_new).train.age_known.all() and not check(from_new).warnings


def test_a_later_export_does_not_make_old_units_new():
    table = dated(simulators.simulate(30)).drop(columns="hours")
    layout = load(table).layout
    assert current_fleet(table, layout).fleet.age_known.all()
    assert not current_fleet(table[table["date"] > "2024-02-15"], layout).fleet.age_known.any()


def test_a_life_that_the_log_began_has_a_known_age(table):
    first = LATE.units[0].id
    log = pd.DataFrame({"unit": [first], "date": ["2023-12-01"], "event": ["replacement"]})
    fleet = load(table.drop(columns=["hours", "failed"]), events=log).train
    assert fleet.age_known.tolist() == [True] + [False] * 89 and fleet.entries[0] == pytest.approx(31)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(hours=500), {"age": "hours"}, "does not grow"),
        (lambda t: t.assign(hours=t["hours"] - 2000), {"age": "hours"}, "is no age"),
        (
            lambda t: t.assign(hours=t["hours"].mask(t["date"] > "2024-02-01", t["hours"] / 9)),
            {"age": "hours"},
            "falls",
        ),
        (lambda t: t.assign(on="2024-01-20"), {"installed": "on", "time": "date"}, "before it was installed"),
        (
            lambda t: t.assign(on=t["date"] - pd.Timedelta(days=9)),
            {"installed": "on", "time": "date"},
            "installed again",
        ),
        (lambda t: t, {"installed": "hours", "time": "date"}, "both hold dates"),
        (lambda t: t, {"age": "date", "time": "date"}, "holds dates, not ages"),
        (lambda t: t, {"age": "hours", "installed": "date"}, "only one of"),
    ],
)
def test_ages_that_cannot_be_right_are_refused(table, change, options, message):
    with pytest.raises(InputError, match=message):
        load(change(table), **options)


def test_the_default_cap_stays_within_the_follow_up_and_a_longer_one_draws_a_caution():
    fleet = simulators.noise(300, 0).fleet
    assert check(fleet).cap == 125 and "cap-past-follow-up" not in codes(fleet)
    assert "cap-past-follow-up" in codes(fleet, cap=1000)


def test_units_said_to_be_new_in_training_are_not_taken_for_new_in_an_extract():
    table = dated(simulators.simulate(10)).drop(columns="hours")
    layout = load(table, installed="date").layout
    assert not current_fleet(table.groupby("unit").tail(30), layout).fleet.age_known.any()


def test_the_oldest_unit_of_a_complete_later_table_keeps_its_age():
    whole = simulators.simulate(30)
    layout = load(dated(whole).drop(columns="hours")).layout
    later = whole.with_units([replace(unit, origin=900 + 30.0 * i) for i, unit in enumerate(whole.units[:2])])
    assert current_fleet(dated(later), layout).fleet.age_known.all()


def test_a_meter_that_runs_at_each_units_own_pace_is_followed(table):
    assert "own-meter" not in codes(table, age="hours")
    duty = np.where(table["unit"].astype(int) % 2, 0.25, 0.75)
    assert "own-meter" in codes(table.assign(hours=table["hours"] * duty), age="hours")


def test_a_unit_whose_rul_has_reached_zero_is_failed_on_a_work_list():
    table = pd.DataFrame({"unit": np.repeat(list("abcd"), 30), "cycle": np.tile(np.arange(1, 31), 4)})
    table = table.assign(wear=np.random.default_rng(0).normal(size=120), RUL=30 - table["cycle"])
    layout, current = load(table).layout, table[(table["unit"] == "a") | (table["cycle"] < 30)]
    assert current_fleet(current, layout).fleet.failed.tolist() == [True, False, False, False]
    assert not current_fleet(current.drop(columns="RUL"), layout).fleet.failed.any()


def test_a_rul_that_is_rounded_down_to_zero_does_not_foretell_the_failure():
    days = pd.date_range("2024-01-01", periods=30)
    table = pd.DataFrame({"unit": np.repeat(list("abcd"), 30), "date": np.tile(days, 4)})
    table = table.assign(wear=np.random.default_rng(0).normal(size=120), RUL=np.tile(np.r_[28:-1:-1, 0], 4))
    layout = load(table).layout
    assert not current_fleet(table, layout, as_of=days[-2]).fleet.failed.any()
    assert current_fleet(table, layout, as_of=days[-1]).fleet.failed.all()
