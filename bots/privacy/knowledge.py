"""Removing an asker's texts from the entries and from their history."""

import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, or_, select, update

from askwell.bots.storage.tables import TicketRow
from askwell.engine.conversations.queries import FOLLOW_UP_SEPARATOR
from askwell.engine.database.tables.knowledge import AskerTitleRow, ChangeRow, EntryRow, EntryVersionRow, PhrasingRow
from askwell.engine.database.tables.log import ConversationLogRow, LogVectorRow
from askwell.engine.knowledge.changeset import Changeset
from askwell.engine.knowledge.models import MANUAL_SOURCE, Entry, EntryContent, to_json
from askwell.engine.knowledge.repository import iter_entries, load_entries_by_id
from askwell.engine.text.formatting import format_excerpt

AUTHOR = "privacy"
PLACEHOLDER = "[erased]"
_MAX_TITLE_LENGTH = 60


class ErasedPhrasings(NamedTuple):
    phrasing_count: int
    titles: list[str]  # the asker's texts that were public questions or counter-examples
    retitled_entry_ids: list[int]  # entries that had no other question


def erase_phrasings(connection: Connection, asker: str) -> ErasedPhrasings:
    """Call this inside `write_knowledge`. The erasure cannot be undone."""
    deletion = delete(AskerTitleRow).where(AskerTitleRow.asker == asker).returning(AskerTitleRow.text)
    titles = list(connection.scalars(deletion))
    _erase_from_versions(connection, asker, titles)
    for title in titles:
        summary = func.replace(ChangeRow.summary, format_excerpt(title), PLACEHOLDER)
        connection.execute(update(ChangeRow).where(summary != ChangeRow.summary).values(summary=summary))
        follow_up_ids = select(ConversationLogRow.id).filter_by(followed_question=title)
        connection.execute(delete(LogVectorRow).where(LogVectorRow.log_id.in_(follow_up_ids)))  # they encode the title
        for name in ("best_title", "followed_question"):
            connection.execute(update(ConversationLogRow).filter_by(**{name: title}).values({name: PLACEHOLDER}))
        question = func.replace(TicketRow.question, title + FOLLOW_UP_SEPARATOR, PLACEHOLDER + FOLLOW_UP_SEPARATOR)
        connection.execute(update(TicketRow).where(question != TicketRow.question).values(question=question))
    is_quote = (PhrasingRow.asker == asker) | (PhrasingRow.counter & PhrasingRow.text.in_(titles))
    entry_ids = connection.scalars(select(PhrasingRow.entry_id).where(is_quote)).all()
    entries = load_entries_by_id(connection, entry_ids)
    if titles:
        entries |= {entry.id: entry for entry in iter_entries(connection, EntryRow.source == MANUAL_SOURCE)}
    updates = [(entry, after) for entry in entries.values() if (after := _redact_entry(entry, asker, titles)) != entry]
    if updates:
        Changeset.begin(connection, AUTHOR, "Erased an asker's phrasings", undoable=False).overwrite_entries(updates)
    phrasing_count = sum(len(before.asker_phrasings) - len(after.asker_phrasings) for before, after in updates)
    retitled_ids = [after.id for before, after in updates if after.title not in before.questions and after.is_active]
    return ErasedPhrasings(phrasing_count + len(titles), titles, retitled_ids)


def iter_askers(connection: Connection) -> Iterator[str]:
    """Yield the id of every asker quoted in the entries or their history."""
    yield from connection.scalars(select(AskerTitleRow.asker))
    yield from filter(None, connection.scalars(select(PhrasingRow.asker).distinct()))
    for state in connection.scalars(select(EntryVersionRow.state).where(EntryVersionRow.quotes_askers)):
        yield from (phrasing.asker for phrasing in Entry.from_json(state).asker_phrasings)


def _erase_from_versions(connection: Connection, asker: str, titles: Collection[str]) -> None:
    manual_ids = select(EntryRow.id).where(EntryRow.source == MANUAL_SOURCE)
    may_quote = EntryVersionRow.quotes_askers | EntryVersionRow.entry_id.in_(manual_ids)
    has_titles = (
        EntryVersionRow.state.contains(json.dumps(title, ensure_ascii=False), autoescape=True) for title in titles
    )
    query = select(EntryVersionRow.change_id, EntryVersionRow.state).where(or_(may_quote, *has_titles))
    for change_id, state in connection.execute(query).all():
        entry = Entry.from_json(state)
        if (after := _redact_entry(entry, asker, titles)) != entry:
            statement = update(EntryVersionRow).filter_by(entry_id=entry.id, change_id=change_id)
            connection.execute(statement.values(state=to_json(after)))


def _redact_entry(entry: Entry, asker: str, titles: Collection[str]) -> Entry:
    entry = entry._replace(asker_phrasings=tuple(item for item in entry.asker_phrasings if item.asker != asker))
    counter_examples = tuple(text for text in entry.counter_examples if text not in titles)
    if counter_examples != entry.counter_examples:
        entry = entry.with_edit(entry.content._replace(counter_examples=counter_examples), deleted=entry.deleted)
    if entry.source != MANUAL_SOURCE:
        return entry
    imported = entry.imported and _remove_questions(entry.imported, titles)
    return entry._replace(content=_remove_questions(entry.content, titles), imported=imported)


def _remove_questions(content: EntryContent, titles: Collection[str]) -> EntryContent:
    """Every entry needs a title, so if no question remains, the start of the answer is used."""
    questions = tuple(question for question in content.questions if question not in titles)
    return content._replace(questions=questions or (content.answer.partition("\n")[0][:_MAX_TITLE_LENGTH].strip(),))
