"""Processing an inbound job: route its event, then commit the result and delete the job in one transaction."""

import asyncio
import threading
from concurrent.futures import CancelledError, Executor
from dataclasses import replace
from datetime import UTC
from functools import partial

from sqlalchemy import Connection

from askwell.bots import strings
from askwell.bots.adapter import MessageSender
from askwell.bots.delivery.queue import JobQueue
from askwell.bots.delivery.retry import Backoff, retry_on_storage_error
from askwell.bots.errors import PermanentError
from askwell.bots.events import Event
from askwell.bots.formatting.translation import translate_reply
from askwell.bots.languages import resolve_language
from askwell.bots.messages import HandlerResult, OutboundMessage, build_error_reply, build_reply
from askwell.bots.router import EventRouter
from askwell.bots.storage import jobs
from askwell.bots.storage.jobs import Job
from askwell.bots.storage.serialization import EVENT_CODEC
from askwell.bots.storage.uploads import Upload
from askwell.engine.database.tables.base import get_utc_now

MAX_FAILURES = 3
MAX_CRASHES = 5


class Inbox:
    def __init__(self, queue: JobQueue, router: EventRouter, sender: MessageSender, executor: Executor) -> None:
        self._queue = queue
        self._router = router
        self._sender = sender
        self._executor = executor
        self._start_time = get_utc_now()

    async def process_job(self, job: Job) -> None:
        event = EVENT_CODEC.validate_json(job.payload)
        if event.send_time is None:
            event = replace(event, send_time=job.time.replace(tzinfo=UTC).timestamp())
        reason, backoff = "The bot stopped each time it was handled.", Backoff()
        for _ in range(MAX_FAILURES if job.attempts < MAX_CRASHES else 0):
            try:
                result = await self._run_handler(job, event)
                await self._queue.enqueue_messages(partial(_complete_job, job, result), job.qualified_user_id)
            except Exception as error:
                reason = self._queue.log_error(job, error)
                await backoff.wait(error)
            else:
                return
        apology = build_reply(event, strings.INTERNAL_ERROR(event.language))
        await self._queue.mark_failed(job, reason, *([apology] if self._router.access.requires_reply(event) else []))

    async def _run_handler(self, job: Job, event: Event) -> HandlerResult:
        upload = None
        if attachment := self._router.get_import_attachment(event):
            try:
                upload = await self._sender.download_attachment(attachment)
            except PermanentError as error:
                language = await asyncio.to_thread(resolve_language, self._queue.database, self._router.access, event)
                return HandlerResult([translate_reply(build_error_reply(event, error), language)])
        # An admin's import or export can take minutes, so it must not occupy a thread that answers questions.
        executor = None if self._router.access.is_admin(event) else self._executor
        loop, cancellation = asyncio.get_running_loop(), threading.Event()
        run = partial(loop.run_in_executor, executor, self._route_event, job, event, upload, cancellation)
        try:
            with self._queue.writer.track_event():
                return await retry_on_storage_error(run)
        finally:
            cancellation.set()  # otherwise a crawl's thread would block the process's exit

    def _route_event(
        self, job: Job, event: Event, upload: Upload | None, cancellation: threading.Event
    ) -> HandlerResult:
        def raise_if_cancelled(*progress: object) -> None:
            if cancellation.is_set():
                raise CancelledError

        if job.time < self._start_time:  # the job may have crashed the previous process
            with self._queue.database.write() as connection:
                jobs.increment_attempts(connection, job.id)
        key = f"job:{job.id}"
        return self._router.route_event(event, idempotency_key=key, upload=upload, progress=raise_if_cancelled)


def _complete_job(job: Job, result: HandlerResult, connection: Connection) -> list[OutboundMessage]:
    return result.apply(connection) if jobs.delete_job(connection, job.id) else []
