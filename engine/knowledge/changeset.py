"""Every write to the knowledge is a numbered change that records the state it replaced."""

import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.knowledge import ChangeRow, EntryRow, EntryVersionRow, PhrasingRow, TermRow
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.errors import ConflictError
from askwell.engine.knowledge.models import Entry, hash_question, to_json
from askwell.engine.knowledge.repository import iter_batches
from askwell.engine.knowledge.snapshot import load_synonyms

type EntryUpdate = tuple[Entry, Entry]  # before and after a change


@dataclass(frozen=True)
class ChangeResult:
    change_id: int
    summary: str  # the line stored in the history


def create_change_token() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Changeset:
    """A change in progress. `connection` is in a transaction, inside `lock_knowledge`."""

    connection: Connection
    change_id: int
    checkpoint: Callable[[], None] = lambda: None  # called between batches, where a commit is safe

    @classmethod
    def begin(
        cls, connection: Connection, author: str, summary: str, idempotency_key: str | None = None, **columns: object
    ) -> Self:
        """Insert the change's row. `columns` override its defaults."""
        if idempotency_key is not None:
            if change_id := connection.scalar(select(ChangeRow.id).filter_by(idempotency_key=idempotency_key)):
                raise ConflictError(f"Change {change_id} already has the idempotency_key {idempotency_key!r}.")
            columns["idempotency_key"] = idempotency_key
        row = {"token": create_change_token(), "time": get_utc_now(), "author": author, "summary": summary} | columns
        return cls(connection, connection.execute(insert(ChangeRow).returning(ChangeRow.id), row).scalar_one())

    def create_entries(self, entries: Sequence[Entry]) -> None:
        """Call at most once per change. The ids of `entries` must exceed all stored ids."""
        if not entries:
            return
        entry_ids = [entry.id for entry in entries]
        self.update_change_row(first_new_entry=min(entry_ids), last_new_entry=max(entry_ids))
        for batch in iter_batches(entries):
            self.checkpoint()
            self.connection.execute(insert(EntryRow), [self._build_row(entry) | {"id": entry.id} for entry in batch])
            self._insert_phrasings(batch)

    def update_entries(self, updates: Iterable[EntryUpdate]) -> None:
        for batch in iter_batches((before, after) for before, after in updates if before != after):
            self.checkpoint()
            rows = [
                {"entry_id": entry.id, "state": to_json(entry), "quotes_askers": bool(entry.asker_phrasings)}
                for entry, _ in batch
            ]
            self.connection.execute(insert(EntryVersionRow).values(change_id=self.change_id), rows)
            self.overwrite_entries(batch)

    def overwrite_entries(self, batch: Sequence[EntryUpdate]) -> None:
        """Write one batch of entries without saving their previous versions."""
        rows = [self._build_row(after) | {"entry": after.id} for _, after in batch]
        self.connection.execute(update(EntryRow).where(EntryRow.id == bindparam("entry")), rows)
        if changed := [after for before, after in batch if _list_phrasings(before) != _list_phrasings(after)]:
            entry_ids = [entry.id for entry in changed]
            self.connection.execute(delete(PhrasingRow).where(PhrasingRow.entry_id.in_(entry_ids)))
            self._insert_phrasings(changed)

    def set_synonyms(self, synonyms: Mapping[str, str | None], remove: Iterable[str] = ()) -> None:
        """Call at most once per change. `synonyms` maps a word to its canonical word, or to None."""
        if not (changed_words := [*synonyms, *remove]):
            return
        stored = load_synonyms(self.connection)
        replaced = {word: stored[word] for word in changed_words if word in stored}
        absent = [word for word in synonyms if word not in stored]
        self.update_change_row(earlier_terms={"replaced": replaced, "absent": absent})
        for words in iter_batches(replaced):
            self.connection.execute(delete(TermRow).where(TermRow.word.in_(words)))
        for words in iter_batches(synonyms):
            self.connection.execute(insert(TermRow), [{"word": word, "means": synonyms[word]} for word in words])

    def mark_resolved(self, log_ids: Iterable[int]) -> None:
        """Remove these log rows from the to-do list, until the change is undone."""
        statement = update(ConversationLogRow).values(settled_by=self.change_id)
        for batch in iter_batches(log_ids):
            self.connection.execute(statement.where(ConversationLogRow.id.in_(batch)))

    def update_change_row(self, **columns: object) -> None:
        self.connection.execute(update(ChangeRow).where(ChangeRow.id == self.change_id).values(columns))

    def _insert_phrasings(self, entries: Sequence[Entry]) -> None:
        rows = [
            {"entry_id": entry.id, "text": text, "key": hash_question(text), "counter": counter, "asker": asker}
            for entry in entries
            for text, counter, asker in _list_phrasings(entry)
        ]
        self.connection.execute(insert(PhrasingRow), rows)

    def _build_row(self, entry: Entry) -> dict[str, object]:
        return {
            "source": entry.source,
            "title": entry.title,
            "answer": entry.answer,
            "enabled": entry.enabled,
            "deleted": entry.deleted,
            "revision": self.change_id,
            "imported": entry.imported and to_json(entry.imported),
            "source_url": entry.source_url,
            "is_section": entry.is_section,
        }


def _list_phrasings(entry: Entry) -> list[tuple[str, bool, str | None]]:
    """Return the `text`, `counter` and `asker` columns of the entry's phrasings, in storage order."""
    return [
        *((text, False, None) for text in entry.questions),
        *((text, True, None) for text in entry.counter_examples),
        *((text, False, asker) for text, asker in entry.asker_phrasings),
    ]
