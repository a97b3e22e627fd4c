"""`askwell serve` as a subprocess."""

import asyncio
import csv
import json
from contextlib import closing

from askwell.engine.database.upgrade import open_database
from benchmarks.faults import run_fault_injection
from tests.bots.harness import (
    ADMIN,
    FAQ,
    REFUND_ANSWER,
    REFUND_QUESTION,
    REFUND_REPLY,
    REPLIES,
    USER,
    ChatUser,
    load_rows,
    seed_database,
    wait_until_idle,
)
from tests.fakes.base import wait_until
from tests.fakes.server_process import ServerProcess
from tests.fakes.slack_api import APP_TOKEN, BOT_TOKEN
from tests.fakes.telegram_api import TOKEN


async def test_export_has_questions_of_both_platforms_and_no_tokens(seeded_database, tmp_path, telegram, slack):
    with ServerProcess(tmp_path, telegram, slack, encoder="none") as server:
        await server.start()
        second = ServerProcess(tmp_path, telegram, encoder="none")
        second_exit_code = asyncio.create_task(second.run("serve"))
        for platform in (telegram, slack):
            asker = ChatUser(platform, USER)
            platform.inject_send_faults("500", "drop")
            assert (await asker.ask(REFUND_QUESTION)).text == REFUND_REPLY
            await asker.ask(f"who won the {platform.name} match?")
            await asker.ask(f"zebra {TOKEN} {BOT_TOKEN} {APP_TOKEN}")
        assert await second_exit_code == 1
        assert second.log.count("\n") == 1 and "Another `askwell serve`" in second.log
        assert await server.stop() == 0
        assert await server.run("export", "--output", "unanswered.csv") == 0

    export = (tmp_path / "unanswered.csv").read_text(encoding="utf-8-sig")
    exported = {(row["platform"], row["question"]) for row in csv.DictReader(export.splitlines())}
    assert {("telegram", "who won the telegram match?"), ("slack", "who won the slack match?")} < exported
    assert "Traceback" not in server.log
    assert "Stopping, after" in server.log
    output = (
        server.log + export + json.dumps([message.payload for message in telegram.sent_messages + slack.sent_messages])
    )
    assert not any(token in output for token in (TOKEN, BOT_TOKEN, APP_TOKEN))


async def test_answer_and_score_are_equal_across_platforms_and_processes(seeded_database, tmp_path, telegram, slack):
    question = "your refund policy"
    with ServerProcess(tmp_path, telegram, slack, encoder="none") as server:
        assert await server.run("train") == 0
        await server.start()
        for platform in (telegram, slack) * 2:
            await ChatUser(platform, USER).ask(question)
        assert await server.stop() == 0
        assert await server.run("ask", question) == 0

    log_rows = load_rows(seeded_database)
    assert len(log_rows) == 5 and len({row.platform for row in log_rows}) == 3
    [(reply, score, mean_prob)] = {(row.reply, row.score, row.mean_prob) for row in log_rows}
    assert reply == REFUND_ANSWER and score < 1 and mean_prob is not None


async def test_invalid_token_fails_startup_with_one_line_error(tmp_path, telegram):
    telegram.token = "another"
    server = ServerProcess(tmp_path, telegram, encoder="none")
    assert await server.run("serve") == 1
    assert server.log == "askwell: Telegram does not accept TELEGRAM_BOT_TOKEN. Copy it again from @BotFather.\n"


async def test_fault_injection_loses_no_message(tmp_path):
    results = await run_fault_injection(tmp_path, messages=100, kills=2, messages_per_second=100)
    assert all(result.is_acceptable for result in results.values()), results
    assert all(result.fault_counts and result.follow_up_count and result.sync_count for result in results.values())


async def test_replicas_share_load_and_fail_over(postgres_url, tmp_path, slack):
    slack.enforce_rate_limits = False
    settings = {"database_url": postgres_url, "encoder": "none", "admins": slack.qualify_id(slack.get_user_id(ADMIN))}
    first, second = (ServerProcess(tmp_path, slack, **settings) for _ in range(2))
    with closing(open_database(postgres_url)) as database, first, second:
        seed_database(database)
        await first.start()
        blocked_user = ChatUser(slack, USER)
        slack.faults_by_text = {REFUND_ANSWER: "429"}  # the first replica retries, and so keeps the partition's lock
        blocked_user.send_message(REFUND_QUESTION)
        await wait_until(lambda: slack.fault_counts)
        await second.start()

        await ChatUser(slack, ADMIN).send_command("teach", "hours? | 9-5")
        questions = ["hours?", *FAQ.keys() - {REFUND_QUESTION}]
        users = [ChatUser(slack, user) for user in range(100, 110)]
        for question in questions:
            for user in [blocked_user, *users]:
                user.send_message(question)  # the fake picks a replica at random
            await wait_until(lambda: not slack.pending_events)
        answers = [(REPLIES | {"hours?": "hours?\n9-5"})[question] for question in questions]
        for user in users:
            assert [(await user.receive_message()).text for _ in questions] == answers
        assert blocked_user.unread_messages == []

        await wait_until(lambda: len(load_rows(database)) == 1 + 11 * len(questions))
        first.kill()
        slack.faults_by_text = {}
        await wait_until_idle(database, slack)
        assert [message.text for message in blocked_user.unread_messages] == [REFUND_REPLY, *answers]
        assert len(load_rows(database)) == 1 + 11 * len(questions)
