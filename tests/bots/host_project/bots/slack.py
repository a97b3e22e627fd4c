"""A Bolt host, with an `App` or an `AsyncApp`, that uses Socket Mode."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from slack_bolt import App
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.adapter.socket_mode.async_internals import send_async_response
from slack_bolt.adapter.socket_mode.internals import run_bolt_app
from slack_bolt.async_app import AsyncApp
from slack_sdk import WebClient
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.web.async_client import AsyncWebClient

from askwell.bots.slack import SlackPlugin

from . import BUTTON_ID, BUTTON_REPLY, COMMAND_REPLY, KEYWORD_REPLY  # noqa: TID251


def _build_listener(text, is_async):
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": text}}]

    def send_reply(ack, say):
        ack()
        say(text, blocks=blocks)

    async def send_reply_async(ack, say):
        await ack()
        await say(text, blocks=blocks)

    return send_reply_async if is_async else send_reply


def _create_threaded_client(app, app_token, web_client, executor):
    """Dispatch to `app` in `executor`, like `SocketModeHandler`, which takes over a second to close."""

    async def dispatch_request(client, request):
        loop = asyncio.get_running_loop()
        response = await loop.run_in_executor(executor, run_bolt_app, app, request)
        await send_async_response(client, request, response, start_time=0)

    client = SocketModeClient(app_token, web_client=web_client)
    client.socket_mode_request_listeners.append(dispatch_request)
    return client


@asynccontextmanager
async def run_host(askwell, *, is_async):
    """Yield None, because an acknowledged request is already processed."""
    settings = askwell.settings
    options = {"token": settings.slack_bot_token.get_secret_value(), "base_url": f"{settings.slack_api_url}/api/"}
    app_token, async_client = settings.slack_app_token.get_secret_value(), AsyncWebClient(**options)
    # App calls auth.test in its constructor, and the fake Slack needs this thread's event loop to respond.
    app = AsyncApp(client=async_client) if is_async else await asyncio.to_thread(App, client=WebClient(**options))
    app.command("/ping")(_build_listener(COMMAND_REPLY, is_async))
    app.action(BUTTON_ID)(_build_listener(BUTTON_REPLY, is_async))
    SlackPlugin(askwell).register(app)
    app.message("weather")(_build_listener(KEYWORD_REPLY, is_async))

    executor = ThreadPoolExecutor(1)  # one thread preserves the order of events
    if is_async:
        client = AsyncSocketModeHandler(app, app_token).client
    else:
        client = _create_threaded_client(app, app_token, async_client, executor)
    await client.connect()
    try:
        yield None
    finally:
        await client.close()
        await asyncio.to_thread(executor.shutdown)
