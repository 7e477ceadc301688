"""The phrases that messages share."""

import math
from collections.abc import Iterable


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names as prose: "a, b and c", or "a, b and 5 more" past `most`."""
    items = [str(name) for name in names]
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    """ "1 unit" or "1,200 units"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number(value: float) -> str:
    """Three significant digits or more, with no exponent for everyday sizes."""
    size = abs(value)
    if not math.isfinite(value):
        return "–"
    if size >= 1e7 or 0 < size < 1e-3:
        return f"{value:.3g}"
    return f"{value:,.{0 if size >= 1000 else 1 if size >= 100 else 2 if size >= 1 else 3 if size >= 0.1 else 4}f}"


def point(values: Iterable[float], labels: list[str]) -> str:
    return ", ".join(f"{label} {number(value)}" for label, value in zip(labels, values, strict=True))
