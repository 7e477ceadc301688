"""A stored work list's files. The list and what was said of it stay for good; the rest only while it is the latest."""

import io
import json
import shutil
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pandas as pd

from rulfront.array_files import read_arrays, write_arrays
from rulfront.files import write_atomic
from rulfront.server.folder import current
from rulfront.server.models import Fleet, Forecast

# The columns that follow the command's own. Times in them are moments.
OWN_COLUMNS = ["position", "began", "read_at", "date", "saving", "change"]
CURVES, UNITS = "curves", "units"
_ROWS, _ABOUT = "list.parquet", "about.json"


def place_of(forecast: Forecast) -> Path:
    return current().forecasts(forecast.fleet_id) / str(forecast.name)


def rows_of(forecast: Forecast, columns: list[str] | None = None) -> pd.DataFrame:
    return pd.read_parquet(place_of(forecast) / _ROWS, columns=columns)


def about(forecast: Forecast) -> dict[str, Any]:
    return dict(json.loads((place_of(forecast) / _ABOUT).read_text()))


def as_the_command_gives_it(forecast: Forecast) -> pd.DataFrame:
    frame, said = rows_of(forecast).drop(columns=OWN_COLUMNS), about(forecast)
    frame.attrs = {"summary": said["summary"], "notices": said["notices"]}
    return frame


def part_of(forecast: Forecast, part: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    return read_arrays(place_of(forecast) / part)


def save(forecast: Forecast, rows: pd.DataFrame, said: dict[str, Any]) -> None:
    content = io.BytesIO()
    rows.to_parquet(content)
    write_atomic(place_of(forecast) / _ROWS, content.getvalue())
    write_atomic(place_of(forecast) / _ABOUT, json.dumps(said, allow_nan=False))


def save_part(forecast: Forecast, part: str, arrays: dict[str, np.ndarray], said: dict[str, Any] | None = None) -> None:
    write_arrays(place_of(forecast) / part, arrays, said or {})


def prune(fleet: Fleet) -> None:
    """Remove what a kill left half made, and the bulky parts of all but the last two lists. Not during a backup."""
    names = list(fleet.forecast_set.order_by("-id").values_list("name", flat=True))
    try:
        with filelock.FileLock(current().lock("files"), timeout=0):
            for place in current().forecasts(fleet.id).iterdir():
                if place.name not in names:
                    shutil.rmtree(place)
                elif place.name not in names[:2]:
                    for part in (part for part in place.iterdir() if part.name not in (_ROWS, _ABOUT, CURVES)):
                        part.unlink()
    except filelock.Timeout:
        pass
