"""Locks that assign each queue partition to one process. They are released when that process dies."""

from collections.abc import Collection
from contextlib import suppress
from typing import Protocol

from filelock import FileLock
from sqlalchemy import Connection, TextClause, text
from sqlalchemy.exc import DBAPIError

from askwell.engine.database.connection import Database
from askwell.engine.errors import StorageError

_SELECT_KEYS = "SELECT key FROM unnest(CAST(:keys AS text[])) AS key"
_LOCK = text(f"{_SELECT_KEYS} WHERE pg_try_advisory_lock(hashtextextended(key, 0))")
_UNLOCK = text(f"{_SELECT_KEYS} WHERE pg_advisory_unlock(hashtextextended(key, 0))")
# With these, the server detects a lost machine in about 30 seconds, not two hours.
_KEEPALIVES = ("tcp_keepalives_idle = 15", "tcp_keepalives_interval = 5", "tcp_keepalives_count = 3")


class LocksLostError(StorageError):
    """The session that held the locks has ended, so another replica may hold them."""


class PartitionLocks(Protocol):
    def acquire(self, keys: Collection[str]) -> Collection[str]:
        """Lock without waiting, and return those of `keys` that this process holds."""

    def release_except(self, keys: Collection[str]) -> None: ...

    def close(self) -> None: ...


def create_partition_locks(database: Database, prefix: str) -> PartitionLocks:
    if database.is_sqlite:
        return _FileLocks(f"{database.file}.{prefix.rstrip(':').replace(' ', '-')}.lock")
    return _AdvisoryLocks(database)


class _FileLocks:
    """On SQLite, the first process to lock the file runs all of a worker's partitions. Others only enqueue."""

    def __init__(self, path: str) -> None:
        self._lock = FileLock(path, mode=0o600, blocking=False, thread_local=False)

    def acquire(self, keys: Collection[str]) -> Collection[str]:
        if not self._lock.is_locked:
            with suppress(OSError):  # includes the timeout
                self._lock.acquire()
        return keys if self._lock.is_locked else ()

    def release_except(self, keys: Collection[str]) -> None:
        pass

    def close(self) -> None:
        self._lock.release()


class _AdvisoryLocks:
    """PostgreSQL's session-level advisory locks, one for each partition."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._session: Connection | None = None
        self._locked_keys: set[str] = set()

    def acquire(self, keys: Collection[str]) -> Collection[str]:
        # The query runs even with no new key, to detect a lost session.
        self._locked_keys.update(self._execute(_LOCK, set(keys) - self._locked_keys))
        return self._locked_keys.intersection(keys)

    def release_except(self, keys: Collection[str]) -> None:
        if unused_keys := self._locked_keys.difference(keys):
            self._execute(_UNLOCK, unused_keys)
            self._locked_keys -= unused_keys

    def close(self) -> None:
        if self._session is not None:
            self._session.invalidate()
            self._session.close()
        self._session = None
        self._locked_keys.clear()

    def _execute(self, statement: TextClause, keys: set[str]) -> list[str]:
        try:
            self._session = self._session or self._connect()
            return list(self._session.scalars(statement, {"keys": list(keys)}))
        except DBAPIError as error:
            self.close()
            raise LocksLostError(f"Lost the connection to the database {self._database.location}.") from error

    def _connect(self) -> Connection:
        session = self._database.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
        session.detach()  # it is long-lived, so it must not occupy the pool
        for setting in _KEEPALIVES:
            session.exec_driver_sql(f"SET {setting}")
        return session
