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
    "timestamps": "'{subject}' holds timestamps: age counts from a unit's first row, and RUL is in {time_unit}.",
    "shared-clock": "'{subject}' does not start near 0, so age counts from each unit's first row.",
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
    "failures-before-readings": "The log has {failures:count failure} with no readings before it, left out.",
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
    "few-failures": "Only {failed} assets failed: expect wide intervals and few clear differences.",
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
        "The records of {count:count unit} may start in mid-life ({evidence}): {units:list 5}. Expect less accuracy "
        "for such units."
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
        "About {share:.0%} of lives outlast the longest record ({oldest:.4g}). No unit shows how those end, so "
        "validation figures are probably optimistic."
    ),
}
