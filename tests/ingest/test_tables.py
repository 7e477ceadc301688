from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from support import as_table, current_fleet, cut_short

from rulfront import InputError, check, load
from rulfront.datasets.simulators import simulate

FLEET = cut_short(simulate(12), 120, 300)
SETTINGS = ["load", "speed"]


@pytest.fixture
def table():
    return as_table(FLEET)


def assert_same(fleet, scale=1.0, offset=0.0):
    assert fleet.failed.tolist() == FLEET.failed.tolist()
    np.testing.assert_allclose(fleet.stacked("remaining"), scale * FLEET.stacked("remaining"), atol=1e-6)
    np.testing.assert_allclose(fleet.stacked("age"), scale * (FLEET.stacked("age") + offset), atol=1e-6)
    np.testing.assert_allclose(fleet.stacked("readings"), FLEET.stacked("readings"), atol=1e-3)


def test_obvious_names_need_no_options_and_settings_are_found(table):
    dataset = load(table)
    assert dataset.train.ends.tolist() == FLEET.ends.tolist() and (dataset.train.failed == FLEET.failed).all()
    assert set(dataset.train.settings) <= set(SETTINGS) and check(dataset).conditions == 3
    assert all(any(word in line for line in dataset.notices) for word in ("'unit'", "'cycle'", "'failed'", "settings"))


def test_a_shuffled_semicolon_table_in_hours(table, tmp_path):
    table = table.assign(unit="E-" + table["unit"], cycle=100 * table["cycle"]).rename(
        columns={"unit": "Tag", "cycle": "Std"}
    )
    table.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(tmp_path / "f.csv", sep=";", decimal=",", index=False)
    dataset = load(tmp_path / "f.csv", unit="tag", time="STD", settings="load,speed")
    assert_same(dataset.train, scale=100)
    assert dataset.problem.scale.cap == 100 * load(FLEET).problem.scale.cap


def test_timestamps_count_from_each_units_first_row(table):
    days = table.pop("cycle") + 40 * table["unit"].astype(int)
    table["Date"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")).dt.strftime("%d/%m/%Y")
    dataset = load(table, settings=SETTINGS)
    assert_same(dataset.train, offset=-1)
    assert dataset.layout.time_unit == "days"


def test_a_shared_hour_meter_is_not_taken_for_age(table):
    assert_same(
        load(table.assign(cycle=table["cycle"] + 40 * table["unit"].astype(int)), settings=SETTINGS).train, offset=-1
    )


@pytest.mark.parametrize("cap", [None, 100])
def test_a_rul_column(table, cap):
    rul = pd.Series(FLEET.stacked("remaining")).where(np.repeat(FLEET.failed, FLEET.lengths)).clip(upper=cap)
    assert_same(load(table.drop(columns="failed").assign(RUL=rul), settings=SETTINGS).train)
    with pytest.raises(InputError, match="units differ"):
        load(table.drop(columns="failed").assign(RUL=24 * rul))


def test_with_no_ending_it_asks(table):
    with pytest.raises(InputError, match="which units failed"):
        load(table.drop(columns="failed"))
    assert load(table.drop(columns="failed"), all_failed=True).train.failed.all()


def test_a_threshold_ends_a_life_at_its_first_crossing():
    values = {"a": [2, 1.5, 1.3, 1.2], "b": [2, 2, 2], "c": [1, 1], "d": [2, 0, 2, 2, 2, 2]}
    table = pd.DataFrame(
        [(u, t + 1, v) for u, own in values.items() for t, v in enumerate(own)], columns=["id", "cycle", "Cap (Ah)"]
    )
    dataset = load(table, fails_when="cap (ah) < 1,4")
    assert {unit.id: unit.life for unit in dataset.train.units} == {"a": 3, "b": None, "d": 2}
    assert "start: c" in dataset.warnings[0] and dataset.warnings[1].startswith("d met")


def test_a_log_splits_an_assets_history_into_lives():
    table = pd.DataFrame({"asset": ["p"] * 9 + ["q"] * 3, "hours": [*range(1, 10), 1, 2, 3], "x": np.arange(12.0)})
    log = pd.DataFrame(
        {"asset": ["p"] * 3, "hours": [7, 3.5, 3.5], "type": ["Planned replacement", "replacement", "Failure"]}
    )
    dataset = load(table, events=log)
    found = {u.id: (u.age.tolist(), u.life, u.asset) for u in dataset.train.units}
    assert found == {
        "p#1": ([1, 2, 3], 3.5, "p"),
        "p#2": ([0.5, 1.5, 2.5, 3.5], None, "p"),
        "p#3": ([1, 2], None, "p"),
        "q#1": ([1, 2, 3], None, "q"),
    }
    assert {u.id: len(u) for u in current_fleet(table, dataset.layout).fleet.units} == {"p": 2, "q": 3}
    with pytest.raises(InputError, match="'paint' is not a known kind"):
        load(table, events=log.assign(type="paint"))


def test_a_log_that_does_not_fit_the_readings_is_pointed_out():
    times = pd.date_range("2024-01-01 06:00", periods=12, freq="12h")
    table = pd.DataFrame({"asset": ["p"] * 12 + ["q"] * 12, "time": [*times, *times], "x": np.arange(24.0)})
    log = pd.DataFrame(
        {"asset": ["p", "q", "q"], "date": ["2024-01-02", "2025-01-02", "2025-01-05"], "event": "failure"}
    )
    dataset = load(table, events=log)
    assert [len(unit) for unit in dataset.train.units] == [4, 8, 12]
    assert (
        "1 failure in the log that no readings" in dataset.warnings[0] and "q#1 comes long after" in dataset.warnings[1]
    )
    fleet, notices = attrgetter("fleet", "notices")(
        current_fleet(table, dataset.layout, log.assign(event="replacement"))
    )
    assert [unit.id for unit in fleet.units] == ["p"] and "left out: q" in str(notices[-1])


def test_a_flag_in_mid_record_ends_a_life(table):
    table.loc[50, "failed"], table.loc[51 : FLEET.lengths[0] - 1, "failed"] = 1, 0
    first, second = load(table).train.units[:2]
    assert (first.id, first.life, second.id, second.age[0], second.failed) == ("1", 51, "1#2", 1, False)


def test_text_becomes_a_condition_or_is_left_out(table):
    table["site"] = np.where(table["unit"].astype(int) % 2, "North", "south")
    table.loc[5, "site"] = "north"
    table["status"] = np.where(table["failed"], "broken", "fine")
    dataset = load(table, settings=SETTINGS)
    assert dataset.train.settings == (*SETTINGS, "site=north", "site=south")
    assert (dataset.train.units[0].settings[:, 2:] == [1, 0]).all()
    assert any("'status'" in notice and "left out" in notice for notice in dataset.notices)


def test_dense_logs_are_averaged_without_looking_ahead():
    minutes = np.arange(8000)
    table = pd.DataFrame({"id": np.repeat(["a", "b"], 8000), "time": np.tile(minutes, 2), "x": np.tile(minutes, 2)})
    unit = load(table, all_failed=True).train.units[0]
    assert len(unit) == 400 and unit.life == 7999
    assert (unit.age[:2].tolist(), unit.readings[:2, 0].tolist()) == ([19, 39], [9.5, 29.5])


def test_duplicates_are_merged_and_a_restarting_counter_is_refused(table):
    dataset = load(pd.concat([table, table.head(3)]), settings=SETTINGS)
    assert_same(dataset.train)
    assert "3 duplicate rows" in dataset.warnings[0]
    with pytest.raises(InputError, match="repeat a unit and time"):
        load(table.assign(unit="same"))


def test_test_labels_stay_outside_the_problem(table):
    dataset = load(table, settings=SETTINGS, test=table.assign(left=FLEET.stacked("remaining") + 4), test_rul="left")
    assert set(dataset.test_rul) == {4} and not dataset.test.failed.any() and "left" not in dataset.test.sensors
    assert any("repeat training units" in warning for warning in check(dataset).warnings)


def test_limits_and_unknown_options(table, monkeypatch):
    with pytest.raises(InputError, match="units is not a table option"):
        load(table, units="unit")
    with pytest.raises(InputError, match="--unit cannot describe it"):
        load("demo", unit="x")
    monkeypatch.setattr("rulfront.ingest.units.MAX_UNITS", 5)
    with pytest.raises(InputError, match="over the limit"):
        load(table)
