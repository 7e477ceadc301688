"""How a format-1 study's tables were read, where that differs from today."""

from rulfront.errors import InputError
from rulfront.fleet.cap import SHARE_OF_LIFE, rounded
from rulfront.fleet.fleet import Fleet
from rulfront.fleet.weights import lifetimes_from_new
from rulfront.ingest.options import Guesses, Options


class ReleasedGuesses(Guesses):
    """On a clock, age counted from each unit's first row. The cap took no account of how far the records reach."""

    reads_ages = looks_closer = False

    def check(self, options: Options) -> None:
        if options.age or options.installed:
            raise InputError("This study has format 1, which keeps no real ages. Choose a new folder with -o.")

    def cap(self, fleet: Fleet) -> float:
        life = lifetimes_from_new(fleet).median if fleet.failed.any() else fleet.ends.max()
        return rounded(SHARE_OF_LIFE * life) if life > 0 else 1.0
