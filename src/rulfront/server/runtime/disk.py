"""A full disk is named as such, and is never blamed on the data."""

import errno
import shutil

from django.db import DatabaseError

from rulfront.errors import CannotWrite
from rulfront.server.folder import current

FULL = "The server's disk is full, so nothing new can be stored. Free some space; the work then goes on by itself."
# Uploads and lists stop while this much is left, so that the database can still take a job's move.
_RESERVE = 16 * 2**20


class DiskFull(CannotWrite):
    def __init__(self) -> None:
        super().__init__(FULL)


def is_low() -> bool:
    return shutil.disk_usage(current().path).free < _RESERVE


def require_room() -> None:
    if is_low():
        raise DiskFull


def is_the_cause(error: BaseException | None) -> bool:
    """Of this error, or of one that led to it. A database tells of it in its own ways, so then the disk is asked."""
    if error is None:
        return False
    if isinstance(error, DatabaseError) and ("full" in str(error) or is_low()):
        return True
    is_out_of_space = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return is_out_of_space or isinstance(error, DiskFull) or is_the_cause(error.__cause__ or error.__context__)
