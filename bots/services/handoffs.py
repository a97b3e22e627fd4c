"""The messages and the state of a hand-off, for the chat and for the console."""

from dataclasses import replace

from sqlalchemy import Connection

from askwell.bots import strings
from askwell.bots.access import AccessPolicy
from askwell.bots.events import Address
from askwell.bots.formatting.buttons import ButtonAction, ButtonRows, build_button
from askwell.bots.formatting.markdown import parse_markdown
from askwell.bots.formatting.rich_text import RichText, Span
from askwell.bots.languages import translate_for_chat
from askwell.bots.messages import Reply
from askwell.bots.storage import tickets
from askwell.bots.storage.serialization import ADDRESS_CODEC
from askwell.bots.storage.threads import activate_thread
from askwell.bots.storage.tickets import Ticket
from askwell.engine.text.validation import Language, detect_language


def build_user_reply(ticket: Ticket, text: RichText) -> Reply:
    heading = Span(strings.ADMIN_REPLY_HEADING(detect_language(ticket.question)), bold=True)
    address = _get_user_address(ticket)
    return Reply(address, (heading, Span("\n"), *text), subject_user_id=ticket.asker, importance="vital")


def extend_ticket(ticket: Ticket, connection: Connection) -> None:
    is_answered = tickets.get_reply_text(connection, ticket.id) is not None
    tickets.set_timeout(connection, ticket.id, tickets.IDLE_TIMEOUT if is_answered else tickets.WAITING_TIMEOUT)
    activate_thread(connection, _get_user_address(ticket), ticket.asker)


def build_end_buttons(ticket_id: int, language: Language) -> ButtonRows:
    return ((build_button(strings.END_HANDOFF_LABEL(language), ButtonAction.END_HANDOFF, ticket_id),),)


def _get_user_address(ticket: Ticket) -> Address:
    return ADDRESS_CODEC.validate_json(ticket.address)


def build_typed_reply(ticket: Ticket, markdown: str) -> Reply:
    buttons = build_end_buttons(ticket.id, detect_language(ticket.question))
    return replace(build_user_reply(ticket, parse_markdown(markdown)), buttons=buttons)


def build_closure_notice(ticket: Ticket) -> Reply:
    text = (Span(strings.HANDOFF_CLOSED(detect_language(ticket.question))),)
    return Reply(_get_user_address(ticket), text, subject_user_id=ticket.asker)


def build_admin_post(connection: Connection, access: AccessPolicy, ticket: Ticket, text: RichText) -> Reply:
    """A message in the admin chat. It replies to the ticket's card, unless that was posted to another chat."""
    address = Address.parse(chat_id := access.admin_chat or "")
    if tickets.find_ticket_by_post(connection, chat_id, ticket.card_message_id or ""):
        address = replace(address, reply_to_message_id=ticket.card_message_id)
    return translate_for_chat(connection, access, Reply(address, text, ticket_id=ticket.id, importance="vital"))


def record_reply(connection: Connection, ticket: Ticket, markdown: str) -> int:
    """Return the reply's id. A reply reopens a closed ticket."""
    reply_id = tickets.add_reply(connection, ticket.id, markdown)
    extend_ticket(ticket, connection)
    return reply_id
