"""Authorizing each event and selecting its handler. Every method blocks, so it runs in a worker thread."""

from collections.abc import Callable
from dataclasses import replace

from askwell.bots import metrics, strings
from askwell.bots.events import Attachment, ButtonClick, Event, Message
from askwell.bots.formatting.buttons import ButtonAction, ButtonPayload, parse_button_data
from askwell.bots.formatting.rich_text import Span
from askwell.bots.formatting.translation import translate_reply
from askwell.bots.handlers import admin_commands, feedback, handoffs, questions, ticket_answers, uploads
from askwell.bots.handlers.context import HandlerContext
from askwell.bots.languages import resolve_language
from askwell.bots.messages import HandlerResult, Reply, build_ack, build_error_reply, build_reply
from askwell.bots.rate_limit import RateLimiter
from askwell.bots.storage import tickets
from askwell.bots.storage.tickets import Ticket
from askwell.bots.storage.uploads import Upload
from askwell.engine.conversations.feedback import get_logged_question
from askwell.engine.errors import AskwellError, StorageError, ValidationError
from askwell.engine.progress import ProgressCallback, ignore_progress
from askwell.engine.text.utterances import is_question_or_problem
from askwell.engine.text.validation import MAX_QUESTION_LENGTH, detect_language

COMMAND_NAMES = frozenset(["ask", "help", "start", "id", *admin_commands.COMMANDS])
_VOTES = {ButtonAction.HELPFUL: 1, ButtonAction.NOT_HELPFUL: -1}
_USER_ACTIONS = (*_VOTES, ButtonAction.SUGGESTION, ButtonAction.FULL_ANSWER, ButtonAction.REQUEST_HANDOFF)
_NO_REPLY = HandlerResult()


class EventRouter:
    def __init__(self, context: HandlerContext, rate_limiter: RateLimiter) -> None:
        self.database = context.database
        self.access = context.access
        self._context = context
        self._rate_limiter = rate_limiter

    def route_event(
        self,
        event: Event,
        *,
        idempotency_key: str,
        upload: Upload | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> HandlerResult:
        # An unaddressed message is counted later, and only if it gets an answer.
        if (isinstance(event, ButtonClick) or event.is_addressed) and self._exceeds_rate_limit(event):
            if self.access.requires_reply(event) and self._rate_limiter.claim_warning(event.qualified_user_id):
                return HandlerResult([build_reply(event, strings.RATE_LIMITED(event.language))])
            return _NO_REPLY
        admin = self._context.admin.with_author(event.qualified_user_id, idempotency_key)
        language = resolve_language(self.database, self.access, event)
        context = replace(self._context, admin=admin, upload=upload, language=language, progress=progress)
        if isinstance(event, ButtonClick):
            return self._route_click(context, event)
        return self._route_message(context, event)

    def get_import_attachment(self, event: Event) -> Attachment | None:
        """The attachment to download before `route_event`: only a file that an admin intends to import."""
        if isinstance(event, ButtonClick) or not self.access.is_admin(event):
            return None
        is_for_bot = event.is_addressed and event.parent_message_id is None and self.access.is_admin_chat(event)
        is_implied = event.command is None and (event.is_direct or is_for_bot)
        return event.attachment if event.command == "import" or is_implied else None

    def _route_message(self, context: HandlerContext, message: Message) -> HandlerResult:
        if message.command == "id":
            text = f"You are {message.qualified_user_id}. This chat is {message.address.qualified_chat_id}."
            return HandlerResult([context.build_admin_reply(message, text)])
        if message.is_channel_post:
            return _reply_on_error(context, message, lambda: _route_channel_post(context, message))
        if not self.access.is_authorized(message):
            return _NO_REPLY
        if admin_commands.is_question(message, is_admin=self.access.is_admin(message)):
            message = replace(message, command="ask", text=message.text_with_command)
        if self.access.is_admin(message):
            return _reply_on_error(context, message, lambda: self._route_admin_message(context, message))
        return self._route_user_message(context, message)

    def _route_admin_message(self, context: HandlerContext, message: Message) -> HandlerResult:
        is_close_request = handoffs.is_close_request(message)
        if (message.command is None or is_close_request) and (ticket := handoffs.find_parent_ticket(context, message)):
            return _route_ticket_reply(context, message, ticket)
        if message.command == "close" and is_close_request and (ticket := _find_own_ticket(context, message)):
            return handoffs.close_ticket(context, message, ticket, by_admin=False)
        command = "import" if context.upload else message.command
        if command in admin_commands.COMMANDS:
            return admin_commands.run_command(context, message, command)
        return self._route_user_message(context, message)

    def _route_user_message(self, context: HandlerContext, message: Message) -> HandlerResult:
        if ticket := handoffs.find_forwarding_ticket(context, message):
            if handoffs.is_close_request(message):
                return handoffs.close_ticket(context, message, ticket, by_admin=False)
            is_limited = not message.is_addressed and self._exceeds_rate_limit(message)
            return _NO_REPLY if is_limited else handoffs.forward_to_admins(context, message, ticket)
        if message.command == "close" and not message.text:
            if ticket := _find_own_ticket(context, message):
                return handoffs.close_ticket(context, message, ticket, by_admin=False)
            if message.is_addressed:
                return HandlerResult([build_reply(message, strings.NO_OPEN_HANDOFF(message.language))])
        if not message.is_addressed:
            return self._route_unaddressed_message(context, message)
        is_ticket_reply = not message.command and handoffs.find_parent_ticket(context, message)
        if is_ticket_reply or message.command in admin_commands.COMMANDS:
            return HandlerResult([build_reply(message, strings.ADMINS_ONLY(message.language))])
        if message.command in (None, "ask") and message.has_text:
            return questions.send_answer(context, message, questions.prepare_answer(context, message))
        if message.has_media:
            return HandlerResult([build_reply(message, strings.TEXT_ONLY(message.language))])
        if self.access.is_admin(message):
            admin_help = admin_commands.build_help_text(context, message)
            return HandlerResult([Reply(message.address, (Span(strings.HELP(context.language)), *admin_help))])
        text = strings.HELP("zh" if message.sender.language == "zh" else message.language)
        return HandlerResult([build_reply(message, text)])

    def _route_unaddressed_message(self, context: HandlerContext, message: Message) -> HandlerResult:
        """A question in a help channel, or a reply in a thread that the bot follows. A statement gets no reply."""
        if message.command or not message.has_text:
            return _NO_REPLY
        is_help_question = self.access.is_help_question(message)
        if not (is_help_question or (message.is_thread_reply and not self.access.is_admin_chat(message))):
            return _NO_REPLY
        answer = questions.prepare_answer(context, message)
        result = answer.main_part.result
        if is_help_question:
            is_relevant = answer.intent is None
        else:
            is_known = result.is_exact_match or bool(result.entry_id and result.followed_question)
            is_question = is_question_or_problem(answer.question[:MAX_QUESTION_LENGTH])
            is_relevant = bool(answer.intent) or is_known or is_question
        if not is_relevant or answer.main_part.outcome == "refused":
            return _NO_REPLY
        if is_help_question and result.entry_id is None:
            is_limited = self._exceeds_rate_limit(message, key_suffix=" unanswered")  # it must not block an answer
            return _NO_REPLY if is_limited else questions.log_without_reply(message, answer)
        return _NO_REPLY if self._exceeds_rate_limit(message) else questions.send_answer(context, message, answer)

    def _route_click(self, context: HandlerContext, click: ButtonClick) -> HandlerResult:
        if not self.access.is_authorized(click):
            return HandlerResult([build_ack(click)])
        if (payload := parse_button_data(click.data)) is None:
            return HandlerResult([build_ack(click, strings.EXPIRED(click.language))])
        if payload.action is ButtonAction.END_HANDOFF:
            return _end_handoff(context, click, payload.target_id)
        if payload.action in _USER_ACTIONS:
            return _route_user_click(context, click, payload)
        if not self.access.is_admin(click):
            return HandlerResult([build_ack(click, strings.ADMINS_ONLY(click.language))])
        result = _reply_on_error(context, click, lambda: _route_admin_click(context, click, payload))
        return replace(result, messages=[build_ack(click), *result.messages])

    def _exceeds_rate_limit(self, event: Event, key_suffix: str = "") -> bool:
        """Count `event` against its sender's limit. Each `key_suffix` has a separate count."""
        user_id, key, send_time = event.qualified_user_id + key_suffix, event.deduplication_key, event.send_time or 0
        if self.access.is_admin(event) or self._rate_limiter.record_request(user_id, key, send_time):
            return False
        metrics.THROTTLED.labels(event.address.platform).inc()
        return True


def _route_channel_post(context: HandlerContext, message: Message) -> HandlerResult:
    """A post in the admin chat may reply to an asker. It has no author to authorize, so it runs no command."""
    if message.command:
        raise ValidationError("A channel post has no author, so it cannot run a command. Send it in our direct chat.")
    ticket = handoffs.find_parent_ticket(context, message)
    return _route_ticket_reply(context, message, ticket) if ticket else _NO_REPLY


def _route_ticket_reply(context: HandlerContext, message: Message, ticket: Ticket) -> HandlerResult:
    if handoffs.is_close_request(message):
        return handoffs.close_ticket(context, message, ticket, by_admin=True)
    return handoffs.forward_to_user(context, message, ticket)


def _find_own_ticket(context: HandlerContext, message: Message) -> Ticket | None:
    """A Slack slash command has no thread, so it also finds a ticket of another conversation."""
    with context.database.read() as connection:
        if message.address.ephemeral:
            return tickets.find_open_ticket_by_asker(connection, message.qualified_user_id)
        return tickets.find_open_ticket(connection, message.conversation)


def _end_handoff(context: HandlerContext, click: ButtonClick, ticket_id: int) -> HandlerResult:
    with context.database.read() as connection:
        ticket = tickets.get_ticket(connection, ticket_id)
    if ticket is None or ticket.asker != click.qualified_user_id:
        return HandlerResult([build_ack(click, (strings.ASKER_ONLY if ticket else strings.EXPIRED)(click.language))])
    result = handoffs.close_ticket(context, click, ticket, by_admin=False)
    return replace(result, messages=[build_ack(click), *result.messages])


def _route_user_click(context: HandlerContext, click: ButtonClick, payload: ButtonPayload) -> HandlerResult:
    with context.database.read() as connection:
        log_row = get_logged_question(connection, payload.target_id)
    if log_row is None or (log_row.platform, log_row.chat_id) != (click.address.platform, click.address.chat_id):
        return HandlerResult([build_ack(click, strings.EXPIRED(click.language))])
    if payload.action in (ButtonAction.SUGGESTION, ButtonAction.FULL_ANSWER):
        return feedback.send_entry(context, click, log_row, payload.secondary_id)
    if click.sender.id != log_row.user_id:
        return HandlerResult([build_ack(click, strings.ASKER_ONLY(detect_language(log_row.question)))])
    if payload.action is ButtonAction.REQUEST_HANDOFF:
        return handoffs.open_ticket(context, click, log_row)
    return feedback.handle_vote(context, click, log_row, _VOTES[payload.action])


def _route_admin_click(context: HandlerContext, click: ButtonClick, payload: ButtonPayload) -> HandlerResult:
    action, target_id, secondary_id = payload
    if action is ButtonAction.SAVE_REPLY:
        return ticket_answers.save_reply(context, click, target_id, reply_id=secondary_id)
    if action in (ButtonAction.ATTACH, ButtonAction.SEND_ENTRY):
        return ticket_answers.attach_entry(
            context, click, target_id, secondary_id, send=action is ButtonAction.SEND_ENTRY
        )
    if action is ButtonAction.CLOSE_TICKET:
        return admin_commands.close_ticket(context, click, str(target_id))
    return uploads.confirm_upload(context, click, target_id, action)


def _reply_on_error(context: HandlerContext, event: Event, run_handler: Callable[[], HandlerResult]) -> HandlerResult:
    """Send the admin any error that they can correct. A `StorageError` is retried instead."""
    try:
        return run_handler()
    except StorageError:
        raise
    except AskwellError as error:
        return HandlerResult([translate_reply(build_error_reply(event, error), context.language)])
