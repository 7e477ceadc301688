"""A replay from end to end."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from plant import START as PLANT_START
from plant import plant
from pumps import DAY, REPLAY, START, TABLE
from support import as_table
from typer.testing import CliRunner

import rulfront
from rulfront import InputError
from rulfront.cli import app
from rulfront.datasets.simulators import simulate

QUICK = {"failure_cost": 10, "replacement_cost": 1, "methods": ["trees"], "seeds": 2, "workers": 0, "quiet": True}


def up_to(found, date):
    return found.lists[pd.to_datetime(found.lists["as_of"]) <= date].reset_index(drop=True)


def test_a_model_that_sees_wear_is_worth_using_and_its_totals_follow_from_its_lists(replay):
    found, lists = replay[0].to_dict(), pd.read_csv(replay[1] / "lists.csv", dtype={"unit": str}, parse_dates=["as_of"])
    failed = TABLE.query("failed == 1 and date > @START").set_index("unit")["date"]
    marked = lists.query("action == 'replace'").groupby("unit")["as_of"].min()
    warning = (failed - marked.reindex(failed.index)) / DAY
    model, missed = found["policies"]["model"], int((~(warning >= 3)).sum())
    assert (model["caught"], model["missed"]) == (warning.between(3, found["terms"]["window"]).sum(), missed)
    assert model["cost"] == 10 * missed + len(marked) - (warning < 3).sum()
    idle = {"cost": 10 * len(failed), "caught": 0, "missed": len(failed), "false_pulls": 0}
    assert found["policies"]["run to failure"] == idle and found["observed_failures"] == len(failed)
    assert found["expected_failures"] == pytest.approx(len(failed), rel=0.2)
    assert found["savings"]["run to failure"][1] > 0 and found["savings"]["rule"][1] > 0
    assert set(found["policies"]) == {"model", "rule", "fixed age", "run to failure"}
    assert "the next best choice" in repr(replay[0])
    too_near = (marked == START) & (warning.reindex(marked.index) < 3)
    assert found["details"]["model"]["backlog"]["missed"] == too_near.sum()


@pytest.mark.slow
def test_a_replay_without_ages_says_that_no_fixed_age_was_compared(tmp_path):
    """Each record begins in mid-life, and nothing says how old the pump was."""
    rows_kept = 2 + np.random.default_rng(0).exponential(40, 300)[TABLE["unit"].factorize()[0]]
    is_seen = TABLE.groupby("unit")["date"].rank(ascending=False) <= rows_kept
    found = rulfront.backtest(TABLE[is_seen].drop(columns="age"), tmp_path, start=START, every=14, **QUICK)
    assert found.verdict == "use it" and "next best" not in repr(found)
    assert "No fixed replacement age could be compared" in repr(found)
    assert "No fixed age was shown" not in (tmp_path / "report.html").read_text()


def test_each_list_is_the_one_that_predict_makes_from_the_rows_known_then(replay, pump_model):
    date = START + 70 * DAY
    listed = replay[0].lists.query("as_of == @date.strftime('%Y-%m-%d')").drop(columns="as_of").reset_index(drop=True)
    for table, as_of in ((TABLE, date), (TABLE[TABLE["date"] <= date], None)):
        work = pump_model.predict(table, as_of=as_of).query("action != 'failed'")
        pd.testing.assert_frame_equal(listed, work, check_dtype=False)
    assert (listed["action"] == "replace").any()


@pytest.mark.parametrize("ending", ["on every row", pytest.param("by a RUL", marks=pytest.mark.slow)])
def test_no_later_row_or_flag_changes_a_list(tmp_path, ending):
    start, cut, rng = START - 220 * DAY, START - 160 * DAY, np.random.default_rng(0)
    table = TABLE[TABLE["date"] < cut + 50 * DAY]
    later = table["date"] > cut
    other = table.assign(vibration=table["vibration"].mask(later, rng.normal(900, 1, len(table))))
    # Every later failure is undone, every later survivor fails, and a new pump appears.
    last = table.groupby("unit")["date"].transform("max") == table["date"]
    other = other.assign(failed=other["failed"].mask(later & last, 1 - other["failed"]))
    other = pd.concat([other, other[later].head(20).assign(unit="new", failed=0)], ignore_index=True)

    again = {"retrain": 60} if ending == "on every row" else {}

    def lists(rows, name):
        fate, end = (rows.groupby("unit")[column].transform("max") for column in ("failed", "date"))
        if ending == "on every row":
            rows = rows.assign(failed=fate)
        else:
            rows = rows.drop(columns="failed").assign(rul=((end - rows["date"]) / DAY).where(fate == 1))
        found = rulfront.backtest(rows, tmp_path / name, start=start, every=30, age="age", **QUICK | again)
        return up_to(found, cut), found.lists

    (same, whole), (same_too, whole_too) = lists(table, "a"), lists(other, "b")
    pd.testing.assert_frame_equal(same, same_too, check_exact=True)
    assert same["as_of"].nunique() == 3 and not whole.equals(whole_too)


def test_no_later_log_entry_or_alarm_changes_a_list(tmp_path):
    (tables, _), cut = plant(), PLANT_START + 105 * DAY

    def changed(log, **cells):
        later = log[log["datetime"] > cut]
        earlier = later.assign(datetime=cut + pd.Timedelta(hours=1), **cells)
        return pd.concat([log.drop(later.index), earlier.head(6), later.iloc[::2]])

    others = {"failures": changed(tables["failures"], part="gear"), "replacements": changed(tables["replacements"])}
    others["alarms"] = changed(tables["alarms"], code="E-new")
    asked = {"start": cut, "every": 7, "by_component": True, **QUICK}
    one, other = (
        rulfront.backtest(**own, folder=tmp_path / name, **asked)
        for name, own in (("a", tables), ("b", tables | others))
    )
    pd.testing.assert_frame_equal(up_to(one, cut), up_to(other, cut), check_exact=True)
    assert set(one.lists["component"]) == {"bearing", "seal"} and not one.lists.equals(other.lists)
    failures = tables["failures"].query("machine != '009'")["datetime"]
    assert one.to_dict()["observed_failures"] == failures.between(cut + DAY, PLANT_START + 119 * DAY).sum()


@pytest.mark.slow
def test_with_noise_for_sensors_the_verdict_is_not_use_it(tmp_path):
    noise = np.random.default_rng(0).normal(size=(len(TABLE), 2))
    table = TABLE.assign(vibration=noise[:, 0], temperature=noise[:, 1])
    found = rulfront.backtest(table, tmp_path, **REPLAY | {"every": 28})
    assert found.verdict == "not yet shown" and "sensors played no part" in repr(found)


def test_it_resumes_and_takes_other_terms_but_not_other_data(replay, tmp_path):
    folder = shutil.copytree(replay[1], tmp_path / "replay")
    for path in sorted(folder.glob("steps/*.parquet"))[-3:]:
        path.unlink()
    kept = {
        path: path.stat().st_mtime_ns for pattern in ("steps/*", "studies/*/runs/*/*") for path in folder.glob(pattern)
    }
    again = rulfront.backtest(TABLE, folder, rule="vibration>25", **REPLAY)
    assert again.to_dict() == replay[0].to_dict() and kept == {path: path.stat().st_mtime_ns for path in kept}
    assert (folder / "lists.csv").read_bytes() == (replay[1] / "lists.csv").read_bytes()

    slower = rulfront.backtest(TABLE, folder, **REPLAY | {"every": 56})
    assert slower.lists["as_of"].nunique() == 4 and "rule" not in slower.to_dict()["policies"]
    assert all(path.stat().st_mtime_ns == time for path, time in kept.items() if "runs" in path.parts)
    with pytest.raises(InputError, match="differs in its data"):
        rulfront.backtest(TABLE.assign(vibration=TABLE["vibration"] + 1), folder, **REPLAY)
    with pytest.raises(InputError, match="is no backtest"):
        rulfront.backtest(TABLE, folder / "steps", **REPLAY)


@pytest.mark.parametrize("start", ["2021-06-01", "2022-01-03"])
def test_too_early_a_start_is_refused_with_the_earliest_that_works(tmp_path, start):
    third, table = TABLE.query("failed == 1")["date"].nsmallest(3).max(), TABLE[TABLE["date"] < START - 250 * DAY]
    with pytest.raises(InputError, match=f"earliest date that would do is --from '{third:%Y-%m-%d}'"):
        rulfront.backtest(table, tmp_path, start=start, age="age", **QUICK)
    if start > "2022":
        found = rulfront.backtest(table, tmp_path, start=third, every=7, age="age", **QUICK).to_dict()
        assert found["from"].startswith(f"{third:%Y-%m-%d}")


@pytest.mark.parametrize(
    ("data", "changes", "cause"),
    [
        ("demo", {}, "no calendar"),
        (as_table(simulate(5)), {"age": None}, "no calendar"),
        (as_table(simulate(5)), {"age": None, "start": 100}, "no calendar"),
        (TABLE, {"start": "2030-01-01"}, "no room for two lists"),
        (TABLE, {"start": "01/02/2023"}, "day/month or month/day"),
        (TABLE, {"rule": "vibraton>3"}, "no column of numbers. The signals are"),
        (TABLE, {"rule": "failed>0"}, "not known beforehand"),
        (TABLE, {"every": 0}, "positive"),
        (TABLE, {"horizon": 900}, "forecasts reach"),
    ],
)
def test_refusals_come_before_any_training(tmp_path, data, changes, cause):
    with pytest.raises(InputError, match=cause):
        rulfront.backtest(data, tmp_path, **REPLAY | changes)
    assert not (tmp_path / "studies").exists()


def test_the_command_on_a_clock_that_counts(tmp_path):
    table = TABLE[TABLE["date"] < START + 60 * DAY].rename(columns={"date": "day"})
    table.assign(day=(table["day"] - START).dt.days + 1000).to_csv(tmp_path / "pumps.csv", index=False)
    line = "--time day --age age --from 1000 --every 20 --failure-cost 9 --replacement-cost 1 --methods trees --seeds 2"
    arguments = ["backtest", str(tmp_path / "pumps.csv"), "-o", str(tmp_path / "out"), *line.split(), "--workers", "0"]
    found = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    assert list(found["policies"]["model"]) == ["cost", "caught", "missed", "false_pulls"]
    assert pd.read_csv(tmp_path / "out" / "lists.csv")["as_of"].unique().tolist() == [1000, 1020, 1040]
    assert CliRunner().invoke(app, arguments).stdout.strip().startswith(found["verdict"].capitalize())


def test_an_alarm_that_is_in_time_only_if_heeded_at_once_is_not_beaten(replay, tmp_path):
    found = rulfront.backtest(TABLE, shutil.copytree(replay[1], tmp_path / "replay"), rule="vibration>12", **REPLAY)
    weekly, at_once = (found.to_dict()["details"][name]["missed"] for name in ("rule", "rule at once"))
    assert weekly > at_once + 5 and found.verdict != "use it" and found.to_dict()["rival"] == "rule at once"
