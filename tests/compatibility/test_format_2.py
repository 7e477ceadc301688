"""What format 2 saves still opens, and answers as it did. The fixtures must never be regenerated."""

import json
import lzma
import shutil
from pathlib import Path

import numpy as np
import own_models
import pandas as pd
import pytest

import rulfront

FIXTURES = Path(__file__).parent.parent / "fixtures" / "format-2"
RUN = {"time": "date", "age": "hours", "settings": ["load", "speed"], "epochs": 4, "workers": 0, "quiet": True}
METHODS = ["survival", "age", "trees"]
COLUMNS = ["rul", "rul_low", "rul_high", "p_fail"]


def expected(method):
    return pd.read_csv(FIXTURES / "outputs.csv", dtype={"unit": str}).query("model == @method").set_index("unit")


@pytest.mark.parametrize("method", METHODS)
def test_a_model_gives_the_same_work_list_and_decision(method):
    model = rulfront.load_model(FIXTURES / f"{method}.safetensors")
    found = model.predict(FIXTURES / "now.csv").set_index("unit")
    pd.testing.assert_frame_equal(found[[*COLUMNS, "action"]], expected(method)[[*COLUMNS, "action"]], atol=0.005)
    decision = json.loads((FIXTURES / "decisions.json").read_text())[method]
    assert all(model.to_dict()[key] == decision[key] for key in ("policy", "weibull", "notices", "explanation"))
    assert len(model.to_dict()["warnings"]) == len(decision["notices"]) > 0


def test_a_study_opens_gives_the_same_ruls_and_grows(tmp_path):
    study = shutil.copytree(FIXTURES / "study", tmp_path / "study")
    rulfront.write_report(rulfront.analyse(study), tmp_path / "page.html")
    for method in METHODS:
        found = rulfront.select(study, method=method).predict(FIXTURES / "now.csv").set_index("unit")
        np.testing.assert_allclose(found["rul"][expected(method).index], expected(method)["rul"], atol=0.005)
    before = {path: path.read_bytes() for path in study.glob("runs/*/*")}
    grown = rulfront.run(FIXTURES / "fleet.csv", study, methods=["baseline", "age"], seeds=3, **RUN)
    rulfront.run(FIXTURES / "fleet.csv", study, methods=["trees"], seeds=2, **RUN)
    assert grown.failures() == [] and before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize("name", sorted(path.stem for path in FIXTURES.glob("predictors/*.xz") if "." not in path.stem))
def test_a_model_of_each_predictor_gives_the_same_forecasts_at_every_step(name, tmp_path):
    folder = FIXTURES / "predictors"
    (tmp_path / "model").write_bytes(lzma.decompress((folder / f"{name}.xz").read_bytes()))
    model = rulfront.load_model(tmp_path / "model", models=own_models.MODELS)
    stored = pd.read_csv(folder / "outputs.csv.xz", dtype={"unit": str}).query("model == @name").drop(columns="model")
    if name == "threshold":
        # A unit is marked while it is past the threshold, and no longer for having once been.
        marked = model.predict(folder / "now.csv", history=True).eval("action == 'replace'")
        assert marked.tolist() == (stored["rul"] <= model.to_dict()["policy"]["threshold"]).tolist()
        stored = stored[["unit", "time", *COLUMNS]]
    latest = stored.groupby("unit", sort=False).tail(1)
    for history, rows in ((True, stored), (False, latest)):
        found = model.predict(folder / "now.csv", history=history)[rows.columns]
        pd.testing.assert_frame_equal(found, rows.reset_index(drop=True), check_dtype=False, atol=0.005)
