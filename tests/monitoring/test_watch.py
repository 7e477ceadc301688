"""Alerts from readings alone."""

import json

import numpy as np
import pandas as pd
import pytest
from support import as_table, cli

import rulfront
from rulfront.datasets import simulators
from rulfront.datasets.calendar import dated_table
from rulfront.datasets.healthy import KINDS, healthy_fleet
from rulfront.datasets.shapes import SHAPES


def with_fault(kind="weather", signals=("heat",), days=240):
    """M03 rises over its last 30 days."""
    rows = healthy_fleet(kind, 201, days)
    ramp = (1 - (rows["date"].max() - rows["date"]).dt.days / 30).clip(lower=0) * (rows["unit"] == "M03")
    sizes = {"heat": 14, "s0": 14, "vibration": 3}
    return rows.assign(**{name: rows[name] + sizes[name] * ramp * (rows.iloc[:, 5] > 0) for name in signals})


def raised(history):
    in_alert = history["action"] == "inspect"
    return in_alert & ~in_alert.groupby(history["unit"]).shift(fill_value=False)


@pytest.mark.parametrize(("kind", "signals"), [("weather", ["heat", "vibration"]), ("no names", ["s0"])])
def test_it_says_which_unit_since_when_and_why(kind, signals):
    rows = with_fault(kind, signals)
    alerts = rulfront.watch(rows)
    assert list(alerts) == ["unit", "time", "action", "deviation", "since", "reasons"]
    assert alerts.loc[alerts["action"] == "inspect", "unit"].tolist() == ["M03"]
    first = alerts.iloc[0]
    assert 5 < (rows["date"].max() - pd.Timestamp(first["since"])).days <= 30
    assert sorted(reason.split()[0] for reason in first["reasons"].split("; ")) == signals


def test_it_knows_only_the_past():
    rows = with_fault()
    history = rulfront.watch(rows, history=True)
    for date in ("2022-03-01", "2022-08-20"):
        then = rulfront.watch(rows, as_of=date).set_index("unit").sort_index()
        pd.testing.assert_frame_equal(then, history[history["time"] == date].set_index("unit").sort_index())


def test_neither_a_stop_nor_a_spike_nor_a_heavier_load_is_a_deviation():
    rows = healthy_fleet("weather", 202, 240)
    days_left = (rows["date"].max() - rows["date"]).dt.days
    stopped, loaded = ((rows["unit"] == unit) & (days_left < 25) for unit in ("M01", "M02"))
    rows.loc[stopped, ["vibration", "pressure", "power"]] = 0
    rows.loc[stopped, "heat"] = rows["ambient"]
    running = rows[(rows["unit"] == "M02") & (rows["power"] > 1800)].tail(25)
    rows.loc[loaded, "power"] = np.resize(running["power"], 25)
    rows.loc[loaded, "vibration"] = np.resize(running["vibration"], 25)
    rows.loc[loaded, "pressure"] = np.resize(running["pressure"], 25)
    rows.loc[loaded, "heat"] = np.resize(running["heat"] - 0.9 * running["ambient"], 25) + 0.9 * rows["ambient"][loaded]
    rows.loc[(rows["unit"] == "M04") & (days_left == 1), "vibration"] = 500
    alerts = rulfront.watch(rows).set_index("unit")
    assert (alerts.loc[["M01", "M02", "M04"], "action"] == "keep running").all()
    assert alerts.loc["M01", "reasons"] == "stopped"


def test_a_unit_that_cannot_be_judged_is_not_told_to_keep_running():
    rows = healthy_fleet("weather", 203, 120)
    days_left = (rows["date"].max() - rows["date"]).dt.days
    rows.loc[(rows["unit"] == "M01") & (days_left < 30), "vibration"] = np.nan
    rows = rows[~((rows["unit"] == "M02") & (days_left < 30)) & ~((rows["unit"] == "M03") & (days_left > 3))]
    alerts = rulfront.watch(rows).set_index("unit").loc[["M01", "M02", "M03"]]
    assert (alerts["action"] == "monitor").all()
    for reasons, words in zip(
        alerts["reasons"], ["usable readings of vibration", "no recent reading", "too few"], strict=True
    ):
        assert words in reasons
    assert rulfront.watch(rows, as_of="2022-07-01").attrs["summary"]["feed_stopped"]


def test_the_weather_plant_is_flagged_a_week_ahead_and_the_record_says_so():
    flagged = []
    for seed in (201, 202, 203):
        rows = dated_table(SHAPES["weather"].plant(seed)).drop(columns="age")
        history = rulfront.watch(rows.drop(columns="failed"), history=True).set_index(["unit", "time"])
        ends = rows[rows["failed"] == 1]
        week_ahead = zip(ends["unit"], (ends["date"] - pd.Timedelta(days=7)).astype("str"), strict=True)
        flagged += (history["action"].reindex(week_ahead) == "inspect").tolist()
    assert np.mean(flagged) >= 0.8
    summary = rulfront.watch(rows).attrs["summary"]
    assert summary["failures"] == len(ends) and summary["warned"] >= 0.8 * len(ends)
    assert 15 < summary["warning_time"][0] < 40


@pytest.mark.slow
def test_false_alerts_come_at_no_more_than_half_again_the_stated_rate():
    for rate, kinds in ((0.05, KINDS), (0.5, KINDS[:2])):
        histories = [rulfront.watch(healthy_fleet(kind, 204), history=True, false_alerts=rate) for kind in kinds]
        assert 0 < sum(raised(one).sum() for one in histories) <= 1.5 * rate * sum(map(len, histories)) / 365


@pytest.mark.parametrize(("name", "failed"), [("ims_test1", {"B3", "B4"}), ("ims_test2", {"B1"})])
def test_the_ims_bearings(shared, name, failed):
    history = rulfront.watch(shared / "condition" / f"{name}.csv", unit_pattern=r"^(B\d)_", history=True)
    days_left = (pd.to_datetime(history["time"]).max() - pd.to_datetime(history["time"])).dt.total_seconds() / 86_400
    in_alert, is_failing = history["action"] == "inspect", history["unit"].isin(failed)
    assert in_alert[is_failing & (days_left <= 2)].all() and not in_alert[~is_failing & (days_left > 3)].any()
    assert history["unit"][0] in failed


def test_the_command_and_its_files(tmp_path, visit):
    with_fault().replace("M03", "=<i>M03").to_csv(rows := tmp_path / "rows.csv", index=False)
    said = json.loads(cli("watch", rows, "--json", "-o", tmp_path / "alerts.csv").stdout)
    assert said["alerts"][0]["unit"] == "=<i>M03" and pd.read_csv(tmp_path / "alerts.csv")["unit"][0] == "'=<i>M03"
    rulfront.watch(rows, tmp_path / "alerts.html")
    with visit(tmp_path / "alerts.html", 375) as page:
        assert page.inner_text("h1") == "1 unit to inspect" and page.inner_text("figcaption") == "=<i>M03"
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    with pytest.raises(rulfront.InputError, match="is an input"):
        rulfront.watch(rows, rows)


def test_a_work_list_carries_alerts_for_a_fault_that_the_model_never_saw(tmp_path):
    rng = np.random.default_rng(0)
    rows = as_table(simulators.drift_to_limit(30, 0).fleet)
    rows["oil"] = rng.normal(50, 1, len(rows))
    model = rulfront.select(rulfront.run(rows, tmp_path, methods=["age", "trees"], seeds=3, workers=0, quiet=True))
    young = rows[rows["cycle"] <= 60].assign(failed=0)
    assert not model.predict(young)["reasons"].str.contains("normal").any()
    unit = young["unit"].iloc[0]
    young.loc[(young["unit"] == unit) & (young["cycle"] > 50), "oil"] -= 5
    work = model.predict(young).set_index("unit").loc[unit]
    assert work["action"] == "inspect" and work["reasons"].startswith("oil is") and "below normal" in work["reasons"]


def plain_fleet(**faults):
    """Ten units whose heat and flow follow the load. Each fault maps (values, day, unit) to new values."""
    rng, (unit, day) = np.random.default_rng(1), np.divmod(np.arange(4000), 400)
    load = rng.uniform(50, 90, 4000)
    signals = {"load": load, "load_bearing_temp": 0.3 * load, "flow": 0.5 * load, "vib": 20}
    signals = {name: values + rng.normal(size=4000) for name, values in signals.items()} | {"starts": day * (1 + unit)}
    signals |= {name: fault(signals[name], day, unit) for name, fault in faults.items()}
    return pd.DataFrame({"unit": unit, "date": pd.Timestamp("2022-01-01") + pd.to_timedelta(day, unit="D"), **signals})


@pytest.mark.parametrize(
    ("faults", "units", "action", "words"),
    [
        (
            {"load_bearing_temp": lambda x, day, unit: x + (unit == 3) * day / 25},
            [3],
            "inspect",
            "load_bearing_temp is",
        ),
        ({"vib": lambda x, day, unit: x + 10 * (unit < 7) * (day > 330)}, range(7), "inspect", "above normal"),
        ({"vib": lambda x, day, unit: x + 9 * (x - 20) * (unit == 3) * (day > 330)}, [3], "inspect", "erratic"),
        ({"flow": lambda x, day, unit: np.where((unit == 3) & (day > 330), 35, x)}, [3], "inspect", "stuck"),
        ({"load": lambda x, day, unit: x * ~((unit == 3) & (day > 330))}, [3], "monitor", "readings of load"),
    ],
    ids=["a slow drift", "most units", "erratic", "stuck", "a dead load sensor"],
)
def test_faults_that_could_pass_for_normal(faults, units, action, words):
    alerts = rulfront.watch(plain_fleet(**faults)).query("action != 'keep running'")
    assert set(alerts["unit"]) == set(map(str, units)) and set(alerts["action"]) == {action}
    assert alerts["reasons"].str.contains(words).all()


def test_a_signal_that_only_rises_is_said_to_be_left_out():
    rows = healthy_fleet("weather", 201, 60)
    rising = rows.assign(debris=rows.groupby("unit")["heat"].transform(lambda heat: heat.abs().cumsum()))
    for table, is_said in ((rising, True), (rows, False)):
        assert ("raise no alert: debris." in " ".join(rulfront.watch(table).attrs["notices"])) == is_said
