"""Votes and clicks on suggestions."""

from functools import partial

from askwell.bots import strings
from askwell.bots.events import ButtonClick
from askwell.bots.formatting.buttons import ButtonAction, ButtonRows, build_button
from askwell.bots.formatting.entry_text import format_entry
from askwell.bots.formatting.rich_text import Span
from askwell.bots.handlers.context import HandlerContext
from askwell.bots.messages import HandlerResult, OutboundMessage, Reply, build_ack
from askwell.engine.conversations.feedback import LoggedQuestion, record_feedback
from askwell.engine.knowledge.repository import get_entry
from askwell.engine.text.validation import Language, detect_language


def handle_vote(context: HandlerContext, click: ButtonClick, log_row: LoggedQuestion, vote: int) -> HandlerResult:
    language = detect_language(log_row.question)
    messages: list[OutboundMessage] = [build_ack(click, strings.VOTE_COUNTED(language))]
    if vote < 0 and log_row.vote != vote and (buttons := build_handoff_buttons(context, log_row.id, language)):
        messages.append(Reply(click.address, (Span(strings.HANDOFF_OFFER(language)),), buttons))
    return HandlerResult(messages, partial(record_feedback, log_id=log_row.id, feedback={"vote": vote}))


def send_entry(context: HandlerContext, click: ButtonClick, log_row: LoggedQuestion, entry_id: int) -> HandlerResult:
    """Send a suggested entry, or the full text of the entry that a passage was quoted from."""
    language = detect_language(log_row.question)
    with context.database.read() as connection:
        entry = (
            get_entry(connection, entry_id) if entry_id in (log_row.entry_id, *log_row.suggested_entry_ids) else None
        )
    if entry is None or not entry.enabled:
        return HandlerResult([build_ack(click, strings.EXPIRED(language))])
    text = format_entry(context.database, entry.id, entry.title, entry.answer, entry.source_url)
    messages = (build_ack(click), Reply(click.address, text, build_vote_buttons(log_row.id, language)))
    if click.sender.id != log_row.user_id or entry_id == log_row.entry_id:  # it says nothing about what the asker meant
        return HandlerResult(messages)
    return HandlerResult(messages, partial(record_feedback, log_id=log_row.id, feedback={"pressed_entry_id": entry_id}))


def build_vote_buttons(log_id: int, language: Language, label_suffix: str = "") -> ButtonRows:
    upvote = build_button(strings.HELPFUL(language) + label_suffix, ButtonAction.HELPFUL, log_id)
    return ((upvote, build_button(strings.NOT_HELPFUL(language) + label_suffix, ButtonAction.NOT_HELPFUL, log_id)),)


def build_handoff_buttons(context: HandlerContext, log_id: int, language: Language) -> ButtonRows:
    button = build_button(strings.HANDOFF_LABEL(language), ButtonAction.REQUEST_HANDOFF, log_id)
    return ((button,),) if context.access.admin_chat else ()
