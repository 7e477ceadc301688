"""A planner's questions: as of when, by when, which jobs, and how many spares."""

import numpy as np
import pandas as pd
import pytest
from pumps import DAY, START, TABLE, until
from scipy.stats import binom

from rulfront import InputError
from rulfront.survival.calibration import Calibration
from rulfront.survival.curves import Curve
from rulfront.worklist.outlook import carried
from rulfront.worklist.spares import count_range

DATE = START + 100 * DAY
NOW = until(DATE)


def outlook(surviving, rul, elapsed):
    """The curves, carried so far, of units whose chance of outlasting a time is `surviving`."""
    horizons = np.linspace(0, 100, 201)
    curves = Curve(horizons, np.tile(surviving(horizons), (len(elapsed), 1)), np.full(len(elapsed), rul))
    calibration = Calibration([], curves.take([0]), curves.take([0]), 1000, 100, 1)
    return carried(curves, np.array(elapsed, float), np.full(len(elapsed), np.nan), calibration)


def test_a_unit_that_fails_at_any_age_is_no_nearer_its_end_for_having_run():
    curves = outlook(lambda time: np.exp(-time / 5000), 99.0, [0, 7, 400, 9000])
    np.testing.assert_allclose(1 - curves.survival(30), 1 - np.exp(-30 / 5000), rtol=1e-3)
    np.testing.assert_allclose(curves.rul, 99, atol=0.01)


def test_a_unit_that_wears_out_loses_the_time_and_is_then_overdue():
    # The life left is uniform from 30 to 50.
    curves = outlook(lambda time: np.clip((50 - time) / 20, 0, 1), 40.0, [0, 10, 35, 80])
    np.testing.assert_allclose(curves.rul, [40, 30, 7.5, 0], atol=0.2)
    ranges = [curves.quantile(0.05), curves.quantile(0.95)]
    np.testing.assert_allclose(ranges, [[31, 21, 0.75, 0], [49, 39, 14.25, 0]], atol=0.2)
    np.testing.assert_allclose(1 - curves.survival(10), [0, 0, 2 / 3, 1], atol=0.02)


def test_as_of_ignores_later_rows_and_runs_from_the_date(pump_model):
    then = pump_model.predict(NOW).set_index("unit")
    cut = pump_model.predict(TABLE[TABLE["unit"].isin(NOW["unit"])], as_of=str(DATE.date())).set_index("unit")
    pd.testing.assert_frame_equal(cut, then)
    later = pump_model.predict(NOW, as_of=DATE + 5 * DAY).set_index("unit").loc[then.index]
    worn = then["rul"].between(12, 30)
    assert worn.any() and (then["rul"] - later["rul"])[worn].between(3, 5.5).all()
    assert (later["p_fail"] >= then["p_fail"]).all() and (later["time"] == then["time"]).all()
    assert "better than one made then" in " ".join(pump_model.predict(TABLE, as_of=START - 30 * DAY).attrs["notices"])
    with pytest.raises(InputError, match="not a date"):
        pump_model.predict(NOW, as_of="soon")


@pytest.mark.parametrize("as_of", [None, DATE])
def test_a_quiet_unit_is_flagged_and_ranked_above_the_healthy(pump_model, as_of):
    unit = pump_model.predict(NOW)["unit"].iloc[-3]
    gone = NOW[(NOW["unit"] != unit) | (NOW["date"] <= NOW.query("unit == @unit")["date"].iloc[:-10].max())]
    work = pump_model.predict(gone, as_of=as_of)
    (row,) = work.query("quiet").itertuples()
    assert (row.unit, row.action) == (unit, "monitor") and "no recent reading" in row.warnings
    assert row.Index < work.query("not quiet and action in ['monitor', 'keep running'] and p_fail < 0.1").index.min()
    if as_of is None:
        assert row.rul == pytest.approx(pump_model.predict(gone.query("unit == @unit"))["rul"][0])


def test_due_dates_follow_the_policy_and_orders_precede_them_by_the_lead_time(pump_model):
    work = pump_model.predict(NOW).dropna(subset="due")
    due, order_by = pd.to_datetime(work["due"]), pd.to_datetime(work["order_by"])
    replace, threshold = work["action"] == "replace", pump_model.to_dict()["policy"]["threshold"]
    assert (due - order_by == 3 * DAY).all() and replace.any() and (order_by[replace] <= DATE).all()
    # The order falls the usual warning before the curve's median, which lies within the range.
    wait, ranges = (order_by - DATE)[~replace] / DAY, (work[["rul_low", "rul_high"]][~replace] - threshold).clip(14)
    assert wait.between(ranges["rul_low"] - 1, ranges["rul_high"]).all() and wait.nunique() > 2


def test_jobs_are_those_that_save_most_by_each_assets_own_costs(pump_model):
    work = pump_model.predict(NOW).set_index("unit")
    dear = work.index[8]
    assets = pd.DataFrame({"unit": [dear, work.index[0]], "failure cost": [1e6, 1.5], "replacement cost": [2, None]})
    jobs = pump_model.predict(NOW, jobs=3, assets=assets)
    assert jobs["unit"].tolist() == [dear, *work.index[1:3]]
    np.testing.assert_allclose(jobs["saving"], work["p_fail"][jobs["unit"]] * [1e6, 10, 10] - [2, 1, 1])
    assert f"marked for replacement: {work.index[0]}" in " ".join(jobs.attrs["notices"])
    assert "are expected to pay" in " ".join(pump_model.predict(NOW, jobs=25).attrs["notices"])


def test_the_summary_adds_up_the_list(pump_model):
    work = pump_model.predict(TABLE, as_of=DATE, horizon=20)
    summary, running = work.attrs["summary"], work.query("action != 'failed'")
    assert summary["failures"][0] == pytest.approx(running["p_fail"].sum()) and summary["units"] == len(running)
    assert (
        summary["spares"][1] >= (running["action"] == "replace").sum() and summary["spares"][0] > summary["failures"][0]
    )


def test_a_counts_range_is_binomial_with_many_past_failures_and_wider_with_few():
    chances = np.append(np.full(500, 0.05), np.ones(3))
    np.testing.assert_allclose(
        count_range(chances, 10**9, 0.9)[1:], np.add(binom.interval(0.9, 500, 0.05), 3), atol=1.5
    )
    covered = []
    for rng in map(np.random.default_rng, range(300)):
        past = rng.poisson(20)
        _, low, high = count_range(np.full(1000, past / 1000), past, 0.9)
        covered.append(low <= rng.binomial(1000, 0.02) <= high)
    assert 0.85 <= np.mean(covered) <= 0.97


def test_a_feed_that_stopped_long_ago_orders_no_replacement_and_promises_no_count(pump_model):
    then, now = (pump_model.predict(NOW, as_of=date) for date in (DATE, DATE + 400 * DAY))
    assert now["quiet"].all() and (now["action"] == "replace").sum() == (then["action"] == "replace").sum()
    assert (now["rul_low"] == 0).all() and not now["at_least"].any() and now.attrs["summary"]["spares"][1] == 0
