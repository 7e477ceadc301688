"""A batch's Parquet file, which is named by its hash and is checked against that before any use."""

import hashlib
import json
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rulfront.array_files import Damaged
from rulfront.files import digest_of, write_atomic
from rulfront.server.folder import current
from rulfront.server.models import Batch
from rulfront.tables.table import Table

_ROW = "(row in the file)"


class DamagedBatch(Damaged):
    def __init__(self, batch: Batch) -> None:
        super().__init__(
            f"The stored copy of {batch.name} (batch {batch.id}) is missing or damaged. Send that file again, or "
            "withdraw it under Set-up."
        )


def save(table: Table) -> str:
    """Gives the file's name."""
    about = {"row_word": table.row_word, "semicolons": table.semicolons, "proven": sorted(table.proven)}
    data, sink = pa.table(table.cells | {_ROW: table.rows}), pa.BufferOutputStream()
    pq.write_table(data.replace_schema_metadata({"rulfront": json.dumps(about)}), sink, compression="zstd")
    content = memoryview(sink.getvalue())
    name = hashlib.sha256(content).hexdigest()
    write_atomic(current().batch(name), content)
    return name


def stored(batch: Batch) -> Table:
    try:
        content = current().batch(batch.file).read_bytes()
    except OSError:
        content = b""
    if hashlib.sha256(content).hexdigest() != batch.file:
        raise DamagedBatch(batch)
    data = pq.read_table(pa.BufferReader(content))
    about = json.loads(data.schema.metadata[b"rulfront"])
    cells = {name: data[name] for name in data.column_names if name != _ROW}
    proved = {"semicolons": about["semicolons"], "proven": frozenset(about["proven"])}
    return Table(batch.name, cells, np.array(data[_ROW]), about["row_word"], **proved)


def columns_of(batch: Batch) -> list[str]:
    """Of one that is whole."""
    return [name for name in pq.read_schema(current().batch(batch.file)).names if name != _ROW]


def is_whole(file: str) -> bool:
    """A file is hashed again only if it has changed, or after `digest_while.cache_clear()`."""
    path = current().batch(file)
    try:
        status = path.stat()
        return digest_while(path, status.st_ctime_ns, status.st_size) == file
    except OSError:
        return False


@lru_cache(2**17)
def digest_while(path: Path, *unchanged: int) -> str:
    return digest_of(path)
