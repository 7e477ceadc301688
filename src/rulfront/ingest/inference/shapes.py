"""Tables whose rows are not what they seem: several to a step, or several signals in one column."""

from collections.abc import Collection

import numpy as np

from rulfront.errors import InputError
from rulfront.ingest.layout import Layout
from rulfront.ingest.records import Records
from rulfront.notices import notice

_MOST_TAGS = 200


def check_shape(records: Records, layout: Layout, ignored: Collection[str | None]) -> None:
    if records.tags or len(records.time) < 2 or layout.duplicates:
        return
    table, same_asset = records.table, np.diff(records.owner) == 0
    tag = _alternating_text(records, layout, ignored) if len(layout.sensors) <= 2 else None
    repeated = (np.diff(records.time) == 0) & same_asset
    # Where a counter restarts, the rows that share a time lie far apart in the file.
    together = repeated & (np.abs(np.diff(records.order)) == 1)
    if (repeated if tag else together).mean() < 0.3:
        if tag:
            table.tell(
                notice("looks-long", tag, value=layout.sensors[0], answers={"tag": tag, "value": layout.sensors[0]})
            )
        return

    def changes(name: str) -> np.ndarray:
        return np.diff(records.numbers(name, readings=True))

    if not any(np.mean(np.abs(changes(name)[repeated]) > 0) > 0.1 for name in layout.sensors):
        return
    advice = "Summarise them to one row first, or pass --duplicates mean"
    if tag:
        advice = f"If '{tag}' names the signal, pass --tag '{tag}' --value '{layout.sensors[0]}'"
    elif finer := next((name for name in layout.sensors if (changes(name)[same_asset] > 0).all()), None):
        advice += f", or pass --time '{finer}', which tells them apart"
    place, rows = table.where(records.order[repeated.argmax() + 1]), 1 / (1 - repeated.mean())
    raise InputError(f"{place}: each unit has about {rows:.0f} rows for each '{layout.time}', which differ. {advice}.")


def _alternating_text(records: Records, layout: Layout, ignored: Collection[str | None]) -> str | None:
    """A text column that changes on most rows of a unit, as tags do."""
    table = records.table
    for column in (
        name
        for name in table.columns
        if name not in (layout.unit, layout.status, *layout.sensors, *ignored) and table.kind(name) == "text"
    ):
        codes, texts = table.codes(column)
        codes = codes[records.order]
        if 1 < len(texts) <= _MOST_TAGS and np.mean(np.diff(codes) != 0) > 0.7 and column not in layout.categories:
            return column
    return None
