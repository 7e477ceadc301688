"""The simulated data set that needs no download."""

import numpy as np

from rulfront.datasets.simulators import SENSORS, SETTINGS, simulate
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.problem import Problem
from rulfront.ingest.dataset import Dataset
from rulfront.ingest.layout import Layout
from rulfront.metrics import Scale
from rulfront.notices import notice


def demo() -> Dataset:
    """80 simulated lives to train on, and 60 more, stopped at random, to test on."""
    train, whole, rng = simulate(80, seed=0), simulate(60, seed=1), np.random.default_rng(2)
    test = Fleet([u.until(np.floor(u.end * rng.uniform(0.25, 0.97))) for u in whole.units], SENSORS, SETTINGS)
    return Dataset(
        "demo (simulated)",
        Problem(train, Scale(), test, test.lasts),
        Layout(sensors=SENSORS, settings=SETTINGS),
        whole.ends - test.ends,
        rows=len(train.age),
        simulated=True,
        noticed=(notice("simulated"),),
    )
