"""Write CSV files that are safe to open in a spreadsheet."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rulfront.files import PathLike, write_atomic

# What a spreadsheet would run as a formula. A plain signed number is harmless, and stays as it is.
_FORMULA = r"^('*(?:[=@\t\r]|[-+](?![\d.]*$)))"


def write_csv(frame: pd.DataFrame, path: PathLike, *, float_format: str | None = "%.10g") -> None:
    write_atomic(path, csv_text(frame, float_format))


def csv_text(frame: pd.DataFrame, float_format: str | None = None) -> str:
    """With an apostrophe before any text that a spreadsheet would take for a formula."""
    frame = frame.copy()
    for name in frame.select_dtypes(["str", "object", "category"]):
        frame[name] = _each_distinct(frame[name].astype("str"), lambda text: re.sub(_FORMULA, r"'\1", text))
    for name in frame.select_dtypes("float").columns.intersection(["time", "as_of"]):
        frame[name] = _each_distinct(frame[name], whole_time)
    # pandas would format them, but a cell at a time, and several times as slowly.
    for name in frame.select_dtypes("float") if float_format else ():
        frame[name] = _each_distinct(frame[name], str(float_format).__mod__)
    return str(frame.to_csv(index=False, lineterminator="\n"))


def whole_time(time: float) -> str:
    """With all its digits: a time is a key, and may count milliseconds since 1970."""
    return f"{time:.0f}" if time % 1 == 0 else f"{time:.15g}"


def _each_distinct(cells: pd.Series, written: Callable[[Any], str]) -> np.ndarray:
    codes, distinct = cells.factorize()
    # A missing cell has the code -1.
    return np.array([*map(written, distinct.tolist()), ""], object)[codes]


def unguarded(cells: pd.Series) -> pd.Series:
    """Text as it was before `write_csv` guarded it."""
    if not cells.str.startswith("'").any():
        return cells
    return cells.astype(object).str.replace("^'" + _FORMULA[1:], r"\1", regex=True).astype("str")
