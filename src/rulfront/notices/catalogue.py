"""The words for each notice, by code.

Studies and models save their warnings as codes and values. So a text may ask for no new value, and a warning that is
no longer raised moves to `stored.py`.
"""

REMARKS = {
    "fleet-size": "{subject}: {rows:count row}, {units:count unit} ({failed:,} failed, {running:,} still running), "
    "{conditions:count operating condition}.",
    "fleet-of-lives": "{subject}: {rows:count row} of {machines:count machine}, with {units:,} lives ({failed:,} "
    "failed, {running:,} did not), {conditions:count operating condition}.",
    "causes": "Allowed for {sensors:list}, as causes of the other signals (--settings).",
    "columns-unused": "Not used: {columns:list 30}.",
    "life-table": "{subject}: a life table of {units:count unit} ({failed:,} failed), with no sensors.",
    "flag-is-survival": "By its name, a true '{subject}' means that the unit has not failed (--event-means).",
    "records-until": "The records are taken to run until {last}, the last date in them (--as-of).",
    "rows-repeated": "{subject}: this row repeats another, as {rows:count row} in all. Each counts once.",
    "ages-unknown": "Left out {units:count unit} of unknown age. --installed or --age would give them one.",
    "dead-on-arrival": "Left out {units:count failure} at age 0, which no lifetime law describes.",
    "mtbf": "The mean running time between failures (MTBF) is {mtbf:.4g} {time_unit}.",
    "availability": "With {outages:count outage}, availability is {availability:.1%}.",
    "mttr": "The mean time to restore (MTTR) is {mttr:.4g} {time_unit}.",
    "flag-marks": "'{subject}' is taken to mark {what} (--event-marks).",
    "states-read": "'{subject}': read {words:list 30} (--broken-when, --event-words).",
    "still-rows": "{sensors:list} drop to almost nothing together in {rows:count row}, so a row is a reading only "
    "where {rule} (--running-when).",
    "counted-on": "{subject}: the meter was changed or rolled over for {units:list}, and is counted on.",
    "own-meter": "Units run at different paces, so each ages by its own '{subject}'.",
    "follow-ups": "Took {count:count order} within {window:g} {time_unit} of a failure for that failure (--follow-up).",
    "words-renew": "The wear is gone after the orders that are {words:list}, so they are replacements (--event-words).",
    "retired": "Retired, and so left out: {assets:list 30}.",
    "not-yet-run": "Idle on every row, and so left out: {assets:list 30}.",
    "flag-by-name": "By its name and the readings, a true '{subject}' means that the unit has not failed.",
    "old-readings": "The newest reading is from {last}, so this list speaks of then, and not of today.",
    "failed-lives": "Failed lives: shortest {shortest:.4g}, median {median:.4g}, longest {longest:.4g}. Times are in "
    "{time_unit}.",
    "time-unit": "Times are in {time_unit}.",
    "sensors": "Sensors: {sensors:list 12}.",
    "scale": "Forecasts will look up to {cap:g} {time_unit} ahead (the RUL cap). A unit is called degrading with "
    "{degrading:.4g} {time_unit} or less left, and critical with {critical:.4g}. The NASA score's constants are "
    "{early:.4g} early and {late:.4g} late.",
    "weight-too-late": "The study already has results, so this --rmse-weight counts as chosen after them.",
    "rule-no-input": "The alarm rule reads {columns:list}, which no sensor or setting is named, so no model uses it.",
    "runs-kept": "{kept} of {planned} runs are already in {subject}.",
    "runs-to-do": "{count} runs to do.",
    "run-failed": "{subject} failed: {reason}.",
    "waiting-for-workers": "Waiting for workers: the Dask scheduler at {subject} has none.",
    "trying-faults": "{subject}: trying {method} on faulty readings.",
    "training-as-of": "Training on what was known by {subject}.",
    "lists-kept": "{count:count list} came from {subject}.",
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
    "training-log": "Lives are split by the log that the model was trained with. Pass --events for a newer one.",
    "replaced-since": "Replaced since the last reading, and so left out: {assets:list 30}.",
    "scored-at-every-row": (
        "Most test units ran to failure, so all their {rows:count row} are scored, and not only the last (--score-at)."
    ),
    "flight-envelope": (
        "{subject}: removed the flight envelope and averaged each flight. Test units are scored at every flight."
    ),
    "by-flight": "{subject}: N-CMAPSS is simulated. A row sums up a whole flight, where papers read its samples.",
    "simulated": "The demo fleet is simulated: its figures say nothing about any real machine.",
    "no-split-column": "{subject} has no split column, so all its rows are taken as {split}.",
    "not-in-split": "{names:list} has no {split} rows, and is left out.",
    "names-differ-in-case": "{names:list} differ only in letter case or spaces, and are kept apart.",
    "spread-without-count": (
        "There are standard deviations but no column n with the number of runs, so they are unused."
    ),
    "already-scored": "A results table is already scored: --cap and the NASA constants change nothing.",
    "presumed-new": (
        "Units are presumed new at their first rows, as few failed soon after. If they were not, pass --age or "
        "--installed."
    ),
    "age-pace": "'{subject}' grows by {pace:g} for each 1 of the time, which converts it to an age in {time_unit}.",
    "thousands-point": "{subject}: the point is taken to group thousands, as plain hundreds occur (--decimal).",
    "serial-dates": "'{subject}' is taken for dates, as Excel numbers them.",
    "unit-by-file": "{subject}: no column holds ids, so each of the {count:,} files is taken for one unit (--unit).",
    "long-table": "Took this for a long table: '{subject}' names the signal, and '{value}' holds it (--tag, --value).",
    "tags-aligned": "Tags are read at different times, so they share one row for each {step:.4g} {time_unit}.",
    "offsets": "A constant is taken off {columns:list}, so that small changes far from 0 keep their digits.",
    "words-read": "{subject}: read {words:list 30} (--event-words).",
    "no-readings": "{subject}: left out {count:count machine} with no readings, such as {assets:list}.",
    "component-column": "{subject}: took column '{column}' for the component (--component): {components:list}.",
    "log-time": "{subject}: took '{column}' for the time of each entry, and not {others:list} (--log-time).",
    "date-and-time": "{subject}: joined the times of day in '{time}' to the dates in '{date}'.",
    "files-empty": "{subject}: left out {count:count file} with a header and no rows: {names:list}.",
    "orders-not-done": "{subject}: left out {count:count order} whose '{column}' is {words:list}, as not carried out.",
    "bad-quality": "{readings:count reading} whose '{subject}' is {marks:list} taken as missing.",
    "log-ahead": "{subject}: left out {entries:count row} after the last reading ({last}), as the future.",
    "log-reaches-back": "The logs have {failures:count failure} from before the readings. They give ages, and no more.",
    "one-repair": (
        "A failure and a replacement within {window:g} {time_unit} of each other are one repair, which counts as a "
        "failure. The logs have {repairs:,} such pairs."
    ),
    "remembered-log": "Lives are split by the entries that the model was trained with. {options:list} can give newer.",
    "alarms-counted": "Alarms give {signals:count signal}, each a count over the last {window:.4g} {time_unit}.",
    "alarms-unused": "The model was trained without alarms, so --alarms is not used.",
    "date-order-assumed": (
        "{subject}: these dates could be day/month or month/day, and are read as {order} (--day-first, --month-first)."
    ),
    "tracker": "{subject}: read as an export from {tracker}. Each candidate is named by {columns:list} (--method).",
    "reasons-limited": "Reasons are given for the {units:,} most urgent units only.",
    "work-list-units": (
        "Times are in {time_unit}. p_fail is the chance of failing within {horizon:g} {time_unit}, and ranges hold "
        "{percent:g}% of outcomes. Forecasts look {cap:g} {time_unit} ahead and no further, so at_least marks a unit "
        "that may last much longer."
    ),
    "repaired-after-readings": (
        "The logs go on past the last reading for {count:count unit}, such as {units:list 5}, and the list does not "
        "know of those repairs. Pass --as-of with a later date to count them."
    ),
    "failed-and-unread": "Failed, and not read since: {units:list 12}. If they are back in service, check their feeds.",
    "jobs-without-costs": (
        "No costs are known, so the jobs are those most likely to fail. Give costs to `select`, or in --assets."
    ),
}

WARNINGS = {
    "scored-at-failure": "Most test units ran to failure, so at their last row any model that says 'now' is right, and "
    "these test scores show no skill. Leave out --score-at.",
    "only-those-that-failed": "A log names no machine that never failed, so failures may seem more common than they "
    "are. List all the machines with --assets.",
    "records-begin": "No failure is on record before {first}, where about {expected:.0f} would have come. So units "
    "count only from then on. If the records do reach further back, give an --entry of 0.",
    "records-unclosed": "No row says how long a machine has run since its last repair, so that repair only closes "
    "its record. Add a row for each, with its age and the event 'end'.",
    "fleet-wide": "The whole fleet has moved far in {sensors:list}. That raises no alert, as weather "
    "does the same, but a fault that most units share would too.",
    "other-versions": "the study was begun with other versions of {libraries:list 10}.",
    "unchecked-code": "the study has no record of the code of {methods:list}. If that has changed, use a new folder.",
    "faults-not-tried": "{subject} was not tried on faults: {reason}",
    "components-never-failed": (
        "The logs have no failure of {components:list 30}. If that is a misspelling, or no component, correct the logs."
    ),
    "labels-differ": (
        "{subject}: methods have different true RULs for {units:count unit}, the first here. They were capped "
        "differently, or scored at different times, so they may not compare."
    ),
    "meters": (
        "These only ever rise, as meters do, so they have no normal and raise no alert: {sensors:list 12}. If one "
        "measures wear, train a model with its limit in --fails-when."
    ),
    "states": "{subject}: {cells:count cell} with a word in place of a reading taken as missing: {states:list}.",
    "column-not-in-all": "Column '{subject}' is lacking in {count:count file}, and is missing there: {files:list 3}.",
    "ids-merged": "{subject}: ids that differ only in letter case or spaces are taken for one unit: {pairs}.",
    "ids-alike": (
        "{subject}: ids that differ only in letter case or spaces are kept apart, as they have rows at the same times: "
        "{pairs}. If they are one unit, spell them alike."
    ),
    "unit-by-restarts": (
        "No column holds ids, so a new unit is taken to begin wherever '{subject}' falls. That gives {count:,} units, "
        "numbered in the order of the rows. If a column does hold them, pass --unit."
    ),
    "rul-and-flag-disagree": (
        "'{subject}' and '{event}' disagree on whether {count:count unit} failed, and '{event}' is believed: "
        "{units:list 8}. To believe '{subject}', pass --ignore '{event}'."
    ),
    "dips-left-out": (
        "{units:list} jumped to {rule} for a few rows and straight back. Those rows are left out as faulty, the first "
        "at {subject}. If they are failures, pass --count-dips."
    ),
    "placeholder-dates": (
        "'{subject}' of {units:count unit} is what some programs write for no date, such as 1900-01-01. It is taken as "
        "empty."
    ),
    "unknown-components": "These entries count for nothing, as the model has no such component: {components:list}.",
    "unfinished-trials": "{subject}: left out {count:count unfinished run}: {states:list}.",
    "unscored-trials": "{subject}: left out {count:count finished run} with no value for an objective.",
    "score-assumed": (
        "{subject}: '{column}' is taken for the NASA score, so lower is better. If higher is better, pass --objective "
        "rmse:min --objective '{column}:max'."
    ),
    "settings-pooled": (
        "{subject}: rows of one '{method}' are pooled as repeats, although they differ in {columns:list}. To tell them "
        "apart, pass --method '{both}'."
    ),
    "many-candidates": (
        "{subject}: of {count:,} candidates, only the {kept:,} nearest the front are shown. The front is complete."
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
        "Only {failed} assets failed, so every figure is rough. Models are judged on {failed} groups of units (folds) "
        "in turn, not {folds}."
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
        "Wild readings, far from all the rest: {sensors:list}. If they are error codes, pass them as --missing."
    ),
    "late-starts": (
        "The records of {count:count unit} may start in mid-life, as failure came unusually soon after the first "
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
    "came-back": (
        "{units:list} met {rule} and then recovered. They count as failures where they first met it. If those readings "
        "are faulty, empty the cells."
    ),
    "jumped": (
        "{units:list} jumped far past {rule} in one step. They count as failures there. If those readings are error "
        "codes, pass them as --missing."
    ),
    "limit-under-settings": (
        "'{subject}' moves with {settings:list}, and forecasts follow it as it is read. They are then wide, and may be "
        "late. Correct it to one operating point, or keep only the rows at the harshest."
    ),
    "limit-met-early": (
        "The units that have failed met the limit sooner than their paths foretold: near the end, forecasts for them "
        "were {late:.3g} too long on average. Wear seems to speed up, so expect this list to be too late."
    ),
    "chosen-no-better-than-age": (
        "{subject} forecasts worse than age alone does, so it gives no reasons. {best} is better."
    ),
    "quiet-units": (
        "Readings have stopped for {count:count unit}, which the list marks as quiet. Check their feeds. "
        "They account for {expected:.1f} of the expected failures; if they are out of service, list them as retired."
    ),
    "silent-units": (
        "Long silent while the others report, and so counted in no job, failure or spare: {units:list 12}. Are they "
        "still in service? If so, mend their feeds. If not, list them as retired in --events."
    ),
    "alerts-shared": (
        "Most of the fleet, {count:count unit}, reads unlike its own normal. Look for one cause before you inspect "
        "each: the weather, a change of use or of sensors, or a fault that they share."
    ),
    "feed-stopped": "The newest reading of all is from {last}. The feed has stopped, so do not rely on this list.",
    "trained-on-later-rows": (
        "The model learned from readings up to {until}, after this date, so this list is better than one made then "
        "would have been. To see what would have happened, use `rulfront backtest`."
    ),
    "jobs-that-do-not-pay": (
        "Only {paying:,} of these {jobs:,} jobs are expected to pay within the horizon. The others are the next best."
    ),
    "jobs-left-over": "The jobs leave out {count:count unit} marked for replacement: {units:list}.",
    "quiet-left-over": "The jobs leave out {count:count unit} with no recent reading: {units:list}.",
    "rule-never-held": "The alarm rule held on no reading, so it is the same as running to failure. Check its limits.",
    "jobs-unproven": (
        "The forecasts are not expected to pay, so the actions do not follow them, and the savings are unproven."
    ),
    "empty-log": "The log given as {subject} has no rows, so none is taken to have happened.",
    "files-skipped": (
        "{subject}: left out {count:count item} in it: {names:list}. If they hold data, give a pattern such as "
        "'folder/**/*.csv'."
    ),
    "components-unused": (
        "{subject}: '{column}' names components, but every entry ends the life of the whole machine. To give each "
        "component its own lives, pass --by-component."
    ),
    "units-not-in-assets": (
        "The table of assets lacks {count:count unit}, whose fixed columns are then missing: {units:list}. Pass "
        "--assets with a table that has them all."
    ),
    "unfinished-study": (
        "The study still lacked {runs:count run} when this model was chosen, so it rests on fewer methods or folds. "
        "Repeat the `rulfront run` command, and select again."
    ),
    "unseen-lives": (
        "About {share:.0%} of lives outlast the oldest age on record ({oldest:.4g}). No unit shows how those end, so "
        "older units follow the fitted law of age, with wider ranges."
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
        "chooses by the chances of failing. Read p_fail rather than the RUL."
    ),
    "ages-unknown": (
        "The age of {ageless:,} of {units:,} lives is unknown: none is given, and the failures do not show that units "
        "were new at their first rows. So there is no lifetime curve, and no fixed age is costed. Pass --age or "
        "--installed; `--installed` with the time column says that they were new."
    ),
    "cap-past-follow-up": (
        "Forecasts as far ahead as the cap of {cap:g} rest on few units or none, as most records reach only "
        "{reach:.4g}. Leave out --cap, or lower it."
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
        "The model's forecasts are not expected to cost less than replacing at the age of {age:.4g} {time_unit}, so "
        "the actions follow that age."
    ),
    "follow-run-to-failure": (
        "Neither the model's forecasts nor a fixed age is expected to cost less than running to failure, so no unit "
        "is marked for replacement."
    ),
    "saving-unproven": (
        "The actions follow the forecasts, as that is expected to cost least. The failures so far do not yet show a "
        "saving."
    ),
    "period-seen": (
        "The records do not span whole lives, so costs come from replaying them as they are, and hold only for the "
        "period seen."
    ),
    "extrapolated-life": (
        "{share:.0%} of lives outlast every record, so the mean life, and the cost of running to failure, rest on an "
        "extrapolated tail. The rule is charged with throwing that tail away, which understates its saving."
    ),
    "no-better-than-age": (
        "No model is shown to forecast failures better than age alone does. Either the sensors add nothing, or there "
        "are too few failures to tell."
    ),
    "level-unsupported": (
        "Too few failures to calibrate: {failures:count failed asset} cannot vouch for {percent:g}%, which needs "
        "{needed}. The intervals only show the errors seen, and chances of failing are rough."
    ),
    "older-than-training": (
        "{share:.0%} of these units are older than nine tenths of the training records ({age:.4g}), so their chances "
        "rest on few failures. Train again on newer data, and check that no replacement is missing from the log."
    ),
    "sicker-than-training": (
        "The chances add up to {expected:,.0f} failures, where so many units had about {usual:,.1f} in training. "
        "Unless these units were picked for being worn, the readings have probably drifted: check them before you "
        "act."
    ),
    "horizon-past-follow-up": (
        "No record reaches further than {reach:.4g} ahead, so the chance of failing counts only the failures within "
        "that, and not all within {horizon:g}."
    ),
}

ERRORS = {
    "training-failed": "A model could not be trained. {reason} Repeat the command, or change --methods.",
}
