"""`watch`, from readings alone to the units to inspect."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd

from rulfront.datasets.sources import Data, is_table, load
from rulfront.errors import InputError
from rulfront.files import PathLike, refuse_overwrite
from rulfront.ingest.as_of import Moment, on_layouts_clock
from rulfront.ingest.config import chosen_options
from rulfront.ingest.from_table import read_dataset
from rulfront.monitoring.alert_list import DEFAULT_RATE, alert_list
from rulfront.notices import remarks, warnings_among
from rulfront.report import alert_file

# What these say of lives and of training has no bearing on alerts.
_UNHEARD = ("components-unused", "presumed-new", "alarms-counted")


def watch(
    data: Data | None = None,
    output: PathLike | None = None,
    *,
    as_of: Moment | None = None,
    history: bool = False,
    false_alerts: float = DEFAULT_RATE,
    **options: Any,
) -> pd.DataFrame:
    """The units to inspect, furthest from normal first. Its `attrs` hold the "notices", and a "summary".

    The arguments are the options of `rulfront watch`, and `options` those of `load`.
    """
    if output is not None:
        refuse_overwrite(output, data)
        alert_file.check_destination(output)
    source, chosen = chosen_options(data, options)
    if is_table(source):
        chosen = replace(chosen, for_alerts=True, by_component=False, alarms=None, test=None, test_rul=None)
        chosen = replace(chosen, score_at=None, weight=None, cap=None if chosen.cap == math.inf else chosen.cap)
        dataset = read_dataset(source, chosen, as_of)
    elif as_of is None:
        dataset = load(source, **options)
    else:
        raise InputError("--as-of needs a table with a calendar. Give the table itself, or leave --as-of out.")
    date = None if as_of is None else on_layouts_clock(as_of, dataset.layout, dataset.name)
    frame, noticed = alert_list(dataset, false_alerts, history=history, as_of=date)
    noticed = [found for found in (*dataset.noticed, *noticed) if found.code not in _UNHEARD]
    frame.attrs["notices"] = [*map(str, remarks(noticed)), *(f"Warning: {found}" for found in warnings_among(noticed))]
    if output is not None:
        frame.attrs["notices"] += alert_file.write_alerts(frame, output)
    del frame.attrs["traces"]
    return frame
