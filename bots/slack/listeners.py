"""Decides which requests of a host's Bolt app go to Askwell. Only this module uses Bolt's listener internals.

Bolt runs all global middleware, then the first listener whose matchers and middleware accept the request. Askwell
adds a last middleware to every host listener, and a last listener. Bolt itself therefore runs each host middleware,
exactly once, and the order of registration does not matter.
"""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from copy import copy
from typing import Any

from slack_bolt import App, BoltRequest, BoltResponse
from slack_bolt.async_app import AsyncApp, AsyncBoltRequest

from askwell.bots.slack.parser import MESSAGE_EVENT_TYPES, Payload
from askwell.bots.slack.renderer import ACTION_ID_PREFIX
from askwell.engine.errors import AskwellError

ENQUEUE_TIMEOUT_SECONDS = 2.8  # Slack expects the acknowledgement within 3 seconds
_MAX_DECLINED_MENTIONS = 1000
_REPLY_NAMES = frozenset({"say", "say_stream", "respond", "client", "chat_postMessage", "context", "args"})

logger = logging.getLogger(__name__)

type Request = BoltRequest | AsyncBoltRequest
type Listener = Any  # Bolt's Listener or AsyncListener
type EnqueueRequest = Callable[[Request], Future[bool]]
"""The future's result is False if Askwell does not serve the request's workspace."""


def has_router(app: App | AsyncApp) -> bool:
    return isinstance(getattr(app, _get_list_attribute(app)), _ListenerList)


def install_router(app: App | AsyncApp, enqueue: EnqueueRequest, slash_command: str) -> None:
    attribute = _get_list_attribute(app)
    setattr(app, attribute, _ListenerList(getattr(app, attribute), enqueue, slash_command))


def _get_list_attribute(app: App | AsyncApp) -> str:
    return "_async_listeners" if isinstance(app, AsyncApp) else "_listeners"


class _ListenerList(list[Listener]):
    """Replaces the app's listener list, over which Bolt iterates once per request."""

    def __init__(self, listeners: list[Listener], enqueue: EnqueueRequest, slash_command: str) -> None:
        super().__init__(listeners)
        self._enqueue = enqueue
        self._slash_command = slash_command
        self._declined_mentions: dict[tuple[str, str], str] = {}  # (channel, ts) -> the type of the first event
        self._lock = threading.Lock()

    def __iter__(self) -> Iterator[Listener]:
        has_host_listener_run = False
        for listener in self.copy():
            hook, hooked_listener = _Hook(self, listener), copy(listener)
            hooked_listener.middleware = [*listener.middleware, hook]
            yield hooked_listener
            has_host_listener_run |= hook.has_run  # Bolt continues after a listener that does not call ack()
        if not has_host_listener_run:
            yield _FallbackListener(self)

    async def route_matched(self, request: Request, listener: Listener) -> BoltResponse | None:
        """The host's `listener` accepted `request`. Return None to run it, or else the response that replaces it."""
        body = request.body
        if _is_message_event(body):
            if await _is_passive_catch_all(listener, request):
                response = await self._route_message(request)
                return response if response and response.status != 200 else None
        elif body.get("command") == self._slash_command or _is_askwell_button(body):
            probe = {"command": "/probe"} if "command" in body else {"actions": [{"action_id": "probe"}]}
            if await _is_catch_all(listener, request, body | probe):
                return await self._enqueue_request(request)
        return None

    async def route_unmatched(self, request: Request) -> BoltResponse | None:
        """No host listener accepted `request`. Return None to leave it unhandled."""
        if _is_message_event(request.body):
            return await self._route_message(request)
        if request.body.get("command") in (self._slash_command, "/ask") or _is_askwell_button(request.body):
            return await self._enqueue_request(request)
        return None

    async def _route_message(self, request: Request) -> BoltResponse | None:
        """If the host may handle the other event of a mention, wait until it has declined that one too."""
        if await self._may_handle_paired_event(request) and not self._record_declined(request.body["event"]):
            return BoltResponse(status=200)
        return await self._enqueue_request(request)

    async def _may_handle_paired_event(self, request: Request) -> bool:
        """Runs matchers only, because listener middleware may have side effects."""
        paired_event = _build_paired_event(request.body["event"], request.context.bot_user_id)
        if paired_event is None:
            return False
        for listener in self.copy():
            is_match = await _evaluate_matchers(listener, request, request.body | {"event": paired_event})
            if is_match and not await _is_passive_catch_all(listener, request):
                return True
        return False

    def _record_declined(self, event: Payload) -> bool:
        """Return whether the host has now declined both events of the mention."""
        with self._lock:
            if len(self._declined_mentions) >= _MAX_DECLINED_MENTIONS:
                del self._declined_mentions[next(iter(self._declined_mentions))]
            first_type = self._declined_mentions.setdefault((event["channel"], event["ts"]), event["type"])
        return bool(first_type != event["type"])

    async def _enqueue_request(self, request: Request) -> BoltResponse | None:
        try:
            is_accepted = await _wait_for_result(self._enqueue(request), request)
        except Exception as error:
            reason = error if isinstance(error, AskwellError) else type(error).__name__  # others may quote a token
            logger.warning("A Slack request was not stored, and is not acknowledged: %s", reason)
            return BoltResponse(status=503)
        return BoltResponse(status=200) if is_accepted else None


def _is_message_event(body: Payload) -> bool:
    return body.get("event", {}).get("type") in MESSAGE_EVENT_TYPES


def _is_askwell_button(body: Payload) -> bool:
    actions = body.get("actions", []) if body.get("type") == "block_actions" else []
    return any(action.get("action_id", "").startswith(ACTION_ID_PREFIX) for action in actions)


def _build_paired_event(event: Payload, bot_user_id: str | None) -> Payload | None:
    """Slack sends a mention in a channel as both `app_mention` and `message`. Return the one that `event` is not."""
    if event["type"] == "app_mention":
        subtype = {"subtype": "file_share"} if event.get("files") else {}
        return {"channel_type": "channel"} | subtype | event | {"type": "message"}
    has_mention = f"<@{bot_user_id or ''}" in (event.get("text") or "")
    return event | {"type": "app_mention"} if has_mention and event.get("channel_type") != "im" else None


async def _is_passive_catch_all(listener: Listener, request: Request) -> bool:
    """Whether `listener` matches every message but cannot reply, like the one that Bolt's 404 warning suggests."""
    code = getattr(listener.ack_function, "__code__", None)
    names = {*listener.arg_names, *(code.co_names if code else ())}
    if listener.lazy_functions or names & _REPLY_NAMES:
        return False
    return await _is_catch_all(listener, request, request.body | {"event": {"type": "message", "text": ""}})


async def _is_catch_all(listener: Listener, request: Request, probe_body: Payload) -> bool:
    """The first matcher is Bolt's. Any other is the host's, and restricts the listener."""
    return len(listener.matchers) == 1 and await _evaluate_matchers(listener, request, probe_body)


# The rest adapts the coroutines above to App and AsyncApp. For an App they never suspend.


async def _evaluate_matchers(listener: Listener, request: Request, body: Payload) -> bool:
    request = copy(request)
    request.body = body
    try:
        if isinstance(request, AsyncBoltRequest):
            return bool(await listener.async_matches(req=request, resp=None))
        return bool(listener.matches(req=request, resp=None))
    except Exception:  # a host's matcher may require a field that only the real event has
        return True


async def _wait_for_result(future: Future[bool], request: Request) -> bool:
    """A timeout does not cancel `future`. If it stores the event after all, Slack's retry is deduplicated."""
    if isinstance(request, AsyncBoltRequest):
        completion = asyncio.gather(asyncio.wrap_future(future), return_exceptions=True)
        await asyncio.wait([completion], timeout=ENQUEUE_TIMEOUT_SECONDS)
        return future.result(timeout=0)
    return future.result(ENQUEUE_TIMEOUT_SECONDS)


def _run_without_loop(coroutine: Coroutine[Any, Any, BoltResponse | None]) -> BoltResponse | None:
    """asyncio.run would fail in a thread with a running loop, where Bolt's ASGI adapters call an App."""
    try:
        coroutine.send(None)
    except StopIteration as stop:
        response: BoltResponse | None = stop.value
        return response
    raise RuntimeError(f"{coroutine!r} suspended outside an event loop.")


class _Hook:
    """The last middleware of a host listener."""

    def __init__(self, router: _ListenerList, listener: Listener) -> None:
        self.has_run = False
        self._router = router
        self._listener = listener

    def process(self, *, req: Request, resp: BoltResponse | None, next: Callable[[], Any]) -> BoltResponse | None:
        async def call_next() -> None:
            next()

        return _run_without_loop(self.async_process(req=req, resp=resp, next=call_next))

    async def async_process(
        self, *, req: Request, resp: BoltResponse | None, next: Callable[[], Any]
    ) -> BoltResponse | None:
        self.has_run = True
        if response := await self._router.route_matched(req, self._listener):
            return response
        await next()
        return resp


class _FallbackListener:
    """Responds from the middleware phase, because Bolt acknowledges an event before it runs a listener's function."""

    def __init__(self, router: _ListenerList) -> None:
        self.ack_function = router.route_unmatched  # Bolt only logs its name

    def matches(self, **_: Any) -> bool:
        return True

    async def async_matches(self, **_: Any) -> bool:
        return True

    def run_middleware(self, *, req: Request, **_: Any) -> tuple[BoltResponse | None, bool]:
        return _run_without_loop(self.ack_function(req)), True

    async def run_async_middleware(self, *, req: Request, **_: Any) -> tuple[BoltResponse | None, bool]:
        return await self.ack_function(req), True
