"""Reading one log row, and recording feedback on it."""

from typing import NamedTuple, TypedDict

from sqlalchemy import Connection, select, update

from askwell.engine.conversations.queries import FOLLOW_UP_SEPARATOR
from askwell.engine.database.tables.log import ConversationLogRow


class LoggedQuestion(NamedTuple):
    id: int
    platform: str
    chat_id: str
    user_id: str
    question: str
    suggested_entry_ids: list[int]
    vote: int | None
    entry_id: int | None
    pressed_entry_id: int | None
    conversation: str | None
    followed_question: str | None
    settled_by: int | None

    @property
    def question_in_context(self) -> str:
        return FOLLOW_UP_SEPARATOR.join(filter(None, (self.followed_question, self.question)))


class Feedback(TypedDict, total=False):
    vote: int  # 1 or -1
    pressed_entry_id: int
    suggested_entry_ids: list[int]  # alternatives that were offered after a down vote


def get_logged_question(connection: Connection, log_id: int) -> LoggedQuestion | None:
    columns = ConversationLogRow.__table__.c[LoggedQuestion._fields]
    row = connection.execute(select(*columns).where(ConversationLogRow.id == log_id)).first()
    return LoggedQuestion(*row) if row else None


def record_feedback(connection: Connection, log_id: int, feedback: Feedback) -> None:
    """The down vote on an answer stays once an alternative was selected: later up votes are for that alternative."""
    query = update(ConversationLogRow).filter_by(id=log_id).values(**feedback)
    if feedback.get("vote") == 1:
        query = query.where(ConversationLogRow.entry_id.is_(None) | ConversationLogRow.pressed_entry_id.is_(None))
    connection.execute(query)


def mark_resolved(connection: Connection, log_id: int, change_id: int) -> None:
    """Remove the log row from the to-do list, until `change_id` is undone."""
    connection.execute(update(ConversationLogRow).filter_by(id=log_id).values(settled_by=change_id))
