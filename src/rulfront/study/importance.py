"""Which columns matter across a fleet: how much worse held-out forecasts get when one is held at its usual value."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.special import stdtrit

from rulfront.errors import InputError
from rulfront.features.usual import Usual
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.sampling import drawn, sample_of_units
from rulfront.fleet.weights import validation_weights
from rulfront.ingest.dataset import Dataset
from rulfront.predictors.blend import columns_read
from rulfront.predictors.contract import Forecaster
from rulfront.predictors.kinds import restore
from rulfront.study.folder import Study
from rulfront.study.scored_runs import score_runs, study_scoring

# The rows that are forecast from, over all the columns tried, unless the fewest units have more.
_MOST_ROWS, _FEWEST_UNITS, _MOST_UNITS = 250_000, 15, 200
_STEPS_A_UNIT = 25


def note_signals(study: Study, dataset: Dataset, methods: Sequence[str], own: Sequence[object]) -> None:
    """Record the signals' importance to the one of `methods` with the lowest held-out RMSE, if that is not done."""
    entry = study.manifest.datasets[dataset.name]
    scored = score_runs(study, dataset.name, "validation", study_scoring(entry, "validation"), [])
    if scored is None:
        return
    rmse = dict(zip(scored.scores.methods, scored.scores.values[:, 0].tolist(), strict=True))
    saved = [name for name in methods if name in rmse and scored.runs[name][0].model]
    method = min(saved, key=lambda name: (rmse[name], name), default=None)
    noted = study.notes("signals").get(dataset.name, {})
    if method is None or (noted.get("method") in rmse and rmse[noted["method"]] == noted["of"] <= rmse[method]):
        return
    runs = [study.run(dataset.name, method, run.seed) for run in scored.runs[method]]
    # A backbone of the user's own may be at hand no longer.
    with suppress(InputError):
        folds: list[tuple[Forecaster, np.ndarray]] = [(restore(r.model, own), r.units) for r in runs if r and r.model]
        found = importance(folds, study.usual_readings(dataset.name), dataset.train, entry.cap)
        study.save_note("signals", dataset.name, {"method": method, "of": rmse[method]} | found)


def importance(folds: list[tuple[Forecaster, np.ndarray]], usual: Usual, fleet: Fleet, cap: float) -> dict[str, Any]:
    """`folds` pairs each forecaster with the positions of the units that it held out.

    The result is plain JSON. Each signal has the RMSE without it, and whether that is higher beyond noise.
    """
    rng, columns, typical = np.random.default_rng(0), usual.columns(fleet), fleet.lengths.mean()
    rows = np.clip(_MOST_ROWS / (len(columns) + 1), _FEWEST_UNITS * typical, _MOST_UNITS * typical)
    stands_for = sample_of_units(fleet, int(rows), rng)
    weights = np.split(validation_weights(fleet, cap), np.cumsum(fleet.lengths)[:-1])

    squares, unit_weights = [], []
    for forecaster, held_out in folds:
        for position in held_out.tolist():
            if stands_for[position] and weights[position].any():
                steps = np.unique(drawn(weights[position], _STEPS_A_UNIT, rng))
                squares.append(_mean_squares(forecaster, usual, fleet.take([position]), columns, steps, cap))
                unit_weights.append(stands_for[position] * weights[position].sum())
                stands_for[position] = 0
    shares = np.array(squares) * (np.array(unit_weights) / sum(unit_weights))[:, None]
    rmse, rises = np.sqrt(shares.sum(axis=0)), shares[:, 1:] - shares[:, :1]
    # One-sided at 5%, allowing for the number of columns.
    noise = rises.std(axis=0) * np.sqrt(len(rises)) * stdtrit(max(len(rises) - 1, 1), 1 - 0.05 / max(len(columns), 1))
    names = [*fleet.settings, *fleet.sensors]
    signals = [
        {"name": names[column], "rmse": float(without), "clear": bool(clear and without > 1.01 * rmse[0])}
        for column, without, clear in zip(columns, rmse[1:], rises.sum(axis=0) > noise, strict=True)
    ]
    return {"units": len(rises), "rmse": float(rmse[0]), "signals": sorted(signals, key=lambda one: -one["rmse"])}


def _mean_squares(
    forecaster: Forecaster, usual: Usual, alone: Fleet, columns: list[int], steps: np.ndarray, cap: float
) -> np.ndarray:
    """[1 + columns]: one unit's mean squared error at these steps as it is, and then with each column as usual."""
    read = np.array(columns_read(forecaster, columns, len(alone.settings)), int)
    versions = alone
    if len(read):
        versions = Fleet.concatenate([alone, usual.with_usual(alone.take(np.zeros(len(read), int)), read)])
    wanted = np.add.outer(versions.firsts, steps)
    predicted = forecaster.predict(versions, wanted.ravel()).rul.reshape(wanted.shape)
    found = np.square(predicted - np.minimum(alone.remaining[steps], cap)).mean(axis=1)
    squares = np.full(1 + len(columns), found[0])
    squares[1 + np.searchsorted(columns, read)] = found[1:]
    return squares
