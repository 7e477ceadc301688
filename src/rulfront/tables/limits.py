"""The largest tables that are read, and the pieces in which they are."""

from rulfront.errors import InputError

# Readings are read in blocks of about this size, and so need not fit in memory.
BLOCK_BYTES = 16 * 2**20
MAX_ROWS = 1_000_000_000
MAX_BYTES = 128 * 2**30
# Any other table is held whole.
MAX_WHOLE_BYTES = 512 * 2**20
MAX_WORKBOOK_BYTES = 200 * 2**20
MAX_ROW_BYTES = 2**20
MAX_COLUMNS = 1000
MAX_FILES = 20_000


def check_size(source: object, rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise InputError(
            f"{source}: the table is over the limit of {MAX_ROWS:,} rows or {MAX_COLUMNS:,} columns. Summarise it, or "
            "leave columns out."
        )


def check_bytes(source: object, size: int, limit: int | None = None) -> None:
    if size > (limit := limit or MAX_BYTES):
        raise InputError(f"{source}: the data is over the limit of {limit >> 20:,} MB. Summarise it or split it.")
