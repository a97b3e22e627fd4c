"""The durable queue: adding jobs, notifying their workers, and recording jobs that failed."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial

from sqlalchemy import Connection

from askwell.bots.access import AccessPolicy
from askwell.bots.delivery.batch_writer import BatchWriter
from askwell.bots.delivery.retry import retry_on_storage_error
from askwell.bots.delivery.worker import QueueWorker
from askwell.bots.events import ChatMigration, Event, Message
from askwell.bots.formatting.rich_text import Span
from askwell.bots.languages import translate_for_chat
from askwell.bots.messages import OutboundMessage, Reply
from askwell.bots.redaction import Redactor
from askwell.bots.storage import chat_migrations, jobs, threads
from askwell.bots.storage.jobs import Job, NewJob
from askwell.bots.storage.serialization import EVENT_CODEC, OUTBOUND_CODEC
from askwell.engine.database.connection import Database

INBOUND, OUTBOUND = "in ", "out "  # a partition key is one of these and a qualified chat id
logger = logging.getLogger(__name__)


class JobQueue:
    def __init__(self, database: Database, access: AccessPolicy, redact: Redactor) -> None:
        self.database = database
        self.writer = BatchWriter(database)
        self.workers: dict[str, QueueWorker] = {}  # by partition key prefix
        self._access = access
        self._redact = redact

    @property
    def is_idle(self) -> bool:
        return not self.writer.uncommitted_count and all(worker.is_idle for worker in self.workers.values())

    def create_worker(self, prefix: str, process_job: Callable[[Job], Awaitable[None]]) -> QueueWorker:
        async def process_or_fail(job: Job) -> None:
            try:
                await process_job(job)
            except Exception as error:
                await self.mark_failed(job, self.log_error(job, error))

        self.workers[prefix] = QueueWorker(self.database, prefix, process_or_fail)
        return self.workers[prefix]

    async def enqueue_events(self, events: Sequence[Event | ChatMigration]) -> None:
        """Return after the commit. Duplicates, and events that the access policy excludes, are dropped."""
        candidates: list[tuple[Event, bool]] = []
        for event in events:
            if isinstance(event, ChatMigration):
                await self.record_chat_migration(event)
            elif (is_accepted := self._access.should_enqueue(event)) or (
                isinstance(event, Message) and event.is_thread_reply
            ):
                candidates.append((event, is_accepted))
        if candidates:
            self._notify_workers(await self.writer.write(partial(self._insert_events, candidates)))

    async def enqueue_messages(
        self, operation: Callable[[Connection], Sequence[OutboundMessage]], qualified_user_id: str = ""
    ) -> None:
        """Commit `operation` and the messages that it returns in one transaction."""

        def insert_messages(connection: Connection) -> list[NewJob]:
            new_jobs = [build_outbound_job(message, qualified_user_id) for message in operation(connection)]
            jobs.insert_jobs(connection, new_jobs)
            return new_jobs

        self._notify_workers(await self.writer.write(insert_messages))

    async def notify_admins(self, text: str) -> None:
        logger.error("%s", text)
        await self.enqueue_messages(partial(self._build_notifications, text))

    def log_error(self, job: Job, error: Exception) -> str:
        """Log a redacted traceback. Return a reason with only the type, since a message may quote a user."""
        logger.error("A job in the partition '%s' failed.\n%s", job.partition_key, self._redact.format_traceback(error))
        return f"It failed with {type(error).__name__}; the bot's log has more."

    async def mark_failed(self, job: Job, reason: str, *replies: OutboundMessage) -> None:
        """Keep `job` for `/retry`, unblock its partition, and notify the admins."""
        subject = "A message from" if job.partition_key.startswith(INBOUND) else "A reply to"
        text = f"{subject} {job.partition_key.partition(' ')[2]} failed. {reason} The retry command tries it again."
        logger.error("%s", text)

        def record_failure(connection: Connection) -> list[OutboundMessage]:
            # A job with no user is itself a notification, and reporting its failure could loop.
            is_reported = jobs.mark_failed(connection, job.id, reason) and job.qualified_user_id
            return [*replies, *self._build_notifications(text, connection)] if is_reported else []

        await self.enqueue_messages(record_failure)

    async def record_chat_migration(self, migration: ChatMigration) -> None:
        old_id, new_id = migration.old_chat_id, migration.new_chat_id
        if self._access.get_current_chat_id(old_id) != new_id:
            logger.info("The chat %s is now %s. Askwell follows it; no setting needs to change.", old_id, new_id)
            await self.writer.write(partial(chat_migrations.record_chat_migration, old_id=old_id, new_id=new_id))
            self._access.add_chat_migrations({old_id: new_id})

    async def load_chat_migrations(self) -> None:
        def read_rows() -> dict[str, str]:
            with self.database.read() as connection:
                return chat_migrations.load_chat_migrations(connection)

        self._access.add_chat_migrations(await retry_on_storage_error(lambda: asyncio.to_thread(read_rows)))

    def _insert_events(self, candidates: Sequence[tuple[Event, bool]], connection: Connection) -> Iterable[NewJob]:
        """An event that is not accepted yet is a thread reply, which is stored only if the bot follows its thread."""
        jobs_by_digest: dict[str, NewJob] = {}
        for event, is_accepted in candidates:
            if isinstance(event, Message) and not is_accepted:
                is_accepted = threads.record_thread_reply(connection, event) and self._access.is_authorized(event)
            if is_accepted:
                chat_id = event.address.qualified_chat_id
                digest = hashlib.blake2b(f"{chat_id} {event.deduplication_key}".encode(), digest_size=16).hexdigest()
                payload = self._redact(EVENT_CODEC.dump_json(event).decode())  # users paste tokens into chats
                jobs_by_digest.setdefault(digest, NewJob(INBOUND + chat_id, event.qualified_user_id, payload))
        if jobs_by_digest:
            jobs.insert_unseen_jobs(connection, jobs_by_digest)
        return jobs_by_digest.values()

    def _notify_workers(self, new_jobs: Iterable[NewJob]) -> None:
        for job in new_jobs:
            if worker := self.workers.get(job.partition_key.partition(":")[0] + ":"):
                worker.notify(job.partition_key)

    def _build_notifications(self, text: str, connection: Connection) -> list[Reply]:
        spans = tuple(Span(line, untrusted=True) for line in text.splitlines(keepends=True))  # translated separately
        replies = [Reply(address, spans, importance="expendable") for address in self._access.get_admin_addresses()]
        return [translate_for_chat(connection, self._access, reply) for reply in replies]


def build_outbound_job(message: OutboundMessage, qualified_user_id: str) -> NewJob:
    user_id = (isinstance(message, Reply) and message.subject_user_id) or qualified_user_id
    return NewJob(OUTBOUND + message.address.qualified_chat_id, user_id, OUTBOUND_CODEC.dump_json(message).decode())
