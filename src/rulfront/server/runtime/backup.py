"""One zip file of a server's folder, which may be in use. Whatever the database, the copy of it is an SQLite file."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import filelock
import tomlkit

from rulfront.errors import InputError
from rulfront.files import PARTIAL, FileKind, PathLike
from rulfront.server.folder import CONFIG, SECRET, SQLITE, Folder, is_unused
from rulfront.server.runtime.database import copy_rows, sqlite_beside, start_django

_BACKUP = FileKind("a backup of a rulfront server", rb"(?m)^format\s*=", member=CONFIG)


def back_up(path: PathLike, output: PathLike) -> None:
    """The database is copied first. The files that it names never change, and none is removed under the lock."""
    folder, target = Folder.open(path), Path(output).resolve()
    _BACKUP.guard(target)
    try:
        with tempfile.TemporaryDirectory(PARTIAL, ".", target.parent) as place, filelock.FileLock(folder.lock("files")):
            database, archive = Path(place, SQLITE), Path(place, "backup.zip")
            _copy_database(folder, database)
            with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
                zipped.write(database, SQLITE)
                for file in _files(folder, database):
                    zipped.write(file, file.relative_to(folder.path))
            archive.chmod(0o600)
            with archive.open("r+b") as written:
                os.fsync(written.fileno())
            archive.replace(target)
    except OSError as error:
        raise InputError(f"{output}: the backup failed ({error}). Any earlier one is left as it was.") from error


def restore(backup: PathLike, path: PathLike) -> bool:
    """Into a new folder, on SQLite: the old database may still be in use. Says whether that was PostgreSQL."""
    target = Path(path).resolve()
    if not is_unused(target):
        raise InputError(f"{path}: this is not empty, so it is left alone. Restore into a new folder.")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(PARTIAL, ".", target.parent) as place, zipfile.ZipFile(backup) as zipped:
            if not {CONFIG, SQLITE} <= set(zipped.namelist()):
                raise zipfile.BadZipFile("it lacks the settings or the database")
            zipped.extractall(unpacked := Path(place, "folder"))
            config = tomlkit.parse((Folder.open(unpacked).path / CONFIG).read_text("utf-8-sig"))
            had_postgres = config.pop("database", None) is not None
            (unpacked / CONFIG).write_text(tomlkit.dumps(config), "utf-8")
            unpacked.chmod(0o700)
            shutil.rmtree(target, ignore_errors=True)
            unpacked.replace(target)
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{backup}: this cannot be restored ({error}). Nothing was written.") from error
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


def _files(folder: Folder, database: Path) -> Iterator[Path]:
    """Those that the copy names. A training that had not finished starts again after a restore."""
    with closing(sqlite3.connect(database)) as copy:
        batches = copy.execute("select distinct file from server_batch").fetchall()
        models = copy.execute("select id from server_trainedmodel where verdict != ''").fetchall()
        forecasts = copy.execute("select fleet_id, name from server_forecast").fetchall()
    yield from [folder.path / SECRET, *folder.path.glob("*.toml"), *(folder.batch(name) for (name,) in batches)]
    places = [*(folder.model(number) for (number,) in models), *(folder.forecasts(n) / name for n, name in forecasts)]
    for place in places:
        if not place.is_dir():
            raise FileNotFoundError(f"{place} is missing")
        yield from (file for file in sorted(place.rglob("*")) if file.is_file())
