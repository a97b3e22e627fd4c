"""Replacing a SQLite database with a backup."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import quote

from sqlalchemy import delete, text

from askwell.bots.privacy.ledger import find_later_erasures
from askwell.bots.privacy.rows import compact_database, erase_rows
from askwell.bots.storage.tables import ConsoleTokenRow
from askwell.engine.database import backup
from askwell.engine.database.connection import Database
from askwell.engine.database.upgrade import inspect_schema, upgrade_schema
from askwell.engine.errors import ConflictError, InputFileError, StorageError
from askwell.engine.knowledge.snapshot import is_database_empty

# Buttons in chats and to-do sheets contain these tables' ids, so the ids must never be reused.
_TABLES_WITH_PUBLISHED_IDS = ("log", "tickets", "ticket_replies", "uploads")


class RestoreResult(NamedTuple):
    replaced_path: Path | None  # where the replaced database is kept, if there was one
    erased_user_count: int


def restore_backup(database: Database, backup_path: Path) -> RestoreResult:
    """Users who were erased after the backup was made are erased again. The backup file is not changed."""
    target = backup.get_sqlite_file(database)
    if target.exists():
        _require_no_host_tables(database)
    with open_staged_copy(backup_path) as copy:
        with copy.read() as connection:
            if is_database_empty(connection):
                raise InputFileError(f"{backup_path} holds no knowledge and no log. Nothing was changed.")
            erased_user_ids = find_later_erasures(target, connection)
        for qualified_user_id in erased_user_ids:
            erase_rows(copy, qualified_user_id)
        with copy.write() as connection:  # a link may have been used, or a session ended, since the backup
            connection.execute(delete(ConsoleTokenRow))
        if erased_user_ids:
            compact_database(copy)
        replaced_path = None
        if backup.is_valid_backup(target):
            _advance_id_sequences(copy, database)
            replaced_path = backup.create_backup(database, label="before-restore")
        elif target.exists():  # SQLite can neither copy nor overwrite a corrupt file
            database.close()
            replaced_path = backup.build_backup_path(target, "damaged")
            for suffix in ("", "-wal", "-shm"):
                if (path := Path(f"{target}{suffix}")).exists():
                    path.rename(f"{replaced_path}{suffix}")
        backup.copy_database(backup.get_sqlite_file(copy), target, "WAL")
    return RestoreResult(replaced_path, len(erased_user_ids))


@contextmanager
def open_staged_copy(backup_path: Path) -> Iterator[Database]:
    """Yield a temporary copy of the backup, migrated to the current format."""
    if not backup.is_valid_backup(backup_path):
        raise InputFileError(f"{backup_path} is missing, damaged or not a backup of Askwell. Nothing was changed.")
    with TemporaryDirectory() as directory:
        path = Path(directory, "staged.db")
        backup.copy_database(backup_path, path, "WAL")
        with closing(Database.connect(f"sqlite:///{quote(str(path))}")) as copy:
            yield upgrade_schema(copy, keep_backup=False)


def _require_no_host_tables(database: Database) -> None:
    try:
        with database.read() as connection:
            host_tables = inspect_schema(connection).host_tables
    except StorageError as error:
        if "is locked" in str(error):
            raise
        return  # the file is corrupt, and will be moved to the backup directory
    if host_tables:
        raise ConflictError(
            f"A restore would overwrite another application's tables in {database.location}: "
            f"{', '.join(sorted(host_tables))}. Nothing was changed. Set ASKWELL_DATABASE_URL to a separate file."
        )


def _advance_id_sequences(copy: Database, replaced: Database) -> None:
    with replaced.read() as connection:
        sequences = connection.execute(text("SELECT name, seq FROM sqlite_sequence")).all()
    with copy.write() as connection:
        for name, last_id in sequences:
            if name in _TABLES_WITH_PUBLISHED_IDS:
                sequence = {"name": name, "seq": last_id}
                update = text("UPDATE sqlite_sequence SET seq = max(seq, :seq) WHERE name = :name")
                if not connection.execute(update, sequence).rowcount:
                    connection.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :seq)"), sequence)
