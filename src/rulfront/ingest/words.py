"""What the words of a work order, or of a status column, say about the end of a life."""

import re
from collections.abc import Mapping
from typing import get_args

import numpy as np

from rulfront.errors import InputError
from rulfront.ingest.layout import EventKind
from rulfront.notices import notice
from rulfront.phrases import listing
from rulfront.tables import numbers
from rulfront.tables.header import key, spelling
from rulfront.tables.table import Table

_YES = {"1", "true", "yes", "y", "t", "x", "wahr", "vrai", "ja", "oui"}
NO = {"0", "false", "no", "n", "falsch", "faux", "nein", "non"}
_ALIVE = {"", "ok", "running", "censored", "alive", "healthy", "normal", "working", "in service", "c", "r", "s"}
# Columns in which a true cell says that the unit has not failed.
_OPPOSITES = r"(is)?(right)?(censor(ed|ing)?|cens|suspen(ded|sion)|(still)?running|alive|surviv(ed|or)|healthy|ok|active|inservice|working|operational|notfailed|nofailure)"  # noqa: E501
_FAILURE = r"\b(fail(ed|ure|ures)?|break ?down|broken?|corrective|un-?planned|un-?scheduled|emergency|reactive|fault|dead|(cm|em)\b(?!\W*\d))\b"  # noqa: E501
_NEW_PART = r"\b(replac|overhaul|exchang|renew|swap|rebuil|change ?out|suspen)"
_PLANNED = r"\b(planned|prevent(at)?ive|scheduled|proactive|pm\b(?!\W*\d))\b"
_NO_NEW_PART = (
    r"\b(inspect|lubric|greas|oil(ing)?\b|clean|calibrat|check|test|adjust|survey|monitor|audit|walk|visual|none\b)"
)
_DOUBT = r"\b(no|not|non|without|false|cancel+ed|potential|possible|near|suspected|deferred|postponed|pending|due|recommended|request(ed)?|finding|analysis|review|predictive)\b"  # noqa: E501
_MENDING = r"\b(repair|fix|mend|rectif)"
_CANCELLED = r"\b(cancel|void|reject|delete|duplicate|withdrawn|dlfl\b)|^can$"
_WAITING = r"^(open|new|draft|plan+ed|scheduled|requested|approved|released|assigned|pending|waiting.*|on hold|deferred|postponed|backlog|not started|wappr|appr|wsch|wmatl|crtd|rel)$"  # noqa: E501


def given_words(words: Mapping[str, str] | None) -> dict[str, EventKind]:
    """--event-words, checked."""
    kinds: dict[str, EventKind] = {kind: kind for kind in get_args(EventKind)}
    for word, kind in (words or {}).items():
        if kind.strip().lower() not in kinds:
            raise InputError(f"--event-words takes WORD=failure, WORD=replacement or WORD=none, not '{word}={kind}'.")
    return {_plain(word): kinds[kind.strip().lower()] for word, kind in (words or {}).items()}


def kind_of_order(word: str) -> EventKind | None:
    """None where the word is unknown, or could mean two things, as "failed inspection" could."""
    if word in _YES | NO:
        return "failure" if word in _YES else "replacement"
    failure, new_part, planned, no_new_part, doubt = (
        re.search(pattern, word.replace("_", " ")) for pattern in (_FAILURE, _NEW_PART, _PLANNED, _NO_NEW_PART, _DOUBT)
    )
    if doubt or (failure and (no_new_part or (planned and not word.startswith("un-")))):
        return None
    if failure:
        return "failure"
    if new_part:
        return "replacement"
    if re.search(_MENDING, word):
        return None
    return "none" if no_new_part else "replacement" if planned else None


def is_cancelled(status: str) -> bool:
    return re.search(_CANCELLED, status) is not None


def is_waiting(status: str) -> bool:
    return re.search(_WAITING, status) is not None


def column_words(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the column's words, and those, in the form in which they are compared."""
    codes, cells = table.codes(column)
    return codes, [_plain(cell) for cell in cells]


def read_words(
    table: Table, column: str, known: Mapping[str, EventKind], guessed: Mapping[str, EventKind | None]
) -> dict[str, EventKind]:
    """The kind of each of the column's words: as `known`, or else as `guessed`. Says how, and refuses the rest."""
    codes, words = column_words(table, column)
    kinds = {word: kind for word in words if (kind := known.get(word) or guessed.get(word))}
    if unknown := [word for word in dict.fromkeys(words) if word not in kinds]:
        others = f" Nor is {listing(map(repr, unknown[1:]))}." if unknown[1:] else ""
        table.refuse(
            np.array([word == unknown[0] for word in words])[codes],
            column,
            f"is not a known kind of event.{others} Say what it means, as --event-words "
            f"'{unknown[0]}=failure'; the kinds are failure, replacement and none",
        )
    if set(words) - {"", *_YES, *NO}:
        counts = {word: 0 for word in sorted(kinds) if word}
        for word, count in zip(words, np.bincount(codes).tolist(), strict=True):
            counts[word] = counts.get(word, 0) + count
        read = [f"'{word}' as {_SAID[kinds[word]]} ({count:,})" for word, count in counts.items() if word]
        table.tell(notice("words-read", f"{table.source}, column '{column}'", words=read[:30]))
    return kinds


def flag_words(table: Table, column: str, known: Mapping[str, EventKind]) -> dict[str, EventKind]:
    """For a column that marks the units that failed. F is false beside T, and else the failure of F and S."""
    words = set(column_words(table, column)[1])
    guessed: dict[str, EventKind | None] = {word: kind_of_order(word) for word in words}
    guessed |= dict.fromkeys(words & (NO | _ALIVE), "none")
    if "f" in words and len(words) > 1:
        guessed["f"] = "none" if words & _YES else "failure"
    return read_words(table, column, known, guessed)


def is_flag(table: Table, column: str) -> bool:
    return set(column_words(table, column)[1]) <= {"", "f", "failed", "failure", *_YES, *NO, *_ALIVE}


def says_the_opposite(table: Table, column: str) -> bool:
    yes_or_no = set(column_words(table, column)[1]) <= {"", "f", *_YES, *NO}
    return yes_or_no and re.fullmatch(_OPPOSITES, key(column)) is not None


def _plain(cell: str) -> str:
    word = spelling(cell)
    return "" if word in numbers.MISSING - {"none"} else re.sub(r"^(-?\d+)[.,]0+$", r"\1", word)


_SAID = {"failure": "a failure", "replacement": "a replacement", "none": "no end of life"}
