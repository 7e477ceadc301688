"""A notice, and its wording."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from string import Formatter
from typing import Any

from rulfront.notices import catalogue
from rulfront.notices.questions import QUESTIONS
from rulfront.notices.stored import STORED
from rulfront.phrases import counted, listing


class Severity(StrEnum):
    #: What was assumed or done.
    REMARK = "remark"
    #: Something in the data that the user should look at.
    WARNING = "warning"
    #: A warning that bears on the decision. It travels with the study and the model to the work list.
    CAUTION = "caution"
    #: What the tables leave open. It stops a command until an option answers it.
    QUESTION = "question"
    #: What stops the work, as the message of an `InputError`.
    ERROR = "error"


_WORDING = {
    Severity.REMARK: catalogue.REMARKS,
    Severity.WARNING: catalogue.WARNINGS,
    Severity.CAUTION: catalogue.CAUTIONS | STORED,
    Severity.QUESTION: QUESTIONS,
    Severity.ERROR: catalogue.ERRORS,
}
_KNOWN = {code: (severity, text) for severity, texts in _WORDING.items() for code, text in texts.items()}


@dataclass(frozen=True)
class Notice:
    """`subject` is the file, place or column that it is about, if any. `values` must be plain JSON."""

    code: str
    severity: Severity
    subject: str = ""
    values: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        _, text = _KNOWN[self.code]
        return self.fill(text)

    def fill(self, text: str) -> str:
        """A front end's own words for this code, with the subject and the values put in."""
        return _Phrases().format(text, subject=self.subject, **self.values)


def notice(code: str, subject: object = "", **values: Any) -> Notice:
    """A notice with the severity that the catalogue gives its code."""
    severity, _ = _KNOWN[code]
    return Notice(code, severity, str(subject), values)


def remarks(notices: Iterable[Notice]) -> list[Notice]:
    return [found for found in notices if found.severity == Severity.REMARK]


def warnings_among(notices: Iterable[Notice]) -> list[Notice]:
    """The warnings, cautions included."""
    return [found for found in notices if found.severity != Severity.REMARK]


def cautions(notices: Iterable[Notice]) -> list[Notice]:
    return [found for found in notices if found.severity == Severity.CAUTION]


class _Phrases(Formatter):
    """Adds the formats `{names:list}`, `{names:list 30}` for at most 30, and `{number:count unit}`."""

    def format_field(self, value: Any, format_spec: str) -> str:
        kind, _, argument = format_spec.partition(" ")
        if kind == "list":
            return listing(value, int(argument)) if argument else listing(value)
        if kind == "count":
            return counted(value, argument)
        return format(value, format_spec)


def summed(parts: Iterable[Iterable[Notice]]) -> list[Notice]:
    """The notices of a table's parts as those of the whole: counts are added, and lists joined."""
    found: dict[tuple[str, str], Notice] = {}
    for one in (one for part in parts for one in part):
        first = found.setdefault(_topic(one), one)
        if first is not one:
            values = {name: _sum(name, value, one.values[name]) for name, value in first.values.items()}
            found[_topic(one)] = replace(first, values=values)
    return list(found.values())


def superseded(earlier: Iterable[Notice], later: Iterable[Notice]) -> list[Notice]:
    """Of two passes over a table. Where both speak of one thing, the later counts."""
    newest = {_topic(one): one for one in later}
    earlier = list(earlier)
    kept = [newest.get(_topic(one), one) for one in earlier]
    return kept + [one for topic, one in newest.items() if topic not in set(map(_topic, earlier))]


def _topic(found: Notice) -> tuple[str, str]:
    """A place counts only by its column."""
    return found.code, re.sub(r"^.*, (line|row) \d+", "", found.subject)


def _sum(name: str, first: Any, second: Any) -> Any:
    if name == "pairs" and isinstance(first, str):
        return "; ".join(f"{first}; {second}".split("; ")[:5])
    if name == "answers":
        return {key: value | second[key] if isinstance(value, dict) else value for key, value in first.items()}
    if isinstance(first, list) and name != "words":
        return list(dict.fromkeys([*first, *second]))
    return first + second if name in ("count", "cells", "rows", "readings", "clashes", "units") else first
