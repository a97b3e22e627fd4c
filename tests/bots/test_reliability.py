"""Fault tolerance of `serve`, on both platforms."""

import asyncio
import json
import sqlite3
import threading
import time
from contextlib import closing
from datetime import timedelta

import pytest
from sqlalchemy import event, update

from askwell.bots import strings
from askwell.bots.delivery.inbox import MAX_CRASHES
from askwell.bots.storage import jobs
from askwell.bots.storage.tables import JobRow
from askwell.engine.database.tables.base import get_utc_now
from askwell.engine.database.tables.log import ConversationLogRow
from askwell.engine.knowledge import history
from tests.bots.harness import (
    AMBIGUOUS_QUESTION,
    FAQ,
    OTHER_USER,
    REFUND_ANSWER,
    REFUND_QUESTION,
    REFUND_REPLY,
    REPLIES,
    USER,
    ChatUser,
    load_queue_counts,
    seed_database,
)
from tests.fakes.base import wait_until


def add_question_hook(bot, action):
    ask = bot.engine.ask
    bot.engine.ask = lambda question: (action(question), ask(question))[1]


async def test_redelivered_event_is_deduplicated_across_restart(bot, platform, asker):
    await bot.start(platform)
    asker.send_message(REFUND_QUESTION)
    platform.redeliver_last_event()
    await bot.wait_until_idle()
    await bot.stop()
    platform.redeliver_last_event()
    await bot.start(platform)
    await bot.wait_until_idle()
    assert len(platform.sent_messages) == len(bot.log) == 1


async def test_order_within_chat_is_preserved_under_faults(bot, platform, asker):
    platform.enforce_rate_limits = False
    await bot.start(platform, messages_per_minute=100)
    platform.inject_send_faults("500", "drop", "500")
    questions = list(FAQ) * 10
    for question in questions:
        asker.send_message(question)
    await bot.wait_until_idle()
    assert [message.text for message in asker.unread_messages] == [REPLIES[question] for question in questions]


async def test_slow_chat_does_not_block_other_chats(bot, platform, asker):
    unblocked = threading.Event()
    add_question_hook(bot, lambda question: question == "change my email" and unblocked.wait(20))
    await bot.start(platform)
    platform.send_gates[asker.chat_id] = asyncio.Event()
    asker.send_message(REFUND_QUESTION)
    ChatUser(platform, 13).send_message("change my email")
    assert (await ChatUser(platform, OTHER_USER).ask(REFUND_QUESTION)).text == REFUND_REPLY
    assert len(platform.sent_messages) == 1
    unblocked.set()
    platform.send_gates[asker.chat_id].set()
    assert (await asker.receive_message()).text == REFUND_REPLY


async def test_engine_and_database_calls_run_off_event_loop(bot, platform, asker, admin):
    threads = set()
    add_question_hook(bot, lambda question: threads.add(threading.current_thread()))
    event.listen(bot.database.engine, "checkout", lambda *_: threads.add(threading.current_thread()))
    await bot.start(platform)
    await asker.click_and_receive(await asker.ask(AMBIGUOUS_QUESTION), "email")
    await admin.send_command("teach", "hours? | 9-5")
    await admin.send_command("stats")
    assert threads and threading.current_thread() not in threads


async def test_retry_after_of_429_is_respected(bot, platform, asker):
    await bot.start(platform)
    platform.inject_send_faults("429")
    start_time = time.monotonic()
    assert (await asker.ask(REFUND_QUESTION)).time - start_time >= 1
    assert platform.fault_counts == {"429": 1}


async def test_platform_outage_is_retried_without_blocking_other_platform(bot, platform, telegram, slack, asker):
    other_platform = slack if platform is telegram else telegram
    await bot.start(telegram, slack)
    add_question_hook(bot, lambda question: setattr(platform, "is_unavailable", True))
    asker.send_message(REFUND_QUESTION)
    await wait_until(lambda: platform.fault_counts["500"] > 15)
    assert (await ChatUser(other_platform, USER).ask(REFUND_QUESTION)).text == REFUND_REPLY
    platform.is_unavailable = False
    assert (await asker.receive_message()).text == REFUND_REPLY


async def test_platform_unavailable_at_startup_connects_later(bot, platform, asker):
    platform.is_unavailable = True
    await bot.start(platform, wait=False)
    await wait_until(lambda: platform.fault_counts["500"] > 2)
    platform.is_unavailable = False
    assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY


async def test_send_to_blocked_chat_is_not_retried_or_reported(bot, platform, asker):
    await bot.start(platform)
    platform.blocked_chats.add(asker.chat_id)
    asker.send_message(REFUND_QUESTION)
    await bot.wait_until_idle()
    assert platform.call_counts["sendMessage"] + platform.call_counts["chat.postMessage"] == 1
    assert load_queue_counts(bot.database) == (0, 0)


async def test_rejected_reply_is_marked_failed_and_can_be_retried(bot, platform, asker, admin):
    await bot.start(platform)
    platform.inject_send_faults("400")
    asker.send_message(REFUND_QUESTION)
    assert (await asker.ask("change my email")).text == REPLIES["change my email"]
    assert "failed. " in (await admin.receive_message()).text
    assert (await admin.send_command("retry")).text == "Trying 1 again."
    assert (await asker.receive_message()).text == REFUND_REPLY


async def test_reply_with_repeated_isolated_failures_is_marked_failed(bot, platform, asker, admin):
    platform.enforce_rate_limits, platform.faults_by_text = False, {REFUND_ANSWER: "500"}
    await bot.start(platform, messages_per_minute=10_000)
    asker.send_message(REFUND_QUESTION)
    asker.send_message("change my email")
    async with asyncio.timeout(20):
        while not asker.unread_messages:
            await ChatUser(platform, OTHER_USER).ask("change my address")
    assert (await asker.receive_message()).text == REPLIES["change my email"]
    assert "failed. " in (await admin.receive_message()).text


async def test_poison_message_is_marked_failed_without_blocking_chat(bot, platform, asker, admin):
    add_question_hook(bot, lambda question: 1 / (question != "poison"))
    await bot.start(platform)
    asker.send_message("poison")
    asker.send_message(REFUND_QUESTION)
    assert [(await asker.receive_message()).text for _ in range(2)] == [strings.INTERNAL_ERROR.en, REFUND_REPLY]
    assert "failed. It failed with ZeroDivisionError" in (await admin.receive_message()).text


async def test_message_is_marked_failed_after_max_crashes(bot, platform, asker, admin):
    attempts, unblocked = [], threading.Event()
    add_question_hook(bot, lambda question: (attempts.append(question), unblocked.wait(20)))
    await bot.start(platform)
    asker.send_message(REFUND_QUESTION)
    for crash_count in range(1 + MAX_CRASHES):
        await wait_until(lambda count=crash_count: len(attempts) > count)
        await bot.crash()
        await bot.start(platform)
    unblocked.set()
    assert "The bot stopped each time" in (await admin.receive_message()).text
    assert bot.log == []


async def test_split_reply_resumes_after_crash_without_duplicates(bot, platform, asker):
    answer = "First. " * 400 + "Second. " * 400 + "Last."
    seed_database(bot.database, {"terms?": answer})
    platform.faults_by_text = {"Last.": "500"}
    await bot.start(platform)
    asker.send_message("terms?")
    await wait_until(lambda: platform.fault_counts)
    await bot.crash()
    platform.faults_by_text = {}
    await bot.start(platform)
    await bot.wait_until_idle()
    assert "".join(message.text for message in asker.unread_messages) == f"terms?\n{answer}"
    assert len(bot.log) == 1


async def test_undo_interrupted_by_crash_is_applied_once(bot, platform, admin, monkeypatch):
    undo_change, results, unblocked = history.undo_change, [], threading.Event()
    monkeypatch.setattr(
        history,
        "undo_change",
        lambda *args, **kwargs: (results.append(undo_change(*args, **kwargs)), unblocked.wait(20)),
    )
    await bot.start(platform)
    admin.send_message("/undo")
    await wait_until(lambda: results)
    await bot.crash()
    unblocked.set()
    await bot.start(platform)
    assert "Undid change 5" in (await admin.receive_message()).text
    assert len(results) == 1


async def test_shutdown_drains_queue(bot, platform, asker):
    add_question_hook(bot, lambda question: time.sleep(0.05))
    await bot.start(platform)
    for _ in range(4):
        asker.send_message(REFUND_QUESTION)
    await wait_until(lambda: not platform.pending_events)
    await bot.stop()
    assert len(asker.unread_messages) == 4


async def test_locked_database_loses_no_message(bot, platform, asker, caplog):
    event.listen(bot.database.engine, "checkout", lambda connection, *_: connection.execute("PRAGMA busy_timeout=10"))
    await bot.start(platform)
    with closing(sqlite3.connect(bot.database.file)) as other_connection:
        other_connection.execute("BEGIN IMMEDIATE")
        asker.send_message(REFUND_QUESTION)
        await wait_until(lambda: caplog.text.count("database is locked") > 4)
        assert platform.pending_events and not asker.unread_messages
    assert (await asker.receive_message()).text == REFUND_REPLY
    await bot.wait_until_idle()
    assert len(platform.sent_messages) == len(bot.log) == 1


@pytest.mark.parametrize("question_fits", [False, True])
async def test_full_database_loses_no_message(bot, platform, asker, caplog, question_fits):
    answer = "A long answer. " * 1500
    seed_database(bot.database, {"terms?": answer})
    page_limit = 2**30

    def apply_limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count={page_limit}")  # SQLite clamps it to the current size

    event.listen(bot.database.engine, "checkout", apply_limit)
    await bot.start(platform)
    page_limit = 1
    asker.send_message("terms?" if question_fits else "terms" + "?" * 4000)
    await wait_until(lambda: caplog.text.count("database or disk is full") > 4)
    assert (bot.log, bool(platform.pending_events)) == ([], not question_fits)
    page_limit = 2**30
    await bot.wait_until_idle()
    assert "".join(message.text for message in asker.unread_messages) == f"terms?\n{answer.strip()}"
    assert len(bot.log) == 1


async def test_retention_is_applied_at_startup(bot, platform, asker):
    await bot.start(platform)
    await asker.ask(REFUND_QUESTION)
    await bot.stop()
    with bot.database.write() as connection:
        connection.execute(update(ConversationLogRow).values(time=get_utc_now() - timedelta(days=31)))
    await bot.start(platform, retention_days=30)
    await wait_until(lambda: bot.log == [])


async def test_job_payloads_of_older_releases_are_loaded(bot, platform, asker):
    address = {"platform": platform.name, "chat": asker.chat_id}
    message = {"kind": "message", "key": "1", "address": address, "sender": {"id": "11"}, "text": REFUND_QUESTION}
    reply = {"kind": "reply", "to": address, "text": [{"text": "Queued."}]}
    with bot.database.write() as connection:
        for direction, payload in [("out", reply), ("in", message)]:
            jobs.insert_jobs(
                connection, [jobs.NewJob(f"{direction} {platform.qualify_id(asker.chat_id)}", "", json.dumps(payload))]
            )
    await bot.start(platform)
    assert [(await asker.receive_message()).text for _ in range(2)] == ["Queued.", REFUND_REPLY]


async def test_malformed_job_is_marked_failed(bot, platform, asker, admin):
    job = {"lane": f"in {platform.qualify_id(asker.chat_id)}", "person": "someone", "payload": "{", "attempts": 0}
    with bot.database.write() as connection:
        connection.execute(JobRow.__table__.insert().values(time=get_utc_now(), **job))
    await bot.start(platform)
    assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY
    assert "failed. " in (await admin.receive_message()).text
