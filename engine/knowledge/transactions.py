"""Transactions that write knowledge. On SQLite, a long change commits in batches so that other writers can run."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection, delete, select

from askwell.engine.database.connection import Database
from askwell.engine.database.tables.knowledge import UNFINISHED_TOKEN, ChangeRow, EntryRow, EntryVersionRow, PhrasingRow
from askwell.engine.errors import StorageError
from askwell.engine.knowledge.changeset import Changeset, create_change_token
from askwell.engine.knowledge.models import Entry
from askwell.engine.knowledge.repository import BATCH_SIZE, load_entries_by_id
from askwell.engine.knowledge.snapshot import find_unfinished_change

_LOCK_NAME = "knowledge"


@contextmanager
def lock_knowledge(database: Database) -> Iterator[None]:
    """Exclude every other writer of knowledge, in any process. Writes to the log and the queue continue."""
    with database.session_lock(_LOCK_NAME):
        _roll_back_unfinished_change(database)
        yield


@contextmanager
def write_knowledge(database: Database) -> Iterator[Connection]:
    """Open a single transaction, for a short change."""
    with lock_knowledge(database), database.write() as connection:
        yield connection


@contextmanager
def write_batched_change(
    database: Database, author: str, summary: str, *, idempotency_key: str | None = None
) -> Iterator[Changeset]:
    """Write a change of any size, inside `lock_knowledge`. The engine sees it only after the block exits.

    Only `update_entries` and `create_entries` are rolled back after a commit, so they must precede other writes.
    """
    try:
        with database.write() as connection:
            changeset = Changeset.begin(connection, author, summary, idempotency_key, token=UNFINISHED_TOKEN)
            yield replace(changeset, checkpoint=partial(database.yield_write_lock, connection))
            changeset.update_change_row(token=create_change_token())
    except BaseException:
        with suppress(StorageError):  # the next command rolls it back
            _roll_back_unfinished_change(database)
        raise


def recover_knowledge(database: Database) -> None:
    """Roll back a change whose process was killed. A change that is still running is not affected."""
    with suppress(TimeoutError), database.session_lock(_LOCK_NAME, blocking=False):
        _roll_back_unfinished_change(database)


def _roll_back_unfinished_change(database: Database) -> None:
    """Each batch is idempotent, so this can itself be interrupted."""
    with database.read() as connection:
        change_id = find_unfinished_change(connection)
    if change_id is None:
        return
    with database.write() as connection:
        changeset = Changeset(connection, change_id, partial(database.yield_write_lock, connection))
        _delete_created_entries(changeset)
        _restore_updated_entries(changeset)
        if connection.scalar(select(EntryRow.id).where(EntryRow.revision == change_id).limit(1)) is None:
            connection.execute(delete(ChangeRow).where(ChangeRow.id == change_id))
        else:  # the restored entries have this revision, which makes an index reload them
            changeset.update_change_row(author="recovery", summary="Rolled back an interrupted change", undoable=False)
            changeset.update_change_row(
                token=create_change_token(), first_new_entry=None, last_new_entry=None, idempotency_key=None
            )


def _delete_created_entries(changeset: Changeset) -> None:
    connection = changeset.connection
    if first_id := connection.scalar(select(ChangeRow.first_new_entry).where(ChangeRow.id == changeset.change_id)):
        while ids := connection.scalars(select(EntryRow.id).where(EntryRow.id >= first_id).limit(BATCH_SIZE)).all():
            connection.execute(delete(PhrasingRow).where(PhrasingRow.entry_id.in_(ids)))
            connection.execute(delete(EntryRow).where(EntryRow.id.in_(ids)))
            changeset.checkpoint()


def _restore_updated_entries(changeset: Changeset) -> None:
    connection, in_change = changeset.connection, EntryVersionRow.change_id == changeset.change_id
    while versions := connection.scalars(select(EntryVersionRow.state).where(in_change).limit(BATCH_SIZE)).all():
        previous = {entry.id: entry for entry in map(Entry.from_json, versions)}
        current = load_entries_by_id(connection, previous)
        changeset.overwrite_entries([(entry, previous[entry.id]) for entry in current.values()])
        connection.execute(delete(EntryVersionRow).where(in_change, EntryVersionRow.entry_id.in_(previous)))
        changeset.checkpoint()
