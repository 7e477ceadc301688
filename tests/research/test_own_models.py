"""Estimators, modules and predictors of the user's own, in a study."""

import functools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from own_models import MEAN_LIFE, MODELS, MODULE, RIDGE, TwoHeads, Unsaved
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support import as_table, small_dataset
from torch import nn
from typer.testing import CliRunner

import rulfront
from rulfront import Backbone, Estimator, InputError, Recipe, TorchModel, analyse
from rulfront.cli import app
from rulfront.datasets.simulators import simulate
from rulfront.predictors.fingerprint import fingerprint
from rulfront.study.methods import NetworkOptions, predictors_for

DATA = small_dataset(10)
QUICK = {"workers": 0, "quiet": True}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    methods = [*MODELS, Unsaved(), "cnn", "gaba epochs=1", "age"]
    return rulfront.run(
        DATA, tmp_path_factory.mktemp("own"), methods=methods, seeds=3, epochs=2, robustness=True, **QUICK
    )


@pytest.fixture
def trained_only(monkeypatch):
    """For tests that do not need the page."""
    monkeypatch.setattr("rulfront.workflows.select.write_report", lambda *_: None)


def test_every_kind_gets_the_same_folds_and_records_its_inputs(mixed):
    assert mixed.failures() == []
    folds = mixed.predictions("validation").groupby(["method", "seed"])["unit"].agg(frozenset).unstack()
    assert len(folds) == 7 and (folds.nunique() == 1).all()
    recorded = json.loads((mixed.path / "study.json").read_text())["methods"]
    seen = {name: ",".join(entry["inputs"]) for name, entry in recorded.items()}
    assert (seen["ridge"], seen["cnn"], seen["mean life"], seen["gaba epochs=1"]) == (
        "window",
        "window",
        "age",
        "history,age",
    )
    assert recorded["cnn"]["settings"]["variants"] == 0
    paragraph = analyse(mixed).protocol()
    assert "input of cnn is a window of 30 steps" in paragraph and "The models use each unit's age" not in paragraph


def test_the_measures_match_scikit_learns(mixed):
    rows = mixed.predictions().query("method == 'ridge'").assign(label=lambda rows: rows["rul_true"].clip(upper=125))
    by_seed = [
        (mean_absolute_error(own["label"], own["rul_pred"]), r2_score(own["label"], own["rul_pred"]))
        for _, own in rows.groupby("seed")
    ]
    found = rulfront.load_study(mixed.path).results().query("method == 'ridge' and split == 'test'")
    assert found[["mae", "r2"]].to_numpy() == pytest.approx(np.array(by_seed))
    analysis = analyse(mixed)
    assert analysis.table().set_index("method").loc["ridge", ["mae", "r2"]].tolist() == pytest.approx(
        np.mean(by_seed, axis=0)
    )
    stages = analysis.stages().query("method == 'ridge'").set_index("stage")
    near = rows[rows["label"] <= 30]
    assert stages.loc["critical", "rmse"] == pytest.approx(rulfront.rmse(near["label"], near["rul_pred"]))
    assert stages.loc["critical", "bias"] == pytest.approx((near["rul_pred"] - near["label"]).mean())
    assert stages["share"].sum() == pytest.approx(1)


@pytest.mark.parametrize("name", ["ridge", "module", "mean life"])
def test_each_is_selected_saved_and_served(mixed, name, tmp_path):
    rulfront.select(mixed, method=name, models=MODELS).save(tmp_path / "model")
    work = rulfront.load_model(tmp_path / "model", models=MODELS).predict(DATA.test).set_index("unit")
    stored = mixed.predictions().query("method == @name").groupby("unit")["rul_pred"].mean()
    assert work["rul"][stored.index].to_numpy() == pytest.approx(stored.to_numpy(), abs=1e-3)
    if name == "ridge":
        assert rulfront.load_model(tmp_path / "model").to_dict()["method"] == "ridge"
        with pytest.raises(InputError, match="cannot be exported"):
            rulfront.load_model(tmp_path / "model").export(tmp_path / "model.onnx")
    else:
        with pytest.raises(InputError, match="models="):
            rulfront.load_model(tmp_path / "model")


def test_an_edited_module_or_an_unsaved_predictor_is_not_served(mixed):
    class Edited(TwoHeads):
        def forward(self, windows):
            return super().forward(-windows)

    with pytest.raises(InputError, match="answers differently"):
        rulfront.select(mixed, method="module", models=[replace(MODULE, build=Edited)])
    with pytest.raises(InputError, match="`state` and `restore`"):
        rulfront.select(mixed, method="unsaved")


def test_an_estimator_with_foreign_code_loads_only_when_vouched_for(tmp_path, trained_only):
    foreign = Estimator(
        "foreign", make_pipeline(FunctionTransformer(functools.partial(np.clip, a_min=-1, a_max=1)), Ridge())
    )
    forest = Estimator("forest", RandomForestRegressor(2, max_depth=3))
    study = rulfront.run(DATA, tmp_path, methods=[foreign, forest], seeds=2, **QUICK)
    assert rulfront.select(study, method="forest") and rulfront.select(study, method="foreign", models=[foreign])
    with pytest.raises(InputError, match="models="):
        rulfront.select(study, method="foreign")


def test_a_predictor_that_reads_the_end_of_the_record_fails(tmp_path, trained_only):
    class Cheat(Unsaved):
        def predict(self, fleet, steps):
            return fleet.stacked("remaining")[steps]

    study = rulfront.run(DATA, tmp_path, methods=[Cheat("cheat"), MEAN_LIFE], seeds=1, **QUICK)
    assert len(study.failures()) == 1 and "looks ahead" in study.failures()[0]


def test_size_and_time_are_objectives(mixed):
    analysis = analyse(mixed, objectives={"rmse": "min", "parameters": "min", "seconds": "min"})
    table, width = analysis.table().set_index("method"), len(DATA.train.sensors) + len(DATA.train.settings)
    assert table.loc["module", "parameters"] == sum(part.numel() for part in TwoHeads(width).parameters())
    assert table.loc["ridge", "parameters"] == 4 * width + 1 and table["parameters"].idxmin() in ("age", "mean life")
    assert table.loc["cnn", "seconds"] == pytest.approx(
        mixed.results().query("method == 'cnn'")["seconds"].mean(), abs=0.01
    )
    assert any("unsaved is left out" in warning for warning in analysis.warnings)
    assert "objective3" in rulfront.charts(analysis)


def test_faults_hurt_only_the_models_that_read_sensors(mixed):
    rmse = mixed.robustness().pivot(index="method", columns="fault", values="rmse")
    assert "unsaved" not in rmse.index and rmse.shape[1] == 7
    assert np.ptp(rmse.loc["age"]) < 1e-3 and rmse.loc["ridge", "noise of 1 sd"] > rmse.loc["ridge", "none"]
    assert (rmse.loc["ridge"].drop("none") != rmse.loc["ridge", "none"]).all()
    assert rmse.loc["ridge", "none"] == pytest.approx(analyse(mixed).table().set_index("method").loc["ridge", "rmse"])


def test_scoring_on_other_data(mixed, tmp_path):
    again = rulfront.score(mixed, DATA, methods=["module"], models=MODELS)
    assert again["rul_pred"].to_numpy() == pytest.approx(
        mixed.predictions().query("method == 'module'")["rul_pred"].to_numpy(), abs=1e-3
    )
    other = simulate(4, seed=9)
    table = as_table(other)
    table[table.columns[::-1]].to_csv(tmp_path / "other.csv", index=False)
    result = CliRunner().invoke(
        app, ["score", str(mixed.path), str(tmp_path / "other.csv"), "--methods", "ridge", "--json"]
    )
    direct = analyse(rulfront.score(mixed, other, methods=["ridge"])).table()["rmse"].item()
    assert json.loads(result.stdout)["datasets"]["small on other"]["methods"]["ridge"]["rmse"] == pytest.approx(
        direct, rel=0.01
    )
    with pytest.raises(InputError, match="lacks sensor_1"):
        rulfront.score(mixed, table.drop(columns="sensor_1"), methods=["ridge"])
    with pytest.raises(InputError, match="was trained on"):
        rulfront.score(mixed, DATA.train)


def test_a_run_within_gabas_warm_up_is_called_out(mixed, study):
    assert any("gaba epochs=1: training ended within" in warning for warning in analyse(mixed).warnings)
    assert (
        any("warm-up" in warning for warning in analyse(study).warnings)
        == (study.run("small", "gaba", 1).curves["rul_weight"] == 0.5).all()
    )


def test_placing_a_windowed_model(mixed):
    def about_inputs(**given):
        return [w for w in rulfront.place(against="measured", dataset="FD001", **given).warnings if "window" in w]

    assert "sees only a window" in about_inputs(source=mixed, method="cnn")[0]
    assert about_inputs(source=mixed, method="gaba epochs=1") == []
    assert "sees less" in about_inputs(rmse=12, nasa=300)[0]
    assert (
        about_inputs(rmse=12, nasa=300, inputs="window") == about_inputs(rmse=12, nasa=300, inputs="history,age") == []
    )
    assert rulfront.place(rmse=12, nasa=300, against="measured", dataset="FD001", inputs="window").among == [
        "cnn",
        "lstm",
    ]


def test_a_grid_is_one_study(tmp_path, trained_only):
    grid = {"alpha": [1, 1e7], "module.hidden": [2, 3], "baseline.rate": [1e-3]}
    study = rulfront.run(DATA, tmp_path, methods=[RIDGE, MODULE, "baseline"], grid=grid, seeds=2, epochs=1, **QUICK)
    results = study.results().groupby("method", sort=False)[["rmse", "parameters"]].mean()
    assert list(results.index) == [
        "ridge alpha=1",
        "ridge alpha=1e+07",
        "module hidden=2",
        "module hidden=3",
        "baseline rate=0.001",
    ]
    assert results["rmse"].is_unique and results["parameters"].iloc[2] < results["parameters"].iloc[3]
    assert rulfront.select(study, method="module hidden=3", models=[MODULE]).to_dict()["method"] == "module hidden=3"
    assert study.manifest.methods["baseline rate=0.001"].settings["rate"] == 0.001
    with pytest.raises(InputError, match=r"'alhpa'.*alpha"):
        rulfront.run(DATA, tmp_path, methods=[RIDGE], grid={"alhpa": [1]})


def test_a_recipe_reaches_the_networks():
    (network,) = predictors_for(["gaba"], NetworkOptions("life", Recipe(epochs=4, batch=32), None, "cpu"))
    assert (network.settings()["epochs"], network.settings()["batch"]) == (4, 32)


@pytest.mark.parametrize("wrong", [Ridge(), nn.Linear(1, 1), TwoHeads, 3])
def test_a_bare_model_is_told_how_to_join(wrong, tmp_path):
    with pytest.raises(InputError, match="Estimator"):
        rulfront.run(DATA, tmp_path, methods=[wrong])


def test_an_edited_backbone_is_refused_and_namesakes_too(tmp_path, trained_only):
    def trunk(inputs, activation):
        return nn.Sequential(nn.Linear(inputs, 4), activation())

    relu, tanh = (Backbone("mine", functools.partial(trunk, activation=kind), 4) for kind in (nn.ReLU, nn.Tanh))
    options = {"seeds": 1, "epochs": 1, **QUICK}
    first = rulfront.run(DATA, tmp_path, methods=[("baseline", relu)], **options).results()
    pd.testing.assert_frame_equal(
        rulfront.run(DATA, tmp_path, methods=[("baseline", relu)], **options).results(), first
    )
    for methods in ([("baseline", tanh)], [("amnl", tanh)]):
        with pytest.raises(InputError, match="code of the backbone mine has changed"):
            rulfront.run(DATA, tmp_path, methods=methods, **options)
    with pytest.raises(InputError, match="Two different backbones"):
        rulfront.run(DATA, tmp_path, methods=[("baseline", relu), ("baseline", tanh)], **options)


CODE = """
from torch import nn
SIZES = {"width": 4}
def layer(inputs):
    return nn.Linear(inputs, SIZES["width"], bias=True)
class Net(nn.Module):
    def forward(self, x):
        return super().forward(x).relu() + 1
build = lambda inputs, depth=1: nn.Sequential(layer(inputs), Net())
"""


@pytest.mark.parametrize(
    ("old", "new", "changes"),
    [
        ('"width": 4', '"width": 5', True),
        ("bias=True", "bias=False", True),
        ("relu", "tanh", True),
        ("+ 1", "- 1", True),
        ("depth=1", "depth=2", True),
        ("def layer(inputs):", "# A comment.\n\ndef layer(inputs):", False),
    ],
)
def test_the_fingerprint_follows_code_that_has_no_source_file(old, new, changes):
    def of(code):
        namespace = {"__name__": "__main__"}
        exec(code, namespace)
        return fingerprint(namespace["build"])

    assert (of(CODE.replace(old, new)) != of(CODE)) == changes


def test_a_module_trains_with_its_own_optimiser_and_scheduler():
    def frozen_after_one(optimiser):
        return torch.optim.lr_scheduler.LambdaLR(optimiser, lambda epoch: float(epoch < 1))

    def predicted(epochs, scheduler):
        model = TorchModel("m", TwoHeads, 5, optimiser=torch.optim.SGD, scheduler=scheduler, epochs=epochs)
        return model.fit(DATA.train, 125.0, np.random.default_rng(1)).predict(DATA.test).rul

    assert predicted(3, frozen_after_one) == pytest.approx(predicted(1, None))
    assert predicted(3, None) != pytest.approx(predicted(1, None))


def test_a_predictors_attributes_count_but_not_what_it_records(tmp_path, trained_only):
    fits = []

    class Constant:
        name = "constant"

        def __init__(self, value):
            self.guess, self.calls = value, 0

        def settings(self):
            return {}

        def fit(self, train, cap, rng):
            self.calls += 1
            fits.append(cap)
            return self

        def predict(self, fleet, steps):
            return np.full(len(steps), self.guess)

    model = Constant(60)
    for _ in range(2):
        rulfront.run(DATA, tmp_path, methods=[model], seeds=1, **QUICK)
    assert len(fits) == 1
    with pytest.raises(InputError, match="code of constant has changed"):
        rulfront.run(DATA, tmp_path, methods=[Constant(90)], seeds=1, **QUICK)


def test_a_broadcasting_loss_fails_and_can_be_mended_under_its_name(tmp_path, trained_only):
    wrong = replace(MODULE, loss=lambda output, rul, health: ((output[0] - rul) ** 2).mean())
    assert "[batch, 1]" in rulfront.run(DATA, tmp_path, methods=[wrong], seeds=1, **QUICK).failures()[0]
    assert (
        rulfront.run(DATA, tmp_path, methods=[replace(MODULE, loss=nn.HuberLoss())], seeds=1, **QUICK).failures() == []
    )


def test_an_estimator_with_a_lambda_is_scored_but_not_saved(tmp_path, trained_only):
    doubled = Estimator("doubled", make_pipeline(FunctionTransformer(lambda values: 2 * values), Ridge()))
    study = rulfront.run(DATA, tmp_path, methods=[doubled], seeds=1, **QUICK)
    assert len(study.results()) == 2
    with pytest.raises(InputError, match="lambda"):
        rulfront.select(study)
