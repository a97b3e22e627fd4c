"""`askwell console`: the web console without the bot."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

import aiohttp
from yarl import URL

from askwell.app import Askwell
from askwell.bots.storage.console_tokens import OPERATOR, create_sign_in_url
from askwell.bots.web.console.app import AUTHENTICATION_SCHEME, create_console
from askwell.bots.web.server import CONSOLE_PATH, run_http_server
from askwell.engine.errors import ConfigurationError
from askwell.server import create_stop_event
from askwell.settings import DEFAULT_HTTP_PORT

_PROBE_TIMEOUT = aiohttp.ClientTimeout(total=5)
logger = logging.getLogger(__name__)


class _StartCancelled(Exception):
    pass


async def serve_console(askwell: Askwell, host: str, print_url: Callable[[str], None]) -> None:
    """Serve until a signal arrives. If the port already has a console, only print a link to it."""
    port, services = askwell.settings.http_port or DEFAULT_HTTP_PORT, askwell.create_console_services()

    def print_sign_in_url() -> None:
        with askwell.database.write() as connection:
            url = create_sign_in_url(connection, services.public_url, OPERATOR)
        print_url(url)

    # Checked before binding, since on BSD a loopback socket could shadow a bot that listens on all addresses.
    if await _is_console_running(host, port):
        logger.info("The console is already running on port %s. This link opens it.", port)
        print_sign_in_url()
        return
    stop_event = create_stop_event()

    def raise_if_stopped(stage: str, completed: int, total: int) -> None:
        if stop_event.is_set():
            raise _StartCancelled

    async with run_http_server([], host, port, create_console(services)):
        print_sign_in_url()
        with suppress(_StartCancelled):  # building an index can take minutes
            engine = await asyncio.to_thread(askwell.load_engine_for_serving, raise_if_stopped)
            with engine.train_in_background():  # it shares a lock with any bot, so only one of them trains
                await stop_event.wait()


async def _is_console_running(host: str, port: int) -> bool:
    """Raise ConfigurationError if another HTTP server has the port."""
    url = URL.build(scheme="http", host=host, port=port, path=CONSOLE_PATH)
    try:
        async with aiohttp.ClientSession(timeout=_PROBE_TIMEOUT) as session, session.head(url) as response:
            scheme = response.headers.get("WWW-Authenticate")
    except aiohttp.ClientError, TimeoutError:
        return False
    if scheme != AUTHENTICATION_SCHEME:
        raise ConfigurationError(
            f"Another server is using {host}:{port}. If it is `askwell serve`, restart it with ASKWELL_CONSOLE=true. "
            "Or set another ASKWELL_HTTP_PORT for this command."
        )
    return True
