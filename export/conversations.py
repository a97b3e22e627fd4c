"""Export of the conversation log."""

from typing import Any

from sqlalchemy import Connection, SQLColumnExpression, case, true

from askwell.engine.conversations.queries import IS_UNANSWERED, UNFILTERED, LogFilter, stream_rows
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.export.writers import Cell, OutputTable

_COLUMNS: dict[str, SQLColumnExpression[Any]] = {
    "id": ConversationLogRow.id,
    "time_utc": ConversationLogRow.time,
    "platform": ConversationLogRow.platform,
    "question": ConversationLogRow.question,
    "reply": ConversationLogRow.reply,
    "outcome": ConversationLogRow.outcome,
    "vote": case((ConversationLogRow.vote == 1, "up"), (ConversationLogRow.vote == -1, "down")),
    "score": ConversationLogRow.score,
    "keyword_confidence": ConversationLogRow.keyword_confidence,
    "soft_confidence": ConversationLogRow.soft_confidence,
    "exact_confidence": ConversationLogRow.exact_confidence,
    "mean_prob": ConversationLogRow.mean_prob,
    "missed_keywords": ConversationLogRow.missed_keywords,
    "best_title": ConversationLogRow.best_title,
    "best_entry_id": ConversationLogRow.best_entry_id,
    "sent_entry_id": ConversationLogRow.entry_id,
    "suggested_entry_ids": ConversationLogRow.suggested_entry_ids,
    "pressed_entry_id": ConversationLogRow.pressed_entry_id,
    "settled": ConversationLogRow.settled_by.is_not(None),
    "chat_id": ConversationLogRow.chat_id,
    "user_id": ConversationLogRow.user_id,
    "latency_ms": ConversationLogRow.latency_ms,
    "followed_question": ConversationLogRow.followed_question,
}
_TIME_INDEX = list(_COLUMNS).index("time_utc")


def build_log_table(
    connection: Connection, log_filter: LogFilter = UNFILTERED, *, include_answered: bool = False
) -> OutputTable:
    """Return the fallbacks and downvoted answers or, with `include_answered`, every row."""
    condition = log_filter.condition & (true() if include_answered else IS_UNANSWERED)
    rows = stream_rows(connection, list(_COLUMNS.values()), condition)
    return OutputTable("Log", list(_COLUMNS), (_drop_microseconds(list(row)) for row in rows))


def _drop_microseconds(row: list[Any]) -> list[Cell]:
    """Excel displays a CSV timestamp with fractional seconds as minutes and seconds only."""
    row[_TIME_INDEX] = row[_TIME_INDEX].replace(microsecond=0)
    return row
