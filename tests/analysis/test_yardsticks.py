"""What the methods are held against: `age` and `trees`, or the yardsticks that a study stored."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import small_dataset

import rulfront
from rulfront.analysis.grids import results_grid
from rulfront.report.paper_tables import spanning_table, verdict_grid

STORED = Path(__file__).parent.parent / "fixtures" / "format-2"
QUICK = {"workers": 0, "quiet": True}


def only_set(analysis):
    (found,) = analysis.to_dict()["datasets"].values()
    return found


def test_a_new_study_is_held_against_age_and_trees_and_lists_each_once(tmp_path):
    study = rulfront.run(small_dataset(), tmp_path, methods=["baseline", "age", "trees"], seeds=3, epochs=1, **QUICK)
    analysis = rulfront.analyse(study, split="validation")
    found = only_set(analysis)
    rmse = {method: scores["rmse"] for method, scores in found["methods"].items()}
    assert list(found["yardsticks"]) == ["age", "trees"]
    for name, yardstick in found["yardsticks"].items():
        assert yardstick["rmse"] == rmse[name]
        assert yardstick["beaten_by"] == [method for method in rmse if rmse[method] < rmse[name]]
    assert " age alone (RMSE" in repr(analysis) and " trees (RMSE" in repr(analysis)
    assert "--methods" not in repr(analysis)
    (front,) = analysis.fronts.values()
    for grid in (results_grid(analysis, front), verdict_grid(analysis, front)):
        assert sorted(row[0] for row in grid.rows) == sorted(rmse)
    assert "yardstick" not in spanning_table(analysis) and not (tmp_path / "yardsticks.csv").exists()


def test_a_study_without_age_says_how_to_add_it(tmp_path):
    analysis = rulfront.analyse(rulfront.run(small_dataset(), tmp_path, methods=["trees"], seeds=1, **QUICK))
    assert "Repeat the run with `age` in --methods" in repr(analysis)
    assert "No model beats" not in repr(analysis)


def test_stored_yardsticks_still_show_when_the_study_outgrows_their_folds(tmp_path):
    study = shutil.copytree(STORED / "study", tmp_path / "study")
    before = only_set(rulfront.analyse(study))
    options = {"time": "date", "age": "hours", "settings": ["load", "speed"], "epochs": 4}
    rulfront.run(STORED / "fleet.csv", study, methods=["survival", "age", "trees"], seeds=5, **options, **QUICK)
    analysis = rulfront.analyse(study)
    after = only_set(analysis)
    assert after["n_units"] > before["n_units"]
    assert list(after["yardsticks"]) == ["age alone", "boosted trees", "earlier trees"]
    assert after["yardsticks"].pop("earlier trees")["rmse"] == pytest.approx(before["methods"]["trees"]["rmse"])
    for name, yardstick in after["yardsticks"].items():
        assert yardstick["rmse"] == pytest.approx(before["yardsticks"][name]["rmse"])
        assert set(yardstick["beaten_by"]) - {"trees"} == set(before["yardsticks"][name]["beaten_by"]) - {"trees"}
    assert not [warning for warning in analysis.warnings if "still to do" in warning or "left out" in warning]
    assert "yardstick, on fewer units" in (study / "report.html").read_text(encoding="utf-8")
    now, stored = (pd.read_csv(path / "yardsticks.csv") for path in (study, STORED / "study"))
    pd.testing.assert_frame_equal(now.query("method != 'earlier trees'").reset_index(drop=True), stored)
