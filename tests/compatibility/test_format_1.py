"""What release 62c6e2a saved still opens, and answers as it did. The fixtures must never be regenerated."""

import json
import lzma
import os
import shutil

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from released import FIXTURES, MODELS, OWN_BACKBONES, PLANT
from support import one_of

import rulfront
from rulfront.analysis.study_tables import results_table

KEYS = ["dataset", "method", "seed", "split"]
QUIET = {"workers": 0, "quiet": True}


def assert_same_list(found, expected):
    expected = expected.assign(warnings=expected["warnings"].astype("str").fillna("")).reset_index(drop=True)
    found = found[expected.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=0.01)


def opened(name, folder):
    (folder / "model").write_bytes(lzma.decompress((FIXTURES / "models" / f"{name}.safetensors.xz").read_bytes()))
    return rulfront.load_model(folder / "model", backbone=OWN_BACKBONES.get(name.partition("-")[0]))


def outputs(name):
    return pd.read_csv(FIXTURES / "models" / "outputs.csv", dtype={"unit": str}).query("model == @name").iloc[:, :-1]


@pytest.mark.parametrize("name", MODELS)
def test_each_head_and_backbone_predicts_as_before(name, tmp_path):
    opened(name, tmp_path).save(tmp_path / "again")
    model = rulfront.load_model(tmp_path / "again", backbone=OWN_BACKBONES.get(name.partition("-")[0]))
    found = model.predict(FIXTURES / "test.csv", history=True).query("unit in ['1', '2']")
    assert_same_list(*(frame.sort_values(["unit", "time"]) for frame in (found, outputs(name))))


@pytest.mark.parametrize(
    "name", [one_of(name, quick=["life-survival"]) for name in ("life-survival", "window-baseline", "thin-baseline")]
)
def test_models_export_as_before(name, tmp_path):
    opened(name, tmp_path).export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    columns = json.loads(session.get_modelmeta().custom_metadata_map["columns"])
    rows = pd.read_csv(FIXTURES / "test.csv").query("unit == 1")
    found = session.run(None, {"readings": rows[columns].to_numpy(np.float32), "age": rows["cycle"].to_numpy(float)})
    expected = outputs(name).query("unit == '1'").iloc[-1][["rul", "rul_low", "rul_high"]]
    np.testing.assert_allclose(np.ravel(found), expected.to_numpy(float), atol=0.01)


def test_models_with_a_policy_give_the_same_work_list():
    plant = FIXTURES / "plant"
    for folder, data in ((FIXTURES, "units.csv"), (plant, "readings.csv")):
        found = rulfront.load_model(folder / "model.safetensors").predict(folder / data)
        stored = pd.read_csv(folder / "work-list.csv", dtype={"unit": str})
        # A quiet unit is now watched, and ranked with those at risk.
        quiet = found["unit"][found["quiet"]]
        assert not found["action"][quiet.index].eq("keep running").any()
        assert_same_list(*(frame[~frame["unit"].isin(quiet)] for frame in (found, stored)))
        np.testing.assert_allclose(found.set_index("unit")["rul"][stored["unit"]], stored["rul"], atol=0.01)
    decision = json.loads((plant / "study" / "decisions.json").read_text())["readings"]
    assert decision.items() <= rulfront.load_model(plant / "model.safetensors").to_dict().items()


def test_a_study_gives_the_same_scores_and_shows_its_decision(tmp_path):
    study = shutil.copytree(FIXTURES / "plant" / "study", tmp_path / "study")
    expected = json.loads((FIXTURES / "plant" / "analysis.json").read_text())["readings"]
    analysis = rulfront.analyse(study)
    found = analysis.to_dict()["datasets"]["readings"]
    for part in ("methods", "yardsticks"):
        for name, scores in expected[part].items():
            assert [found[part][name][k] for k in ("rmse", "nasa")] == pytest.approx([scores["rmse"], scores["nasa"]])
    rulfront.write_report(analysis, tmp_path / "page.html")
    assert "Order a replacement when" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_model_selected_from_a_study_has_the_same_ruls(tmp_path):
    study = shutil.copytree(FIXTURES / "study", tmp_path / "study")
    rulfront.select(study, tmp_path / "model", method="survival:0.9", failure_cost=10, replacement_cost=1, lead_time=5)
    found = rulfront.load_model(tmp_path / "model").predict(FIXTURES / "units.csv")
    np.testing.assert_allclose(np.sort(found["rul"]), pd.read_csv(FIXTURES / "work-list.csv")["rul"], atol=0.01)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("folder", ["study", "plant/study", "late/study"])
def test_a_study_opens_with_every_run_and_score_and_is_not_rewritten(folder, tmp_path):
    study = shutil.copytree(FIXTURES / folder, tmp_path / "study")
    before = contents(study)
    stored = pd.concat([pd.read_csv(study / name) for name in ("results.csv", "yardsticks.csv")])
    found = results_table(rulfront.load_study(study))[stored.columns]
    pd.testing.assert_frame_equal(*(table.set_index(KEYS).sort_index() for table in (found, stored)))
    assert contents(study) == before


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="needs an account that permissions bind")
def test_a_study_in_a_read_only_folder_gives_a_report_and_a_model(tmp_path):
    study = shutil.copytree(FIXTURES / "study", tmp_path / "study")
    for path in (study, *study.rglob("*")):
        path.chmod(0o555)
    before = contents(study)
    rulfront.write_report(rulfront.analyse(study), tmp_path / "page.html")
    rulfront.select(study, tmp_path / "model")
    assert "boosted trees" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert rulfront.load_model(tmp_path / "model").to_dict()["dataset"] == "small"
    assert contents(study) == before


def test_a_study_takes_no_new_runs_and_is_left_as_it_was(tmp_path):
    study = shutil.copytree(FIXTURES / "plant" / "study", tmp_path / "study")
    before = contents(study)
    with pytest.raises(rulfront.InputError, match=r"format 1.*Use a new folder"):
        rulfront.run(FIXTURES / "plant" / "readings.csv", study, methods=["baseline"], epochs=4, **PLANT, **QUIET)
    assert contents(study) == before


def test_a_study_with_a_run_missing_or_damaged_is_not_told_to_resume(tmp_path):
    study = shutil.copytree(FIXTURES / "study", tmp_path / "study")
    run = next(study.glob("runs/*/survival-*-2.safetensors"))
    run.write_bytes(b"torn")
    with pytest.raises(rulfront.InputError, match=r"damaged.*new folder"):
        rulfront.analyse(study)
    run.unlink()
    assert "small: 1 run still to do. Run it again in a new folder." in rulfront.analyse(study).warnings


def test_ages_that_a_study_reset_to_zero_give_no_fixed_age(tmp_path):
    study = shutil.copytree(FIXTURES / "late" / "study", tmp_path / "study")
    decision = rulfront.select(study, failure_cost=10, replacement_cost=1).to_dict()
    assert decision["policy"]["fixed_age"] is None and "earlier release" in " ".join(decision["warnings"])
