"""Write CSV files that are safe to open in a spreadsheet."""

import pandas as pd

from rulfront.files import PathLike, write_atomic

# What a spreadsheet would run as a formula. A plain signed number is harmless, and stays as it is.
_FORMULA = r"^('*(?:[=@\t\r]|[-+](?![\d.]*$)))"


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write atomically, with an apostrophe before any text that a spreadsheet would take for a formula."""
    frame = frame.copy()
    for name in frame.select_dtypes(["str", "object", "category"]):
        codes, distinct = frame[name].astype("str").factorize()
        frame[name] = pd.Series(distinct, dtype=object).str.replace(_FORMULA, r"'\1", regex=True).to_numpy()[codes]
    write_atomic(path, frame.to_csv(index=False, lineterminator="\n", float_format="%.10g"))


def unguarded(cells: pd.Series) -> pd.Series:
    """Text as it was before `write_csv` guarded it."""
    if not cells.str.startswith("'").any():
        return cells
    return cells.astype(object).str.replace("^'" + _FORMULA[1:], r"\1", regex=True).astype("str")
