"""What the user says of a fleet's tables. Whatever is left unsaid is inferred."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypedDict

from rulfront.files import PathLike
from rulfront.ingest.layout import FirstRow
from rulfront.tables.read import TableLike

LOGS = ("events", "failures", "replacements")
SOURCES = (*LOGS, "assets", "alarms", "test")


class Recorded(NamedTuple):
    """An end of life that someone entered by hand. `time` is in days since 1970, or is the table's own count."""

    asset: str
    component: str
    time: float
    failed: bool


@dataclass(frozen=True)
class Options:
    """The table options of `run` and `check`; docs/tables.md explains each."""

    unit: str | None = None
    time: str | None = None
    age: str | None = None
    installed: str | None = None
    tag: str | None = None
    value: str | None = None
    settings: Sequence[str] | None = None
    ignore: Sequence[str] = ()
    trust: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: Literal["point", "comma"] | None = None
    day_first: bool | None = None
    event: str | None = None
    event_means: Literal["failed", "running"] | None = None
    event_words: Mapping[str, str] | None = None
    rul: str | None = None
    fails_when: str | None = None
    count_dips: bool = False
    all_failed: bool = False
    events: TableLike | None = None
    failures: TableLike | None = None
    replacements: TableLike | None = None
    by_component: bool = False
    component: str | None = None
    assets: TableLike | None = None
    alarms: TableLike | None = None
    cap: float | None = None
    test: TableLike | None = None
    test_rul: str | None = None
    # The rest have no flag. A config file sets them.
    sensors: Sequence[str] | None = None
    conditions: Sequence[str] | None = None
    time_is: Literal["age", "clock", "dates"] | None = None
    time_unit: Literal["seconds", "minutes", "hours", "days", "weeks"] | None = None
    first_row: FirstRow | None = None
    age_pace: float | None = None
    step: float | None = None
    tag_step: float | None = None
    repair_window: float | None = None
    alarm_window: float | None = None
    # Only the server gives these. They count beside the logs, and beside any column that says how lives end.
    recorded: Sequence[Recorded] = ()

    @property
    def logs(self) -> tuple[str, ...]:
        return tuple(name for name in LOGS if getattr(self, name) is not None)


class TableOptions(TypedDict, total=False):
    """The keywords of `load`, `check` and `run`. A list of columns may also be one text with commas."""

    name: str | None
    config: PathLike | None
    unit: str | None
    time: str | None
    age: str | None
    installed: str | None
    tag: str | None
    value: str | None
    settings: Sequence[str] | None
    ignore: Sequence[str]
    trust: Sequence[str]
    missing: Sequence[str]
    decimal: Literal["point", "comma"] | None
    day_first: bool | None
    event: str | None
    event_means: Literal["failed", "running"] | None
    event_words: Mapping[str, str] | None
    rul: str | None
    fails_when: str | None
    count_dips: bool
    all_failed: bool
    events: TableLike | None
    failures: TableLike | None
    replacements: TableLike | None
    by_component: bool
    component: str | None
    assets: TableLike | None
    alarms: TableLike | None
    cap: float | None
    test: TableLike | None
    test_rul: str | None
