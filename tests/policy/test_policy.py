import numpy as np
import pytest

from rulfront.policy.comparison import FORESIGHT, MODEL, PLANT, Costing, compare_policies
from rulfront.policy.costs import Costs, PeriodSeen
from rulfront.policy.renewal_reward import mean_service
from rulfront.survival.lifetimes import Lives

CAP, MONEY = 125.0, Costs(10, 1, 5)


def records(rng, units, *, late=False, false_alarms=0.0, blind=False):
    """Lives, and each one's ages and predictions. A `late` one is first seen at a random age, for 90 cycles."""
    lives = np.round(rng.lognormal(5.3, 0.2, 3 * units))
    entries = rng.integers(1, 330, 3 * units) if late else np.ones(3 * units)
    alive = np.flatnonzero(entries < lives)[:units]
    lives, entries = lives[alive], entries[alive].astype(float)
    ends, tracks = np.minimum(lives, entries + 90) if late else lives, []
    for life, entry, end in zip(lives, entries, ends, strict=True):
        age = np.arange(entry, end + 1)
        left = rng.uniform(0, 250) + 0 * age if blind else life - age
        predicted = left + (rng.normal() + 0.5 * rng.normal(size=len(age))) * (1.5 + 0.1 * left)
        tracks.append((age, np.where(rng.random(len(age)) < false_alarms, 0, predicted).clip(0, CAP)))
    return Lives(entries, ends, ends == lives), tracks


def costing_of(lives, age_known=True):
    return Costing.of(lives, np.full(len(lives), age_known), np.arange(len(lives)), np.ones(len(lives)), MONEY)


def pulls_at(tracks, threshold):
    return np.array([min(ages[predicted <= threshold], default=np.inf) + MONEY.lead_time for ages, predicted in tracks])


def compared(lives, tracks, threshold=16, age_known=True):
    return compare_policies(costing_of(lives, age_known), pulls_at(tracks, threshold), np.full(len(lives), np.inf))


def true_cost(lives, tracks, threshold):
    """Whole lives, one at a time."""
    spent = served = 0
    for life, (ages, predicted) in zip(lives.end, tracks, strict=True):
        pull = min(ages[predicted <= threshold], default=np.inf) + MONEY.lead_time
        spent, served = spent + (MONEY.replacement if pull < life else MONEY.failure), served + min(pull, life)
    return spent / served


def fixed_age_cost(lives, age):
    return (1 + 9 * np.mean(lives <= age)) / np.minimum(lives, age).mean()


def estimated_cost(lives, tracks, threshold):
    costing = costing_of(lives)
    assert costing.is_long_run
    return costing.basis.rules(np.arange(len(lives)), pulls_at(tracks, threshold)[:, None]).cost[0]


@pytest.mark.parametrize("threshold", [4, 15, 60])
def test_with_whole_lives_the_long_run_cost_is_the_plain_replay(threshold):
    lives, tracks = records(np.random.default_rng(0), 40)
    assert estimated_cost(lives, tracks, threshold) == pytest.approx(true_cost(lives, tracks, threshold))


@pytest.mark.parametrize(("threshold", "false_alarms"), [(8, 0), (15, 0), (15, 0.01), (60, 0)])
def test_late_entry_gives_the_cost_of_lives_from_new_false_alarms_included(threshold, false_alarms):
    rng = np.random.default_rng(1)
    found = estimated_cost(*records(rng, 5000, late=True, false_alarms=false_alarms), threshold)
    assert found == pytest.approx(true_cost(*records(rng, 3000, false_alarms=false_alarms), threshold), rel=0.08)


def test_a_rule_that_pulls_everyone_on_sight_earns_no_time_in_service():
    lives = records(np.random.default_rng(2), 300, late=True)[0]
    pulls = lives.entry + np.where(np.arange(300) % 60 == 0, 1, 0)
    assert mean_service(lives, pulls[:, None])[0] < 15


def test_the_period_seen_by_hand():
    """A false alarm, a catch, a miss and a survivor."""
    lives = Lives(np.array([0.0, 10, 20, 30]), np.array([100.0, 60, 70, 130]), np.array([False, True, True, False]))
    basis, units = PeriodSeen(lives, MONEY, np.ones(4), None), np.arange(4)
    pulls = np.array([[40.0], [55], [70], [np.inf]])
    assert basis.rules(units, pulls).cost == pytest.approx([12 / (40 + 45 + 50 + 100)])
    costs = basis.policies(units, pulls[:, 0], basis.best_age()).cost
    assert costs == pytest.approx([12 / 235, 20 / 300, 20 / 300, 2 / 298])


def test_what_the_plant_did_is_its_spending_over_its_time_in_service():
    lives, _ = records(np.random.default_rng(3), 200)
    pulls = np.where(np.arange(200) % 4, lives.end - 20, np.inf)
    (cost,) = costing_of(lives).basis.as_done(np.arange(200), pulls).cost
    assert cost == pytest.approx((150 + 50 * MONEY.failure) / np.minimum(pulls, lives.end).sum())


def test_a_rule_that_beats_a_fixed_age_shows_no_saving_on_a_plant_that_did_better():
    lives, tracks = records(np.random.default_rng(4), 200)
    plant_pulls = np.where(np.arange(200) < 2, np.inf, lives.end - 2)
    assert compared(lives, tracks, 40).shows_saving
    policy = compare_policies(costing_of(lives), pulls_at(tracks, 40), plant_pulls)
    assert policy.rival == PLANT and not policy.shows_saving


@pytest.mark.slow
def test_under_late_entry_the_fixed_age_is_near_the_best_and_the_true_saving_is_in_the_interval():
    rng = np.random.default_rng(6)
    truth, inside = records(rng, 2000), []
    best = min(fixed_age_cost(truth[0].end, age) for age in np.arange(80.5, 200))
    for _ in range(6):
        policy = compared(*records(rng, 200, late=True))
        assert policy.shows_saving and policy.costing.is_long_run
        assert fixed_age_cost(truth[0].end, policy.fixed_age) < 1.1 * best
        inside.append(policy.saving.low <= 1 - true_cost(*truth, 16) / best <= policy.saving.high)
    assert sum(inside) >= 5


def test_a_blind_model_shows_no_saving_and_only_known_ages_give_a_fixed_age():
    lives, tracks = records(np.random.default_rng(7), 200, late=True, blind=True)
    with_ages, without = compared(lives, tracks), compared(lives, tracks, age_known=False)
    assert with_ages.fixed_age and not with_ages.shows_saving
    assert (without.shows_saving, without.fixed_age, without.costing.is_long_run) == (False, None, False)


@pytest.mark.slow
def test_no_age_helps_against_failures_that_come_at_random():
    rng, ages = np.random.default_rng(8), []
    for _ in range(4):
        ends = np.ceil(rng.exponential(100, 60)) + 1
        tracks = [(np.arange(1, end + 1), rng.uniform(0, CAP, int(end))) for end in ends]
        ages.append(compared(Lives(np.ones(60), ends, np.ones(60, bool)), tracks, 1).fixed_age)
    assert ages.count(None) >= 3


def test_under_ten_failures_show_no_saving_however_good_the_model():
    policy = compared(*records(np.random.default_rng(9), 9))
    assert not policy.shows_saving and policy.saving.value > 0


@pytest.mark.parametrize("early", [[2, 5, 9, 14, 20], [0]])
def test_early_failures_spoil_no_fixed_age_and_lend_no_saving_to_a_rule_that_reads_only_age(early):
    ends = np.r_[early, np.random.default_rng(10).normal(200, 10, 55).round()]
    tracks = [(np.arange(end + 1), (200 - np.arange(end + 1)).clip(0, CAP)) for end in ends]
    policy = compared(Lives(0 * ends, ends, np.ones(len(ends), bool)), tracks, 35)
    best = min(fixed_age_cost(ends, age) for age in np.arange(100.5, 220))
    assert not policy.shows_saving and fixed_age_cost(ends, policy.fixed_age) < 1.1 * best


def test_dear_failures_do_not_make_luck_look_like_a_fixed_age():
    ages, never = [], np.full(600, np.inf)
    for seed in range(12):
        rng, entry = np.random.default_rng(seed), np.random.default_rng(seed).uniform(200, 1500, 600)
        left = rng.geometric(1 / 5000, 600)
        lives = Lives(entry, entry + np.minimum(left, 150), left <= 150)
        costing = Costing.of(lives, np.ones(600, bool), np.arange(600), np.ones(600), Costs(1000, 1))
        ages.append(compare_policies(costing, never, never).fixed_age)
    assert ages.count(None) >= 11


@pytest.mark.slow
def test_short_windows_and_few_failures_never_beat_foresight():
    rng = np.random.default_rng(11)
    for _ in range(4):
        cost = compared(*records(rng, 35, late=True)).cost
        assert cost[MODEL].value >= cost[FORESIGHT].value * (1 - 1e-9)
