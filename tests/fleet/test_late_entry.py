import numpy as np
import pytest
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight

from rulfront.datasets import simulators
from rulfront.fleet import weights
from rulfront.fleet.histories import cut_up, fleet_histories
from rulfront.survival.history import History
from rulfront.survival.lifetimes import Lifetimes, Lives, is_incident_cohort
from rulfront.survival.parametric import LogNormal, Weibull, weibull_intervals

LAW = stats.weibull_min(3, scale=200)


def watched(rng, count, window=60):
    lives, entries = LAW.rvs(3 * count, random_state=rng), rng.uniform(0, 300, 3 * count)
    alive = np.flatnonzero(entries < lives)[:count]
    return Lives(entries, np.minimum(lives, entries + window), lives <= entries + window).take(alive)


def test_kaplan_meier_with_late_entry_matches_statsmodels_with_ties():
    lives = watched(np.random.default_rng(0), 500)
    lives = Lives(np.floor(lives.entry / 5), np.ceil(lives.end / 5), lives.failed)
    found, oracle = Lifetimes.estimate(lives), SurvfuncRight(lives.end, lives.failed, entry=lives.entry)
    assert [found.mass[found.lives > age].sum() for age in oracle.surv_times] == pytest.approx(oracle.surv_prob)


def test_the_only_young_unit_on_record_does_not_end_the_curve():
    lives = Lives(np.r_[0, np.full(9, 50)], np.r_[5, np.arange(100, 190, 10)], np.ones(10, bool))
    assert Lifetimes.estimate(lives).median > 100


@pytest.mark.parametrize(("law", "oracle"), [(Weibull, stats.weibull_min), (LogNormal, stats.lognorm)])
def test_fits_match_scipy_on_censored_lives(law, oracle):
    lives = watched(np.random.default_rng(1), 300).from_new()
    shape, _, scale = oracle.fit(stats.CensoredData.right_censored(lives.end, ~lives.failed), floc=0)
    found = law.fit(lives)
    assert (np.exp(found.centre), found.spread) == pytest.approx(
        (scale, 1 / shape if law is Weibull else shape), rel=0.01
    )


@pytest.mark.slow
def test_weibull_intervals_cover_the_law_under_late_entry():
    rng, truth = np.random.default_rng(2), {"shape": 3, "scale": 200, "b10": LAW.ppf(0.1)}
    fits = [weibull_intervals(watched(rng, 60)) for _ in range(100)]
    for name, value in truth.items():
        covered = [(fit[name][1] or 0) <= value <= (fit[name][2] or np.inf) for fit in fits]
        assert 0.91 <= np.mean(covered) < 1
        assert np.median([fit[name][0] for fit in fits]) == pytest.approx(value, rel=0.08)


def test_failures_tell_new_units_from_those_first_seen_in_mid_life():
    rng = np.random.default_rng(3)
    from_new = [is_incident_cohort(LAW.rvs(60, random_state=rng), np.ones(60, bool)) for _ in range(100)]
    in_mid_life = [is_incident_cohort(v.end - v.entry, v.failed) for v in (watched(rng, 60, 1000) for _ in range(100))]
    assert np.mean(from_new) > 0.9 and np.mean(in_mid_life) < 0.05


def test_field_weights_recover_the_share_of_time_that_is_near_a_failure(monkeypatch):
    simulated = simulators.noise(4000, 0)
    fleet = simulated.fleet
    true = np.mean(np.repeat(simulated.lives, fleet.lengths) - fleet.stacked("age") < 100)
    near, found = fleet.stacked("remaining") < 100, weights.validation_weights(fleet, 100)
    assert np.average(near, weights=found) == pytest.approx(true, rel=0.15) and near[found > 0].mean() > 1.8 * true
    monkeypatch.setattr(weights, "_MOST_SCORED", 5000)
    sample = weights.thinned(found, fleet, 100)
    assert np.count_nonzero(sample) <= 5000 and sample @ near == pytest.approx(found @ near)


def test_a_steps_time_in_service_depends_only_on_its_past():
    age = np.array([0.0, 1, 2, 5, 6, 100, 7, 8])
    assert weights.time_in_service(age, np.array([6, 2])).tolist() == [1, 1, 1, 3, 1, 10, 1, 1]


def test_pieces_keep_every_step_and_lose_the_ending():
    fleet = simulators.simulate(20)
    known, hidden = (cut_up(fleet, 125, np.random.default_rng(0), hide_age=chance) for chance in (0, 1))
    assert (known.stacked("readings") == fleet.stacked("readings")).all() and not known.failed.any()
    assert set(fleet_histories(known, 125)) == {h for h in History if "AGELESS" not in h.name}
    assert set(fleet_histories(hidden, 125)) == {h for h in History if "AGELESS" in h.name}


@pytest.mark.parametrize("name", simulators.SIMULATORS)
def test_each_simulator_repeats_and_its_records_agree_with_its_true_lives(name):
    first, again, other = (simulators.SIMULATORS[name](200, seed) for seed in (0, 0, 1))
    assert first.fleet.digest() == again.fleet.digest() != other.fleet.digest()
    assert ((first.fleet.ends == first.lives) == first.fleet.failed).all() and (first.fleet.ends <= first.lives).all()


def test_a_unit_that_is_dead_on_arrival_does_not_bend_the_fit():
    ends = LAW.rvs(40, random_state=np.random.default_rng(4))
    fits = [Weibull.fit(Lives(0 * e, e, np.ones(len(e), bool))) for e in (ends, np.append(ends, 0))]
    assert fits[0] == fits[1]
