"""Lists for units that break, rest, leave or change their meters; and lists that must not pass for healthy."""

import json
import os
import time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import cli

import rulfront
from rulfront import InputError
from rulfront.ingest.as_of import on_layouts_clock
from rulfront.ingest.layout import Layout
from rulfront.report.work_file import write_work_list
from rulfront.worklist.spares import counts

EXPORTS = Path(__file__).parent.parent / "fixtures" / "exports"
BASE, THIS_WEEK = (pd.read_csv(EXPORTS / name, parse_dates=["date"]) for name in ("base.csv", "this-week-meter-ok.csv"))
THIS_WEEK = THIS_WEEK.drop(columns="operating_hours")
QUICK = {"methods": ["age", "trees"], "workers": 0, "quiet": True}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    def train(data, **options):
        return rulfront.select(rulfront.run(data, tmp_path_factory.mktemp("study"), **QUICK, **options))

    return train


@pytest.fixture(scope="module")
def model(trained):
    return trained(BASE)


def test_a_changed_meter_changes_no_forecast(trained):
    model = trained(EXPORTS / "meter-ok.csv")
    right, changed = (model.predict(EXPORTS / f"this-week-meter-{name}.csv") for name in ("ok", "replaced"))
    pd.testing.assert_frame_equal(changed, right)
    assert changed.iloc[0][["unit", "action"]].tolist() == ["Q5", "replace"]


def test_a_long_silent_unit_takes_no_job_and_no_spare(model):
    table = pd.read_csv(EXPORTS / "this-week-one-sold.csv")
    work, without = (model.predict(own, as_of="2024-09-09") for own in (table, table[table["pump"] != "Q5"]))
    assert work.attrs["summary"]["silent"] == 1 and "still in service" in " ".join(work.attrs["notices"])
    assert work.attrs["summary"]["spares"] == without.attrs["summary"]["spares"]
    assert model.predict(table, as_of="2024-09-09", jobs=1)["unit"].item() != "Q5"

    sold = pd.DataFrame({"pump": ["Q5"], "date": ["2024-06-06"], "type": ["sold"]})
    assert "Q5" not in set(model.predict(table, events=sold)["unit"])


def test_a_renamed_unit_is_asked_about_and_then_listed_once(model):
    with pytest.raises(InputError, match="--rename Q5=NORTH-Q5"):
        model.predict(EXPORTS / "this-week-renamed.csv")
    work = model.predict(EXPORTS / "this-week-renamed.csv", rename="Q5=NORTH-Q5")
    assert len(work) == 5 and work["unit"][0] == "NORTH-Q5" and work["p_fail"][0] > 0.9


def test_answers_are_saved_with_the_model(trained, tmp_path):
    table = pd.read_csv(EXPORTS / "unit-renamed.csv")
    table.loc[::50, "temperature"] = -9999
    table.to_csv(tmp_path / "a.csv", index=False)
    asked = cli("check", "a.csv", "--save-config", "plant.toml", cwd=tmp_path)
    assert asked.returncode == 2 and "leave 2 questions open" in asked.stderr

    config = tmp_path / "plant.toml"
    assert config.read_text().count("# QUESTION") == 2
    config.write_text(config.read_text().replace("# rename =", "rename =").replace("# missing =", "missing ="))
    trained(None, config=config).save(tmp_path / "model")
    assert len(rulfront.load_model(tmp_path / "model").predict(table)) == 16


def test_another_unit_of_measure_is_never_taken_for_wear(model):
    heat = THIS_WEEK["temperature"].where(THIS_WEEK["date"] < "2024-09-05", THIS_WEEK["temperature"] * 1.8 + 32)
    with pytest.raises(InputError, match="'temperature' goes from about 6"):
        model.predict(THIS_WEEK.assign(temperature=heat))


def test_frozen_or_rescaled_readings_are_never_called_healthy(model):
    assert "keep running" in set(model.predict(THIS_WEEK)["action"])
    frozen = THIS_WEEK.assign(**THIS_WEEK.groupby("pump")[["vibration", "temperature"]].transform("first"))
    for table in (frozen, THIS_WEEK.assign(vibration=THIS_WEEK["vibration"] / 25.4)):
        assert "keep running" not in set(model.predict(table)["action"])


def test_a_mean_count_lies_within_its_range():
    for chances in ([0.95, 0.96], [0.01, 0.02], []):
        mean, low, high = counts(*[np.array(chances)] * 2, np.zeros(len(chances), bool), 50, 0.9)["spares"]
        assert low <= mean <= high


def test_an_idle_unit_keeps_its_forecast_and_is_not_quiet(trained):
    model = trained(BASE, running_when="vibration>0.5")
    days = THIS_WEEK["date"].max() + pd.to_timedelta(np.arange(1, 21), "D")
    resting = pd.DataFrame(
        [(pump, day, 0.01, 20, 0) for pump in set(THIS_WEEK["pump"]) for day in days], columns=THIS_WEEK.columns
    )
    before, after = model.predict(THIS_WEEK), model.predict(pd.concat([THIS_WEEK, resting]), as_of=days[-1])
    assert after["rul"].tolist() == pytest.approx(before["rul"].tolist(), rel=0.01) and not after["quiet"].any()
    assert after["warnings"].str.contains("idle now").all() and after["due"].dropna().min() >= str(days[-1].date())


def test_a_unit_that_runs_longer_hours_is_due_sooner(trained):
    def dated(table, hours_a_day):
        used = table.groupby("pump").cumcount() * 12
        return table.assign(meter=used, date=pd.Timestamp("2024-01-01") + pd.to_timedelta(used / hours_a_day, "D"))

    model = trained(dated(BASE, np.where(BASE["pump"].str[1:].astype(int) % 2, 8, 24)), age="meter")
    worn = BASE[BASE["pump"] == "P12"][:-6]
    slow, fast = (model.predict(dated(worn, hours))["rul"].item() for hours in (8, 24))
    assert slow / fast == pytest.approx(3, rel=0.15)


def test_a_stopped_feed_shows_on_the_screen_in_the_file_and_in_the_exit_code(model, tmp_path):
    model.save(tmp_path / "model")
    for days_ago, code in ((1, 0), (12, 3)):
        shift = pd.Timestamp.now().normalize() - pd.Timedelta(days=days_ago) - THIS_WEEK["date"].max()
        THIS_WEEK.assign(date=THIS_WEEK["date"] + shift).to_csv(tmp_path / "week.csv", index=False)
        done = cli("predict", "model", "week.csv", "-o", "work.json", cwd=tmp_path)
        written = json.loads((tmp_path / "work.json").read_text())
        assert done.returncode == code
        assert ("feed has stopped" in done.stdout) == written["summary"]["feed_stopped"] == bool(code)
        assert any(row["action"] == "keep running" for row in written["work_list"]) != bool(code)
    assert "speaks of then" in " ".join(model.predict(THIS_WEEK).attrs["notices"])


def test_a_list_stops_without_the_current_log_and_alarms(trained):
    readings, failures = (pd.read_csv(EXPORTS / name) for name in ("readings.csv", "failures.csv"))
    alarms = readings[::9][["equipment", "date"]].assign(code="e1")
    model = trained(readings[readings["date"] < "2024-04-01"], failures=failures, alarms=alarms)
    with pytest.raises(InputError, match=r"(?s)2 questions.*--failures.*--alarms"):
        model.predict(readings)
    assert len(model.predict(readings, failures=failures, alarms=alarms)) == 10
    notices = model.predict(readings, confirm="stale-log,alarms-lacking").attrs["notices"]
    assert sum(text.startswith("Warning: ") and "--confirm" in text for text in notices) == 2


@pytest.mark.parametrize("name", ["work.csv", "work.xlsx"])
def test_a_list_that_someone_has_written_in_is_kept(model, tmp_path, name):
    work, path = model.predict(THIS_WEEK), tmp_path / name
    assert write_work_list(work, path) == write_work_list(work[:2], path) == []
    if name.endswith("csv"):
        path.write_text(path.read_text().replace("replace", "ordered on Monday"))
    else:
        book = openpyxl.load_workbook(path)
        book.active["B2"] = "ordered on Monday"
        book.save(path)
    edited = path.read_bytes()
    (told,) = write_work_list(work, path)
    (copy,) = set(tmp_path.iterdir()) - {path}
    assert copy.read_bytes() == edited and copy.name in told


def test_now_is_in_utc_for_zoned_readings_and_a_workbook_says_so(model, tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "TZ", "America/Los_Angeles")
    time.tzset()
    try:
        now = on_layouts_clock("now", Layout(clock=True, date_unit="hours", zoned=True), "")
    finally:
        monkeypatch.undo()
        time.tzset()
    assert now == pytest.approx(time.time() / 3600, abs=0.1)

    work = model.predict(THIS_WEEK)
    work["time"] += " 00:00:00+00:00"
    write_work_list(work, tmp_path / "work.xlsx")
    assert "Last reading, UTC" in [cell.value for cell in openpyxl.load_workbook(tmp_path / "work.xlsx").active[1]]


def test_a_replay_asks_about_assets_that_know_the_future(tmp_path):
    failed = BASE.groupby("pump")["failed"].max()
    assets = pd.DataFrame({"pump": failed.index, "condition": np.where(failed, "poor", "good")})
    with pytest.raises(InputError, match="condition all but tells which units fail"):
        rulfront.backtest(
            BASE, tmp_path, start="2024-02-27", assets=assets, failure_cost=10, replacement_cost=1, **QUICK
        )


@pytest.mark.parametrize("days_broken", [1, 4])
def test_a_replay_that_reads_only_new_rows_cuts_lives_at_flags_as_predict_does(tmp_path, days_broken):
    table = pd.read_csv(EXPORTS / "repeated-failures.csv")
    table["failure"] = table["failure"].rolling(days_broken, min_periods=1).max().astype(int)
    costs = {"failure_cost": 10, "replacement_cost": 1}
    marks = "failure" if days_broken == 1 else "outage"
    lists = rulfront.backtest(table, tmp_path, start="2024-03-01", every=3, event_marks=marks, **costs, **QUICK).lists
    model = rulfront.load_model(next(tmp_path.glob("steps/*.model")))
    for date, listed in lists.groupby("as_of"):
        afresh = model.predict(table, as_of=date).query("action != 'failed'")
        assert listed.set_index("unit")["rul"].to_dict() == pytest.approx(
            afresh.set_index("unit")["rul"].to_dict(), rel=1e-4
        )
    assert lists.groupby("as_of").size().min() < 10


@pytest.mark.slow
@pytest.mark.parametrize("by_log", [False, True])
def test_no_broken_handpump_is_told_to_keep_running(shared, trained, tmp_path, by_log):
    table = shared / "condition" / "handpumps.csv"
    rows = pd.read_csv(table, dtype={"site_barcode": str})
    broken = rows["currently_failed"].groupby(rows["site_barcode"]).ffill().eq(True)
    turns = broken != broken.groupby(rows["site_barcode"]).shift(fill_value=False)
    log = rows[turns][["site_barcode", "local_date"]].assign(type=np.where(broken[turns], "failure", "restored"))
    ending = {"events": log} if by_log else {"status": "currently_failed", "broken_when": ["TRUE"]}
    options = {"unit": "site_barcode", "time": "local_date", **ending}
    model = trained(table, **options)
    for date in sorted(set(rows["local_date"][broken]))[::12]:
        work = model.predict(table, as_of=date, events=ending.get("events"))
        is_broken = broken[rows["local_date"] <= date].groupby(rows["site_barcode"]).last()
        assert set(work["unit"][work["action"] == "failed"]) == set(is_broken.index[is_broken])

    start = sorted(rows["local_date"][turns & broken])[12]
    replay = rulfront.backtest(table, tmp_path, start=start, failure_cost=10, replacement_cost=1, **options, **QUICK)
    listed = replay.lists.merge(rows[broken], left_on=["unit", "as_of"], right_on=["site_barcode", "local_date"])
    assert len(replay.lists) > 100 and listed.empty
