"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any

from typer import Argument, Option

from rulfront.errors import InputError
from rulfront.ingest.options import DECLARED, FOR_PREDICT, LISTS, MAPS, TYPES, flag_of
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
DATA_HELP = "A table, a folder or quoted pattern of them; or demo, cmapss, cmapss:FD002 or ncmapss:FILE[:DS02]."


def with_options(group: Callable[..., dict[str, Any]]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the options of `group` too. It receives what `group` makes of them, as `options`."""
    shared = inspect.signature(group).parameters

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            command(options=group(**{name: given.pop(name) for name in shared}), **given)

        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "options"]
        wrapper.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
        wrapper.__annotations__ = command.__annotations__ | {name: one.annotation for name, one in shared.items()}
        return wrapper

    return decorate


def _table_group(offered: Iterable[str]) -> Callable[..., dict[str, Any]]:
    """A group of `--config` and these table options."""

    def group(**given: Any) -> dict[str, Any]:
        given = {name: value for name, value in given.items() if value is not None}
        return given | {name: names(given[name]) for name in given.keys() & {*LISTS, *MAPS}}

    config = Option(metavar="FILE.toml", help="Table: a description of the tables. Options override it.")
    parameters = [_keyword("config", Annotated[str | None, config], None), *map(_table_parameter, offered)]
    group.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return group


def _table_parameter(name: str) -> inspect.Parameter:
    """Switches and numbers are typed here. The rest is text, which the library checks."""
    option = DECLARED[name]
    flags = "/".join(filter(None, [flag_of(name), option.off_flag]))
    kind = TYPES[name] if TYPES[name] in (bool, bool | None, float | None) and name != "cap" else str | None
    offer = Option(flags, metavar=option.metavar, help=f"Table: {option.help[0].lower()}{option.help[1:]}")
    return _keyword(name, Annotated[kind, offer], False if kind is bool else None)


def _keyword(name: str, annotation: object, default: object) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


table_options = _table_group(name for name, option in DECLARED.items() if option.has_flag)
newer_files = _table_group(FOR_PREDICT)


def analysis_options(
    *,
    objective: Annotated[list[str] | None, Option(metavar="NAME:min|max", help="An objective; repeat it.")] = None,
    ref: Annotated[str | None, Option(metavar="A,B", help="The hypervolume reference point.")] = None,
    rmse_weight: Weight = None,
    late_cost: LateCost = None,
    early_cost: EarlyCost = None,
    regime: Annotated[str | None, Option(help="The book's costs: truck, airliner or cruise-ship.")] = None,
    split: Annotated[str | None, Option(metavar="test|validation", help="Default: test, where there is one.")] = None,
    cap: Annotated[str | None, Option(metavar="N|none", help="Score predictions against labels capped here.")] = None,
    nasa_early: Annotated[float | None, Option(help="The NASA constant for early errors.")] = None,
    nasa_late: Annotated[float | None, Option(help="The NASA constant for late errors.")] = None,
    method: Annotated[str | None, Option(metavar="COL,COL", help="The table's columns that name a method.")] = None,
    compare: Annotated[str | None, Option(metavar="A,B", help="Test one pair of methods alone.")] = None,
    mean_of: Annotated[str | None, Option(metavar="A,B", help="Limit the mean to these data sets.")] = None,
    methods: Annotated[str | None, Option(metavar="A,B", help="Analyse only these methods.")] = None,
    against: Annotated[str | None, Option(metavar="METHOD", help="What each metric's table compares with.")] = None,
) -> dict[str, Any]:
    given = dict(locals())
    given |= {name: names(given[name]) for name in ("method", "compare", "mean_of", "methods")}
    del given["objective"], given["ref"]
    try:
        given["reference"] = ref and [float(value) for value in ref.split(",")]
    except ValueError:
        raise InputError(f"--ref takes one number for each objective, as 9,500; not '{ref}'.") from None
    return given | {"objectives": dict(text.rpartition(":")[::2] for text in objective or [])}
