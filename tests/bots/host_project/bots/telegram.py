"""A python-telegram-bot host that uses long polling."""

import ssl
from contextlib import asynccontextmanager

from telegram import Update
from telegram.ext import Application, CallbackQueryHandler, CommandHandler, MessageHandler, filters
from telegram.request import HTTPXRequest

from askwell.bots.telegram import TelegramPlugin

from . import BUTTON_ID, BUTTON_REPLY, COMMAND_REPLY, KEYWORD_REPLY  # noqa: TID251

_HTTPX_OPTIONS = {"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}  # loading the CA certificates is slow


def _build_callback(text):
    async def send_reply(update, context):
        await context.bot.send_message(update.effective_chat.id, text)

    return send_reply


@asynccontextmanager
async def run_host(askwell, *, is_async):
    """Yield a coroutine function that waits for acknowledged updates to be processed. `is_async` has no effect."""
    settings = askwell.settings
    application = (
        Application.builder()
        .token(settings.telegram_bot_token.get_secret_value())
        .base_url(f"{settings.telegram_api_url}/bot")
        .base_file_url(f"{settings.telegram_api_url}/file/bot")
        .request(HTTPXRequest(httpx_kwargs=_HTTPX_OPTIONS))
        .get_updates_request(HTTPXRequest(httpx_kwargs=_HTTPX_OPTIONS))
        .build()
    )
    application.add_handler(CommandHandler("ping", _build_callback(COMMAND_REPLY)))
    application.add_handler(CallbackQueryHandler(_build_callback(BUTTON_REPLY), pattern=BUTTON_ID))
    TelegramPlugin(askwell).register(application)
    application.add_handler(MessageHandler(filters.Regex("weather"), _build_callback(KEYWORD_REPLY)))
    async with application:
        await application.start()
        await application.updater.start_polling(allowed_updates=Update.ALL_TYPES)
        try:
            yield application.update_queue.join
        finally:
            await application.updater.stop()
            await application.stop()
