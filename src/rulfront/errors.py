"""The errors that bad input and failed training raise."""

from collections.abc import Sequence

from rulfront.phrases import listing


class InputError(ValueError):
    """Something the user can mend. The message names the file, the place and the remedy.

    Where the remedy differs between front ends, the message is a `Notice`, which each words by its code.
    """


class NoRows(InputError):
    """A table has a header and nothing under it."""


class CannotWrite(InputError):
    """The fault is the disk's or the folder's, and not the data's."""


def find_name(given: str, names: Sequence[str], noun: str) -> str:
    """The name as the source spells it."""
    matches = [given] if given in names else [name for name in names if name.casefold() == given.strip().casefold()]
    if len(matches) != 1:
        raise InputError(f"There is no {noun} '{given}'. Choose from {listing(names, 30)}.")
    return matches[0]


class CannotBeSaved(Exception):
    """A fitted predictor holds something that no file can, so it is only scored."""


class Diverged(ArithmeticError):
    """A loss or a prediction stopped being finite."""
