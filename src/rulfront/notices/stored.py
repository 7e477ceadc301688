"""Warnings that only stored studies and models have. They are worded as they were."""

STORED = {
    "flag-in-mid-record": (
        "The failure flag of {units:list} is followed by more rows, but the failure is taken at the last row. If they "
        "were repaired and ran on, list the failures in --events instead."
    ),
    "recovered": (
        "{units:list} met {rule} for one row and then recovered. They count as failures at that row, but it may be a "
        "faulty reading: if so, empty the cell."
    ),
    "words-unread": (
        "{subject}: every row ends a life, although '{column}' has words such as '{word}'. If that column says what "
        "kind of work it was, name it 'type'."
    ),
    "failures-repeated": (
        "{count:count failure} came within {window:.2g} {time_unit} of the one before, in {units:list}. Each counts as "
        "a very short life. If it is a second order for the same breakdown, remove it from the log."
    ),
    "uneven-age-pace": (
        "'{subject}' grows by {slow:.3g} in a unit of time for some units, and by {fast:.3g} for others. Ages are "
        "carried forward at one pace for all, so they drift from it. If wear follows that meter, pass --time "
        "'{subject}' too."
    ),
    "removed-before-failure": (
        "{removed:,} lives ended without a failure, against {failed:,} that failed. If those units were taken out "
        "because they looked worn, the failures that this prevented are hidden: risks are understated, and running to "
        "failure looks cheaper than it is."
    ),
}
