"""The analysis: its speed, and its error rates on simulated studies."""

import tempfile
from pathlib import Path

import moocore
import numpy as np
import pandas as pd
from common import measure, table, timed
from scipy.optimize import brentq

import rulfront
from rulfront import pareto
from rulfront.metrics import nasa_cost
from rulfront.pareto import evidence
from rulfront.study.scores import Predictions, Scoring, score_predictions

STUDIES = 1000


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


def supported(found, folds=False):
    """With `folds`, each seed keeps only its own fifth of the units, and they are pooled."""
    run, unit = np.divmod(np.arange(500), 100)
    kept = unit % 5 == run if folds else slice(None)
    zeros = 0 * run[kept]
    tracks = [Predictions(run[kept], unit[kept], zeros, zeros, e.ravel()[kept], 1.0 + zeros) for e in found]
    named = {str(m): track.pooled() if folds else track for m, track in enumerate(tracks)}
    scores = score_predictions("simulated", named, list(map(str, range(100))), Scoring(), {})
    return pareto.dominance(scores.values) & (evidence.verdicts(scores.values, scores.noise) == evidence.SUPPORTED)


def level_on_nasa(rng, size, lean_within):
    """Nine methods. The first's errors are this `size` of the others', and lean so far as to level NASA scores."""
    sample = errors(np.random.default_rng(0), 1, units=400_000).ravel()
    lean = brentq(lambda lean: nasa_cost(size * sample + lean).mean() - nasa_cost(sample).mean(), *lean_within)
    ratio = np.sqrt(np.mean((size * sample + lean) ** 2) / np.mean(sample**2))
    print(f"Errors of {size:g} times the size, leaning by {lean:.2f}, have {ratio:.3f} times the RMSE.")

    def study():
        found = errors(rng, 9, gain=1 - size)
        found[0] += lean
        return supported(found).any()

    return study


def better_on_rmse_alone(rng):
    """The first has errors a fifth smaller, but is so late on one unit in twenty as to level the NASA scores."""
    sample = errors(np.random.default_rng(0), 1, units=400_000).ravel()

    def gap(late):
        return (
            0.95 * nasa_cost(0.8 * sample).mean()
            + 0.05 * nasa_cost(0.8 * sample + late).mean()
            - nasa_cost(sample).mean()
        )

    late = brentq(gap, 0, 100)
    ratio = np.sqrt(0.64 + 0.05 * late**2 / np.mean(sample**2))
    print(f"Errors a fifth smaller, and late by {late:.1f} on one unit in twenty, have {ratio:.3f} times the RMSE.")

    def study():
        found = errors(rng, 9, gain=0.2)
        found[0] += late * (rng.random(100) < 0.05)
        return supported(found).any()

    return study


def rates(rng):
    one = np.array([0.2, *[0] * 8])[:, None, None]
    cases = {
        "Nine equal methods: any pair": lambda: supported(errors(rng, 9)).any(),
        "The same, each seed scaling its errors by ±10%": lambda: supported(errors(rng, 9, luck=0.1)).any(),
        "Nine equal methods on validation": lambda: supported(errors(rng, 9), folds=True).any(),
        "The same, each fold scaling its errors by ±10%": lambda: supported(errors(rng, 9, luck=0.1), True).any(),
        "The same, where only one of nine varies, by ±20%": lambda: supported(errors(rng, 9, luck=one), True).any(),
        "Two equal methods, each fold ±10%": lambda: supported(errors(rng, 2, luck=0.1), folds=True).any(),
        "One of nine has tighter errors that lean late, level on both": level_on_nasa(rng, 0.8, (0, 20)),
        "One of nine has tighter errors that lean early, level on NASA": level_on_nasa(rng, 0.8, (-20, -2)),
        "One of nine is better on RMSE, and level on NASA by rare late errors": better_on_rmse_alone(rng),
        "20% smaller errors, as a single pair": lambda: supported(errors(rng, 2, gain=0.2))[0, 1],
        "20% smaller errors, the same pair among nine": lambda: supported(errors(rng, 9, gain=0.2))[0, 1],
        "The same on validation": lambda: supported(errors(rng, 9, gain=0.2), folds=True)[0, 1],
    }
    rows = [[name, f"{np.mean([case() for _ in range(STUDIES)]):.1%}"] for name, case in cases.items()]
    table(f"{STUDIES} simulated studies of five seeds and 100 units", ["Case", "`supported`"], rows)


def front_chances(rng):
    """The largest gap, in each study of nine methods, from a bootstrap that scores the raw errors again."""
    gaps = []
    for _ in range(20):
        found, fronts = errors(rng, 9, gain=0.03, luck=0.02), []
        for _ in range(1000):
            drawn = found[:, rng.integers(5, size=5)][:, :, rng.integers(100, size=100)]
            scores = np.sqrt(np.square(drawn).mean(axis=2)), nasa_cost(drawn).sum(axis=2)
            fronts.append(pareto.on_front(np.mean(scores, axis=2).T))
        rows = [(m, seed, unit, 60, 60 + error) for (m, seed, unit), error in np.ndenumerate(found)]
        stated = rulfront.analyse(
            pd.DataFrame(rows, columns=["method", "seed", "unit", "rul_true", "rul_pred"])
        ).table()
        gaps.append(np.abs(stated["front_chance"] - np.mean(fronts, axis=0)).max())
    print(f"\nThe chance of being on the front is at most {100 * max(gaps):.1f} points from a paired bootstrap's.")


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
    front_chances(np.random.default_rng(2))
    rates(np.random.default_rng(1))
