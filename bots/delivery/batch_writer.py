"""Group commit: the writes that arrive during one transaction share the next one, and its disk flush."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Connection

from askwell.bots.delivery.retry import retry_on_storage_error
from askwell.engine.database.connection import Database
from askwell.engine.errors import StorageError

_MAX_BATCH_SIZE = 200
_DELAY_SECONDS_PER_EVENT, _MAX_DELAY_SECONDS = 0.001, 0.05


class _PendingWrite(NamedTuple):
    operation: Callable[[Connection], Any]
    result: asyncio.Future[Any]


class BatchWriter:
    def __init__(self, database: Database) -> None:
        self.is_healthy = True  # false from a failed commit until the next successful one
        self.uncommitted_count = 0
        self._in_flight_count = 0
        self._database = database
        self._pending_writes: asyncio.Queue[_PendingWrite] = asyncio.Queue()
        self._executor = ThreadPoolExecutor(1, "askwell-writer")

    async def write[T](self, operation: Callable[[Connection], T]) -> T:
        """Run `operation` in a transaction, in call order, and return after the commit."""
        result: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._pending_writes.put_nowait(_PendingWrite(operation, result))
        self.uncommitted_count += 1
        try:
            return await result
        finally:
            self.uncommitted_count -= 1

    @contextmanager
    def track_event(self) -> Iterator[None]:
        """Count an event that is being handled, and so will soon write."""
        self._in_flight_count += 1
        try:
            yield
        finally:
            self._in_flight_count -= 1

    async def run(self) -> None:
        try:
            while True:
                batch = [await self._pending_writes.get()]
                if self._in_flight_count > 1:  # delay the commit to increase the batch size under concurrent load
                    await asyncio.sleep(min(self._in_flight_count * _DELAY_SECONDS_PER_EVENT, _MAX_DELAY_SECONDS))
                while len(batch) < _MAX_BATCH_SIZE and not self._pending_writes.empty():
                    batch.append(self._pending_writes.get_nowait())
                await self._write_batch(batch)
        finally:
            self._executor.shutdown(wait=False)

    async def _write_batch(self, batch: Sequence[_PendingWrite]) -> None:
        loop = asyncio.get_running_loop()
        try:
            values = await retry_on_storage_error(lambda: loop.run_in_executor(self._executor, self._commit, batch))
        except Exception as error:
            if len(batch) > 1:  # isolate the failing write
                for write in batch:
                    await self._write_batch([write])
            elif not batch[0].result.done():
                batch[0].result.set_exception(error)
            return
        for write, value in zip(batch, values, strict=True):
            if not write.result.done():
                write.result.set_result(value)

    def _commit(self, batch: Sequence[_PendingWrite]) -> list[Any]:
        try:
            with self._database.write() as connection:
                values = [write.operation(connection) for write in batch]
        except StorageError:
            self.is_healthy = False
            raise
        self.is_healthy = True
        return values
