"""A fleet's inbox. Every file in it is moved, to taken/ or to refused/ with the reason."""

import logging
import os
import time
from pathlib import Path

from django.db import DatabaseError
from django.utils import timezone

from rulfront.errors import CannotWrite, InputError
from rulfront.files import write_atomic
from rulfront.phrases import listing, printable
from rulfront.server.data import batch_files, batches
from rulfront.server.data.sources import BY_THE_SCHEDULE
from rulfront.server.folder import current
from rulfront.server.models import Fleet, Holds, TroubleKind
from rulfront.server.runtime import disk, troubles
from rulfront.server.web.wording import reworded
from rulfront.tables.header import key

TAKEN, REFUSED = "taken", "refused"
# A file that changed within this many seconds may still be being written.
_SETTLING = 5
_BY_FOLDER = {key(name): holds for holds, label in Holds.choices for name in (holds, label)}
# It names the file that is being read, in case that ends the process.
_READING = ".reading"


def make_inbox(fleet: Fleet) -> None:
    for holds in Holds.values:
        (current().inbox(fleet.id) / holds).mkdir(parents=True, exist_ok=True)


def empty(fleet: Fleet, *, is_last_try: bool) -> None:
    """A file is moved only once it is stored, and storing it twice does no harm."""
    make_inbox(fleet)
    inbox = current().inbox(fleet.id)
    marker = inbox / _READING
    suspect = marker.read_bytes() if is_last_try and marker.exists() else None
    for path in _settled(_files(inbox)):
        marker.write_bytes(bytes(path))
        if (
            problem := "It stopped the reader, perhaps for want of memory."
            if bytes(path) == suspect
            else _take(fleet, path)
        ):
            problem = problem if path.name in problem else f"{printable(path.name)}: {problem}"
            troubles.raise_one(fleet, TroubleKind.INBOX, printable(path.name), problem)
            if moved := _moved(fleet, path, REFUSED):
                write_atomic(moved.with_name(f"{moved.name}.why.txt"), f"{problem}\n")
        else:
            troubles.clear(fleet, TroubleKind.INBOX, printable(path.name))
            _moved(fleet, path, TAKEN)
    marker.unlink(missing_ok=True)


def _files(inbox: Path) -> list[Path]:
    """Readings first, as the logs are judged by them."""
    files = []
    for folder, inner, names in os.walk(inbox):
        inner[:] = [name for name in inner if name not in (TAKEN, REFUSED) and not name.startswith(".")]
        files += [Path(folder, name) for name in names if not name.startswith((".", "~$"))]
    return sorted(filter(Path.is_file, files), key=lambda path: (_kind_by_folder(inbox, path) != Holds.READINGS, path))


def _kind_by_folder(inbox: Path, path: Path) -> str | None:
    return _BY_FOLDER.get(key(path.relative_to(inbox).parts[0]))


def _settled(files: list[Path]) -> list[Path]:
    """Those that are not being written. A file's own time may be from another clock, so a recent one is watched."""
    before = {path: _mark(path) for path in files}
    if any(mark and mark[0] > time.time() - _SETTLING for mark in before.values()):
        time.sleep(_SETTLING)
    return [path for path in files if before[path] and _mark(path) == before[path]]


def _mark(path: Path) -> tuple[float, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime, status.st_size


def _take(fleet: Fleet, path: Path) -> str:
    """Why it is refused, if it is. A fault of the server's own is no fault of the file's."""
    try:
        holds = _kind_by_folder(current().inbox(fleet.id), path) or _kind_by_columns(fleet, path)
        with path.open("rb") as content:
            batches.take_file(fleet, holds, path.name, content, BY_THE_SCHEDULE)
    except (CannotWrite, DatabaseError, KeyboardInterrupt):
        raise
    except InputError as error:
        return reworded(error)
    # A reader that is written in Rust panics with no Exception.
    except BaseException as error:
        if disk.is_the_cause(error):
            raise
        logging.getLogger(__name__).warning("%s could not be read: %r", path, error)
        return f"It could not be read ({getattr(error, 'strerror', None) or type(error).__name__}). Export it again."
    return ""


def _kind_by_columns(fleet: Fleet, path: Path) -> str:
    """For a file outside the folders of the kinds: the one kind whose last batch had the same columns."""
    with path.open("rb") as content:
        columns = set(map(key, batches.uploaded(fleet, Holds.ASSETS, path.name, content).columns))
    last = (fleet.counted_batches().filter(holds=holds).last() for holds in Holds.values)
    whole = (batch for batch in last if batch and batch_files.is_whole(batch.file))
    alike = [batch.holds for batch in whole if set(map(key, batch_files.columns_of(batch))) == columns]
    if len(alike) != 1:
        folders = listing(f"{holds}/" for holds in alike or Holds.values)
        raise InputError(f"Its columns do not say what it holds. Put it in one of the inbox's folders {folders}.")
    return str(alike[0])


def _moved(fleet: Fleet, path: Path, where: str) -> Path | None:
    try:
        (path.parent / where).mkdir(exist_ok=True)
        return path.rename(path.parent / where / f"{timezone.now():%Y%m%d-%H%M%S-%f}-{path.name[-50:]}")
    except OSError as error:
        problem = f"{printable(path.name)} could not be moved to {where}/ ({error.strerror})."
        troubles.raise_one(fleet, TroubleKind.INBOX, f"moving {printable(path.name)}", problem)
        return None
