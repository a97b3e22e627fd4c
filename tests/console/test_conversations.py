import csv
import html
import io
import json
import re
from datetime import timedelta

import openpyxl

from askwell.bots import strings
from askwell.bots.access import AccessPolicy
from askwell.bots.services.handoff_replies import send_reply
from askwell.engine.conversations.queries import LogFilter
from askwell.engine.conversations.search import LogSearch, search_log
from askwell.engine.database.connection import Database
from askwell.engine.database.tables.base import get_utc_now
from tests.bots.harness import ADMIN, ADMIN_GROUP, UNKNOWN_QUESTION, ChatUser
from tests.console.harness import HOSTILE_TEXT
from tests.export.conftest import log  # noqa: F401


def get_log_ids(page):
    return list(map(int, re.findall(r"#message-(\d+)", page.html)))


async def test_filters_select_rows_and_text_stays_text(console, log):  # noqa: F811
    log(console.database, "old 100% question", days_ago=9, platform="slack", user_id="U1")
    log(console.database, "Refund please", outcome="answered", entry_id=1, vote=-1, conversation="c")
    log(console.database, HOSTILE_TEXT, reply=HOSTILE_TEXT, user_id=HOSTILE_TEXT, conversation="c")
    yesterday = str(get_utc_now().date() - timedelta(1))
    for query, expected_ids in [
        ({}, [3, 2, 1]),
        ({"since": yesterday}, [3, 2]),
        ({"until": yesterday}, [1]),
        ({"platform": "slack"}, [1]),
        ({"outcome": "fallback"}, [3, 1]),
        ({"vote": "down"}, [2]),
        ({"user": "42"}, [2]),
        ({"user": "slack:U1"}, [1]),
        ({"text": "PLEASE refund"}, [2]),
        ({"text": "%"}, [1]),
    ]:
        page = await console.get("/conversations", **query)
        assert (get_log_ids(page), "<img" in page.html) == (expected_ids, False), query
    page = await console.get("/conversations/messages/3")
    assert "Refund please" in page.text and HOSTILE_TEXT in page.text and "old" not in page.text
    assert "<img" not in page.html
    for query in ({"since": "soon"}, {"before": "x_1"}, {"since": "2030-01-02", "until": "2030-01-01"}):
        assert (await console.get("/conversations", **query)).status == 422
    assert (await console.get("/conversations/messages/9")).status == 404


async def test_the_older_link_continues_after_the_last_row(console, log):  # noqa: F811
    for _ in range(52):
        log(console.database, "question")
    page = await console.get("/conversations", text="question")
    path = html.unescape(re.search(r'rel="next" href="/console([^"]+)"', page.html)[1])
    assert get_log_ids(await console.request("GET", path)) == [2, 1]


def test_bounded_scans_return_each_match_once(any_database, log):  # noqa: F811
    now = get_utc_now()
    texts = ["match" if index % 7 in (0, 1) else "other" for index in range(30)]
    for index, text in enumerate(texts):
        log(any_database, text, time=now + timedelta(seconds=index // 3))
    for search in (LogSearch(text="match"), LogSearch(LogFilter(platforms=["telegram"]), user_id="42", text="match")):
        found_ids, cursor = [], None
        with any_database.read() as connection:
            while not found_ids or cursor:
                records, cursor, _ = search_log(connection, search, cursor, limit=2, max_scanned_rows=2)
                found_ids += [record.id for record in records]
        assert found_ids == [index + 1 for index in reversed(range(30)) if texts[index] == "match"]


async def test_the_export_has_the_unanswered_rows_in_each_format(console, log):  # noqa: F811
    log(console.database, "=怎么退款")
    log(console.database, "answered", outcome="answered")
    log(console.database, "elsewhere", platform="slack")
    pages = {
        name: await console.get("/conversations/export", format=name, platform="telegram")
        for name in ("csv", "jsonl", "xlsx", "exe")
    }
    assert [row["question"] for row in csv.DictReader(io.StringIO(pages["csv"].html))] == ["'=怎么退款"]
    assert json.loads(pages["jsonl"].body)["question"] == "=怎么退款"
    assert openpyxl.load_workbook(io.BytesIO(pages["xlsx"].body)).active["D2"].value == "=怎么退款"
    assert pages["xlsx"].headers["Content-Disposition"].startswith("attachment")
    assert pages["exe"].status == 422


async def test_erasure_needs_confirmation_and_empties_every_page(console, log):  # noqa: F811
    log(console.database, "my secret")
    assert (await console.post("/conversations/erase", user="telegram:42")).status == 422
    assert (await console.post("/conversations/erase", user="telegram:7", confirmed="on")).status == 404
    assert "my secret" in (await console.get("/review")).text
    assert "Messages: 1." in (await console.post("/conversations/erase", user="telegram:42", confirmed="on")).text
    for path in ("/review", "/conversations", "/overview"):
        assert "my secret" not in (await console.get(path)).text


async def test_a_handoff_is_answered_once_and_closed(start_console, bot, platform, asker):
    platform.enforce_rate_limits = False
    group_admin = ChatUser(platform, ADMIN, ADMIN_GROUP)
    console = await start_console(platform, admin_chat=platform.qualify_id(group_admin.chat_id))
    await console.sign_in()
    await asker.click_and_receive(await asker.ask(UNKNOWN_QUESTION), "Ask a person")
    assert f"{UNKNOWN_QUESTION} Waiting" in (await console.get("/conversations/handoffs")).text

    for expected_status in (200, 409):
        page = await console.post("/conversations/handoffs/1/reply", reply="The **home** side.", last_message_id=0)
        assert page.status == expected_status
    assert (await asker.receive_message()).text == "A reply from the team:\nThe home side."
    _, note = await group_admin.receive_message(), await group_admin.receive_message()
    assert "got this reply in the console" in note.text
    await asker.ask(HOSTILE_TEXT)
    page = await console.get("/conversations/handoffs/1")
    assert HOSTILE_TEXT in page.text and "<img" not in page.html

    other_database = Database.connect(str(bot.database.engine.url))  # as `askwell console` beside `serve`
    send_reply(other_database, AccessPolicy(), 1, "Yes.", last_message_id=int(page.get_field("last_message_id")))
    other_database.close()
    assert (await asker.receive_message()).text.endswith("Yes.")
    assert "No hand-off is open" in (await console.post("/conversations/handoffs/1/close")).text
    assert (await asker.receive_message()).text == strings.HANDOFF_CLOSED.en
