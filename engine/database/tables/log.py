"""The conversation log, and its daily counts."""

from datetime import date, datetime
from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy.orm import Mapped, mapped_column

from askwell.engine.database.tables.base import Base

_UNRESOLVED = "(outcome = 'fallback' OR outcome IN ('answered', 'generated') AND vote = -1) AND settled_by IS NULL"


def _build_partial_index(name: str, columns: list[str], condition: str, postgres_method: str = "btree") -> Index:
    where = text(condition)
    return Index(name, *columns, sqlite_where=where, postgresql_where=where, postgresql_using=postgres_method)


class ConversationLogRow(Base):
    """One question and its outcome."""

    __tablename__ = "log"
    __table_args__ = (
        Index("ix_log_user", "platform", "user_id", "time", "outcome"),
        _build_partial_index("ix_log_settled", ["settled_by"], "settled_by IS NOT NULL"),
        _build_partial_index("ix_log_checked", ["checked_by"], "checked_by IS NOT NULL"),
        _build_partial_index("ix_log_unresolved", ["time", "id"], _UNRESOLVED),
        # A PostgreSQL B-tree cannot hold a long text.
        _build_partial_index("ix_log_unresolved_question", ["question"], _UNRESOLVED, "hash"),
        Index("ix_log_conversation", "conversation", "id"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime] = mapped_column(index=True)
    platform: Mapped[str]
    chat_id: Mapped[str]
    user_id: Mapped[str]
    question: Mapped[str]
    reply: Mapped[str]
    outcome: Mapped[str]  # answered, generated, fallback, courtesy or refused
    entry_id: Mapped[int | None]  # the entry that was sent
    best_entry_id: Mapped[int | None]
    best_title: Mapped[str | None]
    score: Mapped[float]
    mean_prob: Mapped[float | None]
    keyword_confidence: Mapped[float]  # the value compared with the threshold
    soft_confidence: Mapped[float]
    exact_confidence: Mapped[float]
    missed_keywords: Mapped[list[str]]
    suggested_entry_ids: Mapped[list[int]]
    latency_ms: Mapped[float]
    vote: Mapped[int | None]  # 1 or -1
    pressed_entry_id: Mapped[int | None]  # the suggestion that the asker clicked
    settled_by: Mapped[int | None]  # the change that removed this row from the to-do list
    conversation: Mapped[str | None]  # the key of the context that this row belongs to
    followed_question: Mapped[str | None]
    checked_by: Mapped[int | None]  # the change in which an admin marked the sent answer right or wrong


class LogVectorRow(Base):
    """The embedding of an unanswered question. It is a cache for clustering, and is deleted with its log row."""

    __tablename__ = "log_vectors"

    log_id: Mapped[int] = mapped_column(ForeignKey("log.id", ondelete="CASCADE"), primary_key=True)
    encoder: Mapped[str]
    vector: Mapped[bytes]  # int8, without a scale: only the direction is used


class DailyRow(Base):
    """Only the triggers on `log` write counts. A count is the sum over all shards, and one shard may be negative."""

    __abstract__ = True
    __table_args__: tuple[Any, ...] = ({"sqlite_with_rowid": False},)

    day: Mapped[date] = mapped_column(primary_key=True, sort_order=-1)
    shard: Mapped[int] = mapped_column(primary_key=True, sort_order=1)  # one for each concurrent transaction


class DailyCountRow(DailyRow):
    __tablename__ = "daily_counts"

    platform: Mapped[str] = mapped_column(primary_key=True)
    questions: Mapped[int]
    answered: Mapped[int]
    generated: Mapped[int]
    voted_up: Mapped[int]
    voted_down: Mapped[int]
    suggestions_clicked: Mapped[int]
    unresolved: Mapped[int]


class DailyEntryCountRow(DailyRow):
    __tablename__ = "daily_entry_counts"
    __table_args__ = (
        _build_partial_index("ix_daily_downvotes", ["entry_id", "day", "voted_down"], "voted_down <> 0"),
        {"sqlite_with_rowid": False},
    )

    entry_id: Mapped[int] = mapped_column(primary_key=True, sort_order=-2)
    sent: Mapped[int]
    voted_up: Mapped[int]
    voted_down: Mapped[int]


class DailyBinCountRow(DailyRow):
    """One of 20 equal bins over [0, 1]. A bin includes its lower edge, and the last also 1."""

    __tablename__ = "daily_bin_counts"

    measure: Mapped[str] = mapped_column(primary_key=True)  # the log's column: keyword_confidence or score
    bin: Mapped[int] = mapped_column(primary_key=True)
    questions: Mapped[int]
    answered: Mapped[int]
