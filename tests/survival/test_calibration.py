from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

from rulfront.survival.age_law import AgeLaw
from rulfront.survival.brier import HORIZONS, brier_score, ipc_weights
from rulfront.survival.calibration import Calibration, Evidence, Pool, shaped, sources_of
from rulfront.survival.completion import time_to_averted_failure
from rulfront.survival.curves import Curve
from rulfront.survival.history import History
from rulfront.survival.horizons import horizons_for, interval_of, subdivided
from rulfront.survival.life_table import LifeTable
from rulfront.survival.lifetimes import Lives
from rulfront.survival.outcomes import Outcomes
from rulfront.survival.parametric import Weibull
from rulfront.survival.pooling import Tally

CAP = 125.0
COARSE = horizons_for(1, CAP)
FINE = subdivided(COARSE)


def outcomes(predicted, remaining, failed, unit, history=History.FROM_NEW):
    return Outcomes(predicted, remaining, failed, np.ones(len(unit)), unit, np.full(len(unit), history))


def wearing(rng, units, error=1.0):
    """Whole lives, with an error that is partly the unit's own and shrinks as failure nears."""
    lives = np.round(rng.lognormal(5.3, 0.2, units)).astype(int)
    unit = np.repeat(np.arange(units), lives)
    true = np.concatenate([np.arange(life)[::-1] for life in lives]).astype(float)
    errors = (rng.normal(size=units)[unit] + 0.5 * rng.normal(size=len(unit))) * (1.5 + 0.1 * true)
    return outcomes(np.clip(true + error * errors, 0, CAP), true, np.ones(len(unit), bool), unit)


def rare(rng, units):
    """One step a unit, watched for a random time. The prediction gives its hazard, but is far too gloomy."""
    hazard = rng.lognormal(np.log(2e-4), 1.3, units)
    true, watched = rng.exponential(1 / hazard), rng.uniform(0, 170, units)
    return outcomes(CAP / (1 + 1e4 * hazard), np.minimum(true, watched), true <= watched, np.arange(units)), hazard


def by_tables(whole, *recent):
    return Calibration.by_tables(whole, list(recent), FINE, 1)


def curves_of(calibration, predicted, history=History.FROM_NEW):
    unknown = np.full(len(predicted), np.nan)
    return calibration.curves(Evidence(predicted, np.broadcast_to(history, len(predicted)), unknown, np.empty(0)))


def interval(calibration, predicted, level=0.9, history=History.FROM_NEW):
    return calibration.interval(curves_of(calibration, predicted, history), history, np.zeros(len(predicted)), level)


@pytest.mark.parametrize(("step", "cap"), [(1, 125), (1 / 24, 30), (10, 70), (0, 5), (1e-6, 1e3), (400, 20)])
def test_horizons_run_from_one_reading_to_the_cap(step, cap):
    coarse = horizons_for(step, cap)
    fine = subdivided(coarse)
    assert (coarse[0], coarse[-1], fine[0], fine[-1]) == (0, cap, 0, cap) and len(coarse) < 22
    assert (np.diff(fine) > 0).all() and np.isclose(coarse[:, None], fine).any(axis=1).all()
    if cap / 2048 <= step <= cap:
        assert np.isclose(fine, step).any() and fine[
            interval_of(np.array([step * (1 + 1e-9)]), fine) + 1
        ] == pytest.approx(step)


def test_one_group_gives_the_kaplan_meier_curve():
    rng = np.random.default_rng(0)
    ends, failed = rng.integers(1, 150, 400).astype(float), rng.random(400) < 0.4
    table = LifeTable.fit(outcomes(np.full(400, 60.0), ends, failed, np.arange(400)), np.arange(CAP + 1))
    expected = stats.ecdf(stats.CensoredData.right_censored(ends, ~failed)).sf.evaluate(np.arange(126))
    assert table.survival[0] == pytest.approx(expected)


@pytest.mark.parametrize(("units", "level"), [(20, 0.9), (100, 0.9), (100, 0.7)])
def test_intervals_hold_their_level_at_each_stage_and_narrow_toward_failure(units, level):
    rng, covered = np.random.default_rng(0), []
    for _ in range(8):
        new = wearing(rng, 100)
        calibration = by_tables(seen := wearing(rng, units))
        calibration = calibration.with_tested_ranges(curves_of(calibration, seen.predicted), seen)
        low, high = interval(calibration, new.predicted, level)
        label, stage = np.minimum(new.remaining, CAP), np.digitize(new.predicted, [25, 60, 100])
        covered.append([((low <= label) & (label <= high))[stage == i].mean() for i in range(3)])
        assert (high - low)[stage == 0].mean() < 0.6 * (high - low)[stage == 2].mean()
    assert np.mean(covered, axis=0) == pytest.approx([level + 0.005] * 3, abs=0.045)


def test_failure_chances_come_true_at_their_rate():
    rng = np.random.default_rng(1)
    new = wearing(rng, 2000)
    chance = 1 - curves_of(by_tables(wearing(rng, 500)), new.predicted).survival(30)
    for low in (0.05, 0.35, 0.65):
        rows = (low < chance) & (chance <= low + 0.3)
        assert np.mean(new.remaining[rows] <= 30) == pytest.approx(chance[rows].mean(), abs=0.04)


def test_survivors_turn_a_gloomy_prediction_into_the_true_chance():
    rng = np.random.default_rng(2)
    calibration, (new, hazard) = by_tables(rare(rng, 60_000)[0]), rare(rng, 20_000)
    chance, true = 1 - curves_of(calibration, new.predicted).survival(60), -np.expm1(-60 * hazard)
    for rows in (hazard < 2e-4, hazard > 2e-4, hazard > 2e-3):
        assert chance[rows].mean() == pytest.approx(true[rows].mean(), rel=0.2)
    assert calibration.usual_chance(60) == pytest.approx(true.mean(), rel=0.1)
    assert stats.spearmanr(chance[chance > 0], hazard[chance > 0]).statistic > 0.9999


def test_short_records_get_their_own_wider_intervals():
    rng = np.random.default_rng(3)
    rough = replace(rough := wearing(rng, 60, error=3), history=rough.history * 0 + History.LATE_BRIEF)
    histories = np.array([History.FROM_NEW, History.LATE_BRIEF])
    low, high = interval(by_tables(wearing(rng, 60), rough), np.full(2, 30.0), history=histories)
    assert (high - low)[1] > 2 * (high - low)[0]


def test_nothing_is_promised_past_the_follow_up():
    seen = outcomes(np.full(200, CAP), np.linspace(1, 40, 200), np.arange(200) == 50, np.arange(200))
    assert interval(by_tables(seen), np.array([CAP]))[0] <= 40


def test_a_range_is_wider_past_the_oldest_age_on_record():
    calibration = replace(by_tables(wearing(np.random.default_rng(0), 60)), oldest=200)
    low, high = calibration.interval(curves_of(calibration, np.full(2, 50.0)), np.zeros(2), np.array([150, 250]), 0.9)
    assert low[1] < low[0] and high[1] > high[0]


@pytest.mark.parametrize("error", [0.8, 1.2])
def test_ranges_that_stray_from_their_level_on_held_out_units_are_brought_back(error):
    rng = np.random.default_rng(5)
    calibration, tested, new = by_tables(wearing(rng, 300)), wearing(rng, 300, error), wearing(rng, 600, error)
    mended = calibration.with_tested_ranges(curves_of(calibration, tested.predicted), tested)
    middling = new.take((new.predicted > 25) & (new.predicted < 90))
    before, after = (
        np.mean((low <= middling.remaining) & (np.minimum(middling.remaining, CAP) <= high))
        for low, high in (interval(one, middling.predicted) for one in (calibration, mended))
    )
    assert abs(after - 0.9) < 0.025 < abs(before - 0.9)


def test_nineteen_failures_are_the_fewest_for_ninety_percent():
    rng = np.random.default_rng(0)
    assert [by_tables(wearing(rng, n)).supports(0.9) for n in (18, 19)] == [False, True]


def pooled(rng, units, stated_of):
    """Fresh units' constant hazards and pooled chances, from a predictor that states `stated_of` each hazard."""
    law = AgeLaw(Weibull(np.log(2000), 1), Weibull(np.log(2000), 1))

    def drawn(count):
        hazard = np.where(rng.uniform(size=count) < 0.05, 0.0062, 0.0002)
        own = np.array(shaped(stated_of(hazard)[:, None] * np.diff(COARSE)))
        evidence = Evidence(np.full(count, CAP), np.zeros(count), np.full(count, np.nan), own)
        flat = Curve.from_hazards(FINE, law.hazards(evidence.age, FINE))
        return hazard, sources_of(evidence, flat, law, COARSE)

    hazard, sources = drawn(units)
    lives = np.ceil(rng.exponential(1 / hazard))
    seen = outcomes(0 * lives, np.minimum(lives, 200), lives <= 200, np.arange(units))
    weights = Tally.of(seen, seen.asset, units, sources, FINE, COARSE).fit()
    hazard, sources = drawn(4000)
    return hazard, 1 - Pool(law, COARSE, weights.values).curves(sources, FINE).survival(60)


def test_the_pool_mends_a_predictor_that_ranks_well_and_overstates_tenfold():
    hazard, chance = pooled(np.random.default_rng(0), 20_000, lambda hazard: 10 * hazard)
    for rows in (hazard > 0.001, hazard < 0.001):
        assert chance[rows].mean() == pytest.approx(-np.expm1(-60 * hazard[rows].mean()), rel=0.25)


def test_the_pool_lets_no_noise_stand_out():
    rng = np.random.default_rng(1)
    for _ in range(10):
        _, chance = pooled(rng, 400, lambda hazard: rng.lognormal(-7, 2, len(hazard)))
        assert np.quantile(chance, 0.99) < 3 * -np.expm1(-60 / 2000)


def test_the_pools_weights_are_those_of_greatest_likelihood():
    rng, horizons = np.random.default_rng(2), np.array([0.0, 1])
    sources = np.stack([np.full(3000, 0.1), rng.exponential(0.3, 3000)])
    fails = rng.uniform(size=3000) < -np.expm1(-np.array([0.2, 0.3]) @ sources)
    seen = outcomes(np.zeros(3000), np.where(fails, 1.0, 2), fails, np.arange(3000))
    found = Tally.of(seen, seen.asset, 3000, sources[:, :, None], horizons, horizons).fit().values[0]
    best = optimize.minimize(
        lambda weights: -stats.bernoulli.logpmf(fails, -np.expm1(-weights @ sources)).sum(),
        [1, 1],
        bounds=[(1e-3, 5)] * 2,
    )
    assert found == pytest.approx(best.x, rel=0.05)


def test_the_law_of_age_follows_a_clear_shape_and_drops_a_doubtful_one():
    def shape(lives):
        return 1 / AgeLaw.fit(Lives(0 * lives, lives, lives > 0), lives > 0).law.spread

    rng = np.random.default_rng(3)
    lives = 100 * rng.weibull(0.6, 200)
    assert shape(lives) == pytest.approx(stats.weibull_min.fit(lives, floc=0)[0], rel=0.01)
    samples = rng.exponential(100, (60, 20))
    by_likelihood = [stats.weibull_min.fit(lives, floc=0)[0] for lives in samples]
    assert np.std(np.log(list(map(shape, samples)))) < 0.7 * np.std(np.log(by_likelihood))


@pytest.mark.parametrize("for_wear", [True, False])
def test_lives_are_completed_only_where_the_worn_were_pulled(for_wear):
    rng = np.random.default_rng(4)
    whole = wearing(rng, 300)
    cut_at = np.where(
        np.arange(300) % 5 == 0,
        0,
        rng.integers(10, 15, 300) if for_wear else (np.bincount(whole.asset) - rng.geometric(0.008, 300)).clip(0),
    )
    cut_at = np.minimum(cut_at, np.bincount(whole.asset) - 1)
    kept = whole.take(whole.remaining >= cut_at[whole.asset])
    seen = replace(kept, remaining=kept.remaining - cut_at[kept.asset], failed=cut_at[kept.asset] == 0)
    times = time_to_averted_failure(seen, seen.predicted[~seen.failed & (seen.remaining == 0)], COARSE)
    if for_wear:
        assert np.isfinite(times).mean() > 0.9 and np.nanmean(times[np.isfinite(times)]) == pytest.approx(12, abs=2.5)
    else:
        assert np.isnan(times).all()


def test_censoring_weights_recover_the_brier_score_of_the_full_outcomes():
    rng = np.random.default_rng(4)
    true, watched = rng.exponential(300, 200_000), rng.uniform(0, 150, 200_000)
    ends = np.minimum(true, watched)
    weights = ipc_weights(0 * true, ends, true <= watched, Lives(0 * true, ends, true <= watched), 90)
    squares = (0.1 - (true <= 90)) ** 2
    assert np.average(squares, weights=weights) == pytest.approx(squares.mean(), rel=0.01)
    assert squares[weights > 0].mean() > 1.3 * squares.mean()


def test_the_brier_score_is_that_of_the_law_and_noise_does_worse():
    rng = np.random.default_rng(5)
    seen, hazard = rare(rng, 30_000)
    chances = -np.expm1(-np.outer(HORIZONS, CAP * hazard))

    def score(hazard):
        curves = Curve.from_hazards(FINE, hazard[:, None] * np.diff(FINE))
        return brier_score(curves, seen, 0 * hazard, Lives(0 * hazard, seen.remaining, seen.failed))

    assert score(hazard) == pytest.approx(np.mean(chances * (1 - chances)), rel=0.08)
    assert score(rng.permutation(hazard)) > 1.03 * score(hazard)


def test_the_brier_score_leaves_out_the_last_days_when_only_failures_are_known():
    failed = np.arange(100) < 5
    records = Lives(np.zeros(100), np.where(failed, 140.0, 150), failed)
    elapsed = np.array([100.0, 100, 130, 130])
    weights = ipc_weights(elapsed, np.array([40.0, 50, 10, 20]), np.array([True, False] * 2), records, 45)
    assert weights.tolist() == [1, 1, 0, 0]
