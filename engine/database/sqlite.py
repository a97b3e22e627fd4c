"""Connecting to a SQLite file, including one in a read-only directory."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Engine, StaticPool, create_engine, event


def get_database_path(url: URL) -> Path | None:
    if url.get_backend_name() != "sqlite" or not url.database:
        return None
    return Path(url.database.removeprefix("file:") if "uri" in url.query else url.database)


def is_read_only(path: Path) -> bool:
    return path.is_file() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))


def create_sqlite_engine(url: URL, timeout: float) -> Engine:
    path = get_database_path(url)
    if path and is_read_only(path):
        engine = create_engine(url, creator=lambda: connect_for_reading(path), hide_parameters=True)
    else:
        engine = create_engine(url, connect_args={"timeout": timeout}, hide_parameters=True)
    event.listen(engine, "connect", _configure_connection)
    return engine


def create_snapshot_engine(path: Path) -> Engine:
    """Return an engine over a private copy of `path`, which SQLite deletes when the connection closes."""

    def copy_database() -> sqlite3.Connection:
        snapshot = sqlite3.connect("", check_same_thread=False)
        with closing(connect_for_reading(path)) as source:
            source.backup(snapshot)
        return snapshot

    engine = create_engine("sqlite://", creator=copy_database, poolclass=StaticPool, hide_parameters=True)
    event.listen(engine, "connect", _configure_connection)
    return engine


def connect_for_reading(path: Path) -> sqlite3.Connection:
    """A WAL database needs its -shm file. Where that cannot be created, no writer has the database open."""
    uri = f"{path.absolute().as_uri()}?mode=ro"
    if not is_read_only(path):
        return sqlite3.connect(path)
    if not Path(f"{path}-wal").exists():
        return sqlite3.connect(f"{uri}&immutable=1", uri=True, check_same_thread=False)
    if Path(f"{path}-shm").exists():
        return sqlite3.connect(uri, uri=True, check_same_thread=False)
    connection = sqlite3.connect(f"{uri}&vfs=unix-none", uri=True, check_same_thread=False)
    connection.execute("PRAGMA locking_mode=EXCLUSIVE")  # keeps the WAL's index in memory
    return connection


def set_temporary_directory(directory: Path) -> None:
    """Set the directory for sorts and VACUUM. It is process-wide, so only the command line may call this."""
    escaped = str(directory).replace("'", "''")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"PRAGMA temp_store_directory='{escaped}'")


def _configure_connection(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # Database.read and Database.write issue BEGIN themselves
    for pragma in ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")
