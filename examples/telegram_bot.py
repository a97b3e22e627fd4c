"""A Telegram bot with one command of its own. Askwell answers the other messages.

TELEGRAM_BOT_TOKEN=123456:ABC... ASKWELL_TELEGRAM_AUDIENCE=everyone python examples/telegram_bot.py
"""

import os

from telegram import Update
from telegram.ext import Application, CommandHandler, ContextTypes

from askwell import Askwell, Settings
from askwell.bots.telegram import TelegramPlugin


async def handle_ping(update: Update, context: ContextTypes.DEFAULT_TYPE) -> None:
    if update.effective_message:
        await update.effective_message.reply_text("pong")


settings = Settings()
api_url = settings.telegram_api_url.rstrip("/")
builder = Application.builder().token(os.environ["TELEGRAM_BOT_TOKEN"])
application = builder.base_url(f"{api_url}/bot").base_file_url(f"{api_url}/file/bot").build()
application.add_handler(CommandHandler("ping", handle_ping))

with Askwell.from_settings(settings) as askwell:
    TelegramPlugin(askwell).register(application)
    application.run_polling(allowed_updates=Update.ALL_TYPES)
