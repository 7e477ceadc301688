from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from support import cut_short

from rulfront import Fleet, InputError, Unit
from rulfront.datasets.simulators import simulate
from rulfront.fleet.splitters import held_out
from rulfront.fleet.weights import validation_weights
from rulfront.survival.lifetimes import Lifetimes, Lives


def test_kaplan_meier_matches_scipy_with_ties():
    rng = np.random.default_rng(0)
    ends, failed = rng.integers(1, 12, 60).astype(float), rng.random(60) < 0.6
    found, expected = (
        Lifetimes.estimate(Lives(0 * ends, ends, failed)),
        stats.ecdf(stats.CensoredData.right_censored(ends, ~failed)).cdf,
    )
    assert [found.mass[found.lives <= t].sum() for t in range(12)] == pytest.approx(expected.evaluate(np.arange(12)))
    assert found.mass.sum() == pytest.approx(1)


def test_weighted_validation_recovers_the_score_on_full_lives():
    """Errors peak in mid-life, as real ones do. Both naive scores miss, and on opposite sides."""
    lives = np.round(np.random.default_rng(0).lognormal(5.45, 0.25, 1500))
    whole = Fleet(
        [Unit(str(i), np.arange(1, n + 1), np.zeros((int(n), 1)), life=n) for i, n in enumerate(lives)], ["x"]
    )
    short = cut_short(whole, 60, 260)

    def score(fleet, weights):
        left = np.repeat(lives, fleet.lengths) - fleet.stacked("age")
        return np.sqrt(np.average(np.where(left >= 125, 3, left / 6) ** 2, weights=weights))

    truth, weights = score(whole, validation_weights(whole, 125)), validation_weights(short, 125)
    assert short.failed.mean() < 0.25
    assert score(short, weights) == pytest.approx(truth, rel=0.04)
    assert score(short, weights > 0) < 0.92 * truth
    assert score(short, np.repeat(short.failed, short.lengths)) > 1.08 * truth


def test_folds_partition_spread_failures_and_keep_assets_together():
    fleet = cut_short(simulate(60), 100, 240)
    fleet = fleet.with_units([replace(unit, asset=str(i // 2)) for i, unit in enumerate(fleet.units)])
    folds = np.array([held_out(fleet, seed) for seed in range(1, 11)])
    assert (folds[:5].sum(axis=0) == 1).all() and (folds[5:].sum(axis=0) == 1).all()
    assert (folds[:, ::2] == folds[:, 1::2]).all() and (folds[:5] != folds[5:]).any()
    assert np.ptp(folds @ fleet.failed.astype(int)) <= 1


def test_few_failures_give_fewer_folds_or_a_refusal():
    whole = simulate(9)

    def failing(count):
        return whole.with_units([unit if i < count else unit.until(50) for i, unit in enumerate(whole.units)])

    assert (sum(held_out(failing(3), seed) for seed in (1, 2, 3)) == 1).all()
    with pytest.raises(InputError, match="at least 3"):
        held_out(failing(2), 1)
