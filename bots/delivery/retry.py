"""Retries with exponential backoff."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable

from askwell.engine.errors import StorageError

INITIAL_DELAY_SECONDS = 0.25
MAX_DELAY_SECONDS = 15
logger = logging.getLogger(__name__)


class Backoff:
    def __init__(self) -> None:
        self._delay = INITIAL_DELAY_SECONDS

    async def wait(self, error: Exception | None = None) -> None:
        """Sleep for the `retry_after` of `error` if it has one, or else for twice the previous delay, with jitter."""
        await asyncio.sleep(getattr(error, "retry_after", None) or self._delay * random.uniform(0.7, 1))
        self._delay = min(2 * self._delay, MAX_DELAY_SECONDS)


async def retry_on_storage_error[T](operation: Callable[[], Awaitable[T]]) -> T:
    """Retry `operation` on `StorageError`, with exponential backoff and no attempt limit."""
    backoff = Backoff()
    while True:
        try:
            return await operation()
        except StorageError as error:
            logger.warning("%s Trying again.", error)
            await backoff.wait()
