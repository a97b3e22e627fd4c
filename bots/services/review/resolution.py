"""Answering, attaching or ignoring a group of unanswered questions, as one change."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, select

from askwell.engine.conversations.queries import FOLLOW_UP_SEPARATOR
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.errors import ConflictError, NotFoundError, ValidationError
from askwell.engine.importer.plan import ImportPlan
from askwell.engine.importer.queries import UnansweredRow, iter_unanswered_rows
from askwell.engine.importer.resolution import Resolution, ResolutionPlanner
from askwell.engine.knowledge.changeset import ChangeResult, Changeset
from askwell.engine.knowledge.editing import validate_answer, validate_phrasing
from askwell.engine.knowledge.models import format_entry_label
from askwell.engine.knowledge.repository import find_entries_by_question, get_entry, get_last_entry_id, iter_batches
from askwell.engine.knowledge.transactions import write_knowledge
from askwell.engine.text.formatting import format_count

_LOG = ConversationLogRow


class AlreadyReviewedError(ConflictError):
    def __init__(self) -> None:
        super().__init__("These questions were already reviewed. Nothing was changed.")


@dataclass(frozen=True)
class ResolutionResult(ChangeResult):
    entry_id: int | None  # None if the questions were ignored
    conflict_count: int  # phrasings that another entry still answers


def resolve_questions(
    database: Database, log_ids: Collection[int], resolution: Resolution, *, author: str
) -> ResolutionResult:
    """Resolve `log_ids`, and every other unresolved row with the same text. A repeat raises `AlreadyReviewedError`."""
    if not log_ids:
        raise ValidationError("Select at least one phrasing.")
    with write_knowledge(database) as connection:
        log_rows = _load_repeats(connection, log_ids)
        selected_ids = set(log_ids)
        selected = [log_row for log_row in log_rows if log_row.log_id in selected_ids]
        if not selected:
            raise AlreadyReviewedError
        resolution = _validate_resolution(connection, resolution, selected)
        plan = ImportPlan(get_last_entry_id(connection))
        planner = ResolutionPlanner(connection, plan, log_rows)
        conflicts = planner.resolve_rows((log_row.log_id for log_row in selected), resolution)
        entry = next(iter(planner.entries.values()), None)
        planner.flush_entries()
        questions = format_count(len(plan.resolved_log_ids), "unanswered question")
        summary = f"Ignored {questions}"
        if entry:
            label = format_entry_label(entry)
            summary = f"Added {label} for {questions}" if plan.created else f"Attached {questions} to {label}"
        changeset = Changeset.begin(connection, author, summary)
        plan.apply_to(changeset)
    return ResolutionResult(changeset.change_id, summary, entry.id if entry else None, len(conflicts))


def _load_repeats(connection: Connection, log_ids: Collection[int]) -> list[UnansweredRow]:
    texts: set[str] = set()
    for batch in iter_batches(log_ids):
        for text, settled_by in connection.execute(select(_LOG.question, _LOG.settled_by).where(_LOG.id.in_(batch))):
            if settled_by is not None:
                raise AlreadyReviewedError
            texts.add(text)
    conditions = (_LOG.question.in_(batch) for batch in iter_batches(texts))
    return [log_row for condition in conditions for log_row in iter_unanswered_rows(connection, condition)]


def _validate_resolution(connection: Connection, resolution: Resolution, selected: list[UnansweredRow]) -> Resolution:
    question, answer, entry_id = resolution
    if entry_id is not None:
        if (entry := get_entry(connection, entry_id)) is None or not entry.enabled:
            raise NotFoundError(f"There is no enabled entry #{entry_id}.")
        # The admin's text is needed only if every phrasing is a follow-up.
        question = next((row.question for row in selected if FOLLOW_UP_SEPARATOR not in row.question), question)
    elif answer:
        answer = validate_answer(answer)
    else:
        return resolution
    if FOLLOW_UP_SEPARATOR.strip() in question:
        raise ValidationError("A follow-up cannot be stored as it was asked. Rewrite it as one complete question.")
    question = validate_phrasing(question)
    if entry_id is None:
        entries = [entry for entry in find_entries_by_question(connection, question) if entry.enabled]
        if entries and all(entry.answer != answer for entry in entries):
            raise ConflictError(f"Entry #{entries[0].id} already has this question. Edit it, or reword the question.")
    return Resolution(question, answer, entry_id)
