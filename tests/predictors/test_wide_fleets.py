"""A fleet with more sensors than the tree models read."""

import numpy as np
import onnxruntime
import pytest

import rulfront
from rulfront.features.screening import MOST_SENSORS, screened_sensors

SENSORS = [f"s{number}" for number in range(150)]
RARE = 140


def fleet(seed, units=40):
    """Sixty sensors show the usual wear. One unit in eight fails young, with four steps' warning in another."""
    rng, lives = np.random.default_rng(seed), []
    for number in range(units):
        is_rare = number % 8 == 0
        age = np.arange(1.0, rng.integers(40, 70) if is_rare else rng.integers(70, 120))
        readings = rng.normal(size=(len(age), len(SENSORS)))
        if is_rare:
            readings[-4:, RARE] += 9
        else:
            readings[:, :60] += 5 * np.clip(1 - (age[-1] - age) / 40, 0, 1)[:, None]
        lives.append(rulfront.Unit(str(number), age, readings, life=age[-1]))
    return rulfront.Fleet(lives, SENSORS)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_the_one_sensor_of_a_rare_short_warning_is_kept_beside_many_that_say_the_same(seed):
    kept = screened_sensors(fleet(seed), 60, seed)
    assert len(kept) == MOST_SENSORS and RARE in kept and (kept < 60).sum() > 10


@pytest.mark.parametrize("method", ["trees", pytest.param("forest", marks=pytest.mark.slow)])
def test_a_wide_model_warns_with_the_right_reason_and_exports(method, tmp_path):
    study = rulfront.run(fleet(0), tmp_path / "study", methods=[method], seeds=2, workers=0, quiet=True)
    rulfront.select(study, tmp_path / "model")
    model, fresh = rulfront.load_model(tmp_path / "model"), fleet(5, 2)
    now = fresh.with_units([fresh.units[0].until(fresh.ends[0] - 1), fresh.units[1].until(25)])
    work = model.predict(now).set_index("unit")
    assert work.loc["0", "rul"] < 0.7 * work.loc["1", "rul"] and work.loc["0", "reasons"].startswith(f"s{RARE} high")
    model.export(tmp_path / "model.onnx")
    given = {"readings": now.units[0].readings, "age": now.units[0].age}
    assert onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, given)[0] == pytest.approx(
        work.loc["0", "rul"], abs=0.01
    )
