"""The track record on a fleet whose law is known, so that its stored forecasts are exactly right, or wrong at will."""

import numpy as np
import pandas as pd
import pytest

from rulfront.replay.observed import ObservedLives
from rulfront.replay.track_record import StoredList, track_record
from rulfront.report.replay_words import calibration_line
from rulfront.worklist.demand import horizons_of

CAP, DAYS, EVERY, SHAPE = 120.0, 210, 14, 4
NO_MARKS = pd.DataFrame(columns=["unit", "component", "read_at", "date"])


def kept(units, seed, stated=1.0, pulled_at=1.1):
    """Weibull lives of known scale, seen daily. Lists state `stated` times the hazard, and pull the riskiest units."""
    rng = np.random.default_rng(seed)
    names, scale = np.array([f"u{number}" for number in range(units)]), rng.uniform(60, 260, units)
    end, lists = np.ceil(scale * rng.weibull(SHAPE, units)), []
    failed = end <= DAYS
    end = np.minimum(end, DAYS)
    for date in np.arange(0.0, DAYS, EVERY):
        running = np.flatnonzero(end > date)
        own, so_far = scale[running, None], (date / scale[running, None]) ** SHAPE
        curves = -np.expm1(-stated * (((date + horizons_of(CAP)) / own) ** SHAPE - so_far))
        low, high = (own * (so_far - np.log([0.95, 0.05]) / stated) ** (1 / SHAPE) - date).clip(max=CAP).T
        rows = {"unit": names[running], "component": "", "read_at": date, "date": date}
        lists.append(StoredList(date, pd.DataFrame(rows | {"rul_low": low, "rul_high": high}), curves, CAP, 1.0))
        pulled = running[(curves[:, 8] > pulled_at) & (end[running] > date + 2)]
        end[pulled], failed[pulled] = date + 2, False
    lives = pd.DataFrame({"unit": names, "component": "", "first": 0.0, "end": end, "failed": failed})
    return track_record(lists, NO_MARKS, ObservedLives(lives, None, DAYS, []), 2, 30), failed


@pytest.mark.parametrize("pulled_at", [1.1, 0.1], ids=["left alone", "acted on"])
def test_right_forecasts_expect_the_failures_that_come(pulled_at):
    found, failed = kept(20_000, 0, pulled_at=pulled_at)
    assert found["observed_failures"] == found["failed"] == found["missed"] == failed.sum()
    assert found["expected_failures"] == pytest.approx(failed.sum(), rel=0.04)
    assert sum(period["observed"] for period in found["periods"]) == failed.sum()
    assert bool(found["ranges"]["taken_out"]) == (pulled_at < 1)


def test_nine_in_ten_right_ranges_hold():
    """One that reaches the cap cannot be outlasted, and holds 19 times in 20."""
    ranges = kept(20_000, 1)[0]["ranges"]
    assert 0.9 <= ranges["held"] / sum(ranges.values()) <= 0.95
    assert ranges["failed_sooner"] / sum(ranges.values()) == pytest.approx(0.05, abs=0.01)


@pytest.mark.slow
def test_right_forecasts_are_seldom_blamed_and_wrong_ones_are():
    right = [kept(150, seed, pulled_at=0.2)[0] for seed in range(60)]
    assert np.mean(["more than chance" in calibration_line(found) for found in right]) <= 0.1
    within = [one["range"][0] <= one["observed"] <= one["range"][1] for found in right for one in found["periods"]]
    assert np.mean(within) >= 0.88
    for stated, word in ((0.5, "too low"), (2.0, "too high")):
        found = kept(300, 0, stated)[0]
        assert word in calibration_line(found)
        assert found["ranges"]["failed_sooner" if stated < 1 else "lasted_longer"] > 0.08 * sum(
            found["ranges"].values()
        )


def test_one_unit_that_far_outlives_its_forecast_does_not_decide_the_verdict():
    lives = pd.DataFrame({"unit": ["a"], "component": "", "first": 0.0, "end": 90.0, "failed": False})
    rows = lives.assign(read_at=0.0, date=0.0, rul_low=0.0, rul_high=1.0)
    stored = StoredList(0.0, rows, np.ones((1, len(horizons_of(CAP)))), CAP, 1.0)
    found = track_record([stored], NO_MARKS, ObservedLives(lives, None, 90.0, []), 2, 30)
    assert 3 <= found["expected_failures"] <= 4 and "could be chance" in calibration_line(found)


def test_each_mark_has_the_outcome_that_was_worked_out_by_hand():
    # With a lead time of 2 and a window of 30: unit, end, failed, marked on.
    cases = [
        ("in time", 50, True, 40),
        ("too late", 50, True, 49),
        ("never", 50, True, None),
        ("too early", 90, True, 10),
        ("replaced", 42, False, 40),
        ("well", 100, False, None),
    ]
    lives = pd.DataFrame(cases, columns=["unit", "end", "failed", "date"]).assign(component="", first=0.0, read_at=0.0)
    lives = lives.astype({"end": float})
    rows = lives.assign(date=0.0, rul_low=0.0, rul_high=CAP)
    stored = StoredList(0.0, rows, np.zeros((len(rows), len(horizons_of(CAP)))), CAP, 1.0)
    found = track_record([stored], lives.dropna(), ObservedLives(lives.drop(columns="date"), None, 100.0, []), 2, 30)
    assert [found[key] for key in ("caught", "missed", "too_early", "unresolved", "failed")] == [1, 2, 1, 1, 4]
    assert {one["unit"]: (one["warning_time"], one["outcome"]) for one in found["failures"]} == {
        "in time": (10, "caught"),
        "too late": (1, "missed"),
        "never": (None, "missed"),
        "too early": (80, "marked too early"),
    }
