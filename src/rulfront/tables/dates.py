"""Dates as people write them."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}(?:[ T,].*)?|\d{4}[-/.]\d{1,2}[-/.]\d(?: .*)?|.*\d.*[A-Za-z]{3}.*\d{2}.*|[A-Za-z]{3}.* \d.*\d{4}.*"  # noqa: E501
_NUMERIC = r"^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})\b"
# A zone at the end of a time of day.
ZONE = r":\d\d(?:\.\d+)?(?: ?[AP]M)? ?(?:Z|[-+]\d\d(?::?\d\d)?|[B-OQ-Z][A-Z]{2,3}|A[A-LN-Z][A-Z]{1,2}|P[SD]T)$"
# Hours ahead of UTC. Names that several zones share, such as IST, are left out.
_ZONES = {
    **{"UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2},
    **{"EEST": 3, "MSK": 3, "SAST": 2, "SGT": 8, "HKT": 8, "AWST": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11},
    **{"NZST": 12, "NZDT": 13, "BRT": -3, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
# Excel counts days from 1899. Its numbers for the years 1954 to 2119 are taken for dates.
SERIALS, _SERIAL_OF_1970 = (20_000, 80_000), 25_569
# Days from 1970 to the last of 2099.
_LATEST_REAL = 47_480
MICROSECONDS_A_DAY = 86_400e6
# As 20240131, with or without a time of day; and the seconds since 1970, or their thousandths, for the years from 2001.
COMPACT = r"(?:19|20)\d{6}(?:\d{4}|\d{6})?"
SINCE_1970 = r"[123]\d{9}(?:\.\d+|(?:\d{3}){1,3})?"


def plain_days(values: pa.ChunkedArray) -> np.ndarray | None:
    """Days since 1970, quickly, for typed dates and for text that is all ISO 8601. None for anything else."""
    if pa.types.is_string(values.type) or pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        for zone in (None, "UTC"):
            with suppress(pa.ArrowInvalid):
                microseconds = values.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64())
                return np.array(microseconds.cast(pa.float64(), safe=False)) / MICROSECONDS_A_DAY
    return None


def to_days(cells: pd.Series, day_first: bool) -> np.ndarray:
    """Days since 1970 (UTC where a zone is given) from upper-case cells; NaN where a cell is no date."""
    cells, ahead = _without_zone_names(cells)
    # Oracle parts a time of day with points.
    cells = cells.str.replace(r" (\d\d?)\.(\d\d)\.(\d\d)\b", r" \1:\2:\3", regex=True)
    # As in POSIX, the years 69 to 99 are of the last century.
    for years, century in ((r"\d{4}", ""), (r"69|[7-9]\d", "19"), (r"\d{2}", "20")):
        iso = century + (r"\3-\2-\1" if day_first else r"\3-\1-\2")
        cells = cells.str.replace(rf"^(\d{{1,2}})[-/.](\d{{1,2}})[-/.]({years})\b", iso, regex=True)
    stamps = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    # Month names and 12-hour clocks need the general parser, which is far slower.
    days, rest = _since_epoch(stamps), cells[stamps.isna()]
    worded = cells.index.isin(rest.index[rest.str.contains(r"[A-Za-z]{2}") & rest.str.fullmatch(DATE)])
    if worded.any():
        with warnings.catch_warnings(action="ignore"):
            days[worded] = _since_epoch(pd.to_datetime(cells[worded], format="mixed", errors="coerce", utc=True))
    if (serial := cells.str.fullmatch(r"\d{5}(?:[.,]\d+)?").to_numpy()).any():
        numbers = cells[serial].str.replace(",", ".").astype(float)
        # Excel's own rounding puts a time of day some microseconds off.
        seconds = np.rint((numbers.where(numbers.between(*SERIALS)) - _SERIAL_OF_1970) * 86_400)
        days[serial] = seconds / 86_400
    if (counted := cells.str.fullmatch(SINCE_1970).to_numpy()).any():
        count = cells[counted].astype(float).to_numpy()
        days[counted] = np.round(count / 1000 ** ((np.log10(count) - 9) // 3), 6) / 86_400
    return days - ahead / 24


def _without_zone_names(cells: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """The cells, and the hours by which each is ahead of UTC: NaN for a name that is not known."""
    named = (cells.str.contains(ZONE) & cells.str.contains(r"[A-Z]{3}$")).to_numpy()
    ahead = np.zeros(len(cells))
    if not named.any():
        return cells, ahead
    names = cells[named].str.extract(r"([A-Z]+)$")[0]
    # Beside its summer time, CST is Chicago's and not China's.
    ahead[named] = names.map(_ZONES | ({"CST": -6} if (names == "CDT").any() else {}))
    return cells.mask(named, cells.str.replace(r" ?[A-Z]+$", "", regex=True)), ahead


def possible_orders(cells: pd.Series) -> list[bool]:
    """The values of `day_first` that the cells allow. Two values mean that they are ambiguous."""
    # Without their times of day, few are distinct.
    cells = cells.str.slice(0, 10).drop_duplicates()
    parts = cells[cells.str.match(_NUMERIC)].str.extract(_NUMERIC).astype(int)
    if parts.empty or (parts[0] == parts[1]).all():
        return [True]
    return [day_first for day_first, month in ((True, 1), (False, 0)) if parts[month].max() <= 12] or [True]


def orders_by_file(cells: pd.Series, codes: np.ndarray, files: np.ndarray, day_first: bool | None) -> np.ndarray:
    """[files]: 1 for day first, 0 for month first, or NaN. Row i has the cell `codes[i]`, in the file `files[i]`.

    A file that proves neither takes the order that spaces its dates as the others' are, or else the order of those.
    """
    orders = np.full(files.max() + 1, np.nan)
    if not cells.str.match(_NUMERIC).any():
        return np.ones(len(orders))
    days = [np.floor(to_days(cells.str.slice(0, 10).str.extract(r"^(\S*)")[0], order)) for order in (False, True)]
    spacings = np.full((len(orders), 2), np.nan)
    for file, own in pd.Series(codes).groupby(files).unique().items():
        if len(allowed := possible_orders(cells[own])) == 1:
            orders[file] = allowed[0]
        for order in map(int, allowed):
            if len(gaps := np.diff(np.unique(days[order][own]))):
                spacings[file, order] = np.median(gaps)
    proves = np.isfinite(orders) & (np.isfinite(spacings).sum(axis=1) == 1)
    if proves.any():
        misfit = np.abs(np.log(spacings / np.nanmedian(spacings[proves])))
        is_decided = np.isnan(orders) & (misfit.min(axis=1) < np.log(1.5)) & (misfit.max(axis=1) > np.log(5))
        orders[is_decided] = misfit.argmin(axis=1)[is_decided]
    of_all = possible_orders(cells)
    if len(set(orders[proves].tolist())) < 2 and len(of_all) == 1:
        day_first = of_all[0]
    return np.where(np.isnan(orders), np.nan if day_first is None else day_first, orders)


def are_placeholders(days: np.ndarray) -> np.ndarray:
    """Dates such as 1900-01-01 and 9999-12-31, which stand for an empty field."""
    return (days < -_SERIAL_OF_1970 + 4) | (days > _LATEST_REAL)


def _since_epoch(stamps: pd.Series) -> np.ndarray:
    # Nanoseconds reach only the year 2262.
    passed = stamps.dt.tz_localize(None).to_numpy("datetime64[us]") - np.datetime64(0, "us")
    return np.asarray(passed / np.timedelta64(1, "D"))


def are_whole(days: np.ndarray) -> bool:
    """Whether none has a time of day."""
    return bool(np.abs(days - np.rint(days)).max(initial=0) < 1e-6)
