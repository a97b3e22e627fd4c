"""Deleting users' data from the chat tables. Deleting a ticket cascades to its posts and replies."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, Delete, delete

from askwell.bots.storage.admin_languages import AdminLanguageRow
from askwell.bots.storage.tables import (
    ActiveThreadRow,
    ConsoleImportRow,
    ConsoleTokenRow,
    JobRow,
    SeenDeliveryRow,
    TicketRow,
    UploadRow,
)
from askwell.engine.database.tables.base import get_utc_now

# Longer than any platform redelivers, and shorter than the week after which Telegram may reuse an update's id.
TRANSIENT_ROW_TTL = timedelta(days=3)


def erase_chat_user(connection: Connection, platform: str, user_id: str) -> int:
    qualified_user_id = f"{platform}:{user_id}"
    return _execute_deletions(
        connection,
        delete(TicketRow).where(TicketRow.asker == qualified_user_id),
        delete(JobRow).where(JobRow.person == qualified_user_id),
        delete(ActiveThreadRow).where(ActiveThreadRow.user_id == qualified_user_id),
        delete(UploadRow).where(UploadRow.person == qualified_user_id),
        delete(ConsoleTokenRow).where(ConsoleTokenRow.user_id == qualified_user_id),
        delete(ConsoleImportRow).where(ConsoleImportRow.user_id == qualified_user_id),
        delete(AdminLanguageRow).where(AdminLanguageRow.user_id == qualified_user_id),
    )


def delete_chat_rows_before(connection: Connection, before: datetime) -> int:
    """Waiting jobs are kept regardless of age, since they are unanswered messages."""
    return _execute_deletions(
        connection,
        delete(TicketRow).where(TicketRow.time < before),
        delete(JobRow).where(JobRow.time < before, JobRow.failure.is_not(None)),
        delete(UploadRow).where(UploadRow.time < before),
        delete(ConsoleImportRow).where(ConsoleImportRow.time < before),
    )


def delete_expired_rows(connection: Connection) -> int:
    """Delete rows older than `TRANSIENT_ROW_TTL`, regardless of the retention setting."""
    before = get_utc_now() - TRANSIENT_ROW_TTL
    return _execute_deletions(
        connection,
        delete(ActiveThreadRow).where(ActiveThreadRow.time < before),
        delete(SeenDeliveryRow).where(SeenDeliveryRow.time < before),
        delete(UploadRow).where(UploadRow.time < before),
        delete(ConsoleImportRow).where(ConsoleImportRow.time < before),
    )


def _execute_deletions(connection: Connection, *deletions: Delete) -> int:
    return sum(connection.execute(deletion).rowcount for deletion in deletions)
