"""The caution that the sensors are not shown to help, whichever methods a study has."""

from dataclasses import replace

import numpy as np
import pytest

import rulfront
from rulfront import Fleet, Unit

CAUTION = "no-better-than-age"


def fleet_of(lives, signal):
    """A sensor that rises by `signal` standard deviations over the last 30 steps, and one of noise."""
    rng = np.random.default_rng(0)
    units = []
    for number, life in enumerate(lives):
        age = np.arange(1.0, life + 1)
        readings = rng.normal(size=(life, 2))
        readings[:, 0] += signal * np.clip(1 - (life - age) / 30, 0, 1)
        units.append(Unit(str(number), age, readings, life=life))
    return Fleet(units, ["vibration", "flow"])


def selected(fleet, folder, methods, **options):
    study = rulfront.run(fleet, folder, methods=methods, cap=40, workers=0, quiet=True)
    return rulfront.select(study, **options)


def codes(model):
    return [notice["code"] for notice in model.to_dict()["notices"]]


@pytest.mark.parametrize("signal", [0, 8])
def test_without_the_method_age_noise_draws_the_caution_and_no_reasons_and_a_signal_does_not(tmp_path, signal):
    fleet = fleet_of(np.random.default_rng(1).integers(50, 130, 25), signal)
    model = selected(fleet, tmp_path, ["forest"])
    near_failure = fleet.with_units([unit.until(unit.life - 5) for unit in fleet.units])
    assert (CAUTION in codes(model)) == (not signal)
    assert (model.predict(near_failure)["reasons"] != "").any() == bool(signal)


@pytest.mark.slow
def test_noise_draws_the_caution_where_some_ages_are_unknown(tmp_path):
    fleet = fleet_of(np.random.default_rng(2).integers(90, 110, 30), 0)
    ageless = [
        replace(unit, age=unit.age[:-60], readings=unit.readings[60:], settings=unit.settings[60:], age_known=False)
        for unit in fleet.units[20:]
    ]
    mixed = fleet.with_units([*fleet.units[:20], *(replace(unit, life=unit.age[-1]) for unit in ageless)])
    assert CAUTION in codes(selected(mixed, tmp_path, ["forest"]))


@pytest.mark.slow
def test_beating_a_weibull_curve_that_fits_badly_does_not_count_for_the_sensors(tmp_path):
    two_modes = np.tile([45, 150], 15) + np.random.default_rng(3).integers(5, size=30)
    model = selected(fleet_of(two_modes, 0), tmp_path, ["age", "forest"])
    assert model.to_dict()["method"] == "forest" and CAUTION in codes(model)


def test_a_choice_is_told_of_the_simple_method_that_it_does_not_beat(tmp_path):
    fleet = fleet_of(np.random.default_rng(4).integers(50, 130, 15), 8)
    explanation = " ".join(selected(fleet, tmp_path, ["age", "trees"], method="age").to_dict()["explanation"])
    assert "does not beat trees" in explanation and "does not beat age" not in explanation
