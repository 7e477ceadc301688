import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from support import as_table, cut_short, scores, small_dataset

import rulfront
from rulfront import Backbone, InputError, analyse
from rulfront.datasets.simulators import simulate
from rulfront.methods import GABA, HybridLoss, Method
from rulfront.study.folder import Study


def run(path, data=None, **options):
    defaults = {"methods": ["baseline"], "seeds": 2, "epochs": 1, "workers": 0, "quiet": True}
    return rulfront.run(small_dataset() if data is None else data, path, **defaults | options)


def files(path):
    return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in path.rglob("*") if file.is_file()}


def test_the_tables_hold_every_run_and_unit_and_agree_with_each_other(study):
    results, predictions = (pd.read_csv(study.path / name) for name in ("results.csv", "predictions.csv"))
    assert " ".join(results) == "dataset method seed split rmse nasa n_units seconds"
    assert " ".join(predictions) == "dataset method seed split unit time rul_true rul_pred cap"
    assert len(results) == 5 * 5 * 2 and len(predictions) == 5 * 5 * 12 and predictions["rul_true"].max() > 125
    assert set(results[results["split"] == "validation"].groupby("method")["n_units"].sum()) == {20}
    for row in results[results["split"] == "test"].itertuples():
        own = predictions[(predictions["method"] == row.method) & (predictions["seed"] == row.seed)]
        pair = own["rul_true"].clip(upper=125), own["rul_pred"]
        assert (row.rmse, row.nasa) == pytest.approx((rulfront.rmse(*pair), rulfront.nasa_score(*pair)))


@pytest.mark.parametrize(
    ("file", "split"), [("results.csv", "test"), ("predictions.csv", "test"), ("results.csv", "validation")]
)
def test_a_studys_tables_give_its_own_scores(study, file, split):
    ours, theirs = (analyse(source, split=split).table()[["rmse", "nasa"]] for source in (study, study.path / file))
    np.testing.assert_allclose(ours, theirs, rtol=1e-7)


def test_test_labels_change_no_prediction_and_no_choice(tmp_path):
    data, methods = small_dataset(), ["baseline", "survival"]
    first, second = (
        run(tmp_path / "a", data, methods=methods),
        run(tmp_path / "b", replace(data, test_rul=data.test_rul[::-1] + 9), methods=methods),
    )
    a, b = (pd.read_csv(s.path / "predictions.csv") for s in (first, second))
    assert (a["rul_pred"] == b["rul_pred"]).all() and (a["rul_true"] != b["rul_true"]).any()
    next((second.path / "labels").glob("*-test.safetensors")).unlink()
    assert rulfront.select(first).to_dict() == rulfront.select(second).to_dict()


def test_more_methods_and_seeds_add_only_the_missing_runs(tmp_path):
    run(tmp_path / "grown")
    before = files(tmp_path / "grown" / "runs")
    for name in ("grown", "direct"):
        run(tmp_path / name, methods=["baseline", "dwa"], seeds=3)
    assert before.items() < files(tmp_path / "grown" / "runs").items()
    pd.testing.assert_frame_equal(scores(tmp_path / "grown"), scores(tmp_path / "direct"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epochs": 4}, "epochs is 4, and the study has 3"),
        ({"epochs": 4, "methods": ["dwa"]}, "epochs is 4"),
        ({"backbone": "window"}, "the backbone is window"),
        ({"cap": 100}, "the cap is 100"),
        ({"data": small_dataset(21)}, "training units have changed"),
        ({"data": replace(small_dataset(), test_rul=np.ones(12))}, "test labels have changed"),
        ({"data": replace(small_dataset(), name="other")}, "the data is other"),
        ({"methods": [Method("gaba", balancer=GABA(floor=0.1))]}, "floor=0.1"),
    ],
)
def test_changed_data_or_settings_are_refused_by_name(study, change, message):
    before = files(study.path)
    with pytest.raises(InputError, match=message):
        run(study.path, **{"epochs": 3} | change)
    assert files(study.path) == before


def test_a_folder_holding_something_else_or_an_unwritable_one_is_left_alone(tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    before = files(tmp_path)
    for path, message in (
        (tmp_path, "other than a study"),
        (tmp_path / "results.csv", "other than a study"),
        (tmp_path / "results.csv" / "below", "cannot write"),
    ):
        with pytest.raises(InputError, match=message):
            run(path)
    assert files(tmp_path) == before


def test_a_diverged_run_is_shown_and_kept_out_of_every_figure(tmp_path):
    def fragile(predicted, true):
        return (predicted - true).square().mean() * (np.inf if torch.initial_seed() == 2 else 1)

    study = run(tmp_path, methods=["baseline", Method("fragile", fragile)], seeds=3)
    assert len(study.failures()) == 1 and "fragile, seed 2, on small failed: it diverged" in study.failures()[0]
    assert any("fragile, seed 2" in warning for warning in analyse(study).warnings)
    assert analyse(study).to_dict()["datasets"]["small"]["methods"]["fragile"]["seeds"] == 2
    assert analyse(study, split="validation").table()["method"].tolist() == ["baseline"]


def test_a_damaged_run_is_named_and_made_again(tmp_path):
    before = scores(run(tmp_path).path)
    file = next(tmp_path.glob("runs/*/baseline*"))
    file.write_bytes(file.read_bytes()[:-4] + b"oops")
    with pytest.raises(InputError, match=r"baseline.*damaged"):
        analyse(tmp_path)
    pd.testing.assert_frame_equal(scores(run(tmp_path).path), before)


def test_own_methods_and_backbones_join_and_can_be_deployed(tmp_path):
    flat = Backbone("flat", lambda n: torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(5 * n, 8)), 8, window=5)
    study = run(tmp_path / "s", methods=["baseline", Method("mine", HybridLoss(0.7), GABA()), ("amnl", flat)])
    assert analyse(study).table()["method"].tolist() == ["baseline", "mine", "amnl+flat"]
    model = rulfront.select(study, tmp_path / "model", method="amnl+flat", backbone=flat)
    with pytest.raises(InputError, match="backbone of your own"):
        rulfront.load_model(tmp_path / "model")
    pd.testing.assert_frame_equal(
        rulfront.load_model(tmp_path / "model", backbone=flat).predict(small_dataset()), model.predict(small_dataset())
    )


def test_window_trains_through_a_study(tmp_path):
    fleet = simulate(5).with_units([replace(u.until(25), life=25.0) for u in simulate(5).units])
    study = run(tmp_path, fleet, backbone="window", seeds=1, epochs=2)
    assert not study.failures() and len(study.run("fleet", "baseline", 1).curves["rul_loss"]) == 2


def test_a_fleet_with_running_units_and_no_test_is_judged_on_its_folds(tmp_path):
    table = as_table(cut_short(simulate(25), 130, 260))
    study = run(tmp_path, table.assign(cycle=10 * table["cycle"]), methods=["baseline", "survival"], seeds=7)
    analysis = analyse(study)
    assert analysis.to_dict()["split"] == "validation" and "slightly optimistic" in repr(analysis)
    np.testing.assert_allclose(
        *(a.table()[["rmse", "nasa"]] for a in (analysis, analyse(tmp_path / "predictions.csv"))), rtol=1e-6
    )


@pytest.mark.slow
def test_age_alone_explains_the_hnei_cells(shared, tmp_path):
    text = repr(analyse(run(tmp_path, shared / "battery" / "hnei_cycles.csv", methods=["baseline", "age"], seeds=5)))
    assert "No model beats age alone" in text and "Age alone explains 99" in text


def test_only_a_weight_given_before_any_result_counts_as_declared(tmp_path):
    declared = run(tmp_path / "a", rmse_weight=0.2)
    assert analyse(declared).to_dict()["rmse_weight"] == {"value": 0.2, "origin": "declared beforehand"}
    assert analyse(declared, rmse_weight=0.9).to_dict()["rmse_weight"]["origin"] == "chosen after the results"
    run(tmp_path / "b")
    assert run(tmp_path / "b", rmse_weight=0.2).manifest.declared_rmse_weight is None


def test_the_reference_point_stays_frozen_as_the_study_grows(tmp_path):
    first = analyse(run(tmp_path)).to_dict()["datasets"]["small"]["hypervolume"]
    later = analyse(run(tmp_path, methods=[Method("poor", lambda predicted, true: predicted.mean())]))
    assert later.to_dict()["datasets"]["small"]["hypervolume"] == first
    assert any("adding no volume: poor" in warning for warning in later.warnings)


def test_several_data_sets_get_their_own_fronts_a_mean_and_a_model_each(tmp_path):
    study = run(
        tmp_path, [small_dataset(), replace(small_dataset(10), name="../other")], methods=["baseline", "survival"]
    )
    assert list(analyse(study).to_dict()["datasets"]) == ["small", "../other", "mean"]
    assert "The mean is over small and ../other" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(InputError, match="--dataset"):
        rulfront.select(study)
    assert rulfront.select(study, dataset="../other").to_dict()["dataset"] == "../other"


def test_a_newer_format_is_refused(study, tmp_path):
    manifest = shutil.copytree(study.path, tmp_path / "s") / "study.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 3}))
    with pytest.raises(InputError, match=r"format 3.*Upgrade"):
        Study.open(tmp_path / "s")
