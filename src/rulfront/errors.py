"""The error that bad input raises, and the phrases that messages share."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something the user can mend. The message names the file, the place and the remedy."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names as prose: "a, b and c", or "a, b and 5 more" past `most`."""
    items = [str(name) for name in names]
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    """ "1 unit" or "1,200 units"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
