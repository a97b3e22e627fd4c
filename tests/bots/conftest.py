import os
import shutil
from contextlib import closing

import pytest
from sqlalchemy import event

from askwell.bots.delivery import retry, worker
from askwell.bots.slack import socket_mode
from askwell.engine.database.connection import Database
from askwell.engine.database.upgrade import open_database
from tests.bots.harness import ADMIN, USER, Bot, ChatUser, open_engine, seed_database
from tests.fakes.slack import FakeSlack
from tests.fakes.telegram import FakeTelegram


@pytest.fixture(autouse=True)
def shorten_delays(monkeypatch):
    monkeypatch.setattr(retry, "INITIAL_DELAY_SECONDS", 0.01)
    monkeypatch.setattr(retry, "MAX_DELAY_SECONDS", 0.04)
    monkeypatch.setattr(worker, "POLL_INTERVAL_SECONDS", 0.2)
    monkeypatch.setattr(socket_mode, "POLL_INTERVAL_SECONDS", 0.02)


@pytest.fixture(autouse=True)
def configure_libraries(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):  # the hosts' Slack SDK ignores NO_PROXY
            monkeypatch.delenv(name)
    monkeypatch.setenv("PTB_TIMEDELTA", "true")  # avoids python-telegram-bot's deprecation warning on every 429


@pytest.fixture
async def telegram():
    async with FakeTelegram() as fake:
        yield fake
    assert fake.violations == []


@pytest.fixture
async def slack():
    async with FakeSlack() as fake:
        yield fake
    assert fake.violations == []


@pytest.fixture(params=["telegram", "slack"])
def platform(request, telegram, slack):
    return telegram if request.param == "telegram" else slack


@pytest.fixture
def mode():
    """How `bot` runs. `parametrize_deployments` overrides it."""
    return "serve"


@pytest.fixture(scope="session")
def template_directory(tmp_path_factory):
    """A data directory with `FAQ` and its index, which would otherwise take most of each test's time to build."""
    directory = tmp_path_factory.mktemp("template")
    with closing(open_database(f"sqlite:///{directory / 'askwell.db'}")) as database:
        seed_database(database)
        open_engine(database, directory).close()
    return directory


@pytest.fixture
def seeded_database(template_directory, tmp_path):
    """The database of a copy of `template_directory` at ASKWELL_HOME."""

    def copy_file(source, destination):
        is_immutable = source.endswith((".npy", ".json"))
        (os.link if is_immutable else shutil.copy)(source, destination)

    directory = shutil.copytree(template_directory, tmp_path / "home", copy_function=copy_file)
    with closing(Database.connect(f"sqlite:///{directory / 'askwell.db'}")) as database:
        # These tests simulate no power loss, and fsync would dominate their run time.
        event.listen(database.engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous=OFF"))
        yield database


@pytest.fixture
async def bot(seeded_database, mode, monkeypatch, telegram, slack):
    """Depends on both fakes, so that they stop after the bot."""
    bot = Bot(seeded_database, seeded_database.file.parent, monkeypatch, mode)
    yield bot
    await bot.stop()
    bot.engine.close()


@pytest.fixture
def asker(platform):
    return ChatUser(platform, USER)


@pytest.fixture
def admin(platform):
    return ChatUser(platform, ADMIN)
