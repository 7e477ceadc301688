import numpy as np
import pytest
from scipy import stats

from rulfront.survival.brier import HORIZONS, Brier, ipc_weights
from rulfront.survival.calibration import Calibration, CalibrationTable, Outcomes, interval
from rulfront.survival.history import History
from rulfront.survival.lifetimes import Lives

CAP = 125.0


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


def test_one_group_gives_the_kaplan_meier_curve():
    rng = np.random.default_rng(0)
    ends, failed = rng.integers(1, 150, 400).astype(float), rng.random(400) < 0.4
    table = CalibrationTable.fit(outcomes(np.full(400, 60.0), ends, failed, np.arange(400)), CAP)
    expected = stats.ecdf(stats.CensoredData.right_censored(ends, ~failed)).sf.evaluate(np.arange(126))
    assert table.survival[0] == pytest.approx(expected)


@pytest.mark.parametrize(("units", "level"), [(20, 0.9), (100, 0.9), (100, 0.7)])
def test_intervals_hold_their_level_at_each_stage_and_narrow_toward_failure(units, level):
    rng, covered = np.random.default_rng(0), []
    for _ in range(20):
        new = wearing(rng, 100)
        low, high = interval(Calibration.fit(wearing(rng, units), [], CAP), new.predicted, new.history, level)
        label, stage = np.minimum(new.remaining, CAP), np.digitize(new.predicted, [25, 60, 100])
        covered.append([((low <= label) & (label <= high))[stage == i].mean() for i in range(3)])
        assert (high - low)[stage == 0].mean() < 0.6 * (high - low)[stage == 2].mean()
    assert np.mean(covered, axis=0) == pytest.approx([level + 0.005] * 3, abs=0.045)


def test_failure_chances_come_true_at_their_rate():
    rng = np.random.default_rng(1)
    new = wearing(rng, 2000)
    chance = Calibration.fit(wearing(rng, 500), [], CAP).failure_chance(new.predicted, new.history, 30)
    for low in (0.05, 0.35, 0.65):
        rows = (low < chance) & (chance <= low + 0.3)
        assert np.mean(new.remaining[rows] <= 30) == pytest.approx(chance[rows].mean(), abs=0.04)


def test_survivors_turn_a_gloomy_prediction_into_the_true_chance():
    rng = np.random.default_rng(2)
    calibration, (new, hazard) = Calibration.fit(rare(rng, 60_000)[0], [], CAP), rare(rng, 20_000)
    chance, true = calibration.failure_chance(new.predicted, new.history, 60), -np.expm1(-60 * hazard)
    for rows in (hazard < 2e-4, hazard > 2e-4, hazard > 2e-3):
        assert chance[rows].mean() == pytest.approx(true[rows].mean(), rel=0.2)
    assert calibration.usual_chance(60) == pytest.approx(true.mean(), rel=0.1)
    assert stats.spearmanr(chance[chance > 0], hazard[chance > 0]).statistic > 0.9999


def test_short_records_get_their_own_wider_intervals():
    rng = np.random.default_rng(3)
    rough = wearing(rng, 60, error=3)
    recent = outcomes(rough.predicted, rough.remaining, rough.failed, rough.asset, History.LATE_BRIEF)
    calibration = Calibration.fit(wearing(rng, 60), [recent], CAP)
    low, high = interval(calibration, np.full(2, 30.0), np.array([History.FROM_NEW, History.LATE_BRIEF]), 0.9)
    assert (high - low)[1] > 2 * (high - low)[0]


def test_nothing_is_promised_past_the_follow_up():
    seen = outcomes(np.full(200, CAP), np.linspace(1, 40, 200), np.arange(200) == 50, np.arange(200))
    assert interval(Calibration.fit(seen, [], CAP), np.array([CAP]), np.zeros(1, int), 0.9)[0] <= 40


def test_nineteen_failures_are_the_fewest_for_ninety_percent():
    rng = np.random.default_rng(0)
    assert [Calibration.fit(wearing(rng, n), [], CAP).supports(0.9) for n in (18, 19)] == [False, True]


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
    brier = Brier(seen, 0 * hazard, Lives(0 * hazard, seen.remaining, seen.failed), CAP)
    blind = outcomes(rng.permutation(seen.predicted), seen.remaining, seen.failed, seen.asset)
    assert brier.shares(seen).sum() == pytest.approx(np.mean(chances * (1 - chances)), rel=0.08)
    assert brier.shares(blind).sum() > 1.03 * brier.shares(seen).sum()


def test_the_brier_score_leaves_out_the_last_days_when_only_failures_are_known():
    failed = np.arange(100) < 5
    records = Lives(np.zeros(100), np.where(failed, 140.0, 150), failed)
    elapsed = np.array([100.0, 100, 130, 130])
    weights = ipc_weights(elapsed, np.array([40.0, 50, 10, 20]), np.array([True, False] * 2), records, 45)
    assert weights.tolist() == [1, 1, 0, 0]
