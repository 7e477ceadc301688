"""NASA's HDF5 files of N-CMAPSS, read in chunks and summarised to one row a flight.

Only the measured sensors are used: `hs`, the health parameters and the virtual sensors would leak the answer.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from pathlib import Path
from typing import TypeAlias

import h5py
import numpy as np
import pandas as pd

from rulfront.errors import InputError

# The centre and the spread of the flight variables, then the coefficients of each term.
Envelope: TypeAlias = list[list[float]]

_CHUNK = 200_000
# The envelope is fitted on early flights, so that it does not absorb wear.
_EARLY_FLIGHTS = 15


def read_samples(path: Path, envelope: Envelope | None) -> tuple[pd.DataFrame, Envelope]:
    """The flights, with each sensor's mean departure from the `envelope`. Without one, it is fitted."""
    try:
        with h5py.File(path, "r") as file:
            envelope = envelope or _fit_envelope(file)
            return pd.concat([_flights(file, split, envelope) for split in ("dev", "test")]), envelope
    except (OSError, KeyError, IndexError, ValueError) as error:
        raise InputError(
            f"{path}: cannot be read as N-CMAPSS ({error}). It needs the arrays A, W, X_s and Y, "
            "each as _dev and _test."
        ) from error


def _chunks(file: h5py.File, part: str) -> Iterator[list[np.ndarray]]:
    arrays = [file[f"{name}_{part}"] for name in ("A", "W", "X_s", "Y")]
    if len({len(array) for array in arrays}) > 1:
        raise ValueError(f"the {part} arrays differ in length")
    for start in range(0, len(arrays[0]), _CHUNK):
        yield [np.asarray(array[start : start + _CHUNK], dtype=float) for array in arrays]


def _terms(flight: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """All products of up to three standardised envelope variables."""
    columns = np.c_[np.ones(len(flight)), (flight - centre) / spread].T.copy()
    return np.array([a * b * c for a, b, c in combinations_with_replacement(columns, 3)]).T


def _fit_envelope(file: h5py.File) -> Envelope:
    spaced = np.asarray(file["W_dev"][:: max(1, len(file["W_dev"]) // 5000)], dtype=float)
    centre, spread = np.nanmean(spaced, axis=0), np.maximum(np.nanstd(spaced, axis=0), 1e-9)
    gram, moments = np.zeros(()), np.zeros(())
    for about, flight, readings, _ in _chunks(file, "dev"):
        use = (about[:, 1] <= _EARLY_FLIGHTS) & np.isfinite(flight).all(axis=1) & np.isfinite(readings).all(axis=1)
        terms = _terms(flight[use], centre, spread)
        gram, moments = gram + terms.T @ terms, moments + terms.T @ readings[use]
    # A slight ridge keeps a sparse sample from bending the polynomial; the constant term goes free.
    ridge = np.diag(np.r_[0, np.full(len(gram) - 1, 0.01)])
    return [centre.tolist(), spread.tolist(), *np.linalg.solve(gram + ridge, moments).tolist()]


def _flights(file: h5py.File, part: str, envelope: Envelope) -> pd.DataFrame:
    sensors = np.ravel(file["X_s_var"][...]).astype(str).tolist()
    centre, spread, coefficients = np.array(envelope[0]), np.array(envelope[1]), np.array(envelope[2:])
    sums, counts = [], []
    for about, flight, readings, rul in _chunks(file, part):
        residuals = readings - _terms(flight, centre, spread) @ coefficients
        flights = pd.DataFrame(np.c_[rul, residuals], columns=["RUL", *sensors]).groupby([about[:, 0], about[:, 1]])
        sums.append(flights.sum())
        counts.append(flights.count())
    samples = pd.concat(counts).groupby(level=[0, 1]).sum()
    means = pd.concat(sums).groupby(level=[0, 1]).sum() / samples
    flights = means.assign(samples=samples["RUL"], split=part).reset_index(names=["unit", "cycle"])
    return flights.assign(unit=flights["unit"].map("{:.0f}".format))
