"""Reasons, the signals that matter, and the lives that a unit resembles: true where they should be, and else silent."""

import numpy as np
import pytest

import rulfront
from rulfront import Fleet, Unit

SENSORS = ["pressure", "vibration", "temperature", "flow"]


def faulty(units, seed, size=8):
    """Each unit fails 50 steps after a fault starts in the sensor that its id names. Flow never matters."""
    rng, fleet = np.random.default_rng(seed), []
    for number in range(units):
        sensor, age = number % 3, np.arange(1.0, rng.integers(100, 260))
        readings = rng.normal([100, 5, 60, 30], 1, (len(age), 4))
        readings[:, sensor] += (-size if sensor == 0 else size) * np.clip(1 - (age[-1] - age) / 50, 0, 1)
        fleet.append(Unit(f"{SENSORS[sensor]} {seed}.{number}", age, readings, life=age[-1]))
    return Fleet(fleet, SENSORS)


def ahead_of_failure(fleet, steps):
    return fleet.with_units([unit.until(unit.life - steps) for unit in fleet.units])


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    methods, folder = ["baseline", "forest", "similarity", "blend"], tmp_path_factory.mktemp("reasons")
    return rulfront.run(faulty(45, 0), folder, methods=methods, seeds=3, epochs=8, cap=80, workers=0, quiet=True)


@pytest.mark.parametrize("method", ["baseline", "forest", "blend"])
def test_the_faulty_sensor_is_the_first_reason_with_its_direction_and_usual_value(study, method):
    model = rulfront.select(study, method=method)
    work = model.predict(ahead_of_failure(faulty(60, 1), 20))
    named, truth = (work[column].str.split().str[0] for column in ("reasons", "unit"))
    assert (named == truth).mean() >= 0.9
    pressure = work.loc[(named == truth) & (truth == "pressure"), "reasons"]
    assert pressure.str.match(r"pressure low \(\d-cycle mean 9[3-7]\.\d, usually (100\.[01]|99\.9)\)").all()
    healthy = model.predict(ahead_of_failure(faulty(60, 2), 90))
    assert (healthy["reasons"] != "").mean() <= 0.2


def test_the_lives_named_had_the_same_fault(study):
    work = rulfront.select(study, method="similarity").predict(ahead_of_failure(faulty(30, 1), 10))
    assert (work["resembles"].str.split().str[0] == work["unit"].str.split().str[0]).all()
    name, lasted = work["resembles"][0].split(";")[0].split(" (lasted ")
    assert {unit.id: unit.life for unit in faulty(45, 0).units}[name] == float(lasted.rstrip(")"))


def test_the_report_shows_the_signals_that_matter(study):
    (noted,) = study.notes("signals").values()
    assert {signal["name"] for signal in noted["signals"] if signal["clear"]} == set(SENSORS[:3])
    assert "Which signals matter" in (study.path / "report.html").read_text()


@pytest.mark.slow
def test_sensors_that_are_noise_give_no_reason_and_do_not_matter(tmp_path):
    study = rulfront.run(faulty(45, 0, size=0), tmp_path, methods=["forest"], cap=80, workers=0, quiet=True)
    model, (noted,) = rulfront.select(study), study.notes("signals").values()
    assert "no-better-than-age" in [found["code"] for found in model.to_dict()["notices"]]
    assert not any(signal["clear"] for signal in noted["signals"])
    assert (model.predict(ahead_of_failure(faulty(30, 1, size=0), 20))["reasons"] == "").all()
