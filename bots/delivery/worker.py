"""Running queued jobs: in order within a partition, concurrently across partitions."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import islice

from askwell.bots.delivery.retry import Backoff
from askwell.bots.storage import jobs
from askwell.bots.storage.jobs import JOBS_PER_FETCH, Job
from askwell.bots.storage.locks import LocksLostError, create_partition_locks
from askwell.engine.database.connection import Database
from askwell.engine.errors import StorageError

POLL_INTERVAL_SECONDS = 1  # for jobs that an earlier run or another process queued
_MAX_CONCURRENT_PARTITIONS = 256
logger = logging.getLogger(__name__)


class QueueWorker:
    """Runs the partitions whose keys start with `prefix`. `process_job` must delete its job or mark it failed."""

    def __init__(self, database: Database, prefix: str, process_job: Callable[[Job], Awaitable[None]]) -> None:
        self._database = database
        self._prefix = prefix
        self._process_job = process_job
        self._locks = create_partition_locks(database, prefix)
        self._executor = ThreadPoolExecutor(1, "askwell-queue")
        self._ready_keys: dict[str, None] = {}  # an ordered set
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._wakeup = asyncio.Event()
        self._is_fetching = True
        self._is_stopping = False

    @property
    def is_idle(self) -> bool:
        return not (self._ready_keys or self._tasks or self._is_fetching)

    def notify(self, partition_key: str) -> None:
        self._ready_keys[partition_key] = None
        if partition_key not in self._tasks:
            self._wakeup.set()

    async def finish_current_jobs(self) -> None:
        self._is_stopping = True
        if self._tasks:
            await asyncio.wait(self._tasks.values())

    async def run(self) -> None:
        next_poll_time, backoff = 0.0, Backoff()
        loop = asyncio.get_running_loop()
        try:
            while True:
                try:
                    if time.monotonic() >= next_poll_time:
                        keys = await loop.run_in_executor(self._executor, self._find_waiting_partitions)
                        self._ready_keys.update(dict.fromkeys(keys))
                        next_poll_time = time.monotonic() + POLL_INTERVAL_SECONDS
                    await self._start_ready_partitions()
                except StorageError as error:
                    logger.warning("%s Trying again.", error)
                    if isinstance(error, LocksLostError):
                        self._cancel_tasks()
                    await backoff.wait()
                    continue
                backoff = Backoff()
                with suppress(TimeoutError):
                    async with asyncio.timeout(next_poll_time - time.monotonic()):
                        await self._wakeup.wait()
        finally:
            self._cancel_tasks()
            self._executor.submit(self._locks.close)
            self._executor.shutdown(wait=False)

    def _find_waiting_partitions(self) -> list[str]:
        with self._database.read() as connection:
            return jobs.find_waiting_partitions(connection, self._prefix)

    async def _start_ready_partitions(self) -> None:
        self._wakeup.clear()
        capacity = 0 if self._is_stopping else _MAX_CONCURRENT_PARTITIONS - len(self._tasks)
        keys = list(islice((key for key in self._ready_keys if key not in self._tasks), capacity))
        for key in keys:
            del self._ready_keys[key]
        self._is_fetching = True
        loop = asyncio.get_running_loop()
        jobs_by_key = await loop.run_in_executor(self._executor, self._lock_and_fetch, keys, list(self._tasks))
        self._is_fetching = False
        for key, partition_jobs in jobs_by_key.items():
            self._tasks[key] = asyncio.create_task(self._run_partition(key, partition_jobs))
            self._tasks[key].add_done_callback(partial(self._remove_task, key))
        if keys and len(keys) == capacity:
            self._wakeup.set()

    def _lock_and_fetch(self, keys: list[str], running_keys: list[str]) -> dict[str, list[Job]]:
        # Lock before reading: by then, the previous owner has committed all its work.
        jobs_by_key: dict[str, list[Job]] = {}
        if locked_keys := self._locks.acquire(keys):
            with self._database.open_connection() as connection:
                jobs_by_key = jobs.fetch_next_jobs(connection, locked_keys)
        self._locks.release_except([*running_keys, *jobs_by_key])
        return jobs_by_key

    async def _run_partition(self, key: str, partition_jobs: Sequence[Job]) -> None:
        for job in partition_jobs:
            if not self._is_stopping:
                await self._process_job(job)
        # There may be more jobs: beyond this fetch, or added by another replica in the meantime.
        if len(partition_jobs) == JOBS_PER_FETCH or not self._database.is_sqlite:
            self._ready_keys[key] = None

    def _remove_task(self, key: str, task: asyncio.Task[None]) -> None:
        del self._tasks[key]
        if self._ready_keys:
            self._wakeup.set()

    def _cancel_tasks(self) -> None:
        for task in self._tasks.values():
            task.cancel()
