"""`forest`, `kernel`, `similarity`, `degradation` and `blend`, and their features, against independent oracles."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.kernel_ridge import KernelRidge as PlainKernelRidge

import rulfront
from rulfront import Fleet, Unit
from rulfront.datasets import simulators
from rulfront.features.extra_trees import DEPTH, grow
from rulfront.features.loads import loads, switching
from rulfront.features.named import Features
from rulfront.features.scan import features_of
from rulfront.fleet.fleet import Limit
from rulfront.predictors import kernel
from rulfront.predictors.blend import blend_weights
from rulfront.predictors.degradation_fit import Degradation
from rulfront.predictors.forest import Forest
from rulfront.predictors.training_set import squared_distances
from rulfront.study.blending import update_blend
from rulfront.study.folder import Study


def test_the_forest_forecasts_and_ranks_features_as_scikit_learns_does():
    rng = np.random.default_rng(0)
    values, fresh = rng.normal(size=(2, 1500, 6)).astype(np.float32)
    values[:, 5], weight = 1, rng.uniform(0.1, 3, 1500)
    target = values[:, 0] * values[:, 1] + np.abs(values[:, 2]) + rng.normal(0, 0.3, 1500)
    nodes, importance = grow(values, target, weight, trees=300, leaf=3, columns=0.5, seed=0)
    theirs, again = (
        ExtraTreesRegressor(300, max_depth=DEPTH, min_samples_leaf=3, max_features=3, random_state=seed)
        for seed in (0, 1)
    )
    # Of the five features that vary, it tries three.
    theirs, again = (forest.fit(values[:, :5], target, weight) for forest in (theirs, again))
    expected = theirs.predict(fresh[:, :5])
    assert np.std(nodes.mean(fresh) - expected) < 1.3 * np.std(again.predict(fresh[:, :5]) - expected)
    # The first two act only together, so chance divides their share.
    found, expected = (np.add.reduceat(shares, [0, 2, 3, 4]) for shares in (importance, theirs.feature_importances_))
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_the_kernel_and_its_left_out_predictions_match_refitting():
    rng = np.random.default_rng(0)
    points, labels, weight, group = (
        rng.normal(size=(60, 3)),
        rng.normal(size=60),
        rng.uniform(0.5, 2, 60),
        np.arange(60) % 4,
    )
    gram = kernel.matern(squared_distances(points, points))
    np.testing.assert_allclose(gram, Matern(np.sqrt(3), nu=1.5)(points), atol=1e-6)
    for penalty, (_, left_out) in zip(kernel.PENALTIES, kernel.ridge_fits(gram, labels, weight, group), strict=True):
        rest = group != 2
        refit = PlainKernelRidge(penalty, kernel="precomputed").fit(gram[rest][:, rest], labels[rest], weight[rest])
        np.testing.assert_allclose(left_out[~rest], refit.predict(gram[~rest][:, rest]), atol=1e-6)


def test_with_many_failures_the_weights_are_the_least_squares_ones_and_with_few_they_are_nearly_even():
    rng = np.random.default_rng(0)
    errors, nobody = rng.normal(size=500) + rng.normal(size=(3, 500)) * [[0.5], [0.7], [0.9]], np.zeros(3, bool)
    whole = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    best = minimize(lambda weights: np.mean((weights @ errors) ** 2), np.ones(3) / 3, constraints=whole).x
    assert blend_weights(errors, np.ones(500), 10**6, nobody) == pytest.approx(best, abs=0.005)
    assert best[0] > 0.5 and blend_weights(errors, np.ones(500), 3, nobody) == pytest.approx([1 / 3] * 3, abs=0.07)


@pytest.mark.slow
def test_a_folds_labels_do_not_set_the_weights_by_which_it_is_scored(tmp_path):
    fleet, methods = simulators.drift_to_limit(15, 0).fleet, ["age", "forest", "degradation", "blend"]
    study = Study.open(rulfront.run(fleet, tmp_path, methods=methods, workers=0, quiet=True))
    (name,) = study.manifest.datasets
    before, steps = [study.run(name, "blend", seed) for seed in (1, 2)], study.steps(name, "validation")
    study.save_steps(name, "validation", replace(steps, rul=steps.rul + 40 * np.isin(steps.unit, before[0].units)))
    update_blend(study, name)
    np.testing.assert_array_equal(study.run(name, "blend", 1).held_out, before[0].held_out)
    assert not np.array_equal(study.run(name, "blend", 2).held_out, before[1].held_out)


def test_each_feature_has_a_name_that_says_what_it_is():
    age = np.arange(1.0, 201)
    units = [Unit(str(pace), age, np.column_stack([pace * age, 0 * age]), life=200) for pace in (1, 1.1, 1.2)]
    fleet = Fleet(units, ["wear", "dead"])
    features = Features.fit(fleet, 100)
    found = dict(zip(features.names(fleet), features_of(features, fleet, fleet.lasts).T, strict=True))
    assert not any("dead" in name for name in found) and found["age"] == pytest.approx([2] * 3)
    # A straight line has one slope at every span. Compression bends it far from the middle, so it is read midway.
    found = dict(zip(features.names(fleet), features_of(features, fleet, fleet.lasts - 90).T, strict=True))
    slopes = 100 * np.array([1, 1.1, 1.2]) * features.signals.normaliser.scale[0, 0] / features.signals.spread[0]
    for span in ("short", "medium", "long"):
        assert found[f"wear: {span} trend"] == pytest.approx(slopes, rel=0.04)


def test_a_setting_is_a_load_if_units_differ_by_it_and_a_switch_if_it_jumps():
    by_load, by_condition = simulators.load_driven(20, 0).fleet, simulators.simulate(20)
    assert loads(by_load).all() and not switching(by_load).any()
    assert switching(by_condition).all() and not loads(by_condition).any()


def test_a_load_reaches_the_predictor():
    train, fresh = (simulators.load_driven(40, seed).fleet for seed in (0, 1))
    # The sensors show the load too. Without them only the setting can tell the life.
    train, fresh = (f.with_units([replace(u, readings=0 * u.readings) for u in f.units]) for f in (train, fresh))
    error = Forest().fit(train, 100, np.random.default_rng(0)).predict(fresh).rul - fresh.stacked("remaining").clip(
        max=100
    )
    assert np.sqrt(np.mean(error**2)) < 12


@pytest.mark.parametrize(("power", "sign"), [(1, 1), (2, 1), (1, -1)])
def test_degradation_finds_when_an_exact_path_meets_its_limit_with_no_failure(power, sign):
    rng, age = np.random.default_rng(0), np.arange(1.0, 61)
    lives = rng.uniform(85, 130, 12)
    paths = [5 + sign * 10 * (age / life) ** power + rng.normal(0, 0.01, len(age)) for life in lives]
    units = [Unit(str(number), age, path[:, None]) for number, path in enumerate(paths)]
    fleet = Fleet(units, ["wear"], limit=Limit("wear", 5 + sign * 10, rising=sign > 0))
    fitted = Degradation().fit(fleet, 100, rng)
    assert replace(fitted, tried=None).predict(fleet, fleet.lasts).rul == pytest.approx(lives - 60, abs=4)
    # It allows for wear that speeds up, which this does not.
    forecast = fitted.predict(fleet, fleet.lasts)
    assert (forecast.quantile(0.05) < 0.75 * (lives - 60)).all() and forecast.rul == pytest.approx(lives - 60, rel=0.2)
