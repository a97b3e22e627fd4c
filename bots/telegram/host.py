"""Sends the plugin's Bot API calls as the host does: with its base URLs, and any request object that it customized."""

import asyncio
from collections.abc import Coroutine
from functools import cached_property
from typing import Any
from urllib.request import getproxies

import httpx
import telegram
from telegram.error import NetworkError
from telegram.request import BaseRequest, HTTPXRequest, RequestData

from askwell.bots.errors import TransientError
from askwell.bots.events import Attachment
from askwell.bots.http_client import open_loop_session
from askwell.bots.messages import OutboundMessage
from askwell.bots.storage.uploads import Upload
from askwell.bots.telegram.sender import TelegramMessageSender
from askwell.bots.telegram.transport import AiohttpRequest, BorrowedRequest, check_status

_HOST_POLL_SECONDS = 0.25
_HOST_STOPPED_MESSAGE = "the host application is not running"
_HOST_TIMEOUTS: dict[str, Any] = dict.fromkeys(
    ("read_timeout", "write_timeout", "connect_timeout", "pool_timeout"), BaseRequest.DEFAULT_NONE
)


class HostRequest(BorrowedRequest):
    """Takes URLs relative to the base URLs of `host_bot`. `loop` is None while the host is stopped."""

    def __init__(self, host_bot: telegram.Bot) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None
        self._host_bot = host_bot
        self._is_direct = _is_direct_connection(host_bot.request)

    @property
    def is_available(self) -> bool:
        loop = self.loop
        return loop is not None and loop.is_running()

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *timeouts: Any, **named_timeouts: Any
    ) -> tuple[int, bytes]:
        bot, loop = self._host_bot, self.loop
        if loop is None or loop.is_closed():
            raise NetworkError(_HOST_STOPPED_MESSAGE)
        url = (bot.base_file_url if method == "GET" else bot.base_url) + url
        if self._is_direct:
            status, body = await self._direct_request.do_request(url, method, request_data)
        else:
            status, body = await _run_on_host_loop(self._call_host_request(url, method, request_data), loop)
        check_status(status)
        # python-telegram-bot logs an error response that is not JSON, and a proxy's error page may quote the URL.
        return status, body if status == 200 else body.replace(bot.token.rpartition(":")[2].encode(), b"[secret]")

    @cached_property
    def _direct_request(self) -> AiohttpRequest:
        return AiohttpRequest(open_loop_session(httpx.create_ssl_context()))  # it trusts the host's CA certificates

    async def _call_host_request(self, url: str, method: str, request_data: RequestData | None) -> tuple[int, bytes]:
        try:
            return await self._host_bot.request.do_request(
                url=url, method=method, request_data=request_data, **_HOST_TIMEOUTS
            )
        except Exception as error:  # its message may contain the URL, and so the token
            raise NetworkError(type(error.__cause__ or error).__name__) from None


def _is_direct_connection(request: BaseRequest) -> bool:
    """Whether `request` is a plain HTTPXRequest with no proxy. aiohttp does the same with a fraction of its CPU."""
    options = getattr(request, "_client_kwargs", None) if type(request) is HTTPXRequest else None
    if options is None or getproxies().keys() - {"no"}:
        return False
    return {name for name, value in options.items() if value is not None} == {"timeout", "limits", "http1", "http2"}


async def _run_on_host_loop[T](coroutine: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop) -> T:
    response = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, loop))
    try:
        while not (response.done() or loop.is_closed()):  # a closed loop never completes the future
            await asyncio.wait([response], timeout=_HOST_POLL_SECONDS)
    finally:
        if not loop.is_closed():
            response.cancel()
    if not response.done() or response.cancelled():
        raise NetworkError(_HOST_STOPPED_MESSAGE)
    return response.result()


class HostMessageSender(TelegramMessageSender):
    def __init__(self, request: HostRequest) -> None:
        # A separate Bot has none of the host's Defaults. It gets no token, because Bot logs its base URLs.
        super().__init__(telegram.Bot("unused", lambda _: "", lambda _: "", request, request))
        self._request = request

    async def send_message(self, message: OutboundMessage) -> str | None:
        if not self._request.is_available:
            raise TransientError(f"Telegram cannot be reached ({_HOST_STOPPED_MESSAGE}).", _HOST_POLL_SECONDS)
        return await super().send_message(message)

    async def download_attachment(self, attachment: Attachment) -> Upload:
        while not self._request.is_available:  # an inbound job has few attempts, so it waits instead of failing
            await asyncio.sleep(_HOST_POLL_SECONDS)
        return await super().download_attachment(attachment)
