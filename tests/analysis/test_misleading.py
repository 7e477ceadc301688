"""Results that would mislead a researcher."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils.data import DataLoader, TensorDataset

import rulfront
from rulfront import analyse, evaluate_and_place, pareto, place
from rulfront.datasets.simulators import simulate
from rulfront.metrics import Scale
from rulfront.study.folder import Study


def test_a_study_recommends_on_validation_what_select_chooses(study):
    analysis = analyse(study)
    found, held = (
        analysis.to_dict()["datasets"]["small"],
        analyse(study, split="validation").to_dict()["datasets"]["small"],
    )
    assert analysis.to_dict()["split"] == "test"
    assert (found["validation"]["front"], found["validation"]["pick"]) == (held["front"], held["pick"])
    assert found["validation"]["recommended"] == rulfront.select(study).to_dict()["method"]
    assert "pick" not in " ".join(analysis.summary())


def test_test_labels_do_not_move_the_recommendation(study, monkeypatch):
    before, steps = analyse(study).to_dict()["datasets"]["small"], Study.steps

    def other_labels(self, dataset, split):
        found = steps(self, dataset, split)
        return replace(found, rul=found.rul[::-1]) if split == "test" else found

    monkeypatch.setattr(Study, "steps", other_labels)
    after = analyse(study).to_dict()["datasets"]["small"]["validation"]
    assert after.pop("recommended_on_test") != before["validation"].pop("recommended_on_test")
    assert after == before["validation"]


def test_a_table_with_both_splits_is_recommended_from_validation():
    table = pd.DataFrame(
        {"split": ["test", "test", "val", "val"], "method": list("abab"), "rmse": [1, 2, 4, 3], "nasa": [1, 2, 4, 3]}
    )
    found = analyse(table).to_dict()["datasets"]["all"]
    assert (found["pick"], found["validation"]["pick"]) == ("a", "b")
    assert found["validation"]["recommended_on_test"] == {"rmse": 2, "nasa": 2}


def test_two_seeds_are_called_too_few(study, monkeypatch):
    monkeypatch.setattr("rulfront.study.manifest.Manifest.seeds", lambda *_: range(1, 3))
    lines = analyse(study).summary()
    assert any("too few" in line for line in lines)
    assert not any(line.startswith("No model beats") and "chance" in line for line in lines)


def test_the_chance_of_the_front_is_that_of_every_paired_draw_of_seeds():
    rows = pd.read_csv(Path(rulfront.__file__).parent / "analysis" / "references" / "measured.csv").query(
        "dataset == 'FD001'"
    )
    runs = np.array([own[["rmse", "nasa"]] for _, own in rows.groupby("method", sort=False)])
    exact = np.mean([pareto.on_front(runs[:, draw].mean(axis=1)) for draw in product(range(5), repeat=5)], axis=0)
    assert analyse(rows).table()["front_chance"].to_numpy() == pytest.approx(exact, abs=0.06)


def test_a_scores_interval_stays_above_zero():
    methods = analyse("measured").to_dict()["datasets"]["FD003"]["methods"].values()
    assert min(method["interval"]["nasa"][0] for method in methods) > 0


def test_a_tie_is_no_change_of_winner():
    table = pd.DataFrame({"method": list("abc"), "rmse": [1, 2, 3], "nasa": [2, 1, 9]})
    assert analyse(table).warnings == []
    assert "dominated methods decide" in analyse(table, rmse_weight=0.4).warnings[0]


@pytest.mark.parametrize("with_ids", [False, True])
def test_health_labels_are_not_taken_for_unit_ids(with_ids):
    true = torch.arange(0.0, 120, 2)
    predicted, health = true + true.sin() * 20, torch.from_numpy(Scale().health(true.numpy()))
    loader = DataLoader(TensorDataset(predicted, true, health, *[torch.arange(60) % 20] * with_ids), 7)
    placed, scored = evaluate_and_place(torch.nn.Identity(), loader), 20 if with_ids else 60
    assert placed.nasa == pytest.approx(rulfront.nasa_score(true[:scored], predicted[:scored]))
    assert "health labels" in placed.warnings[0]
    assert evaluate_and_place(torch.nn.Identity(), loader, unit_ids=2).nasa < placed.nasa


def test_published_rows_keep_their_standing_and_two_lack_a_nasa_score():
    placed = place(rmse=11, nasa=200, against="published", dataset="FD001")
    assert (placed.dominators, placed.dominated) == (["STAR"], ["FFVE"])
    assert placed.rmse_only == {"DKAMFormer": 10.68, "RGPD": 10.77} and "no code" in placed.standing["STAR"]
    found = analyse("published").to_dict()["datasets"]
    assert found["FD004"]["front"] == ["FFVE"] and found["mean"]["rmse_only"]["RGPD"]["rmse"] == pytest.approx(11.3775)


def test_with_noise_for_sensors_no_model_is_recommended(tmp_path):
    fleet, rng = simulate(15), np.random.default_rng(0)
    fleet = fleet.with_units([replace(unit, readings=rng.normal(size=unit.readings.shape)) for unit in fleet.units])
    study = rulfront.run(
        fleet, tmp_path, methods=["baseline", "kernel", "age"], seeds=3, epochs=2, workers=0, quiet=True
    )
    page, summary = (tmp_path / "report.html").read_text(), " ".join(analyse(study).summary())
    assert "<h1>Do not rely on a model yet." in page and "Which signals matter" not in page
    assert "No model is recommended" in summary and "pick" not in summary
