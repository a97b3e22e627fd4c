from contextlib import AsyncExitStack

import pytest

from tests.bots.conftest import (  # noqa: F401
    admin,
    asker,
    bot,
    configure_libraries,
    mode,
    platform,
    seeded_database,
    shorten_delays,
    slack,
    telegram,
    template_directory,
)
from tests.console.harness import ConsoleClient, find_free_port, run_replica


@pytest.fixture
def start_console(bot):  # noqa: F811
    """Start `serve` with the console, and return a signed-out client. The arguments are those of `Bot.start`."""

    async def start(*platforms, **settings):
        port = find_free_port()
        await bot.start(*platforms, console=True, http_port=port, **settings)
        client = ConsoleClient(bot.database, f"http://127.0.0.1:{port}/console")
        await client.wait_until_listening()
        return client

    return start


@pytest.fixture
async def console(start_console):
    """A signed-in client of a console with no chat platform."""
    client = await start_console()
    await client.sign_in()
    return client


@pytest.fixture
async def start_replica():
    """Start a console without the bot on a given database, and return a signed-out client."""
    async with AsyncExitStack() as stack:
        yield lambda database, **settings: stack.enter_async_context(run_replica(database, **settings))
