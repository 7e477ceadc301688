from itertools import product

import numpy as np
import pytest
from scipy import stats

from rulfront.metrics import nasa_cost
from rulfront.pareto import dominance, evidence, noise, on_front
from rulfront.pareto.geometry import attainment
from rulfront.study.scores import Predictions, Scoring, score_predictions


def simulated(rng, methods, gain=0.0, luck=0.0, folds=False, lean=0.0):
    """Scores of five seeds on 100 units, from heavy-tailed errors that are mostly shared between runs.

    With `folds`, each seed keeps only its own fifth of the units.
    """
    size = np.minimum(np.sqrt(5 / rng.chisquare(5, 100)), 3)
    parts = [sd * rng.normal(size=shape) for sd, shape in ((8, 100), (2, (methods, 1, 100)), (2, (methods, 5, 100)))]
    errors = size * sum(parts) * (1 + luck * rng.normal(size=(methods, 5, 1)))
    errors[0] = errors[0] * (1 - gain) + lean
    run, unit = np.divmod(np.arange(500), 100)
    kept = unit % 5 == run if folds else slice(None)
    zeros = 0 * run[kept]
    tracks = [Predictions(run[kept], unit[kept], zeros, zeros, e.ravel()[kept], 1.0 + zeros) for e in errors]
    named = {str(m): track.pooled() if folds else track for m, track in enumerate(tracks)}
    return score_predictions("simulated", named, list(map(str, range(100))), Scoring(), {})


def supported(scores):
    return dominance(scores.values) & (evidence.verdicts(scores.values, scores.noise) == "supported")


@pytest.mark.parametrize(("luck", "folds"), [(0, False), (0.1, False), (0.1, True)])
def test_equal_methods_are_seldom_called_different(luck, folds):
    """With luck, a seed scales all of a run's errors, which pairing by unit alone would take for a real difference."""
    rng = np.random.default_rng(0)
    assert np.mean([supported(simulated(rng, 9, luck=luck, folds=folds)).any() for _ in range(150)]) <= 0.05


@pytest.mark.slow
def test_tighter_errors_that_lean_late_are_seldom_called_better():
    """The lean is the one that makes the expected NASA scores equal. The bound allows for 400 studies' own error."""
    rng = np.random.default_rng(0)
    assert np.mean([supported(simulated(rng, 9, gain=0.2, lean=6.37)).any() for _ in range(400)]) <= 0.07


def test_a_fifth_smaller_errors_are_found_among_nine():
    rng = np.random.default_rng(1)
    assert np.mean([supported(simulated(rng, 9, gain=0.2))[0, 1] for _ in range(150)]) >= 0.55


def test_a_fifth_smaller_errors_are_found_as_a_single_pair():
    rng = np.random.default_rng(1)
    assert np.mean([supported(simulated(rng, 2, gain=0.2))[0, 1] for _ in range(200)]) >= 0.75


def test_per_seed_results_keep_the_level():
    rng = np.random.default_rng(2)
    studies = rng.normal(size=(400, 9, 5, 1))
    found = [np.nanmin(evidence.p_values(s.mean(axis=1), noise.from_seeds(s))) <= 0.05 for s in studies]
    assert 0.01 < np.mean(found) <= 0.05 + 2 * 0.011


def test_intervals_cover():
    rng = np.random.default_rng(3)
    studies = [simulated(rng, 1, luck=0.05) for _ in range(600)]
    truth = np.mean([s.values[0, 0] for s in studies])
    bounds = np.array([evidence.intervals(s.values, s.noise)[0, 0] for s in studies])
    assert 0.91 <= np.mean((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])) <= 0.98


def test_welch_matches_scipy_and_the_books_worked_value():
    means, sd = np.array([[223.4], [224.4]]), np.array([[26.5], [35.3]])
    p = evidence.p_values(means, noise.from_summary(sd, np.array([5, 5])))[0, 1, 0]
    assert p == pytest.approx(stats.ttest_ind_from_stats(223.4, 26.5, 5, 224.4, 35.3, 5, equal_var=False).pvalue)
    assert round(p, 2) == 0.96


def test_seeds_are_paired_and_intervals_are_students():
    runs = np.random.default_rng(4).normal(size=(2, 5, 1))
    found = noise.from_seeds(runs)
    assert evidence.p_values(runs.mean(axis=1), found)[0, 1] == pytest.approx(stats.ttest_rel(*runs).pvalue)
    expected = stats.ttest_1samp(runs[0, :, 0], 0).confidence_interval()
    assert evidence.intervals(runs.mean(axis=1), found)[0, 0] == pytest.approx(list(expected))


def test_gaps_that_are_equal_by_rounding_are_no_proof():
    runs = np.array([[[0.90], [0.80]], [[0.91], [0.81]]])
    assert evidence.p_values(runs.mean(axis=1), noise.from_seeds(runs))[0, 1, 0] > 0.5


def test_sign_flip_matches_full_enumeration():
    shares = np.random.default_rng(5).exponential(size=(2, 1, 10, 1)) * np.array([1, 2])[:, None, None, None]
    gaps = (shares[0] - shares[1]).ravel()
    exact = np.mean([abs(gaps @ signs) >= abs(gaps.sum()) - 1e-12 for signs in product([-1, 1], repeat=10)])
    assert evidence.p_values(shares.sum(axis=(1, 2)), noise.from_units(shares))[0, 1, 0] == pytest.approx(
        exact, abs=0.03
    )


@pytest.mark.parametrize(
    ("gaps", "sd", "verdict"),
    [([9, 0.1], 1, "within noise"), ([9, 9], 1, "supported"), ([9, 9], np.nan, "point estimate")],
)
def test_support_needs_every_objective(gaps, sd, verdict):
    found = noise.from_summary(np.full((2, 2), sd), np.full(2, 5))
    assert evidence.verdicts(np.array([[0, 0], gaps], float), found)[0, 1] == verdict


def test_front_chances_match_a_paired_bootstrap_of_the_raw_errors():
    rng = np.random.default_rng(6)
    scores = simulated(rng, 5, gain=0.03, luck=0.02)
    errors = np.array([track.predicted.reshape(5, 100) for track in scores.predictions.values()])
    fronts = []
    for _ in range(1000):
        drawn = errors[:, rng.integers(5, size=5)][:, :, rng.integers(100, size=100)]
        fronts.append(on_front(np.array([np.sqrt(np.square(drawn).mean(2)), nasa_cost(drawn).sum(2)]).mean(2).T))
    assert evidence.front_chances(scores.values, scores.noise) == pytest.approx(np.mean(fronts, axis=0), abs=0.07)


def test_attainment_matches_counting_the_seeds_that_reach_each_point():
    rng = np.random.default_rng(7)
    runs, goals = rng.random((5, 4, 2)), rng.random((500, 1, 2))
    reached = sum((run <= goals).all(axis=2).any(axis=1).astype(int) for run in runs)
    for corners, needed in zip(attainment(runs).values(), (1, 3, 5), strict=True):
        assert ((corners <= goals).all(axis=2).any(axis=1) == (reached >= needed)).all()


def test_front_chances_of_two_equal_methods_and_a_hopeless_one():
    """Each of two equal, independent methods is dominated a quarter of the time."""
    means = np.array([[1.0, 1], [1, 1], [50, 50]])
    chances = evidence.front_chances(means, noise.from_summary(np.ones((3, 2)), np.full(3, 20)))
    assert chances == pytest.approx([0.75, 0.75, 0], abs=0.04)
