"""Copies of a SQLite database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from askwell.engine.database.connection import Database
from askwell.engine.database.sqlite import connect_for_reading
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.errors import ConfigurationError, ConflictError, StorageError


def create_backup(database: Database, target: Path | None = None, label: str = "backup") -> Path:
    """Write a consistent copy to `target` atomically. Concurrent writes are allowed."""
    source = get_sqlite_file(database)
    target = target or build_backup_path(source, label)
    if target.exists():
        raise ConflictError(f"{target} exists already. Specify a new file.")
    with replace_atomically(target) as temporary_path:
        copy_database(source, temporary_path, "DELETE")
    return target


@contextmanager
def replace_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path beside `target`, and rename it to `target` if the block succeeds."""
    temporary_path = target.with_name(f".{target.name}.unfinished")
    try:
        temporary_path.unlink(missing_ok=True)
        with suppress(OSError):  # the block's own write reports the cause
            temporary_path.touch(mode=0o600)  # a host program's umask may be permissive
        yield temporary_path
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


def get_sqlite_file(database: Database) -> Path:
    if not database.file:
        raise ConfigurationError("This works on SQLite only. For PostgreSQL, use pg_dump and pg_restore.")
    return database.file


def get_backup_directory(database_file: Path) -> Path:
    return database_file.parent / "backups"


def build_backup_path(database_file: Path, label: str) -> Path:
    directory = get_backup_directory(database_file)
    directory.mkdir(mode=0o700, exist_ok=True)
    return directory / f"{get_utc_now():%Y-%m-%d-%H%M%S-%f}-{label}.db"


def is_valid_backup(file: Path) -> bool:
    if not file.is_file():
        return False
    try:
        with closing(connect_for_reading(file)) as connection:
            connection.execute("SELECT token FROM changes, entry_versions, phrasings LIMIT 0")
            return bool(connection.execute("PRAGMA quick_check").fetchone() == ("ok",))
    except sqlite3.DatabaseError:
        return False


def copy_database(source: Path, target: Path, journal_mode: str) -> None:
    try:
        with closing(connect_for_reading(source)) as reader, closing(sqlite3.connect(target)) as writer:
            reader.backup(writer)
            writer.execute(f"PRAGMA journal_mode={journal_mode}")
    except sqlite3.Error as error:
        raise StorageError(f"Cannot copy {source} to {target.parent}: {error}.") from error
