"""A work list as a file, in the form that its name asks for."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from rulfront.files import FileKind, PathLike, keep_if_edited, seal, write_atomic
from rulfront.report.work_view import WorkView
from rulfront.tables.write import write_csv

# A spreadsheet may have saved it again, with its own separator and quotes.
_TEXT = FileKind("a work list", rb'\A\W*unit\W+time\W+rul\W+rul_low\W|\A\{\s*"work_list":')
_PAGE = FileKind("a work list", rb"(?s)\A\s*<!doctype html>.*<title>Work list[^<]* \xc2\xb7 rulfront</title>")
_WORKBOOK = FileKind("a work list", rb"<dc:title>rulfront work list<", member="docProps/core.xml")
_KINDS = {".xlsx": _WORKBOOK, ".html": _PAGE, ".htm": _PAGE}
# A page has every unit that needs attention, up to the first number, and others up to the second.
_MOST_ON_A_PAGE, _FILLED_TO = 1000, 60


def check_destination(path: PathLike) -> None:
    _KINDS.get(Path(path).suffix.lower(), _TEXT).guard(path)


def write_work_list(frame: pd.DataFrame, path: PathLike) -> list[str]:
    """A list that someone has written in is kept under another name, which the notices give."""
    check_destination(path)
    suffix = Path(path).suffix.lower()
    copy = None if suffix in (".json", ".html", ".htm") else keep_if_edited(path)
    if suffix == ".json":
        write_atomic(path, json.dumps(as_json(frame), indent=2, allow_nan=False) + "\n")
    elif _KINDS.get(suffix) is _WORKBOOK:
        from rulfront.report.workbook import workbook

        write_atomic(path, workbook(frame))
    elif _KINDS.get(suffix) is _PAGE:
        write_atomic(path, _page(WorkView.of(frame)))
    else:
        write_csv(frame, path, float_format=None)
    seal(path)
    return [f"{path} had been changed since it was written, so it is kept as {copy.name}."] if copy else []


def as_json(frame: pd.DataFrame) -> dict[str, Any]:
    return {"work_list": as_records(frame), "summary": frame.attrs["summary"], "notices": frame.attrs["notices"]}


def as_records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))


def _page(view: WorkView) -> str:
    from rulfront.report.templating import TEMPLATES

    running = view.rows[view.rows["action"] != "failed"]
    needs_attention = (running["action"] != "keep running") | ("saving" in running)
    shown = (needs_attention & (needs_attention.cumsum() <= _MOST_ON_A_PAGE)).to_numpy().copy()
    shown[:_FILLED_TO] = True
    columns = WorkView(running[shown], view.summary, view.notices).cells()
    return TEMPLATES.get_template("work.html").render(
        view=view,
        rows=[dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)],
        headings=[heading for heading in columns if heading not in ("Component", "Why", "Warnings")],
        left_out=int((~shown).sum()),
        warnings=[text.removeprefix("Warning: ") for text in view.notices if text.startswith("Warning: ")],
        remarks=[text for text in view.notices if not text.startswith(("Warning: ", "Times are in"))],
    )
