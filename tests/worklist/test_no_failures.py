"""A fleet in which no unit has failed yet, with a stated limit."""

import numpy as np
import pandas as pd
import pytest
from support import as_table

import rulfront
from rulfront.datasets import simulators

RUN = {"fails_when": "wear>=10", "workers": 0, "quiet": True}


def early(units, seed, until=90):
    """The records up to an age before any failure, and each unit's true RUL then."""
    fleet = simulators.drift_to_limit(units, seed).fleet
    alive = [unit for unit in fleet.units if unit.life > until]
    rows = as_table(fleet.with_units([unit.until(until) for unit in alive])).drop(columns="failed")
    return rows, pd.Series({unit.id: unit.life - until for unit in alive})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return rulfront.run(early(30, 0)[0], tmp_path_factory.mktemp("early"), **RUN)


def test_the_intervals_hold_and_the_model_says_what_it_assumes(study, tmp_path):
    rulfront.select(study, tmp_path / "model")
    model, (rows, truth) = rulfront.load_model(tmp_path / "model"), early(300, 1, until=130)
    work = model.predict(rows).set_index("unit")
    capped = truth[work.index].clip(upper=model.to_dict()["cap"])
    assert capped.between(work["rul_low"], work["rul_high"]).mean() >= 0.85
    assert (work["rul_high"] - work["rul_low"]).median() < 0.6 * capped.max()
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


def pads(shape=lambda used: 12 - 9 * used, units=15, most=0.9):
    """Readings of a signal that meets its limit when the life is used up, and each unit's true RUL."""
    rng, parts, truth = np.random.default_rng(0), [], {}
    for number in range(units):
        life = 100 * rng.lognormal(0, 0.15)
        cycle = np.arange(1, int(life * rng.uniform(0.4, most)))
        parts.append(
            pd.DataFrame(
                {"unit": str(number), "cycle": cycle, "x": shape(cycle / life) + rng.normal(0, 0.05, len(cycle))}
            )
        )
        truth[str(number)] = life - cycle[-1]
    return pd.concat(parts, ignore_index=True), pd.Series(truth)


def model_of(rows, folder, rule="x<=3"):
    return rulfront.select(rulfront.run(rows, folder, seeds=3, **RUN | {"fails_when": rule}))


def test_a_unit_that_leaves_its_course_or_has_faulty_readings_or_none(tmp_path):
    line = 12 - 0.09 * np.arange(1, 96)
    paths = {
        "step": [*line[:40], 3.4, 3.3, 3.2],
        "faster": [*line[:40], *(8.4 - 0.5 * np.arange(1, 10))],
        "error code": [*line[:93], 999, line[94]],
        "unread": [np.nan] * 20,
    }
    rows = pd.concat(pd.DataFrame({"unit": name, "cycle": np.arange(len(x)) + 1, "x": x}) for name, x in paths.items())
    work = model_of(pads()[0], tmp_path).predict(rows).set_index("unit")
    assert work["rul"].drop("unread").max() < 7
    unread = work.loc["unread"]
    assert (unread["rul_low"], unread["action"]) == (0, "monitor") and "no forecast without" in unread["warnings"]


def test_exponential_wear_is_not_forecast_late(tmp_path):
    rows, truth = pads(lambda used: np.exp(3 * used))
    model = model_of(rows, tmp_path, "x>=20.08")
    work = model.predict(rows).set_index("unit")
    assert abs((work["rul"] - truth.clip(upper=model.to_dict()["cap"])).mean()) < 4 and "exponentially" in repr(model)


def test_one_or_two_failures_that_came_early_are_pointed_out(tmp_path):
    rows, _ = pads(lambda used: 12 - 3 * used - 30 * np.maximum(used - 0.8, 0), units=25, most=1.08)
    failed = rows.loc[rows["x"] <= 3, "unit"].unique()
    assert len(failed) >= 2 and "expect this list to be too late" in repr(
        model_of(rows[~rows["unit"].isin(failed[2:])], tmp_path)
    )


def test_what_contradicts_the_assumptions_is_asked_about_or_draws_a_caution():
    rows = pads()[0]
    flow = np.where(np.random.default_rng(0).uniform(size=len(rows)) < 0.3, 1.5, 1)
    for code, table in {
        "failed-otherwise": rows.assign(failed=rows["unit"] == "3"),
        "starts-again": rows.assign(x=12 - 0.2 * (rows["cycle"] % 30) + rows["x"] / 100),
    }.items():
        with pytest.raises(rulfront.InputError, match=f"--confirm {code}"):
            rulfront.check(table, fails_when="x<=3")
        assert rulfront.check(table, fails_when="x<=3", confirm=code).units == rows["unit"].nunique()
    for table in (rows, rows.assign(x=rows["x"] * flow, setting_1=flow)):
        codes = {found.code for found in rulfront.check(table, fails_when="x<=3").noticed}
        assert ("limit-under-settings" in codes) == (table is not rows)


@pytest.mark.parametrize(
    ("file", "limit"),
    [
        ("condition/cutters.csv", "flute_1>=165 or flute_2>=165 or flute_3>=165"),
        ("real/crack_alloy.csv", "crack_in>=1.6"),
        ("real/luminosity.csv", "luminosity<=0.6"),
    ],
)
def test_at_half_their_lives_the_ranges_of_measured_fleets_hold(shared, tmp_path, file, limit):
    rows = pd.read_csv(shared / file).rename(columns={"tool": "unit", "cut": "time"}).astype({"unit": str})
    life = rows[rows.eval(limit)].groupby("unit")["time"].min()
    early = rows[rows["time"] <= rows["unit"].map(life) / 2].drop(columns="failed", errors="ignore")
    model = model_of(early, tmp_path, limit)
    work = model.predict(early).set_index("unit")
    left = (life[work.index] - work["time"]).clip(upper=model.to_dict()["cap"])
    assert left.between(work["rul_low"], work["rul_high"] + 1e-6).mean() >= 0.8


def test_of_several_limits_the_nearest_counts(tmp_path):
    rows, truth = pads()
    # Half the units wear in another signal, which rises.
    other = rows["unit"].astype(int) % 2 == 1
    rows = rows.assign(y=np.where(other, 100 * (12 - rows["x"]), 0.0), x=rows["x"].mask(other, 12))
    model = model_of(rows, tmp_path, "x<=3 or y>=900")
    work = model.predict(rows).set_index("unit")
    assert work["rul"].corr(truth.clip(upper=model.to_dict()["cap"])) > 0.95
    rows.loc[rows.index[-1], "y"] = 901
    assert model.predict(rows).set_index("unit").loc["14", "action"] == "failed"
    assert rulfront.check(rows, fails_when="x<=3 or y>=900").failed == 1
    assert rulfront.check(rows, fails_when="x<=3 and y>=900").failed == 0
