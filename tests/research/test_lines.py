"""A model's line of decision rules: each is the best for its cost, and a line is called better only when it is."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar
from support import small_dataset

import rulfront
from rulfront import pareto
from rulfront.metrics import nasa_cost
from rulfront.pareto.lines import line_volumes
from rulfront.report.answer import answer
from rulfront.study.lines import Line
from rulfront.study.scores import Predictions, Scoring, score_predictions


def track(true, predicted, unit):
    return Predictions(0 * unit, unit, 0 * true, true, predicted, np.ones(len(true)))


@pytest.mark.parametrize("rule", ["0", "0.9", "1", "q0.1", "q0.8"])
def test_a_rule_is_the_direct_minimum_of_its_cost(rule):
    """The errors lean to one side, and grow with the forecast."""
    rng = np.random.default_rng(0)

    def truth_after(forecast):
        return forecast + (rng.gamma(4, 1, len(forecast)) - 5) * forecast / 20

    def cost(error):
        if rule.startswith("q"):
            return np.maximum((1 - float(rule[1:])) * error, -float(rule[1:]) * error)
        return (1 - float(rule)) * error**2 + float(rule) * nasa_cost(error)

    forecasts = rng.uniform(10, 110, 200_000)
    line = Line(track(truth_after(forecasts), forecasts, np.arange(200_000) % 500), Scoring(cap=200))
    for forecast in (30.0, 60.0, 90.0):
        truths = truth_after(np.full(200_000, forecast))
        best = minimize_scalar(lambda guess, truths=truths: cost(guess - truths).mean(), bounds=(0, 125)).x
        assert line.decision(rule)(forecast) == pytest.approx(best, abs=0.4)


def test_a_units_own_labels_do_not_set_its_rule():
    rng = np.random.default_rng(1)
    unit, true = np.repeat(np.arange(20), 50), rng.uniform(0, 125, 1000)
    forecasts = (true + rng.normal(0, 10, 1000)).clip(0, 125)
    first, second = (
        Line(track(labels, forecasts, unit), Scoring(cap=125)).on_validation("0.9").predicted
        for labels in (true, np.where(unit == 3, 0, true))
    )
    assert (first == second)[unit == 3].all() and (first != second)[unit == 4].any()


def test_a_lines_volume_is_its_hypervolume():
    rng = np.random.default_rng(2)
    true, unit = rng.uniform(20, 100, 50), np.arange(50)
    tracks = {str(i): track(true, true + rng.normal(-i % 4, 8, 50), unit) for i in range(8)}
    scores = score_predictions("lines", tracks, list(map(str, unit)), Scoring(), {})
    reference = 2 * scores.values[0]
    expected = [pareto.hypervolume(points, reference) / reference.prod() for points in np.split(scores.values, 2)]
    assert line_volumes(scores.noise.samples[0], 2, 0).volume.tolist() == pytest.approx(expected)


def simulated(rng, **methods):
    """Each method has a size of error and a lean. Test units are scored once, and 60 held-out lives at ten steps."""
    parts = []
    for split, units, steps in (("validation", 60, 10), ("test", 100, 1)):
        true, unit = rng.uniform(20, 110, (units, steps)), np.repeat(np.arange(units), steps)
        shared = rng.normal(0, 6, (units, 1)) + rng.normal(0, 4, true.shape)
        for method, (size, lean) in methods.items():
            guess = true + size * (shared + rng.normal(0, 3, (units, 1))) + lean
            columns = {"unit": unit, "time": np.arange(unit.size), "rul_true": true.ravel(), "rul_pred": guess.ravel()}
            parts.append(pd.DataFrame({"method": method, "split": split} | columns))
    return rulfront.analyse(pd.concat(parts), cap=150)


def test_a_method_that_only_leans_is_seldom_said_to_give_more_and_a_better_one_is():
    rng, methods = np.random.default_rng(3), {"baseline": (1, 3), "cautious": (1, 0), "twin": (1, 3), "sharp": (0.7, 3)}
    studies = [simulated(rng, **methods) for _ in range(40)]
    verdicts = pd.DataFrame([analysis.fronts["all"].lines.verdicts() for analysis in studies])
    assert (verdicts[["cautious", "twin"]] != "within noise").any(axis=1).mean() <= 0.1
    assert (verdicts["sharp"] == "more").mean() >= 0.9
    assert "A better line is shown only for sharp" in " ".join(studies[0].summary())
    del methods["sharp"]
    assert "No other method's line is shown to be better" in " ".join(simulated(rng, **methods).summary())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    path = tmp_path_factory.mktemp("lines") / "study"
    return rulfront.run(small_dataset(30), path, methods=["age", "forest"], workers=0, quiet=True)


def test_costs_choose_the_point_that_is_late_as_often_as_they_ask(trained, tmp_path):
    rulfront.select(trained, tmp_path / "model", late_cost=9, early_cost=1)
    model, fresh = rulfront.load_model(tmp_path / "model"), rulfront.datasets.simulators.simulate(60, seed=5)
    plain = rulfront.select(trained, method="forest")
    assert model.to_dict()["method"] == "forest:q0.1"

    def errors(one):
        rows = rulfront.score(one, fresh)
        return rows["rul_pred"] - rows["rul_true"].clip(upper=125)

    assert 0.04 < (errors(model) > 0).mean() < 0.17
    cost, plain_cost = (np.maximum(9 * error, -error).mean() for error in map(errors, (model, plain)))
    assert cost < 0.8 * plain_cost
    # A rule moves the RUL that is reported, and no chance or range.
    lists = [one.predict(small_dataset(30)).set_index("unit").sort_index() for one in (model, plain)]
    chances = [name for name in lists[0] if name.startswith("p_")]
    assert chances and (lists[0]["rul"] <= lists[1]["rul"] + 1e-6).all()
    pd.testing.assert_frame_equal(lists[0][chances], lists[1][chances])


def test_the_chosen_point_is_the_one_that_is_scored_and_explained(trained):
    analysis = rulfront.analyse(trained, late_cost=9, early_cost=1)
    front, row = analysis.fronts["small"], analysis.table().set_index("method").loc["forest:q0.1"]
    said = answer(analysis, front, None)
    assert said.headline == "Use forest:q0.1." and "90% of units like it outlast" in " ".join(said.lines)
    assert "at 9 late and 1 early" in " ".join(said.lines) and "could be chance" not in " ".join(said.lines)
    by_cost = rulfront.analyse(trained, objectives={"cost": "min", "rmse": "min"}, late_cost=9, early_cost=1)
    assert by_cost.recommended["small"].name == "forest:q0.1" and by_cost.recommended["small"].test[1] == row["rmse"]
    limited = rulfront.analyse(trained, methods=["forest:q0.1"], late_cost=9, early_cost=1)
    assert set(limited.table()["method"]) == {"forest", "forest:q0.1"}
    assert analysis.recommended["small"].test.tolist() == row[["rmse", "nasa"]].tolist()
    assert "forest:q0.1" not in rulfront.analyse(trained, rmse_weight=1).table()["method"].tolist()
