"""Results as Optuna, MLflow and W&B export them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rulfront import InputError, analyse, pareto, write_figures

CASES = Path(__file__).parent.parent / "fixtures" / "cases"
TRIALS = {"values_0": "min", "values_1": "min"}


def front(source, **options):
    analysis = analyse(source, **options)
    return analysis.to_dict()["datasets"]["all"]["front"], " ".join(analysis.warnings)


def test_two_learning_rates_are_not_pooled():
    members, said = front(CASES / "wandb.csv")
    assert members == ["lstm lr=0.001"] and "named by model and lr (--method)" in said
    assert "'score' is taken for the NASA score" in said
    assert front(CASES / "wandb.csv", method="model")[0] == ["cnn"]


def test_a_plain_table_is_pooled_as_before_with_a_warning():
    members, said = front(pd.read_csv(CASES / "wandb.csv").drop(columns=["Name", "State"]))
    assert members == ["cnn"] and "--method 'model,lr'" in said


def test_optuna_trials():
    members, said = front(CASES / "optuna.csv", objectives=TRIALS)
    assert sorted(map(int, members)) == [0, 3, 8, 9, 10, 20, 22, 29, 30, 34, 39, 48, 51, 53]
    assert "left out 3 unfinished runs" in said
    with pytest.raises(InputError, match="--objective NAME:min"):
        analyse(CASES / "optuna.csv")


@pytest.mark.parametrize("objectives", [None, {"metrics.rmse": "min", "metrics.nasa_score": "min"}])
def test_mlflow_runs_with_no_seed_are_each_a_candidate(objectives):
    assert front(CASES / "mlflow.csv", objectives=objectives)[0] == ["run-1-sweep", "run-2-sweep"]
    assert front(CASES / "mlflow.csv", objectives=objectives, method="params.model")[0] == ["cnn"]


def test_thousands_of_trials_keep_their_whole_front():
    values = np.random.default_rng(0).uniform(size=(5000, 2))
    trials = pd.DataFrame(values, columns=list(TRIALS)).assign(number=range(5000), state="COMPLETE")
    members, said = front(trials, objectives=TRIALS)
    assert sorted(map(int, members)) == np.flatnonzero(pareto.on_front(values)).tolist() and "of 5,000" in said


def test_names_that_differ_only_in_spaces_are_pointed_out():
    table = pd.DataFrame({"method": ["my net", "My\xa0net"], "rmse": [1, 2], "nasa": [2, 1]})
    assert "differ only in letter case or spaces" in front(table)[1]


def test_a_control_character_is_drawn_as_text(tmp_path):
    write_figures(analyse(CASES / "control-character.csv"), tmp_path)
    assert r"\x1b[32mA" in (tmp_path / "front-all.svg").read_text()
    assert not any("\x1b" in path.read_text() for path in tmp_path.iterdir() if path.suffix in (".tex", ".md"))
