"""The queue of inbound events and outbound messages. A partition is one direction of one chat."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update
from sqlalchemy.dialects import postgresql, sqlite

from askwell.bots.storage.tables import JobRow, SeenDeliveryRow
from askwell.engine.database.statement import PreparedStatement
from askwell.engine.database.tables.base import get_utc_now

JOBS_PER_FETCH = 20  # for each partition, so that a long backlog stays on disk


class NewJob(NamedTuple):
    partition_key: str
    qualified_user_id: str
    payload: str


class Job(NamedTuple):
    id: int
    time: datetime
    partition_key: str
    qualified_user_id: str
    payload: str
    attempts: int
    progress: int | None


class QueueCounts(NamedTuple):
    waiting: int
    failed: int


# Every message runs these statements, so they are built once.
_IS_WAITING = JobRow.failure.is_(None)
_INSERT = PreparedStatement(insert(JobRow))
_DELETE = PreparedStatement(delete(JobRow).where(JobRow.id == bindparam("id")).returning(JobRow.id))
_MARK_SEEN = {
    name: PreparedStatement(dialect.insert(SeenDeliveryRow).on_conflict_do_nothing().returning(SeenDeliveryRow.digest))
    for name, dialect in (("sqlite", sqlite), ("postgresql", postgresql))
}
_POSITION = func.row_number().over(partition_by=JobRow.lane, order_by=JobRow.id).label("position")
_RANKED = select(JobRow, _POSITION).where(JobRow.lane.in_(bindparam("keys", expanding=True)), _IS_WAITING).subquery()
_JOB_COLUMNS = _RANKED.c["id", "time", "lane", "person", "payload", "attempts", "progress"]
_SELECT_NEXT = select(*_JOB_COLUMNS).where(_RANKED.c.position <= JOBS_PER_FETCH).order_by(_RANKED.c.id)


def insert_jobs(connection: Connection, jobs: Sequence[NewJob]) -> None:
    defaults = {"time": get_utc_now(), "attempts": 0}
    rows = [{"lane": key, "person": user_id, "payload": payload, **defaults} for key, user_id, payload in jobs]
    _INSERT.execute_many(connection, rows)


def insert_unseen_jobs(connection: Connection, jobs_by_digest: dict[str, NewJob]) -> None:
    # Sorted, so that two replicas that store the same deliveries cannot deadlock.
    rows = [{"digest": digest, "time": get_utc_now()} for digest in sorted(jobs_by_digest)]
    new_digests = {digest for (digest,) in _MARK_SEEN[connection.dialect.name].execute_many(connection, rows)}
    insert_jobs(connection, [job for digest, job in jobs_by_digest.items() if digest in new_digests])


def find_waiting_partitions(connection: Connection, prefix: str) -> list[str]:
    """The keys of the partitions that have jobs, oldest first."""
    query = select(JobRow.lane).where(JobRow.lane.startswith(prefix), _IS_WAITING).group_by(JobRow.lane)
    return list(connection.scalars(query.order_by(func.min(JobRow.id))))


def fetch_next_jobs(connection: Connection, partition_keys: Collection[str]) -> dict[str, list[Job]]:
    jobs_by_key: dict[str, list[Job]] = {}
    for job in map(Job._make, connection.execute(_SELECT_NEXT, {"keys": list(partition_keys)})):
        jobs_by_key.setdefault(job.partition_key, []).append(job)
    return jobs_by_key


def delete_job(connection: Connection, job_id: int) -> bool:
    """Return False if the job was already completed, or erased with its user."""
    return bool(_DELETE.execute(connection, {"id": job_id}))


def increment_attempts(connection: Connection, job_id: int) -> None:
    connection.execute(update(JobRow).where(JobRow.id == job_id).values(attempts=JobRow.attempts + 1))


def save_progress(connection: Connection, job_id: int, progress: int) -> None:
    connection.execute(update(JobRow).where(JobRow.id == job_id).values(progress=progress))


def mark_failed(connection: Connection, job_id: int, reason: str) -> bool:
    """Return False if the job was no longer waiting."""
    statement = update(JobRow).where(JobRow.id == job_id, _IS_WAITING).values(failure=reason)
    return connection.execute(statement).rowcount == 1


def retry_failed_jobs(connection: Connection) -> int:
    statement = update(JobRow).where(~_IS_WAITING).values(failure=None, attempts=0, time=get_utc_now())
    return connection.execute(statement).rowcount


def get_queue_counts(connection: Connection) -> QueueCounts:
    total, failed = connection.execute(select(func.count(JobRow.id), func.count(JobRow.failure))).one()
    return QueueCounts(total - failed, failed)
