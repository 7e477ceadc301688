"""The formulas of `life` against oracles, and its promises by simulation."""

import numpy as np
import pandas as pd
import pytest
import scipy
from statsmodels.duration.survfunc import SurvfuncRight

import rulfront
from rulfront.policy.costs import Costs
from rulfront.reliability.fitting import p_of_no_difference
from rulfront.reliability.laws import Parametric, maximum_likelihood
from rulfront.reliability.renewals import renewals
from rulfront.reliability.replacement import LifeCurve, best_age
from rulfront.survival.life_data import LifeData, turnbull
from rulfront.survival.parametric import LogLogistic, LogNormal, Weibull
from rulfront.survival.recurrences import Recurrences, laplace_trend, mean_cumulative


def known(shape, scale):
    return Parametric(Weibull, np.full(2, np.log(scale)), np.full(2, 1 / shape))


def censored(life, seen, entry=None):
    end = np.minimum(life, seen)
    return LifeData(0 * end if entry is None else entry, end, end, life <= seen, np.ones(len(end)))


def as_rows(data):
    return pd.DataFrame({"age": data.end, "failed": data.failed})


@pytest.mark.parametrize(("family", "name"), [(Weibull, "weibull_min"), (LogNormal, "lognorm"), (LogLogistic, "fisk")])
def test_fits_to_inspections_agree_with_scipy(family, name):
    rng = np.random.default_rng(0)
    life, seen = 50 * rng.weibull(2, 200), rng.uniform(20, 80, 200)
    failed, is_exact = life <= seen, np.arange(200) % 2 == 0
    survived = np.where(failed, np.where(is_exact, life, life // 10 * 10), seen)
    end = np.where(failed & ~is_exact, survived + 10, survived)
    law = maximum_likelihood(family, LifeData(0 * end, survived, end, failed, np.ones(200)).merged())
    data = scipy.stats.CensoredData.interval_censored(survived, np.where(failed, end, np.inf))
    shape, _, scale = getattr(scipy.stats, name).fit(data, 1.0, floc=0, scale=50)
    spread = shape if family is LogNormal else 1 / shape
    assert (np.exp(law.centre[0]), law.spread[0]) == pytest.approx((scale, spread), rel=1e-3)


def test_late_entry():
    rng = np.random.default_rng(1)
    life, entry = 50 * rng.weibull(3, 6000), rng.uniform(0, 60, 6000).round()
    data = censored(life, entry + 10, entry).take(life > entry)
    law = maximum_likelihood(Weibull, data)
    assert (np.exp(law.centre[0]), 1 / law.spread[0]) == pytest.approx((50, 3), rel=0.06)
    oracle = SurvfuncRight(data.end, data.failed, entry=data.entry)
    assert turnbull(data)[1] == pytest.approx(oracle.surv_prob, abs=2e-3)


def test_turnbull_on_one_inspection_each_is_isotonic_regression():
    rng = np.random.default_rng(2)
    seen = np.sort(rng.integers(1, 9, 400) * 10.0)
    failed = 50 * rng.weibull(2, 400) <= seen
    ages, survival = turnbull(LifeData(0 * seen, np.where(failed, 0, seen), seen, failed, np.ones(400)))
    shares = pd.Series(failed).groupby(seen).agg(["mean", "size"])
    oracle = pd.Series(scipy.optimize.isotonic_regression(shares["mean"], weights=shares["size"]).x, shares.index)
    assert 1 - survival == pytest.approx(oracle[ages].to_numpy(), abs=2e-3)


@pytest.mark.parametrize(("shape", "period", "replace_at"), [(3, 30, np.inf), (0.6, 200, np.inf), (3, 40, 24)])
def test_renewals_against_simulation(shape, period, replace_at):
    rng, ages, counts = np.random.default_rng(3), np.array([0, 20, 60.0]), np.array([5, 3, 2])
    age = np.repeat(ages, counts)
    first = 50 * ((age / 50) ** shape + rng.exponential(size=(4000, 10))) ** (1 / shape)
    later = np.minimum(50 * rng.weibull(shape, (4000, 10, 60)), replace_at)
    times = np.cumsum(np.dstack([(np.minimum(first, replace_at) - age).clip(min=0), later]), axis=2)
    simulated = np.array([(times // period == number).sum(axis=(1, 2)) for number in range(2)])
    mean, variance = renewals(known(shape, 50), ages, counts, period, 2, replace_at)
    assert mean[0] == pytest.approx(simulated.mean(axis=1), rel=0.04)
    assert variance[0] == pytest.approx(simulated.var(axis=1), rel=0.1, abs=1)


def test_the_replacement_age_against_quadrature():
    law = scipy.stats.weibull_min(2.5, scale=100)

    def cost(age):
        return (10 * law.cdf(age) + law.sf(age)) / scipy.integrate.quad(law.sf, 0, age)[0]

    best = scipy.optimize.minimize_scalar(cost, bounds=(1, 300))
    policy = best_age(LifeCurve.of(known(2.5, 100), 130), Costs(10, 1))
    assert (policy.age, policy.saving[0]) == pytest.approx((best.x, 1 - best.fun * law.mean() / 10), rel=5e-3)


def machines(rng, shape, count=30):
    end = rng.uniform(300, 900, count)
    repairs = rng.poisson(rng.gamma(2, 0.5, count) * (end / 250) ** shape)
    machine = np.repeat(np.arange(count), repairs)
    age = end[machine] * rng.uniform(size=len(machine)) ** (1 / shape)
    return Recurrences(0 * end, end, end > 0, end > 0, machine, age)


def test_the_trend_test_and_the_error_of_the_mean_cumulative_function():
    rng = np.random.default_rng(4)
    steady = [machines(rng, 1) for _ in range(400)]
    assert np.mean([laplace_trend(history)[1] < 0.05 for history in steady]) < 0.06
    assert np.mean([laplace_trend(machines(rng, 1.8))[0] > 2 for _ in range(50)]) > 0.9
    mean, error = np.array([mean_cumulative(history, np.array([500.0])) for history in steady])[:, :, 0].T
    assert mean.mean() == pytest.approx(2, rel=0.03) and error.mean() == pytest.approx(mean.std(), rel=0.12)


def test_a_forecast_of_repairs_follows_their_trend():
    history = machines(np.random.default_rng(5), 2, 300)
    repairs = pd.DataFrame({"machine": history.machine, "days": history.age, "event": "repair"})
    ends = pd.DataFrame({"machine": np.arange(300), "days": history.end, "event": "end"})
    (group,) = rulfront.life(pd.concat([repairs, ends]))["groups"]
    truth = (((history.end + 365) / 250) ** 2 - (history.end / 250) ** 2).sum()
    assert group["repairs"]["trend"] == "rising" and group["expected_failures"][0] == pytest.approx(truth, rel=0.15)


def test_it_says_when_another_law_fits_better_or_none_does():
    rng, seen = np.random.default_rng(6), np.full(1500, 150.0)
    bathtub = np.minimum(100 * rng.weibull(6, 1500), 2000 * rng.weibull(0.4, 1500))
    lives = {"Weibull": 80 * rng.weibull(2, 1500), "log-normal": rng.lognormal(4, 0.8, 1500), "none": bathtub}
    found = {
        law: rulfront.life(as_rows(censored(life, seen)), failure_cost=10, replacement_cost=1)["groups"][0]
        for law, life in lives.items()
    }
    assert [group["law"] for group in found.values()] == list(lives)
    # The Weibull of all those lives has a shape near 1, and would find no age.
    assert 55 < found["none"]["replace_at"] < 90


def test_a_mode_that_wears_out_is_not_hidden_by_one_that_does_not():
    rng = np.random.default_rng(3)
    bearing, seal, seen = 9 * rng.weibull(3.5, 160), 30 * rng.weibull(1.1, 160), rng.uniform(1, 9, 160)
    age = np.minimum.reduce([bearing, seal, seen])
    rows = pd.DataFrame({"years": age, "cause": np.select([age == bearing, age == seal], ["bearing", "seal"], "")})
    (group,) = rulfront.life(rows, failure_cost=10, replacement_cost=1)["groups"]
    assert group["law"] == "modes" and 3 < group["replace_at"] < 7 and group["mean_life"][0] < 10


@pytest.mark.slow
@pytest.mark.parametrize(("units", "scale"), [(150, 32), (1000, 10.5)], ids=["6 failures", "300 failures"])
def test_intervals_cover(units, scale):
    rng, held = np.random.default_rng(7), []
    while len(held) < 200:
        life, seen = scale * rng.weibull(2, units), rng.uniform(2, 10, units)
        if (life <= seen).sum() < 2:
            continue
        (group,) = rulfront.life(as_rows(censored(life, seen)), time_unit="years")["groups"]
        left = (life - seen)[life > seen]
        failures = (left <= 1).sum() + (left + scale * rng.weibull(2, len(left)) <= 1).sum()
        pairs = (group["weibull"]["shape"], 2), (group["expected_failures"], failures)
        held.append([low <= truth <= high for (_, low, high), truth in pairs])
    assert all(0.85 <= share <= 0.97 for share in np.mean(held, axis=0))


@pytest.mark.slow
def test_no_difference_and_no_saving_are_seldom_claimed():
    rng = np.random.default_rng(8)

    def lives(scale, shape=2, units=25):
        return censored(scale * rng.weibull(shape, units), rng.uniform(2, 10, units))

    def differ(*groups):
        whole = LifeData(*(np.concatenate(parts) for parts in zip(*(vars(g).values() for g in groups), strict=True)))
        return (p_of_no_difference(whole, groups) or 1) < 0.05

    assert np.mean([differ(lives(12), lives(12), lives(12)) for _ in range(200)]) <= 0.07
    assert np.mean([differ(lives(12), lives(5)) for _ in range(40)]) >= 0.8
    costs = {"failure_cost": 10, "replacement_cost": 1}
    ages = [rulfront.life(as_rows(lives(10, 1, 60)), **costs)["groups"][0]["replace_at"] for _ in range(100)]
    assert np.mean([age is not None for age in ages]) <= 0.08
