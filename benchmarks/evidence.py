"""The analysis: its speed, and its error rates on simulated studies."""

import tempfile
from pathlib import Path

import moocore
import numpy as np
import pandas as pd
from common import measure, table, timed

import rulfront
from rulfront import pareto
from rulfront.pareto import evidence
from rulfront.scoring.scores import Predictions, Scoring, score_predictions

STUDIES = 2000


def errors(rng, methods, units=100, gain=0.0, luck=0.0):
    """[methods, 5 seeds, units]. Student-t tails; sd 8 shared by all runs, 2 for the method and 2 for the seed.

    The first method's errors shrink by `gain`. With `luck`, a seed also scales all of its run's errors.
    """
    size = np.minimum(np.sqrt(5 / rng.chisquare(5, units)), 3)
    parts = (
        8 * rng.normal(size=units),
        2 * rng.normal(size=(methods, 1, units)),
        2 * rng.normal(size=(methods, 5, units)),
    )
    found = size * sum(parts) * (1 + luck * rng.normal(size=(methods, 5, 1)))
    found[0] *= 1 - gain
    return found


def supported(found):
    run, unit = np.divmod(np.arange(500), 100)
    tracks = {str(m): Predictions(run, unit, 0 * run, 0 * run, e.ravel(), np.ones(500)) for m, e in enumerate(found)}
    scores = score_predictions("simulated", tracks, list(map(str, range(100))), Scoring(), {})
    return pareto.dominance(scores.values) & (evidence.p_values(scores.values, scores.noise) <= 0.05).all(axis=2)


def rates(rng):
    cases = {
        "Nine equal methods: any `supported`": lambda: supported(errors(rng, 9)).any(),
        "The same, each seed scaling its errors by ±10%": lambda: supported(errors(rng, 9, luck=0.1)).any(),
        "20% smaller errors, as a single pair": lambda: supported(errors(rng, 2, gain=0.2))[0, 1],
        "20% smaller errors, the same pair among nine": lambda: supported(errors(rng, 9, gain=0.2))[0, 1],
    }
    rows = [[name, f"{np.mean([case() for _ in range(STUDIES)]):.1%}"] for name, case in cases.items()]
    table(f"{STUDIES} simulated studies of five seeds and 100 units", ["Case", "Rate"], rows)


def speed(rng, folder):
    points = rng.random((1_000_000, 2))
    pairs = [
        (timed(pareto.on_front, points)[0], timed(moocore.is_nondominated, points, keep_weakly=True)[0])
        for _ in range(9)
    ]
    ours, bare = np.median(pairs, axis=0)
    rulfront.analyse("book").table()[["method", "rmse", "nasa"]].to_csv(folder / "nine.csv", index=False)
    rows = [
        (f"set {d}", f"method {m}", seed, unit, 60, 60 + error)
        for d, units in enumerate((100, 259, 100, 248))
        for (m, seed, unit), error in np.ndenumerate(errors(rng, 9, units))
    ]
    pd.DataFrame(rows, columns=["dataset", "method", "seed", "unit", "rul_true", "rul_pred"]).to_csv(
        folder / "all.csv", index=False
    )
    nine, full = (
        np.median([measure("front", folder / name).seconds for _ in range(5)]) for name in ("nine.csv", "all.csv")
    )
    rows = [
        ["The front of a million points", f"{ours:.3f} ({ours / bare:.2f} times bare moocore)"],
        ["`front` on nine rows, from a cold start", nine],
        ["`front` with full evidence: 9 methods, 5 seeds, 4 data sets", full],
    ]
    table("Speed", ["Task", "Seconds"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        speed(np.random.default_rng(0), Path(scratch))
    rates(np.random.default_rng(1))
