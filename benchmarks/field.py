"""Simulated plants of each shape: the share of the saving taken, beside a plain classifier's, and the chances.

Usage: field.py [SHAPE ...] [--seeds 101-110] [--methods age,trees]
A shape is one of SHAPES, "sparse" or "few lives". The settings were tuned on seeds under 100.
"""

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product
from multiprocessing import get_context

import numpy as np
import pandas as pd
from common import table
from sklearn.ensemble import HistGradientBoostingClassifier

import rulfront
from rulfront.datasets.calendar import dated_table
from rulfront.datasets.shapes import SHAPES, few_lives, sparse
from rulfront.ingest.current import Current
from rulfront.worklist.actions import ACTIONS
from rulfront.worklist.assessment import PredictOptions, assess
from rulfront.worklist.model.public import loaded
from rulfront.worklist.states import Detail, LifeStates, advanced

FAILURE, FRESH = 10, 150
COSTS = {"failure_cost": FAILURE, "replacement_cost": 1}
HORIZONS = {"a reading": 1, "a week": 7, "a month": 30}
FIGURES = ("list", "classifier", "of the best simple", "of age")
BANDS = {"5 to 20%": (0.05, 0.2), "20 to 50%": (0.2, 0.5), "over 50%": (0.5, 1.01)}


def selected(data, methods, *choices, **options):
    with tempfile.TemporaryDirectory() as folder:
        study = rulfront.run(data, folder, methods=methods, workers=0, quiet=True, **options)
        assert not study.failures(), study.failures()
        return [rulfront.select(study, **choice) for choice in choices]


def at_every_step(model, fleet):
    """What `predict --history` lists, in the fleet's order and with whole curves."""
    states = LifeStates.concatenate(advanced(loaded(model), [fleet.unlabelled()], Detail.EVERY_STEP))
    return assess(loaded(model), states, Current([], {}), PredictOptions(history=True))


def cost_rate(fleet, marked):
    """Of whole lives, each pulled on the first day that `marked` [steps] holds."""
    pulls = np.minimum.reduceat(np.where(marked & (fleet.remaining > 0), fleet.age, np.inf), fleet.firsts)
    return np.where(np.isfinite(pulls), 1, FAILURE).sum() / np.minimum(pulls, fleet.ends).sum()


@cache
def best_age(name):
    """By the law itself; infinite if no age saves 1%."""
    rng = np.random.default_rng(0)
    lives = np.array([len(SHAPES[name].draw(rng, 0).readings) for _ in range(20_000)])
    rates = {
        age: np.where(lives <= age, FAILURE, 1).sum() / np.minimum(lives, age).sum() * (0.99 if np.isinf(age) else 1)
        for age in [*np.quantile(lives, np.arange(1, 100) / 100), np.inf]
    }
    return min(rates, key=rates.get)


def plain_classifier(train, fresh):
    """[steps]: whether it pulls. It predicts failure within three days from averages, and pulls above 0.1."""

    def features(fleet):
        by_life = pd.DataFrame(fleet.readings).groupby(fleet.owner)
        means = [by_life.ewm(span=span).mean().to_numpy() for span in (3, 10, 30)]
        return np.column_stack([fleet.readings, *means, fleet.age])

    failed = np.repeat(train.failed, train.lengths)
    known = np.where(failed, train.remaining > 0, train.remaining >= 3)
    classifier = HistGradientBoostingClassifier(
        learning_rate=0.05, max_iter=150, max_leaf_nodes=8, l2_regularization=1, early_stopping=False, random_state=0
    )
    classifier.fit(features(train)[known], (failed & (train.remaining <= 3))[known])
    return classifier.predict_proba(features(fresh))[:, 1] > 0.1


def chances(curves, left, horizons=HORIZONS, **labels):
    """Sums of the chances stated and of the failures that came: in all, and in each band."""
    rows = []
    for (name, horizon), (band, (low, high)) in product(horizons.items(), {"all": (0, 1.01), **BANDS}.items()):
        stated = 1 - curves.survival(horizon)
        within = (left > 0) & (low <= stated) & (stated < high)
        counts = {"steps": within.sum(), "expected": stated[within].sum(), "observed": (left[within] <= horizon).sum()}
        rows.append({"horizon": name, "band": band, **counts, **labels})
    return rows


def plant(name, seed, methods):
    shape, train = SHAPES[name], SHAPES[name].plant(seed)
    (model,) = selected(dated_table(train), methods, COSTS, age="age")
    fresh, gives_warning = shape.fresh(FRESH * {"young": 20, "noise, wearing out": 8}.get(name, 1), seed)
    if name == "young":
        fresh = fresh.keep(np.flatnonzero((fresh.age % 8 == 0) & (fresh.age <= 3 * shape.days)))
    found, policy = at_every_step(model, fresh), model.to_dict()["policy"]
    result = {"shape": name, "seed": seed, "method": model.to_dict()["method"], "follow": policy["follow"]}
    result |= {"claimed": policy["saving"][1] > 0, "failures": train.failed.sum()}
    if name == "young":
        old = fresh.age >= 2.5 * shape.days
        return result, chances(found.forecasts.curves.take(old), fresh.remaining[old], shape=name)

    idle, own = cost_rate(fresh, False), cost_rate(fresh, found.action == ACTIONS.index("replace"))
    if not gives_warning.any():
        result["of the best simple"] = own / cost_rate(fresh, fresh.age >= best_age(name))
    if gives_warning.any():
        # No law can do better than to pull, on its last day, each unit that gives warning.
        best = cost_rate(fresh, np.repeat(gives_warning, fresh.lengths) & (fresh.remaining == 1))
        result["list"] = (idle - own) / (idle - best)
        result["classifier"] = (idle - cost_rate(fresh, plain_classifier(train, fresh))) / (idle - best)
    return result, chances(found.forecasts.curves, fresh.remaining, shape=name)


def transformers(name, seed, methods):
    """Its horizons are in years, as a month holds too few failures to count."""
    (model,) = selected(sparse(1650, seed)[0], methods, {})
    fresh, lives = sparse(16_500, seed + 500)
    found = at_every_step(model, fresh)
    horizons = {"a month": 1 / 12, "a year": 1, "five years": 5}
    return None, chances(found.forecasts.curves, lives[fresh.owner] - fresh.age, horizons, shape=name)


def small_fleet(name, seed, methods):
    signal, units = seed % 2, 8 + seed % 8
    models = selected(few_lives(units, seed, signal), methods, {}, {"method": "age"})
    fresh = few_lives(150, seed + 500, signal)
    labels, weights = np.minimum(fresh.remaining, models[0].to_dict()["cap"]), 1 / fresh.lengths[fresh.owner]
    own, by_age = (np.average((at_every_step(m, fresh).forecasts.rul - labels) ** 2, weights=weights) for m in models)
    return {"shape": name, "seed": seed, "method": models[0].to_dict()["method"], "of age": (own / by_age) ** 0.5}, []


def tried(name, seed, methods):
    start = time.perf_counter()
    result, rows = {"sparse": transformers, "few lives": small_fleet}.get(name, plant)(name, seed, methods)
    shown = {
        key: round(float(value), 3) if isinstance(value, float | np.generic) else value
        for key, value in (result or {}).items()
    }
    print(f"{time.perf_counter() - start:.0f} s:", *shown.values(), flush=True)
    return result, rows


def report(results, counts):
    rows = []
    for name, own in results.groupby("shape", sort=False) if len(results) else ():
        cells = [
            f"{own[key].mean():.3f} ({own[key].min():.2f} to {own[key].max():.2f})" if own[key].notna().any() else ""
            for key in FIGURES
        ]
        rows.append([name, *cells, f"{int(own['claimed'].sum())} of {len(own)}"])
    table("Means over the fleets, with their ranges", ["Shape", *FIGURES, "Claim a saving"], rows)
    if not len(counts):
        return
    sums, rows = counts.groupby(["shape", "horizon", "band"], sort=False).sum(), []
    for (name, horizon), own in sums.groupby(["shape", "horizon"], sort=False):
        every, *bands = own.itertuples()
        cells = [
            f"{b.expected / b.steps:.0%}, {b.observed / b.steps:.0%} of {b.steps:,}" if b.steps else "" for b in bands
        ]
        rows.append([name, horizon, every.expected / every.observed, *cells])
    table("Chances: stated, and then seen", ["Shape", "Within", "Expected / observed", *BANDS], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("shapes", nargs="*", default=[*SHAPES, "sparse", "few lives"])
    parser.add_argument("--seeds", type=lambda text: list(map(int, text.split("-"))), default=[101, 110])
    parser.add_argument("--methods", type=lambda text: text.split(","))
    given = parser.parse_args()
    jobs = list(product(given.shapes, range(given.seeds[0], given.seeds[-1] + 1), [given.methods]))
    with ProcessPoolExecutor(2, get_context("spawn")) as workers:
        found = list(workers.map(tried, *zip(*jobs, strict=True)))
    report(
        pd.DataFrame([result for result, _ in found if result], columns=["shape", "claimed", *FIGURES]),
        pd.DataFrame([row for _, rows in found for row in rows]),
    )
