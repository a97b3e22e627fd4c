"""Deleting old conversations."""

from datetime import datetime, timedelta

from sqlalchemy import delete, select

from askwell.bots.storage.cleanup import delete_chat_rows_before
from askwell.engine.conversations.counts import delete_counts_before
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.log import ConversationLogRow

PRUNE_BATCH_SIZE = 5000  # other writers can run between batches


def prune_conversations(database: Database, days: int) -> int:
    """Delete conversations older than `days`, and return the number of deleted log rows."""
    cutoff = get_utc_now() - timedelta(days=min(days, (get_utc_now() - datetime.min).days))
    with database.write() as connection:
        delete_chat_rows_before(connection, cutoff)
    batch = select(ConversationLogRow.id).where(ConversationLogRow.time < cutoff).limit(PRUNE_BATCH_SIZE)
    total_count = 0
    while True:
        with database.write() as connection:
            row_count = connection.execute(delete(ConversationLogRow).where(ConversationLogRow.id.in_(batch))).rowcount
        total_count += row_count
        if row_count < PRUNE_BATCH_SIZE:
            with database.write() as connection:
                delete_counts_before(connection, cutoff.date())
            return total_count
