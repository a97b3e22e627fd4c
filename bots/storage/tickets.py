"""Questions that were handed off to the admins, and the admins' replies."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, literal, select, true, update

from askwell.bots.storage.tables import TicketPostRow, TicketReplyRow, TicketRow
from askwell.engine.database.connection import Database
from askwell.engine.database.statement import PreparedStatement
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.errors import NotFoundError

WAITING_TIMEOUT = timedelta(days=7)  # until the first reply
IDLE_TIMEOUT = timedelta(hours=24)  # after it, from the last message of either side


class Ticket(NamedTuple):
    id: int
    log_id: int
    asker: str
    address: str
    question: str
    nearest_entry_ids: list[int]
    card_message_id: str | None
    time: datetime
    expiry_time: datetime | None

    @property
    def is_open(self) -> bool:
        return self.expiry_time is not None and self.expiry_time > get_utc_now()


class TicketMessage(NamedTuple):
    id: int
    text: str  # Markdown, if it is an admin's
    is_from_asker: bool


_SELECT = select(*TicketRow.__table__.c[Ticket._fields])
_SELECT_OPEN_IDS = PreparedStatement(
    select(TicketRow.id).where(
        TicketRow.conversation == bindparam("conversation"), TicketRow.expiry_time > bindparam("now")
    )
)


def create_ticket(
    connection: Connection,
    *,
    log_id: int,
    asker: str,
    address: str,
    conversation: str | None,
    question: str,
    nearest_entry_ids: list[int],
) -> int:
    row = insert(TicketRow).values(
        time=get_utc_now(),
        log_id=log_id,
        asker=asker,
        address=address,
        conversation=conversation,
        question=question,
        nearest_entry_ids=nearest_entry_ids,
    )
    return connection.execute(row.returning(TicketRow.id)).scalar_one()


def get_ticket(connection: Connection, ticket_id: int) -> Ticket | None:
    return _find_ticket(connection, TicketRow.id == ticket_id)


def require_ticket(connection: Connection, ticket_id: int) -> Ticket:
    if ticket := get_ticket(connection, ticket_id):
        return ticket
    raise NotFoundError(f"There is no question {ticket_id}. It may have been erased.")


def has_open_ticket(database: Database, conversation: str | None) -> bool:
    """A cheap check that runs for every message."""
    return bool(database.fetch_rows(_SELECT_OPEN_IDS, {"conversation": conversation, "now": get_utc_now()}))


def find_open_ticket(connection: Connection, conversation: str | None) -> Ticket | None:
    return _find_open_ticket(connection, TicketRow.conversation == conversation) if conversation else None


def find_open_ticket_by_asker(connection: Connection, asker: str) -> Ticket | None:
    return _find_open_ticket(connection, TicketRow.asker == asker)


def _find_open_ticket(connection: Connection, condition: ColumnElement[bool]) -> Ticket | None:
    """The one with the latest message from an admin or, if none has one, the newest."""
    replies = select(func.max(TicketReplyRow.id)).filter_by(ticket_id=TicketRow.id, is_from_asker=False)
    last_reply_id = replies.scalar_subquery()
    query = _SELECT.where(condition, TicketRow.expiry_time > get_utc_now())
    row = connection.execute(query.order_by(last_reply_id.desc().nulls_last(), TicketRow.id.desc()).limit(1)).first()
    return Ticket(*row) if row else None


def list_open_tickets(connection: Connection) -> list[Ticket]:
    rows = connection.execute(_SELECT.where(TicketRow.expiry_time > get_utc_now()).order_by(TicketRow.id))
    return [Ticket(*row) for row in rows]


def close_conversation(connection: Connection, ticket_id: int) -> None:
    """Close the ticket and any other of its conversation, so that the user's next message reaches the bot."""
    conversation = connection.scalar(select(TicketRow.conversation).filter_by(id=ticket_id)) or ""
    condition = (TicketRow.id == ticket_id) | (TicketRow.conversation == conversation)
    connection.execute(update(TicketRow).where(condition).values(expiry_time=None))


def set_timeout(connection: Connection, ticket_id: int, timeout: timedelta | None) -> None:
    """Keep the ticket open for `timeout` from now. None closes it."""
    connection.execute(
        update(TicketRow).filter_by(id=ticket_id).values(expiry_time=timeout and get_utc_now() + timeout)
    )


def set_question(connection: Connection, ticket_id: int, question: str) -> None:
    connection.execute(update(TicketRow).filter_by(id=ticket_id).values(question=question))


def reset_card(connection: Connection, ticket_id: int) -> None:
    """The ticket's next post becomes its card."""
    connection.execute(update(TicketRow).filter_by(id=ticket_id).values(card_message_id=None))


def find_ticket_by_log_id(connection: Connection, log_id: int) -> Ticket | None:
    return _find_ticket(connection, TicketRow.log_id == log_id)


def find_ticket_by_post(connection: Connection, chat_id: str, message_id: str) -> Ticket | None:
    ticket_ids = select(TicketPostRow.ticket_id).where(
        TicketPostRow.chat == chat_id, TicketPostRow.message == message_id
    )
    return _find_ticket(connection, TicketRow.id.in_(ticket_ids))


def add_post(connection: Connection, ticket_id: int, chat_id: str, message_id: str) -> None:
    """Does nothing if the post is known, or the ticket was erased meanwhile."""
    if find_ticket_by_post(connection, chat_id, message_id) is None:
        row = select(literal(chat_id), literal(message_id), TicketRow.id).where(TicketRow.id == ticket_id)
        connection.execute(insert(TicketPostRow).from_select(["chat", "message", "ticket_id"], row))
        connection.execute(
            update(TicketRow).filter_by(id=ticket_id, card_message_id=None).values(card_message_id=message_id)
        )


def add_reply(connection: Connection, ticket_id: int, text: str) -> int:
    row = insert(TicketReplyRow).values(ticket_id=ticket_id, text=text)
    return connection.execute(row.returning(TicketReplyRow.id)).scalar_one()


def add_asker_message(connection: Connection, ticket_id: int, text: str) -> None:
    """Does nothing if the ticket was erased meanwhile."""
    row = select(TicketRow.id, literal(text), true()).where(TicketRow.id == ticket_id)
    connection.execute(insert(TicketReplyRow).from_select(["ticket_id", "text", "is_from_asker"], row))


def load_messages(connection: Connection, ticket_ids: Collection[int]) -> dict[int, list[TicketMessage]]:
    """Return both sides' messages after the question, oldest first, by ticket id."""
    row, messages = TicketReplyRow, {ticket_id: list[TicketMessage]() for ticket_id in ticket_ids}
    query = select(row.ticket_id, row.id, row.text, row.is_from_asker).where(row.ticket_id.in_(ticket_ids))
    for ticket_id, message_id, text, is_from_asker in connection.execute(query.order_by(row.id)):
        messages[ticket_id].append(TicketMessage(message_id, text, is_from_asker))
    return messages


def get_reply_text(connection: Connection, ticket_id: int, reply_id: int | None = None) -> str | None:
    """One reply to a ticket; by default the latest."""
    replies = select(TicketReplyRow.text).filter_by(ticket_id=ticket_id, is_from_asker=False)
    if reply_id is not None:
        replies = replies.where(TicketReplyRow.id == reply_id)
    return connection.scalar(replies.order_by(TicketReplyRow.id.desc()).limit(1))


def _find_ticket(connection: Connection, condition: ColumnElement[bool]) -> Ticket | None:
    row = connection.execute(_SELECT.where(condition)).first()
    return Ticket(*row) if row else None
