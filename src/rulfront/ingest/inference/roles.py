"""What was inferred, for people: each column's role and the reason, and options that leave nothing to guess."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from rulfront.ingest.layout import COMPONENT, RULE_SIGNAL, Layout
from rulfront.ingest.names import COSTS
from rulfront.ingest.options import Options
from rulfront.ingest.units import FILE_NAME, IN_COLUMN_NAME, IN_TAG, RESTARTS
from rulfront.notices import Notice
from rulfront.tables.read import TableLike

if TYPE_CHECKING:
    from rulfront.ingest.inference.description import Inferred

_GIVEN = "as given"
_ROLES = {
    "unit": "unit",
    "time": "time",
    "age": "age",
    "installed": "installation",
    "tag": "tag",
    "value": "value",
    "event": "failure flag",
    "status": "status",
    "rul": "remaining life",
}
_MADE_IDS = {
    IN_TAG: "by the pattern",
    IN_COLUMN_NAME: "by the pattern",
    FILE_NAME: "no column holds ids",
    RESTARTS: "no column holds ids, and the time restarts",
}


@dataclass(frozen=True)
class ColumnRole:
    column: str
    role: str
    why: str


@dataclass(frozen=True)
class Description:
    """`reasons` says why, for each of the `options` that the user did not give."""

    data: TableLike
    options: Options
    reasons: dict[str, str]
    roles: list[ColumnRole]


def describe(
    source: TableLike, given: Options, inferred: "Inferred", layout: Layout, cap: float, notices: list[Notice]
) -> Description:
    time_is: Literal["dates", "clock", "age"] = "dates" if layout.date_unit else "clock" if layout.clock else "age"
    conditions = [name for name in layout.categories if not (layout.component_logs and name == COMPONENT)]
    decimal: Literal["comma", "point"] = "comma" if layout.decimal == "," else "point"
    options = replace(
        inferred.options,
        sensors=layout.table_sensors,
        settings=layout.settings,
        conditions=conditions,
        time_is=time_is,
        time_unit=layout.date_unit or layout.counter_unit,
        event_marks=layout.event_marks if layout.event else None,
        follow_up=layout.follow_up if layout.logs else None,
        running_when=layout.running_when,
        read_when=layout.read_when,
        day_first=layout.day_first,
        decimal=decimal if layout.decimal else None,
        first_row=layout.first_row if layout.clock and not (layout.age or layout.installed) else None,
        age_pace=layout.age_pace if layout.age else None,
        step=layout.step,
        tag_step=layout.tag_step if layout.tag else None,
        by_component=bool(layout.component_logs),
        event_words={word: kind for word, kind in sorted(layout.event_words.items()) if word not in ("", "0", "1")}
        | dict(given.event_words or {}),
        repair_window=layout.repair_window if len(layout.logs) > 1 else None,
        alarm_window=layout.alarm_window if layout.alarms else None,
        cap=cap,
    )
    reasons = dict.fromkeys(_ROLES, "from its name") | {
        "unit": _MADE_IDS.get(layout.unit, "from its name"),
        "time_is": "from its cells" if layout.date_unit else "from where the records start and end",
        "first_row": "from how soon after their first rows units failed",
        "event_marks": "from where the flag is on",
        "running_when": "from the readings at the ends of the records",
        "decimal": "from the numbers",
        "day_first": "from the dates",
        "cap": "from the lives, and how far the records reach",
    }
    reasons = {name: why for name, why in reasons.items() if getattr(given, name) is None}
    return Description(source, options, reasons, _roles(given, options, reasons, inferred, layout, notices))


def _roles(
    given: Options,
    options: Options,
    reasons: dict[str, str],
    inferred: "Inferred",
    layout: Layout,
    notices: list[Notice],
) -> list[ColumnRole]:
    table, tags = inferred.records.table, inferred.records.tags
    roles = {
        column: ColumnRole(column, "left out", "as given") for column in [*table.columns, *(tags.names if tags else [])]
    }
    by_behaviour = [
        name for found in notices if found.code == "settings-by-behaviour" for name in found.values["columns"]
    ]
    for found in notices:
        if found.code == "column-left-out":
            roles[found.subject] = ColumnRole(found.subject, "left out", f"it {found.values['reason']}")
    for name in layout.table_sensors:
        roles[name] = ColumnRole(name, "sensor", "it holds numbers" if given.sensors is None else _GIVEN)
    for name in layout.settings:
        why = "the other columns jump with it" if name in by_behaviour else "from its name"
        why = _GIVEN if given.settings is not None else why
        roles[name] = ColumnRole(name, "setting", "a number in the table of assets" if name in layout.assets else why)
    for name in options.conditions or ():
        named = given.conditions is not None or name in map(table.find, given.settings or ())
        roles[name] = ColumnRole(name, "condition", _GIVEN if named else "text that is fixed for each unit")
    for option, role in reversed(_ROLES.items()):
        if column := getattr(options, option):
            roles[column] = ColumnRole(column, role, reasons.get(option, _GIVEN))
    costs = [ColumnRole(name, "cost", "from its name") for name in COSTS if name in layout.assets]
    return [
        *roles.values(),
        *costs,
        *(ColumnRole(name, "sensor", "the extreme of the rows that a step averages") for name in layout.extremes),
        *(ColumnRole(name, "sensor", "a count of alarms") for name in layout.alarm_signals),
        *([ColumnRole(RULE_SIGNAL, "sensor", "whether the alarm rule holds")] if layout.rule else []),
    ]
