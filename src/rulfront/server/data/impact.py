"""What a batch would change, said only where that is so much that a person should see it first."""

from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from rulfront.ingest import words
from rulfront.ingest.ids import matched, natural
from rulfront.ingest.layout import Layout
from rulfront.ingest.renaming import new_names
from rulfront.phrases import counted, listing, span
from rulfront.server.lists.fleet_state import FleetState
from rulfront.server.models import STILL_OPEN, Batch
from rulfront.tables.table import Table

# No change to fewer units than this is a lot.
_FEWEST = 4
# This share of all lives may end at once. The cap is about 60% of a life, so twice as many more for each cap of time
# is three times the usual rate. No length of time explains more than the last share.
_AT_ONCE, _IN_A_CAP, _AT_MOST = 0.25, 2, 0.8


def of_endings(orders: pd.DataFrame, state: FleetState) -> str:
    """`orders` has asset, component, kind and a time in moments."""
    latest, clock = state.latest, state.clock
    running = {name: row for name, row in state.by_name.items() if row.has_forecast and row.action != "failed"}
    parts = matched(set(orders["component"]), latest.components)
    for name, meant in parts.items():
        if meant not in latest.components and (close := get_close_matches(name.casefold(), latest.components, 1, 0.8)):
            return (
                f"The model has no component '{name}', so those entries would count for nothing. Is '{close[0]}' meant?"
            )
    # A log that is exported again has the entry that began each life, perhaps with no time of day.
    slack, ended = float(clock.dated), {}
    for order in orders[orders["kind"].isin(["failure", "replacement", "retired"])].itertuples():
        for part in [parts[order.component]] if order.component else latest.components or [""]:
            if (row := running.get((order.asset, part))) and order.time >= row.began + slack:
                ended[order.asset, part] = order.time
    if len(ended) < _FEWEST:
        return ""
    elapsed = float(np.median([time - running[name].read_at for name, time in ended.items()]))
    if clock.shared and latest.endings:
        elapsed = max(ended.values()) - max(time for own in latest.endings.values() for time, _ in own)
    usual_share = _AT_ONCE + _IN_A_CAP * max(elapsed, 0) * clock.pace / latest.summary["cap"]
    if len(ended) <= min(usual_share, _AT_MOST) * len(running):
        return ""
    jobs = sum(name in state.jobs and state.jobs[name].state in STILL_OPEN for name in ended)
    units = listing(sorted((" ".join(filter(None, name)) for name in ended), key=natural), 5)
    lives = f"{len(ended):,} of the {len(running):,} lives in service"
    return f"It would end {lives} ({units}), and close {counted(jobs, 'job')}."


def of_readings(table: Table, times: np.ndarray, layout: Layout, state: FleetState) -> str:
    """`times` are the rows' moments."""
    latest, clock, column = state.latest, state.clock, table.find(layout.unit)
    if column is None:
        return ""
    codes, cells = table.codes(column)
    names = new_names(cells.tolist(), layout.rename, layout.unit_pattern)
    meant = matched(names, latest.units)
    units, listed = {meant[name] for name in names}, {unit for unit, _ in state.by_name}
    strangers = sorted(units - set(latest.units), key=natural)
    if len(strangers) >= _FEWEST and len(strangers) > max(len(units), len(listed)) / 2:
        return f"It would add {len(strangers):,} new units to the {len(listed):,} on the list: {listing(strangers, 5)}."
    ids = np.array([meant[name] for name in names], object)[codes]
    far_ahead = (times - latest.last_reading) * clock.pace > latest.summary["cap"]
    if clock.shared and far_ahead.any() and len(ahead := set(ids[far_ahead])) < len(listed) / 2:
        jump = span((times.max() - latest.last_reading) * clock.pace, clock.time_unit)
        return f"It would move the list on by {jump}, and leave all units silent but {listing(sorted(ahead), 5)}."
    if layout.event and layout.event_means == "failed" and (flag := table.find(layout.event)):
        kinds = words.flag_words(replace(table, notices=[]), flag, layout.event_words)
        codes, cells = words.column_words(table, flag)
        failed = np.array([kinds.get(cell) == "failure" for cell in cells])[codes]
        return of_endings(
            pd.DataFrame({"asset": ids[failed], "component": "", "time": times[failed], "kind": "failure"}), state
        )
    return ""


def of_assets(table: Table, earlier: Batch) -> str:
    if earlier.rows - len(table) < max(_FEWEST, earlier.rows / 2):
        return ""
    return f"Its {counted(len(table), 'row')} would take the place of the {earlier.rows:,} in {earlier.name}."
