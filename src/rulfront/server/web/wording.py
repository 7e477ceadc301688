"""The library's notices and errors in the application's words: they name the set-up's fields, and not flags."""

import re

from rulfront.errors import InputError
from rulfront.ingest.options import DECLARED, flag_of
from rulfront.notices import Notice, OpenQuestions
from rulfront.notices.questions import CONFIRMABLE

# The fields that are no table options.
LABELS = {
    "lead_time": "Lead time",
    "every": "Time between lists",
    "rule": "Your alarm rule",
    "from": "Replay from",
    "failure_cost": "Cost of a failure",
    "replacement_cost": "Cost of a planned replacement",
}
# By code, where the remedy is not the command's.
WORDS = {
    "which-unit": "{subject}: which column identifies the unit? Give the role “unit” to one of "
    "{columns:list 30}.{hints}",
    "which-time": "{subject}: which column holds the time? Give the role “time” to one of {columns:list 30}.",
    "which-failed": "{subject}: which units failed? Upload a log of failures or of work orders, or give a column the "
    "role “failure flag”, “status” or “remaining life”, or say below how lives end.",
    "which-age": "{subject}: which column says when each record ends? Give the role “age” to one of {columns:list 30}.",
    "which-outcome": "{subject}: which units failed? Give the role “failure flag” to one of {columns:list 30}.",
    "which-date-order": "{subject}: {cell} could be day/month or month/day. Set “Order of dates” in the set-up, or "
    "write dates as 2024-01-31.",
    "which-decimal": "{subject}: {cell} could hold a decimal or a thousands {mark}. Set “Decimal mark” in the set-up.",
    "training-failed": "A model could not be trained. {reason} Train again.",
    "repaired-after-readings": "The logs go on past the last reading for {count:count unit}, such as {units:list 5}. "
    "Those repairs count once newer readings arrive.",
    "trained-on-later-rows": "The model learned from readings up to {until}, after this date, so this list is better "
    "than one made then would have been. The model's replay shows what would have happened.",
    "quiet-units": "Readings have stopped for {count:count unit}, listed under Silent. Check their feeds. They account "
    "for {expected:.1f} of the expected failures. If one is out of service, retire it on its page.",
    "silent-units": "Long silent while the others report, and so counted in no job, failure or spare: {units:list 12}. "
    "If they are still in service, mend their feeds. If not, retire them on their pages.",
    "replaced-since": "Replaced since the last reading, and so with no forecast yet: {assets:list 30}.",
    "rare-failures": "Failures are rare: {failed:,} of {units:,} lives. The model is then chosen by its chances "
    "of failing. Read the chance of failing rather than the life left.",
}
# For each question whose answer may be that the tables are right: the words beside its box.
AS_IT_STANDS = {
    "columns-renamed": "They are different columns",
    "units-renamed": "They are different units",
    "ids-resemble": "The ids that look alike are other units",
    "log-of-strangers": "The log is of other units",
    "meter-falls": "Only the meter was changed",
    "time-restarts": "The rows are only out of order",
    "looks-idle": "Those are readings of a running unit",
    "quality-unread": "No mark of quality is bad",
    "components-differ": "They are all different components",
    "starts-again": "No part was changed",
    "failed-otherwise": "Only the limit counts",
    "stopped-at-limit": "The units near the limit are still running",
    "age-far-out": "That age is right",
    "limit-with-comma": "The comma is a decimal mark",
    "stale-log": "Nothing has happened since the training",
    "log-stops": "Nothing has happened since the logs end",
    "alarms-lacking": "Go on without alarms",
    "alarms-stop": "No alarm has come since",
    "alarms-elsewhere": "The alarms' dates are right",
    "unknown-alarms": "The alarm codes are new",
    "assets-know-the-future": "The assets' columns were known at the time",
}
# For each flag, the verb and the name of what stands for it here.
_FIELDS = {
    **{flag_of(name): ("set", f"“{label}”") for name, label in LABELS.items()},
    **{flag_of(name): ("set", f"“{option.label}”") for name, option in DECLARED.items() if option.label},
    **{flag_of(name): ("use", f"the role “{option.role}”") for name, option in DECLARED.items() if option.role},
    **{flag_of(name): ("upload", f"a table of {option.upload}") for name, option in DECLARED.items() if option.upload},
}
_OPERAND = r" COL\b| FILE\b|(?: or|,) --month-first"
_FLAG = re.compile(rf"(?:\b([Pp]ass|[Gg]ive) )?`?(?<![\w'-])(--[a-z]+(?:-[a-z]+)*)(?:{_OPERAND})?`?(=)?")


def reworded(message: Notice | InputError | str) -> str:
    """Its own words, if its code has any. In other text, stored text included, each flag gives way to its field."""
    if isinstance(message, OpenQuestions):
        return " ".join(map(reworded, message.questions))
    if isinstance(message, InputError) and message.args:
        message = message.args[0]
    if isinstance(message, Notice) and message.code in CONFIRMABLE:
        message = message.fill(CONFIRMABLE[message.code]) + f", tick “{AS_IT_STANDS[message.code]}” in the set-up."
    if isinstance(message, Notice) and message.code in WORDS:
        message = message.fill(WORDS[message.code])
    return _FLAG.sub(_field, str(message))


def _field(found: re.Match[str]) -> str:
    verb, flag, equals = found.groups()
    if flag not in _FIELDS:
        return found[0]
    own_verb, name = _FIELDS[flag]
    before = "" if not verb else f"{own_verb.capitalize() if verb[0].isupper() else own_verb} "
    return before + name + (" to " if equals else "")
