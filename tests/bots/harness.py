"""Runs the bot in the test process, with the real engine, database and platform SDKs, against the fake servers."""

import asyncio
import importlib
from contextlib import AsyncExitStack, nullcontext
from pathlib import Path

import pytest
from sqlalchemy import select

from askwell.app import Askwell
from askwell.bots.storage import jobs
from askwell.data_directory import DataDirectory
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.engine import Engine
from askwell.engine.knowledge import editing
from askwell.engine.options import EngineOptions
from askwell.environment import load_settings
from askwell.platforms import open_adapters
from askwell.server import run_server
from tests.fakes.base import wait_until

HOST_PROJECT = Path(__file__).parent / "host_project"

# (platform, mode). Slack's "plugin" runs in a Bolt App, and its "async_plugin" in an AsyncApp.
PLUGIN_DEPLOYMENTS = [("telegram", "plugin"), ("slack", "plugin"), ("slack", "async_plugin")]
parametrize_deployments = pytest.mark.parametrize(
    ("platform", "mode"), [("telegram", "serve"), ("slack", "serve"), *PLUGIN_DEPLOYMENTS], indirect=["platform"]
)

USER, OTHER_USER, ADMIN = 11, 12, 42
GROUP, ADMIN_GROUP = 1, 2

REFUND_QUESTION, REFUND_ANSWER = "What is your refund policy?", "Refunds take five days."
AMBIGUOUS_QUESTION = "change my details"  # similar to two entries, with a token that neither has
UNKNOWN_QUESTION = "who won the match yesterday?"
FAQ = {
    REFUND_QUESTION: REFUND_ANSWER,
    "change my email": "Open Profile, then Email.",
    "change my address": "Open Profile, then Address.",
    "怎么修改密码": "请在设置里修改密码。",
    "Do parcels ship abroad?": "Parcels ship worldwide.",
}
REPLIES = {question: f"{question}\n{answer}" for question, answer in FAQ.items()}  # as sent to a chat
REFUND_REPLY = REPLIES[REFUND_QUESTION]

LINUX_QUESTION, FOLLOW_UP = "How do I install the client on Linux?", "and on Windows?"
WINDOWS_REPLY = "How do I install the client on Windows?\nRun setup.exe."
INSTALL_FAQ = {
    LINUX_QUESTION: "Use apt.",
    "How do I install the client on Windows?": "Run setup.exe.",
    "Where are the logs on Windows?": "In AppData.",
}


def seed_database(database, faq=FAQ):
    for question, answer in faq.items():
        editing.upsert_entry(database, question, answer, author="terminal")


def load_rows(database, table=ConversationLogRow):
    with database.read() as connection:
        return connection.execute(select(table).order_by(table.id)).all()


def load_queue_counts(database):
    with database.read() as connection:
        return jobs.get_queue_counts(connection)


async def wait_until_idle(database, *platforms):
    """Wait until every event is acknowledged and every job is done, so that a test can assert that no reply came."""
    await wait_until(lambda: not _has_pending_events(platforms) and not load_queue_counts(database).waiting)


def _has_pending_events(platforms):
    return any(platform.pending_events for platform in platforms)


def open_engine(database, data_directory):
    engine = Engine.open(database, data_directory / "derived", EngineOptions(encoder="none"))
    # Training takes seconds of CPU. The tests that run a subprocess leave it enabled.
    engine.train_in_background = lambda on_failure: nullcontext()
    return engine


def import_host_module(name):
    """Import `name` from `HOST_PROJECT`, whose `bots` then stays in `sys.modules` as a host's package would."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.syspath_prepend(HOST_PROJECT)
        return importlib.import_module(name)


class _AskwellWithEngine(Askwell):
    """Uses an open engine, so that a test can instrument it before the settings are known."""

    def __init__(self, settings, database, engine):
        super().__init__(settings, DataDirectory(settings), database)
        self.directory.temporary_path.mkdir(parents=True, exist_ok=True)
        self._shared_engine = engine

    def load_engine(self, *args, **kwargs):
        return self._shared_engine


class Bot:
    """Runs as `serve` does, or as a plugin in each platform's host, depending on `mode`. It can be restarted."""

    def __init__(self, database, data_directory, monkeypatch, mode="serve"):
        self.database = database
        self.engine = open_engine(database, data_directory)
        self._monkeypatch = monkeypatch
        self._mode = mode
        self._server_task = None
        self._hosts = AsyncExitStack()
        self._host_barriers = []

    async def start(self, *platforms, wait=True, **settings):
        """Each keyword in `settings` sets the ASKWELL_ variable of that name."""
        self._platforms = platforms
        admins = ",".join(platform.qualify_id(platform.get_user_id(ADMIN)) for platform in platforms)
        environment = {name: value for platform in platforms for name, value in platform.environment.items()}
        for name, value in ({"admins": admins, "encoder": "none"} | settings).items():
            environment[f"ASKWELL_{name.upper()}"] = value
        for name, value in environment.items():
            self._monkeypatch.setenv(name, str(value))
        askwell = _AskwellWithEngine(load_settings(), self.database, self.engine)
        await (self._start_server(askwell, wait) if self._mode == "serve" else self._start_hosts(askwell))

    async def _start_server(self, askwell, wait):
        async def serve():
            async with open_adapters(askwell.settings) as adapters:
                await run_server(askwell, adapters, self._stop_event)

        self._stop_event = asyncio.Event()
        task = self._server_task = asyncio.create_task(serve())
        if wait:
            await wait_until(lambda: task.done() or all(platform.has_listener for platform in self._platforms))
        if task.done():
            await self.stop()  # raises the startup error

    async def _start_hosts(self, askwell):
        self._hosts.push_async_callback(asyncio.to_thread, askwell.close)
        for platform in self._platforms:
            host = import_host_module(f"bots.{platform.name}").run_host(askwell, is_async=self._mode == "async_plugin")
            if barrier := await self._hosts.enter_async_context(host):
                self._host_barriers.append(barrier)

    async def stop(self):
        await self._hosts.aclose()
        if task := self._server_task:
            self._server_task = None
            self._stop_event.set()
            await wait_until(task.done)
            task.result()

    async def crash(self):
        """Cancel the server without draining its queue."""
        self._server_task.cancel()
        await wait_until(self._server_task.done)
        self._server_task = None

    async def wait_until_idle(self):
        await wait_until(lambda: not _has_pending_events(self._platforms))
        for barrier in self._host_barriers:  # a host may acknowledge an event before the plugin enqueues it
            await barrier()
        await wait_until_idle(self.database, *self._platforms)

    @property
    def log(self):
        return load_rows(self.database)


class ChatUser:
    """A user in one chat with the bot: the group numbered `group`, or else their direct chat."""

    def __init__(self, platform, user, group=None):
        self.platform, self.user = platform, user
        self.group = platform.get_group_id(group) if group else None
        self.chat_id = self.group or platform.get_direct_chat_id(user)

    def send_message(self, text, **options):
        return self.platform.send_message(text, self.user, self.group, **options)

    async def receive_message(self):
        return await self.platform.receive_message(self.chat_id)

    async def ask(self, text, **options):
        """Send `text` and return the reply. In a group, `options` defaults to mentioning the bot."""
        self.send_message(text, **({"mention": True} if self.group and not options else options))
        return await self.receive_message()

    async def send_command(self, name, text=""):
        """Return the reply."""
        self.platform.send_command(name, text, self.user, self.group)
        return await self.receive_message()

    def click_button(self, message, label="", **options):
        self.platform.click_button(message, label, self.user, **options)

    async def click_and_receive(self, message, label):
        self.click_button(message, label)
        return await self.receive_message()

    @property
    def unread_messages(self):
        return self.platform.get_unread_messages(self.chat_id)
