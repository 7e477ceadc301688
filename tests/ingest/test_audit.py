from dataclasses import replace

import numpy as np
import pytest
from support import as_table, cut_short

from rulfront import InputError, check, run
from rulfront.datasets.simulators import simulate

FLEET = cut_short(simulate(30), 150, 300)
LEFT, AGE = FLEET.stacked("remaining"), FLEET.stacked("age")
FAILED = np.repeat(FLEET.failed, FLEET.lengths)
LEAKS = {
    "countdown": 24 * LEFT + 7,
    "noisy countdown": LEFT + np.random.default_rng(0).normal(0, 2, len(LEFT)),
    "capped countdown": np.minimum(LEFT, 100),
    "fails soon": 1.0 * (FAILED & (LEFT < 30)),
    "share used": AGE / (AGE + LEFT),
    "whole life": AGE + LEFT,
    "fate": np.where(FAILED, "scrapped", "in service"),
}


def test_a_clean_fleet():
    audit = check(as_table(FLEET).assign(odometer=3 * AGE))
    assert (audit.rows, audit.units, audit.failed, audit.conditions) == (len(AGE), 30, FLEET.failed.sum(), 3)
    assert audit.censored == 30 - audit.failed > 0 and not audit.leaks


@pytest.mark.parametrize("name", LEAKS)
def test_leaks_are_found(name):
    assert list(check(as_table(FLEET).assign(x7=LEAKS[name])).leaks) == ["x7"]


def test_run_stops_on_a_leak_unless_it_is_dropped_or_vouched_for(tmp_path):
    table = as_table(FLEET).assign(x7=LEFT)
    with pytest.raises(InputError, match="'x7' leaks"):
        run(table, tmp_path / "study")
    assert not (tmp_path / "study").exists()
    assert not check(table, ignore=["x7"]).leaks and not check(table, trust=["X7"]).leaks


def test_faults_are_named():
    table = as_table(FLEET).assign(flat=1.0, patchy=np.where(AGE % 4 == 0, np.sin(AGE), np.nan))
    table.loc[::40, "sensor_4"] = -9999
    text = " ".join(check(table[~((table["unit"] == "2") & table["cycle"].between(20, 39))], trust="sensor_4").warnings)
    for part in ("never change: flat", "sensor_4 (-9999)", "patchy (75%)", "longest is 21, in unit 2"):
        assert part in text


def test_an_error_code_does_not_make_a_sensor_a_setting():
    table = as_table(FLEET)
    clean = check(table)
    table.loc[::40, "sensor_4"] = -9999
    coded = check(table, trust="sensor_4")
    assert (coded.sensors, coded.conditions) == (clean.sensors, 3)


@pytest.mark.parametrize("ages_known", [True, False])
def test_histories_that_start_in_mid_life_draw_a_warning(ages_known):
    whole, rng, units = simulate(40), np.random.default_rng(0), []
    for unit in whole.units:
        start = int(rng.uniform(0, 0.6) * len(unit))
        shift = 0 if ages_known else start
        units.append(
            replace(
                unit,
                age=unit.age[start:] - shift,
                readings=unit.readings[start:],
                settings=unit.settings[start:],
                life=unit.life - shift,
            )
        )
    assert any("mid-life" in warning for warning in check(as_table(whole.with_units(units))).warnings)
    assert not check(as_table(whole)).warnings


def test_the_batteries(shared):
    hnei = check(shared / "battery" / "hnei_cycles.csv")
    assert (hnei.rows, hnei.failed, hnei.leaks) == (15064, 14, {})
    nasa = check(shared / "battery" / "nasa_discharges.csv", fails_when="capacity_ah<1.4")
    assert (nasa.failed, nasa.censored) == (10, 10) and "Left out 14 units" in " ".join(nasa.warnings)
