"""An aiohttp backend for python-telegram-bot, and the translation of that library's exceptions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import aiohttp
import telegram
from telegram.request import BaseRequest, RequestData
from yarl import URL

from askwell.bots import errors
from askwell.bots.http_client import describe_error, read_limited_body

CONFLICT_RETRY_SECONDS = 5
_UNREACHABLE_PATTERN = re.compile("chat not found|rights|forbidden|topic_closed|thread not found", re.IGNORECASE)


async def call_api(bot: telegram.Bot, method: str, **parameters: object) -> Any:
    """Return the result of the camelCase `method` as unparsed JSON."""
    # do_api_request warns if Bot has an attribute named `method`. Its conversion to camelCase drops the underscore.
    return await bot.do_api_request(f"{method}_", parameters)


class BorrowedRequest(BaseRequest):
    """A request backend whose connections are opened and closed by their owner."""

    read_timeout = None

    async def initialize(self) -> None: ...

    async def shutdown(self) -> None: ...


class AiohttpRequest(BorrowedRequest):
    """Replaces httpx, which uses several times the CPU per call and logs URLs that contain the token."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session = session

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *timeouts: Any, **named_timeouts: Any
    ) -> tuple[int, bytes]:
        try:
            async with self._session.request(method, url, data=request_data and _build_form(request_data)) as response:
                body = await (read_limited_body(response) if method == "GET" else response.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise telegram.error.NetworkError(describe_error(error)) from None
        check_status(response.status)
        return response.status, body


def check_status(status: int) -> None:
    """python-telegram-bot would treat 413 as an outage, and would log a proxy's entire 5xx error page."""
    if status == 413:
        raise telegram.error.BadRequest("The file is too large for Telegram")
    if status >= 500:
        raise telegram.error.NetworkError(f"HTTP {status}")


def _build_form(request_data: RequestData) -> aiohttp.FormData | aiohttp.BytesPayload:
    if not request_data.contains_files:  # FormData would take several times as long
        body = URL.build(query=request_data.json_parameters).raw_query_string.encode()
        return aiohttp.BytesPayload(body, content_type="application/x-www-form-urlencoded")
    form = aiohttp.FormData(request_data.json_parameters, quote_fields=False)
    for field, (name, content, content_type) in request_data.multipart_data.items():
        form.add_field(field, content, filename=name, content_type=content_type)
    return form


@contextmanager
def translate_errors() -> Iterator[None]:
    try:
        yield
    except telegram.error.RetryAfter as error:
        delay = error.retry_after
        seconds = delay.total_seconds() if isinstance(delay, timedelta) else delay
        raise errors.TransientError(f"Telegram's rate limit was exceeded (retry_after={seconds:g}).", seconds) from None
    except telegram.error.ChatMigrated as error:
        raise errors.ChatMigratedError(str(error.new_chat_id)) from None
    except telegram.error.InvalidToken:
        message = "Telegram does not accept TELEGRAM_BOT_TOKEN. Copy it again from @BotFather."
        raise errors.InvalidTokenError(message) from None
    except (telegram.error.Forbidden, telegram.error.BadRequest) as error:
        is_unreachable = isinstance(error, telegram.error.Forbidden) or _UNREACHABLE_PATTERN.search(error.message)
        error_type = errors.ChatUnreachableError if is_unreachable else errors.PermanentError
        raise error_type(f"Telegram refused: {error.message}.") from None
    except telegram.error.Conflict:
        message = "Another program is receiving this Telegram bot's messages. Stop one of the two."
        raise errors.TransientError(message, CONFLICT_RETRY_SECONDS) from None
    except telegram.error.TelegramError as error:
        raise errors.TransientError(f"Telegram cannot be reached ({error.message}).") from None
