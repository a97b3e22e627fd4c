"""Writing to the conversation log."""

from datetime import datetime

from sqlalchemy import Connection, insert

from askwell.engine.database.statement import PreparedStatement
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.results import AnswerResult
from askwell.engine.text.validation import MAX_QUESTION_LENGTH, replace_invalid_characters

_INSERT = PreparedStatement(insert(ConversationLogRow).returning(ConversationLogRow.id))


def insert_log_row(
    connection: Connection,
    result: AnswerResult,
    *,
    platform: str,
    chat_id: str,
    user_id: str,
    reply: str,
    latency_ms: float,
    outcome: str | None = None,
    conversation: str | None = None,
    time: datetime | None = None,
) -> int:
    """Return the new row's id. `outcome` overrides that of `result`, for a reply that bypassed the engine."""
    best = result.best_candidate
    row = {
        "time": time or get_utc_now(),
        "platform": platform,
        "chat_id": chat_id,
        "user_id": user_id,
        "question": replace_invalid_characters(result.question[:MAX_QUESTION_LENGTH]),
        "reply": replace_invalid_characters(reply),
        "outcome": outcome or result.outcome,
        "entry_id": result.entry_id,
        "best_entry_id": best and best.entry_id,
        "best_title": best and best.title,
        "score": result.score,
        "mean_prob": result.mean_prob,
        "keyword_confidence": result.keyword_confidence,
        "soft_confidence": result.confidence.soft,
        "exact_confidence": result.confidence.exact,
        "missed_keywords": list(result.confidence.missed_keywords),
        "suggested_entry_ids": [candidate.entry_id for candidate in result.suggestions],
        "latency_ms": latency_ms,
        "conversation": conversation,
        "followed_question": result.followed_question,
    }
    log_id = int(_INSERT.execute(connection, row)[0][0])
    # The vector of a follow-up is that of the completed question, whose text is not logged.
    is_standalone_fallback = row["outcome"] == "fallback" and result.followed_question is None
    if is_standalone_fallback and result.embedding and result.embedding.vector.size:
        from askwell.engine.conversations.vectors import insert_vector  # imports NumPy

        insert_vector(connection, log_id, result.embedding)
    return log_id
