"""Cells that are readings in all but spelling: a number with its unit of measure, or the state of a switch."""

from itertools import product

import pandas as pd

SWITCH = dict.fromkeys(("true", "on", "yes", "wahr", "vrai"), "1") | dict.fromkeys(
    ("false", "off", "no", "falsch", "faux"), "0"
)
_QUANTITY = r"^([-+−]?[\d.,]*\d)\s*((?:[^\W\d_]|[%°℃℉])\D{0,11}[23]?)$"
_PREFIXES = {"": 1.0, "k": 1e3, "M": 1e6, "G": 1e9, "h": 1e2, "c": 1e-2, "m": 1e-3} | dict.fromkeys("µμu", 1e-6)


def is_switch(cells: pd.Series) -> bool:
    """Of tidy cells. Beside other numbers, "off" is a historian's word for no reading."""
    return bool(cells.isin(SWITCH).any() and not (cells.str.contains(r"\d") & ~cells.isin(["0", "1"])).any())


def split(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Each cell without its unit of measure, and that unit, which is "" where there is none."""
    parts = cells.str.extract(_QUANTITY)
    return parts[0].fillna(cells), parts[1].fillna("")


def factor(measure: str, target: str) -> float:
    """By which a value is converted; NaN unless the two differ only by a prefix, such as that of kW."""
    if not measure or measure == target or (measure.lower() == target.lower() and measure[0].lower() != "m"):
        return 1.0
    for own, other in product(_PREFIXES, repeat=2):
        base = measure[len(own) :]
        if base and measure.startswith(own) and target == other + base:
            return _PREFIXES[own] / _PREFIXES[other]
    return float("nan")
