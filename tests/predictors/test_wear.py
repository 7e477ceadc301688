"""`wear`, on six simulated lives whose wear is hidden under their use."""

import numpy as np
import pytest

import rulfront
from rulfront import Fleet, Unit

SENSORS = tuple(f"sensor {number}" for number in range(8))
BY_USE, BY_WEAR = np.random.default_rng(0).normal(size=(2, 8)), np.random.default_rng(1).normal(size=8)


def lives(count, seed, wear=1.0, shortest=60, longest=100):
    """Use moves each sensor ten times as much as a whole life's wear does, and is not recorded."""
    rng, units = np.random.default_rng(seed), []
    for number, life in enumerate(rng.integers(shortest, longest, count)):
        age = np.arange(1.0, life + 1)
        worn = wear * np.expm1(4 * age / life) / np.expm1(4)
        readings = 10 * rng.normal(size=(life, 2)) @ BY_USE + np.outer(worn, BY_WEAR) + rng.normal(0, 0.05, (life, 8))
        units.append(Unit(f"{seed}-{number}", age, readings, life=float(life)))
    return Fleet(units, SENSORS)


def trained(fleet, folder):
    return rulfront.run(fleet, folder, methods=["age", "wear"], cap=50, refit=True, workers=0, quiet=True)


def errors(study, fleet):
    rows = rulfront.score(study, fleet)
    return ((rows["rul_pred"] - rows["rul_true"].clip(upper=50)) ** 2).groupby(rows["method"]).mean() ** 0.5


def test_it_finds_the_wear_and_a_young_worn_unit(tmp_path):
    study = trained(lives(6, 0), tmp_path)
    found = errors(study, lives(20, 1))
    assert found["wear"] < 0.6 * found["age"] and rulfront.select(study).to_dict()["method"] == "wear"
    young = rulfront.score(study, lives(10, 2, shortest=35, longest=40), methods=["wear"]).query("rul_true <= 2")
    assert young["rul_pred"].max() < 15


@pytest.mark.parametrize("seed", range(3))
def test_it_is_little_worse_than_age_where_the_sensors_know_nothing(tmp_path, seed):
    found = errors(trained(lives(6, seed, wear=0), tmp_path), lives(20, 9, wear=0))
    assert found["wear"] < 1.25 * found["age"]
