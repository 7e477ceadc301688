"""The data of one unit's charts, looked up in the latest list. Each is the name of a spec, and its named data."""

import math
from typing import Any

import numpy as np

from rulfront.server.lists.latest import Latest
from rulfront.server.lists.rows import Row
from rulfront.worklist.demand import horizons_of

_MOST_SENSORS = 24


def sensors(latest: Latest, row: Row) -> list[dict[str, Any]]:
    """Those that its reasons name come first."""
    arrays, why = latest.arrays, row.shown.get("Why", "")
    own = slice(*arrays["bounds"][row.position : row.position + 2])
    times, charts = _for_chart(latest, arrays["times"][own]), []
    named = [any(reason.startswith(f"{name} ") for reason in why.split("; ")) for name in latest.sensors]
    for column in sorted(range(len(named)), key=lambda column: not named[column])[:_MOST_SENSORS]:
        offset = arrays["offsets"][column]
        low, high = _plain(arrays["band"][:, column] + offset)
        data = {"line": {"time": times, "value": _plain(arrays["readings"][own, column] + offset)}}
        data["band"] = {"low": [low], "high": [high]}
        charts.append({"name": latest.sensors[column], "named": named[column], "data": data})
    return charts


def is_sampled(latest: Latest, row: Row) -> bool:
    drawn = np.diff(latest.arrays["bounds"][row.position : row.position + 2])[0]
    return "steps" in latest.arrays and bool(latest.arrays["steps"][row.position] > drawn)


def life_left(latest: Latest, row: Row) -> dict[str, Any]:
    """Only the most urgent units are looked back on."""
    back, stored = latest.arrays["back"], latest.arrays["stored"][row.position]
    tables = {
        "back": back[row.place] if row.place < len(back) else stored[:0],
        "stored": np.vstack(
            [stored[(stored[:, 0] >= row.began * (1 - 1e-12)) & (stored[:, 0] < row.date)], latest.now_of(row)]
        ),
    }
    return {
        name: {"time": _for_chart(latest, table[:, 0])}
        | {key: _plain(values) for key, values in zip(("rul", "low", "high"), table[:, 1:].T, strict=True)}
        for name, table in tables.items()
    }


def chance(latest: Latest, row: Row) -> dict[str, Any]:
    ahead = np.append(0, horizons_of(latest.summary["cap"]))
    own, usual = ([0, *_plain(curve)] for curve in (latest.arrays["curves"][row.position], latest.arrays["usual"]))
    times, who = _for_chart(latest, row.date + ahead / latest.clock.pace), ["This unit", "A usual unit"]
    return {"curves": {"time": 2 * times, "chance": own + usual, "who": np.repeat(who, len(ahead)).tolist()}}


def _for_chart(latest: Latest, moments: np.ndarray) -> list[float]:
    """One offset from UTC serves for all, as an hour does not show on a chart."""
    if not (latest.clock.dated and len(moments)):
        return list(moments.tolist())
    return list(np.rint(latest.clock.for_chart(moments[-1]) + (moments - moments[-1]) * 86_400_000).tolist())


def _plain(values: np.ndarray) -> list[float | None]:
    return [None if math.isnan(value) else value for value in values.tolist()]
