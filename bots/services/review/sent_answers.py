"""The sent answers that are worth checking, and marking one right or wrong."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, tuple_, union_all, update

from askwell.bots.services.counter_examples import build_counter_example, compute_question_keys
from askwell.bots.services.review.resolution import AlreadyReviewedError
from askwell.engine.conversations.queries import IS_ANSWERED, IS_UNRESOLVED, LogFilter
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.knowledge import EntryRow, PhrasingRow
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.errors import NotFoundError
from askwell.engine.knowledge.changeset import ChangeResult, Changeset
from askwell.engine.knowledge.models import AskerPhrasing, Entry, format_entry_label, hash_question
from askwell.engine.knowledge.provenance import record_asker_titles
from askwell.engine.knowledge.repository import iter_entries, require_entry
from askwell.engine.knowledge.transactions import write_knowledge
from askwell.engine.options import EngineOptions

SCORE_MARGIN = 0.1
CONFIDENCE_MARGIN = 0.05
MAX_SCANNED_ROWS = 100_000  # the queue covers at most the latest rows of the log
MAX_QUEUED_ROWS = 1000  # for each of the two reasons

_LOG = ConversationLogRow


class SentAnswer(NamedTuple):
    """The unchecked log rows that have the same question, context and entry."""

    log_id: int  # the latest
    question: str
    followed_question: str | None
    entry_id: int
    row_count: int
    downvote_count: int


@dataclass(frozen=True)
class VerdictResult(ChangeResult):
    entry: Entry  # after the change


def load_sent_answers(connection: Connection, options: EngineOptions, since: date | None) -> list[SentAnswer]:
    """Return the most voted down first, then the most frequent, then the lowest scores."""
    last_id = connection.scalar(select(func.max(_LOG.id))) or 0
    in_period = LogFilter(since).condition
    is_close = (_LOG.score < options.threshold + SCORE_MARGIN) | (
        _LOG.keyword_confidence < options.min_confidence + CONFIDENCE_MARGIN
    )
    identity = (_LOG.question, func.coalesce(_LOG.followed_question, ""), _LOG.entry_id)
    checked = select(*identity).where(_LOG.checked_by > 0).correlate(None)
    is_unchecked = _LOG.checked_by.is_(None) & _LOG.entry_id.is_not(None) & (_LOG.id > last_id - MAX_SCANNED_ROWS)
    columns = (_LOG.id, _LOG.question, _LOG.followed_question, _LOG.entry_id, _LOG.vote)
    base = select(*columns, _LOG.score).where(IS_ANSWERED, is_unchecked, in_period)
    branches = (
        base.where(_LOG.vote == -1, _LOG.settled_by.is_(None)),
        base.where(_LOG.vote.is_(None), is_close, tuple_(*identity).not_in(checked)),
    )
    rows = union_all(*(query.order_by(_LOG.id.desc()).limit(MAX_QUEUED_ROWS).subquery().select() for query in branches))
    row = rows.subquery().c
    group = (row.question, row.followed_question, row.entry_id)
    downvotes, score = func.count(row.vote), func.min(row.score)
    query = (
        select(func.max(row.id), *group, func.count(), downvotes)
        .join(EntryRow, (EntryRow.id == row.entry_id) & EntryRow.enabled & ~EntryRow.deleted)
        .group_by(*group)
        .order_by(downvotes.desc(), func.count().desc(), score, func.max(row.id).desc())
    )
    return list(map(SentAnswer._make, connection.execute(query)))


def record_verdict(database: Database, log_id: int, *, is_right: bool, author: str) -> VerdictResult:
    """Apply to every row with the question, context and entry of `log_id`.

    Those that were voted down leave the unanswered questions if the answer is right. Otherwise they still need one.
    """
    with write_knowledge(database) as connection:
        row = connection.execute(select(_LOG.__table__).where(_LOG.id == log_id, IS_ANSWERED)).first()
        if row is None or row.entry_id is None:
            raise NotFoundError(f"There is no sent answer {log_id} in the log. It may have been erased.")
        if row.checked_by is not None:
            raise AlreadyReviewedError
        entry = require_entry(connection, row.entry_id)
        summary = f"Marked {format_entry_label(entry)} as {'right' if is_right else 'wrong'} for a question"
        changeset = Changeset.begin(connection, author, summary)
        is_repeat: ColumnElement[bool] = IS_UNRESOLVED & (_LOG.question == row.question)
        is_repeat &= _LOG.followed_question.is_not_distinct_from(row.followed_question) & (_LOG.entry_id == entry.id)
        repeat_ids = connection.scalars(select(_LOG.id).where(is_repeat)).all()
        is_checked = _LOG.id.in_([log_id, *repeat_ids]) & _LOG.checked_by.is_(None)
        connection.execute(update(_LOG).where(is_checked).values(checked_by=changeset.change_id))
        if is_right:
            changeset.mark_resolved(repeat_ids)
        else:
            asker = f"{row.platform}:{row.user_id}"
            entry = _reject_answer(changeset, entry, row.question, row.followed_question, asker)
    return VerdictResult(changeset.change_id, summary, entry)


def _reject_answer(
    changeset: Changeset, entry: Entry, question: str, followed_question: str | None, asker: str
) -> Entry:
    """In every entry with this answer, replace the question with a counter-example."""
    connection, text = changeset.connection, build_counter_example(question, followed_question)
    keys = compute_question_keys(question, None) if followed_question is None else {hash_question(text)}
    is_public_text = (PhrasingRow.key == hash_question(text)) & (PhrasingRow.text == text) & PhrasingRow.asker.is_(None)
    if connection.scalar(select(PhrasingRow.id).where(is_public_text).limit(1)) is None:
        record_asker_titles(connection, [AskerPhrasing(text, asker)])  # so that erasing the asker removes it
    entries = iter_entries(connection, (EntryRow.answer == entry.answer) & ~EntryRow.deleted)
    changeset.update_entries([(before, _exclude_question(before, keys, text)) for before in entries])
    return require_entry(connection, entry.id)


def _exclude_question(entry: Entry, keys: set[int], counter_example: str) -> Entry:
    """An entry that is wrong for its only question is disabled."""
    questions = tuple(text for text in entry.questions if hash_question(text) not in keys)
    if not questions:
        return entry.with_edit(entry.content._replace(enabled=False))
    counter_examples = tuple(dict.fromkeys((*entry.counter_examples, counter_example)))
    phrasings = tuple(phrasing for phrasing in entry.asker_phrasings if hash_question(phrasing.text) not in keys)
    content = entry.content._replace(questions=questions, counter_examples=counter_examples)
    return entry.with_edit(content)._replace(asker_phrasings=phrasings)
