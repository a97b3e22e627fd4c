"""A conversation's context, which is its recent log rows. It is therefore shared by replicas and erased with them."""

from datetime import timedelta
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, func, select

from askwell.engine.conversations.queries import IS_QUESTION
from askwell.engine.database.connection import Database
from askwell.engine.database.statement import PreparedStatement
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.knowledge import EntryRow
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.results import MIN_TOPIC_SCORE, Turn

CONTEXT_TTL = timedelta(minutes=30)
MAX_TURNS = 4

_ROW = ConversationLogRow
_SENT_ENTRY_ID = func.coalesce(_ROW.pressed_entry_id, _ROW.entry_id)
_TOPIC = case((_ROW.score >= MIN_TOPIC_SCORE, _ROW.best_title))
_SELECT_TURNS = (
    select(_ROW.question, _SENT_ENTRY_ID, _ROW.followed_question, _ROW.id, _ROW.suggested_entry_ids, _TOPIC)
    .where(_ROW.conversation == bindparam("conversation"), IS_QUESTION)
    .order_by(_ROW.id.desc())
    .limit(MAX_TURNS)
)
_SELECT_CONTEXT = PreparedStatement(
    _SELECT_TURNS.add_columns(_ROW.time, EntryRow.title).outerjoin_from(
        _ROW, EntryRow, EntryRow.id == _ROW.pressed_entry_id
    )
)


class ConversationContext(NamedTuple):
    """Both fields are ordered oldest first."""

    history: tuple[Turn, ...] = ()  # for follow-ups: a selected suggestion's title replaces the question
    last_message: tuple[Turn, ...] = ()  # the questions of the latest message, as they were asked


def load_context(database: Database, conversation: str) -> ConversationContext:
    """Load the questions asked within `CONTEXT_TTL`. The log rows of one message have the same time."""
    min_time = get_utc_now() - CONTEXT_TTL
    all_rows = database.fetch_rows(_SELECT_CONTEXT, {"conversation": conversation})
    rows = [(time, title, Turn(*fields)) for *fields, time, title in all_rows if time >= min_time]
    history, last_message = [], []
    for time, title, turn in sorted(rows, key=lambda row: (row[0], row[1] is not None, row[2].log_id)):
        history.append(turn._replace(question=title, followed_question=None, topic=title) if title else turn)
        if time == rows[0][0]:
            last_message.append(turn)
    return ConversationContext(tuple(history), tuple(last_message))


def load_turns_until(connection: Connection, log_id: int) -> list[Turn]:
    """The question with `log_id` and those within `CONTEXT_TTL` before it, oldest first."""
    conversation, time = connection.execute(select(_ROW.conversation, _ROW.time).filter_by(id=log_id)).one()
    query = _SELECT_TURNS.where(_ROW.id <= log_id, _ROW.time >= time - CONTEXT_TTL)
    return [Turn(*row) for row in reversed(connection.execute(query, {"conversation": conversation}).all())]
