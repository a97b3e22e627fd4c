"""Searching the log a page at a time, and loading one conversation."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, and_, select, true

from askwell.engine.conversations.context import CONTEXT_TTL
from askwell.engine.conversations.queries import IS_ANSWERED, IS_FALLBACK, UNFILTERED, LogFilter
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.errors import NotFoundError

MAX_SCANNED_ROWS = 150_000  # for each page, so that a search with few matches takes bounded time

_LOG = ConversationLogRow
OUTCOME_CONDITIONS = {
    "answered": IS_ANSWERED,
    "fallback": IS_FALLBACK,
    "courtesy": _LOG.outcome == "courtesy",
    "refused": _LOG.outcome == "refused",
}


class LogRecord(NamedTuple):
    id: int
    time: datetime
    platform: str
    user_id: str
    question: str
    reply: str
    outcome: str
    entry_id: int | None
    score: float
    keyword_confidence: float
    vote: int | None
    pressed_entry_id: int | None
    conversation: str | None

    @property
    def qualified_user_id(self) -> str:
        return f"{self.platform}:{self.user_id}"


class Cursor(NamedTuple):
    """A position in the order of time, then id."""

    time: datetime
    log_id: int


class LogPage(NamedTuple):
    records: list[LogRecord]
    next_cursor: Cursor | None
    is_partial: bool = False  # the scan stopped at `next_cursor`, before the page was full


@dataclass(frozen=True)
class LogSearch:
    log_filter: LogFilter = UNFILTERED  # only its dates and platforms apply
    outcome: str | None = None  # a key of OUTCOME_CONDITIONS
    vote: int | None = None
    user_id: str | None = None  # indexed only together with the platforms of `log_filter`
    text: str = ""

    @property
    def indexed_condition(self) -> ColumnElement[bool]:
        if self.user_id is not None and self.log_filter.platforms:
            return self.log_filter.condition & (_LOG.user_id == self.user_id)
        return LogFilter(self.log_filter.since, self.log_filter.until).condition

    @property
    def condition(self) -> ColumnElement[bool]:
        platforms = self.log_filter.platforms
        return and_(
            self.indexed_condition,
            # An expression, because SQLite would otherwise sort all of a platform's rows from the index on users.
            (_LOG.platform + "").in_(platforms) if platforms else true(),
            true() if self.outcome is None else OUTCOME_CONDITIONS[self.outcome],
            true() if self.vote is None else _LOG.vote == self.vote,
            true() if self.user_id is None else _LOG.user_id == self.user_id,
            *(_LOG.question.icontains(word, autoescape=True) for word in self.text.split()),
        )


_SELECT = select(*_LOG.__table__.c[LogRecord._fields])


def search_log(
    connection: Connection,
    search: LogSearch,
    before: Cursor | None,
    limit: int,
    max_scanned_rows: int = MAX_SCANNED_ROWS,
) -> LogPage:
    """Return the matches before the cursor, newest first."""
    newest_first = (_LOG.time.desc(), _LOG.id.desc())
    in_range = (
        true()
        if before is None
        else (_LOG.time <= before.time) & ((_LOG.time < before.time) | (_LOG.id < before.log_id))
    )
    times = select(_LOG.time).where(search.indexed_condition, _LOG.time < before.time if before else true())
    min_time = connection.scalar(times.order_by(_LOG.time.desc()).offset(max_scanned_rows).limit(1))
    if min_time:
        in_range &= _LOG.time >= min_time
    query = _SELECT.where(in_range, search.condition).order_by(*newest_first).limit(limit + 1)
    records = _load_records(connection, query)
    if len(records) > limit:
        return LogPage(records[:limit], Cursor(records[limit - 1].time, records[limit - 1].id))
    return LogPage(records, Cursor(min_time, 0), is_partial=True) if min_time else LogPage(records, None)


def load_conversation(connection: Connection, log_id: int, before_count: int, after_count: int) -> list[LogRecord]:
    """Return the row `log_id` between its neighbors in the same conversation, oldest first."""
    if not (records := _load_records(connection, _SELECT.where(_LOG.id == log_id))):
        raise NotFoundError(f"There is no message {log_id} in the log. It may have been erased.")
    if records[0].conversation is None:
        return records
    neighbors = _SELECT.where(_LOG.conversation == records[0].conversation)
    earlier = _load_records(connection, neighbors.where(_LOG.id < log_id).order_by(_LOG.id.desc()).limit(before_count))
    later = _load_records(connection, neighbors.where(_LOG.id > log_id).order_by(_LOG.id).limit(after_count))
    return [*reversed(earlier), *records, *later]


def load_exchange(connection: Connection, log_id: int, before_count: int, after_count: int) -> list[LogRecord]:
    """`load_conversation`, without the neighbors that are too distant in time to be the row's context."""
    records = load_conversation(connection, log_id, before_count, after_count)
    time = next(record.time for record in records if record.id == log_id)
    return [record for record in records if abs(record.time - time) <= CONTEXT_TTL]


def _load_records(connection: Connection, query: Select[*tuple[object, ...]]) -> list[LogRecord]:
    return list(map(LogRecord._make, connection.execute(query)))
