"""A state that is fed in pieces, with late and corrected rows and late entries, gives what the whole table gives."""

from dataclasses import replace

import numpy as np
import pandas as pd
import plant
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import as_table

import rulfront
from rulfront.datasets.simulators import simulate
from rulfront.executors import THREADS
from rulfront.ingest import current
from rulfront.ingest.batches import correcting
from rulfront.ingest.config import chosen_options
from rulfront.ingest.parsing import Parsing, parse
from rulfront.ingest.readings import Readings
from rulfront.ingest.store import Store
from rulfront.tables.read import Parts, read_table
from rulfront.worklist.assessment import PredictOptions, assess
from rulfront.worklist.model.public import loaded
from rulfront.worklist.states import Detail, LifeStates, advanced
from rulfront.worklist.table import work_list
from rulfront.worklist.tracking import Tracker

QUICK = {"seeds": 2, "epochs": 2, "workers": 0, "quiet": True}
METHODS = ["baseline", "cnn", "age", "trees", "forest trees=5", "degradation", "blend"]


def with_gaps(fleet, seed):
    rng = np.random.default_rng(seed)
    blank = {name: np.where(rng.random(v.shape) < 0.15, np.nan, v) for name, v in columns(fleet).items()}
    return fleet.but(**blank).keep(np.flatnonzero(rng.random(len(fleet.age)) < 0.8))


def columns(fleet):
    return {"readings": fleet.readings, "setting_values": fleet.setting_values}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return rulfront.run(simulate(10), tmp_path_factory.mktemp("states"), methods=METHODS, **QUICK)


@pytest.fixture(scope="module", params=METHODS)
def model(study, request):
    return loaded(rulfront.select(study, method=request.param))


@settings(max_examples=8)
@given(seed=st.integers(0, 2**16), pieces=st.integers(2, 9))
def test_every_bank_goes_on_from_its_state(model, seed, pieces):
    rng, fleet = np.random.default_rng(seed), with_gaps(simulate(3, seed=seed), seed).unlabelled()
    numbers = np.arange(len(fleet.age)) - fleet.firsts[fleet.owner]
    stops = np.sort(
        rng.integers(0, fleet.lengths, (pieces, len(fleet))) // rng.choice([1, 1, 100], (pieces, 1)), axis=0
    )
    state, start = None, np.zeros(len(fleet), int)
    for stop in (*stops, fleet.lengths - 1):
        piece = fleet.keep(np.flatnonzero((numbers >= start[fleet.owner]) & (numbers <= stop[fleet.owner])))
        if (stop < fleet.lengths - 1).any():
            # The last step is still averaging rows, and will read otherwise next time.
            piece.readings[piece.lasts] += 3
        state = LifeStates.concatenate(advanced(model, [piece], Detail.LOOKING_BACK, before=state))
        state, start = LifeStates.from_file(*state.to_file()), stop

    (whole,) = advanced(model, [fleet], Detail.LOOKING_BACK)
    np.testing.assert_array_equal(state.fleet.readings, whole.fleet.readings)
    np.testing.assert_array_equal(state.by_life["repeats"], whole.by_life["repeats"])
    np.testing.assert_allclose(state.by_life["survival"], whole.by_life["survival"], atol=1e-4)
    # The plain mean over the members, with nothing skipped, is the oracle.
    rul = np.mean([member.predict(fleet).rul for member in model.members], axis=0)
    made = np.isfinite(whole.by_step["rul"])
    steps = (fleet.firsts[state.fleet.owner] + state.by_step["number"])[made]
    np.testing.assert_allclose(state.by_step["rul"][made], whole.by_step["rul"][made], atol=1e-3)
    if not model.curves:
        np.testing.assert_allclose(state.by_step["rul"][made], rul[steps], atol=1e-3)


def by_component():
    tables, _ = plant.plant(machines=5)
    readings = tables.pop("data")
    return readings, "datetime", tables, {"by_component": True, "rule": "vibration>50"}


def dense_tags():
    """Long, with rows averaged three to a step, an hour meter that is seldom read, and a flag."""
    rows = as_table(simulate(7))[["unit", "cycle", "sensor_1", "sensor_2", "failed"]]
    rows["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows["cycle"] + 9 * rows["unit"].astype(int), "D")
    rows["hours"] = (24 * rows.pop("cycle") + 500).where(np.arange(len(rows)) % 40 == 39)
    rows = rows.melt(["unit", "date"], var_name="tag").dropna()
    return rows, "date", {}, {"age": "hours", "event": "failed", "step": 3}


def presumed_new():
    rows = as_table(simulate(7))[["unit", "cycle", "sensor_1", "sensor_2"]]
    rows["rul"] = rows.groupby("unit")["cycle"].transform("max") - rows["cycle"]
    rows["date"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.pop("cycle") + 30 * rows["unit"].astype(int), "D")
    return rows, "date", {}, {}


@pytest.fixture(scope="module", params=[by_component, dense_tags, presumed_new])
def fleet(request, tmp_path_factory):
    readings, time, logs, options = request.param()
    study = rulfront.run(readings, tmp_path_factory.mktemp("fleet"), methods=["trees"], **logs, **options, **QUICK)
    model = rulfront.select(study)
    return model, readings, time, logs


class Feed:
    """Takes batches as a server does, and keeps its place in a file between lists."""

    def __init__(self, model):
        self.model, self.batches, self.segments, self.saved = loaded(model), [], [], None

    def list_after(self, rows, logs):
        layout = self.model.card.layout
        self.batches.append(correcting(replace(read_table(rows), source=f"batch {len(self.batches)}")))
        arrived = Store(parse(self.batches[-1], Parsing(layout, for_lists=True), None, THREADS, np.inf).segments)
        self.segments += arrived.segments
        store, tracker = Store(list(self.segments)), Tracker(self.model, layout, Detail.LATEST)
        if self.saved:
            tracker.restore(*self.saved)
        readings = Readings(store, tracker.coverage(store, arrived), THREADS)
        lives, states = tracker.advance(readings, arrived, chosen_options("", logs)[1])
        self.saved, asked = tracker.to_file(), PredictOptions()
        return work_list(self.model, assess(self.model, states, lives.current, asked), lives.current, asked)


@settings(max_examples=6)
@given(seed=st.integers(0, 2**16))
def test_a_fleet_fed_in_random_pieces_gives_the_list_of_the_whole_table(fleet, seed):
    (model, readings, time, logs), rng = fleet, np.random.default_rng(seed)
    share = readings[time].rank(pct=True).to_numpy()
    cuts = np.sort(rng.uniform(0.15, 1, 5))
    arrives = np.searchsorted(cuts, share)
    late = rng.choice(len(readings), 4)
    arrives[late] = np.minimum(arrives[late] + rng.integers(1, 3, 4), len(cuts))
    logged = {name: rng.random(len(log)) < 0.9 for name, log in logs.items() if name != "assets"}
    feed, signal = Feed(model), readings.columns[-1] if "value" in readings or logs else "sensor_1"

    for turn in np.unique(arrives):
        sent = readings[
            (arrives < turn) & ~readings.get("tag", pd.Series("", readings.index)).isin(["failed", "hours"])
        ]
        corrected = sent.sample(min(2, len(sent)), random_state=seed)
        rows = pd.concat(
            [
                readings[arrives == turn],
                corrected.assign(**{signal: (corrected[signal] + 5).mask(rng.random(len(corrected)) < 0.3)}),
            ]
        )
        # Some entries are late, and some are withdrawn.
        logged = {name: known ^ (rng.random(len(known)) < 0.03) for name, known in logged.items()}
        known = {name: log[logged[name]] if name in logged else log for name, log in logs.items()}
        found = feed.list_after(rows, known)
        expected = model.predict(Parts("all", lambda: list(feed.batches)), **known)
        pd.testing.assert_frame_equal(found, expected, atol=1e-4)


def test_a_days_rows_cost_no_more_than_themselves_and_a_late_row_one_asset(monkeypatch, tmp_path):
    rows = as_table(simulate(8)).drop(columns="failed")
    model = rulfront.select(rulfront.run(rows, tmp_path, all_failed=True, methods=["trees"], **QUICK))
    feed, built, build = Feed(model), [], current.build_fleet
    feed.list_after(rows[rows["cycle"] <= 100], {})
    monkeypatch.setattr(current, "build_fleet", lambda *given: built.append(len(given[0].time)) or build(*given))
    feed.list_after(rows[rows["cycle"] == 101], {})
    assert sum(built) <= 8 * 4
    built.clear()
    feed.list_after(rows[rows["cycle"] == 50].head(1), {})
    assert 101 <= sum(built) <= 101 + 7 * 4
