"""A stored work list's files. The list and what was said of it stay; the rest only while it is the latest."""

import hashlib
import io
import json
import math
import shutil
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import pandas as pd
import pyarrow as pa

from rulfront.array_files import Damaged, read_arrays, write_arrays
from rulfront.files import write_atomic
from rulfront.server.folder import current
from rulfront.server.models import Fleet, Forecast

CURVES, UNITS = "curves", "units"
_ROWS, _ABOUT = "list.parquet", "about.json"
# The columns from this one on are the server's own. Times in them are moments.
_FIRST_OWN = "position"
# What a list of format 1 does not say.
_UNSAID: dict[str, Any] = {
    "renewed": [],
    "stops_at": None,
    "longest_life": math.inf,
    "quiet_after": math.inf,
    "new_unit": {},
}


def place_of(forecast: Forecast) -> Path:
    return current().forecasts(forecast.fleet_id) / str(forecast.name)


def rows_of(forecast: Forecast, columns: list[str] | None = None) -> pd.DataFrame:
    try:
        return pd.read_parquet(io.BytesIO(_content(forecast, _ROWS)), columns=columns)
    except (pa.ArrowException, OSError) as error:
        raise _lost(forecast) from error


def about(forecast: Forecast) -> dict[str, Any]:
    try:
        return _UNSAID | dict(json.loads(_content(forecast, _ABOUT)))
    except ValueError as error:
        raise _lost(forecast) from error


def the_commands_columns(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.iloc[:, : frame.columns.get_loc(_FIRST_OWN)]


def part_of(forecast: Forecast, part: str) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        return read_arrays(place_of(forecast) / part)
    except Damaged as error:
        raise _lost(forecast) from error


def is_whole(forecast: Forecast) -> bool:
    try:
        about(forecast)
        # With no hash to go by, only to read it can tell.
        _content(forecast, _ROWS) if forecast.digests else rows_of(forecast, ["unit"])
    except Damaged:
        return False
    return not forecast.on_record or has_part(forecast, CURVES)


def has_part(forecast: Forecast, part: str) -> bool:
    try:
        part_of(forecast, part)
    except Damaged:
        return False
    return True


def save(forecast: Forecast, rows: pd.DataFrame, said: dict[str, Any]) -> None:
    for name, content in ((_ROWS, rows.to_parquet()), (_ABOUT, json.dumps(said, allow_nan=False).encode())):
        write_atomic(place_of(forecast) / name, content)
        forecast.digests[name] = hashlib.sha256(content).hexdigest()


def save_part(forecast: Forecast, part: str, arrays: dict[str, np.ndarray], said: dict[str, Any] | None = None) -> None:
    write_arrays(place_of(forecast) / part, arrays, said or {})


def prune(fleet: Fleet, most: int | None = None) -> None:
    """Remove the folders that no list names, and the bulky parts of all but the last two lists. Not during a backup.

    With `most`, only so many of the latest lists are looked into.
    """
    names = list(fleet.forecast_set.order_by("-id").values_list("name", flat=True))
    folder = current().forecasts(fleet.id)
    try:
        with filelock.FileLock(current().lock("files"), timeout=0):
            for stray in {place.name for place in folder.glob("*/")} - set(names):
                shutil.rmtree(folder / stray)
            for name in names[2:most]:
                for part in folder.glob(f"{name}/*"):
                    if part.name not in (_ROWS, _ABOUT, CURVES):
                        part.unlink()
    except filelock.Timeout:
        pass


def _content(forecast: Forecast, name: str) -> bytes:
    try:
        content = (place_of(forecast) / name).read_bytes()
    except OSError as error:
        raise _lost(forecast) from error
    if name in forecast.digests and hashlib.sha256(content).hexdigest() != forecast.digests[name]:
        raise _lost(forecast)
    return content


def _lost(forecast: Forecast) -> Damaged:
    return Damaged(f"The files of list {forecast.id} are missing or damaged.")
