"""TelegramPlugin inside a python-telegram-bot Application, against the fake Bot API server."""

import asyncio
import logging
import ssl
import threading
from contextlib import asynccontextmanager, nullcontext

import pytest
from telegram import Update
from telegram.ext import (
    Application,
    ApplicationHandlerStop,
    CallbackQueryHandler,
    CommandHandler,
    ConversationHandler,
    Defaults,
    MessageHandler,
    PicklePersistence,
    TypeHandler,
    filters,
)
from telegram.request import HTTPXRequest

from askwell import Askwell, ConfigurationError, ConflictError, Settings
from askwell.bots import strings
from askwell.bots.delivery import runtime
from askwell.bots.events import Address, Message, Sender
from askwell.bots.telegram import TelegramPlugin, plugin
from askwell.engine.engine import Engine
from tests.bots.harness import (
    ADMIN,
    OTHER_USER,
    REFUND_QUESTION,
    REFUND_REPLY,
    USER,
    ChatUser,
    load_queue_counts,
    load_rows,
    seed_database,
)
from tests.fakes.base import wait_until


class RecordingRequest(HTTPXRequest):
    def __init__(self):
        # Loading the CA certificates for each client would dominate the run time.
        super().__init__(httpx_kwargs={"verify": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)})
        self.endpoints, self.threads, self.send_faults = [], set(), []

    async def do_request(self, url, *args, **kwargs):
        self.endpoints.append(url.rpartition("/")[2])
        self.threads.add(threading.current_thread())
        if self.send_faults and url.endswith("/sendMessage"):
            return self.send_faults.pop(0)(url)
        return await super().do_request(url, *args, **kwargs)


@pytest.fixture
def askwell(seeded_database, monkeypatch):
    monkeypatch.setattr(Engine, "train_in_background", lambda self, on_failure: nullcontext())
    settings = Settings(encoder="none", telegram_audience="everyone", admins=f"telegram:{ADMIN}")
    with Askwell.from_settings(settings) as askwell:
        yield askwell


@pytest.fixture
def builder(telegram):
    builder = Application.builder().token(telegram.token).base_url(f"{telegram.url}/bot")
    builder.base_file_url(f"{telegram.url}/file/bot")
    return builder.request(RecordingRequest()).get_updates_request(RecordingRequest())


@pytest.fixture
def user(telegram):
    return ChatUser(telegram, USER)


@asynccontextmanager
async def run_host(application, telegram):
    """Poll inside the block. On exit, all updates are processed and Askwell's queue is drained."""
    errors = []

    async def record_error(update, context):
        errors.append(context.error)

    application.add_error_handler(record_error)
    async with application:
        await application.updater.start_polling(allowed_updates=Update.ALL_TYPES)
        await application.start()
        try:
            yield
            await wait_until(lambda: not telegram.pending_events)
        finally:
            await application.updater.stop()
            await application.stop()
    assert errors == []


def create_reply_callback(text, next_state=None):
    async def send_reply(update, context):
        await context.bot.send_message(update.effective_chat.id, text)
        return next_state

    return send_reply


def create_recording_callback(updates):
    async def record_update(update, context):
        updates.append(update)

    return record_update


def build_update(application, telegram, user, text):
    user.send_message(text)
    return Update.de_json(telegram.pending_events.pop(), application.bot)


def get_unread_texts(user):
    return [message.text for message in user.unread_messages]


@pytest.mark.parametrize(("host_group", "plugin_options"), [(-3, {}), (0, {}), (7, {"group": 1})])
async def test_host_handlers_have_priority(askwell, builder, telegram, user, host_group, plugin_options):
    application = builder.build()
    application.add_handler(CommandHandler("help", create_reply_callback("host help")), host_group)
    TelegramPlugin(askwell).register(application, **plugin_options)
    application.add_handler(MessageHandler(filters.Regex("^ping$"), create_reply_callback("pong")), host_group)
    async with run_host(application, telegram):
        for text in ("/help", "ping", "/unknown", REFUND_QUESTION, "/start"):
            user.send_message(text)
    assert get_unread_texts(user) == ["host help", "pong", REFUND_REPLY, strings.HELP.en]


async def test_a_conversation_keeps_the_message_that_ends_it(askwell, builder, telegram, user):
    application = builder.build()
    TelegramPlugin(askwell).register(application)
    entry_point = CommandHandler("order", create_reply_callback("Name?", "name"))
    last_step = MessageHandler(filters.TEXT, create_reply_callback("Ordered.", ConversationHandler.END))
    application.add_handler(ConversationHandler([entry_point], {"name": [last_step]}, []))
    async with run_host(application, telegram):
        for text in ("/order", "change my email", REFUND_QUESTION):
            user.send_message(text)
    assert get_unread_texts(user) == ["Name?", "Ordered.", REFUND_REPLY]


async def test_observers_receive_updates_but_no_sentinel_and_do_not_silence_askwell(askwell, builder, telegram, user):
    application, updates, logged_updates = builder.build(), [], []
    application.add_handler(TypeHandler(object, create_recording_callback(updates)))
    application.add_handler(MessageHandler(filters.ALL, create_recording_callback(logged_updates)), -1)
    TelegramPlugin(askwell).register(application)
    async with run_host(application, telegram):
        user.click_button(await user.ask(REFUND_QUESTION), "👍")
    assert (len(updates), len(logged_updates), load_rows(askwell.database)[0].vote) == (2, 1, 1)


async def test_an_access_filter_stops_messages_and_clicks(askwell, builder, telegram, user):
    application, banned_user_ids = builder.build(), set()

    async def check_access(update, context):
        if update.effective_user.id in banned_user_ids:
            raise ApplicationHandlerStop

    TelegramPlugin(askwell).register(application)
    application.add_handler(TypeHandler(Update, check_access), -1)
    async with run_host(application, telegram):
        answer = await user.ask(REFUND_QUESTION)
        banned_user_ids.add(USER)
        user.send_message(REFUND_QUESTION)
        user.click_button(answer, "👍")
    assert [row.vote for row in load_rows(askwell.database)] == [None]


@pytest.mark.parametrize(("group", "arbitrary_callback_data"), [(-1, False), (0, False), (0, True)])
async def test_clicks_are_routed_by_prefix(askwell, builder, telegram, user, group, arbitrary_callback_data):
    if arbitrary_callback_data:
        pytest.importorskip("cachetools")
    application, updates = builder.arbitrary_callback_data(arbitrary_callback_data).build(), []
    application.add_handler(CallbackQueryHandler(create_recording_callback(updates)), group)
    TelegramPlugin(askwell).register(application)
    async with run_host(application, telegram):
        answer = await user.ask(REFUND_QUESTION)
        user.click_button(answer, "👍")
        user.click_button(answer, callback_data="down:1:0")
    assert (len(updates), load_rows(askwell.database)[0].vote, telegram.call_counts["answerCallbackQuery"]) == (1, 1, 1)


async def test_defaults_concurrency_and_persistence_have_no_effect(askwell, builder, telegram, user, tmp_path):
    persistence = PicklePersistence(tmp_path / "state")
    builder.defaults(Defaults(parse_mode="MarkdownV2", block=False)).concurrent_updates(True).persistence(persistence)
    application, updates, other_user = builder.build(), [], ChatUser(telegram, OTHER_USER)
    application.add_handler(TypeHandler(Update, create_recording_callback(updates)), -1)
    application.add_handler(CallbackQueryHandler(create_recording_callback(updates)))
    TelegramPlugin(askwell).register(application)
    async with run_host(application, telegram):
        other_user.send_message(REFUND_QUESTION)
        user.click_button(await user.ask(REFUND_QUESTION), "👍")
    assert (get_unread_texts(other_user), len(updates)) == ([REFUND_REPLY], 3)
    assert telegram.callback_acks == [strings.VOTE_COUNTED.en]
    assert not any([await persistence.get_bot_data(), *(await persistence.get_user_data()).values()])


async def test_process_update_without_start_uses_only_the_hosts_request_object(askwell, builder, telegram):
    application, admin = builder.build(), ChatUser(telegram, ADMIN)
    TelegramPlugin(askwell).register(application)
    async with application:
        telegram.send_file("faq.csv", b"question,answer\nZebras?,None.\n", ADMIN)
        await application.process_update(Update.de_json(telegram.pending_events.pop(), application.bot))
        assert "Zebras?" in (await admin.receive_message()).text
        await wait_until(lambda: not load_queue_counts(askwell.database).waiting)
    assert application.bot.request.endpoints == ["getMe", "getFile", *telegram.files, "sendMessage"]
    assert application.bot.request.threads == {threading.current_thread()}
    assert set(telegram.call_counts) == {"getMe", "getFile", "sendMessage"}


async def test_stop_drains_updates_queued_immediately_after_start(askwell, builder, telegram, user):
    application = builder.build()
    TelegramPlugin(askwell).register(application)
    async with application:
        await application.start()
        application.update_queue.put_nowait(build_update(application, telegram, user, REFUND_QUESTION))
        await application.stop()
    assert get_unread_texts(user) == [REFUND_REPLY]


async def test_queued_jobs_wait_while_the_host_is_stopped_and_resume_at_each_start(askwell, builder, telegram, user):
    application, plugin_runtime = builder.build(), askwell.plugin_runtime
    TelegramPlugin(askwell).register(application)
    for run_count in (1, 2):
        address, sender = Address("telegram", user.chat_id), Sender(str(USER))
        event = Message(deduplication_key=str(run_count), address=address, sender=sender, text=REFUND_QUESTION)
        await asyncio.wrap_future(plugin_runtime.submit(plugin_runtime.enqueue_events([event])))
        await wait_until(lambda: len(load_rows(askwell.database)) == run_count)  # noqa: B023
        await asyncio.sleep(0.05)
        assert user.unread_messages == []
        async with run_host(application, telegram):
            assert (await user.receive_message()).text == REFUND_REPLY


async def test_stop_times_out_during_an_outage_and_keeps_the_reply(askwell, builder, telegram, user, monkeypatch):
    monkeypatch.setattr(runtime, "DRAIN_TIMEOUT_SECONDS", 0.2)
    application = builder.build()
    TelegramPlugin(askwell).register(application)
    telegram.faults_by_text[REFUND_REPLY] = "500"
    async with run_host(application, telegram):
        user.send_message(REFUND_QUESTION)
        await wait_until(lambda: telegram.fault_counts["500"])
    telegram.faults_by_text.clear()
    async with run_host(application, telegram):
        assert (await user.receive_message()).text == REFUND_REPLY


async def test_a_locked_database_does_not_stall_the_host(askwell, builder, telegram, user, monkeypatch):
    monkeypatch.setattr(plugin, "ENQUEUE_TIMEOUT_SECONDS", 0.05)
    application = builder.build()
    application.add_handler(CommandHandler("ping", create_reply_callback("pong")))
    TelegramPlugin(askwell).register(application)
    async with run_host(application, telegram):
        with askwell.database.write():
            user.send_message(REFUND_QUESTION)
            assert (await user.ask("/ping")).text == "pong"
        assert (await user.receive_message()).text == REFUND_REPLY


async def test_a_backlog_does_not_wait_for_each_commit_and_keeps_its_order(askwell, builder, telegram, user):
    application = builder.build()
    application.add_handler(CommandHandler("ping", create_reply_callback("pong")))
    TelegramPlugin(askwell).register(application)
    questions = [f"Where is parcel {number}?" for number in range(8)]
    for text in [*questions, "/ping"]:
        user.send_message(text)
    with askwell.database.write():
        await application.initialize()
        await application.updater.start_polling()
        await wait_until(lambda: not telegram.pending_events)
        await application.start()
        assert (await asyncio.wait_for(user.receive_message(), plugin.ENQUEUE_TIMEOUT_SECONDS)).text == "pong"
    await application.updater.stop()
    await application.stop()
    await application.shutdown()
    assert [row.question for row in load_rows(askwell.database)] == questions
    assert len(user.unread_messages) == len(questions)


@pytest.mark.parametrize("has_options", [False, True])
async def test_only_a_default_request_object_is_bypassed(askwell, telegram, user, caplog, has_options):
    request = HTTPXRequest(httpx_kwargs={"headers": {"X-Team": "support"}} if has_options else None)
    builder = Application.builder().token(telegram.token).base_url(f"{telegram.url}/bot").request(request)
    application = builder.get_updates_request(RecordingRequest()).build()
    seed_database(askwell.database, {"symbols?": (answer := "a+b=c & 100%25 ; #1 退款 👍")})
    TelegramPlugin(askwell).register(application)
    caplog.set_level(logging.INFO, "httpx")
    async with run_host(application, telegram):
        assert (await user.ask("symbols?")).text == f"symbols?\n{answer}"
    assert ("/sendMessage" in caplog.text) == has_options


async def test_the_token_is_not_logged_or_stored(askwell, builder, telegram, user, caplog):
    def raise_error(url):
        raise OSError(f"Cannot connect to {url}")

    application = builder.build()
    application.bot.request.send_faults += [raise_error, lambda url: (407, f"<p>{url}</p>".encode())]
    caplog.set_level(logging.WARNING, "httpx")  # it logs the URLs of the host's own calls too
    caplog.set_level(logging.DEBUG)
    TelegramPlugin(askwell).register(application)
    async with run_host(application, telegram):
        await user.ask(f"Is {telegram.token} your token?")
    assert "OSError" in caplog.text
    # At DEBUG, python-telegram-bot logs each update that it processes, including the pasted token.
    assert f"bot{telegram.token}" not in caplog.text
    assert load_rows(askwell.database)[0].question == "Is [secret] your token?"


async def test_registering_twice_is_an_error(askwell, builder):
    application = builder.build()
    TelegramPlugin(askwell).register(application)
    with pytest.raises(ConflictError, match="already registered"):
        TelegramPlugin(askwell).register(application, group=1)


async def test_the_audience_setting_is_required(builder):
    application = builder.build()
    with (
        Askwell.from_settings(Settings(encoder="none")) as askwell,
        pytest.raises(ConfigurationError, match="AUDIENCE"),
    ):
        TelegramPlugin(askwell).register(application)
    assert application.handlers == {}
