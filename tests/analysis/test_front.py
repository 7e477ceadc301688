import io
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from rulfront import InputError, analyse, nasa_score, rmse
from rulfront.analysis.details import trajectory
from rulfront.study.scores import Predictions

V7 = """dataset,method,rmse,nasa
FD001,V7,13.04,289.7\nFD001,AMNL,12.74,322.4\nFD002,V7,21.20,1820\nFD002,AMNL,13.36,1302.0
FD003,V7,12.93,315.4\nFD003,AMNL,11.69,348.1\nFD004,V7,21.34,2156\nFD004,AMNL,13.50,1227.2"""


def table(text):
    return pd.read_csv(io.StringIO(text))


def only(source, **options):
    return analyse(source, **options).to_dict()["datasets"]["all"]


def predictions():
    rng = np.random.default_rng(0)
    true, shared = rng.integers(5, 160, 80), rng.normal(0, 9, 80)
    errors = {"baseline": shared, "tight": 0.5 * shared, "timid": 1.02 * shared - 4}
    rows = [
        (m, seed, f"u{i}", true[i], true[i] + e[i] + rng.normal(0, 0.3))
        for m, e in errors.items()
        for seed in range(3)
        for i in range(80)
    ]
    return pd.DataFrame(rows, columns=["method", "seed", "unit", "rul_true", "rul_pred"])


def test_the_books_worked_values():
    found = only("book")
    assert found["front"] == ["AMNL", "GABA", "GRACE"]
    ranks = {"GradNorm": 2, "Uncertainty": 2, "Baseline": 3, "DWA": 3, "PCGrad": 4, "CAGrad": 5}
    assert {m: row["rank"] for m, row in found["methods"].items()} == ranks | dict.fromkeys(found["front"], 1)
    wins = Counter(d["winner"] for d in found["dominance"])
    assert (wins["GRACE"], wins["GABA"], wins["AMNL"]) == (6, 5, 0)
    assert {d["evidence"] for d in found["dominance"]} == {"point estimate"}
    assert [(p["method"], round(p["to"], 4)) for p in found["preference"]] == [
        ("GRACE", 0.3833),
        ("GABA", 0.7488),
        ("AMNL", 1),
    ]
    assert [round(r.end, 4) for r in analyse("book").fronts["all"].front_ranges] == [0.1801, 0.5130, 1]
    assert found["hypervolume"]["value"] == pytest.approx(250.14, abs=0.005)
    assert found["hypervolume"]["reference"] == pytest.approx([8.913, 468.1])
    corner = only("book", reference=[8.78, 446.7])
    assert round(corner["hypervolume"]["value"], 2) == 190.37 and corner["methods"]["AMNL"]["hypervolume_share"] == 0
    assert only("book", reference=[9, 500])["hypervolume"]["value"] == pytest.approx(320.065)
    assert "reported, not reproduced" in analyse("book").warnings[0]


def test_the_shipped_figures_are_the_published_ones(shared):
    assert only(shared / "published" / "multi_condition.csv")["methods"] == only("book")["methods"]
    pd.testing.assert_frame_equal(analyse(shared / "published" / "v7_vs_amnl.csv").table(), analyse(table(V7)).table())


@pytest.mark.parametrize(("regime", "weight"), [("truck", 8 / 18), ("Airliner", 5 / 55), ("cruise ship", 20 / 2020)])
def test_regimes(regime, weight):
    assert analyse("book", regime=regime).weight == pytest.approx(weight)


def test_it_says_when_dominated_methods_change_the_winner():
    assert any("GABA with them and AMNL without" in w for w in analyse("book", rmse_weight=0.6).warnings)
    assert not any("with them" in w for w in analyse("book", late_cost=9, early_cost=1).warnings)


def test_head_to_head_worked_values():
    found = analyse(table(V7), compare=["amnl", "V7"], mean_of=["FD002", "FD004"]).to_dict()["datasets"]
    pairs = [found[f"FD00{i}"]["comparison"] for i in range(1, 5)]
    assert [p["verdict"] for p in pairs] == ["neither", "dominates", "neither", "dominates"]
    assert [round(-p["change"]["rmse"], 1) for p in pairs] == [2.3, 37.0, 9.6, 36.7]
    assert [round(-p["change"]["nasa"], 1) for p in pairs] == [-11.3, 28.5, -10.4, 43.1]
    assert found["mean"]["methods"]["V7"]["nasa"] == 1988


def test_the_mean_leaves_out_missing_methods_is_per_unit_and_points_out_reversals():
    analysis = analyse(
        table("dataset,method,rmse,nasa,n_units\nA,x,1,10,10\nA,y,2,20,10\nA,z,3,3,10\nB,x,5,500,100\nB,y,3,100,100")
    )
    mean = analysis.to_dict()["datasets"]["mean"]
    assert {m: row["nasa"] for m, row in mean["methods"].items()} == {"x": 3, "y": 1.5} and mean["nasa_per_unit"]
    assert "z is missing from B" in analysis.warnings[0]
    assert "x dominates y on A, and the reverse holds on B" in repr(analysis)


def test_any_objectives():
    source = table("model,AUROC,cost,size\na,0.9,10,1\nb,0.8,5,1\nc,0.7,6,0.5")
    assert only(source, objectives={"auroc": "max", "cost": "min"})["front"] == ["a", "b"]
    three = only(source, objectives={"auroc": "max", "cost": "min", "size": "min"}, reference=[0.6, 11, 2])
    assert three["front"] == ["a", "b", "c"] and three["hypervolume"]["value"] == pytest.approx(0.1 + 1.2 + 0.25)


def test_a_spreadsheets_summary_table(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "Table 3;;;\n\nMethod;RMSE;NASA Score;N\nA;7,92 ± 0,1;200 ± 5;5\nB;9,5 +/- 0,1;300 ± 5;5\nC;7,95 "
        "± 0,4;201 ± 9;5\n"
    )
    found = only(path)
    assert found["methods"]["A"]["rmse"] == 7.92 and found["methods"]["A"]["sem"]["nasa"] == pytest.approx(5**0.5)
    assert {d["loser"]: d["evidence"] for d in found["dominance"] if d["winner"] == "A"} == {
        "B": "supported",
        "C": "within noise",
    }
    assert "seeds alone" in repr(analyse(path))


def test_one_pair_alone_needs_less_than_one_of_many():
    rows = [("a", 10, 100), ("b", 11.6, 116), *((f"m{i}", 5 - i / 10, 900 + i) for i in range(7))]
    source = pd.DataFrame(rows, columns=["method", "rmse", "nasa"]).assign(rmse_sd=1, nasa_sd=10, n=5)
    assert only(source)["dominance"] == [{"winner": "a", "loser": "b", "evidence": "within noise"}]
    assert only(source, compare=["a", "b"])["dominance"][0]["evidence"] == "supported"


def test_different_protocols_draw_a_warning():
    text = " ".join(
        analyse(table("method,rmse,nasa,cap,n_units,chosen_on\na,1,2,125,100,test\nb,2,1,130,94,validation")).warnings
    )
    assert all(part in text for part in ("125 for a but 130 for b", "100 for a but 94", "choosing is test for a"))


def test_predictions_are_scored_as_they_stand_unless_capped():
    source = predictions()
    runs = [run for _, run in source[source["method"] == "tight"].groupby("seed")]
    for cap, words in ((None, "as they stand"), (125, "capped at 125")):
        found = analyse(source, cap=cap, nasa_late=8).to_dict()
        expected = np.array(
            [
                (rmse(t, p), nasa_score(t, p, late=8))
                for t, p in ((r["rul_true"].clip(upper=cap), r["rul_pred"]) for r in runs)
            ]
        )
        row = found["datasets"]["all"]["methods"]["tight"]
        assert [row["rmse"], row["nasa"]] == pytest.approx(expected.mean(axis=0)) and words in found["protocol"][0]
        assert list(row["sem"].values()) == pytest.approx(expected.std(axis=0, ddof=1) / 3**0.5)


def test_a_method_that_only_leans_early_does_not_beat_the_shift():
    source = predictions()
    found = only(source)
    assert {m: row["beats_shift"] for m, row in found["methods"].items()} == {
        "baseline": None,
        "tight": True,
        "timid": False,
    }
    assert {"winner": "tight", "loser": "baseline", "evidence": "supported"} in found["dominance"]
    shifted = only(source.assign(rul_pred=source["rul_pred"] - 3))["methods"]["baseline"]
    assert next(p for p in found["shift_curve"]["points"] if p["shift"] == -3)["nasa"] == pytest.approx(shifted["nasa"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("method,rmse,nasa\na,1,2\nb,NaN,3", "line 3, column 'rmse'"),
        ("method,rmse,nasa\na,NaN,inf\nb,2,3", "line 2, column 'rmse'"),
        ("method,rmse,nasa\na,1,1e999\nb,2,3", "line 2, column 'nasa'"),
        ("method,rmse,nasa\na,1,2\nb,2,3\na,1,2", "line 4: it repeats line 2"),
        ("method,rmse\na,1\nb,2", "no column 'nasa'"),
        ("method,unit,rul_true,rul_pred\na,1,5,5\na,2,5,99999", "line 3.*overflows"),
        ("method,unit,rul_true,rul_pred\na,1,5,5\na,2,5,6\nb,1,5,4", "line 3: method b has no prediction for unit 2"),
        ("method,unit,rul_true\na,1,5", "no column 'rul_pred'"),
    ],
)
def test_bad_tables_name_the_row_or_column(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        analyse(tmp_path / "t.csv")


def test_trajectory_metrics_by_hand():
    true = np.tile([100.0, 75, 50, 25, 0], 2)
    predicted = np.array([100, 90, 55, 26, 1, 100, 75, 35, 25, 0])
    track = Predictions(np.zeros(10), np.repeat([0, 1], 5), -true, true, predicted, np.ones(10))
    found = trajectory(track, [np.arange(5), np.arange(5, 10)], 100)
    assert (found.alpha_lambda, found.relative_accuracy, found.horizon) == pytest.approx((0.5, 0.8, 37.5))
