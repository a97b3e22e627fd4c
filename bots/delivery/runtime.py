"""The running bot, for `serve` and the plugins: queue workers, background training, site sync and daily cleanup."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING

from askwell.bots.adapter import MessageSender
from askwell.bots.delivery.inbox import Inbox
from askwell.bots.delivery.outbox import Outbox
from askwell.bots.delivery.queue import INBOUND, OUTBOUND, JobQueue
from askwell.bots.delivery.retry import retry_on_storage_error
from askwell.bots.delivery.sync_scheduler import SyncScheduler
from askwell.bots.privacy.retention import prune_conversations
from askwell.bots.redaction import Redactor
from askwell.bots.router import EventRouter
from askwell.bots.storage.cleanup import delete_expired_rows

if TYPE_CHECKING:
    from askwell.engine.engine import Engine

# Together these fit in Docker's ten-second stop timeout. Unfinished jobs stay in the database.
DRAIN_TIMEOUT_SECONDS = 6
_CURRENT_JOBS_TIMEOUT_SECONDS = 2.5
_CHAT_MIGRATION_REFRESH_SECONDS = 5
_CLEANUP_INTERVAL_SECONDS = 24 * 3600
_HANDLER_THREAD_COUNT = 2  # one can run the encoder while the other holds the GIL; a third only adds contention
logger = logging.getLogger(__name__)


class BotRuntime:
    def __init__(
        self,
        router: EventRouter,
        load_engine: Callable[[], Engine],
        redact: Redactor,
        retention_days: int | None,
        sync_scheduler: SyncScheduler | None = None,
    ) -> None:
        self.queue = JobQueue(router.database, router.access, redact)
        self._router = router
        self._load_engine = load_engine
        self._retention_days = retention_days
        self._sync_scheduler = sync_scheduler
        self._executor = ThreadPoolExecutor(_HANDLER_THREAD_COUNT, "askwell-handler")
        self._task_group = asyncio.TaskGroup()
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._engine_loaded = asyncio.Event()
        self._is_stopped = False

    @asynccontextmanager
    async def run(self) -> AsyncIterator[None]:
        """Events can be enqueued inside the block. They are handled once the engine has loaded."""
        async with self._task_group:
            await self.queue.load_chat_migrations()
            for run_task in (
                self.queue.writer.run,
                self._train,
                self._refresh_chat_migrations,
                self._clean_up_daily,
                self._sync_sites,
            ):
                self._tasks[run_task.__name__] = self._task_group.create_task(run_task())
            try:
                yield
                await self._shut_down()
            finally:
                self._is_stopped = True
                for task in self._tasks.values():
                    task.cancel()
                self._executor.shutdown(wait=False, cancel_futures=True)

    def add_sender(self, sender: MessageSender) -> None:
        """Start the workers of `sender`'s platform, replacing any earlier ones."""
        if self._is_stopped:  # a new task would never be cancelled
            return
        inbox = Inbox(self.queue, self._router, sender, self._executor)
        outbox = Outbox(self.queue, self._router.access, sender)

        async def run_workers() -> None:
            await self._engine_loaded.wait()
            await asyncio.gather(inbound_worker.run(), outbound_worker.run())

        if previous_task := self._tasks.get(sender.name):
            previous_task.cancel()
        inbound_worker = self.queue.create_worker(f"{INBOUND}{sender.name}:", inbox.process_job)
        outbound_worker = self.queue.create_worker(f"{OUTBOUND}{sender.name}:", outbox.process_job)
        self._tasks[sender.name] = self._task_group.create_task(run_workers())

    async def drain(self) -> bool:
        """Wait up to `DRAIN_TIMEOUT_SECONDS` for the queue to become idle, and return whether it did."""
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_TIMEOUT_SECONDS):
                while not self.queue.is_idle:
                    await asyncio.sleep(0.02)
                return True
        return False

    async def _shut_down(self) -> None:
        if not await self.drain():
            logger.warning("Some jobs are unfinished. They are kept, and will run at the next start.")
            with suppress(TimeoutError):
                async with asyncio.timeout(_CURRENT_JOBS_TIMEOUT_SECONDS):
                    await asyncio.gather(*(worker.finish_current_jobs() for worker in self.queue.workers.values()))

    async def _train(self) -> None:
        loop = asyncio.get_running_loop()

        @lru_cache(maxsize=1)  # training is retried every few minutes, and a repeated failure is reported once
        def report_failure(reason: str) -> None:
            text = f"Training failed, and the previous model keeps answering. {reason}"
            asyncio.run_coroutine_threadsafe(self.queue.notify_admins(text), loop)

        engine = await retry_on_storage_error(lambda: asyncio.to_thread(self._load_engine))
        training = ExitStack()
        training.enter_context(engine.train_in_background(on_failure=report_failure))
        self._engine_loaded.set()
        try:
            await asyncio.Future()
        finally:
            await asyncio.to_thread(training.close)

    async def _refresh_chat_migrations(self) -> None:
        while not self.queue.database.is_sqlite:  # another replica may record one
            await asyncio.sleep(_CHAT_MIGRATION_REFRESH_SECONDS)
            await self.queue.load_chat_migrations()

    async def _sync_sites(self) -> None:
        if self._sync_scheduler:
            await self._engine_loaded.wait()
            await self._sync_scheduler.run(self.queue.notify_admins)

    async def _clean_up_daily(self) -> None:
        while True:
            await retry_on_storage_error(lambda: asyncio.to_thread(self._delete_old_rows))
            await asyncio.sleep(_CLEANUP_INTERVAL_SECONDS)

    def _delete_old_rows(self) -> None:
        with self.queue.database.write() as connection:
            delete_expired_rows(connection)
        if self._retention_days and (row_count := prune_conversations(self.queue.database, self._retention_days)):
            logger.info("Deleted %s log rows older than %s days.", row_count, self._retention_days)
