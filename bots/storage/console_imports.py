"""The state of the console's imports and syncs. It is in the database, so that any replica can show and confirm one."""

from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from askwell.bots.storage import uploads
from askwell.bots.storage.tables import ConsoleImportRow
from askwell.engine.database.tables.base import get_utc_now

type ImportKind = Literal["file", "site", "sync"]
type ImportState = Literal["previewing", "previewed", "importing", "finished", "failed"]

RUNNING_STATES = ("previewing", "importing")
HEARTBEAT_TIMEOUT = timedelta(seconds=90)  # above SQLite's busy timeout, which can delay a heartbeat


class ImportJob(NamedTuple):
    id: int
    time: datetime
    user_id: str
    kind: ImportKind
    name: str
    upload_id: int | None
    state: ImportState
    heartbeat_time: datetime
    details: dict[str, Any]

    @property
    def is_interrupted(self) -> bool:
        """Its process stopped without recording a result."""
        return self.state in RUNNING_STATES and get_utc_now() - self.heartbeat_time > HEARTBEAT_TIMEOUT

    @property
    def is_running(self) -> bool:
        return self.state in RUNNING_STATES and not self.is_interrupted


_COLUMNS = ConsoleImportRow.__table__.c[ImportJob._fields]


def insert_job(
    connection: Connection, user_id: str, kind: ImportKind, name: str, state: ImportState, upload_id: int | None
) -> ImportJob:
    now = get_utc_now()
    statement = insert(ConsoleImportRow).values(
        time=now,
        user_id=user_id,
        kind=kind,
        name=name,
        upload_id=upload_id,
        state=state,
        heartbeat_time=now,
        details={},
    )
    return ImportJob(*connection.execute(statement.returning(*_COLUMNS)).one())


def get_job(connection: Connection, job_id: int) -> ImportJob | None:
    row = connection.execute(select(*_COLUMNS).where(ConsoleImportRow.id == job_id)).first()
    return ImportJob(*row) if row else None


def list_recent_jobs(connection: Connection, limit: int) -> list[ImportJob]:
    query = select(*_COLUMNS).order_by(ConsoleImportRow.id.desc()).limit(limit)
    return [ImportJob(*row) for row in connection.execute(query)]


def count_running_jobs(connection: Connection) -> int:
    is_alive = ConsoleImportRow.heartbeat_time >= get_utc_now() - HEARTBEAT_TIMEOUT
    return connection.scalar(select(func.count()).where(ConsoleImportRow.state.in_(RUNNING_STATES), is_alive)) or 0


def update_job(
    connection: Connection, job_id: int, expected_state: ImportState, state: ImportState, details: dict[str, Any]
) -> ImportJob | None:
    """Return None if the job is deleted, or is not in `expected_state`."""
    statement = update(ConsoleImportRow).filter_by(id=job_id, state=expected_state)
    statement = statement.values(state=state, details=details, heartbeat_time=get_utc_now())
    row = connection.execute(statement.returning(*_COLUMNS)).first()
    return ImportJob(*row) if row else None


def delete_job(connection: Connection, job_id: int) -> bool:
    """Delete a job and its file, unless it is past its preview."""
    condition = (ConsoleImportRow.id == job_id) & ConsoleImportRow.state.in_(("previewing", "previewed"))
    row = connection.execute(delete(ConsoleImportRow).where(condition).returning(ConsoleImportRow.upload_id)).first()
    if row and row.upload_id:
        uploads.delete_upload(connection, row.upload_id)
    return row is not None
