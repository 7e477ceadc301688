import numpy as np
import pytest
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight

from rulfront.survival import residual_life
from rulfront.survival.lifetimes import Lives, censoring_survival, kaplan_meier


def test_weighted_counts_match_statsmodels_along_either_axis():
    rng = np.random.default_rng(0)
    ends = rng.integers(1, 15, 200)
    failed = rng.random(200) < 0.6
    weights = rng.uniform(0.2, 3, (2, 200))
    times = np.unique(ends[failed])
    events = weights @ (failed[:, None] & (ends[:, None] == times))
    at_risk = weights @ (ends[:, None] >= times)
    expected = np.array([SurvfuncRight(ends, failed, freq_weights=row).surv_prob for row in weights])
    assert kaplan_meier(events, at_risk, axis=1) == pytest.approx(expected)
    assert kaplan_meier(events.T, at_risk.T) == pytest.approx(expected.T)


def test_censoring_survival_is_the_left_limit_of_the_reverse_curve_with_failures_first_at_ties():
    rng = np.random.default_rng(1)
    ends = rng.integers(1, 15, 200).astype(float)
    failed = rng.random(200) < 0.6
    oracle = SurvfuncRight(ends - 0.5 * failed, ~failed)
    assert censoring_survival(ends, failed, oracle.surv_times) == pytest.approx([1, *oracle.surv_prob[:-1]])


def test_residual_life_of_whole_lives_is_the_mean_label_with_each_life_weighing_the_same():
    ends = np.random.default_rng(2).integers(20, 200, 40).astype(float)
    ages = np.linspace(0, ends.max(), 30)
    expected = [np.average(np.minimum(ends - age, 50), weights=(ends >= age) / ends) for age in ages]
    lives = Lives(np.zeros(40), ends, np.ones(40, bool))
    assert residual_life.by_kaplan_meier(lives, ages, 50) == pytest.approx(expected)


def test_residual_life_recovers_a_weibull_law_from_censored_lives():
    law = stats.weibull_min(3, scale=200)
    true = law.rvs(5000, random_state=3)
    lives = Lives(np.zeros(5000), np.minimum(true, 190), true <= 190)
    ages = np.array([150.0, 0, 220, 150])
    expected = [law.expect(lambda t, age=age: min(t - age, 80), lb=age, conditional=True) for age in ages]
    assert residual_life.by_weibull(lives, ages, 80) == pytest.approx(expected, rel=0.05)
