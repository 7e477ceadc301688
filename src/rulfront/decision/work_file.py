"""A work list as a file, in the form that its name asks for."""

import json
from pathlib import Path

import pandas as pd

from rulfront.errors import InputError
from rulfront.files import FileKind, PathLike, write_atomic
from rulfront.tables.write import write_csv

# A spreadsheet may have saved it again, with its own separator and quotes.
_WORK_LIST = FileKind("a work list", rb'\A\W*unit\W+time\W+rul\W+rul_low\W|\A\{\s*"work_list":')


def check_destination(path: PathLike) -> None:
    if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods", ".parquet"):
        raise InputError(f"{path}: the work list is written as CSV or JSON. Choose a name ending in .csv or .json.")
    _WORK_LIST.guard(path)


def write_work_list(frame: pd.DataFrame, path: PathLike) -> None:
    check_destination(path)
    if Path(path).suffix.lower() == ".json":
        content = {"work_list": frame.to_dict("records"), "notices": frame.attrs["notices"]}
        write_atomic(path, json.dumps(content, indent=2, allow_nan=False) + "\n")
    else:
        write_csv(frame, path)
