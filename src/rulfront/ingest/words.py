"""What the words of a work order, or of a flag or status column, say about a unit's timeline."""

import re
from collections.abc import Collection, Mapping
from typing import get_args

import numpy as np

from rulfront.errors import InputError
from rulfront.ingest.layout import EventKind
from rulfront.ingest.names import THINGS
from rulfront.notices import notice
from rulfront.phrases import listing
from rulfront.tables import numbers
from rulfront.tables.header import key, spelling
from rulfront.tables.table import Table

YES = {"1", "true", "yes", "y", "t", "x", "wahr", "vrai", "ja", "oui"}
NO = {"0", "false", "no", "n", "falsch", "faux", "nein", "non"}
ALIVE = {"", "ok", "running", "censored", "alive", "healthy", "normal", "working", "in service", "c", "r", "s"}
BROKEN = {"broken", "broken down", "breakdown", "failed", "failure", "faulted", "down", "out of order", "under repair"}
RUNNING = {"running", "run", "on", "up", "ok", "normal", "online", "operating", "operational", "active", "in service"}
RUNNING |= {"healthy", "working", "producing", "production", "in use"}
# A status that says nothing of the machine.
UNREAD = {"", "unknown", "no comms", "no comm", *numbers.STATES - {"shutdown", "offline"}}
_TROUBLE = r"fail|fault|trip|broke|down|error|repair|await|out of|mothball|maint|offline"
_SAYS_BROKEN = r"fail|fault|broke|down|outage"
IDLE = {"idle", "stopped", "off", "standby", "stand-by", "shutdown", "shut down", "parked", "not running"}
# Columns in which a true cell says that the unit has not failed.
_OPPOSITES = r"(is)?(right)?(censor(ed|ing)?|cens|suspen(ded|sion)|(still)?running|alive|surviv(ed|or)|healthy|ok|active|inservice|working|operational|notfailed|nofailure)"  # noqa: E501
_FAILURE = r"\b(fail(ed|ure|ures)?|break ?down|broken?|corrective|un-?planned|un-?scheduled|emergency|reactive|fault|dead|(cm|em)\b(?!\W*\d))\b"  # noqa: E501
# Beside one of these, a word of failure may be about something other than the machine's life.
_PASSING = r"\b(reset|stop|trip|alarm|code|drill|light|power|sensor|comms?|network|signal|acknowledg|clear)"
_NEW_PART = r"\b(replac|exchang|renew|swap|change ?out|suspen)\w*"
_OVERHAUL = r"\b(overhaul|rebuil)"
_PLANNED = r"\b(planned|prevent(at)?ive|scheduled|proactive|pm\b(?!\W*\d))\b"
_OF_THE_WHOLE = {*THINGS, "complete", "full", "whole", "of", "the", "maintenance", "part", "component", "work", "order"}
_OF_THE_WHOLE = _OF_THE_WHOLE - {"battery", "cell"} | {"and", "inspection"}
_CONSUMABLE = r"\b(oil|filters?|grease|lubricant|coolant|fluid|lamp|bulb|fuse)\b"
_NO_NEW_PART = (
    r"\b(inspect|lubric|greas|oil(ing)?\b|clean|calibrat|check|test|adjust|survey|monitor|audit|walk|visual|none\b)"
)
_DOUBT = r"\b(no|not|non|without|false|cancel+ed|potential|possible|near|suspected|deferred|postponed|pending|due|recommended|request(ed)?|finding|analysis|review|predictive)\b"  # noqa: E501
_MENDING = r"\b(repair|fix|mend|rectif)"
_RESTORED = r"restor(ed?|ation)|(return(ed)?|back) (to|in|into) service|recommissioned"
_RETIRED = r"(\w+ )?(retire(d|ment)?|decommission(ed|ing)?|scrap(ped)?|sold|dispos(ed|al)|written off)"
# A status may be several codes, as "CLSD NCMP NMAT". Of these, the first that any code matches counts.
_STATUSES = {
    "cancelled": r"\b(cancel|void|reject|delete|duplicate|withdrawn|in error|skip|abandon|obsolete|(dlfl|ncmp|can)\b)",
    "waiting": r"\b(not|in ?progress|incomplete|awaiting|waiting|pending)\b",
    "done": r"\b(done|closed?|comp(leted?)?|finished|resolved|fixed|executed|confirmed|ok|teco|cnf|clsd|noco)\b",
    "open": r"\b(open|new|draft|plan+ed|scheduled|requested|approved|released|assigned|hold|deferred|postponed|backlog|started|wappr|appr|wsch|wmatl|wpcond|inprg|crtd|rel|osno|nopr)\b",  # noqa: E501
}
_SAID = {
    "failure": "a failure",
    "replacement": "a replacement",
    "repair": "a repair, after which the life goes on",
    "restored": "a return to service",
    "retired": "a retirement",
}


def given_words(words: Mapping[str, str] | None) -> dict[str, EventKind]:
    """--event-words, checked."""
    kinds: dict[str, EventKind] = {kind: kind for kind in get_args(EventKind)}
    for word, kind in (words or {}).items():
        if kind.strip().lower() not in kinds:
            raise InputError(f"--event-words takes WORD=KIND, not '{word}={kind}'. The kinds are {listing(kinds)}.")
    return {plain(word): kinds[kind.strip().lower()] for word, kind in (words or {}).items()}


def kind_of_order(word: str, *, of_parts: bool = False) -> EventKind | None:
    """None where the word is unknown, or could mean two things, as "failed inspection" and "replace filter" could.

    In a log `of_parts` that were changed, any planned work is such a change, unless it names a consumable.
    """
    if word in YES | NO:
        return "failure" if word in YES else "replacement"
    word = word.replace("_", " ")
    failure, new_part, planned, no_new_part, doubt = (
        re.search(pattern, word) for pattern in (_FAILURE, _NEW_PART, _PLANNED, _NO_NEW_PART, _DOUBT)
    )
    if doubt or (failure and (no_new_part or re.search(_PASSING, word) or (planned and not word.startswith("un-")))):
        return None
    if failure:
        return "failure"
    if re.fullmatch(_RESTORED, word) or re.fullmatch(_RETIRED, word):
        return "restored" if re.fullmatch(_RESTORED, word) else "retired"
    if re.search(_OVERHAUL, word):
        return None if no_new_part else "replacement"
    if new_part:
        others = set(re.findall(r"[^\W\d]+", re.sub(f"{_NEW_PART}|{_PLANNED}", "", word))) - _OF_THE_WHOLE
        return "replacement" if not others or (of_parts and not re.search(_CONSUMABLE, word)) else None
    if re.search(_MENDING, word):
        return None
    return "none" if no_new_part else "replacement" if planned and of_parts else None


def is_about_work(word: str) -> bool:
    """Whether it could name a kind of order, even one that is not clear."""
    return bool(kind_of_order(word) or re.search(f"{_NEW_PART}|{_PLANNED}", word.replace("_", " ")))


def progress_of(status: str, known: Mapping[str, EventKind]) -> str | None:
    """ "cancelled", "waiting", "done" or "open"; None for a status that is not known."""
    if status in known or not status:
        return "cancelled" if known.get(status) == "none" else "done"
    return next((name for name, pattern in _STATUSES.items() if re.search(pattern, status.replace("_", " "))), None)


def column_words(table: Table, column: str) -> tuple[np.ndarray, list[str]]:
    """Each row's position among the column's words, and those, in the form in which they are compared."""
    codes, cells = table.codes(column)
    return codes, [plain(cell) for cell in cells]


def read_words(
    table: Table,
    column: str,
    known: Mapping[str, EventKind],
    guessed: Mapping[str, EventKind | None],
    **more_evidence: object,
) -> dict[str, EventKind]:
    """The kind of each of the column's words: as `known`, or else as `guessed`. Says how, and asks about the rest."""
    codes, words = column_words(table, column)
    kinds = {word: kind for word in words if (kind := known.get(word) or guessed.get(word))}
    if unknown := [word for word in dict.fromkeys(words) if word not in kinds]:
        row = int((codes == words.index(unknown[0])).argmax())
        evidence = {
            "cell": f"'{table.codes(column)[1][codes[row]]}'" if unknown[0] else "the cell",
            "others": f" Nor is {listing(map(repr, unknown[1:]))}." if unknown[1:] else "",
            "answers": {
                "event_words": dict.fromkeys(unknown[:100], "failure, replacement, repair, restored, retired or none")
            },
        }
        table.tell(notice("unknown-words", table.where(row, column), word=unknown[0], **evidence, **more_evidence))
    elif set(words) - {"", *YES, *NO}:
        counts = {word: 0 for word in sorted(kinds) if word}
        for word, count in zip(words, np.bincount(codes).tolist(), strict=True):
            counts[word] = counts.get(word, 0) + count
        read = [f"'{w}' as {_SAID.get(kinds[w], 'no end of life')} ({count:,})" for w, count in counts.items() if w]
        table.tell(notice("words-read", f"{table.source}, column '{column}'", words=read[:30]))
    return kinds


def flag_words(table: Table, column: str, known: Mapping[str, EventKind]) -> dict[str, EventKind]:
    """For a column that marks the units that failed. F is false beside T, and else the failure of F and S."""
    words = set(column_words(table, column)[1])
    guessed: dict[str, EventKind | None] = {word: kind_of_order(word, of_parts=True) for word in words}
    guessed |= dict.fromkeys(words & (NO | ALIVE), "none")
    if "f" in words and len(words) > 1:
        guessed["f"] = "none" if words & YES else "failure"
    return read_words(table, column, known, guessed)


def state_of(word: str, column: str, broken_when: Collection[str], known: Mapping[str, EventKind]) -> str | None:
    """ "running", "idle", "broken" or "retired", for a word of a status column. None if that is not clear."""
    is_flag_of_failure = re.search(_SAYS_BROKEN, key(column)) is not None
    broken = set(map(plain, broken_when)) or BROKEN | (YES if is_flag_of_failure else set())
    if any(same_word(word, other) for other in broken) or known.get(word) == "failure":
        return "broken"
    kind = known.get(word) or ("idle" if word in IDLE else "retired" if kind_of_order(word) == "retired" else None)
    if kind:
        return kind if kind in ("idle", "retired") else "running"
    is_sound = not re.search(_TROUBLE, word) if broken_when else word in RUNNING or (is_flag_of_failure and word in NO)
    return "running" if is_sound else None


def same_word(first: str, second: str) -> bool:
    """A file may keep as 1 and 0 what another spells TRUE and FALSE."""
    return first == second or {first, second} <= YES or {first, second} <= NO


def is_flag(table: Table, column: str) -> bool:
    return set(column_words(table, column)[1]) <= {"", "f", "failed", "failure", "suspended", *YES, *NO, *ALIVE}


def says_the_opposite(table: Table, column: str) -> bool:
    yes_or_no = set(column_words(table, column)[1]) <= {"", "f", *YES, *NO}
    return yes_or_no and re.fullmatch(_OPPOSITES, key(column)) is not None


def plain(cell: str) -> str:
    word = spelling(cell)
    return "" if word in numbers.MISSING - {"none"} else re.sub(r"^(-?\d+)[.,]0+$", r"\1", word)
