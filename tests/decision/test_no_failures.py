"""A fleet in which no unit has failed yet, with a stated limit."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import as_table

import rulfront
from rulfront.fleet import simulators

RUN = {"fails_when": "wear>=10", "workers": 0, "quiet": True}


def early(units, seed, until=90):
    """The records up to an age before any failure, and each unit's true RUL then."""
    fleet = simulators.drift_to_limit(units, seed).fleet
    alive = [unit for unit in fleet.units if unit.life > until]
    rows = as_table(replace(fleet, units=[unit.until(until) for unit in alive])).drop(columns="failed")
    return rows, pd.Series({unit.id: unit.life - until for unit in alive})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return rulfront.run(early(30, 0)[0], tmp_path_factory.mktemp("early"), **RUN)


def test_the_intervals_hold_and_the_model_says_what_it_assumes(study, tmp_path):
    rulfront.select(study, tmp_path / "model")
    model, (rows, truth) = rulfront.load_model(tmp_path / "model"), early(300, 1, until=130)
    work = model.predict(rows).set_index("unit")
    capped = truth[work.index].clip(upper=model.to_dict()["cap"])
    # An interval that reaches the cap covers more than its level.
    covered = capped.between(work["rul_low"], work["rul_high"])[work["rul_high"] < capped.max()]
    assert 0.83 <= covered.mean() <= 0.98
    assert work["rul"].corr(capped) > 0.75
    for text in (" ".join(work.attrs["notices"]), (study.path / "report.html").read_text()):
        assert "no forecast can be tested against failures" in text
    assert "at a steady pace" in " ".join(model.to_dict()["explanation"])


def test_a_signal_that_goes_nowhere_foretells_no_failure(tmp_path):
    rows = early(20, 0)[0]
    rows["wear"] = np.random.default_rng(0).normal(2, 0.3, len(rows))
    work = rulfront.select(rulfront.run(rows, tmp_path, **RUN)).predict(rows)
    assert set(work["action"]) == {"keep running"} and work["p_fail"].max() < 0.02


def test_what_needs_failures_is_refused(study, tmp_path):
    with pytest.raises(rulfront.InputError, match="costed only on failures"):
        rulfront.select(study, failure_cost=10, replacement_cost=1)
    with pytest.raises(rulfront.InputError, match="failures are needed for forest"):
        rulfront.run(early(30, 0)[0], tmp_path, methods=["forest"], **RUN)
    with pytest.raises(rulfront.InputError, match="too few"):
        rulfront.analyse(study)


def test_lasers_that_go_on_to_fail_come_first(shared, tmp_path):
    rows = pd.read_csv(shared / "real" / "laser.csv", dtype={"unit": str})
    seen = rows[rows["time"] <= 2500].drop(columns="failed")
    study = rulfront.run(seen, tmp_path, **RUN | {"fails_when": "current_increase_pct>=10"})
    assert set(rulfront.select(study).predict(seen)["unit"][:3]) == set(rows.loc[rows["failed"] == 1, "unit"])
