"""A description of the tables as a TOML file, and the options that override it."""

import difflib
import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_type_hints

import tomlkit
from pydantic import TypeAdapter, ValidationError

from rulfront.errors import InputError
from rulfront.files import FileKind, PathLike, write_atomic
from rulfront.ingest.layout import EventMarks, FirstRow
from rulfront.ingest.options import DECLARED, LISTS, MAPS, SOURCES, Options
from rulfront.metrics import nasa_constants
from rulfront.notices import Notice
from rulfront.notices.questions import CONFIRMABLE
from rulfront.phrases import listing, printable
from rulfront.tables.query import Query
from rulfront.tables.read import TableLike

FORMAT = 1
_HEADING = "How rulfront reads this fleet."
CONFIG_FILE = FileKind("a config file that rulfront wrote", f"# {_HEADING}".encode())
_QUERY_KEYS = ("url", "query", "password_env")
_SQLITE = "sqlite:///"
_KEYS = list(DECLARED)
_TYPES = get_type_hints(Options, localns={"EventMarks": EventMarks, "FirstRow": FirstRow, "TableLike": TableLike})
_BY_COLUMN = ("event", "event_means", "event_marks", "rul", "fails_when", "count_dips", "all_failed")
_OF_AGES = ("age", "installed", "age_pace", "first_row", "time_is", "cap")
_OF_TIME = (
    "order_by",
    "follow_up",
    "time_is",
    "time_unit",
    "first_row",
    "age_pace",
    "step",
    "tag_step",
    "repair_window",
    "alarm_window",
    "cap",
)
# An option that differs from the file also sets aside the keys that were inferred from the old value, or contradict it.
_SETS_ASIDE = {
    "time": _OF_TIME,
    **dict.fromkeys(("age", "installed"), _OF_AGES),
    **dict.fromkeys(("event", "rul", "fails_when", "all_failed"), (*_BY_COLUMN, "events", "failures")),
    **dict.fromkeys(("events", "failures"), _BY_COLUMN),
}
_COMMENTS = {
    "data": "The readings. A path is relative to this file, and may be a folder or a pattern.",
    **{name: option.help for name, option in DECLARED.items()},
}


def chosen_options(data: Any, given: Mapping[str, Any]) -> tuple[Any, Options]:
    """The data and its options: those of the file that `given` names as "config", under the others that it sets."""
    if unknown := set(given) - {*_KEYS, "config", "recorded"}:
        raise InputError(f"{listing(sorted(unknown))} is not a table option.{_nearest(min(unknown), _KEYS)}")
    own = {name: _checked(name, value, "") for name, value in given.items() if name != "config" and is_set(name, value)}
    saved = read_config(given["config"]) if given.get("config") is not None else {}
    data = saved.get("data") if data is None else data
    if data is None:
        raise InputError("Name the data, or a --config file that names it as `data`.")
    saved.pop("data", None)
    for name in [name for name in own if own[name] is not saved.get(name) and _differs(own[name], saved.get(name))]:
        saved = {key: value for key, value in saved.items() if key not in _SETS_ASIDE.get(name, ())}
    if "settings" in own and "sensors" in saved:
        saved["sensors"] = [*saved["sensors"], *saved.get("settings", ())]
    own |= {name: {**saved.get(name, {}), **own[name]} for name in MAPS if name in own}
    if "confirm" in own:
        own["confirm"] = [*saved.get("confirm", ()), *own["confirm"]]
    return data, Options(**saved | own)


def is_set(name: str, value: object) -> bool:
    """An empty list of settings says that there are none, and `day_first=False` that the month comes first."""
    if name in ("settings", "sensors", "conditions", "day_first"):
        return value is not None
    return not (value is None or value is False or (isinstance(value, list | tuple | dict) and not value))


def _differs(given: object, saved: object) -> bool:
    return not (isinstance(given, str | bool) and given == saved)


def read_config(path: PathLike) -> dict[str, Any]:
    try:
        content = tomlkit.parse(Path(path).read_text("utf-8-sig")).unwrap()
    except OSError as error:
        raise InputError(f"{path}: cannot read ({error.strerror}). Check the path.") from error
    except (tomlkit.exceptions.TOMLKitError, UnicodeError) as error:
        raise InputError(f"{path}: this is not TOML in UTF-8 ({error}). Mend it, or save it again.") from error
    version, known = content.pop("format", FORMAT), ["data", *_KEYS]
    if version != FORMAT:
        raise InputError(f"{path}: it has format {version}, and this rulfront reads {FORMAT}. Upgrade rulfront.")
    values, folder = dict[str, Any](), Path(path).parent
    for written, value in content.items():
        name = written.lower().replace("-", "_")
        if name not in known:
            raise InputError(f"{path}: there is no key '{written}'.{_nearest(name, known)}")
        if name in ("data", *SOURCES):
            values[name] = _source(name, value, folder, f"{path}: ")
        else:
            values[name] = _checked(name, value, f"{path}: ")
    if "test_rul" in values and (folder / values["test_rul"]).is_file():
        values["test_rul"] = str(folder / values["test_rul"])
    return values


def _nearest(name: str, known: list[str] | tuple[str, ...]) -> str:
    close = difflib.get_close_matches(name, known, 1)
    return f" Did you mean '{close[0]}'?" if close else f" Choose from {listing(known, 50)}."


def _checked(name: str, value: Any, place: str) -> Any:
    """The value in its option's own type."""
    if name in SOURCES:
        return value
    if name in MAPS and not isinstance(value, Mapping):
        pairs = value.split(",") if isinstance(value, str) else value if isinstance(value, list | tuple) else [value]
        value = dict(str(pair).rpartition("=")[::2] for pair in pairs)
    if name in LISTS and not isinstance(value, Mapping | bool):
        value = value.split(",") if isinstance(value, str) else [value] if isinstance(value, int | float) else value
        value = list(map(str, value))
    if name == "cap" and str(value).strip().lower() == "none":
        value = float("inf")
    if name == "nasa" and not isinstance(value, Mapping | bool):
        nasa_constants(value)
    try:
        value = TypeAdapter(_TYPES[name]).validate_python(value)
    except ValidationError as error:
        raise InputError(f"{place}{name} cannot be {value!r}. {error.errors()[0]['msg']}.") from None
    if name == "confirm":
        value = [code.strip() for code in value]
        for code in sorted(set(value) - set(CONFIRMABLE)):
            raise InputError(f"{place}There is no question '{code}' to confirm.{_nearest(code, list(CONFIRMABLE))}")
    if name == "rename" and not all(old.strip() and new.strip() for old, new in value.items()):
        raise InputError(f"{place}--rename takes OLD=NEW, with commas between several.")
    if isinstance(value, float) and name != "cap" and not (0 <= value < float("inf") and (value or name != "age_pace")):
        raise InputError(f"{place}{name} cannot be {value:g}. Give a positive number.")
    return value


def _source(name: str, value: object, folder: Path, place: str) -> TableLike:
    if isinstance(value, str):
        return folder / Path(value).expanduser()
    if not isinstance(value, dict):
        raise InputError(f"{place}{name} is a path, or a table with the keys url and query.")
    for key in value.keys() - set(_QUERY_KEYS):
        raise InputError(f"{place}[{name}] has no key '{key}'.{_nearest(key, _QUERY_KEYS)}")
    if not (all(isinstance(text, str) for text in value.values()) and {"url", "query"} <= set(value)):
        raise InputError(f"{place}[{name}] needs the texts url and query.")
    query = Query(name, **value)
    if query.url.startswith(_SQLITE):
        return replace(query, url=f"{_SQLITE}{(folder / query.url.removeprefix(_SQLITE)).absolute()}")
    return query


def write_config(
    path: PathLike, data: TableLike, options: Options, reasons: Mapping[str, str], questions: Sequence[Notice] = ()
) -> None:
    """`reasons` say, by key, why a value was inferred. Open `questions` are written with lines that answer them."""
    CONFIG_FILE.guard(path)
    document, values = tomlkit.document(), {"data": data, **vars(options)}
    document.add(tomlkit.comment(f"{_HEADING} Edit it freely: options on the command line override it."))
    document.add("format", FORMAT)
    for line in _question_lines(questions, options):
        document.add(tomlkit.comment(line) if line else tomlkit.nl())
    written = {
        name: _written(name, values[name], Path(path).parent) for name in _COMMENTS if is_set(name, values[name])
    }
    # In TOML, a table takes in every key that follows it.
    for name in sorted(written, key=lambda name: isinstance(written[name], dict)):
        document.add(tomlkit.nl())
        document.add(tomlkit.comment(_COMMENTS[name] + (f" Inferred: {reasons[name]}." if name in reasons else "")))
        document.add(name, written[name])
    write_atomic(path, tomlkit.dumps(document))


def _question_lines(questions: Sequence[Notice], options: Options) -> Iterator[str]:
    """Each key stands once, with all that the questions suggest for it and what it holds already."""
    answers: dict[str, Any] = {}
    for question in questions:
        yield from ["", *textwrap.wrap(f"QUESTION: {printable(str(question))}", 110)]
        confirming = {"confirm": [question.code]} if question.code in CONFIRMABLE else {}
        for name, value in (question.values.get("answers", {}) | confirming).items():
            so_far = answers.get(name, getattr(options, name))
            if name in MAPS:
                value = {**(so_far or {}), **value}
            answers[name] = list(dict.fromkeys([*(so_far or ()), *value])) if name in LISTS else value
    if answers:
        yield from [
            "",
            "ANSWERS: take the # off the lines that are true, and complete them. Each option is a key here.",
        ]
    for name, value in answers.items():
        if name in MAPS:
            value, pairs = tomlkit.inline_table(), value
            value.update(pairs)
        note = f"  # in place of `{name}` below" if is_set(name, getattr(options, name)) else ""
        yield f"{name} = {tomlkit.item(value).as_string()}{note}"


def _written(name: str, value: Any, folder: Path) -> Any:
    if isinstance(value, Query):
        url = value.url
        if url.startswith(_SQLITE):
            url = _SQLITE + _relative(url.removeprefix(_SQLITE), folder)
        return {key: text for key, text in vars(replace(value, url=url)).items() if key in _QUERY_KEYS and text}
    if name in ("data", *SOURCES) or (name == "test_rul" and Path(value).is_file()):
        return _relative(value, folder)
    if name == "cap" and value == float("inf"):
        return "none"
    if name in LISTS:
        return tomlkit.item(list(value)).multiline(len(value) > 6)
    return dict(value) if name in MAPS else value


def _relative(path: PathLike, folder: Path) -> str:
    """A path that was given in full stays so."""
    return Path(
        path if Path(path).is_absolute() else os.path.relpath(Path(path).resolve(), folder.resolve())
    ).as_posix()
