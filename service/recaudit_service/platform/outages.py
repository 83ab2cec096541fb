"""Tells a store that is down or full from a fault in the service."""

import errno
import sqlite3

from sqlalchemy import exc

POSTGRESQL_DISK_FULL = "53100"
POSTGRESQL_READ_ONLY = "25006"
POSTGRESQL_NO_RIGHT = "42501"
# The second is a failure to grow the index of the write-ahead log.
SQLITE_DISK_FULL = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
VOLUME_FAULTS = (errno.EIO, errno.EROFS, errno.ESTALE, errno.EACCES, errno.EPERM)


class StorageUnavailable(Exception):
    """The object store did not answer, or refused the service."""


def is_disk_full(error: BaseException) -> bool:
    if isinstance(error, exc.DBAPIError):
        return (
            getattr(error.orig, "sqlstate", None) == POSTGRESQL_DISK_FULL
            or getattr(error.orig, "sqlite_errorcode", None) in SQLITE_DISK_FULL
        )
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def store_down(error: BaseException) -> str | None:
    """The store whose outage `error` shows, if any. A later try may succeed."""
    if isinstance(error, StorageUnavailable) or (isinstance(error, OSError) and error.errno in VOLUME_FAULTS):
        return "storage"
    cut_off = isinstance(error, exc.DBAPIError) and (
        error.connection_invalidated or getattr(error.orig, "sqlstate", None) == POSTGRESQL_NO_RIGHT
    )
    return "database" if cut_off or isinstance(error, exc.OperationalError | exc.TimeoutError) else None
