"""How test units are scored, against the same sums made by hand."""

import numpy as np
import pandas as pd
import pytest
from support import as_table, cli

import rulfront
from rulfront.datasets import simulators

FLEET = simulators.drift_to_limit(16, 0).fleet
TRAIN, TEST = (as_table(FLEET.with_units(units)) for units in (FLEET.units[:10], FLEET.units[10:]))
TEST = TEST.drop(columns="failed").assign(
    rul=TEST.groupby("unit")["cycle"].transform("max") - TEST["cycle"], hours=1 + TEST["cycle"] % 7
)
QUICK = {"test": TEST, "test_rul": "rul", "methods": ["age", "wear"], "seeds": 1, "workers": 0, "quiet": True}


def scored(study, method="wear"):
    rows = study.predictions().query("method == @method")
    return rows.merge(TEST, left_on=["unit", "time"], right_on=["unit", "cycle"], validate="1:1")


def test_weights_no_cap_and_fixed_constants(tmp_path):
    study = rulfront.run(TRAIN, tmp_path / "study", cap="none", weight="hours", nasa=[20, 15], **QUICK)
    rows = scored(study)
    error = rows["rul_pred"] - rows["rul"]
    cost = np.where(error > 0, np.exp(error / 15), np.exp(-error / 20)) - 1
    expected = [np.average(error**2, weights=rows["hours"]) ** 0.5, 6 * np.average(cost, weights=rows["hours"])]
    assert len(rows) == len(TEST) and rows["rul_pred"].max() > 0.7 * TEST["rul"].median() * 2
    for source in (study, tmp_path / "study" / "predictions.csv"):
        found = rulfront.analyse(source).table().set_index("method").loc["wear", ["rmse", "nasa"]]
        assert found.tolist() == pytest.approx(expected, rel=1e-4)
    protocol = rulfront.analyse(study).protocol()
    assert all(words in protocol for words in ("not capped", "20 early and 15 late", "weighted by 'hours'"))

    again = rulfront.score(rulfront.select(study, method="wear"), TRAIN, test=TEST, test_rul="rul", weight="hours")
    assert rulfront.analyse(again).table()[["rmse", "nasa"]].iloc[0].tolist() == pytest.approx(expected, rel=1e-3)
    with pytest.raises(rulfront.InputError, match="--weight"):
        rulfront.run(TRAIN, tmp_path / "study", cap="none", nasa=[20, 15], **QUICK)


def test_with_no_cap_the_constants_follow_the_reach_but_for_a_benchmark():
    own, demo = rulfront.check(TRAIN, cap="none"), rulfront.load("demo", cap="none")
    assert own.cap > TRAIN["cycle"].max() and f"{own.cap / 12.5:.3g} late" in " ".join(own.summary())
    assert demo.protocol.nasa == (13, 10) and demo.problem.scale.cap > 250


def test_scoring_whole_lives_at_their_last_row_is_said_to_show_nothing():
    for score_at in ("last", "every"):
        warnings = rulfront.check(TRAIN, test=TEST, test_rul="rul", score_at=score_at).warnings
        assert any("show no skill" in warning for warning in warnings) == (score_at == "last")


def test_a_refitted_model_learns_from_every_unit_and_is_the_one_served(tmp_path):
    options = QUICK | {"seeds": 2, "methods": ["age", "wear"]}
    plain, refitted = (rulfront.run(TRAIN, tmp_path / str(on), refit=on, **options) for on in (False, True))
    pd.testing.assert_frame_equal(plain.predictions("validation"), refitted.predictions("validation"))

    def by_seed(study, method):
        rows = study.predictions().query("method == @method")
        return rows.pivot(index=["unit", "time"], columns="seed", values="rul_pred")

    assert by_seed(refitted, "age").std(axis=1).max() < 1e-4 < by_seed(plain, "age").std(axis=1).mean()
    data = rulfront.load(TRAIN, test=TEST, test_rul="rul")
    served = rulfront.score(rulfront.select(refitted, method="wear"), data).set_index(["unit", "time"])["rul_pred"]
    np.testing.assert_allclose(served.sort_index(), by_seed(refitted, "wear").mean(axis=1), atol=0.01)
    with pytest.raises(rulfront.InputError, match="--refit"):
        rulfront.run(TRAIN, tmp_path / "True", **options)


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (TRAIN.assign(failed=TRAIN["failed"] * (TRAIN["unit"] != TRAIN["unit"][0])), {"cap": "none"}, "still running"),
        (TRAIN, {"cap": "lots"}, "cannot be 'lots'"),
        (TRAIN, {"nasa": "13"}, "two numbers"),
        (TRAIN, {"nasa": "13,0"}, "positive"),
        (TRAIN, {"weight": "hours"}, "with --test"),
        (TRAIN, {"test": TEST, "test_rul": "rul", "weight": "minutes"}, "no column 'minutes'"),
        (TRAIN, {"test": TEST.assign(hours=0), "test_rul": "rul", "weight": "hours"}, "not a positive weight"),
    ],
)
def test_a_protocol_that_cannot_be_followed_is_refused(data, options, cause):
    with pytest.raises(rulfront.InputError, match=cause):
        rulfront.load(data, **options)


def test_the_protocol_is_kept_in_a_config_file(tmp_path):
    for name, table in (("train", TRAIN), ("test", TEST)):
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    options = "--test test.csv --test-rul rul --weight hours --cap None --nasa 20,15 --save-config paper.toml"
    assert cli("check", "train.csv", *options.split(), cwd=tmp_path).returncode == 0
    protocol = rulfront.load(config=tmp_path / "paper.toml").protocol
    assert (protocol.capped, protocol.nasa, protocol.every_row, protocol.weight) == (False, (20, 15), True, "hours")
