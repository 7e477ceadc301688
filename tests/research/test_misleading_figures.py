"""Figures that would mislead a researcher."""

import pandas as pd
import pytest
from support import as_table, cli

import rulfront
from rulfront.datasets import shapes, simulators
from rulfront.report.answer import answer

FLEET = simulators.flat_then_fast(14, 0).fleet


def with_test_units(left, **options):
    train, test = (as_table(FLEET.with_units(units)) for units in (FLEET.units[:10], FLEET.units[10:]))
    test = test.drop(columns="failed").assign(rul=test.groupby("unit")["cycle"].transform("max") - test["cycle"])
    test = test[test["rul"] >= left]
    return rulfront.load(train, test=test, test_rul="rul", **options), test["rul"]


def test_test_units_that_ran_to_failure_are_scored_at_every_row():
    data, labels = with_test_units(0)
    assert data.test_rul.tolist() == labels.tolist() and "so all their" in " ".join(data.notices)
    assert with_test_units(0, score_at="last")[0].test_rul.tolist() == [0] * 4
    assert with_test_units(20)[0].test_rul.tolist() == [20] * 4
    data, labels = with_test_units(20, score_at="every")
    assert data.test_rul.tolist() == labels.tolist()


def predictions(errors):
    rows = [
        (method, unit, 60.0 + unit, 60 + unit + error)
        for method, own in errors.items()
        for unit, error in enumerate(own)
    ]
    return pd.DataFrame(rows, columns=["method", "unit", "rul_true", "rul_pred"])


@pytest.mark.parametrize("column", ["rul_pred", "rul_true"])
def test_shares_of_the_cap_are_not_scored_against_cycles(column):
    table = predictions({"a": [1, 2, 3, 4]})
    with pytest.raises(rulfront.InputError, match="divided by the cap"):
        rulfront.analyse(table.assign(**{column: table[column] / 125}))
    for fair in (
        table.assign(rul_pred=0),
        table.assign(rul_true=table["rul_true"] / 125, rul_pred=table["rul_pred"] / 125),
    ):
        assert len(rulfront.analyse(fair).table()) == 1


@pytest.mark.parametrize(("units", "are_too_few"), [(3, True), (5, True), (12, False)])
def test_few_units_are_said_to_show_nothing(tmp_path, units, are_too_few):
    predictions({"good": [0.1] * units, "bad": [40] * units}).to_csv(tmp_path / "few.csv", index=False)
    said = " ".join(cli("front", tmp_path / "few.csv", "--compare", "good,bad").stdout.split())
    assert ("no gap can be shown" in said) == are_too_few == ("p =" not in said) and "within noise" not in said


@pytest.mark.parametrize("header", ["{set} {metric}", "{metric} ({set})", "{metric}_{set}"])
def test_a_papers_table_opens_as_the_long_one_does(header):
    long = pd.DataFrame(
        [("cnn", "FD001", "12.6", "274"), ("lstm", "FD001", "16.1", "338"), ("cnn", "FD002", "22.4", "10412")],
        columns=["method", "dataset", "RMSE", "Score"],
    )
    wide = long.pivot(index="method", columns="dataset").fillna("–")
    wide.columns = [header.format(metric=metric, set=name) for metric, name in wide.columns]
    pd.testing.assert_frame_equal(rulfront.analyse(wide.reset_index()).table(), rulfront.analyse(long).table())


def headline_of(source):
    analysis = rulfront.analyse(source)
    answers = (answer(analysis, front, None) for front in analysis.fronts.values())
    return " ".join(line for found in answers for line in (found.headline, *found.lines))


def test_a_gap_in_one_score_is_not_called_chance():
    table = pd.DataFrame({"method": ["baseline", "lstm"], "rmse": ["10.0 ± 0.1", "15.2 ± 0.7"], "n": 5})
    assert "lstm is behind by more than chance in RMSE only" in headline_of(
        table.assign(nasa=["200 ± 10", "900 ± 900"])
    )
    assert "The rest are behind" in headline_of(table.assign(nasa=["200 ± 10", "900 ± 20"]))
    noisy = table.assign(rmse=["10 ± 9", "15 ± 9"], nasa=["200 ± 10", "900 ± 900"])
    assert "The lead over lstm could be chance" in headline_of(noisy)


def test_the_published_headline_says_whom_it_leaves_out():
    said = headline_of("published")
    assert "are left out, as they report no NASA score" in said and "is lower than any here" in said


def test_age_is_not_compared_with_itself(tmp_path):
    fleet = shapes.few_lives(12, 0, signal=0)
    study = rulfront.run(fleet, tmp_path, methods=["age", "forest"], workers=0, quiet=True)
    rulfront.select(study, tmp_path / "model", method="age")
    assert "did better than age alone" in headline_of(study) and "The choice is age" not in headline_of(study)
