"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Argument, Option

from rulfront.errors import InputError
from rulfront.phrases import names

Json = Annotated[bool, Option("--json", help="Print JSON.")]
SourceArgument = Annotated[
    str, Argument(help="A study, a results or predictions table, or book, measured or published.")
]
Level = Annotated[float, Option(help="The level of the intervals.")]
Horizon = Annotated[
    float | None, Option(help="How far ahead to count failures. Default: about a quarter of the forecasts' reach.")
]
Seeds = Annotated[int, Option(help="Runs of each method. Each is judged on another fifth of the units.")]
Workers = Annotated[int | None, Option(help="Local workers. Default: one a core; 0 trains in this process.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Work on an existing Dask cluster.")]
Weight = Annotated[float | None, Option(metavar="W", help="Preference: 1 is accuracy only, 0 safety only.")]
LateCost = Annotated[float | None, Option(help="The cost of predicting one time unit late.")]
EarlyCost = Annotated[float | None, Option(help="The cost of predicting one time unit early.")]
DATA_HELP = "A table, a folder or quoted pattern of them; or demo, cmapss, cmapss:FD002 or ncmapss:FILE.h5."
_LISTS = ("settings", "ignore", "trust", "missing", "event_words")


def with_options(group: Callable[..., dict[str, Any]]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of `group` too. It receives what `group` makes of them, as `options`."""
    shared = inspect.signature(group).parameters

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            command(options=group(**{name: given.pop(name) for name in shared}), **given)

        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "options"]
        wrapper.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
        wrapper.__annotations__ = command.__annotations__ | group.__annotations__
        return wrapper

    return decorate


def _column(help: str, metavar: str = "COL") -> Any:
    return Option(metavar=metavar, help=f"Table: {help}")


Config = Annotated[str | None, _column("a description of the tables. Options override it.", "FILE.toml")]
Events = Annotated[str | None, _column("a log of work orders, with a column that says their kind.", "FILE")]
Failures = Annotated[str | None, _column("a log of failures.", "FILE")]
Replacements = Annotated[str | None, _column("a log of replacements.", "FILE")]
EventWords = Annotated[str | None, _column("read each word as failure, replacement or none.", "WORD=KIND,...")]
Assets = Annotated[str | None, _column("one row a unit: model, site, installation date, costs.", "FILE")]
Alarms = Annotated[str | None, _column("timed codes, which are counted as signals.", "FILE")]
Missing = Annotated[str | None, _column("cells that mean no reading.", "A,B")]
DayFirst = Annotated[bool | None, Option("--day-first/--month-first", help="Table: how to read 01/02/2024.")]


def newer_files(
    *,
    config: Config = None,
    events: Events = None,
    failures: Failures = None,
    replacements: Replacements = None,
    event_words: EventWords = None,
    assets: Assets = None,
    alarms: Alarms = None,
    missing: Missing = None,
    day_first: DayFirst = None,
) -> dict[str, Any]:
    return locals() | {"event_words": names(event_words), "missing": names(missing)}


def table_options(
    *,
    config: Config = None,
    unit: Annotated[str | None, _column("the unit's id.")] = None,
    time: Annotated[str | None, _column("a counter, hours or timestamps.")] = None,
    age: Annotated[str | None, _column("each row's age, in any unit. It may be the time column.")] = None,
    installed: Annotated[str | None, _column("when the unit was installed, on the time column's clock.")] = None,
    event: Annotated[str | None, _column("true on any row of a unit that failed at its last row.")] = None,
    rul: Annotated[str | None, _column("the remaining life; empty for units still running.")] = None,
    event_means: Annotated[str | None, _column("what a true --event says of the unit.", "failed|running")] = None,
    events: Events = None,
    failures: Failures = None,
    replacements: Replacements = None,
    event_words: EventWords = None,
    by_component: Annotated[bool, Option("--by-component", help="Table: each component has its own lives.")] = False,
    component: Annotated[str | None, _column("the logs' column of components.")] = None,
    assets: Assets = None,
    alarms: Alarms = None,
    tag: Annotated[str | None, _column("in a long table, the signal's name.")] = None,
    value: Annotated[str | None, _column("in a long table, the signal's value.")] = None,
    missing: Missing = None,
    decimal: Annotated[str | None, _column("the decimal mark, where a file proves none.", "point|comma")] = None,
    fails_when: Annotated[str | None, _column("a life ends when this first holds.", "'COL<NUMBER'")] = None,
    count_dips: Annotated[
        bool, Option("--count-dips", help="Table: a brief jump past the limit is a failure.")
    ] = False,
    all_failed: Annotated[bool, Option("--all-failed", help="Table: every unit failed at its last row.")] = False,
    settings: Annotated[str | None, _column("the operating settings.", "A,B")] = None,
    ignore: Annotated[str | None, _column("columns to leave out.", "A,B")] = None,
    trust: Annotated[str | None, _column("columns to keep although they look like leaks.", "A,B")] = None,
    day_first: DayFirst = None,
    test: Annotated[str | None, _column("test units, in the same form.", "FILE")] = None,
    test_rul: Annotated[str | None, _column("the test units' RUL: a column, or a file with one a line.")] = None,
    cap: Annotated[
        float | None, Option(help="The RUL cap. Default: 60% of the median life, if records reach it.")
    ] = None,
) -> dict[str, Any]:
    given = {name: value for name, value in locals().items() if value is not None}
    return given | {name: names(given[name]) for name in given.keys() & set(_LISTS)}


def analysis_options(
    *,
    objective: Annotated[list[str] | None, Option(metavar="NAME:min|max", help="An objective; repeat it.")] = None,
    ref: Annotated[str | None, Option(metavar="A,B", help="The hypervolume reference point.")] = None,
    rmse_weight: Weight = None,
    late_cost: LateCost = None,
    early_cost: EarlyCost = None,
    regime: Annotated[str | None, Option(help="The book's costs: truck, airliner or cruise-ship.")] = None,
    split: Annotated[str | None, Option(metavar="test|validation", help="Default: test, where there is one.")] = None,
    cap: Annotated[float | None, Option(help="Score predictions against labels capped here.")] = None,
    nasa_early: Annotated[float | None, Option(help="The NASA constant for early errors.")] = None,
    nasa_late: Annotated[float | None, Option(help="The NASA constant for late errors.")] = None,
    method: Annotated[str | None, Option(metavar="COL,COL", help="The table's columns that name a method.")] = None,
    compare: Annotated[str | None, Option(metavar="A,B", help="Test one pair of methods alone.")] = None,
    mean_of: Annotated[str | None, Option(metavar="A,B", help="Limit the mean to these data sets.")] = None,
) -> dict[str, Any]:
    given = locals() | {"method": names(method), "compare": names(compare), "mean_of": names(mean_of)}
    del given["objective"], given["ref"]
    try:
        given["reference"] = ref and [float(value) for value in ref.split(",")]
    except ValueError:
        raise InputError(f"--ref takes one number for each objective, as 9,500; not '{ref}'.") from None
    return given | {"objectives": dict(text.rpartition(":")[::2] for text in objective or [])}
