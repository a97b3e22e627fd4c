"""Turning a hand-off into knowledge: saving an admin's reply, or attaching the question to an entry."""

from functools import partial

from sqlalchemy import Connection

from askwell.bots.events import Event
from askwell.bots.formatting.entry_text import format_entry
from askwell.bots.handlers.context import HandlerContext
from askwell.bots.handlers.handoffs import is_teachable
from askwell.bots.messages import HandlerResult
from askwell.bots.services.handoffs import build_user_reply
from askwell.bots.storage import tickets
from askwell.bots.storage.tickets import Ticket
from askwell.engine.conversations.feedback import mark_resolved
from askwell.engine.errors import NotFoundError, ValidationError
from askwell.engine.knowledge.history import find_change_by_key
from askwell.engine.knowledge.repository import get_entry


def save_reply(
    context: HandlerContext, event: Event, ticket_id: int, *, reply_id: int | None = None, title: str | None = None
) -> HandlerResult:
    """Save a reply, by default the latest, as an entry. Without `title`, the asker's question is the title."""
    with context.database.read() as connection:
        ticket = tickets.require_ticket(connection, ticket_id)
        answer = tickets.get_reply_text(connection, ticket.id, reply_id)
    if answer is None:
        raise NotFoundError(f"Nobody has replied to question {ticket.id} yet.")
    phrasing = (ticket.question, ticket.asker) if is_teachable(ticket.question) else None
    if not (title or phrasing):
        raise _build_incomplete_question_error(event, ticket)
    teach = partial(context.admin.teach_answer, title or ticket.question, answer, phrasing)
    return HandlerResult([context.apply_change(event, teach)], partial(_mark_resolved, context, ticket))


def attach_entry(context: HandlerContext, event: Event, ticket_id: int, entry_id: int, *, send: bool) -> HandlerResult:
    """Add the asker's question to an entry as a private phrasing. With `send`, also send them its answer."""
    with context.database.read() as connection:
        ticket, entry = tickets.require_ticket(connection, ticket_id), get_entry(connection, entry_id)
    if is_teachable(ticket.question):
        attach = partial(context.admin.add_question, entry_id, ticket.question, ticket.asker)
        messages = [context.apply_change(event, attach)]
    elif send:
        messages = [context.build_admin_reply(event, f"Sent #{context.admin.get_entry(entry_id).id}.")]
    else:
        raise _build_incomplete_question_error(event, ticket)
    if send and entry:
        text = format_entry(context.database, entry.id, entry.title, entry.answer, entry.source_url)
        messages.insert(0, build_user_reply(ticket, text))
    return HandlerResult(messages, partial(_mark_resolved, context, ticket, close=send))


def _build_incomplete_question_error(event: Event, ticket: Ticket) -> ValidationError:
    usage = f"{event.command_prefix}save {ticket.id} TITLE"
    return ValidationError(f"Question {ticket.id} is not a complete question, so it cannot be stored. Use {usage}.")


def _mark_resolved(context: HandlerContext, ticket: Ticket, connection: Connection, *, close: bool = False) -> None:
    """Remove the ticket's question from the to-do list, until this event's change is undone."""
    if change := find_change_by_key(connection, context.admin.idempotency_key or ""):
        mark_resolved(connection, ticket.log_id, change.id)
    if close:
        tickets.set_timeout(connection, ticket.id, None)
