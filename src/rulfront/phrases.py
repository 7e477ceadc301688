"""The phrases that messages share."""

import csv
import math
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names as prose: "a, b and c", or "a, b and 5 more" past `most`."""
    items = [str(name) for name in names]
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def shell_word(text: str) -> str:
    """As an option's value, safe to paste into a command."""
    return shlex.quote(text)


def counted(count: int, noun: str) -> str:
    """ "1 unit" or "1,200 units"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def singular(time_unit: str) -> str:
    """ "day" for "days", and "unit of 'x'" for "units of 'x'"."""
    return re.sub(r"^(\w+)s\b", r"\1", time_unit)


def span(value: float, time_unit: str) -> str:
    """A time for a planner: "1 day", "0.4 days" or "1,250 hours"."""
    shown = rough(value)
    return f"{shown} {singular(time_unit) if shown == '1' else time_unit}"


def rough(value: float) -> str:
    """A whole number from 10 up, and two digits below."""
    return f"{value:z,.0f}" if abs(value) >= 9.95 else f"{round(value, 2):z.2g}"


def percent(chance: float) -> str:
    """Never 0% or 100%, as no forecast is certain."""
    if chance < 0.001:
        return "<0.1%"
    return ">99%" if chance > 0.99 else f"{chance:.{1 if chance < 0.095 else 0}%}"


def number(value: float) -> str:
    """Three significant digits or more, with no exponent for everyday sizes."""
    size = abs(value)
    if not math.isfinite(value):
        return "–"
    if size >= 1e7 or 0 < size < 1e-3:
        return f"{value:.3g}"
    return f"{value:,.{0 if size >= 1000 else 1 if size >= 100 else 2 if size >= 1 else 3 if size >= 0.1 else 4}f}"


def point(values: Iterable[float], labels: list[str]) -> str:
    return ", ".join(
        f"{label} {rough(value) if label == 'parameters' else number(value)}"
        for label, value in zip(labels, values, strict=True)
    )


def weibull_sentence(fit: Mapping[str, Sequence[float | None]], time_unit: str) -> str:
    """`fit` has the shape, scale and B10 life, each as [value, low, high], with None for a bound that is not set."""

    def shown(name: str) -> str:
        value, low, high = (None if x is None else number(x) for x in fit[name])
        return f"{value} ({low or 0} to {high or 'no limit'})"

    _, low, high = fit["shape"]
    meaning = "The risk is not shown to change with age."
    if low is not None and low > 1:
        meaning = "The risk rises with age."
    elif high is not None and high < 1:
        meaning = "The risk falls with age."
    return (
        f"Weibull fit, in {time_unit} and with 95% intervals: shape {shown('shape')}, scale {shown('scale')}, and B10 "
        f"life {shown('b10')}, by which a tenth fail. {meaning} Any age past the oldest on record is extrapolated."
    )


def printable(text: str) -> str:
    """With each control character spelled out, so that a terminal or a chart shows it and does not obey it."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]", lambda match: repr(match[0])[1:-1], text)


def names(text: str | None) -> list[str] | None:
    """A comma-separated list. A name with a comma in it goes in double quotes."""
    if text is None:
        return None
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), []) if name.strip()]
