"""A table from a SQL query, through SQLAlchemy."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any
from urllib.parse import quote

import pandas as pd

from rulfront.errors import InputError, NoRows
from rulfront.tables.assemble import from_frame
from rulfront.tables.table import Table

_ROWS_AT_A_TIME = 100_000
_LOCK_SECONDS = 10


@dataclass(frozen=True)
class Query:
    """`name` stands for it in messages. `password_env` names the environment variable that holds the password."""

    name: str
    url: str
    query: str
    password_env: str | None = None
    # PostgreSQL gives up on a statement after this many seconds, and sooner on a lock.
    seconds: int | None = None

    def __str__(self) -> str:
        return f"the query '{self.name}'"


def from_query(source: Query) -> Iterator[Table]:
    import sqlalchemy

    rows = 0
    try:
        engine = sqlalchemy.create_engine(_url(source), poolclass=sqlalchemy.NullPool)
        # Nothing is committed, and SQLite and PostgreSQL refuse to write at all.
        options = {"postgresql_readonly": True, "stream_results": True, "no_parameters": True}
        with engine.connect().execution_options(**options) as connection:
            if source.seconds and engine.dialect.name == "postgresql":
                for limit, seconds in (("statement", source.seconds), ("lock", min(source.seconds, _LOCK_SECONDS))):
                    connection.exec_driver_sql(f"select set_config('{limit}_timeout', '{seconds:d}s', true)").all()
            result = connection.exec_driver_sql(source.query)
            names = list(result.keys())
            for part in result.partitions(_ROWS_AT_A_TIME):
                with suppress(NoRows):
                    columns = pd.concat(map(_exact, zip(*part, strict=True)), axis=1, keys=names)
                    table = from_frame(columns, str(source))
                    yield replace(table, rows=table.rows + rows + 1)
                rows += len(part)
    except ImportError as error:
        advice = "For PostgreSQL, install rulfront with its extra: pip install '.[postgres]'"
        raise InputError(f"{source}: the database driver {error.name} is not installed. {advice}.") from None
    except InputError:
        raise
    except (sqlalchemy.exc.SQLAlchemyError, ValueError) as error:
        cause = " ".join(str(getattr(error, "orig", None) or error).split())[:300]
        raise InputError(f"{source} failed: {cause.rstrip('.')}. Check its url and query.") from None
    if not rows:
        raise NoRows(f"{source}: it gives no rows. Check the query.")


def _exact(cells: Sequence[Any]) -> pd.Series:
    """One column. Whole numbers keep every digit, also as NUMERIC or beside a NULL, as they may be ids."""
    present = [cell for cell in cells if cell is not None]
    if not (present and {int, Decimal} >= set(map(type, present))):
        return pd.Series(cells)
    if not all(math.isfinite(cell) and cell == int(cell) for cell in present):
        return pd.Series(cells, dtype=float)
    whole = [None if cell is None else int(cell) for cell in cells]
    return pd.Series(whole, dtype="Int64" if max(map(abs, present)) < 2**63 else object)


def _url(source: Query) -> Any:
    import sqlalchemy

    try:
        url = sqlalchemy.make_url(source.url)
    except (ValueError, sqlalchemy.exc.ArgumentError):
        raise InputError(f"{source}: its url is malformed. Write it as postgresql://user@host:5432/database.") from None
    if url.password or re.search(r"(?i)(password|passwd|pwd)(=|%3D)", source.url):
        raise InputError(
            f"{source}: its url holds a password. Put that in an environment variable, and name it as password_env."
        )
    if url.get_backend_name() == "sqlite":
        return url.set(database=f"file:{quote(url.database or '')}", query={"mode": "ro", "uri": "true"})
    if source.password_env and source.password_env not in os.environ:
        raise InputError(
            f"{source}: the environment variable {source.password_env} is not set. Set it to the password."
        )
    driver = "postgresql+psycopg" if url.drivername in ("postgres", "postgresql") else url.drivername
    return url.set(drivername=driver, password=os.environ[source.password_env] if source.password_env else None)
