"""A unit, or a column, that seems to go on under another name."""

from itertools import combinations

import numpy as np
import pyarrow.compute as pc

from rulfront.fleet.fleet import Fleet
from rulfront.fleet.weights import usual_step
from rulfront.ingest.coverage import Coverage
from rulfront.ingest.ids import natural, resembling
from rulfront.ingest.layout import Layout
from rulfront.notices import Notice, notice
from rulfront.phrases import shell_word
from rulfront.tables.header import key
from rulfront.tables.table import Table

# Under its new name, a unit is read within this many usual steps.
_AT_ONCE = 3
_BETWEEN = {"units-renamed": "then", "columns-renamed": "or", "ids-resemble": "like"}


def renaming(code: str, pairs: dict[str, str], subject: str = "") -> Notice:
    """The question whether each of the `pairs` is an old name and a new one."""
    option = shell_word(",".join(f"{old}={new}" for old, new in list(pairs.items())[:12]))
    shown = [f"'{old}' {_BETWEEN[code]} '{new}'" for old, new in pairs.items()]
    return notice(code, subject, pairs=shown, count=len(pairs), rename=option, answers={"rename": pairs})


def renamed_units(coverage: Coverage, fleet: Fleet) -> list[Notice]:
    """A fleet in which failed units too have such successors gives each life an id of its own."""
    spans, step = coverage.by_asset, usual_step(fleet.age, fleet.lengths)
    stops, begins = spans["last"][spans["last"] < coverage.last], spans["first"][spans["first"] > coverage.first]
    pairs = resembling(stops.index.tolist(), begins.index.tolist())
    pairs = {old: new for old, new in pairs.items() if 0 <= begins[new] - stops[old] <= _AT_ONCE * step * (1 + 1e-9)}
    failed_last = dict(zip(fleet.assets.tolist(), fleet.failed.tolist(), strict=True))
    if not pairs or any(failed_last.get(old) for old in pairs):
        return []
    return [renaming("units-renamed", {old: pairs[old] for old in sorted(pairs, key=natural)})]


def renamed_columns(table: Table, layout: Layout) -> list[Notice]:
    """Two columns, of which each file has just one, and which are named alike or hold the same units' readings."""
    if len(table.files) < 2:
        return []
    files = len(table.files)
    has = {
        name: np.bincount(table.file_of, np.array(pc.is_valid(cells)), files) > 0
        for name, cells in table.cells.items()
        if cells.null_count and name != layout.unit
    }
    units, present = table.codes(layout.unit)[0], np.bincount(table.file_of, minlength=files) > 0
    partial = [name for name, own in has.items() if own.any() and not own[present].all()][:200]
    apart = [(a, b) for a, b in combinations(partial, 2) if (has[a] != has[b])[present].all()]
    pairs: dict[str, str] = {}
    for first, second in apart:
        named_alike = key(first) in key(second) or key(second) in key(first)
        same_units = (
            len(apart) == 1 and np.isin(units[has[first][table.file_of]], units[has[second][table.file_of]]).any()
        )
        if (named_alike or same_units) and table.kind(first) == table.kind(second):
            has_role = first in (layout.event, layout.rul, layout.age, layout.status)
            keeps_first = has_role or (second not in (layout.event, layout.rul) and not has[second][present][-1])
            pairs |= {second: first} if keeps_first else {first: second}
    return [renaming("columns-renamed", pairs)] if pairs else []
