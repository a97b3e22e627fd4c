"""SlackPlugin in a host's App and AsyncApp, with the real Bolt against the fake Slack."""

import asyncio
import functools
import inspect
import logging
import re
import ssl
import subprocess
import sys
import threading
from contextlib import AsyncExitStack, nullcontext
from unittest.mock import Mock

import pytest
from aiohttp import web
from slack_bolt import App, BoltRequest, BoltResponse
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.adapter.socket_mode.builtin import SocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient
from slack_sdk.oauth.installation_store import FileInstallationStore
from slack_sdk.web.async_client import AsyncWebClient

from askwell import Askwell, ConfigurationError, ConflictError, Settings, StorageError, ValidationError
from askwell.bots.slack import SlackPlugin, listeners, plugin
from askwell.engine.engine import Engine
from tests.bots.harness import (
    AMBIGUOUS_QUESTION,
    GROUP,
    OTHER_USER,
    REFUND_QUESTION,
    REFUND_REPLY,
    USER,
    ChatUser,
    load_rows,
    seed_database,
    wait_until_idle,
)
from tests.fakes.base import wait_until
from tests.fakes.server_process import find_free_port
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN, BOT_USER, SIGNING_SECRET, TEAM


class Host:
    """A host bot that receives over HTTP. Tests write its functions once, and `adapt` converts them for an AsyncApp."""

    def __init__(self, slack, is_async, exit_stack):
        self.slack, self.is_async, self.exit_stack = slack, is_async, exit_stack
        self.statuses = []
        self.host_calls = []  # the request bodies that `reply` received

    async def start(self, *, token=BOT_TOKEN, settings=None, client_options=None, **app_options):
        self.askwell = Askwell.from_settings(Settings(encoder="none", **settings or {}))
        self.exit_stack.push_async_callback(asyncio.to_thread, self.askwell.close)
        seed_database(self.askwell.database)
        app_type, client_type = (AsyncApp, AsyncWebClient) if self.is_async else (App, WebClient)
        client = client_type(token, **{"base_url": f"{self.slack.url}/api/"} | (client_options or {}))
        client.proxy = (client_options or {}).get("proxy")  # the SDK ignores NO_PROXY
        self.app = await asyncio.to_thread(app_type, client=client, signing_secret=SIGNING_SECRET, **app_options)
        server = web.Application()
        server.router.add_post("/", self._dispatch_request)
        runner = web.AppRunner(server, shutdown_timeout=0.01)
        await runner.setup()
        self.exit_stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        self.slack.request_url = f"http://127.0.0.1:{runner.addresses[0][1]}/"
        return self.app

    def register(self, **options):
        SlackPlugin(self.askwell).register(self.app, **options)

    def adapt(self, function):
        @functools.wraps(function)
        async def call_async(*args, **kwargs):
            result = function(*args, **kwargs)
            return await result if inspect.isawaitable(result) else result

        return call_async if self.is_async else function

    @property
    def reply(self):
        """A listener that is able to reply. It records the call instead."""
        return self.adapt(lambda ack, say, body: self.host_calls.append(body) or ack())

    async def collect_replies(self):
        """Return the texts that Askwell has sent since the last call."""
        await wait_until_idle(self.askwell.database, self.slack)
        texts = [message.text for message in self.slack.sent_messages]
        self.slack.sent_messages.clear()
        return texts

    async def _dispatch_request(self, request):
        if self.is_async:
            response = await self.app.async_dispatch(await to_bolt_request(request))
        else:
            bolt_request = BoltRequest(body=await request.text(), headers=dict(request.headers))
            response = await asyncio.to_thread(self.app.dispatch, bolt_request)
        self.statuses.append(response.status)
        return await to_aiohttp_response(response)


@pytest.fixture(params=["App", "AsyncApp"])
async def host(request, slack, monkeypatch):
    monkeypatch.setattr(Engine, "train_in_background", lambda *args, **kwargs: nullcontext())
    slack.enforce_rate_limits, slack.retry_delays = False, ()
    async with AsyncExitStack() as exit_stack:
        yield Host(slack, request.param == "AsyncApp", exit_stack)


def send_mention(slack, text=REFUND_QUESTION):
    slack.send_message(text, USER, slack.get_group_id(GROUP), mention=True)


def send_slash_command(slack, command, text=REFUND_QUESTION):
    slack.send_slash_command(command, text, USER)


async def test_messages_commands_and_buttons_work_over_socket_mode(host, slack):
    app = await host.start()
    host.register()
    slack.request_url = None
    if host.is_async:
        handler = AsyncSocketModeHandler(app, APP_TOKEN)
        handler.client.proxy = None
        host.exit_stack.push_async_callback(handler.close_async)
        await handler.connect_async()
    else:
        handler = SocketModeHandler(app, APP_TOKEN, auto_reconnect_enabled=False)
        handler.client.proxy = None
        host.exit_stack.push_async_callback(asyncio.to_thread, handler.close)
        await asyncio.to_thread(handler.connect)
    await wait_until(lambda: slack.sockets)
    user = ChatUser(slack, USER)
    assert "Email" in (await user.click_and_receive(await user.ask(AMBIGUOUS_QUESTION), "email")).text
    assert (await user.send_command("ask", REFUND_QUESTION)).text == REFUND_REPLY
    assert (await ChatUser(slack, USER, GROUP).ask(REFUND_QUESTION)).text == REFUND_REPLY
    assert len(await host.collect_replies()) == 4
    if not host.is_async:
        await slack.sockets[0].close()  # or SocketModeHandler.close waits for its read timeout


async def test_host_listeners_have_priority_in_either_registration_order(host, slack):
    app = await host.start()
    app.message("refund")(host.reply)
    app.command("/ask")(host.reply)
    host.register()
    app.message("abroad")(host.reply)
    app.command("/askwell")(host.reply)
    app.action("deploy")(host.reply)
    for question in (REFUND_QUESTION, "Do parcels ship abroad?"):
        slack.send_message(question, USER)
        send_mention(slack, question)
    send_slash_command(slack, "/ask")
    send_slash_command(slack, "/askwell")
    assert await host.collect_replies() == []
    await wait_until(lambda: len(host.host_calls) == 6)
    slack.click_button(await ChatUser(slack, USER).ask(AMBIGUOUS_QUESTION), "email", USER, action_id="deploy")
    assert len(await host.collect_replies()) == 1
    assert len(host.host_calls) == 7 and set(host.statuses) == {200}


async def test_a_host_app_mention_listener_also_suppresses_the_message_event(host, slack):
    (await host.start()).event("app_mention")(host.reply)
    host.register()
    send_mention(slack)
    assert await host.collect_replies() == []
    slack.send_message(REFUND_QUESTION, USER, mention=True)  # a direct message has no app_mention event
    assert await host.collect_replies() == [REFUND_REPLY]


async def test_a_catch_all_that_cannot_reply_does_not_suppress_answers(host, slack):
    received_events = []
    (await host.start()).event("message")(host.adapt(lambda event, logger: received_events.append(event)))
    host.register()
    send_mention(slack)
    slack.send_message(REFUND_QUESTION, USER)
    slack.send_message(REFUND_QUESTION, USER, slack.get_group_id(GROUP))
    assert await host.collect_replies() == [REFUND_REPLY] * 2
    await wait_until(lambda: len(received_events) == 3)


async def test_a_catch_all_that_can_reply_has_priority(host, slack):
    (await host.start()).event("message")(host.reply)
    host.register()
    send_mention(slack)
    slack.send_message(REFUND_QUESTION, USER)
    send_slash_command(slack, "/askwell", "Do parcels ship abroad?")
    assert await host.collect_replies() == ["Do parcels ship abroad?\nParcels ship worldwide."]


async def test_listener_middleware_runs_once_and_may_decline(host, slack):
    checked_types = []

    def accept_parcel_questions(event, next):
        checked_types.append(event["type"])
        return next() if "parcels" in event["text"] else None

    app = await host.start()
    host.register()
    for event_type in ("message", "app_mention"):
        app.event(event_type, middleware=[host.adapt(accept_parcel_questions)])(host.reply)
    send_mention(slack)
    assert await host.collect_replies() == [REFUND_REPLY]
    send_mention(slack, "Do parcels ship abroad?")
    assert await host.collect_replies() == []
    assert sorted(checked_types) == ["app_mention"] * 2 + ["message"] * 2


async def test_global_middleware_added_later_can_block_askwell(host, slack):
    def block_other_user(context, next):
        return BoltResponse(status=200) if context.user_id == slack.get_user_id(OTHER_USER) else next()

    app = await host.start()
    host.register()
    app.use(host.adapt(block_other_user))
    for user in (USER, OTHER_USER):
        slack.send_message(REFUND_QUESTION, user)
        slack.send_command("ask", REFUND_QUESTION, user)
    assert await host.collect_replies() == [REFUND_REPLY] * 2
    assert {row.user_id for row in load_rows(host.askwell.database)} == {slack.get_user_id(USER)}


async def test_other_requests_stay_unhandled_and_the_command_can_be_renamed(host, slack):
    await host.start()
    host.register(command="/faq")
    fallback = await ChatUser(slack, USER).ask(AMBIGUOUS_QUESTION)
    await host.collect_replies()
    host.statuses.clear()
    send_slash_command(slack, "/askwell")
    send_slash_command(slack, "/deploy")
    slack.click_button(fallback, "email", USER, action_id="deploy")
    slack.deliver_message({"type": "reaction_added"}, USER)
    assert await host.collect_replies() == []
    assert host.statuses.count(404) == 4
    send_slash_command(slack, "/faq")
    assert await host.collect_replies() == [REFUND_REPLY]


async def test_wildcard_listeners_do_not_receive_askwell_buttons_or_its_command(host, slack):
    app = await host.start()
    app.action(re.compile(".*"))(host.reply)
    app.command(re.compile(".*"))(host.reply)
    host.register()
    user = ChatUser(slack, USER)
    send_slash_command(slack, "/askwell", AMBIGUOUS_QUESTION)
    assert "Email" in (await user.click_and_receive(await user.receive_message(), "email")).text
    assert host.host_calls == []


async def test_a_host_listener_that_omits_ack_gets_no_second_reply(host, slack):
    app = await host.start(process_before_response=True)  # Bolt then does not wait for the ack
    app.command("/askwell")(host.adapt(lambda say: None))
    host.register()
    send_slash_command(slack, "/askwell")
    assert await host.collect_replies() == []


@pytest.mark.parametrize("has_catch_all", [False, True])
async def test_an_event_is_acknowledged_only_after_it_is_stored(host, slack, monkeypatch, has_catch_all):
    app = await host.start()
    if has_catch_all:
        app.event("message")(host.adapt(lambda: None))
    runtime, faults = host.askwell.plugin_runtime, ["error", "timeout"]
    enqueue_events = runtime.enqueue_events

    async def enqueue_with_faults(events):
        fault = faults.pop(0) if faults else None
        if fault == "error":
            raise StorageError("The disk is full.")
        await (asyncio.sleep(60) if fault == "timeout" else enqueue_events(events))

    monkeypatch.setattr(runtime, "enqueue_events", enqueue_with_faults)
    monkeypatch.setattr(listeners, "ENQUEUE_TIMEOUT_SECONDS", 0.1)
    host.register()
    slack.retry_delays = (0,) * 100
    slack.send_message(REFUND_QUESTION, USER)
    assert await host.collect_replies() == [REFUND_REPLY]
    assert host.statuses[:2] == [503, 503]


async def test_queued_jobs_resume_at_registration(host, slack, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Engine, "open", Mock(side_effect=StorageError("The disk is full.")))  # so no worker starts
        patch.setattr("askwell.bots.delivery.runtime.DRAIN_TIMEOUT_SECONDS", 0)
        await host.start()
        host.register()
        slack.send_message(REFUND_QUESTION, USER)
        await wait_until(lambda: host.statuses)
        await asyncio.to_thread(host.askwell.close)
    assert host.statuses == [200] and slack.sent_messages == []
    await host.start()
    host.register()
    assert await host.collect_replies() == [REFUND_REPLY]


async def test_an_authorize_function_needs_the_token_setting_and_serves_one_workspace(host, slack):
    def authorize(enterprise_id, team_id):
        token = BOT_TOKEN if team_id == TEAM else "xoxb-other-workspace"
        return AuthorizeResult(enterprise_id=enterprise_id, team_id=team_id, bot_token=token, bot_user_id=BOT_USER)

    settings = {"slack_bot_token": BOT_TOKEN, "slack_outsiders": True}
    await host.start(token=None, authorize=host.adapt(authorize), settings=settings)
    host.register()
    slack.send_message(REFUND_QUESTION, USER)
    event = slack.last_event["event"] | {"ts": slack.create_timestamp(), "team": "T0OTHER"}
    slack.push_event("events_api", slack.last_event | {"team_id": "T0OTHER", "event": event})
    assert await host.collect_replies() == [REFUND_REPLY]
    assert host.statuses.count(404) == 1


async def test_invalid_registrations_are_rejected(host, slack, tmp_path):
    await host.start(token=None, installation_store=FileInstallationStore(base_dir=str(tmp_path)))
    with pytest.raises(ConfigurationError, match="multi-workspace"):
        host.register()
    await host.start()
    with pytest.raises(ValidationError, match="'faq'"):
        host.register(command="faq")
    with pytest.raises(ValidationError, match="App or AsyncApp"):
        SlackPlugin(host.askwell).register(host.app.client)
    host.register()
    with pytest.raises(ConflictError, match="already registered"):
        host.register()
    slack.send_message(REFUND_QUESTION, USER)
    assert await host.collect_replies() == [REFUND_REPLY]


async def test_external_users_get_no_answer(host, slack):
    slack.external_users = {OTHER_USER}
    await host.start()
    host.register()
    for user in (OTHER_USER, USER):
        slack.send_screenshot(REFUND_QUESTION, user, slack.get_group_id(GROUP), has_details=False)
    assert await host.collect_replies() == [REFUND_REPLY]


async def test_the_token_reaches_neither_the_log_nor_the_database(host, slack, caplog):
    caplog.set_level(logging.DEBUG, "askwell")
    app = await host.start()
    retry_handlers = list(app.client.retry_handlers)
    host.register()
    slack.inject_send_faults("500", "drop")
    await ChatUser(slack, USER).ask(f"why does {BOT_TOKEN} fail?")
    assert load_rows(host.askwell.database)[0].question == "why does [secret] fail?"
    assert BOT_TOKEN not in caplog.text
    assert app.client.retry_handlers == retry_handlers


async def test_the_client_proxy_and_ssl_context_are_used(host, slack, monkeypatch):
    sessions, open_session = [], plugin.open_loop_session
    monkeypatch.setattr(plugin, "open_loop_session", lambda *args: sessions.append(open_session(*args)) or sessions[-1])
    # The fake also acts as the HTTP proxy. Nothing listens on the port in base_url.
    options = {"base_url": f"http://127.0.0.1:{find_free_port()}/api/", "proxy": slack.url}
    monkeypatch.delenv("NO_PROXY", raising=False)
    monkeypatch.delenv("no_proxy", raising=False)
    await host.start(client_options=options | {"ssl": (context := ssl.create_default_context())})
    host.register()
    assert (await ChatUser(slack, USER).ask(REFUND_QUESTION)).text == REFUND_REPLY
    assert [session.connector._ssl for session in sessions] == [context]


async def test_registration_does_not_wait_for_the_engine(host, slack, monkeypatch):
    may_open, open_engine = threading.Event(), Engine.open
    monkeypatch.setattr(Engine, "open", lambda *args, **kwargs: may_open.wait(5) and open_engine(*args, **kwargs))
    await host.start()
    host.register()
    slack.send_message(REFUND_QUESTION, USER)
    await wait_until(lambda: host.statuses)
    may_open.set()
    assert host.statuses == [200]
    assert await host.collect_replies() == [REFUND_REPLY]


def test_importing_the_plugin_changes_no_logger_level():
    script = (
        "import logging; from askwell.bots.slack import SlackPlugin\n"
        "names = [name for name in logging.root.manager.loggerDict if name.startswith(('slack', 'askwell'))]\n"
        "assert not any(logging.getLogger(name).level for name in names) and not logging.root.handlers"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
