"""The HTTP server."""

import json
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial

from aiohttp import web

from askwell.engine.errors import ConfigurationError

CONSOLE_PATH = "/console"
build_json_response = partial(web.json_response, dumps=partial(json.dumps, ensure_ascii=False))
logger = logging.getLogger(__name__)


@asynccontextmanager
async def run_http_server(
    routes: Sequence[web.RouteDef], host: str, port: int, console: web.Application | None = None
) -> AsyncIterator[None]:
    """With no `routes` and no `console`, no port is opened."""
    app = web.Application()
    app.add_routes(routes)
    if console is not None:
        app.add_subapp(CONSOLE_PATH, console)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        if routes or console is not None:
            try:
                await web.TCPSite(runner, host, port).start()
            except OSError:
                advice = "Free it, or change ASKWELL_HTTP_HOST or ASKWELL_HTTP_PORT."
                raise ConfigurationError(f"Cannot listen on {host}:{port}. {advice}") from None
            logger.info("Listening for HTTP on %s:%s.", host, port)
        yield
    finally:
        await runner.cleanup()
