"""The library's messages in the application's words: they name the set-up's fields, and not the command's flags."""

import re

FIELDS = {
    "by-component": "Each component has its own lives",
    "component": "The logs' column of components",
    "event-words": "Words in the logs",
    "event-means": "A true failure flag means",
    "fails-when": "A unit fails when",
    "all-failed": "Every unit failed at its last row",
    "count-dips": "A brief jump past that limit is a failure",
    "missing": "Cells that mean no reading",
    "day-first": "Order of dates",
    "decimal": "Decimal mark",
    "cap": "How far ahead to forecast",
    "lead-time": "Lead time",
    "every": "Time between lists",
    "rule": "Your alarm rule",
    "from": "Replay from",
    "failure-cost": "Cost of a failure",
    "replacement-cost": "Cost of a planned replacement",
}
ROLES = {
    "unit": "unit",
    "time": "time",
    "sensor": "sensor",
    "settings": "setting",
    "age": "age",
    "installed": "installation",
    "event": "failure flag",
    "rul": "remaining life",
    "tag": "tag",
    "value": "value",
    "ignore": "left out",
    "trust": "sensor, and no leak",
}
_TABLES = {"failures": "failures", "replacements": "replacements", "events": "work orders", "assets": "assets"}
_TABLES |= {"alarms": "alarms"}
_SENTENCES = {
    r"Pass --event COL, --rul COL, .*": (
        "Upload a log of failures or of work orders, or give a column the role “failure flag” or “remaining life”, "
        "or say below how lives end."
    ),
    r"Pass --unit with one of": "Give the role “unit” to one of",
    r"Pass --time with one of": "Give the role “time” to one of",
    r"Pass --day-first or --month-first": "Set “Order of dates” in the set-up",
    r"Pass --decimal point or --decimal comma": "Set “Decimal mark” in the set-up",
    r"Pass --as-of with a later date to count them": "They count once newer readings arrive",
    r"Repeat the command, or change --methods": "Train again",
    r", so `select` chooses": ", so the model is chosen",
    r" \(--[a-z-]+(, --[a-z-]+)?\)": "",
    r"`rulfront backtest`": "the model's replay",
    r"Read p_fail rather than the RUL": "Read the chance of failing rather than the life left",
    r"\bp_fail\b": "the chance of failing",
}
_FLAG = re.compile(r"(?:\b([Pp]ass|[Gg]ive) )?`?(?<![\w'-])--([a-z]+(?:-[a-z]+)*)(?: (?:COL|FILE)\b)?`?(=)?")


def reworded(text: object) -> str:
    result = str(text)
    for pattern, words in _SENTENCES.items():
        result = re.sub(pattern, words, result)
    return _FLAG.sub(_field, result)


def _field(found: re.Match[str]) -> str:
    verb, flag, equals = found.groups()
    if flag in FIELDS:
        own_verb, name = "set", f"“{FIELDS[flag]}”"
    elif flag in ROLES:
        own_verb, name = "use", f"the role “{ROLES[flag]}”"
    elif flag in _TABLES:
        own_verb, name = "upload", f"a table of {_TABLES[flag]}"
    else:
        return found[0]
    before = "" if not verb else f"{own_verb.capitalize() if verb[0].isupper() else own_verb} "
    return before + name + (" to " if equals else "")
