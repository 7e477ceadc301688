"""On simulated fleets: a load named as a setting, the reasons for a known fault, and forecasts with no failure."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context

import numpy as np
from common import table

import rulfront
from rulfront import Fleet
from rulfront.datasets import simulators
from rulfront.fleet.fleet import Limit

METHODS = ["baseline", "survival", "age", "trees", "forest", "kernel", "similarity", "degradation", "blend"]
NOISE = [f"noise_{number}" for number in range(1, 7)]


def models(fleet, names, methods=METHODS):
    """The selected model, or the named ones."""
    with tempfile.TemporaryDirectory() as folder:
        study = rulfront.run(fleet, folder, methods=methods, workers=0, quiet=True)
        return [rulfront.select(study, method=name) for name in names]


def as_sensor(fleet):
    units = [replace(u, readings=np.c_[u.settings, u.readings], settings=np.empty((0, 0))) for u in fleet.units]
    return Fleet(units, [*fleet.settings, *fleet.sensors])


def load(seed, named):
    train, fresh = simulators.load_driven(60, seed).fleet, simulators.load_driven(300, seed + 500).fleet
    train, fresh = (train, fresh) if named else (as_sensor(train), as_sensor(fresh))
    (model,) = models(train, [None])
    rows = model.predict(fresh, history=True)
    lives = rows["unit"].map({unit.id: unit.life for unit in fresh.units})
    error = rows["rul"] - (lives - rows["time"]).clip(upper=model.to_dict()["cap"])
    return float(np.sqrt(np.average(error**2, weights=1 / lives)))


def with_faults(units, seed):
    """Six sensors of noise. In each unit's last 40 to 80 steps, one of the first four drifts by 6 sd, up or down."""
    rng, fleet, faults = np.random.default_rng(seed), [], {}
    for number in range(units):
        age, sensor = np.arange(1.0, rng.integers(120, 300)), int(rng.integers(4))
        readings = rng.normal(50, 1, (len(age), 6)) + rng.normal(0, 0.3, 6)
        readings[:, sensor] += (-1) ** sensor * 6 * np.clip(1 - (age[-1] - age) / rng.uniform(40, 80), 0, 1)
        fleet.append(rulfront.Unit(str(number), age, readings, life=age[-1]))
        faults[str(number)] = NOISE[sensor]
    return Fleet(fleet, NOISE), faults


def reasons(seed):
    names, (fresh, faults), rows = [None, *METHODS[:2], *METHODS[3:7]], with_faults(200, seed + 500), []
    for name, model in zip(names, models(with_faults(60, seed)[0], names), strict=True):
        sick, healthy = (
            model.predict(fresh.with_units([unit.until(unit.life - ahead) for unit in fresh.units]))
            for ahead in (20, 100)
        )
        first = sick["reasons"].str.split().str[0] == sick["unit"].map(faults)
        label = name or f"Selected ({model.to_dict()['method']})"
        rows.append([label, f"{first.mean():.0%}", f"{(healthy['reasons'] != '').mean():.0%}"])
    return rows


def no_failures(seed):
    """Trained on 30 units' first 80 steps, and judged at every step of fresh lives."""
    whole, fresh = (simulators.drift_to_limit(units, own).fleet for units, own in ((30, seed), (300, seed + 500)))
    seen = Fleet([unit.until(80) for unit in whole.units], whole.sensors, limit=Limit("wear", 10, rising=True))
    (model,) = models(seen, [None], None)
    rows, cap = model.predict(fresh, history=True), model.to_dict()["cap"]
    rows["true"] = rows["unit"].map({unit.id: unit.life for unit in fresh.units}) - rows["time"]
    rows = rows[rows["true"] > 0]
    covered = rows["true"].clip(upper=cap).between(rows["rul_low"], rows["rul_high"])
    return covered.mean(), rows["p_fail"].sum() / (rows["true"] <= 0.24 * cap).sum()


if __name__ == "__main__":
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        faults, early = pool.submit(reasons, 1), pool.map(no_failures, range(1, 9))
        scores = {named: pool.map(load, (1, 2, 3), [named] * 3) for named in (True, False)}
        table("Reasons", ["Model", "Faulty sensor first", "Healthy units given a reason"], faults.result())
        figures = zip(("90% intervals cover", "Expected / observed failures"), np.array(list(early)).T, strict=True)
        rows = [[name, values.mean(), values.min(), values.max()] for name, values in figures]
        table("No failure in training: eight fleets", ["", "Mean", "Least", "Most"], rows)
        rows = [["A setting" if named else "A sensor", *rmse] for named, rmse in scores.items()]
        table("Life set by load: RMSE on fresh units", ["The load is", "Fleet 1", "Fleet 2", "Fleet 3"], rows)
