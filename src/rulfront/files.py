"""Atomic writes, and the rule that a command replaces only files of the kind that it writes."""

import hashlib
import os
import re
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from rulfront.errors import CannotWrite, InputError

PathLike = str | os.PathLike[str]
PARTIAL = ".partial"
_LOOKED_AT = 2**20


@dataclass(frozen=True)
class FileKind:
    """A file is of this kind if the pattern `mark` occurs in its first megabyte, or with `at_end` in its last.

    With a `member`, the file is a zip archive, and the mark is sought in that.
    """

    name: str
    mark: bytes
    at_end: bool = False
    member: str | None = None

    def guard(self, path: PathLike) -> None:
        """Refuse a path that holds anything but an empty file or one of this kind."""
        path = Path(path)
        try:
            if not path.exists() or (path.is_file() and self._matches(path)):
                return
        except OSError as error:
            raise InputError(f"{path}: cannot write ({error.strerror}). Choose another path.") from error
        raise InputError(
            f"{path}: this exists and is not {self.name}, so it is left alone. Remove it, or choose another path."
        )

    def _matches(self, path: Path) -> bool:
        if self.member and zipfile.is_zipfile(path):
            inner = zipfile.Path(path, self.member)
            return inner.exists() and re.search(self.mark, inner.read_bytes()) is not None
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - _LOOKED_AT, 0) if self.at_end else 0)
            content = file.read(_LOOKED_AT)
        return not content or re.search(self.mark, content) is not None


def write_atomic(path: PathLike, content: bytes | memoryview | str) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file or the new one, never a part.

    A link is written through, and a file keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    partial = target.parent / f".{uuid.uuid4().hex}{PARTIAL}"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                if target.exists():
                    shutil.copymode(target, partial)
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        advice = "Close it if another program has it open," if isinstance(error, PermissionError) else "Free some space"
        raise CannotWrite(f"{path}: cannot write ({error.strerror}). {advice} or choose another path.") from error


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def are_intact(digests: Mapping[Path, str]) -> bool:
    return all(path.is_file() and digest_of(path) == digest for path, digest in digests.items())


def seal(path: PathLike) -> None:
    """Put a checksum into the microseconds of the file's time. A CSV file has no other place for one."""
    with suppress(OSError):
        status = Path(path).stat()
        second = status.st_mtime_ns // 10**9 * 10**9
        os.utime(path, ns=(status.st_atime_ns, second + 1000 * _checksum(Path(path).read_bytes())))


def keep_if_edited(path: PathLike) -> Path | None:
    """A copy beside it, unless the file still has its seal. Where a file system keeps no microseconds, none has."""
    path = Path(path)
    if not (path.is_file() and (content := path.read_bytes())):
        return None
    saved = path.stat().st_mtime_ns
    if saved % 10**9 // 1000 == _checksum(content):
        return None
    name = f"{path.stem} (edited {datetime.fromtimestamp(saved / 10**9):%Y-%m-%d %H.%M.%S}"
    copies = (path.with_name(f"{name}{f' {number}' * (number > 1)}){path.suffix}") for number in count(1))
    copy = next(copy for copy in copies if not copy.exists() or copy.read_bytes() == content)
    write_atomic(copy, content)
    shutil.copymode(path, copy)
    return copy


def _checksum(content: bytes) -> int:
    return zlib.crc32(content) % 10**6


def refuse_overwrite(output: PathLike, *inputs: object) -> None:
    """Refuse an output path that is one of the command's own inputs."""
    for source in inputs:
        if isinstance(source, str | os.PathLike) and Path(source).resolve() == Path(output).resolve():
            raise InputError(f"{output}: this is an input, and would be overwritten. Choose another output path.")
