"""Numbers as people and spreadsheets write them."""

import pandas as pd

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "-", "--", "—", "–", "?", "<na>", "nat"}
    | {"#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)
# What historians write in place of a reading.
STATES = frozenset(
    {"bad", "bad input", "no data", "scan timeout", "i/o timeout", "timeout", "shutdown", "comm fail", "calc failed"}
    | {"intf shut", "scan off", "pt created", "not connect", "out of serv", "over range", "under range", "offline"}
)
_PLAIN = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf|infinity)"


def tidy(cells: pd.Series) -> pd.Series:
    """Lower-case, trimmed cells with plain signs and no grouping spaces. Missing values become ""."""
    cells = cells.str.strip().str.lower()
    if not cells.str.isascii().all():
        cells = cells.str.normalize("NFKC").str.replace("−", "-").str.replace("∞", "inf").str.strip()
    cells = cells.mask(cells.isin(MISSING), "")
    if cells.str.contains(r"[ '’)]|-$").any():
        cells = cells.str.replace(r"(\d)[ '’](\d{3})", r"\1\2", regex=True)
        cells = cells.str.replace(r"(\d)[ '’](\d{3})", r"\1\2", regex=True)
        cells = cells.str.replace(r"^\(([\d.,]+)\)$", r"-\1", regex=True)
        cells = cells.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)
    return cells


def proves(cells: pd.Series, decimal: str) -> pd.Series:
    """Which tidy cells can only be read with this decimal mark. "1,234" proves neither."""
    mark, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    fraction = cells.str.fullmatch(rf"[-+]?\d*{mark}\d+(?:e[-+]?\d+)?")
    could_group = cells.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}{mark}\d{{3}}")
    grouped = cells.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:(?:{group}\d{{3}})+{mark}\d+|(?:{group}\d{{3}}){{2,}})")
    return (fraction & ~could_group) | grouped


def to_floats(cells: pd.Series, decimal: str) -> pd.Series:
    """Tidy cells as floats; NaN where a cell is empty or no number."""
    mark, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    if cells.str.contains(group).any():
        grouped = cells.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:{mark}\d*)?")
        cells = cells.str.replace(group, "", regex=True).where(grouped, cells.str.replace(group, "!", regex=True))
    cells = cells.str.replace(",", ".")
    return cells.where(cells.str.fullmatch(_PLAIN)).astype("float64[pyarrow]").astype(float)
