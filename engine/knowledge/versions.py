"""Browsing the history: pages of changes, and each entry's state before and after a change."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select, true

from askwell.engine.database.tables.knowledge import UNFINISHED_TOKEN, ChangeRow, EntryRow, EntryVersionRow
from askwell.engine.errors import NotFoundError
from askwell.engine.knowledge.models import Entry
from askwell.engine.knowledge.repository import load_entries_by_id


class Change(NamedTuple):
    id: int
    time: datetime
    author: str
    summary: str
    undoable: bool
    undone_by: int | None
    first_new_entry: int | None
    last_new_entry: int | None


class EntryChange(NamedTuple):
    change: Change
    before: Entry | None  # None if the change created the entry
    after: Entry


def list_changes(connection: Connection, limit: int, offset: int = 0) -> list[Change]:
    """Latest first."""
    return _load_changes(connection, true(), limit, offset)


def require_change(connection: Connection, change_id: int) -> Change:
    if not (changes := _load_changes(connection, ChangeRow.id == change_id, 1)):
        raise NotFoundError(f"There is no change {change_id}.")
    return changes[0]


def list_entry_changes(connection: Connection, entry: Entry, limit: int, offset: int = 0) -> list[EntryChange]:
    """The changes to `entry`, latest first."""
    is_update = ChangeRow.id.in_(select(EntryVersionRow.change_id).filter_by(entry_id=entry.id))
    is_creation = (ChangeRow.first_new_entry <= entry.id) & (ChangeRow.last_new_entry >= entry.id)
    changes = _load_changes(connection, is_update | is_creation, limit, offset)
    return [_load_entry_change(connection, change, entry) for change in changes]


def list_changed_entries(connection: Connection, change: Change, limit: int, offset: int = 0) -> list[EntryChange]:
    """The entries that `change` updated or created, in id order."""
    is_updated = EntryRow.id.in_(select(EntryVersionRow.entry_id).filter_by(change_id=change.id))
    is_created = EntryRow.id.between(change.first_new_entry or 0, change.last_new_entry or 0)
    query = select(EntryRow.id).where(is_updated | is_created).order_by(EntryRow.id).limit(limit).offset(offset)
    entries = load_entries_by_id(connection, connection.scalars(query).all())
    return [_load_entry_change(connection, change, entry) for entry in entries.values()]


def _load_changes(connection: Connection, condition: ColumnElement[bool], limit: int, offset: int = 0) -> list[Change]:
    query = select(*ChangeRow.__table__.c[Change._fields]).where(condition, ChangeRow.token != UNFINISHED_TOKEN)
    return [Change(*row) for row in connection.execute(query.order_by(ChangeRow.id.desc()).limit(limit).offset(offset))]


def _load_entry_change(connection: Connection, change: Change, current: Entry) -> EntryChange:
    """The state after a change is the version that the entry's next change saved, or else `current`."""
    query = select(EntryVersionRow.change_id, EntryVersionRow.state).filter_by(entry_id=current.id)
    query = query.where(EntryVersionRow.change_id >= change.id).order_by(EntryVersionRow.change_id).limit(2)
    states = {change_id: Entry.from_json(state) for change_id, state in connection.execute(query)}
    before = states.pop(change.id, None)
    return EntryChange(change, before, next(iter(states.values()), current))
