"""Revisions and change detection. This module imports no text libraries, so every command can load it quickly."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, true

from askwell.engine.database.connection import Database
from askwell.engine.database.statement import PreparedStatement
from askwell.engine.database.tables.knowledge import UNFINISHED_TOKEN, ChangeRow, EntryRow, PhrasingRow, TermRow
from askwell.engine.database.tables.log import ConversationLogRow

_SELECT_REVISION = PreparedStatement(
    select(ChangeRow.id, ChangeRow.token)
    .where(ChangeRow.token != UNFINISHED_TOKEN)
    .order_by(ChangeRow.id.desc())
    .limit(1)
)


class Revision(NamedTuple):
    number: int = 0
    token: str = ""


def get_current_revision(connection: Connection) -> Revision:
    return Revision(*next(iter(_SELECT_REVISION.execute(connection, {})), ()))


def fetch_current_revision(database: Database) -> Revision:
    """`get_current_revision` outside a transaction. It runs before every question."""
    return Revision(*next(iter(database.fetch_rows(_SELECT_REVISION, {})), ()))


def find_unfinished_change(connection: Connection) -> int | None:
    """Writers hold one lock, so only the latest change can be unfinished."""
    latest = connection.execute(select(ChangeRow.id, ChangeRow.token).order_by(ChangeRow.id.desc()).limit(1)).first()
    return latest.id if latest and latest.token == UNFINISHED_TOKEN else None


def build_revision_filter(connection: Connection, since: int) -> ColumnElement[bool]:
    """Match the entries last written by a finished change after revision `since`."""
    change_id = find_unfinished_change(connection)
    # With `since` 0 the bound is omitted, so that the database scans the table instead of the revision index.
    is_newer = EntryRow.revision > since if since else true()
    return is_newer if change_id is None else is_newer & (EntryRow.revision < change_id)


def is_database_empty(connection: Connection) -> bool:
    """Whether the database has no changes and no log rows."""
    return all(connection.scalar(select(column).limit(1)) is None for column in (ChangeRow.id, ConversationLogRow.id))


def is_in_history(connection: Connection, revision: Revision) -> bool:
    """False for a revision of another database, or one that is newer than a restored backup."""
    token = connection.scalar(select(ChangeRow.token).where(ChangeRow.id == revision.number))
    return (token or "") == revision.token


def find_changed_entry_ids(connection: Connection, since: int) -> list[int]:
    return list(connection.scalars(select(EntryRow.id).where(build_revision_filter(connection, since))))


def count_changed_phrasings(connection: Connection, since: int, limit: int) -> int:
    """Count the phrasings of the entries changed after revision `since`, up to `limit`."""
    rows = select(EntryRow.id).outerjoin(PhrasingRow).where(build_revision_filter(connection, since)).limit(limit)
    return connection.scalar(select(func.count()).select_from(rows.subquery())) or 0


def measure_changed_answers(connection: Connection, since: int, limit: int) -> int:
    """Return the total length of the answers of up to `limit` entries changed after revision `since`."""
    length = func.length(EntryRow.answer).label("length")
    rows = select(length).where(build_revision_filter(connection, since)).limit(limit).subquery()
    return int(connection.scalar(select(func.sum(rows.c.length))) or 0)


def sample_questions(connection: Connection, size: int = 1000) -> list[str]:
    """Return the `size` oldest and the `size` newest phrasings of active entries."""
    query = select(PhrasingRow.text).join(EntryRow).where(EntryRow.enabled, ~EntryRow.deleted).limit(size)
    oldest, newest = query.order_by(PhrasingRow.id), query.order_by(PhrasingRow.id.desc())
    return [*connection.scalars(oldest), *connection.scalars(newest)]


def sample_answers(connection: Connection, size: int = 500) -> list[str]:
    """Return the first 200 characters of the `size` oldest and the `size` newest active answers."""
    query = select(func.substr(EntryRow.answer, 1, 200)).where(EntryRow.enabled, ~EntryRow.deleted).limit(size)
    oldest, newest = query.order_by(EntryRow.id), query.order_by(EntryRow.id.desc())
    return [*connection.scalars(oldest), *connection.scalars(newest)]


def load_synonyms(connection: Connection) -> dict[str, str | None]:
    return dict(connection.execute(select(TermRow.word, TermRow.canonical).order_by(TermRow.word)).all())
