"""What the user says of a fleet's tables. Whatever is left unsaid is inferred.

Each option is declared once, here. Its flag, keyword, config key and field in the web application follow from that.
`rulfront --help` reads this module, so it imports no arrays.
"""

# ruff: noqa: RUF009 (`_option` returns a dataclass field)

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from rulfront.ingest.layout import EventMarks, FirstRow
    from rulfront.tables.read import TableLike

LOGS = ("events", "failures", "replacements")
SOURCES = (*LOGS, "assets", "alarms", "test")


class Recorded(NamedTuple):
    """An end of life that someone entered by hand. `time` is in days since 1970, or is the table's own count.

    One that `is_known` counts even if it is later than the readings, as it does for today's list and not for a replay.
    """

    asset: str
    component: str
    time: float
    kind: Literal["failure", "replacement", "retired"]
    is_known: bool = False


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
    """The table options; docs/tables.md explains each."""

    unit: str | None = _option("The column of ids.", "COL", role="unit")
    unit_pattern: str | None = _option(
        "The id's part of a file name, a tag or a column name.",
        "REGEX",
        label="The id's part of a name",
        hint="A pattern, as ^(B[0-9]+)_ for the column B1_rms.",
    )
    rename: Mapping[str, str] | None = _option(
        "Units, columns, tags or alarm codes that go by another name.",
        "OLD=NEW,...",
        for_predict=True,
        label="Renamed units and columns",
        hint="As P04=NORTH-P04, vib=vibration.",
    )
    time: str | None = _option("The column of times: a counter, hours or timestamps.", "COL", role="time")
    timezone: str | None = _option(
        "The zone of times that name none, as Europe/Berlin.",
        "NAME",
        for_predict=True,
        label="Time zone",
        hint="As Europe/Berlin.",
    )
    time_unit: str | None = _option(
        'For dates "seconds", "minutes", "hours", "days" or "weeks"; for a counter, any label.', "NAME"
    )
    order_by: str | None = _option(
        "Where the time is a meter that may be changed: the column of dates that orders the rows, or '(rows)'.",
        "COL",
        label="What orders a meter's rows",
        hint="A column of dates, or (rows).",
    )
    age: str | None = _option("The column of ages, in any unit. It may be the time column.", "COL", role="age")
    installed: str | None = _option("The column of installation times, on the same clock.", "COL", role="installation")
    tag: str | None = _option("In a long table, the column that names the signal.", "COL", role="tag")
    value: str | None = _option("In a long table, the column of the signal's values.", "COL", role="value")
    entry: str | None = _option("In a life table, the age at which each unit was first seen.", "COL", role="entry age")
    count: str | None = _option("In a life table, how many units each row stands for.", "COL", role="count")
    mode: Sequence[str] = _option(
        "In a life table, the column of failure modes, or a flag for each.", "COL", default=(), role="failure mode"
    )
    last_good: str | None = _option(
        "In a life table, the age at the last inspection before a failure was found.", "COL", role="last good age"
    )
    removed: str | None = _option(
        "In a life table, a flag or a date for the units that left service.", "COL", role="removed flag"
    )
    settings: Sequence[str] | None = _option("Operating settings, loads and fixed numbers.", "A,B", role="setting")
    ignore: Sequence[str] = _option("Columns to leave out.", "A,B", default=(), role="left out")
    trust: Sequence[str] = _option(
        "Columns that are right although they look like leaks or faults.",
        "A,B",
        default=(),
        for_predict=True,
        role="sensor, and no leak",
    )
    missing: Sequence[str] = _option(
        'Cells that mean "no reading".',
        "A,B",
        default=(),
        for_predict=True,
        label="Cells that mean no reading",
        hint="As -9999, Bad.",
    )
    bad_quality: Sequence[str] = _option(
        "In a long table, further marks of quality that void a reading.",
        "A,B",
        default=(),
        label="Bad marks of quality",
    )
    duplicates: Literal["last", "mean"] | None = _option(
        'Of rows with one unit and time, the "last" counts, or their "mean".',
        "last|mean",
        for_predict=True,
        label="Rows that repeat a unit and time",
        choices={"last": "The last one counts", "mean": "They are averaged"},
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
    event: str | None = _option("A flag that is true where a unit failed.", "COL", role="failure flag")
    event_means: Literal["failed", "running"] | None = _option(
        'Whether a true event means "failed" or "running".',
        "failed|running",
        label="A true failure flag means",
        choices={"failed": "It has failed", "running": "It is still running"},
    )
    event_marks: "EventMarks | None" = _option(
        'What a true event marks: the "failure", the "outage" that follows, the "countdown" before, or the "unit".',
        "failure|outage|countdown|unit",
        label="A true failure flag marks",
        choices={
            "failure": "The failure",
            "outage": "The time that it is broken",
            "countdown": "The time before the failure",
            "unit": "A unit that failed at its last row",
        },
    )
    status: str | None = _option("A column that says on each row what state a unit is in.", "COL", role="status")
    broken_when: Sequence[str] = _option(
        "The statuses that mean broken. A repair follows where they clear.",
        "A,B",
        default=(),
        label="Statuses that mean broken",
    )
    running_when: str | None = _option(
        "Other rows are idle: no readings, and no wear.", "EXPR", label="A unit is running when", hint="As rpm>100."
    )
    event_words: Mapping[str, str] | None = _option(
        'How each word is read: "failure", "replacement", "repair", "restored", "retired" or "none".',
        "WORD=KIND,...",
        for_predict=True,
        label="Words in the logs",
        hint="As ZM03=replacement, ZM01=failure, ZM05=none.",
    )
    rul: str | None = _option("The remaining life; empty for units still running.", "COL", role="remaining life")
    fails_when: str | None = _option(
        "A life ends when this first holds.", "EXPR", label="A unit fails when", hint="As wear>=10 or heat>90."
    )
    count_dips: bool = _switch("A brief jump past that limit is a failure")
    all_failed: bool = _switch("Every unit failed at its last row")
    events: "TableLike | None" = _table("A log of work orders, with a column that says their kind.", "work orders")
    failures: "TableLike | None" = _table("A log of failures.", "failures")
    replacements: "TableLike | None" = _table("A log of replacements.", "replacements")
    log_time: Sequence[str] = _option(
        "The logs' column of times. Name several if the logs differ.",
        "COL",
        default=(),
        for_predict=True,
        label="The logs' column of times",
    )
    follow_up: float | None = _option(
        "Orders this soon after a failure are for that failure; 0 counts each.", label="Follow-up orders come within"
    )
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
        "The RUL cap: how far ahead forecasts reach. Default: 60% of the median life, if records reach it. "
        '"none" scores the whole RUL.',
        "N|none",
        label="How far ahead to forecast",
        hint="By default, from the lives.",
    )
    test: "TableLike | None" = _option("Test units, in the same form.", "FILE")
    test_rul: str | None = _option("The test units' RUL: a column, or a file with one a line.", "COL")
    score_at: Literal["last", "every"] | None = _option(
        'Test units are scored at their "last" row or at "every" row. Default: every, if most ran to failure.',
        "last|every",
    )
    weight: str | None = _option("The test units' column that weighs each row in the scores.", "COL")
    nasa: Sequence[str] = _option(
        "The NASA score's constants. Default: 13,10 at a cap of 125, and in proportion at another.",
        "EARLY,LATE",
        default=(),
    )
    confirm: Sequence[str] = _option(
        "The questions, by their codes, for which the tables are right as they stand.",
        "CODE,...",
        default=(),
        for_predict=True,
        label="Right as they stand",
    )
    sensors: Sequence[str] | None = _key("The signals to learn from. Any other column is left out.")
    conditions: Sequence[str] | None = _key("Text columns to learn from.")
    time_is: Literal["age", "clock", "dates"] | None = _key(
        'The times are "dates", a "clock" that units share, or the "age" of each unit.'
    )
    read_when: str | None = _key("Other rows are dropouts: no readings, although the unit wears on.")
    first_row: "FirstRow | None" = _key('A unit\'s age at its first row: "new", "presumed new" or "unknown".')
    age_pace: float | None = _key("How much the age column grows in one unit of time.")
    step: float | None = _key("Rows are averaged over this span; 0 keeps every row.")
    tag_step: float | None = _key("Tags read at different times share one row for each such span; 0 keeps them apart.")
    repair_window: float | None = _key("A failure and a replacement this close together are one repair.")
    alarm_window: float | None = _key("Each alarm code is counted over this span.")
    # Only the server gives these. They count beside the logs, and beside any column that says how lives end.
    recorded: Sequence[Recorded] = ()
    # Only `watch` sets this. It needs no failures, judges stops itself, and wants rows as they came.
    for_alerts: bool = False

    @property
    def logs(self) -> tuple[str, ...]:
        return tuple(name for name in LOGS if getattr(self, name) is not None)


DECLARED: dict[str, Declaration] = {one.name: one.metadata["declaration"] for one in fields(Options) if one.metadata}
TYPES = {one.name: one.type for one in fields(Options)}
LISTS = [name for name in DECLARED if TYPES[name] in (Sequence[str], Sequence[str] | None)]
MAPS = [name for name in DECLARED if TYPES[name] == Mapping[str, str] | None]
FOR_PREDICT = [name for name, option in DECLARED.items() if option.for_predict]


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"
