"""The tables of the queue, hand-offs, uploads and the web console."""

from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, LargeBinary, false
from sqlalchemy.orm import Mapped, mapped_column

from askwell.engine.database.tables.base import Base


class SeenDeliveryRow(Base):
    """The digest of an enqueued event, for deduplication."""

    __tablename__ = "seen_deliveries"

    digest: Mapped[str] = mapped_column(primary_key=True)
    time: Mapped[datetime]


class JobRow(Base):
    """An inbound event or an outbound message. The row is deleted when the job is complete."""

    __tablename__ = "jobs"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime]
    lane: Mapped[str] = mapped_column(index=True)  # the partition key
    person: Mapped[str]  # the qualified user id
    payload: Mapped[str]
    attempts: Mapped[int]
    progress: Mapped[int | None]  # the number of parts already sent
    failure: Mapped[str | None]  # the reason, once the job has failed


class TicketRow(Base):
    """A question that was handed off to the admins."""

    __tablename__ = "tickets"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime]
    log_id: Mapped[int] = mapped_column(unique=True)
    asker: Mapped[str]
    address: Mapped[str]  # the destination of replies, as JSON
    question: Mapped[str]
    nearest_entry_ids: Mapped[list[int]]
    conversation: Mapped[str | None] = mapped_column(index=True)  # where the user's messages are forwarded from
    card_message_id: Mapped[str | None]  # its first post in the admin chat
    expiry_time: Mapped[datetime | None]  # None once it is closed


class TicketPostRow(Base):
    """A message in the admin chat that shows a ticket, so that a reply to it can be forwarded."""

    __tablename__ = "ticket_posts"

    chat: Mapped[str] = mapped_column(primary_key=True)
    message: Mapped[str] = mapped_column(primary_key=True)
    ticket_id: Mapped[int] = mapped_column(ForeignKey("tickets.id", ondelete="CASCADE"), index=True)


class TicketReplyRow(Base):
    __tablename__ = "ticket_replies"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    ticket_id: Mapped[int] = mapped_column(ForeignKey("tickets.id", ondelete="CASCADE"), index=True)
    text: Mapped[str]
    is_from_asker: Mapped[bool] = mapped_column(server_default=false())


class UploadRow(Base):
    """A knowledge file between its preview and the admin's decision."""

    __tablename__ = "uploads"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime]
    person: Mapped[str]
    name: Mapped[str]
    content: Mapped[bytes] = mapped_column(LargeBinary)


class ChatMigrationRow(Base):
    """A Telegram group that became a supergroup, and so has a new id. Both ids are qualified."""

    __tablename__ = "moved_chats"

    old: Mapped[str] = mapped_column(primary_key=True)
    new: Mapped[str]


class ActiveThreadRow(Base):
    """A thread in which the bot last replied to this user. The ids of the chat and the user are qualified."""

    __tablename__ = "active_threads"

    chat_id: Mapped[str] = mapped_column(primary_key=True)
    thread_id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(primary_key=True)
    time: Mapped[datetime]


class ConsoleTokenRow(Base):
    """A sign-in link or a session of the web console. The token itself is never stored."""

    __tablename__ = "console_tokens"

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]  # "link" or "session"
    user_id: Mapped[str]  # qualified, or the operator's name
    expiry_time: Mapped[datetime]


class ConsoleImportRow(Base):
    """An import or a sync that was started in the web console. Any replica can show it or confirm it."""

    __tablename__ = "console_imports"
    __table_args__ = ({"sqlite_autoincrement": True},)

    id: Mapped[int] = mapped_column(primary_key=True)
    time: Mapped[datetime]
    user_id: Mapped[str]
    kind: Mapped[str]
    name: Mapped[str]  # a file name, a URL or a source
    upload_id: Mapped[int | None]  # a separate row, because SQLite rewrites a whole row at each progress update
    state: Mapped[str]
    heartbeat_time: Mapped[datetime]
    details: Mapped[dict[str, Any]]  # the progress or the result
