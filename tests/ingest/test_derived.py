"""The sensors that are derived: extremes of averaged rows, alarms at several spans, and the plant's rule."""

import numpy as np
import pandas as pd
import pytest

import rulfront


def dense_log():
    """A row a minute. Vibration jumps from 2 to 20 for two minutes, every four hours of a life's last day."""
    rng, parts = np.random.default_rng(0), []
    for unit, life in enumerate(rng.integers(8000, 12_000, 4)):
        minute = np.arange(1, life + 1)
        bursts = (life - minute < 1440) & (minute % 240 < 2)
        vibration = np.where(bursts, 20, rng.normal(2, 0.2, life))
        parts.append(
            pd.DataFrame({"unit": unit, "minutes": minute, "vibration": vibration, "heat": rng.normal(size=life)})
        )
    return pd.concat(parts)


@pytest.mark.parametrize("form", ["wide", "long"])
def test_averaged_rows_keep_a_burst_and_no_extreme_of_plain_noise(form):
    rows = dense_log()
    table = rows if form == "wide" else rows.melt(["unit", "minutes"], var_name="tag")
    dataset = rulfront.load(table, all_failed=True, time="minutes")
    fleet, own = dataset.train, rows.query("unit == 0")
    assert "vibration peak" in fleet.sensors and not any(name.startswith("heat ") for name in fleet.sensors)
    steps = own.groupby((own["minutes"] - 1) // dataset.layout.step)["vibration"]
    peaks = fleet.units[0].readings[:, fleet.sensors.index("vibration peak")]
    np.testing.assert_allclose(peaks, steps.max() - steps.mean(), atol=1e-5)
    assert peaks.max() > 15


def test_alarms_are_counted_from_one_reading_up_to_the_window():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"unit": np.repeat(list("abc"), 1000), "cycle": np.tile(np.arange(1, 1001), 3)})
    alarms = pd.DataFrame({"unit": "a", "cycle": [500, 510], "code": "e1"})
    fleet = rulfront.load(rows.assign(heat=rng.normal(size=3000)), alarms=alarms, all_failed=True).train
    counts = pd.DataFrame(fleet.units[0].readings, fleet.units[0].age, fleet.sensors).drop(columns="heat")
    assert counts.sum().to_dict() == {"alarm e1": 100, "alarm e1 in 1 cycles": 2, "alarm e1 in 7 cycles": 14}


def test_the_plants_rule_is_a_sensor_that_is_missing_where_its_readings_are():
    rows = pd.DataFrame({"unit": np.repeat(list("abc"), 50), "cycle": np.tile(np.arange(1, 51), 3)})
    rows["Oil Temp"] = np.where(rows["cycle"] == 3, np.nan, np.random.default_rng(0).normal(80, 9, 150).round(1))
    fleet = rulfront.load(rows, rule='"oil temp">=85.3', all_failed=True).train
    assert fleet.sensors == ("Oil Temp", "alarm rule")
    np.testing.assert_array_equal(
        fleet.readings[:, 1], (rows["Oil Temp"] >= 85.3).where(rows["cycle"] != 3).astype(float)
    )
    other = rulfront.load(rows, rule="pressure>3", all_failed=True)
    assert other.train.sensors == ("Oil Temp",) and "no model uses it" in " ".join(map(str, other.noticed))


def test_a_run_of_alarms_after_a_units_last_reading_is_told_of(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.concat(pd.DataFrame({"unit": unit, "cycle": range(1, 60 + 5 * unit)}) for unit in range(1, 7))
    rows["heat"] = rng.normal(size=len(rows))
    alarms = pd.DataFrame({"unit": [1, 2, 2, 2, 3], "cycle": [5, 11, 12, 13, 12], "code": "e1"})
    study = rulfront.run(rows, tmp_path, alarms=alarms, all_failed=True, methods=["age"], workers=0, quiet=True)
    work = rulfront.select(study).predict(rows[rows["cycle"] <= np.where(rows["unit"] == 1, 14, 10)], alarms=alarms)
    (told,) = work[work["warnings"].str.contains("3 alarms since the last reading")].itertuples()
    assert told.unit == "2" and told.action != "keep running"
