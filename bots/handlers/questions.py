"""Answering a message in a chat."""

import re
from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from askwell.bots import metrics, strings
from askwell.bots.events import MENTION_PATTERN, Message
from askwell.bots.formatting.buttons import ButtonAction, ButtonRows, build_button
from askwell.bots.formatting.entry_text import format_entry
from askwell.bots.formatting.markdown import parse_markdown
from askwell.bots.formatting.rich_text import RichText, Span
from askwell.bots.handlers import handoffs
from askwell.bots.handlers.context import HandlerContext
from askwell.bots.handlers.feedback import build_handoff_buttons, build_vote_buttons
from askwell.bots.messages import HandlerResult, OutboundMessage, Reply
from askwell.bots.services.results import AnswerPart, Asker, LoggedAnswer, PendingAnswer
from askwell.bots.storage.threads import activate_thread
from askwell.engine.database.connection import Database
from askwell.engine.text.formatting import format_excerpt
from askwell.engine.text.validation import Language, detect_language

_ANY_MENTION = re.compile(rf"{MENTION_PATTERN}[,:，：]?")
_CC_LIST = re.compile(
    rf"[(（]?(?:(?<![A-Za-z0-9])/?(?:cc|fyi)|抄送)[:：]?(?:(?:[\s,，、&]|and)*{MENTION_PATTERN})+[)）]?", re.I
)


def prepare_answer(context: HandlerContext, message: Message) -> PendingAnswer:
    """The best answer to the message's own or forwarded text, with or without its mentions."""
    texts = [_CC_LIST.sub("", text).strip() or text for text in (message.text, message.forwarded_text)]
    variants = dict.fromkeys([*texts, *(_ANY_MENTION.sub("", text).strip() for text in texts)])
    answers = (context.answers.prepare_answer(text, message.conversation) for text in variants if text)
    return max(answers, key=lambda answer: (_rank_answer(answer), answer.main_part.result.is_exact_match))


def send_answer(context: HandlerContext, message: Message, answer: PendingAnswer) -> HandlerResult:
    for part in answer.parts:
        metrics.record_answer(message.address.platform, part.outcome, answer.latency_ms / 1000)
    if answer.intent == "human" and context.access.admin_chat:
        return _request_handoff(context, message, answer)
    # A number such as "2" has no language of its own.
    turn = answer.target_turn if answer.intent == "selection" else None
    language = detect_language(turn.question) if turn else message.language
    text: RichText = ()
    for part in answer.parts:
        if len(answer.parts) > 1 and part.result.entry_id is None:
            text += (Span(format_excerpt(part.result.question), bold=True, untrusted=True), Span("\n"))
        text += (*format_answer_part(context.database, part, language), Span("\n\n"))
    return HandlerResult(write=partial(_log_and_reply, context, message, answer, text[:-1], language))


def log_without_reply(message: Message, answer: PendingAnswer) -> HandlerResult:
    """For a question in a help channel that has no stored answer. The user sees no suggestions to select from."""
    results = (replace(part.result, outcome="fallback", answer=None, suggestions=()) for part in answer.parts)
    answer = replace(answer, parts=tuple(AnswerPart(result, "", "fallback") for result in results))

    def save_answer(connection: Connection) -> None:
        answer.save(connection, _get_asker(message))

    metrics.record_answer(message.address.platform, "fallback", answer.latency_ms / 1000)
    return HandlerResult(write=save_answer)


def _request_handoff(context: HandlerContext, message: Message, answer: PendingAnswer) -> HandlerResult:
    """The ticket is about the previous question, if there is a recent one."""
    turn = answer.target_turn
    candidates = handoffs.find_nearest_entries(context, turn.question, turn.followed_question) if turn else ()

    def save_and_create_ticket(connection: Connection) -> list[OutboundMessage]:
        log_id = answer.with_reply(strings.HANDED_OFF(message.language)).save(connection, _get_asker(message)).log_id
        return handoffs.create_ticket(context, message, turn.log_id if turn else log_id, candidates, connection)

    return HandlerResult(write=save_and_create_ticket)


def _log_and_reply(
    context: HandlerContext,
    message: Message,
    answer: PendingAnswer,
    text: RichText,
    language: Language,
    connection: Connection,
) -> list[Reply]:
    """The buttons contain log row ids, so the reply is built in the transaction."""
    logged = answer.save(connection, _get_asker(message))
    activate_thread(connection, message.address, message.qualified_user_id)
    buttons: ButtonRows = ()
    handoff_log_id = None
    for number, part in enumerate(logged.parts or [logged], 1):
        log_id = answer.target_turn.log_id if answer.target_turn else part.log_id
        buttons += _build_buttons(part, log_id, language, f" ({number})" if logged.parts else "")
        if part.log_outcome == "fallback" or answer.intent == "failure":
            handoff_log_id = log_id
    if handoff_log_id:
        buttons += build_handoff_buttons(context, handoff_log_id, language)
    return [Reply(message.address, text, buttons)]


def _build_buttons(answer: LoggedAnswer, log_id: int, language: Language, label_suffix: str) -> ButtonRows:
    result = answer.result
    if result.answer is None:
        return tuple(
            (build_button(entry.title, ButtonAction.SUGGESTION, log_id, entry.entry_id),)
            for entry in result.suggestions
        )
    buttons = build_vote_buttons(log_id, language, label_suffix)
    if result.passage and result.entry_id:
        label = strings.FULL_ANSWER_LABEL(language) + label_suffix
        buttons = ((build_button(label, ButtonAction.FULL_ANSWER, log_id, result.entry_id),), *buttons)
    return buttons


def _get_asker(message: Message) -> Asker:
    return Asker(message.address.platform, message.address.chat_id, message.sender.id, message.conversation)


def _rank_answer(answer: PendingAnswer) -> tuple[bool, float, bool, bool]:
    result = answer.main_part.result
    is_stored_answer = result.entry_id is not None
    return is_stored_answer, result.score if is_stored_answer else 0, bool(answer.intent), bool(result.suggestions)


def format_answer_part(database: Database, part: AnswerPart, language: Language) -> RichText:
    result = part.result
    if result.entry_id and result.title:
        return format_entry(database, result.entry_id, result.title, result.passage or part.reply, result.source_url)
    if result.answer is not None:
        return Span(part.reply + "\n", untrusted=True), Span(strings.GENERATED(language), italic=True)
    prompt = [Span("\n" + strings.DID_YOU_MEAN(language))] if result.suggestions else []
    return (*parse_markdown(part.reply), *prompt)
