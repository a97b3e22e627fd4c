"""The record of past erasures. It is a file beside the database, so that it survives a restore or corruption."""

import hashlib
import os
import re
from datetime import datetime
from pathlib import Path

from sqlalchemy import Connection, func, select

from askwell.bots.privacy.knowledge import AUTHOR
from askwell.bots.privacy.rows import find_user_ids
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.knowledge import ChangeRow
from askwell.engine.database.tables.log import ConversationLogRow

_RECORD = re.compile(r"([0-9a-f]{64}) (\S{26})\n")  # a truncated record does not match


def record_erasure(database_file: Path, qualified_user_id: str) -> None:
    path = _get_ledger_path(database_file)
    path.touch(mode=0o600)  # a hash of a numeric id is easy to invert
    with path.open("a", encoding="ascii") as ledger:
        ledger.write(f"{_hash_user_id(qualified_user_id)} {get_utc_now().isoformat(timespec='microseconds')}\n")
        ledger.flush()
        os.fsync(ledger.fileno())


def find_later_erasures(database_file: Path, backup: Connection) -> list[str]:
    """Return the users in `backup` who were erased from `database_file` after the backup's last write."""
    path = _get_ledger_path(database_file)
    if not path.exists():
        return []
    last_change = select(func.max(ChangeRow.time)).where(ChangeRow.author != AUTHOR)
    last_log_row = select(func.max(ConversationLogRow.time))
    last_write = max(backup.scalar(query) or datetime.min for query in (last_change, last_log_row))
    records = _RECORD.findall(path.read_text(encoding="ascii"))
    hashes = {digest for digest, time in records if datetime.fromisoformat(time) >= last_write}
    return [user_id for user_id in find_user_ids(backup) if _hash_user_id(user_id) in hashes]


def _get_ledger_path(database_file: Path) -> Path:
    return Path(f"{database_file}.erasures")


def _hash_user_id(qualified_user_id: str) -> str:
    return hashlib.sha256(qualified_user_id.encode()).hexdigest()
