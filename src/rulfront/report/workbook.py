"""The work list as an Excel workbook. Numbers and dates stay such, and text is never taken for a formula."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import xlsxwriter

from rulfront.errors import InputError
from rulfront.report.work_view import WorkView

_MOST_ROWS = 1_048_575
_WIDEST = 60


@dataclass(frozen=True)
class _Column:
    """Text, or numbers or dates shown in Excel's `number_format`."""

    heading: str
    cells: pd.Series
    number_format: str | None = None


def workbook(frame: pd.DataFrame) -> bytes:
    if len(frame) > _MOST_ROWS:
        raise InputError(f"A workbook holds {_MOST_ROWS:,} rows, and this list has {len(frame):,}. Write it as CSV.")
    view, content = WorkView.of(frame), io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True, "remove_timezone": True}) as book:
        book.set_properties({"title": "rulfront work list"})
        _add_list(book, _columns(frame, view))
        _add_summary(book, view)
    return content.getvalue()


def _columns(rows: pd.DataFrame, view: WorkView) -> list[_Column]:
    unit, level = view.time_unit, f"{view.summary['level']:.0%} range"
    digits = "#,##0" if view.summary["cap"] >= 50 else "0.0" if view.summary["cap"] >= 5 else "0.00"

    def moment(heading: str, name: str) -> _Column:
        if not view.is_dated:
            return _Column(f"{heading}, {unit}", rows[name], digits)
        form = "yyyy-mm-dd" if unit in ("days", "weeks") else "yyyy-mm-dd hh:mm"
        heading += ", UTC" * bool(rows["time"].str.endswith("+00:00").any())
        return _Column(heading, pd.to_datetime(rows[name], format="ISO8601"), form)

    return [
        _Column("Unit", rows["unit"]),
        *([_Column("Component", rows["component"])] if view.summary["components"] else []),
        _Column("Action", rows["action"]),
        *(_job_columns(rows, moment) if "job" in rows else []),
        moment("Order by", "order_by"),
        moment("Due", "due"),
        _Column(f"Chance of failing in {view.horizon}", rows["p_fail"], "0.0%"),
        *([_Column("Expected saving", rows["saving"], "#,##0.0")] if "saving" in rows else []),
        _Column(f"Life left, {unit}", rows["rul"], digits),
        _Column("May last much longer", rows["at_least"].map({True: "yes", False: ""})),
        _Column(f"{level} from, {unit}", rows["rul_low"], digits),
        _Column(f"{level} to, {unit}", rows["rul_high"], digits),
        moment("Last reading", "time"),
        _Column("Why", rows["reasons"]),
        _Column("Warnings", rows["warnings"]),
    ]


def _job_columns(rows: pd.DataFrame, moment: Callable[[str, str], _Column]) -> list[_Column]:
    """The web application's list has them."""
    return [
        _Column("The model's advice", rows["advice"]),
        _Column("Job", rows["job"], "0"),
        _Column("Its state", rows["job_state"]),
        moment("Planned for", "planned_for"),
        _Column("Note", rows["note"]),
    ]


def _add_list(book: Any, columns: list[_Column]) -> None:
    sheet, bold = book.add_worksheet("Work list"), book.add_format({"bold": True, "text_wrap": True, "bottom": 1})
    for position, column in enumerate(columns):
        sheet.write_string(0, position, column.heading, bold)
        if column.number_format is None:
            write, form = sheet.write_string, book.add_format({"num_format": "@"})
            width = min(max(column.cells.str.len().max() + 2, 12), _WIDEST)
        else:
            is_date = pd.api.types.is_datetime64_any_dtype(column.cells)
            write = sheet.write_datetime if is_date else sheet.write_number
            form, width = book.add_format({"num_format": column.number_format}), max(len(column.number_format) + 2, 13)
        sheet.set_column(position, position, width)
        for row, cell in enumerate(column.cells.tolist(), 1):
            if not pd.isna(cell) and cell != "":
                write(row, position, cell, form)
    sheet.set_row(0, 46)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(columns[0].cells), len(columns) - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)


def _add_summary(book: Any, view: WorkView) -> None:
    sheet = book.add_worksheet("Summary")
    bold, wrapped = book.add_format({"bold": True}), book.add_format({"text_wrap": True, "valign": "top"})
    sheet.set_column(0, 2, 34)
    sheet.write_string(0, 0, view.headline, bold)
    table = [view.outlook_header, *view.outlook]
    for row, cells in enumerate(table, 2):
        for position, cell in enumerate(cells):
            sheet.write_string(row, position, cell, bold if row == 2 else None)
    for row, text in enumerate([view.outlook_note, *view.notices], len(table) + 3):
        sheet.merge_range(row, 0, row, 2, "", wrapped)
        sheet.write_string(row, 0, text, wrapped)
        sheet.set_row(row, 16 * math.ceil(len(text) / 100))
