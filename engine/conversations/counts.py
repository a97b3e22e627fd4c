"""Totals for the reports, from the daily counts. `since` is the first UTC day, or None for all days."""

from dataclasses import dataclass, fields
from datetime import date
from typing import Any, Literal

from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    SQLColumnExpression,
    cast,
    delete,
    func,
    literal_column,
    select,
)

from askwell.engine.conversations.queries import IS_QUESTION, LogFilter
from askwell.engine.database.tables.knowledge import EntryRow
from askwell.engine.database.tables.log import ConversationLogRow, DailyBinCountRow, DailyCountRow, DailyEntryCountRow

type Measure = Literal["keyword_confidence", "score"]

BIN_COUNT = 20  # fixed by the triggers


@dataclass(frozen=True)
class OutcomeCounts:
    questions: int = 0
    answered: int = 0  # generated replies included
    generated: int = 0
    voted_up: int = 0
    voted_down: int = 0
    suggestions_clicked: int = 0
    unresolved: int = 0

    @property
    def fallbacks(self) -> int:
        return self.questions - self.answered

    @property
    def answer_rate(self) -> float:
        return self.answered / self.questions if self.questions else 0.0


@dataclass(frozen=True)
class EntryVotes:
    id: int
    title: str
    answer: str
    sent: int
    voted_up: int
    voted_down: int


def count_outcomes_by_platform(connection: Connection, since: date | None) -> dict[str, OutcomeCounts]:
    return _count_outcomes(connection, DailyCountRow, DailyCountRow.platform, since)


def count_outcomes_by_day(connection: Connection, since: date | None) -> dict[date, OutcomeCounts]:
    return _count_outcomes(connection, DailyCountRow, DailyCountRow.day, since)


def count_outcomes_by_bin(connection: Connection, measure: Measure, since: date | None) -> dict[int, OutcomeCounts]:
    """Only `questions` and `answered` are counted."""
    row = DailyBinCountRow
    return _count_outcomes(connection, row, row.bin, since, row.measure == measure)


def count_askers(connection: Connection, since: date | None) -> int:
    """This reads the log, because distinct counts cannot be summed over days."""
    log = ConversationLogRow
    askers = select(log.platform, log.user_id).where(IS_QUESTION, LogFilter(since).condition)
    return connection.execute(select(func.count()).select_from(askers.distinct().subquery())).scalar_one()


def find_most_sent_entries(connection: Connection, since: date | None, limit: int) -> list[EntryVotes]:
    return _rank_entries(connection, DailyEntryCountRow.sent, since, limit)


def find_most_downvoted_entries(connection: Connection, since: date | None, limit: int) -> list[EntryVotes]:
    return _rank_entries(connection, DailyEntryCountRow.voted_down, since, limit)


def delete_counts_before(connection: Connection, day: date) -> None:
    """Call this once the log has no row before `day`, so that these counts are all zero."""
    for table in (DailyCountRow, DailyEntryCountRow, DailyBinCountRow):
        connection.execute(delete(table).where(table.day < day))


def _count_outcomes(
    connection: Connection,
    table: type[DailyCountRow | DailyBinCountRow],
    key: SQLColumnExpression[Any],
    since: date | None,
    *conditions: ColumnElement[bool],
) -> dict[Any, OutcomeCounts]:
    totals = [_sum_column(getattr(table, field.name)) for field in fields(OutcomeCounts) if hasattr(table, field.name)]
    query = select(key, *totals).where(table.day >= (since or date.min), *conditions)
    rows = connection.execute(query.group_by(key).having(totals[0] > 0).order_by(key))
    return {value: OutcomeCounts(*counts) for value, *counts in rows}


def _rank_entries(
    connection: Connection, column: SQLColumnExpression[int], since: date | None, limit: int
) -> list[EntryVotes]:
    """Return the undeleted entries with the largest positive sums of `column`."""
    row, total = DailyEntryCountRow, _sum_column(column)
    in_period = row.day >= (since or date.min)
    is_undeleted = row.entry_id.in_(select(EntryRow.id).where(~EntryRow.deleted))
    ranking = select(row.entry_id).where(is_undeleted, in_period, column != literal_column("0"))  # a partial index
    ranking = ranking.group_by(row.entry_id).having(total > 0).order_by(total.desc(), row.entry_id)
    sent, voted_up, voted_down = map(_sum_column, (row.sent, row.voted_up, row.voted_down))
    query = (
        select(EntryRow.id, EntryRow.title, EntryRow.answer, sent, voted_up, voted_down)
        .join(row, row.entry_id == EntryRow.id)
        .where(in_period, EntryRow.id.in_(connection.scalars(ranking.limit(limit)).all()))
        .group_by(EntryRow.id)
        .order_by(total.desc(), voted_up, EntryRow.id)
    )
    return [EntryVotes(*values) for values in connection.execute(query)]


def _sum_column(column: SQLColumnExpression[int]) -> ColumnElement[int]:
    return cast(func.sum(column), BigInteger)  # PostgreSQL's sum is a decimal
