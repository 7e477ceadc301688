"""The outlook by period, drift and similar lives, with a real model on pumps that it has not seen."""

import numpy as np
import pandas as pd
import pumps
import pytest
from support import current_fleet

from rulfront.datasets.calendar import dated_table, in_service
from rulfront.datasets.simulators import flat_then_fast
from rulfront.datasets.sources import load
from rulfront.worklist.assessment import PredictOptions, assess
from rulfront.worklist.demand import DemandForecast, horizons_of
from rulfront.worklist.likeness import PastLives, drift, present_states
from rulfront.worklist.model.public import loaded
from rulfront.worklist.spares import count_range
from rulfront.worklist.states import LifeStates, advanced

DATE = pd.Timestamp("2022-04-20")
FRESH = dated_table(in_service(flat_then_fast(3000, 21).fleet, 400, 260, 21))
NOW = pumps.until(DATE, FRESH)


def assessment(model, table=NOW):
    current = current_fleet(table, loaded(model).card.layout, as_of=DATE)
    states = LifeStates.concatenate(advanced(loaded(model), [current.fleet]))
    return assess(loaded(model), states, current, PredictOptions()), current.as_of


def days_left(units):
    failures = FRESH[FRESH["failed"] == 1].set_index("unit")["date"]
    return ((failures - DATE) / pumps.DAY).reindex([unit.id for unit in units]).fillna(np.inf).to_numpy()


def test_the_outlook_agrees_with_the_list_and_with_what_follows(pump_model):
    model, (now, as_of) = loaded(pump_model), assessment(pump_model)
    ahead, left = DemandForecast(model, now, PredictOptions().horizon_for(model.card)), days_left(now.fleet.units)
    assert ahead.chance(ahead.horizon) == pytest.approx(now.forecasts.chance)
    came = (left[:, None] <= horizons_of(model.card.cap)).mean(axis=0)
    assert ahead.curves().mean(axis=0) == pytest.approx(came, abs=0.07)

    edges, step = ahead.edges(as_of)
    assert step == "month" and [f"{DATE + edge * pumps.DAY:%F}" for edge in edges[1:3]] == ["2022-05-01", "2022-06-01"]
    failing, spare = ahead.by_edges(edges)
    assert (spare >= failing).all()
    for start, end, chances in zip(edges, edges[1:], np.diff(failing).T, strict=False):
        _, low, high = count_range(chances, model.calibration.failures, 0.9)
        assert low <= ((left > start) & (left <= end)).sum() <= high


def test_drift_is_told_of_a_sensor_that_moved_and_of_no_other(pump_model):
    def shifts(table, at_training=()):
        states = present_states(loaded(pump_model), assessment(pump_model, table)[0].fleet)
        return drift(loaded(pump_model), states, at_training)

    def moved(*arguments):
        return [one["sensor"] for one in shifts(*arguments) if one["moved"]]

    warmer = NOW.assign(temperature=NOW["temperature"] + 3)
    assert moved(NOW) == [] and moved(warmer, shifts(NOW)) == ["temperature"]
    assert moved(warmer, shifts(warmer)) == [] == moved(NOW, shifts(warmer))
    assert moved(warmer[warmer["unit"].isin(warmer["unit"].unique()[:9])]) == []


def test_a_worn_pump_is_like_lives_that_soon_ended_and_a_sound_one_is_not(pump_model):
    model, fleet = loaded(pump_model), assessment(pump_model)[0].fleet
    past, left = (
        PastLives.of(model, load(pumps.TABLE, age="age", rule=model.card.layout.rule).train),
        days_left(fleet.units),
    )
    alike = [past.nearest(state, "", "") for state in present_states(model, fleet)]
    theirs = np.array([np.median([moment["left"] for moment in own]) for own in alike])
    assert all(len({moment["life"] for moment in own}) == 3 for own in alike)
    assert np.median(theirs[left < 10]) < 15 and np.median(theirs[left > 60]) > 50
    assert past.nearest(np.full(len(fleet.sensors), np.nan), "", "") == []
