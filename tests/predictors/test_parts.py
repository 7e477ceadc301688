from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import minimize_scalar

from rulfront import Fleet, Unit
from rulfront.datasets.simulators import simulate
from rulfront.features import history
from rulfront.features.health_index import fit_indices, project
from rulfront.features.normaliser import Normaliser
from rulfront.features.scan import Scan
from rulfront.metrics import nasa_cost
from rulfront.predictors.neural.augment import split_trend
from rulfront.predictors.neural.backbones import WINDOW
from rulfront.predictors.neural.decision_rule import decided
from rulfront.predictors.neural.encoder import Inputs
from rulfront.predictors.neural.network import Network, decide


def scan_of(*ages):
    return Scan(Fleet([Unit(str(i), age, np.zeros((len(age), 1))) for i, age in enumerate(ages)], ["x"]))


def test_history_matches_pandas_averages_across_gaps():
    rng = np.random.default_rng(0)
    series = pd.Series(rng.normal(size=120)).mask(rng.random(120) < 0.3 * (np.arange(120) > 0))
    rows = series.dropna().index.to_numpy()
    means = [series.ewm(span=span).mean() for span in history.SPANS]
    means += [series.where(series.index < first).expanding().mean() for first in history.FIRSTS]
    found = history.history_features(
        scan_of(rows + 1.0), series.dropna().to_numpy(np.float32)[:, None], 1.0, np.arange(len(rows))
    )
    np.testing.assert_allclose(found, (history.CONTRASTS @ np.array(means)).T[rows], atol=1e-5)


def test_filling_uses_only_the_units_own_past():
    values = np.array([[1], [np.nan], [3], [np.nan], [5], [np.nan]])
    np.testing.assert_equal(scan_of(range(3), range(3)).filled("x", values).ravel(), [1, 1, 3, np.nan, 5, 5])
    np.testing.assert_equal(scan_of(range(6)).filled("x", values, 2).ravel(), [1, 1, 3, 2, 5, 4])


def test_sensors_are_standard_within_each_condition_and_constants_are_zero():
    fleet = simulate(10)
    for unit in fleet.units:
        unit.readings[:, 0] = 518.67
    normaliser = Normaliser.fit(fleet)
    steps = normaliser.apply(Scan(fleet))
    assert set(steps.condition) == {0, 1, 2} and not steps.z[:, 0].any()
    assert not normaliser.strange(*normaliser.locate(Scan(fleet))).any()
    for z in (steps.z[steps.condition == c, 1:] for c in range(3)):
        np.testing.assert_allclose([z.mean(axis=0), z.std(axis=0) - 1], 0, atol=1e-3)


def test_sensors_give_the_condition_where_settings_are_missing():
    fleet = simulate(10)
    normaliser = Normaliser.fit(fleet)
    blind = fleet.with_units([replace(unit, settings=np.nan * unit.settings) for unit in fleet.units])
    assert (normaliser.apply(Scan(blind)).condition == normaliser.apply(Scan(fleet)).condition).all()


def test_continuous_settings_are_removed_and_the_index_finds_the_wear():
    rng, age = np.random.default_rng(0), np.arange(200.0)
    loads = rng.uniform(-1, 1, (10, 200, 1))
    units = [
        Unit(str(i), age, 50 * x**2 + 20 * x + np.outer(age / 50, [1, -1, 0]) + rng.normal(0, 0.5, (200, 3)), x)
        for i, x in enumerate(loads)
    ]
    fleet = Fleet(units, ["a", "b", "c"], ["load"])
    steps = Normaliser.fit(fleet).apply(Scan(fleet))
    indices = project(steps, fit_indices(steps, fleet.lengths, 1))
    assert indices.shape[1] == 1 and abs(np.corrcoef(indices[:, 0], fleet.stacked("age"))[0, 1]) > 0.94


def test_the_trend_of_a_parabola_is_itself_and_units_do_not_mix():
    age = np.r_[np.arange(90.0), np.arange(50.0), 0]
    values = np.r_[(age[:90] / 40) ** 2, -age[90:] / 9 + 7].astype(np.float32)[:, None]
    np.testing.assert_allclose(split_trend(values, age, np.array([90, 50, 1]))[1], 0, atol=1e-4)


def test_short_histories_repeat_their_first_row():
    inputs = Inputs(np.arange(6.0)[:, None], np.array([0, 0, 0, 0, 4, 4]), 3)
    assert inputs[np.array([3, 4, 5])].squeeze().tolist() == [[1, 2, 3], [4, 4, 4], [4, 4, 5]]


def test_window_is_the_books_network():
    torch.manual_seed(0)
    network, windows = Network(WINDOW, 17, False).eval(), torch.randn(4, 30, 17)
    trunk = network.trunk
    torch.nn.init.normal_(trunk.attention.in_proj_bias)
    torch.nn.init.normal_(trunk.attention.in_proj_weight, std=0.5)
    states = trunk.lstm(trunk.convolutions(windows.transpose(1, 2)).transpose(1, 2))[0]
    plain = trunk.funnel(trunk.norm(states + trunk.attention(states, states, states)[0])[:, -1])
    torch.testing.assert_close(trunk(windows), plain)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(3.50e6, rel=0.005)


@pytest.mark.parametrize("weight", [0, 0.5, 0.9, 0.99, 1])
def test_the_decision_rule_minimises_the_expected_cost(weight):
    points = np.linspace(0, 125, 26)
    logits = torch.tensor(-0.5 * ((points - np.array([[30], [70], [120]])) / 15) ** 2, dtype=torch.float32).clamp(
        min=-7
    )

    def cost(predicted, chances):
        error = predicted - points
        clamped = error.clip(-50, 50)
        nasa = nasa_cost(clamped) + (nasa_cost(clamped) + 1) * np.where(error > 0, 1 / 10, -1 / 13) * (error - clamped)
        return chances @ ((1 - weight) * error**2 + weight * nasa)

    np.testing.assert_allclose(decide(logits, weight), decided(logits.numpy(), weight), atol=1e-3)
    for chances, found in zip(logits.softmax(1).numpy(), decided(logits.numpy(), weight), strict=True):
        assert found.item() == pytest.approx(minimize_scalar(cost, bounds=(0, 125), args=(chances,)).x, abs=0.3)
