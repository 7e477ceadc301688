"""Atomic writes."""

import os
import uuid
from pathlib import Path

from rulfront.errors import InputError

PathLike = str | os.PathLike[str]
PARTIAL = ".partial"


def write_atomic(path: PathLike, content: bytes | str) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves the old file or the new one, never a part."""
    path = Path(path)
    partial = path.parent / f".{uuid.uuid4().hex}{PARTIAL}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write ({error.strerror}). Free some space or choose another path.") from error


def refuse_overwrite(output: PathLike, *inputs: object) -> None:
    """Refuse an output path that is one of the command's own inputs."""
    for source in inputs:
        if isinstance(source, str | os.PathLike) and Path(source).resolve() == Path(output).resolve():
            raise InputError(f"{output}: this is an input, and would be overwritten. Choose another output path.")
