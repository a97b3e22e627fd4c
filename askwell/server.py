"""`askwell serve`: the order in which the parts start and stop."""

import asyncio
import logging
import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import filelock

from askwell.app import Askwell
from askwell.bots.adapter import Adapter
from askwell.bots.delivery.listener import Listener, check_tokens
from askwell.bots.redaction import RedactingFormatter, Redactor
from askwell.bots.web.api import build_ask_route
from askwell.bots.web.health import build_health_routes
from askwell.bots.web.server import run_http_server
from askwell.cli.context import open_askwell
from askwell.cli.progress import show_progress
from askwell.engine.database.connection import Database
from askwell.engine.errors import AskwellError, ConfigurationError, ConflictError
from askwell.platforms import check_server_settings, open_adapters
from askwell.settings import DEFAULT_HTTP_PORT, Settings

logger = logging.getLogger(__name__)


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(Redactor(settings.secrets)))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("askwell").setLevel(logging.INFO)


async def serve(settings: Settings) -> None:
    if problem := next(check_server_settings(settings), None):
        raise ConfigurationError(f"{problem.text} {problem.fix}")
    configure_logging(settings)
    async with open_adapters(settings) as adapters:
        await check_tokens([adapter.source for adapter in adapters])  # before the engine, which may need a download
        with open_askwell(settings) as askwell, _lock_server(askwell.database):
            with show_progress() as progress:
                engine = await asyncio.to_thread(askwell.load_engine, progress, defer_downloads=True)
            if not engine.get_status().entry_count:
                logger.warning("There is no FAQ yet. Add one with `askwell import FILE`; no restart is needed.")
            await run_server(askwell, adapters, create_stop_event())


def create_stop_event() -> asyncio.Event:
    """Return an event that SIGTERM and SIGINT set."""
    stop_event = asyncio.Event()
    with suppress(NotImplementedError):  # on Windows, Ctrl-C stops the bot without draining
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(signal_number, stop_event.set)
    return stop_event


async def run_server(askwell: Askwell, adapters: Sequence[Adapter], stop_event: asyncio.Event) -> None:
    """Serve until `stop_event` is set. Then stop receiving, drain the queue, and return."""
    settings, runtime = askwell.settings, askwell.create_runtime()
    enqueue_events = runtime.queue.enqueue_events
    listeners = [Listener(adapter.source, enqueue_events) for adapter in adapters]
    routes = [route for adapter in adapters for route in adapter.source.build_routes(enqueue_events)]
    if settings.api_token:
        routes.append(build_ask_route(askwell.answers, settings.api_token.get_secret_value()))
    console = None
    if settings.console:
        from askwell.bots.web.console.app import create_console

        console = create_console(askwell.create_console_services(listeners))
    if routes or settings.http_port or settings.console:
        routes += build_health_routes(askwell.reports, runtime.queue.writer, listeners)
    port = settings.http_port or DEFAULT_HTTP_PORT
    try:
        async with runtime.run(), run_http_server(routes, settings.http_host, port, console):
            for adapter in adapters:
                runtime.add_sender(adapter.sender)
            async with asyncio.TaskGroup() as task_group:
                tasks = [task_group.create_task(listener.run()) for listener in listeners]
                await stop_event.wait()
                logger.info("Stopping, after the queued messages.")
                for task in tasks:
                    task.cancel()
    except* AskwellError as errors:
        raise errors.exceptions[0] from None


@contextmanager
def _lock_server(database: Database) -> Iterator[None]:
    """A second server on one SQLite file would compete for the same platform's events."""
    with ExitStack() as stack:
        try:
            if database.file:
                stack.enter_context(filelock.FileLock(f"{database.file}.serving", timeout=2))
        except filelock.Timeout:
            raise ConflictError(
                f"Another `askwell serve` is using {database.file}. Stop it, or use PostgreSQL to run several."
            ) from None
        yield
