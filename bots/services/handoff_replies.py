"""Replying to hand-offs from outside a chat. Whichever process runs the bot finds the replies in the queue."""

from dataclasses import dataclass

from sqlalchemy import Connection

from askwell.bots.access import AccessPolicy
from askwell.bots.delivery.queue import build_outbound_job
from askwell.bots.formatting.rich_text import RichText, Span, build_code_block
from askwell.bots.messages import Reply
from askwell.bots.services.handoffs import build_admin_post, build_closure_notice, build_typed_reply, record_reply
from askwell.bots.storage import jobs, tickets
from askwell.bots.storage.tickets import Ticket, TicketMessage
from askwell.engine.database.connection import Database
from askwell.engine.errors import ConflictError
from askwell.engine.knowledge.editing import validate_answer

_LOCK_NAME = "ticket replies"


@dataclass(frozen=True)
class Handoff:
    ticket: Ticket
    messages: list[TicketMessage]

    @property
    def is_waiting(self) -> bool:
        return not self.messages or self.messages[-1].is_from_asker

    @property
    def last_message_id(self) -> int:
        return self.messages[-1].id if self.messages else 0


def list_open_handoffs(connection: Connection) -> list[Handoff]:
    """Those that wait for a reply come first, oldest first."""
    open_tickets = tickets.list_open_tickets(connection)
    messages = tickets.load_messages(connection, [ticket.id for ticket in open_tickets])
    handoffs = (Handoff(ticket, messages[ticket.id]) for ticket in open_tickets)
    return sorted(handoffs, key=lambda handoff: not handoff.is_waiting)


def load_handoff(connection: Connection, ticket_id: int) -> Handoff:
    ticket = tickets.require_ticket(connection, ticket_id)
    return Handoff(ticket, tickets.load_messages(connection, [ticket.id])[ticket.id])


def send_reply(
    database: Database, access: AccessPolicy, ticket_id: int, markdown: str, *, last_message_id: int
) -> None:
    """`last_message_id` is the latest message that the admin saw, so that a repeated request sends nothing."""
    markdown = validate_answer(markdown)
    with database.write(_LOCK_NAME) as connection:
        handoff = load_handoff(connection, ticket_id)
        if handoff.last_message_id != last_message_id:
            raise ConflictError("This hand-off has a newer message. Nothing was sent. Read it, then send again.")
        record_reply(connection, handoff.ticket, markdown)
        note = (Span(f"Question {ticket_id} got this reply in the console:"), Span("\n"), build_code_block(markdown))
        _enqueue_reply(connection, access, handoff.ticket, build_typed_reply(handoff.ticket, markdown), note)


def close_handoff(database: Database, access: AccessPolicy, ticket_id: int) -> None:
    with database.write(_LOCK_NAME) as connection:
        if (ticket := tickets.require_ticket(connection, ticket_id)).is_open:
            tickets.set_timeout(connection, ticket.id, None)
            note = (Span(f"Question {ticket.id} is closed."),)
            _enqueue_reply(connection, access, ticket, build_closure_notice(ticket), note)


def _enqueue_reply(connection: Connection, access: AccessPolicy, ticket: Ticket, reply: Reply, note: RichText) -> None:
    """`note` goes to the admin chat, so that nobody there replies a second time."""
    replies = [reply, build_admin_post(connection, access, ticket, note)] if access.admin_chat else [reply]
    jobs.insert_jobs(connection, [build_outbound_job(message, ticket.asker) for message in replies])
