"""Dates as people write them."""

import warnings

import numpy as np
import pandas as pd

DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}(?:[ T,].*)?|\d{4}[-/.]\d{1,2}[-/.]\d(?: .*)?|.*\d.*[A-Za-z]{3}.*\d{2}.*|[A-Za-z]{3}.* \d.*\d{4}.*"  # noqa: E501
_NUMERIC = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})\b"


def to_days(cells: pd.Series, day_first: bool) -> np.ndarray:
    """Days since 1970 (UTC where a zone is given); NaN where a cell is no date."""
    order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    cells = cells.str.replace(r"^(\d{1,2}[-/.]\d{1,2}[-/.])(\d{2})\b", r"\g<1>20\2", regex=True)
    cells = cells.str.replace(_NUMERIC, order, regex=True)
    stamps = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    # Month names and 12-hour clocks need the general parser, which is far slower.
    worded = stamps.isna() & cells.str.contains(r"[A-Za-z]{2}") & cells.str.fullmatch(DATE)
    days = _since_epoch(stamps)
    if worded.any():
        with warnings.catch_warnings(action="ignore"):
            days[worded] = _since_epoch(pd.to_datetime(cells[worded], format="mixed", errors="coerce", utc=True))
    return days


def possible_orders(cells: pd.Series) -> list[bool]:
    """The values of `day_first` that the cells allow. Two values mean that they are ambiguous."""
    parts = cells[cells.str.match(_NUMERIC)].str.extract(_NUMERIC).astype(int)
    if parts.empty or (parts[0] == parts[1]).all():
        return [True]
    return [day_first for day_first, month in ((True, 1), (False, 0)) if parts[month].max() <= 12] or [True]


def _since_epoch(stamps: pd.Series) -> np.ndarray:
    return np.array((stamps - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1), dtype=float)
