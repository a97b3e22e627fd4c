"""Reading the conversation log: its conditions and filters, and rows for the exports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any

import sqlalchemy as sa
from sqlalchemy import ColumnElement, Connection, Row, SQLColumnExpression, func, literal_column, select

from askwell.engine.database.tables.knowledge import EntryRow
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.errors import ValidationError

# SQLite uses a partial index only if the query repeats the index's condition, so these have no bound parameters.
_ANSWERED, _GENERATED, _FALLBACK = (
    literal_column(f"'{outcome}'", sa.Text) for outcome in ("answered", "generated", "fallback")
)
IS_ANSWERED = ConversationLogRow.outcome.in_((_ANSWERED, _GENERATED))
IS_FALLBACK = ConversationLogRow.outcome == _FALLBACK
IS_QUESTION = IS_ANSWERED | IS_FALLBACK  # excludes small talk and invalid messages
IS_DOWNVOTED = IS_ANSWERED & (ConversationLogRow.vote == literal_column("-1"))
IS_UNANSWERED = IS_FALLBACK | IS_DOWNVOTED
IS_UNRESOLVED = IS_UNANSWERED & ConversationLogRow.settled_by.is_(None)

# A follow-up means nothing by itself, so it is shown after the question that it followed, and is never taught.
FOLLOW_UP_SEPARATOR = " ↳ "
QUESTION_IN_CONTEXT = func.coalesce(
    ConversationLogRow.followed_question + FOLLOW_UP_SEPARATOR + ConversationLogRow.question,
    ConversationLogRow.question,
)

_BATCH_SIZE = 2000


@dataclass(frozen=True)
class LogFilter:
    """Selects log rows. Dates are in UTC, and all bounds are inclusive."""

    since: date | None = None
    until: date | None = None
    platforms: Sequence[str] = ()
    min_confidence: float | None = None
    max_confidence: float | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since > self.until:
            raise ValidationError(f"The first day (since={self.since}) is after the last (until={self.until}).")
        if self.max_confidence is not None and (self.min_confidence or 0) > self.max_confidence:
            raise ValidationError(
                f"min_confidence ({self.min_confidence}) exceeds max_confidence ({self.max_confidence})."
            )

    @property
    def condition(self) -> ColumnElement[bool]:
        conditions: list[ColumnElement[bool]] = []
        if self.since:
            conditions.append(ConversationLogRow.time >= datetime.combine(self.since, time.min))
        if self.until:
            conditions.append(ConversationLogRow.time <= datetime.combine(self.until, time.max))
        if self.platforms:
            conditions.append(ConversationLogRow.platform.in_([name.lower() for name in self.platforms]))
        if self.min_confidence is not None:
            conditions.append(ConversationLogRow.keyword_confidence >= self.min_confidence)
        if self.max_confidence is not None:
            conditions.append(ConversationLogRow.keyword_confidence <= self.max_confidence)
        return sa.and_(sa.true(), *conditions)


UNFILTERED = LogFilter()


def stream_rows(
    connection: Connection, columns: Sequence[SQLColumnExpression[Any]], condition: ColumnElement[bool]
) -> Iterator[Row[*tuple[Any, ...]]]:
    """Yield rows in id order, with one batch in memory at a time."""
    query = select(*columns).where(condition).order_by(ConversationLogRow.id).execution_options(yield_per=_BATCH_SIZE)
    with connection.execute(query) as result:
        for batch in result.partitions():
            yield from batch


def load_entry_titles(connection: Connection) -> dict[int, str]:
    """Return the current title of each active entry. The log has only historical titles."""
    titles = select(EntryRow.id, EntryRow.title).where(EntryRow.enabled, ~EntryRow.deleted)
    return dict(connection.execute(titles).all())
