"""The plugins' runtime: a `BotRuntime` on an event loop in its own thread, so that it never blocks the host's."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, Protocol

from askwell.bots.adapter import MessageSender, PlatformSpec
from askwell.bots.delivery.runtime import BotRuntime
from askwell.bots.events import ChatMigration, Event
from askwell.bots.redaction import Redactor
from askwell.engine.errors import ConfigurationError, ConflictError

logger = logging.getLogger(__name__)


class PluginBackend(Protocol):
    """What a plugin needs from `Askwell`."""

    @property
    def settings(self) -> Any: ...

    @property
    def plugin_runtime(self) -> EmbeddedRuntime: ...


class EmbeddedRuntime:
    """`add_platform`, `submit` and `close` may be called from any thread. Coroutines must run through `submit`."""

    def __init__(self, runtime: BotRuntime, platforms: Mapping[str, PlatformSpec], redact: Redactor) -> None:
        self._runtime = runtime
        self._platforms = platforms
        self._redact = redact
        self._tokens: dict[str, str] = {}
        self._loop = asyncio.new_event_loop()
        self._started = asyncio.Event()
        self._stop_requested = asyncio.Event()
        self._thread = threading.Thread(target=self._run_loop, name="askwell", daemon=True)
        self._thread.start()

    def add_platform(self, name: str, token: str, create_sender: Callable[[], MessageSender]) -> None:
        """Start handling the jobs of platform `name`. A later call with the same `token` replaces the sender."""
        if problem := next(self._platforms[name].check_settings(is_plugin=True), None):
            raise ConfigurationError(f"{problem.text} {problem.fix}")
        if self._tokens.setdefault(name, token) != token:  # a partition key has no bot id
            raise ConflictError(f"This Askwell already serves another {name.title()} bot. Give each its own `home`.")
        self._redact.add_secret(token)

        async def add_sender() -> None:
            self._runtime.add_sender(create_sender())

        self.submit(add_sender())

    def submit[T](self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        """Schedule `coroutine` on the runtime's loop. In a host's loop, await it with `asyncio.wrap_future`."""

        async def run_when_started() -> T:
            await self._started.wait()
            return await coroutine

        if self._loop.is_closed():
            coroutine.close()
            raise ConflictError("Askwell is closed. Keep it open while the host bot runs.")
        return asyncio.run_coroutine_threadsafe(run_when_started(), self._loop)

    async def enqueue_events(self, events: Sequence[Event | ChatMigration]) -> None:
        await self._runtime.queue.enqueue_events(events)

    async def drain(self) -> bool:
        return await self._runtime.drain()

    def close(self) -> None:
        """Drain the queue, then stop the workers and training."""
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop_requested.set)
            self._thread.join()

    def _run_loop(self) -> None:
        try:
            asyncio.run(self._run(), loop_factory=lambda: self._loop)
        except Exception as error:
            if threading.main_thread().is_alive():  # at interpreter exit, executors refuse new work
                logger.error("Askwell stopped.\n%s", self._redact.format_traceback(error))

    async def _run(self) -> None:
        async with self._runtime.run():
            self._started.set()
            await self._stop_requested.wait()
