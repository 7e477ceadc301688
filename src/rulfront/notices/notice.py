"""A notice, and its wording."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from string import Formatter
from typing import Any

from rulfront.notices import catalogue
from rulfront.phrases import counted, listing


class Severity(StrEnum):
    #: What was assumed or done.
    REMARK = "remark"
    #: Something in the data that the user should look at.
    WARNING = "warning"
    #: A warning that bears on the decision. It travels with the study and the model to the work list.
    CAUTION = "caution"


_WORDING = {
    Severity.REMARK: catalogue.REMARKS,
    Severity.WARNING: catalogue.WARNINGS,
    Severity.CAUTION: catalogue.CAUTIONS,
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
