"""The importer's queries on the conversation log and the stored questions."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from askwell.engine.conversations.queries import IS_UNRESOLVED, QUESTION_IN_CONTEXT
from askwell.engine.database.tables.knowledge import EntryRow, PhrasingRow
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.knowledge.repository import iter_batches


class UnansweredRow(NamedTuple):
    log_id: int
    question: str
    qualified_user_id: str
    missed_keywords: list[str]


class QuestionMatch(NamedTuple):
    entry_id: int
    source: str
    answer: str
    question: str


def iter_unanswered_rows(connection: Connection, *conditions: ColumnElement[bool]) -> Iterator[UnansweredRow]:
    """Yield the unresolved log rows in id order."""
    log = ConversationLogRow
    query = select(log.id, QUESTION_IN_CONTEXT, log.platform + ":" + log.user_id, log.missed_keywords)
    return map(UnansweredRow._make, connection.execute(query.where(IS_UNRESOLVED, *conditions).order_by(log.id)))


def load_confirmed_questions(connection: Connection) -> dict[str, int]:
    """Map each logged question to the id of the entry that a user last upvoted or selected as a suggestion."""
    log = ConversationLogRow
    is_confirmed = ((log.vote == 1) | log.pressed_entry_id.is_not(None)) & log.vote.is_distinct_from(-1)
    query = select(log.question, func.coalesce(log.pressed_entry_id, log.entry_id)).where(is_confirmed)
    query = query.where(log.followed_question.is_(None))
    return {question: entry_id for question, entry_id in connection.execute(query.order_by(log.id)) if entry_id}


def find_question_matches(connection: Connection, keys: Iterable[int]) -> Iterator[tuple[int, QuestionMatch]]:
    """Yield each question key in `keys` with each active entry that has it."""
    query = select(PhrasingRow.key, EntryRow.id, EntryRow.source, EntryRow.answer, PhrasingRow.text).join(EntryRow)
    query = query.where(~PhrasingRow.counter, EntryRow.enabled, ~EntryRow.deleted)
    for batch in iter_batches(list(keys)):
        for row in connection.execute(query.where(PhrasingRow.key.in_(batch))).all():
            yield row.key, QuestionMatch(row.id, row.source, row.answer, row.text)
