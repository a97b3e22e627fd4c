"""Connections, transactions and locks, for SQLite and PostgreSQL."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from time import monotonic, sleep
from typing import NoReturn, Self

from sqlalchemy import Connection, Engine, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from askwell.engine.database.sqlite import create_sqlite_engine, get_database_path, is_read_only
from askwell.engine.database.statement import Parameters, PreparedStatement, Rows, execute_sqlite
from askwell.engine.errors import ConfigurationError, StorageError

BUSY_TIMEOUT_SECONDS = 30
MAX_WRITE_LOCK_SECONDS = 0.4
_WRITE_LOCK_GAP_SECONDS = 0.12  # a waiting SQLite writer polls every 0.1 s

_RESTORE_ADVICE = "Restore a backup with `askwell restore`."
_SQLITE_ADVICE = {
    "is locked": "Another program is writing to it. Try again when that is done.",
    "readonly": "Run Askwell as the owner of the data directory.",
    "is full": "Free some space and try again.",
    "I/O error": "Check that the disk has space.",
    "malformed": _RESTORE_ADVICE,
    "not a database": _RESTORE_ADVICE,
}
_GRANT_ADVICE = (
    "Askwell's role must own its tables and be able to create more. "
    "As a superuser, run GRANT ALL ON SCHEMA public TO {role}, and ALTER TABLE ... OWNER TO {role} for any that exist."
)
# By SQLSTATE: insufficient_privilege, invalid_schema_name and read_only_sql_transaction.
_POSTGRES_ADVICE = {
    "42501": _GRANT_ADVICE,
    "3F000": _GRANT_ADVICE,
    "25006": "Set ASKWELL_DATABASE_URL to the primary server, with a role that may write.",
}


class Database:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.is_sqlite = engine.dialect.name == "sqlite"
        # SQLite's busy handler polls with sleeps, so the threads of one process wait on this lock instead.
        self._write_lock = threading.Lock()
        self._write_started_at = 0.0

    @classmethod
    def connect(cls, url: str) -> Self:
        """Connect without checking the schema. `open_database` also migrates it."""
        return cls(_create_engine(url))

    @property
    def file(self) -> Path | None:
        return get_database_path(self.engine.url)

    @property
    def location(self) -> str:
        """The path or the URL, without a password."""
        return str(self.file or self.engine.url.set(query={}))

    def fetch_rows(self, statement: PreparedStatement, parameters: Parameters) -> Rows:
        """Run one query outside any transaction, which is the cheapest way to read."""
        try:
            if not self.is_sqlite:
                with self.engine.connect() as connection:  # AUTOCOMMIT saves the round trips of BEGIN and ROLLBACK
                    return statement.execute(connection.execution_options(isolation_level="AUTOCOMMIT"), parameters)
            pooled_connection = self.engine.raw_connection()
            try:
                return statement.execute_on_sqlite(pooled_connection, self.engine.dialect, parameters)
            finally:
                pooled_connection.close()
        except (DBAPIError, sqlite3.Error) as error:  # `raw_connection` does not wrap the driver's errors
            self._raise_translated_error(error)

    @contextmanager
    def open_connection(self) -> Iterator[Connection]:
        """Yield a connection outside any transaction."""
        with self._translate_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Yield a connection that reads one consistent snapshot."""
        with self.open_connection() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, lock: str | None = None) -> Iterator[Connection]:
        """Yield a transaction that commits on exit. Transactions with the same `lock` name are serialized."""
        write_lock = self._write_lock if self.is_sqlite else nullcontext()
        with write_lock, self._translate_errors(), self.engine.connect() as connection, connection.begin():
            if self.is_sqlite:
                self._begin_sqlite_write(connection)
            elif lock:
                connection.execute(select(func.pg_advisory_xact_lock(compute_lock_key(lock))))
            yield connection

    def yield_write_lock(self, connection: Connection) -> None:
        """Inside a long `write` on SQLite, commit and let other writers run. PostgreSQL does not block them."""
        if not self.is_sqlite or monotonic() - self._write_started_at < MAX_WRITE_LOCK_SECONDS:
            return
        connection.exec_driver_sql("COMMIT")
        self._write_lock.release()
        try:
            sleep(_WRITE_LOCK_GAP_SECONDS)
        finally:
            self._write_lock.acquire()
        self._begin_sqlite_write(connection)

    @contextmanager
    def session_lock(self, name: str, *, blocking: bool = True) -> Iterator[None]:
        """Hold an inter-process lock, which is released if the process dies.

        On SQLite, with `blocking` false, it raises `TimeoutError` if the lock is held.
        """
        if self.is_sqlite:
            from filelock import FileLock

            # A read-only database has no writers to exclude, and its first write raises a StorageError.
            has_writers = self.file and not is_read_only(self.file)
            with FileLock(f"{self.file}.{name}.lock", mode=0o600, blocking=blocking) if has_writers else nullcontext():
                yield
            return
        with self.open_connection() as connection:
            connection.execution_options(isolation_level="AUTOCOMMIT").detach()  # closing it releases the lock
            connection.execute(select(func.pg_advisory_lock(compute_lock_key(name))))
            yield

    def close(self) -> None:
        self.engine.dispose()

    def _begin_sqlite_write(self, connection: Connection) -> None:
        execute_sqlite(connection.connection, "BEGIN IMMEDIATE")
        self._write_started_at = monotonic()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            self._raise_translated_error(error)

    def _raise_translated_error(self, error: DBAPIError | sqlite3.Error) -> NoReturn:
        """Raise `StorageError` if the database is unusable. An error in a statement is raised unchanged."""
        driver_error = getattr(error, "orig", error)
        advice = _POSTGRES_ADVICE.get(getattr(driver_error, "sqlstate", ""), "")
        if not advice and type(error).__name__ not in ("OperationalError", "DatabaseError", "InterfaceError"):
            raise error
        cause = str(driver_error).splitlines()[0]
        advice = advice.format(role=self.engine.url.username or "ROLE")
        advice = advice or next((text for substring, text in _SQLITE_ADVICE.items() if substring in cause), "")
        raise StorageError(f"Cannot use the database {self.location}: {cause}. {advice}".rstrip()) from error


def compute_lock_key(name: str) -> int:
    """PostgreSQL identifies advisory locks by integer."""
    return zlib.crc32(f"askwell:{name}".encode())


def _create_engine(text: str) -> Engine:
    try:
        url = make_url(text)
    except ArgumentError, ValueError:
        raise ConfigurationError("ASKWELL_DATABASE_URL is not a URL such as postgresql://user@host/askwell.") from None
    if url.get_backend_name() == "sqlite":
        return create_sqlite_engine(url, BUSY_TIMEOUT_SECONDS)
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise ConfigurationError("ASKWELL_DATABASE_URL must start with sqlite:// or postgresql://.")
    try:
        url = url.set(drivername="postgresql+psycopg")
        # With the client encoding SQL_ASCII, psycopg would return bytes.
        return create_engine(url, connect_args={"client_encoding": "utf8"}, pool_pre_ping=True, hide_parameters=True)
    except ImportError:
        raise ConfigurationError("PostgreSQL needs a driver: install Askwell with the [postgres] extra.") from None
