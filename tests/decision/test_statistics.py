import numpy as np
import pytest

from rulfront.decision import policy
from rulfront.decision.calibration import Calibration
from rulfront.decision.policy import Lives, Money, Outcomes
from rulfront.scoring.scores import Predictions

MONEY = Money(10, 1, 5)


def tracks(rng, units):
    """Predictions whose error is partly the unit's own, and shrinks as failure nears."""
    lives = np.round(rng.lognormal(5.3, 0.2, units)).astype(int)
    unit = np.repeat(np.arange(units), lives)
    true = np.concatenate([np.arange(life)[::-1] for life in lives]).astype(float)
    error = (rng.normal(size=units)[unit] + 0.5 * rng.normal(size=len(unit))) * (1.5 + 0.1 * true)
    return Predictions(
        0 * unit, unit, lives[unit] - true, true, np.clip(true + error, 0, 125), 1 / lives[unit]
    ), lives.astype(float)


def calibrated(track, units):
    return Calibration.fit(track.predicted, track.true, track.weight, 125, units)


@pytest.mark.parametrize(("units", "level"), [(20, 0.9), (100, 0.9), (100, 0.7)])
def test_intervals_hold_their_level_at_each_stage_and_narrow_toward_failure(units, level):
    rng, covered = np.random.default_rng(0), []
    for _ in range(25):
        new = tracks(rng, 100)[0]
        low, high = calibrated(tracks(rng, units)[0], units).interval(new.predicted, level)
        inside, stage = (
            (low <= np.minimum(new.true, 125)) & (np.minimum(new.true, 125) <= high),
            np.digitize(new.predicted, [25, 60, 100]),
        )
        covered.append([np.average(inside, weights=new.weight * (stage == i)) for i in range(3)])
        assert (high - low)[stage == 0].mean() < 0.6 * (high - low)[stage == 2].mean()
    assert np.mean(covered, axis=0) == pytest.approx([level + 0.01] * 3, abs=0.035)


def test_failure_chances_come_true_at_their_rate():
    rng = np.random.default_rng(1)
    new = tracks(rng, 2000)[0]
    chance = calibrated(tracks(rng, 500)[0], 500).failure_chance(new.predicted, 30)
    for low in (0.05, 0.35, 0.65):
        rows = (low < chance) & (chance <= low + 0.3)
        assert np.mean(new.true[rows] <= 30) == pytest.approx(chance[rows].mean(), abs=0.05)


def test_nine_failures_are_the_fewest_for_ninety_percent():
    track = tracks(np.random.default_rng(0), 9)[0]
    assert calibrated(track, 9).supports(0.9) and not calibrated(track, 8).supports(0.9)


def test_outcomes_match_a_step_by_step_replay():
    track = tracks(np.random.default_rng(2), 8)[0]
    found = Outcomes.of(track, range(8), 125, 5)
    for unit in range(8):
        for position in (0, 8, 14, 30, 250):
            rows = zip(track.predicted[track.unit == unit], track.true[track.unit == unit], strict=True)
            left = next((true for predicted, true in rows if predicted <= found.thresholds[position]), 0)
            assert (found.fails[unit, position], found.waste[unit, position]) == (left <= 5, max(left - 5, 0))
    assert (found.fails == (found.thresholds < found.critical[:, None])).all()


def test_smoothing_keeps_the_rule_off_the_cliff():
    rng = np.random.default_rng(3)
    track, lives = tracks(rng, 3000)
    truth = Outcomes.of(track, range(3000), 125, 5)
    rates, smooth, plain = MONEY.rate(truth.fails.mean(0), lives.mean() - truth.waste.mean(0)), [], []
    for _ in range(40):
        own = Outcomes.of(tracks(rng, 30)[0], range(30), 125, 5)
        smooth.append(rates[own.best(np.ones(30), lives.mean(), MONEY)[1]])
        plain.append(rates[MONEY.rate(own.fails.mean(0), lives.mean() - own.waste.mean(0)).argmin()])
    assert np.mean(smooth) < 1.05 * rates.min() < 0.9 * np.mean(plain)


def fleet(ends, failed):
    tracked = np.flatnonzero(failed)
    return Lives(ends, failed, tracked, np.arange(len(tracked)) % 5, np.zeros(len(tracked)))


def test_policies_by_hand():
    outcome = np.array([[0, 0, 0, 1], [10, 10, 20, 0]])
    found = policy.compare_policies(outcome, fleet(np.array([100.0, 200, 200, 300]), np.ones(4, bool)), MONEY)
    costs = [row["cost"][0] for row in found["policies"].values()]
    assert costs == pytest.approx([3.25 / 190, 1 / 100, 10 / 200, 1 / 200]) and found["fixed_age"] == pytest.approx(100)
    assert found["policies"]["best fixed age"]["failures"][2] > 0.5


def test_running_units_count_toward_the_costs():
    rng = np.random.default_rng(4)
    lives, stops = rng.lognormal(5.3, 0.3, 1000), rng.uniform(50, 350, 1000)
    costs = [
        [
            row["cost"][0]
            for row in policy.compare_policies(np.zeros((2, f.sum())), fleet(e, f), MONEY)["policies"].values()
        ]
        for e, f in ((lives, np.ones(1000, bool)), (np.minimum(lives, stops), lives <= stops))
    ]
    assert costs[1] == pytest.approx(costs[0], rel=0.04) and lives[lives <= stops].mean() < 0.9 * lives.mean()


def test_a_unit_has_no_say_in_the_rule_that_it_is_judged_by():
    track, lives = tracks(np.random.default_rng(5), 40)
    track.predicted[track.unit == 0] += 25
    outcomes = Outcomes.of(track, range(40), 125, 5)
    assert not outcomes.fails[0, outcomes.best(np.ones(40), lives.mean(), MONEY)[1]]
    assert policy.cross_checked({"only": outcomes}, fleet(lives, np.ones(40, bool)), MONEY)[0, 0] == 1
