"""Adds Askwell to a python-telegram-bot `Application` that the host runs.

Two handlers surround the host's. The first selects Askwell's event before any host handler changes its state. The last
enqueues that event, unless a host handler has raised `ApplicationHandlerStop`.
"""

import asyncio
import sys
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from telegram import CallbackQuery, Update
from telegram.ext import (
    Application,
    ApplicationHandlerStop,
    BaseHandler,
    CallbackQueryHandler,
    ConversationHandler,
    InvalidCallbackData,
    MessageHandler,
    TypeHandler,
    filters,
)

from askwell.bots.delivery.embedded import EmbeddedRuntime, PluginBackend
from askwell.bots.events import ButtonClick, ChatMigration, Event, Message
from askwell.bots.router import COMMAND_NAMES
from askwell.bots.telegram.host import HostMessageSender, HostRequest
from askwell.bots.telegram.parser import PLATFORM, parse_update
from askwell.bots.telegram.renderer import CALLBACK_PREFIX
from askwell.engine.errors import ConflictError, ValidationError

ENQUEUE_TIMEOUT_SECONDS = 2
_UPDATE_QUEUE_TIMEOUT_SECONDS = 2
_STOP_POLL_SECONDS = 0.05
_FIRST_GROUP, _LAST_GROUP = -sys.maxsize, sys.maxsize
_CATCH_ALL_FILTERS = (filters.ALL, filters.TEXT, filters.UpdateType.MESSAGE, filters.UpdateType.MESSAGES)
_START_SENTINEL = Update(0)  # an Update, because a host's update processor may accept nothing else

type HostApplication = Application[Any, Any, Any, Any, Any, Any]
type Handler = BaseHandler[Any, Any, Any]

# Application.process_update checks all handlers in one task, so concurrent updates do not share this value.
_selection: ContextVar[tuple[object, Event | ChatMigration | None]] = ContextVar("selection", default=(None, None))


class TelegramPlugin:
    def __init__(self, askwell: PluginBackend) -> None:
        self._askwell = askwell

    def register(self, application: HostApplication, *, group: int = _LAST_GROUP) -> None:
        """Answer the updates that no handler of `application` matches.

        Messages are enqueued in the handler group `group`, which should contain no other handler.
        """
        if not isinstance(application, Application):
            raise ValidationError(f"application must be a telegram.ext.Application, not {type(application).__name__}.")
        if group <= _FIRST_GROUP:
            raise ValidationError(f"group ({group}) must be greater than {_FIRST_GROUP}.")
        if any(isinstance(handler, _PluginHandler) for handler in application.handlers.get(_FIRST_GROUP, ())):
            raise ConflictError("A TelegramPlugin is already registered on this application.")
        runtime, request = self._askwell.plugin_runtime, HostRequest(application.bot)
        runtime.add_platform(PLATFORM, application.bot.token, lambda: HostMessageSender(request))
        dispatcher = _Dispatcher(application, runtime, request)
        application.add_handler(_PluginHandler(dispatcher.select_event, dispatcher.intercept_update), _FIRST_GROUP)
        application.add_handler(_PluginHandler(_has_selected_event, dispatcher.enqueue_event), group)
        dispatcher.put_start_sentinel()


class _PluginHandler(BaseHandler[Any, Any, None]):
    def __init__(
        self, predicate: Callable[[object], bool], callback: Callable[[Any, Any], Coroutine[Any, Any, None]]
    ) -> None:
        super().__init__(callback, block=True)  # overrides Defaults(block=False)
        self._predicate = predicate

    def check_update(self, update: object) -> bool:
        return self._predicate(update)


class _Dispatcher:
    def __init__(self, application: HostApplication, runtime: EmbeddedRuntime, request: HostRequest) -> None:
        self._application = application
        self._runtime = runtime
        self._request = request
        self._stop_task: asyncio.Task[None] | None = None
        self._has_missed_start = False
        self._fetcher_task: asyncio.Task[Any] | None = None  # without concurrent updates, it runs every handler

    def put_start_sentinel(self) -> None:
        """The sentinel is processed once the application starts, which resumes queued jobs without a real update."""
        with suppress(asyncio.QueueFull):
            self._application.update_queue.put_nowait(_START_SENTINEL)

    def select_event(self, update: object) -> bool:
        """Record Askwell's event for `update`, and return whether to intercept `update` before the host's handlers."""
        self._request.loop = asyncio.get_running_loop()
        if self._application.running and (self._stop_task is None or self._stop_task.done()):
            self._stop_task = self._application.create_task(self._drain_on_stop(), name="askwell:drain_on_stop")
            self._has_missed_start = False
        event = self._parse_update(update) if isinstance(update, Update) else None
        _selection.set((update, event))
        return update is _START_SENTINEL or isinstance(event, ButtonClick)

    async def intercept_update(self, update: Update, context: object) -> None:
        if update is _START_SENTINEL:
            self._has_missed_start = not self._application.running
            self._fetcher_task = asyncio.current_task()
        elif await self._run_access_filters(update, context):
            await self.enqueue_event(update, context)
        raise ApplicationHandlerStop

    async def enqueue_event(self, update: Update, context: object) -> None:
        if event := _selection.get()[1]:
            # After the timeout the write continues in the background, so a locked database cannot stall the host.
            commit = _wait_for_result(
                self._runtime.submit(self._runtime.enqueue_events([event])), ENQUEUE_TIMEOUT_SECONDS
            )
            if self._has_backlog():  # queued updates are already acknowledged, so they can share one commit
                self._application.create_task(commit, update)
            else:
                await commit
        if self._has_missed_start:  # stop() was called before the first update, too early for _drain_on_stop
            await _wait_for_result(self._runtime.submit(self._runtime.drain()))

    def _has_backlog(self) -> bool:
        """Whether the current update came from `update_queue`, and others wait behind it."""
        is_from_queue = self._application.running and asyncio.current_task() is self._fetcher_task
        return is_from_queue and not self._application.update_queue.empty()

    def _parse_update(self, update: Update) -> Event | ChatMigration | None:
        if query := update.callback_query:
            # With arbitrary_callback_data, python-telegram-bot wraps any data that is not in its cache.
            data: object = query.data
            data = data.callback_data if isinstance(data, InvalidCallbackData) else data
            if not (isinstance(data, str) and data.startswith(CALLBACK_PREFIX)):
                return None
            query = CallbackQuery(query.id, query.from_user, query.chat_instance, query.message, data)
            update = Update(update.update_id, callback_query=query)
        event = parse_update(update, self._application.bot.bot)
        if isinstance(event, Message) and (event.command not in (None, *COMMAND_NAMES) or self._host_matches(update)):
            return None
        return event

    def _host_matches(self, update: Update) -> bool:
        try:
            return not all(_is_observer(handler, group) for group, handler, _ in self._iter_matches(update))
        except Exception:  # a host filter failed; the application reports that when it runs the filter itself
            return True

    def _iter_matches(self, update: Update, *excluded_types: type) -> Iterator[tuple[int, Handler, object]]:
        """Yield the first matching host handler of each group, with the result of its `check_update`."""
        for group, handlers in list(self._application.handlers.items()):
            for handler in handlers:
                result = not isinstance(handler, (_PluginHandler, *excluded_types)) and handler.check_update(update)
                if result is not None and result is not False:
                    yield group, handler, result
                    break

    async def _run_access_filters(self, update: Update, context: object) -> bool:
        """Pass a click to the host's handlers, except those for buttons. Return False if one of them stops it."""
        application = self._application
        defaults = getattr(application.bot, "defaults", None)
        for _, handler, result in self._iter_matches(update, CallbackQueryHandler, ConversationHandler):
            coroutine = handler.handle_update(update, application, result, context)
            is_blocking = handler.block if isinstance(handler.block, bool) else not defaults or defaults.block
            try:
                if is_blocking:
                    await coroutine
                else:
                    application.create_task(coroutine, update)
            except ApplicationHandlerStop:
                return False
            except Exception as error:
                if await application.process_error(update, error):
                    return False
        return True

    async def _drain_on_stop(self) -> None:
        """`Application.stop` awaits this task, and has not yet shut down the host's request object."""
        while self._application.running:
            await asyncio.sleep(_STOP_POLL_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._application.update_queue.join(), _UPDATE_QUEUE_TIMEOUT_SECONDS)
        with suppress(ConflictError):  # Askwell is already closed
            await _wait_for_result(self._runtime.submit(self._runtime.drain()))
        self._request.loop = None
        self.put_start_sentinel()


async def _wait_for_result(future: Future[Any], timeout: float | None = None) -> None:
    """A timeout does not cancel `future`. A CancelledError is not propagated: it would stop the host."""
    result = asyncio.wrap_future(future)
    await asyncio.wait([result], timeout=timeout)
    if result.done() and not result.cancelled():
        result.result()


def _has_selected_event(update: object) -> bool:
    selected_update, event = _selection.get()
    return selected_update is update and event is not None


def _is_observer(handler: Handler, group: int) -> bool:
    is_catch_all = isinstance(handler, MessageHandler) and handler.filters in _CATCH_ALL_FILTERS
    return isinstance(handler, TypeHandler) or (is_catch_all and group < 0)
