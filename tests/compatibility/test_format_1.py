"""What release 62c6e2a saved still opens, and answers as it did. The fixtures must never be regenerated."""

import json
import lzma
import shutil

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from released import FIXTURES, MODELS, OWN_BACKBONES, PLANT
from support import one_of

import rulfront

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
        assert_same_list(found, pd.read_csv(folder / "work-list.csv", dtype={"unit": str}))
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


@pytest.mark.parametrize(
    ("folder", "data", "options"),
    [
        ("plant", "readings.csv", PLANT | {"methods": ["baseline", "survival", "gaba"], "seeds": 3, "epochs": 4}),
        ("late", "late-entry.csv", {"methods": ["baseline", "survival"], "seeds": 2, "epochs": 2}),
    ],
)
def test_a_study_takes_more_methods_and_seeds_as_the_release_would_have_run_them(folder, data, options, tmp_path):
    study = shutil.copytree(FIXTURES / folder / "study", tmp_path / "study")
    before = {path: path.read_bytes() for path in study.glob("runs/*/*")}
    assert rulfront.run(FIXTURES / folder / data, study, **options, **QUIET).failures() == []
    assert before == {path: path.read_bytes() for path in before}
    assert json.loads((study / "study.json").read_text())["format"] == 1
    found = pd.concat([pd.read_csv(study / name) for name in ("results.csv", "yardsticks.csv")], ignore_index=True)
    # Other processors round differently, which training magnifies a little.
    pd.testing.assert_frame_equal(
        found.drop(columns="seconds"), pd.read_csv(FIXTURES / folder / "grown.csv"), rtol=0.02
    )


def test_a_study_resumes_with_the_released_defaults_and_refuses_what_it_cannot_hold(tmp_path):
    study, data = shutil.copytree(FIXTURES / "late" / "study", tmp_path / "study"), FIXTURES / "late" / "late-entry.csv"
    for newer in ({"methods": ["trees"]}, {"age": "age"}):
        with pytest.raises(rulfront.InputError, match="format 1"):
            rulfront.run(data, study, seeds=1, epochs=2, **newer, **QUIET)
    assert len(rulfront.analyse(rulfront.run(data, study, seeds=1, epochs=2, **QUIET)).table()) == 10


def test_ages_that_a_study_reset_to_zero_give_no_fixed_age(tmp_path):
    study = shutil.copytree(FIXTURES / "late" / "study", tmp_path / "study")
    rulfront.run(FIXTURES / "late" / "late-entry.csv", study, methods=["baseline"], epochs=2, **QUIET)
    decision = rulfront.select(study, failure_cost=10, replacement_cost=1).to_dict()
    assert decision["policy"]["fixed_age"] is None and "earlier release" in " ".join(decision["warnings"])
