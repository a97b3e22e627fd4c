"""Erasing a user from the database and from the backups that are kept beside it."""

import mmap
from dataclasses import dataclass, field
from pathlib import Path

from askwell.bots.privacy.ledger import record_erasure
from askwell.bots.privacy.restore import open_staged_copy
from askwell.bots.privacy.rows import ErasedRows, compact_database, erase_rows, find_user_ids
from askwell.engine.database.backup import get_backup_directory, replace_atomically
from askwell.engine.database.connection import Database
from askwell.engine.errors import AskwellError


@dataclass(frozen=True)
class ErasureResult:
    rows: ErasedRows
    copies_remain: bool = False  # a reader prevented the truncation of the WAL; erasing again retries it
    rewritten_backups: list[Path] = field(default_factory=list)
    unreadable_backups: list[Path] = field(default_factory=list)  # these contain the user's id


def erase_user(database: Database, platform: str, user_id: str) -> ErasureResult:
    """If phrasings were erased, the caller must rebuild the derived files."""
    qualified_user_id = f"{platform}:{user_id}"
    if database.file is None:
        return ErasureResult(erase_rows(database, qualified_user_id))
    record_erasure(database.file, qualified_user_id)
    result = ErasureResult(erase_rows(database, qualified_user_id), copies_remain=not compact_database(database))
    for path in sorted(get_backup_directory(database.file).glob("*")):
        if not _contains_text(path, user_id):
            continue
        if path.match(".*.unfinished*"):  # left by a backup or an erasure that was killed
            path.unlink(missing_ok=True)
            continue
        try:
            if _erase_from_backup(path, qualified_user_id):
                result.rewritten_backups.append(path)
        except AskwellError:
            result.unreadable_backups.append(path)
    return result


def _erase_from_backup(path: Path, qualified_user_id: str) -> bool:
    """The backup is replaced in one rename, by a copy in the current format."""
    with open_staged_copy(path) as copy:
        with copy.read() as connection:
            if qualified_user_id not in find_user_ids(connection):
                return False
        erase_rows(copy, qualified_user_id)
        with replace_atomically(path) as temporary_path, copy.open_connection() as connection:
            connection.exec_driver_sql("VACUUM INTO ?", (str(temporary_path),))
    return True


def _contains_text(path: Path, text: str) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text.encode()) >= 0
