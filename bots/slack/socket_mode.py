"""One Socket Mode connection. Only this module uses the internals of the SDK's SocketModeClient."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import aiohttp
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from askwell.bots.errors import TransientError
from askwell.bots.slack.transport import translate_errors

_CONNECT_TIMEOUT_SECONDS = 15
POLL_INTERVAL_SECONDS = 0.25


class _SharedSession:
    """Gives the SDK the adapter's session, which selects the proxy, and keeps the error that the SDK would discard."""

    closed = False

    def __init__(self, session: aiohttp.ClientSession, socket: SocketModeClient) -> None:
        self.error: Exception | None = None
        self._session = session
        self._socket = socket

    async def ws_connect(self, url: str, **options: Any) -> aiohttp.ClientWebSocketResponse[Any]:
        try:
            return await self._session.ws_connect(url, **options)  # type: ignore[no-any-return]
        except Exception as error:
            self.error, self._socket.closed = error, True  # a closed client does not retry
            raise

    async def close(self) -> None:
        """The session belongs to the adapter."""


async def run_socket_mode(
    app: AsyncApp, app_token: str, url: str, session: aiohttp.ClientSession, on_ready: Callable[[], None]
) -> None:
    """Dispatch events to `app` until the connection ends, then raise TransientError."""
    socket = AsyncSocketModeHandler(app, app_token).client
    # The SDK's own reconnection waits ten seconds, and can retry a used URL forever.
    socket.wss_uri, socket.proxy, socket.default_auto_reconnect_enabled = url, None, False
    await socket.aiohttp_client_session.close()
    shared_session = _SharedSession(session, socket)
    socket.aiohttp_client_session = cast("aiohttp.ClientSession", shared_session)
    try:
        with translate_errors():
            async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS):
                await socket.connect()  # type: ignore[no-untyped-call]
            if shared_session.error:
                raise shared_session.error
        on_ready()
        while await socket.is_connected() or await _wait_for_reconnection(socket):
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
        raise TransientError("The connection to Slack dropped.")
    finally:
        await socket.close()  # type: ignore[no-untyped-call]


async def _wait_for_reconnection(socket: SocketModeClient) -> bool:
    """Slack asks for a new connection every few hours, and the SDK makes it while holding this lock."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_CONNECT_TIMEOUT_SECONDS), socket.connect_operation_lock:
            return await socket.is_connected()
    return False
