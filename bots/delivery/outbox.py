"""Processing an outbound job: send its message, with retries through rate limits and outages."""

import logging
from dataclasses import replace
from datetime import timedelta
from functools import partial

from sqlalchemy import Connection

from askwell.bots import metrics
from askwell.bots.access import AccessPolicy
from askwell.bots.adapter import MessageSender
from askwell.bots.delivery.queue import JobQueue
from askwell.bots.delivery.retry import Backoff
from askwell.bots.errors import ChatMigratedError, ChatUnreachableError, PermanentError, TransientError
from askwell.bots.events import ChatMigration
from askwell.bots.formatting.rich_text import Span, split_rich_text
from askwell.bots.messages import CallbackAck, OutboundMessage, Reply
from askwell.bots.storage import jobs, tickets
from askwell.bots.storage.console_tokens import create_sign_in_url
from askwell.bots.storage.jobs import Job
from askwell.bots.storage.serialization import OUTBOUND_CODEC
from askwell.engine.database.tables.base import get_utc_now

MAX_ISOLATED_FAILURES = 12  # failures of one message while the platform accepts others
MAX_MESSAGE_AGE = timedelta(hours=24)
logger = logging.getLogger(__name__)


class Outbox:
    def __init__(self, queue: JobQueue, access: AccessPolicy, sender: MessageSender) -> None:
        self._queue = queue
        self._access = access
        self._sender = sender
        self._sent_count = 0
        self._is_in_outage = False

    async def process_job(self, job: Job) -> None:
        message = OUTBOUND_CODEC.validate_json(job.payload)
        if isinstance(message, Reply) and (request := message.sign_in):
            create_url = partial(create_sign_in_url, console_url=request.console_url, user_id=request.user_id)
            message = replace(message, text=(*message.text, Span("\n" + await self._queue.writer.write(create_url))))
        parts = self._split_message(message)
        try:
            for index in range(job.progress or 0, len(parts)):
                message_id = await self._send_with_retries(job, parts[index])
                next_index = index + 1 if index + 1 < len(parts) else None
                await self._queue.writer.write(partial(self._record_sent_part, job, message, message_id, next_index))
        except PermanentError as error:
            await self._handle_permanent_error(job, message, error)

    def _split_message(self, message: OutboundMessage) -> list[OutboundMessage]:
        if not isinstance(message, Reply):
            return [message]
        *leading_texts, last_text = split_rich_text(message.text, self._sender.fits_message_limit)
        return [*(replace(message, text=text, buttons=()) for text in leading_texts), replace(message, text=last_text)]

    async def _send_with_retries(self, job: Job, part: OutboundMessage) -> str | None:
        backoff, isolated_failure_count, previous_sent_count = Backoff(), 0, self._sent_count
        while True:
            address = self._access.resolve_address(part.address)
            try:
                message_id = await self._sender.send_message(replace(part, address=address))
            except ChatMigratedError as error:
                if error.new_chat_id == address.chat_id:
                    raise PermanentError(str(error)) from None
                new_chat_id = f"{address.platform}:{error.new_chat_id}"
                await self._queue.record_chat_migration(ChatMigration(part.address.qualified_chat_id, new_chat_id))
            except TransientError as error:
                if error.retry_after is None:
                    isolated_failure_count += self._sent_count > previous_sent_count
                    if not self._is_in_outage:
                        logger.warning("%s Replies wait, and are sent when it is back.", error)
                    self._is_in_outage = True
                previous_sent_count = self._sent_count
                # A late acknowledgement is useless, and would delay the replies behind it.
                is_expired = isinstance(part, CallbackAck) or get_utc_now() - job.time > MAX_MESSAGE_AGE
                if is_expired or isolated_failure_count >= MAX_ISOLATED_FAILURES:
                    raise PermanentError(str(error)) from None
                metrics.SENDS.labels(address.platform, "retried").inc()
                await backoff.wait(error)
            else:
                self._sent_count += 1
                self._is_in_outage = False
                metrics.SENDS.labels(address.platform, "sent").inc()
                return message_id

    def _record_sent_part(
        self, job: Job, message: OutboundMessage, message_id: str | None, next_index: int | None, connection: Connection
    ) -> None:
        if isinstance(message, Reply) and message.ticket_id and message_id:
            chat_id = self._access.get_current_chat_id(message.address.qualified_chat_id)
            tickets.add_post(connection, message.ticket_id, chat_id, message_id)
        if next_index is None:
            jobs.delete_job(connection, job.id)
        else:
            jobs.save_progress(connection, job.id, next_index)

    async def _handle_permanent_error(self, job: Job, message: OutboundMessage, error: PermanentError) -> None:
        metrics.SENDS.labels(self._sender.name, "failed").inc()
        is_blocked = isinstance(error, ChatUnreachableError) and message.importance == "ordinary"
        if is_blocked or message.importance == "expendable":
            logger.warning("A reply to %s was not delivered. %s", message.address.qualified_chat_id, error)
            await self._queue.writer.write(lambda connection: jobs.delete_job(connection, job.id))
        else:
            await self._queue.mark_failed(job, str(error))
