"""The words for each notice, by code.

Studies and models save codes and values, so a code must stay here, and its text may ask for no new value.
"""

REMARKS = {
    "one-sheet": "{subject}: read the sheet '{sheet}' only.",
    "encoding": "{subject}: not UTF-8, so it is read as {encoding}.",
    "row-of-units": "{subject}: took {row_word} {row} for a row of units, and skipped it.",
    "row-of-totals": "{subject}: took the row '{label}' for totals, and skipped it.",
    "nameless-column": "{subject}: column {position} has no name, and is left out.",
    "no-header": "{subject}: there is no header, so the columns are taken as {columns:list 6}.",
    "assumed-column": "Assumed that column '{subject}' {role} ({option}).",
    "settings-by-name": "Took {columns:list} for operating settings (--settings).",
    "settings-by-behaviour": (
        "Took {columns:list} for operating settings, as the other columns jump with them (--settings)."
    ),
    "text-condition": "Text column '{subject}' is used as a condition, with {levels} values.",
    "column-left-out": "Column '{subject}' {reason}, and is left out.",
    "timestamps": "'{subject}' holds timestamps, so ages and RUL are in {time_unit}.",
    "shared-clock": (
        "'{subject}' does not start near 0, so it is taken for a clock. If it is each unit's age, pass --age "
        "'{subject}'."
    ),
    "dense-log": "The log is dense, so its rows are averaged over steps of {step:g} {time_unit}.",
    "log-without-times": "{subject}: the log has no times of day, so each entry is put at the end of its day.",
    "log-of-failures": "{subject}: there is no 'event' column, so every entry is taken as a failure.",
    "log-strangers": "{subject}: there are no readings for {assets:list}. Check the ids.",
    "training-log": "Lives are split by the log that the model was trained with. Pass --events for a newer one.",
    "replaced-since": "Replaced since the last reading, and so left out: {assets:list 30}.",
    "flight-envelope": (
        "{subject}: removed the flight envelope and averaged each flight. Test units are scored at every flight."
    ),
    "simulated": "The demo fleet is simulated: its figures say nothing about any real machine.",
    "no-split-column": "{subject} has no split column, so all its rows are taken as {split}.",
    "not-in-split": "{names:list} has no {split} rows, and is left out.",
    "names-differ-in-case": "{names:list} differ only in letter case, and are kept apart.",
    "spread-without-count": (
        "There are standard deviations but no column n with the number of runs, so they are unused."
    ),
    "already-scored": "A results table is already scored: --cap and the NASA constants change nothing.",
    "presumed-new": (
        "Units are presumed new at their first rows, as few failed soon after. If they were not, pass --age or "
        "--installed."
    ),
    "age-pace": "'{subject}' grows by {pace:g} for each 1 of the time, which converts it to an age in {time_unit}.",
    "reasons-limited": "Reasons are given for the {units:,} most urgent units only.",
    "work-list-units": (
        "Times are in {time_unit}. Intervals are at {percent:g}%, and p_fail is the chance of failing within "
        "{horizon:g}. RUL is capped at {cap:g}, so a value there means at least that."
    ),
}

WARNINGS = {
    "labels-differ": (
        "{subject}: methods have different true RULs for {units:count unit}, the first here. They were capped "
        "differently, or scored at different times, so they may not compare."
    ),
    "infinite-readings": "{subject}: {readings:count infinite reading} taken as missing, the first here.",
    "duplicate-rows": (
        "{subject}: {rows:count duplicate row} (same unit and time) merged, the first here; {clashes:,} had other "
        "readings and were averaged."
    ),
    "failures-before-readings": "Left out {failures:count failure} in the log that no readings lead up to.",
    "failed-from-start": "Left out {count:count unit} with {rule} from the start: {units:list}.",
    "test-labels-by-id": "The lines of {subject} are matched to the units in order of id, not as they are listed.",
    "test-repeats-training": (
        "Test units {units:list} repeat training units' readings, which flatters the test score."
    ),
    "leak": (
        "Column '{subject}' leaks the answer: {reason}. Drop it with --ignore '{subject}', or pass --trust "
        "'{subject}' if it is really known before a unit fails."
    ),
    "too-few-to-train": "Too few failures to train on: {failed:count asset} failed, and {needed} are needed.",
    "fewer-folds": (
        "Only {failed} assets failed, so there are {failed} folds, not {folds}, and every figure is rough."
    ),
    "single-rows": "Every unit has one row, so no history can be learned. Check --unit.",
    "gaps": (
        "Gaps of more than five times the usual step of {usual:.4g} occur in {units:count unit}; the longest is "
        "{longest:.4g}, in unit {subject}."
    ),
    "dead-sensors": "Dead sensors, which never change: {sensors:list}.",
    "all-sensors-dead": (
        "Dead sensors, which never change: {sensors:list}. No sensor is left, so a model can learn from age alone."
    ),
    "sparse-sensors": "Mostly missing sensors, filled from the past: {sensors:list}.",
    "wild-readings": (
        "Wild readings, far from all the rest: {sensors:list}. If they are error codes, empty those cells."
    ),
    "late-starts": (
        "The records of {count:count unit} may start in mid-life, as they failed unusually soon after their first "
        "row: {units:list 5}. If so, pass --age or --installed."
    ),
    "looks-like-age": "'{subject}' grows steadily with time. If it is each unit's age, pass --age '{subject}'.",
    "late-entry": (
        "The records of {late:,} of {units:count unit} start in mid-life. Each counts from the age at which it was "
        "first seen. Forecasts are less sharp for units that were not seen when new."
    ),
    "some-ages-unknown": (
        "The age of {ageless:,} of {units:,} lives is unknown, so lifetimes rest on the others. Pass --age or "
        "--installed to use them all."
    ),
}

CAUTIONS = {
    "format-1": "{text}",
    "failure-long-after-readings": (
        "The logged failure of {units:list} comes long after the last reading. Check the log's times."
    ),
    "flag-in-mid-record": (
        "The failure flag of {units:list} is followed by more rows, but the failure is taken at the last row. If they "
        "were repaired and ran on, list the failures in --events instead."
    ),
    "recovered": (
        "{units:list} met {rule} for one row and then recovered. They count as failures at that row, but it may be a "
        "faulty reading: if so, empty the cell."
    ),
    "unseen-lives": (
        "About {share:.0%} of lives outlast the oldest age on record ({oldest:.4g}). No unit shows how those end, so "
        "nothing here holds for older units."
    ),
    "few-failures": (
        "Only {failed} assets failed. That can rank units by risk and may show a large saving. It cannot vouch for "
        "90% intervals, which need {interval} failures, and chances of failing are rough."
    ),
    "very-few-failures": (
        "Only {failed} assets failed. That can give a rough order of risk. It cannot show that a model saves money, "
        "which needs {saving} failures, or vouch for 90% intervals, which need {interval}."
    ),
    "rests-on-limit": (
        "With {failed:count failure} so far, no forecast can be tested against failures. Forecasts assume that "
        "'{subject}' keeps to the course seen so far until it reaches {limit:g}, and that units fail in no other way. "
        "If wear speeds up late in life, they are too late. Train again as readings and failures come in."
    ),
    "rare-failures": (
        "Failures are rare: {failed:,} of {units:,} lives. RMSE and the NASA score are a poor guide then, so `select` "
        "chooses by the Brier score of the chances of failing. Read p_fail rather than the RUL."
    ),
    "ages-unknown": (
        "The age of {ageless:,} of {units:,} lives is unknown: none is given, and the failures do not show that units "
        "were new at their first rows. So there is no lifetime curve, and no fixed age is costed. Pass --age or "
        "--installed; `--installed` with the time column says that they were new."
    ),
    "uneven-age-pace": (
        "'{subject}' grows by {slow:.3g} in a unit of time for some units, and by {fast:.3g} for others. Ages are "
        "carried forward at one pace for all, so they drift from it. If wear follows that meter, pass --time "
        "'{subject}' too."
    ),
    "cap-past-follow-up": (
        "The cap of {cap:g} is beyond what most records reach ({reach:.4g}). Forecasts that far ahead rest on few "
        "units or none. Leave out --cap, or lower it."
    ),
    "removed-before-failure": (
        "{removed:,} lives ended without a failure, against {failed:,} that failed. If those units were taken out "
        "because they looked worn, the failures that this prevented are hidden: risks are understated, and running to "
        "failure looks cheaper than it is."
    ),
    "format-1-study": (
        "The study was made by an earlier release, whose training suits only fleets that were watched from new and "
        "mostly failed. Run it again in a new folder."
    ),
    "format-1-model": (
        "This model was made by an earlier release, which counted only the units that failed. If many units in its "
        "training data were still running or first seen in mid-life, it overstates risks and savings: run the study "
        "again in a new folder."
    ),
    "follow-fixed-age": (
        "The model's rule was not shown to cost less than replacing at the age of {age:.4g} {time_unit}, so the "
        "actions follow that age."
    ),
    "follow-run-to-failure": (
        "Neither the model's rule nor a fixed age was shown to cost less than running to failure, so no unit is "
        "marked for replacement."
    ),
    "period-seen": (
        "The records do not span whole lives, so costs come from replaying them as they are, and hold only for the "
        "period seen."
    ),
    "extrapolated-life": (
        "{share:.0%} of lives outlast every record, so the mean life, and the cost of running to failure, rest on an "
        "extrapolated tail. The rule is given no credit for that tail."
    ),
    "no-better-than-age": (
        "No model is shown to forecast failures better than age alone does. Either the sensors add nothing, or there "
        "are too few failures to tell."
    ),
    "level-unsupported": (
        "Too few failures to calibrate: {failures:count held-out failure} cannot vouch for {percent:g}%, which needs "
        "{needed}. The intervals only show the errors seen, and p_fail is rough."
    ),
    "older-than-training": (
        "{share:.0%} of these units are older than nine tenths of the training records ({age:.4g}), so their chances "
        "rest on few failures and may be far off. Train again on newer data, and check that no replacement is missing "
        "from the log."
    ),
    "sicker-than-training": (
        "The chances add up to {expected:,.0f} failures, where so many units had about {usual:,.1f} in training. "
        "Unless these units were picked for being worn, the readings have probably drifted: check them before you "
        "act."
    ),
    "horizon-past-follow-up": (
        "No record reaches further than {reach:.4g} ahead, so p_fail counts only the failures within that, and not "
        "all within {horizon:g}."
    ),
}
