"""What the user says of a fleet's tables. Whatever is left unsaid is inferred.

Each option is declared once, here. Its flag, keyword, config key and field in the web application follow from that.
`rulfront --help` reads this module, so it imports no arrays.
"""

# ruff: noqa: RUF009 (`_option` returns a dataclass field)

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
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


class Declaration(NamedTuple):
    """How the front ends offer an option. `help` stands in `--help`, and above its key in a config file."""

    help: str
    metavar: str | None = None
    #: Without one, only a config file or a keyword sets it.
    has_flag: bool = True
    #: The flag that sets it to false.
    off_flag: str = ""
    for_predict: bool = False
    # In the web application it is a column's role, a table to upload, or a field with a label.
    role: str = ""
    upload: str = ""
    label: str = ""
    hint: str = ""
    choices: Mapping[str, str] = {}


def _option(help: str, metavar: str | None = None, *, default: object = None, **others: Any) -> Any:
    return field(default=default, metadata={"declaration": Declaration(help, metavar, **others)})


def _table(help: str, upload: str) -> Any:
    return _option(help, "FILE", for_predict=True, upload=upload)


def _switch(label: str) -> Any:
    return _option(f"{label}.", default=False, label=label)


def _key(help: str) -> Any:
    return _option(help, has_flag=False)


@dataclass(frozen=True)
class Options:
    """The table options; docs/tables.md explains each. A backtest's fingerprint has their names and defaults."""

    unit: str | None = _option("The column of ids.", "COL", role="unit")
    time: str | None = _option("The column of times: a counter, hours or timestamps.", "COL", role="time")
    age: str | None = _option("The column of ages, in any unit. It may be the time column.", "COL", role="age")
    installed: str | None = _option("The column of installation times, on the same clock.", "COL", role="installation")
    tag: str | None = _option("In a long table, the column that names the signal.", "COL", role="tag")
    value: str | None = _option("In a long table, the column of the signal's values.", "COL", role="value")
    settings: Sequence[str] | None = _option("Operating settings, loads and fixed numbers.", "A,B", role="setting")
    ignore: Sequence[str] = _option("Columns to leave out.", "A,B", default=(), role="left out")
    trust: Sequence[str] = _option(
        "Columns to keep although they look like leaks.", "A,B", default=(), role="sensor, and no leak"
    )
    missing: Sequence[str] = _option(
        'Cells that mean "no reading".',
        "A,B",
        default=(),
        for_predict=True,
        label="Cells that mean no reading",
        hint="As -9999, Bad.",
    )
    decimal: Literal["point", "comma"] | None = _option(
        'The decimal mark, "point" or "comma", in a file that proves neither.',
        "point|comma",
        label="Decimal mark",
        choices={"point": "A point", "comma": "A comma"},
    )
    day_first: bool | None = _option(
        "Whether 01/02/2024 is in February, in a file that proves neither order.",
        off_flag="--month-first",
        for_predict=True,
        label="Order of dates",
        choices={"day": "Day first", "month": "Month first"},
    )
    event: str | None = _option("True on any row of a unit that failed at its last row.", "COL", role="failure flag")
    event_means: Literal["failed", "running"] | None = _option(
        'Whether a true event means "failed" or "running".',
        "failed|running",
        label="A true failure flag means",
        choices={"failed": "It has failed", "running": "It is still running"},
    )
    event_words: Mapping[str, str] | None = _option(
        'How each word is read: "failure", "replacement" or "none".',
        "WORD=KIND,...",
        for_predict=True,
        label="Words in the logs",
        hint="As ZM03=replacement, ZM01=failure, ZM05=none.",
    )
    rul: str | None = _option("The remaining life; empty for units still running.", "COL", role="remaining life")
    fails_when: str | None = _option(
        "A life ends when this first holds.", "'COL<NUMBER'", label="A unit fails when", hint="A limit, as wear>=10."
    )
    count_dips: bool = _switch("A brief jump past that limit is a failure")
    all_failed: bool = _switch("Every unit failed at its last row")
    events: "TableLike | None" = _table("A log of work orders, with a column that says their kind.", "work orders")
    failures: "TableLike | None" = _table("A log of failures.", "failures")
    replacements: "TableLike | None" = _table("A log of replacements.", "replacements")
    by_component: bool = _switch("Each component has its own lives")
    component: str | None = _option(
        "The logs' column of components.",
        "COL",
        label="The logs' column of components",
        hint="Only if the logs have several that could be it.",
    )
    assets: "TableLike | None" = _table("One row a unit: model, site, installation date, costs.", "assets")
    alarms: "TableLike | None" = _table("A log of alarm codes, which are counted as signals.", "alarms")
    rule: str | None = _option(
        "Your alarm rule, as 'vibration>7 or temp>90'. The models may use it, and a backtest compares with it.", "EXPR"
    )
    cap: float | None = _option(
        "The RUL cap: how far ahead forecasts reach. Default: 60% of the median life, if records reach it.",
        label="How far ahead to forecast",
        hint="By default, from the lives.",
    )
    test: "TableLike | None" = _option("Test units, in the same form.", "FILE")
    test_rul: str | None = _option("The test units' RUL: a column, or a file with one a line.", "COL")
    sensors: Sequence[str] | None = _key("The signals to learn from. Any other column is left out.")
    conditions: Sequence[str] | None = _key("Text columns to learn from.")
    time_is: Literal["age", "clock", "dates"] | None = _key(
        'The times are "dates", a "clock" that units share, or the "age" of each unit.'
    )
    time_unit: Literal["seconds", "minutes", "hours", "days", "weeks"] | None = _key(
        "Ages, RULs and every span are counted in this."
    )
    first_row: "FirstRow | None" = _key('A unit\'s age at its first row: "new", "presumed new" or "unknown".')
    age_pace: float | None = _key("How much the age column grows in one unit of time.")
    step: float | None = _key("Rows are averaged over this span; 0 keeps every row.")
    tag_step: float | None = _key("Tags read at different times share one row for each such span; 0 keeps them apart.")
    repair_window: float | None = _key("A failure and a replacement this close together are one repair.")
    alarm_window: float | None = _key("Each alarm code is counted over this span.")
    # Only the server gives these. They count beside the logs, and beside any column that says how lives end.
    recorded: Sequence[Recorded] = ()

    @property
    def logs(self) -> tuple[str, ...]:
        return tuple(name for name in LOGS if getattr(self, name) is not None)


DECLARED: dict[str, Declaration] = {one.name: one.metadata["declaration"] for one in fields(Options) if one.metadata}
TYPES = {one.name: one.type for one in fields(Options)}
LISTS = [name for name in DECLARED if TYPES[name] in (Sequence[str], Sequence[str] | None)]
FOR_PREDICT = [name for name, option in DECLARED.items() if option.for_predict]


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"
