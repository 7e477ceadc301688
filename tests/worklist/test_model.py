import json
import os
import shutil
from dataclasses import replace

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from support import as_table, cli, cut_short, small_dataset

import rulfront
from rulfront import InputError, load_model, select
from rulfront.array_files import read_arrays, write_arrays
from rulfront.datasets.simulators import simulate
from rulfront.worklist.onnx import export

QUICK = {"seeds": 2, "epochs": 2, "workers": 0, "quiet": True}


@pytest.fixture(scope="module")
def model(study):
    return select(study, method="survival:0.9", lead_time=5)


@pytest.fixture
def current():
    return as_table(cut_short(simulate(6, seed=3), 60, 100)).drop(columns="failed")


def test_each_way_of_choosing(study):
    held = rulfront.analyse(study, split="validation").to_dict()["datasets"]["small"]
    points = [*held["methods"].values(), *held["rule_curves"][0]["points"]]
    for weight, score in ((1, "rmse"), (0, "nasa")):
        assert select(study, rmse_weight=weight).to_dict()["validation"][score] == pytest.approx(
            min(p[score] for p in points)
        )
    assert "even weight" in repr(select(study)) and "runner-up" in repr(select(study))
    wary, thrifty = (
        select(study, late_cost=c, early_cost=1).predict(small_dataset())["rul"].mean() for c in (100, 0.01)
    )
    assert wary < thrifty
    for bad in (
        {"method": "nope"},
        {"late_cost": 1},
        {"method": "gaba", "rmse_weight": 1},
        {"failure_cost": 1, "replacement_cost": 2},
    ):
        with pytest.raises(InputError):
            select(study, **bad)


def test_the_model_is_the_ensemble_of_the_studys_runs(study):
    stored = pd.read_csv(study.path / "predictions.csv", dtype={"unit": str}).query("method == 'gaba'")
    found = select(study, method="gaba").predict(small_dataset()).set_index("unit")["rul"]
    np.testing.assert_allclose(found, stored.groupby("unit")["rul_pred"].mean()[found.index], atol=1e-3)


def test_the_work_list(model):
    work = model.predict(small_dataset())
    released = "unit time rul rul_low rul_high p_fail health action warnings at_least"
    assert " ".join(work) == f"{released} component due order_by reasons quiet"
    assert len(work) == 12 and work["rul"].is_monotonic_increasing and (work["p_fail"].diff().dropna() <= 0.001).all()
    assert work["rul"].between(work["rul_low"], work["rul_high"]).all()
    assert ((work["action"] == "replace") == (work["rul_low"] <= 5 + 1)).all()
    assert ((work["health"] == "critical") == (work["rul"] <= 30)).all() and (
        work["at_least"] == (work["rul"] >= 121.25)
    ).all()
    history = model.predict(small_dataset(), history=True)
    assert len(history) == small_dataset().test.lengths.sum()
    pd.testing.assert_frame_equal(history.groupby("unit", sort=False).tail(1).reset_index(drop=True), work, atol=1e-3)
    assert "Too few failures" in model.predict(small_dataset(), level=0.99).attrs["notices"][-1]


def test_warnings_by_unit(model, current):
    unit, recent = current["unit"], current["cycle"] > 40
    current.loc[(unit == "2") & recent, "speed"] = 2500
    current.loc[(unit == "3") & recent, "sensor_2"] = current["sensor_2"][0]
    current.loc[(unit == "4") & recent, "sensor_3"] = np.nan
    current.loc[unit == "5", "sensor_4"] *= 1.8
    found = model.predict(current[(unit != "1") | (current["cycle"] == 1)]).set_index("unit")["warnings"]
    assert (found["1"], found["4"], found["6"]) == ("short history", "missing: sensor_3", "")
    assert "unseen operating condition" in found["2"] and "stuck: sensor_2" in found["3"]
    assert "far outside" in found["5"] and found["5"].endswith("sensor_4")


def test_an_unknown_site_and_a_recent_error_code_are_flagged(tmp_path, current):
    table = as_table(simulate(8))
    table["site"] = np.where(table["unit"].astype(int) % 2, "north", "south")
    current["site"] = np.where(current["unit"] == "1", "east", "North")
    current.loc[current.index[-3], "sensor_2"] = -9999
    model = select(rulfront.run(table, tmp_path, methods=["baseline"], **QUICK))
    found = model.predict(current).set_index("unit")["warnings"]
    assert (found["1"], found["2"]) == ("unseen operating condition", "") and found["6"].endswith("sensor_2")


def test_columns_may_be_extra_or_reordered_but_not_missing(model, current):
    pd.testing.assert_frame_equal(model.predict(current.iloc[::-1, ::-1].assign(note="x")), model.predict(current))
    with pytest.raises(InputError, match="'sensor_7'"):
        model.predict(current.drop(columns="sensor_7"))


def test_a_copy_in_another_process_predicts_identically(model, current, tmp_path):
    model.save(tmp_path / "model")
    (tmp_path / "far").mkdir()
    shutil.move(tmp_path / "model", tmp_path / "far")
    current["unit"] = "=" + current["unit"]
    current.to_csv(tmp_path / "now.csv", index=False)
    threads = os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads())}
    assert cli("predict", "model", "../now.csv", "-o", "work.csv", cwd=tmp_path / "far", env=threads).returncode == 0
    theirs, ours = pd.read_csv(tmp_path / "far" / "work.csv"), model.predict(current)
    np.testing.assert_allclose(theirs.iloc[:, 1:6], ours.iloc[:, 1:6], rtol=1e-9)
    assert (theirs["unit"] == "'" + ours["unit"]).all()


def test_damaged_newer_and_foreign_files_are_refused(model, tmp_path):
    model.save(path := tmp_path / "model")
    content, (arrays, about) = path.read_bytes(), read_arrays(path)
    write_arrays(path, arrays, about | {"format": 4})
    with pytest.raises(InputError, match=r"format 4.*Upgrade"):
        load_model(path)
    for damaged in (content[:-100], content[:-1] + b"!", content.replace(b"125.0", b"130.0"), b"my notes"):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            load_model(path)
    with pytest.raises(InputError, match="not a rulfront model"):
        model.save(path)
    assert path.read_bytes() == b"my notes"


def assert_onnx_agrees(model, path, table):
    model.export(path)
    session = onnxruntime.InferenceSession(path)
    columns = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
    for rows in (table.head(length) for length in (1, 37, 500)):
        found = session.run(
            None, {"readings": rows[columns].to_numpy(np.float32), "age": rows["cycle"].to_numpy(float)}
        )
        np.testing.assert_allclose(
            np.ravel(found), model.predict(rows).loc[0, ["rul", "rul_low", "rul_high"]].to_numpy(float), atol=0.01
        )
    assert b"site-packages" not in path.read_bytes()


def long_unit():
    table = as_table(simulate(4, seed=9)).drop(columns="failed").head(500).assign(unit="x", cycle=np.arange(1, 501))
    return table.assign(sensor_1=table["sensor_1"].mask(table["cycle"] % 3 == 1))


@pytest.mark.slow
def test_onnx_agrees(tmp_path):
    study = rulfront.run(small_dataset(), tmp_path / "s", methods=["survival"], **QUICK)
    assert_onnx_agrees(select(study, method="survival:0.9", lead_time=5), tmp_path / "m.onnx", long_unit())


@pytest.mark.slow
def test_onnx_agrees_under_a_rule_that_costs_chose(tmp_path):
    study = rulfront.run(small_dataset(), tmp_path / "s", methods=["wear"], **QUICK)
    assert_onnx_agrees(select(study, method="wear:q0.1"), tmp_path / "m.onnx", long_unit())


@pytest.mark.parametrize("method", ["baseline", "trees"])
@pytest.mark.slow
def test_onnx_agrees_for_a_dense_log_with_a_continuous_setting(method, tmp_path):
    rng, parts = np.random.default_rng(0), []
    for unit, life in enumerate(rng.integers(2100, 3000, 6)):
        time = np.arange(1, life + 1)
        load = np.sin(time / 9) + rng.normal(0, 0.2, life)
        parts.append(
            pd.DataFrame(
                {
                    "unit": unit,
                    "cycle": time,
                    "load": load,
                    "heat": 9 * load + (time / life) ** 2 + rng.normal(0, 0.5, life),
                }
            )
        )
        parts[-1].loc[life - 300 :: 20, "heat"] += 30
    study = rulfront.run(
        pd.concat(parts), tmp_path / "s", methods=[method], all_failed=True, settings=["load"], **QUICK
    )
    model = select(study)
    assert model._loaded.card.layout.peaks == ("heat",) and bool(model._loaded.curves) == (method == "trees")
    assert model._loaded.card.layout.step > 1 and len(model._loaded.usual.normaliser.trend)
    assert_onnx_agrees(model, tmp_path / "m.onnx", parts[0])


@pytest.mark.slow
def test_onnx_agrees_for_window_and_a_wrong_export_is_not_kept(tmp_path, monkeypatch):
    fleet = simulate(5).with_units([replace(u.until(40), life=40.0) for u in simulate(5).units])
    model = select(
        rulfront.run(fleet, tmp_path / "s", methods=["baseline"], backbone="window", cap=125, **QUICK | {"seeds": 1}),
        method="baseline",
    )
    traced = []
    original = export._converted
    monkeypatch.setattr(export, "_converted", lambda *given, **how: traced.append(original(*given, **how)) or traced[0])
    assert_onnx_agrees(model, tmp_path / "m.onnx", long_unit())
    monkeypatch.setattr(export, "_converted", lambda *_, **__: traced[0])
    model._loaded.members[0].network.rul[-1].bias.data += 0.01
    with pytest.raises(InputError, match="differs from the model"):
        model.export(tmp_path / "wrong.onnx")
    assert not (tmp_path / "wrong.onnx").exists()
