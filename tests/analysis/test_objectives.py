"""Other objectives, some of the methods, and the table for each metric."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rulfront
from rulfront.metrics import phm_2012_score


def predictions(rng, units=40, seeds=3, **spreads):
    """Each method's errors are a part that all share, and its own noise."""
    true, shared = rng.uniform(20, 120, units), rng.normal(0, 10, units)
    parts = [
        pd.DataFrame({"method": method, "seed": seed, "unit": range(units), "rul_true": true}).assign(
            rul_pred=true + size * shared + rng.normal(0, 1, units)
        )
        for method, size in spreads.items()
        for seed in range(seeds)
    ]
    return pd.concat(parts, ignore_index=True)


TABLE = predictions(np.random.default_rng(0), good=0.7, fair=1, twin=1)


def test_the_phm_2012_score_has_the_challenges_worked_values():
    """Nectoux et al. (2012): a half at 5% late and at 20% early, and a quarter at 10% late."""
    found = phm_2012_score(np.array([100, 100, 100, 100, 0, 0.0]), np.array([100, 105, 80, 110, 0, 1.0]))
    assert found.tolist() == pytest.approx([1, 0.5, 0.5, 0.25, 1, 0])


def test_objectives_are_means_over_rows_and_keep_the_pairing():
    objectives = {"MAE": "min", "phm2012": "max", "cost": "min", "late": lambda true, guess: (guess - true).clip(0)}
    analysis = rulfront.analyse(TABLE, objectives=objectives, late_cost=5, early_cost=2)
    error = TABLE["rul_pred"] - TABLE["rul_true"]
    percent = -100 * error / TABLE["rul_true"]
    by_hand = {
        "mae": error.abs(),
        "phm2012": np.where(percent <= 0, np.exp(-np.log(0.5) * percent / 5), np.exp(np.log(0.5) * percent / 20)),
        "cost": np.where(error > 0, 5 * error, -2 * error),
        "late": error.clip(0),
    }
    expected = pd.DataFrame(by_hand).groupby(TABLE["method"]).mean()
    found = analysis.table().set_index("method").loc[expected.index]
    np.testing.assert_allclose(found[expected.columns], expected)
    # The methods' own intervals overlap, so only pairing by unit can show the gap.
    (front,) = analysis.fronts.values()
    assert front.intervals[front.scores.methods.index("good"), 3, 1] > front.intervals[1:, 3, 0].min()
    assert {d.evidence for d in front.dominance if d.winner == "good"} == {"supported"}


@pytest.mark.parametrize(
    ("objective", "cause"),
    [({"mae": "max"}, "mae:min"), ({"cost": "min"}, "--late-cost"), ({"own": lambda *_: 1.0}, "one finite number")],
)
def test_an_objective_that_predictions_cannot_give_is_refused(objective, cause):
    with pytest.raises(rulfront.InputError, match=cause):
        rulfront.analyse(TABLE, objectives={"rmse": "min"} | objective)


def test_limiting_the_methods_leaves_the_others_out(study):
    limited, cut = rulfront.analyse(TABLE, methods=["Fair", "twin"]), rulfront.analyse(TABLE.query("method != 'good'"))
    pd.testing.assert_frame_equal(limited.table(), cut.table())
    assert limited.differences()["low"].tolist() == pytest.approx(cut.differences()["low"], rel=0.15, nan_ok=True)
    two = rulfront.analyse(study, methods="gaba,baseline")
    assert set(two.table()["method"]) == {"gaba", "baseline"} > {two.recommended["small"].method}
    with pytest.raises(rulfront.InputError, match="grace"):
        rulfront.analyse(study, methods=["grace"])


def test_a_difference_by_seeds_is_scipys_paired_test():
    rng = np.random.default_rng(1)
    first, second = rng.normal(10, 1, (2, 6)) + rng.normal(0, 3, 6)
    rows = pd.DataFrame({"method": np.repeat(["a", "b"], 6), "seed": [*range(6)] * 2, "rmse": [*first, *second]})
    found = rulfront.analyse(rows.assign(nasa=rows["rmse"] + 90), against="b").differences()
    row, oracle = found.query("metric == 'rmse' and method == 'a'").iloc[0], stats.ttest_rel(first, second)
    expected = [first.mean(), first.std(ddof=1), first.mean() - second.mean(), *oracle.confidence_interval()]
    assert row[["mean", "sd", "difference", "low", "high", "p"]].tolist() == pytest.approx([*expected, oracle.pvalue])


def test_the_intervals_of_differences_all_hold_together_and_agree_with_p():
    rng, held = np.random.default_rng(2), []
    for _ in range(60):
        table = predictions(rng, good=0.7, **dict.fromkeys("abcd", 1))
        found = rulfront.analyse(table, against="a").differences().query("metric == 'rmse' and method != 'a'")
        truth = np.where(found["method"] == "good", np.hypot(7, 1) - np.hypot(10, 1), 0)
        held.append(((found["low"] <= truth) & (truth <= found["high"])).all())
        assert ((found["p"] <= 0.05) == (found["low"] * found["high"] > 0)).all()
    assert np.mean(held) >= 0.9
