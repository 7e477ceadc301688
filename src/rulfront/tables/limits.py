"""The largest table that is read."""

from rulfront.errors import InputError

MAX_BYTES = 4 * 2**30
MAX_WORKBOOK_BYTES = 200 * 2**20
MAX_ROWS = 20_000_000
MAX_COLUMNS = 1000
MAX_FILES = 20_000


def check_size(source: object, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"{source}: the table is over the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns. Summarise it, or "
            "leave columns out."
        )


def check_bytes(source: object, size: int, *, workbook: bool = False) -> None:
    if size > (limit := MAX_WORKBOOK_BYTES if workbook else MAX_BYTES):
        raise InputError(f"{source}: the data is over the limit of {limit >> 20:,} MB. Summarise it or split it.")
