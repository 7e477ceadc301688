"""One zip file of a server's folder, which may be in use. Whatever the database, the copy of it is an SQLite file."""

import os
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import filelock
import tomlkit
from django.db import DatabaseError

from rulfront.errors import InputError
from rulfront.files import PARTIAL, FileKind, PathLike
from rulfront.phrases import listing
from rulfront.server.folder import CONFIG, PAUSED, SQLITE, Folder, is_unused
from rulfront.server.runtime.backup_contents import Contents
from rulfront.server.runtime.database import copy_rows, sqlite_beside, start_django

_BACKUP = FileKind("a backup of a rulfront server", rb"(?m)^format\s*=", member=CONFIG)


def back_up(path: PathLike, output: PathLike) -> list[str]:
    """The database is copied first. The files that it names never change, and none is removed under the lock.

    Gives what was left out as lost. If the server cannot do without that, no backup is made.
    """
    folder, target = Folder.open(path), Path(output).resolve()
    _BACKUP.guard(target)
    try:
        with tempfile.TemporaryDirectory(PARTIAL, ".", target.parent) as place, filelock.FileLock(folder.lock("files")):
            database, archive = Path(place, SQLITE), Path(place, "backup.zip")
            _copy_database(folder, database)
            contents = Contents.of(folder, database)
            if contents.damaged:
                raise InputError(
                    f"{output}: no backup was made, as these are missing or damaged: {listing(contents.damaged)}. The "
                    "fleet's pages say how to mend that. Any earlier backup is left as it was."
                )
            with zipfile.ZipFile(
                archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
            ) as zipped:
                zipped.write(database, SQLITE)
                for file in contents.files:
                    zipped.write(file, file.relative_to(folder.path))
            archive.chmod(0o600)
            with archive.open("r+b") as written:
                os.fsync(written.fileno())
            archive.replace(target)
    except (OSError, sqlite3.Error, DatabaseError) as error:
        raise InputError(f"{output}: the backup failed ({error}). Any earlier one is left as it was.") from error
    return contents.left_out


def restore(backup: PathLike, path: PathLike) -> bool:
    """Paused, and on SQLite: the old server and its database may still be in use. Says whether that was PostgreSQL."""
    target = Path(path).resolve()
    if not is_unused(target):
        raise InputError(f"{path}: this is not empty, so it is left alone. Restore into a new folder.")
    is_new = not target.exists()
    try:
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(PARTIAL, ".", target) as place, zipfile.ZipFile(backup) as zipped:
            if not {CONFIG, SQLITE} <= set(zipped.namelist()):
                raise zipfile.BadZipFile("it lacks the settings or the database")
            zipped.extractall(place)
            unpacked = Folder.open(place).path
            config = tomlkit.parse((unpacked / CONFIG).read_text("utf-8-sig"))
            had_postgres = config.pop("database", None) is not None
            (unpacked / CONFIG).write_text(tomlkit.dumps(config), "utf-8")
            (unpacked / PAUSED).touch()
            target.chmod(0o700)
            # The folder itself stays, as a shell may be in it. It is a server's only once it has its settings.
            for part in sorted(unpacked.iterdir(), key=lambda part: part.name == CONFIG):
                part.rename(target / part.name)
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{backup}: this cannot be restored ({error}). Nothing was written.") from error
    finally:
        if is_new and target.exists() and is_unused(target):
            target.rmdir()
    return had_postgres


def _copy_database(folder: Folder, target: Path) -> None:
    if (folder.path / SQLITE).exists():
        with closing(sqlite3.connect(folder.path / SQLITE)) as source, closing(sqlite3.connect(target)) as copy:
            source.backup(copy)
    elif folder.config.database:
        start_django(folder)
        with sqlite_beside(target) as alias:
            copy_rows("default", alias)
    else:
        raise InputError(f"{folder.path}: it has no database yet, so there is nothing to back up.")
