"""Erasing a user's rows from one database."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, delete, select, union, update

from askwell.bots.privacy.knowledge import PLACEHOLDER, erase_phrasings, iter_askers
from askwell.bots.storage.admin_languages import AdminLanguageRow
from askwell.bots.storage.cleanup import erase_chat_user
from askwell.bots.storage.tables import ActiveThreadRow, ConsoleImportRow, JobRow, TicketRow, UploadRow
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.knowledge.transactions import write_knowledge
from askwell.engine.text.formatting import count_common_prefix

_TEXT_FIELDS = ("text", "label")
_MIN_EXCERPT_LENGTH = 20  # replies and buttons truncate a long title, but not below this length


@dataclass(frozen=True)
class ErasedRows:
    log_rows: int = 0
    chat_records: int = 0
    phrasings: int = 0
    retitled_entry_ids: tuple[int, ...] = ()


def erase_rows(database: Database, qualified_user_id: str) -> ErasedRows:
    """`qualified_user_id` is "platform:user"."""
    platform, _, user_id = qualified_user_id.partition(":")
    with write_knowledge(database) as connection:
        log_rows = connection.execute(delete(ConversationLogRow).filter_by(platform=platform, user_id=user_id)).rowcount
        chat_records = erase_chat_user(connection, platform, user_id)
        phrasing_count, titles, retitled_entry_ids = erase_phrasings(connection, qualified_user_id)
        _redact_queued_replies(connection, titles)
        if log_rows or chat_records or phrasing_count:
            chat_records += _delete_pending_files(connection)
    return ErasedRows(log_rows, chat_records, phrasing_count, tuple(retitled_entry_ids))


def find_user_ids(connection: Connection) -> set[str]:
    """Return the qualified id of every user who has data in the database."""
    logged_user = ConversationLogRow.platform + ":" + ConversationLogRow.user_id
    user_columns = (TicketRow.asker, JobRow.person, UploadRow.person, ActiveThreadRow.user_id, AdminLanguageRow.user_id)
    return {*connection.scalars(union(*map(select, (logged_user, *user_columns)))), *iter_askers(connection)}


def compact_database(database: Database) -> bool:
    """SQLite zeroes a deleted row, but copies stay in the WAL and in pages that the row has moved from.

    Return False if a reader prevented the truncation of the WAL.
    """
    with database.open_connection() as connection:  # neither statement can run inside a transaction
        connection.exec_driver_sql("VACUUM")
        blocked = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar_one()
    return not blocked


def _delete_pending_files(connection: Connection) -> int:
    """Delete undelivered exports, unconfirmed uploads and the console's import reports: each may quote any asker."""
    documents = delete(JobRow).where(JobRow.payload.contains('"kind":"document"'))
    deletions = (documents, delete(UploadRow), delete(ConsoleImportRow))
    return sum(connection.execute(deletion).rowcount for deletion in deletions)


def _redact_queued_replies(connection: Connection, titles: Collection[str]) -> None:
    """Remove `titles` from replies to other users, which must still be delivered."""

    def redact_fields(fields: dict[str, Any]) -> dict[str, Any]:
        for title in titles:
            for name in _TEXT_FIELDS:
                if isinstance(fields.get(name), str):
                    fields[name] = _redact_text(_redact_text(fields[name], title), " ".join(title.split()))
        return fields

    replies = select(JobRow.id, JobRow.payload).where(JobRow.payload.contains('"kind":"reply"'))
    for job_id, payload in connection.execute(replies).all() if titles else ():
        fields = json.loads(payload, object_hook=redact_fields)
        redacted = json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
        connection.execute(update(JobRow).where(JobRow.id == job_id).values(payload=redacted))


def _redact_text(text: str, title: str) -> str:
    """Replace each occurrence of `title`, complete or truncated."""
    parts, end = [], 0
    for match in re.finditer(rf"(?<![A-Za-z0-9]){re.escape(title[:_MIN_EXCERPT_LENGTH])}", text):
        if match.start() >= end:
            parts += [text[end : match.start()], PLACEHOLDER]
            end = match.start() + count_common_prefix(text[match.start() :], title)
    return "".join([*parts, text[end:]])
