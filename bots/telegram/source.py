"""Receives Telegram updates by long polling or through a webhook."""

import asyncio
import hmac
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import aiohttp
import telegram
from aiohttp import web
from telegram.error import BadRequest, InvalidToken, TelegramError

from askwell.bots.adapter import Adapter, CheckResult, EnqueueEvents
from askwell.bots.events import ChatMigration, Event
from askwell.bots.telegram.diagnostics import run_checks
from askwell.bots.telegram.parser import PLATFORM, parse_update
from askwell.bots.telegram.sender import TelegramMessageSender
from askwell.bots.telegram.spec import TelegramSettings
from askwell.bots.telegram.transport import AiohttpRequest, call_api, translate_errors

_UPDATE_TYPES = ["message", "channel_post", "callback_query"]
_POLL_TIMEOUT_SECONDS = 25
# After a week without updates Telegram restarts update_id at a random value, so a stale offset could discard updates.
_OFFSET_TTL_SECONDS = 24 * 3600
_COMMANDS_BY_LANGUAGE = {
    None: [("ask", "Ask a question"), ("help", "What I can do")],
    "zh": [("ask", "提问"), ("help", "使用说明")],
}

logger = logging.getLogger(__name__)


def create_adapter(session: aiohttp.ClientSession, settings: TelegramSettings) -> Adapter:
    token = settings.telegram_bot_token.get_secret_value() if settings.telegram_bot_token else ""
    api_url, request = settings.telegram_api_url.rstrip("/"), AiohttpRequest(session)
    bot = telegram.Bot(token, f"{api_url}/bot", f"{api_url}/file/bot", request=request, get_updates_request=request)
    return Adapter(TelegramEventSource(bot, settings), TelegramMessageSender(bot))


class TelegramEventSource:
    name = PLATFORM

    def __init__(self, bot: telegram.Bot, settings: TelegramSettings) -> None:
        secret = settings.telegram_webhook_secret
        self._bot = bot
        self._webhook_secret = secret.get_secret_value() if secret else ""
        self._webhook_url = settings.telegram_webhook_url if self._webhook_secret else None
        self._bot_user: telegram.User | None = None
        self._has_polled = False
        self._menu_task: asyncio.Task[None] | None = None

    async def connect(self) -> str:
        return f"@{(await self._get_bot_user()).username}"

    async def listen(self, enqueue_events: EnqueueEvents, on_ready: Callable[[], None]) -> None:
        self._menu_task = self._menu_task or asyncio.create_task(self._set_command_menu())
        with translate_errors():
            if url := self._webhook_url:
                await self._bot.set_webhook(url, secret_token=self._webhook_secret, allowed_updates=_UPDATE_TYPES)
                on_ready()
                await asyncio.Future()
            else:
                await self._poll_updates(enqueue_events, on_ready)

    def build_routes(self, enqueue_events: EnqueueEvents) -> list[web.RouteDef]:
        async def handle_update(request: web.Request) -> web.Response:
            secret = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "").encode(errors="replace")
            if not hmac.compare_digest(secret, self._webhook_secret.encode()):
                raise web.HTTPForbidden
            try:
                update = await request.json()
            except ValueError:
                raise web.HTTPBadRequest from None
            await enqueue_events(await self._parse_updates([update]))
            return web.Response()

        return [web.post("/telegram", handle_update)] if self._webhook_url else []

    async def diagnose(self, chat_ids: Sequence[str]) -> list[CheckResult]:
        return await run_checks(self._bot, await self._get_bot_user(), bool(self._webhook_url), chat_ids)

    async def _get_bot_user(self) -> telegram.User:
        with translate_errors():
            self._bot_user = self._bot_user or await self._bot.get_me()
        return self._bot_user

    async def _poll_updates(self, enqueue_events: EnqueueEvents, on_ready: Callable[[], None]) -> None:
        """The offset of each poll acknowledges the previous batch, so that batch is enqueued first."""
        if not self._has_polled:  # a webhook that is set later belongs to another program
            with suppress(BadRequest, InvalidToken):  # a server without webhooks returns 400 or 404
                await self._bot.delete_webhook()
            self._has_polled = True
        updates = await self._fetch_updates(None, timeout=0)
        on_ready()
        offset, offset_expiry = None, 0.0
        while True:
            if updates:
                await enqueue_events(await self._parse_updates(updates))
                offset, offset_expiry = updates[-1]["update_id"] + 1, time.time() + _OFFSET_TTL_SECONDS
            else:
                await asyncio.sleep(0.02)  # avoids a busy loop behind a proxy that ends long polls immediately
            updates = await self._fetch_updates(offset if time.time() < offset_expiry else None, _POLL_TIMEOUT_SECONDS)

    async def _fetch_updates(self, offset: int | None, timeout: int) -> list[dict[str, Any]]:
        """Return unparsed updates: `Bot.get_updates` fails the entire batch, on every retry, if one is malformed."""
        result = await call_api(self._bot, "getUpdates", offset=offset, timeout=timeout, allowed_updates=_UPDATE_TYPES)
        return result if isinstance(result, list) else []

    async def _parse_updates(self, updates: Sequence[dict[str, Any]]) -> list[Event | ChatMigration]:
        bot_user, events = await self._get_bot_user(), []
        for update in updates:
            try:
                if event := parse_update(telegram.Update.de_json(update, self._bot), bot_user):
                    events.append(event)
            except Exception as error:
                logger.warning("Skipped a Telegram update that could not be parsed (%s).", type(error).__name__)
        return events

    async def _set_command_menu(self) -> None:
        with suppress(TelegramError):  # the menu is optional
            for language, commands in _COMMANDS_BY_LANGUAGE.items():
                await self._bot.set_my_commands(commands, language_code=language)
