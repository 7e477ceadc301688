from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats
from sklearn.ensemble import HistGradientBoostingClassifier

from rulfront import Fleet, Unit
from rulfront.datasets import simulators
from rulfront.features import summary
from rulfront.features.normal_behaviour import fit_residuals, terms_of
from rulfront.features.scan import features_of
from rulfront.predictors.age import AgeCurve, FittedAge
from rulfront.predictors.boosting import Booster
from rulfront.predictors.hazard_sample import HazardSample
from rulfront.predictors.tree_tables import MOST_LEAVES
from rulfront.predictors.trees import HazardTrees
from rulfront.survival.curves import Curve
from rulfront.survival.parametric import Weibull


def test_the_booster_grows_scikit_learns_trees_and_the_tables_give_their_outputs():
    rng = np.random.default_rng(0)
    features, interval = rng.integers(-500, 500, (3000, 4)).astype(np.float32), rng.integers(5, size=3000)
    fails = features[:, 0] * (interval - 2) + features[:, 1] + rng.normal(0, 200, 3000) > 0
    cuts, weight = [np.unique(rng.choice(column, 20)) for column in features.T], rng.uniform(0.2, 3, 3000)
    bins = np.column_stack([*map(np.searchsorted, cuts, features.T), interval])
    theirs = HistGradientBoostingClassifier(
        max_iter=30, max_leaf_nodes=MOST_LEAVES, l2_regularization=2.0, min_samples_leaf=5
    )
    # scikit-learn starts every interval from the same log-odds, so each is given the same share of failures.
    weight /= np.bincount(2 * interval + fails, weight)[2 * interval + fails] / 600
    sample = HazardSample(cuts, bins.astype(np.uint8), fails, weight, np.empty(0, int))
    trees, base = Booster(30, 0.1, 2.0, columns=1).fit(sample, 5, seed=0)
    totals = trees.total(features)
    expected = theirs.fit(bins, fails, weight).decision_function(bins)
    np.testing.assert_allclose(base[interval] + totals[np.arange(3000), interval], expected, atol=1e-4)
    numbers = ((features[:, trees.feature.clip(min=0)] > trees.threshold) * trees.bits).sum(axis=2)
    np.testing.assert_allclose(trees.tables[np.arange(30), numbers].sum(axis=1), totals, atol=1e-4)


@pytest.mark.parametrize("predictor", [HazardTrees(), AgeCurve()], ids=["trees", "age"])
def test_survivors_count_so_a_constant_hazard_is_recovered(predictor):
    """One in 5,000 a day. The failed units alone would say one in 75."""
    fitted = predictor.fit(simulators.noise(3000, 0).fleet, 100, np.random.default_rng(0))
    chance = 1 - fitted.predict(simulators.noise(300, 1).fleet).survival(50)
    assert chance.mean() == pytest.approx(0.01, rel=0.3)


def test_the_age_curve_is_the_weibulls_mean_residual_life():
    law, unit = stats.weibull_min(3, scale=200), Unit("a", [0, 90, 400], np.zeros((3, 1)))
    found = FittedAge(Weibull(np.log(200), 1 / 3), Weibull(np.log(500), 1), 125).predict
    expected = [integrate.quad(law.sf, age, age + 125)[0] / law.sf(age) for age in unit.age]
    assert found(Fleet([unit], ["x"])).rul == pytest.approx(expected, rel=0.005)
    ageless = found(Fleet([replace(unit, age_known=False)], ["x"]))
    assert ageless.survival(100) == pytest.approx([np.exp(-0.2)] * 3)


def test_the_summary_matches_pandas_and_large_readings_are_compressed_not_cut():
    fleet = simulators.flat_then_fast(20, 0).fleet
    summariser, unit = summary.Summariser.fit(fleet, 1.0), fleet.units[0]
    found = features_of(summariser, fleet.take([0]), np.arange(len(unit)))
    normaliser = summariser.normaliser
    z = (unit.readings[:, 1].astype(float) - normaliser.mean[0, 1]) * normaliser.scale[0, 1]
    distance = (z - summariser.middle[1]) / summariser.spread[1]
    signal = pd.Series(np.sign(distance) * np.log1p(np.abs(distance)))
    means = [signal.ewm(alpha=-np.expm1(decay)).mean() for decay in summariser.averages.log_decay[:-1]]
    held = np.median([signal, signal.shift().bfill(), 0 * signal], axis=0)
    expected = summariser.contrasts @ [*means, signal.where(np.arange(len(unit)) < 15).expanding().mean(), held]
    np.testing.assert_allclose(found[:, 1:-2:2].T, 1000 * expected, atol=1)
    larger = [replace(unit, readings=unit.readings * factor) for factor in (1e2, 1e4)]
    latest = [features_of(summariser, fleet.with_units([u]), np.array([len(unit) - 1]))[0, 1] for u in larger]
    assert found[-1, 1] < latest[0] < latest[1] < 6 * found[-1, 1]


def test_the_mean_beyond_a_time_outlasted():
    horizons, outlasted = np.linspace(0, 100, 201), np.array([0, 33.3, 99, 100, 140])
    curve = Curve.with_mean(horizons, np.tile(np.exp(-horizons / 50), (5, 1)))
    expected = np.minimum(outlasted, 100) - 50 * np.expm1(-np.maximum(100 - outlasted, 0) / 50)
    assert curve.mean_beyond(outlasted) == pytest.approx(expected, rel=1e-4)


def test_one_long_life_does_not_drag_the_age_curve():
    lives = [1105, 1108, 1108, 1110, 1112, 1114, 1160]
    fleet = Fleet([Unit(str(i), [0, 600], np.zeros((2, 1)), life=life) for i, life in enumerate(lives)], ["x"])
    found = AgeCurve().fit(fleet, 700, np.random.default_rng(0)).predict(fleet).rul[1]
    assert found == pytest.approx(np.mean(lives) - 600, abs=0.5)


def test_a_sensor_is_judged_by_the_weather_and_a_fault_in_two_does_not_explain_itself_away():
    rng = np.random.default_rng(0)

    def readings(count, fault):
        """Two bearings follow the weather so closely that each is the best guide to the other."""
        weather = rng.normal(size=count)
        return weather[:, None] + rng.normal(size=(count, 3)) * [0.02, 0.02, 0.1] + [fault, fault, 0]

    residuals = fit_residuals(readings(5000, 0), readings(500, 0.6))
    assert np.abs((terms_of(readings(500, 0.6)) @ residuals).mean(axis=0)).max() > 4
    assert (terms_of(readings(500, 0)) @ residuals).std(axis=0) == pytest.approx(1, abs=0.15)
    assert not fit_residuals(rng.normal(size=(5000, 3)), rng.normal(1, 1, (500, 3))).size
