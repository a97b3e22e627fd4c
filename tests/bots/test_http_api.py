import sqlite3
from contextlib import closing

import aiohttp
import pytest
from sqlalchemy import event

from askwell.engine.errors import AskwellError
from tests.bots.harness import AMBIGUOUS_QUESTION, REFUND_ANSWER, REFUND_QUESTION, USER, ChatUser
from tests.fakes.base import wait_until
from tests.fakes.server_process import find_free_port

TOKEN = "an-api-token-0123456789"
AUTH_HEADERS = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
async def api(bot, telegram):
    port = find_free_port()
    await bot.start(telegram, api_token=TOKEN, http_port=port)
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:
        yield session


async def test_question_is_answered_and_logged(bot, api):
    answer = await (
        await api.post("/v1/ask", json={"question": REFUND_QUESTION, "user": 7}, headers=AUTH_HEADERS)
    ).json()
    assert (answer["outcome"], answer["reply"], answer["score"]) == ("answered", REFUND_ANSWER, 1)
    assert [(row.platform, row.user_id) for row in bot.log] == [("http", "7")]
    fallback = await (await api.post("/v1/ask", json={"question": AMBIGUOUS_QUESTION}, headers=AUTH_HEADERS)).json()
    assert {"question": "change my email", "answer": "Open Profile, then Email."} in fallback["suggestions"]


async def test_token_is_required(bot, api):
    for header in ("", "Bearer wrong", TOKEN, "Bearer 密"):
        response = await api.post("/v1/ask", json={"question": REFUND_QUESTION}, headers={"Authorization": header})
        assert response.status == 401
    assert bot.log == []


async def test_invalid_request_gets_one_line_error(api):
    for body, status in [(b"", 400), (b"\xff", 400), (b"[]", 400), (b"[" * 9999, 400), (b'{"question": " "}', 422)]:
        response = await api.post("/v1/ask", data=body, headers=AUTH_HEADERS)
        assert response.status == status
        assert "\n" not in (await response.json())["error"]


async def test_health_and_metrics(api, telegram):
    await ChatUser(telegram, USER).ask(REFUND_QUESTION)
    health = await (await api.get("/healthz")).json()
    assert (health["status"], health["listening"], health["set_aside"]) == ("ok", {"telegram": True}, 0)
    metrics = await (await api.get("/metrics")).text()
    assert 'askwell_answers_total{outcome="answered",platform="telegram"}' in metrics
    assert 'askwell_listening{platform="telegram"} 1.0' in metrics


async def test_health_check_fails_while_database_is_locked(bot, api, telegram, caplog):
    event.listen(bot.database.engine, "checkout", lambda connection, *_: connection.execute("PRAGMA busy_timeout=10"))
    with closing(sqlite3.connect(bot.database.file)) as other_connection:
        other_connection.execute("BEGIN IMMEDIATE")
        ChatUser(telegram, USER).send_message(REFUND_QUESTION)
        await wait_until(lambda: caplog.text.count("database is locked") > 2)
        assert (await api.get("/healthz")).status == 503
        assert (await api.post("/v1/ask", json={"question": REFUND_QUESTION}, headers=AUTH_HEADERS)).status == 503
    await bot.wait_until_idle()
    assert (await api.get("/healthz")).status == 200


async def test_port_in_use_fails_startup(bot, telegram):
    with pytest.raises(AskwellError, match=r"Cannot listen on 127\.0\.0\.1"):
        await bot.start(telegram, http_port=telegram.url.rpartition(":")[2])


async def test_only_requests_with_conversation_id_share_context(api):
    async def ask(question, **fields):
        return await (await api.post("/v1/ask", json={"question": question} | fields, headers=AUTH_HEADERS)).json()

    await ask(AMBIGUOUS_QUESTION, user="ann", chat="web")
    assert (await ask("2", user="ann", chat="web"))["intent"] is None
    fallback = await ask(AMBIGUOUS_QUESTION, conversation=7)
    answer = await ask("2", conversation="7")
    assert (answer["intent"], answer["reply"]) == ("selection", fallback["suggestions"][1]["answer"])
