"""Reading entries."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import batched, groupby
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, case, func, select, true

from askwell.engine.database.tables.knowledge import EntryRow, PhrasingRow
from askwell.engine.errors import NotFoundError
from askwell.engine.knowledge.models import AskerPhrasing, Entry, EntryContent, hash_question
from askwell.engine.knowledge.snapshot import build_revision_filter
from askwell.engine.text.validation import replace_invalid_characters

BATCH_SIZE = 2000
MAX_ID = 2**31 - 1
_MAX_SEARCH_WORDS = 20


def get_entry(connection: Connection, entry_id: int) -> Entry | None:
    """Return None if the entry does not exist or is deleted."""
    if not 0 < entry_id <= MAX_ID:
        return None
    return next(iter_entries(connection, (EntryRow.id == entry_id) & ~EntryRow.deleted), None)


def require_entry(connection: Connection, entry_id: int) -> Entry:
    if (entry := get_entry(connection, entry_id)) is None:
        raise NotFoundError(f"There is no entry #{entry_id}.")
    return entry


def list_entries(connection: Connection, source: str | None = None) -> Iterator[Entry]:
    return iter_entries(connection, ~EntryRow.deleted & (true() if source is None else EntryRow.source == source))


def load_active_entries(connection: Connection, since: int = 0) -> list[Entry]:
    """Return the enabled, undeleted entries that changed after revision `since`."""
    condition = EntryRow.enabled & ~EntryRow.deleted & build_revision_filter(connection, since)
    return list(iter_entries(connection, condition))


class SearchResult(NamedTuple):
    entries: list[Entry]
    total_count: int  # 0 if `offset` is past the last match


def search_entries(
    connection: Connection, text: str, limit: int, *, offset: int = 0, source: str | None = None
) -> SearchResult:
    """Find the entries whose questions or answer contain every word of `text`.

    Exact question matches are first, then titles with every word. Without `text`, the latest changed are first.
    """
    query = select(EntryRow.id, func.count().over()).where(~EntryRow.deleted)
    query = query if source is None else query.where(EntryRow.source == source)
    if words := replace_invalid_characters(text).split()[:_MAX_SEARCH_WORDS]:
        key = hash_question(replace_invalid_characters(text).strip())
        exact_ids = select(PhrasingRow.entry_id).where(PhrasingRow.key == key)
        is_exact_match: ColumnElement[bool] = EntryRow.id.in_(exact_ids)
        if id_match := re.fullmatch(r"#([0-9]{1,9})", text.strip()):
            is_exact_match |= EntryRow.id == int(id_match[1])
        public_questions = select(PhrasingRow.entry_id).where(PhrasingRow.asker.is_(None), ~PhrasingRow.counter)
        word_conditions = [
            EntryRow.id.in_(public_questions.where(PhrasingRow.text.icontains(word, autoescape=True)))
            | EntryRow.answer.icontains(word, autoescape=True)
            for word in words
        ]
        is_title_match = and_(*(EntryRow.title.icontains(word, autoescape=True) for word in words))
        query = query.where(is_exact_match | and_(*word_conditions))
        query = query.order_by(case((is_exact_match, 0), (is_title_match, 1), else_=2), EntryRow.id)
    else:
        query = query.order_by(EntryRow.revision.desc(), EntryRow.id)
    rows = connection.execute(query.limit(limit).offset(offset)).all()
    entries = load_entries_by_id(connection, [entry_id for entry_id, _ in rows])
    return SearchResult([entries[entry_id] for entry_id, _ in rows], rows[0][1] if rows else 0)


def count_entries_by_source(connection: Connection) -> dict[str, int]:
    query = select(EntryRow.source, func.count()).where(~EntryRow.deleted).group_by(EntryRow.source)
    return dict(connection.execute(query.order_by(EntryRow.source)).all())


def has_document_entries(connection: Connection) -> bool:
    condition = ~EntryRow.deleted & (EntryRow.is_section | EntryRow.source_url.is_not(None))
    return connection.scalar(select(EntryRow.id).where(condition).limit(1)) is not None


def get_last_entry_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(EntryRow.id))) or 0


def load_entries_by_id(connection: Connection, ids: Iterable[int]) -> dict[int, Entry]:
    conditions = (EntryRow.id.in_(batch) for batch in iter_batches(ids))
    return {entry.id: entry for condition in conditions for entry in iter_entries(connection, condition)}


def find_entries_by_question(connection: Connection, *questions: str) -> list[Entry]:
    """Return the undeleted entries that have any of `questions`, compared after normalization."""
    keys = set(map(hash_question, questions))
    entry_ids = select(PhrasingRow.entry_id).where(PhrasingRow.key.in_(keys), ~PhrasingRow.counter)
    return list(iter_entries(connection, EntryRow.id.in_(entry_ids) & ~EntryRow.deleted))


def iter_entries(connection: Connection, condition: ColumnElement[bool], after: int = 0) -> Iterator[Entry]:
    """Yield the entries that match `condition` and have an id above `after`, in id order, a page per query."""
    entries = select(*EntryRow.__table__.c["id", "source", "answer", "enabled", "deleted", "imported"])
    entries = entries.add_columns(EntryRow.source_url, EntryRow.is_section)
    entries = entries.where(condition).order_by(EntryRow.id).limit(BATCH_SIZE)
    phrasings = select(PhrasingRow.entry_id, PhrasingRow.text, PhrasingRow.counter, PhrasingRow.asker)
    phrasings = phrasings.order_by(PhrasingRow.entry_id, PhrasingRow.id)
    while page := connection.execute(entries.where(EntryRow.id > after)).all():
        rows = connection.execute(phrasings.where(PhrasingRow.entry_id.in_([row[0] for row in page]))).all()
        # Every entry has at least one phrasing, its title, so the two sequences are aligned.
        for entry_row, (_, phrasing_rows) in zip(page, groupby(rows, itemgetter(0)), strict=True):
            entry_id, source, answer, enabled, deleted, imported_json, source_url, is_section = entry_row
            questions, counter_examples, asker_phrasings = [], [], []
            for _, text, is_counter_example, asker in phrasing_rows:
                if asker:
                    asker_phrasings.append(AskerPhrasing(text, asker))
                elif is_counter_example:
                    counter_examples.append(text)
                else:
                    questions.append(text)
            content = EntryContent(answer, tuple(questions), tuple(counter_examples), enabled, source_url, is_section)
            imported = EntryContent.from_fields(json.loads(imported_json)) if imported_json else None
            yield Entry(entry_id, source, content, tuple(asker_phrasings), deleted, imported)
        if len(page) < BATCH_SIZE:
            return
        after = page[-1][0]


def iter_batches[T](items: Iterable[T]) -> Iterator[tuple[T, ...]]:
    return batched(items, BATCH_SIZE, strict=False)
