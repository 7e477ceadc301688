"""What every predictor promises."""

import json
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from own_models import MODULE, RIDGE
from released import OWN_BACKBONES
from support import cut_short, one_of

import rulfront
from rulfront.array_files import read_arrays, write_arrays
from rulfront.datasets.simulators import simulate, since
from rulfront.fleet.problem import Problem
from rulfront.metrics import Scale
from rulfront.predictors.blend import Blend
from rulfront.predictors.contract import Predictor, Saved
from rulfront.predictors.forest import Forest
from rulfront.predictors.kinds import restore
from rulfront.study.fold import Fold
from rulfront.study.job import PlannedRun, work
from rulfront.study.methods import OTHER_PREDICTORS, NetworkOptions, predictors_for

CAP = 125.0
FLAT = OWN_BACKBONES["flat"]
TRAIN = cut_short(simulate(12), 150, 320)
METHODS = {"baseline": "baseline", "survival": "survival", "amnl+flat": ("amnl", FLAT)}
METHODS |= {"ridge": RIDGE, "module": MODULE}
METHODS |= {name: name for name in ("age", "trees", "forest", "kernel", "similarity", "degradation", "wear", "blend")}
SERVED = {
    predictor.name: predictor
    for predictor in predictors_for(list(METHODS.values()), NetworkOptions("life", None, 2, "cpu"))
}
# A blend of every member takes thirty fits.
SERVED["blend"] = Blend([SERVED["age"], Forest(trees=10)])
torch.set_num_threads(1)


@pytest.fixture(scope="module", params=SERVED)
def predictor(request):
    return SERVED[request.param]


@pytest.fixture(scope="module")
def fitted(predictor):
    return predictor.fit(TRAIN, CAP, np.random.default_rng(1))


@pytest.fixture
def fresh():
    """A whole life, one with gaps and blanks, a late start, an unknown age and a single row."""
    whole = simulate(5, seed=7)
    first, second, third, fourth, fifth = whole.units
    second.readings[::3, 2] = np.nan
    kept = np.arange(len(second)) % 7 != 3
    second = replace(second, age=second.age[kept], readings=second.readings[kept], settings=second.settings[kept])
    units = [first, second, since(third, 90), replace(since(fourth, 120), age_known=False), fifth.until(1)]
    return whole.with_units(units)


def test_the_suite_covers_every_kind_of_predictor():
    assert set(OTHER_PREDICTORS) <= set(SERVED)


def test_it_names_itself_and_its_settings_are_plain(predictor):
    assert isinstance(predictor, Predictor) and predictor.name
    assert json.loads(json.dumps(predictor.settings())) == predictor.settings()


def test_a_forecast_is_a_survival_curve_whose_area_is_the_rul(fitted, fresh):
    forecast, horizons = fitted.predict(fresh), np.linspace(0, CAP, 251)
    curves = np.array([forecast.survival(horizon) for horizon in horizons])
    assert curves.shape[1] == fresh.lengths.sum() and curves.min() >= 0 and curves.max() <= 1 + 1e-6
    assert (np.diff(curves, axis=0) <= 1e-6).all()
    np.testing.assert_allclose(np.trapezoid(curves, horizons, axis=0), forecast.rul, atol=0.015 * CAP)
    assert 0 <= forecast.rul.min() < forecast.rul.max() <= CAP + 1e-3


def test_later_rows_and_the_ending_change_no_earlier_forecast(fitted, fresh):
    for unit in fresh.units[:4]:
        whole = fitted.predict(fresh.with_units([unit])).rul
        early = fitted.predict(fresh.with_units([unit.until(unit.age[30])])).rul
        np.testing.assert_allclose(whole[:31], early, atol=1e-3)


def test_neither_the_batch_nor_the_steps_asked_for_matter(fitted, fresh):
    together = fitted.predict(fresh).rul
    alone = np.concatenate([fitted.predict(fresh.take([unit])).rul for unit in range(len(fresh))])
    np.testing.assert_allclose(together, alone, atol=1e-3)
    steps = np.arange(3, len(together), 41)
    np.testing.assert_allclose(fitted.predict(fresh, steps).rul, together[steps], atol=1e-3)


@pytest.mark.parametrize("name", SERVED)
def test_an_unknown_age_is_not_read(name, fresh):
    fitted, unit = SERVED[name].fit(TRAIN, CAP, np.random.default_rng(1)), fresh.units[3]
    shifted = replace(unit, age=unit.age - unit.age[0], life=None)
    np.testing.assert_allclose(*(fitted.predict(fresh.with_units([u])).rul for u in (unit, shifted)), atol=1e-3)


def test_held_out_labels_do_not_matter_and_a_run_repeats(predictor):
    job = PlannedRun("fleet", predictor, 2)
    first = work(Fold(Problem(TRAIN, Scale(CAP)), 2), job)
    units = [
        replace(unit, life=unit.life + 50) if unit.failed and position in first.units else unit
        for position, unit in enumerate(TRAIN.units)
    ]
    second = work(Fold(Problem(TRAIN.with_units(units), Scale(CAP)), 2), job)
    assert first.failure is None and first.held_out.size
    np.testing.assert_array_equal(first.held_out, second.held_out)


def test_saving_and_loading_keep_the_forecast(fitted, fresh, tmp_path):
    saved = Saved.of(fitted)
    write_arrays(tmp_path / "file", saved.arrays, saved.about)
    arrays, about = read_arrays(tmp_path / "file")
    loaded = restore(Saved(saved.kind, about, arrays), [FLAT, MODULE])
    np.testing.assert_array_equal(loaded.predict(fresh).rul, fitted.predict(fresh).rul)


@pytest.mark.parametrize("name", [one_of(name, quick=("blend", "age")) for name in METHODS if name != "ridge"])
def test_it_can_be_selected_and_onnx_keeps_the_forecast(name, fresh, tmp_path):
    methods = ["survival", "trees", "kernel", name] if name == "blend" else [METHODS[name]]
    study = rulfront.run(TRAIN, tmp_path / "study", methods=methods, seeds=2, epochs=2, workers=0, quiet=True)
    rulfront.select(study, tmp_path / "model", method=name, backbone=FLAT, models=[MODULE])
    model = rulfront.load_model(tmp_path / "model", backbone=FLAT, models=[MODULE])
    model.export(tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for whole in (unit for unit in fresh.units if unit.age_known):
        for unit in (whole, whole.until(whole.age[0] + 20), whole.until(whole.age[0] + 70)):
            found = session.run(None, {"readings": np.c_[unit.settings, unit.readings], "age": unit.age})
            expected = model.predict(fresh.with_units([unit])).loc[0, ["rul", "rul_low", "rul_high"]]
            np.testing.assert_allclose(np.ravel(found), expected.to_numpy(float), atol=0.01)


def test_a_backbone_that_cannot_be_exported_is_refused_with_the_best_that_can(tmp_path):
    class Branching(torch.nn.Flatten):
        def forward(self, window):
            return super().forward(window)[:, :4] * (2 if window.sum() > 0 else 1)

    own = rulfront.Backbone("branching", lambda inputs: Branching(), width=4, window=3)
    methods = [("baseline", own), "age"]
    study = rulfront.run(TRAIN, tmp_path / "study", methods=methods, seeds=1, epochs=1, workers=0, quiet=True)
    with pytest.raises(rulfront.InputError, match="--method age, the best that can"):
        rulfront.select(study, method="baseline+branching", backbone=own).export(tmp_path / "model.onnx")
    assert not (tmp_path / "model.onnx").exists()
