"""What the tables leave open, by code. Each text gives the evidence, and the option for each answer.

Stored studies may have one of these codes as a warning, so its text may ask for no new value.
"""

_OF_COLUMNS = {
    "which-unit": "{subject}: which column identifies the unit? Pass --unit with one of {columns:list 30}.{hints}",
    "which-time": "{subject}: which column holds the time? Pass --time with one of {columns:list 30}.",
    "which-failed": (
        "{subject}: which units failed? Pass --event COL, --status COL, --rul COL, --failures FILE, --events FILE or "
        "--fails-when 'COL<NUMBER', or --all-failed if every unit failed at its last row. If none has, "
        "`rulfront watch` needs no failures.{hints}"
    ),
    "which-age": "{subject}: which column says when each record ends? Pass --age with one of {columns:list 30}.",
    "which-outcome": (
        "{subject}: which units failed? Pass --event with one of {columns:list 30}, or --all-failed if every one did."
    ),
    "which-way": (
        "Does a true '{subject}' mean that the unit failed, or that it is still running? Pass --event-means failed or "
        "--event-means running."
    ),
    "entry-or-inspection": (
        "What is '{subject}'? Pass --entry '{subject}' if it is the age when a unit was first seen, --last-good "
        "'{subject}' if that of the last inspection before a failure was found, or else --ignore '{subject}'."
    ),
    "which-date-order": (
        "{subject}: {cell} could be day/month or month/day. Pass --day-first or --month-first, or write dates as "
        "2024-01-31."
    ),
    "which-decimal": (
        "{subject}: {cell} could hold a decimal or a thousands {mark}. Pass --decimal point or --decimal comma."
    ),
    "looks-long": (
        "'{subject}' changes from row to row. If it names the signal in '{value}', pass --tag '{subject}' --value "
        "'{value}'. If it does not, pass --ignore '{subject}'."
    ),
    "status-unread": (
        "'{subject}' holds {words:list}, and those rows would be taken for running. If it says what state a unit is "
        "in, pass --status '{subject}'. If it does not, pass --ignore '{subject}'."
    ),
    "event-inverted": (
        "By its name, a true '{subject}' means that the unit has not failed, but the readings do not bear that out. "
        "Pass --event-means running if so, or --event-means failed if it marks failures."
    ),
    "flag-runs": (
        "'{subject}' stays on for about {rows:count row} each time, and the readings go on as before. Pass "
        "--event-marks countdown if a unit fails at the last of those rows, or --event-marks outage if at the first."
    ),
    "unknown-words": (
        "{subject}: {cell} is not a known kind of event.{others} Say what it means, as --event-words "
        "'{word}=KIND'; the kinds are failure, replacement, repair, restored, retired and none."
    ),
    "unknown-states": (
        "In what state is a unit whose '{subject}' is {words:list 12}? Name those that mean broken with --broken-when. "
        "For the others pass --event-words WORD=idle, WORD=retired, or WORD=none if it is running."
    ),
    "unknown-statuses": (
        "{subject}: were the orders that are {words:list} carried out? For each, pass --event-words WORD=done or "
        "WORD=none."
    ),
    "not-failures": (
        "{subject}: are the rows whose '{column}' is {words:list} failures? For each, pass --event-words "
        "WORD=failure, WORD=replacement or WORD=none."
    ),
    "log-time-doubted": "{subject}: is the time of each entry in '{column}', or in {others:list}? Pass --log-time COL.",
    "zones-differ": (
        "{subject}: either its times or those of the readings name a zone, and the others do not. Pass --timezone "
        "with the zone of those others, as Europe/Berlin or UTC."
    ),
    "repeated-hour": (
        "{subject}: the hour of {time} occurs twice, as it does when the clocks go back. Pass --timezone with the "
        "plant's zone, as Europe/Berlin. If the rows are corrections, pass --duplicates last."
    ),
    "rows-disagree": (
        "{subject}: this row repeats a unit and time with a very different reading, as {count:count row} in all. Pass "
        "--duplicates last if later rows correct earlier ones, or --duplicates mean if all are readings."
    ),
    "error-code": (
        "{share:.0%} of '{subject}' is {value:g}, far from all the rest. If that is an error code, pass "
        "--missing={value:g}. If it is a reading, pass --trust '{subject}'."
    ),
    "level-shift": (
        "'{subject}' goes from about {before:.3g} to {after:.3g} in {count:count unit} at once, on {time}, as if its "
        "unit of measure changed. Convert those rows, or pass --ignore '{subject}'. If it is real, pass --trust "
        "'{subject}'."
    ),
}

# Each of these also takes `--confirm CODE`, for the case that its last words name.
CONFIRMABLE = {
    "columns-renamed": "The files have either {pairs:list}. If those are one column, pass --rename {rename}. If not",
    "units-renamed": (
        "These units stop without failing, just as the other begins: {pairs:list 12}. If they were renamed, pass "
        "--rename {rename}. If they are other units"
    ),
    "ids-resemble": (
        "{subject}: {count:count id} with no readings look like ids that have: {pairs:list}. If they are the same "
        "units, pass --rename {rename}. If they are others"
    ),
    "log-of-strangers": (
        "{subject}: none of its ids, such as {assets:list}, has readings. Pass --rename OLD=NEW, or --unit-pattern "
        "with the id's part of a name. If the log is of other units"
    ),
    "meter-falls": (
        "{subject}: it falls here for {units:list}, as if a new life began. If so, list the replacements in --events, "
        "or give each life its own id. If only the meter was changed"
    ),
    "time-restarts": (
        "{subject}: it starts again here for {units:list}. If the meter was changed, pass --order-by '(rows)'; if a "
        "new life began, give it its own id. If the rows are only out of order"
    ),
    "looks-idle": (
        "{sensors:list} drop to almost nothing together in {rows:count row}, as in a stopped machine. If so, pass "
        "--running-when '{rule}'. If those are readings of a running unit"
    ),
    "quality-unread": "'{subject}' holds {marks:list}. Name the bad marks with --bad-quality. If none is bad",
    "components-differ": (
        "The logs have no component in common among {components:list 12}. Pass --component with the right column, or "
        "spell them alike. If they are all different components"
    ),
    "starts-again": (
        "The signal in {rule} jumps back toward new in {units:list}. If a part was changed, list the changes in "
        "--replacements. If nothing was"
    ),
    "failed-otherwise": (
        "'{subject}' marks {units:list} as failed, although they never met {rule}. If units fail in other ways too, "
        "pass --event '{subject}' in place of --fails-when. If only the limit counts"
    ),
    "stopped-at-limit": (
        "{count:,} records end within 1% of the limit of {rule} without meeting it: {units:list}. If they were "
        "stopped for reaching it, loosen --fails-when a little, or pass --all-failed. If they are still running"
    ),
    "age-far-out": "{subject}: this age is over ten times any other. Correct it. If it is right",
    "limit-with-comma": "If the comma in {rule} groups thousands, leave it out. If the limit is {limit:g}",
    "stale-log": (
        "The readings run past the log that the model was trained with, so a repair since then is unknown. Pass "
        "{options:list} with the current log. If nothing has happened since"
    ),
    "log-stops": (
        "The logs end at {last}, and at their usual rate {expected:.0f} more entries would have come by the last "
        "reading. Export them again. If nothing has happened since"
    ),
    "alarms-lacking": "The model counts alarms, and without them understates risks. Pass --alarms. To go on without",
    "alarms-stop": "The last alarm, at {last}, is long before the last reading. Export them again. If none came since",
    "alarms-elsewhere": "{subject}: no alarm falls within the readings' period. Check its dates. If they are right",
    "unknown-alarms": (
        "The model does not know the codes {codes:list}, so it counts none of those {count:,} alarms. If they were "
        "renamed, pass --rename NEW=OLD. If they are new"
    ),
    "assets-know-the-future": (
        "In the table of assets, {columns:list} all but tells which units fail after the first date. If it was filled "
        "in later, pass --ignore '{subject}'. If it was known then"
    ),
}

QUESTIONS = _OF_COLUMNS | {code: f"{text}, pass --confirm {code}." for code, text in CONFIRMABLE.items()}
