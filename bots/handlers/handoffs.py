"""Hand-offs: a ticket connects a user's conversation with a thread in the admin chat, until it closes or expires."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from askwell.bots import strings
from askwell.bots.events import Address, ButtonClick, Event, Message, build_conversation_key
from askwell.bots.formatting.buttons import ButtonAction, ButtonRows, build_button
from askwell.bots.formatting.rich_text import RichText, Span, build_code_block
from askwell.bots.formatting.translation import translate_reply
from askwell.bots.handlers.context import HandlerContext
from askwell.bots.languages import translate_for_chat
from askwell.bots.messages import HandlerResult, OutboundMessage, Reply, build_ack, build_reply
from askwell.bots.services.handoffs import (
    build_admin_post,
    build_closure_notice,
    build_end_buttons,
    build_typed_reply,
    extend_ticket,
    record_reply,
)
from askwell.bots.services.intents import detect_intent
from askwell.bots.storage import tickets
from askwell.bots.storage.serialization import ADDRESS_CODEC
from askwell.bots.storage.threads import activate_thread
from askwell.bots.storage.tickets import Ticket
from askwell.engine.conversations.context import load_turns_until
from askwell.engine.conversations.feedback import LoggedQuestion, get_logged_question
from askwell.engine.conversations.queries import FOLLOW_UP_SEPARATOR
from askwell.engine.errors import ValidationError
from askwell.engine.followups.resolver import answer_in_context
from askwell.engine.knowledge.repository import get_entry
from askwell.engine.results import Candidate, Turn
from askwell.engine.text.formatting import format_excerpt
from askwell.engine.text.validation import MAX_QUESTION_LENGTH, detect_language, replace_invalid_characters

_CLOSE_WORDS = ("close", "结束", "结束人工服务")
_MAX_NEAREST_ENTRIES = 3
_MAX_ANSWER_EXCERPT_LENGTH = 300


def open_ticket(context: HandlerContext, click: ButtonClick, log_row: LoggedQuestion) -> HandlerResult:
    if context.access.admin_chat is None:
        return HandlerResult([build_ack(click, strings.EXPIRED(detect_language(log_row.question)))])
    nearest = find_nearest_entries(context, log_row.question, log_row.followed_question)
    return HandlerResult(write=partial(create_ticket, context, click, log_row.id, nearest))


def find_nearest_entries(context: HandlerContext, question: str, followed_question: str | None) -> Sequence[Candidate]:
    if detect_intent(question):
        return ()
    history = [Turn(followed_question, None)] if followed_question else []
    return answer_in_context(context.answers.load_engine(), question, history).candidates[:_MAX_NEAREST_ENTRIES]


def is_teachable(question: str) -> bool:
    """A follow-up or a request for a person must not become a stored question."""
    return FOLLOW_UP_SEPARATOR not in question and detect_intent(question) is None


def is_close_request(message: Message) -> bool:
    """The command without a number. In a hand-off it needs no slash, since a Slack thread has no slash commands."""
    if message.command:
        return message.command == "close" and not message.text
    return message.text.lower().rstrip(".!。！") in _CLOSE_WORDS


def create_ticket(
    context: HandlerContext, event: Event, log_id: int, nearest: Sequence[Candidate], connection: Connection
) -> list[OutboundMessage]:
    """Open a ticket for the log row `log_id`, or reopen its closed one."""
    log_row, ticket = get_logged_question(connection, log_id), tickets.find_ticket_by_log_id(connection, log_id)
    if log_row is None or context.access.admin_chat is None:  # the user was erased meanwhile
        return []
    language = event.language if isinstance(event, Message) else detect_language(log_row.question)
    if ticket and ticket.is_open:
        notice = strings.ALREADY_HANDED_OFF(language)
        return [build_ack(event, notice) if isinstance(event, ButtonClick) else build_reply(event, notice)]
    address, conversation = event.address, log_row.conversation
    if address.ephemeral:  # an admin's reply may take days, and must be as private as the question was
        address = Address.parse(event.qualified_user_id)
        conversation = build_conversation_key(address, event.sender.id, is_direct=True)
    entry_ids = [entry.entry_id for entry in nearest]
    if ticket:
        ticket_id = ticket.id
        tickets.reset_card(connection, ticket_id)
    else:
        ticket_id = tickets.create_ticket(
            connection,
            log_id=log_id,
            asker=event.qualified_user_id,
            address=ADDRESS_CODEC.dump_json(address).decode(),
            conversation=conversation,
            question=log_row.question_in_context,
            nearest_entry_ids=entry_ids,
        )
    tickets.set_timeout(connection, ticket_id, tickets.WAITING_TIMEOUT)
    activate_thread(connection, address, event.qualified_user_id)
    entry_list = "".join(f"\n#{entry.entry_id} {entry.title}" for entry in nearest)
    text = (
        *_build_heading(f"Question {ticket_id}", event),
        build_code_block(_format_transcript(connection, log_row)),
        Span("\nReply to this message, and I will pass your reply on."),
        Span(entry_list and f"\n\nNearest entries:{entry_list}", untrusted=True),
    )
    label_suffix = " and attach the question" if is_teachable(log_row.question_in_context) else ""
    buttons = tuple(
        (build_button(f"Send #{entry_id}{label_suffix}", ButtonAction.SEND_ENTRY, ticket_id, entry_id),)
        for entry_id in entry_ids
    )
    card = Reply(Address.parse(context.access.admin_chat), text, buttons + _build_close_buttons(ticket_id), ticket_id)
    card = translate_for_chat(connection, context.access, card)
    acks = [build_ack(event)] if isinstance(event, ButtonClick) else []
    confirmation = Reply(event.address, (Span(strings.HANDED_OFF(language)),), build_end_buttons(ticket_id, language))
    return [*acks, replace(card, importance="vital"), confirmation]


def find_parent_ticket(context: HandlerContext, message: Message) -> Ticket | None:
    """The ticket whose post in the admin chat `message` replies to."""
    if message.parent_message_id is None or not context.access.is_admin_chat(message):
        return None
    with context.database.read() as connection:
        ticket = tickets.find_ticket_by_post(connection, message.address.qualified_chat_id, message.parent_message_id)
        if ticket is None and message.is_direct:  # the post was addressed to a user id
            return tickets.find_ticket_by_post(connection, message.qualified_user_id, message.parent_message_id)
        return ticket


def find_forwarding_ticket(context: HandlerContext, message: Message) -> Ticket | None:
    """The open ticket that a user's `message` belongs to. Until an admin replies, the bot handles what it can."""
    is_for_bot = message.is_addressed or message.is_thread_reply  # a help channel's question is for anyone
    if message.command or not is_for_bot or context.access.admin_chat is None:
        return None
    if not tickets.has_open_ticket(context.database, message.conversation):
        return None
    with context.database.open_connection() as connection:
        ticket = tickets.find_open_ticket(connection, message.conversation)
        if ticket is None:
            return None
        log_row = get_logged_question(connection, ticket.log_id) if message.text == ticket.question else None
        if log_row and log_row.settled_by:  # the user repeats the question, and an admin has stored its answer since
            return None
        if tickets.get_reply_text(connection, ticket.id) is not None:
            return ticket
    if not message.has_text or is_close_request(message):
        return ticket
    answer = context.answers.prepare_answer(message.text or message.forwarded_text, message.conversation)
    if answer.intent in ("failure", "human"):
        return None if answer.target_turn and answer.target_turn.log_id != ticket.log_id else ticket
    return None if answer.intent or answer.main_part.result.answer is not None else ticket


def forward_to_admins(context: HandlerContext, message: Message, ticket: Ticket) -> HandlerResult:
    language = detect_language(ticket.question)
    if not message.has_text:
        return HandlerResult([build_reply(message, strings.TEXT_ONLY(language))])
    body = "\n".join(filter(None, (message.text, message.forwarded_text)))
    text = (
        *_build_heading(f"Question {ticket.id}, continued", message),
        build_code_block(body),
        Span("\nIts attachment cannot be passed on." if message.has_media else ""),
    )
    confirmation = strings.FORWARDED_TEXT_ONLY if message.has_media else strings.FORWARDED
    messages = [
        _build_admin_post(context, ticket, text),
        Reply(message.address, (Span(confirmation(language)),), build_end_buttons(ticket.id, language)),
    ]

    def update_ticket(connection: Connection) -> None:
        extend_ticket(ticket, connection)
        tickets.add_asker_message(connection, ticket.id, replace_invalid_characters(body))
        if detect_intent(ticket.question):  # the user asked for a person first, and states the question only now
            question = message.text or message.forwarded_text
            tickets.set_question(connection, ticket.id, question[:MAX_QUESTION_LENGTH])

    return HandlerResult(messages, update_ticket)


def forward_to_user(context: HandlerContext, message: Message, ticket: Ticket) -> HandlerResult:
    """Send an admin's reply, which reopens a closed ticket. It becomes knowledge only after a further click."""
    if message.forwarded_text and not message.text:
        raise ValidationError("I do not pass on forwarded messages. Nothing was sent. Type the reply yourself.")
    if not message.text:
        raise ValidationError("I can pass on only text. Nothing was sent.")
    return HandlerResult([build_typed_reply(ticket, message.markdown)], partial(_store_reply, context, message, ticket))


def close_ticket(context: HandlerContext, event: Event, ticket: Ticket, *, by_admin: bool) -> HandlerResult:
    """Tell both sides, so that neither waits for the other."""
    user_reply = build_closure_notice(ticket)
    if by_admin:
        own_reply, notification = context.build_admin_reply(event, f"Question {ticket.id} is closed."), user_reply
    else:
        own_reply = replace(user_reply, address=event.address)
        notification = _build_admin_post(context, ticket, (Span(f"The asker closed question {ticket.id}."),))
    messages = [own_reply, notification] if ticket.is_open and context.access.admin_chat else [own_reply]
    if by_admin:
        return HandlerResult(messages, partial(tickets.set_timeout, ticket_id=ticket.id, timeout=None))
    return HandlerResult(messages, partial(tickets.close_conversation, ticket_id=ticket.id))


def _store_reply(context: HandlerContext, message: Message, ticket: Ticket, connection: Connection) -> list[Reply]:
    reply_id = record_reply(connection, ticket, message.markdown)
    omission_note = " (its text only)" if message.has_media else ""
    if message.forwarded_text:
        omission_note = " (without the forwarded message)"
    chat_note = " in our direct chat" if message.is_channel_post else ""
    status = Span(f"Your reply{omission_note} is on its way to the asker. ")
    usage = f"{message.command_prefix}save {ticket.id} TITLE{chat_note}"
    if not is_teachable(ticket.question):
        hint = Span(f"To make it a public answer, send {usage}.")
        reply = Reply(message.address, (status, hint), _build_close_buttons(ticket.id), ticket.id, ticket.asker)
        return [translate_reply(reply, context.language)]
    text = (
        status,
        Span("“Save” makes it a public answer, under the asker's words as its title:\n"),
        build_code_block(ticket.question),
        Span(f"\nFor a title of your own, send {usage}."),
    )
    buttons: ButtonRows = ((build_button("Save as an answer", ButtonAction.SAVE_REPLY, ticket.id, reply_id),),)
    for entry in filter(None, (get_entry(connection, entry_id) for entry_id in ticket.nearest_entry_ids)):
        buttons += ((build_button(f"Attach to #{entry.id} {entry.title}", ButtonAction.ATTACH, ticket.id, entry.id),),)
    reply = Reply(message.address, text, buttons + _build_close_buttons(ticket.id), ticket.id, ticket.asker)
    return [translate_reply(reply, context.language)]


def _format_transcript(connection: Connection, log_row: LoggedQuestion) -> str:
    """The recent questions, each with the start of the answer that was sent."""
    turns = [
        (turn.question, turn.entry_id) for turn in load_turns_until(connection, log_row.id) if turn.log_id != log_row.id
    ]
    lines = []
    for question, entry_id in [*turns, (log_row.question, log_row.pressed_entry_id or log_row.entry_id)]:
        lines.append(f"Q: {question}")
        if entry := entry_id and get_entry(connection, entry_id):
            lines.append(f"A: #{entry.id} {format_excerpt(entry.answer, _MAX_ANSWER_EXCERPT_LENGTH)}")
    return "\n".join(lines)


def _build_admin_post(context: HandlerContext, ticket: Ticket, text: RichText) -> Reply:
    with context.database.read() as connection:
        return build_admin_post(connection, context.access, ticket, text)


def _build_heading(label: str, event: Event) -> RichText:
    sender = Span(" ".join([*event.sender.name.split(), event.qualified_user_id]), code=True)
    return Span(label, bold=True), Span(" from "), sender, Span("\n")


def _build_close_buttons(ticket_id: int) -> ButtonRows:
    return ((build_button("Close", ButtonAction.CLOSE_TICKET, ticket_id),),)
