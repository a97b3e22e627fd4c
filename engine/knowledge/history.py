"""Listing and undoing changes."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, select, true, update

from askwell.engine.database.connection import Database
from askwell.engine.database.tables.knowledge import UNFINISHED_TOKEN, ChangeRow, EntryRow, EntryVersionRow
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.errors import ConflictError, NotFoundError
from askwell.engine.knowledge.changeset import ChangeResult, Changeset
from askwell.engine.knowledge.models import Entry, merge_contents, merge_items, merge_values
from askwell.engine.knowledge.repository import MAX_ID, iter_batches, iter_entries
from askwell.engine.knowledge.transactions import lock_knowledge, write_batched_change


@dataclass(frozen=True)
class ChangeRecord:
    id: int
    time: datetime
    author: str
    summary: str
    undone: bool


@dataclass(frozen=True)
class UndoResult(ChangeResult):
    kept_entry_ids: tuple[int, ...]  # entries whose later changes were kept


def list_recent_changes(connection: Connection, limit: int) -> list[ChangeRecord]:
    return _load_finished_changes(connection, true(), limit)


def find_change_by_key(connection: Connection, key: str) -> ChangeRecord | None:
    """Return the finished change whose idempotency key is `key`, even if it was undone since."""
    return next(iter(_load_finished_changes(connection, ChangeRow.idempotency_key == key, 1)), None)


def undo_change(
    database: Database, *, author: str, change_id: int | None = None, idempotency_key: str | None = None
) -> UndoResult:
    """Revert `change_id`, by default the latest undoable change. Later changes to the same entries are kept."""
    with lock_knowledge(database):
        with database.read() as connection:
            change_id = _find_last_undoable_change(connection) if change_id is None else change_id
            summary = f"Undid change {change_id}: {_get_undoable_summary(connection, change_id)}"
        with write_batched_change(database, author, summary, idempotency_key=idempotency_key) as changeset:
            connection = changeset.connection
            kept_entry_ids = _revert_entries(changeset, change_id)
            if previous := connection.scalar(select(ChangeRow.earlier_terms).filter_by(id=change_id)):
                changeset.set_synonyms(previous["replaced"], remove=previous["absent"])
            for column in (ConversationLogRow.settled_by, ConversationLogRow.checked_by):
                connection.execute(update(ConversationLogRow).where(column == change_id).values({column: None}))
            connection.execute(update(ChangeRow).filter_by(undone_by=change_id).values(undone_by=None))
            connection.execute(update(ChangeRow).filter_by(id=change_id).values(undone_by=changeset.change_id))
    return UndoResult(changeset.change_id, summary, tuple(kept_entry_ids))


def _load_finished_changes(connection: Connection, condition: ColumnElement[bool], limit: int) -> list[ChangeRecord]:
    query = select(ChangeRow.id, ChangeRow.time, ChangeRow.author, ChangeRow.summary, ChangeRow.undone_by.is_not(None))
    query = query.where(condition, ChangeRow.token != UNFINISHED_TOKEN).order_by(ChangeRow.id.desc()).limit(limit)
    return [ChangeRecord(*row) for row in connection.execute(query)]


def _find_last_undoable_change(connection: Connection) -> int:
    """Undos are skipped, so that undoing twice reverts two changes."""
    undo_ids = select(ChangeRow.undone_by).where(ChangeRow.undone_by.is_not(None)).correlate(None)
    condition = ChangeRow.undoable & ChangeRow.undone_by.is_(None) & ChangeRow.id.not_in(undo_ids)
    change_id = connection.scalar(select(ChangeRow.id).where(condition).order_by(ChangeRow.id.desc()).limit(1))
    if change_id is None:
        raise NotFoundError("There is nothing to undo.")
    return change_id


def _get_undoable_summary(connection: Connection, change_id: int) -> str:
    query = select(ChangeRow.summary, ChangeRow.undoable, ChangeRow.undone_by).where(ChangeRow.id == change_id)
    row = connection.execute(query).first() if 0 < change_id <= MAX_ID else None
    if row is None:
        raise NotFoundError(f"There is no change {change_id}.")
    summary, undoable, undone_by = row
    if undone_by:
        raise ConflictError(f"Change {change_id} was already undone, by change {undone_by}.")
    if not undoable:
        raise ConflictError(f"Change {change_id} is an erasure or a rollback, and cannot be undone.")
    return summary


def _revert_entries(changeset: Changeset, change_id: int) -> list[int]:
    """Return the ids of the entries whose content was changed again after `change_id`."""
    connection, kept_entry_ids = changeset.connection, []
    versions = select(EntryVersionRow.entry_id, EntryVersionRow.change_id, EntryVersionRow.state)
    versions = versions.where(EntryVersionRow.change_id >= change_id).order_by(EntryVersionRow.change_id)
    for batch in iter_batches(_iter_changed_entries(connection, change_id)):
        before: dict[int, Entry] = {}
        after: dict[int, Entry] = {}  # the state after this change is the version that the next change saved
        in_batch = EntryVersionRow.entry_id.in_([entry.id for entry in batch])
        for entry_id, version, state in connection.execute(versions.where(in_batch)):
            (before if version == change_id else after).setdefault(entry_id, Entry.from_json(state))
        changeset.update_entries(
            (entry, _revert_entry(before.get(entry.id), after.get(entry.id, entry), entry)) for entry in batch
        )
        kept_entry_ids += [entry.id for entry in batch if after.get(entry.id, entry).content != entry.content]
    return kept_entry_ids


def _iter_changed_entries(connection: Connection, change_id: int) -> Iterator[Entry]:
    updated_ids = connection.scalars(select(EntryVersionRow.entry_id).filter_by(change_id=change_id)).all()
    for batch in iter_batches(updated_ids):
        yield from iter_entries(connection, EntryRow.id.in_(batch))
    created_range = select(ChangeRow.first_new_entry, ChangeRow.last_new_entry).where(ChangeRow.id == change_id)
    first_id, last_id = connection.execute(created_range).one()
    if first_id and last_id:
        yield from iter_entries(connection, EntryRow.id <= last_id, after=first_id - 1)


def _revert_entry(before: Entry | None, after: Entry, current: Entry) -> Entry:
    """Remove the difference between `before` and `after` from `current`. `before` is None for a created entry."""
    if before is None:
        return current._replace(deleted=True) if current.content == after.content else current
    # A later manual edit must stay one, with the content imported before this change as its merge base.
    imported = before.imported if current.imported == after.imported else current.imported and before.imported_content
    return current._replace(
        content=merge_contents(after.content, current.content, before.content),
        asker_phrasings=merge_items(after.asker_phrasings, current.asker_phrasings, before.asker_phrasings),
        deleted=merge_values(after.deleted, current.deleted, before.deleted),
        imported=imported,
    )
