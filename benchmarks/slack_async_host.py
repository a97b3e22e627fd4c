"""`examples/slack_bot.py` on Bolt's `AsyncApp`, as a host for `benchmarks.serving`."""

import asyncio
import os

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.web.async_client import AsyncWebClient

from askwell import Askwell, Settings
from askwell.bots.slack import SlackPlugin


async def reply_to_ping(say):
    await say("pong")


async def run_host():
    settings = Settings()
    app = AsyncApp(client=AsyncWebClient(os.environ["SLACK_BOT_TOKEN"], base_url=f"{settings.slack_api_url}/api/"))
    app.message(r"\bping\b")(reply_to_ping)
    with Askwell.from_settings(settings) as askwell:
        SlackPlugin(askwell).register(app)
        await AsyncSocketModeHandler(app, os.environ["SLACK_APP_TOKEN"]).start_async()


if __name__ == "__main__":
    asyncio.run(run_host())
